"""Fairness against text quality, for runs that were audited."""

from itertools import product
from typing import Any

from fairtell.experiments.corpus import Corpus
from fairtell.experiments.finished import differences
from fairtell.experiments.options import slug
from fairtell.experiments.rows import Row, mean_scores
from fairtell.report import Block, Cell, Chart, Number, Panel, Series, Table, Text
from fairtell.report.measures import MEASURES, labels, numbers

STRENGTH = "fairness_reg"
AUDITED = {
    "ind_cf": "Ind-CF",
    "ind_cf_floor": "Noise floor",
    "grp_cf": "Grp-CF",
    "ddp": "DDP",
    "ddp_floor": "DDP by chance",
    "probe_accuracy": "Probe accuracy",
}
QUALITY = ("bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f")


def fairness_blocks(corpus: Corpus) -> list[Block]:
    models = [row for row in corpus.models if row.sentences and all(run.fairness for run in row.runs)]
    audits = {row: [run.fairness or {} for run in row.runs] for row in models}
    blocks = [*_subjects(models), *_compared(corpus, audits, "")]
    # The top level of an audit is its first attribute. Others are shown where every row has them.
    others = [list(audit.get("attributes", ()))[1:] for seeds in audits.values() for audit in seeds]
    for name in others[0] if others else ():
        if all(name in names for names in others):
            own = {row: [audit["attributes"][name] for audit in seeds] for row, seeds in audits.items()}
            blocks += _compared(corpus, own, name)
    return blocks


def _compared(corpus: Corpus, audits: dict[Row, list[dict[str, Any]]], attribute: str) -> list[Block]:
    models, suffix = list(audits), f" for {attribute}" if attribute else ""
    file = corpus.file(f"fairness-{slug(attribute)}" if attribute else "fairness")
    scores = {
        row: mean_scores(audits[row]) | {key: row.metrics[key].score for key in QUALITY} for row in models
    }
    means = {row: mean_scores([audit["mean_quality"] for audit in audits[row]]) for row in models}
    groups = list(dict.fromkeys(group for found in means.values() for group in found))
    rows: list[list[Cell]] = [
        [
            row.name,
            None if (strength := _strength(row)) is None else f"{strength:g}",
            *(Number(scores[row][key], 3) if key in scores[row] else "n/a" for key in AUDITED),
            *(Number(means[row][group], 3) if group in means[row] else None for group in groups),
            *numbers(scores[row], QUALITY),
        ]
        for row in models
    ]
    table = Table(
        corpus.title(f"Fairness and text quality{suffix}"),
        ["Row", "λ", *AUDITED.values(), *(f"Mean Q: {group}" for group in groups), *labels(QUALITY)],
        rows,
        "Counterfactual measures are n/a for a model that does not read the attribute. Read Ind-CF beside "
        "its noise floor, and a smaller gap beside each group's mean Q: it also closes when both get worse.",
        file,
    )
    panels = []
    for quality, gap in product(("bleu_4", "rouge_2_f"), ("ind_cf", "grp_cf", "ddp")):
        series = [
            Series(
                _family_name(family),
                [scores[row][gap] for row in family],
                [scores[row][quality] for row in family],
                ["" if _strength(row) is None else f"λ={_strength(row):g}" for row in family],
            )
            for family in _families([row for row in models if gap in scores[row]])
        ]
        label = MEASURES[quality].label
        panels.append(
            Panel(f"{label} against {AUDITED[gap]}", f"{AUDITED[gap]} (lower is fairer)", series, label)
        )
    chart = Chart(corpus.title(f"Fairness{suffix} against BLEU and ROUGE over λ"), panels, name=file)
    return [table.without_empty_columns(), chart]


def _subjects(rows: list[Row]) -> list[Text]:
    """What was audited. Rows that differ in it cannot be set against each other."""
    found: dict[str, list[str]] = {}
    for row in rows:
        for audit in (run.fairness or {} for run in row.runs):
            if "attribute" in audit:
                subject = (
                    f"the attribute {audit['attribute']} with Q = {audit.get('about', {}).get('quality')}"
                )
                found.setdefault(subject, []).append(row.name)
    if len(found) < 2:
        return [Text(f"Audited for {subject}.") for subject in found]
    parts = "; ".join(f"{', '.join(dict.fromkeys(names))} for {subject}" for subject, names in found.items())
    return [Text(f"These audits measure different things: {parts}.", warning=True)]


def _strength(row: Row) -> float | None:
    fine_tuned = row.settings["fairness"] == "coffee" and row.settings["fairness_steps"] != 0
    return row.settings[STRENGTH] if fine_tuned else None


def _families(rows: list[Row]) -> list[list[Row]]:
    """Rows that differ in λ alone make one curve."""
    families: list[list[Row]] = []
    for row in rows:
        for family in families:
            if differences(row.settings, family[0].settings, ("seed",)) == [STRENGTH]:
                family.append(row)
                break
        else:
            families.append([row])
    return [sorted(family, key=lambda row: _strength(row) or 0) for family in families]


def _family_name(family: list[Row]) -> str:
    return family[0].name if len(family) == 1 else f"{family[0].name} to {family[-1].name}"
