"""Fairness against text quality, for runs that were audited."""

from dataclasses import replace
from itertools import product
from typing import Any

from fairtell.experiments.corpus import Corpus, Row, mean_scores
from fairtell.experiments.finished import differences
from fairtell.experiments.options import slug
from fairtell.report import Block, Chart, Number, Panel, Series, Text
from fairtell.report.measures import MEASURES

AUDITED = ("ind_cf", "ind_cf_floor", "grp_cf", "ddp", "ddp_floor", "probe_accuracy")
QUALITY = ("bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f")
NOTE = (
    "Counterfactual measures are blank for a model that does not read the attribute. Read Ind-CF beside "
    "its noise floor, and a smaller gap beside each group's mean Q: it also closes when both get worse."
)


def fairness_blocks(corpus: Corpus) -> list[Block]:
    seeds = {row: [run.fairness or {} for run in row.runs] for row in corpus.writers}
    audits = {row: mean_scores(found) for row, found in seeds.items() if all(found)}
    subjects: dict[str, dict[str, None]] = {}
    for name, found in ((row.name, one) for row in audits for one in seeds[row] if "attribute" in one):
        subject = f"the attribute {found['attribute']} with Q = {found.get('about', {}).get('quality')}"
        subjects.setdefault(subject, {})[name] = None
    blocks: list[Block] = [Text(f"Audited for {subject}.") for subject in subjects]
    if len(subjects) > 1:
        parts = "; ".join(f"{', '.join(names)} for {subject}" for subject, names in subjects.items())
        blocks = [Text(f"These audits measure different things: {parts}.", warning=True)]
    blocks += _compared(corpus, audits, "")
    # The top level of an audit is its first attribute. Others are shown where every row has them.
    others = {row: dict(list((audit.get("attributes") or {}).items())[1:]) for row, audit in audits.items()}
    for name in next(iter(others.values()), ()):
        if all(found.get(name) for found in others.values()):
            blocks += _compared(corpus, {row: found[name] for row, found in others.items()}, name)
    return blocks


def _compared(corpus: Corpus, audits: dict[Row, dict[str, Any]], attribute: str) -> list[Block]:
    suffix, file = (f" for {attribute}", f"fairness-{slug(attribute)}") if attribute else ("", "fairness")
    scores = {row: audit | {key: row.metrics[key].score for key in QUALITY} for row, audit in audits.items()}
    rows = [([row.name, _strength(row) or None], found) for row, found in scores.items()]
    table = corpus.table(
        file, f"Fairness and text quality{suffix}", ["Row", "λ"], (*AUDITED, *QUALITY), rows, NOTE
    )
    for group in dict.fromkeys(group for audit in audits.values() for group in audit["mean_quality"]):
        means = [audit["mean_quality"].get(group) for audit in audits.values()]
        cells = [
            [*line, None if q is None else Number(q, 3)] for line, q in zip(table.rows, means, strict=True)
        ]
        table = replace(table, header=[*table.header, f"Mean Q: {group}"], rows=cells)
    families: dict[Row, list[Row]] = {}  # rows that differ in λ alone make one curve
    for row in audits:
        same = (
            one
            for one in families
            if differences(row.runs[0].settings, one.runs[0].settings, ("seed",)) == ["fairness_reg"]
        )
        families.setdefault(next(same, row), []).append(row)
    curves = [sorted(family, key=lambda row: float(_strength(row) or 0)) for family in families.values()]
    panels = []
    for quality, gap in product(("bleu_4", "rouge_2_f"), ("ind_cf", "grp_cf", "ddp")):
        series = [
            Series(
                " to ".join(dict.fromkeys([curve[0].name, curve[-1].name])),
                [scores[row][gap] for row in curve],
                [scores[row][quality] for row in curve],
                [_strength(row) and f"λ={_strength(row)}" for row in curve],
            )
            for curve in curves
            if all(scores[row].get(gap) is not None for row in curve)
        ]
        x, y = MEASURES[gap].label, MEASURES[quality].label
        panels.append(Panel(f"{y} against {x}", f"{x} (lower is fairer)", series, y))
    return [
        table,
        Chart(corpus.title(f"Fairness{suffix} against BLEU and ROUGE over λ"), panels, name=table.name),
    ]


def _strength(row: Row) -> str:
    """λ, for a row that COFFEE fine-tuned."""
    settings = row.runs[0].settings
    return f"{settings['fairness_reg']:g}" * (
        settings["fairness"] == "coffee" and settings["fairness_steps"] != 0
    )
