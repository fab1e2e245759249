"""Scores within groups: by popularity (the paper's Figure 3 and Table 4), and by protected attribute."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from fairtell.evidence.discretion import censor
from fairtell.experiments.corpus import Corpus, Row, mean_scores
from fairtell.experiments.options import slug
from fairtell.experiments.outputs import differences
from fairtell.experiments.tables import HEADLINE, difference_table, shared_metrics
from fairtell.report import Block, Cell, Chart, Number, Panel, Sentence, Series, Table, Text
from fairtell.report.measures import MEASURES

GROUPS, RARE_FROM = 5, 4
KINDS = {"item": "I", "feature": "F"}
DRAWN = ("bleu_4", "rouge_2_f", "fmr")
POPULARITY_NOTE = (
    "Items (I) and features (F) are ranked by their training frequency and cut into fifths: 1 is the "
    "commonest, 5 the rarest, with those unseen in training."
)
AUDITED = ("ind_cf", "ind_cf_floor", "grp_cf", "ddp", "ddp_floor", "probe_accuracy")
QUALITY = ("bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f")
FAIRNESS_NOTE = (
    "Counterfactual measures are blank for a model that does not read the attribute. Read Ind-CF beside "
    "its noise floor, and a smaller gap beside each group's mean Q: it also closes when both get worse."
)


def training_counts(train: pd.DataFrame, kind: str) -> pd.Series:
    """Commonest first, ties in order of appearance. An item counts once per review."""
    seen = train.drop_duplicates("review") if kind == "item" else train
    return seen.groupby(kind, sort=False).size().sort_values(ascending=False, kind="stable")


def popularity_groups(train: pd.DataFrame, test: pd.DataFrame, kind: str) -> np.ndarray:
    """Each test row's group, from 1 to GROUPS."""
    names = training_counts(train, kind).index
    group = {name: 1 + rank * GROUPS // len(names) for rank, name in enumerate(names)}
    return np.array([group.get(name, GROUPS) for name in test[kind]])


def popularity_blocks(corpus: Corpus) -> list[Block]:
    kinds = KINDS if corpus.writers else ["item"]
    train = corpus.data.train if corpus.data.has_text else corpus.data.reviews.query("split == 'train'")
    groups = {kind: popularity_groups(train, corpus.test, kind) for kind in kinds}
    masks = {
        kind: {f"{KINDS[kind]}{n}": groups[kind] == n for n in np.unique(groups[kind])} for kind in kinds
    }
    each = {group: mask for found in masks.values() for group, mask in found.items()}
    scopes = {"all rows": np.ones(len(corpus.test), dtype=bool)}
    scopes |= {
        f"rare {k}s ({KINDS[k]}{RARE_FROM}, {KINDS[k]}{GROUPS})": groups[k] >= RARE_FROM for k in kinds
    }
    scores = {
        (row.name, group): {key: metric.take(mask).score for key, metric in row.metrics.items()}
        for row, (group, mask) in product(corpus.rows.values(), each.items())
    }
    panels, gaps = [], []
    for kind, key in product(kinds, DRAWN if corpus.writers else ("mae",)):
        names, title, axis = list(masks[kind]), MEASURES[key].label, f"{kind}s, common to rare"
        lines = [
            Series(row.name, names, [scores[row.name, group][key] for group in names])
            for row in corpus.leading
            if key in row.metrics
        ]
        bars = [
            Series(f"{one} vs {other}", names, [scores[one, g][key] - scores[other, g][key] for g in names])
            for one, other in corpus.pairs
            if key in shared_metrics(corpus, (one, other))
        ]
        panels.append(Panel(title, axis, lines))
        gaps.append(Panel(f"Difference in {title}", axis, bars, kind="bar"))
    rows = [((row, group, int(each[group].sum())), found) for (row, group), found in scores.items()]
    return [
        Chart(
            corpus.title("Figure 3: scores by popularity"), panels, POPULARITY_NOTE, corpus.file("figure3")
        ),
        corpus.table(
            "figure3", "Scores in each group", ["Row", "Group", "Rows"], HEADLINE, rows, POPULARITY_NOTE, True
        ),
        difference_table(corpus, scopes, "Pairs, overall and in the rare groups", "pairs"),
        Chart(corpus.title("Pairs by popularity"), gaps, name=corpus.file("pairs-by-group")),
        replace(difference_table(corpus, each, "Pairs in each group", "pairs-by-group"), folded=True),
        *([case_table(corpus, groups["item"], groups["feature"])] if corpus.writers else []),
    ]


def case_table(corpus: Corpus, items: np.ndarray, features: np.ndarray) -> Table:
    """Cases are drawn by popularity alone, so that no model is flattered."""
    test, counts = corpus.test, {kind: training_counts(corpus.data.train, kind) for kind in KINDS}
    cases: list[int] = []
    shown = censor(corpus.data.train)
    shuffled = np.random.default_rng(0).permutation(len(test))
    for item, feature in ((1, 1), (3, 3), (1, GROUPS), (GROUPS, 1), (GROUPS, GROUPS)):
        distance = (abs(items - item) + abs(features - feature))[shuffled]
        cases += [at for at in shuffled[np.argsort(distance, kind="stable")[:GROUPS]] if at not in cases][:1]
    rows: list[list[Cell]] = []
    for number, at in enumerate(cases, 1):
        case = test.iloc[at]
        shares = [Number(100 * c.get(case[kind], 0) / c.iloc[0], 1, unit="%") for kind, c in counts.items()]
        truth = Sentence(shown(case["sentence"]), case["mention"])
        stars = Number(float(case["rating"]), 1) if corpus.catalog.rated else None
        rows.append([number, *shares, "reference", stars, truth])
        for name, run in ((row.name, row.seeds[0]) for row in corpus.leading if row in corpus.writers):
            rating = Number(run.column("predicted_rating")[at], 1) if run.rates else None
            rows.append(
                [
                    None,
                    None,
                    None,
                    name,
                    rating,
                    Sentence(shown(run.column("generated")[at]), case["mention"]),
                ]
            )
    header = ["Case", "Item frequency", "Feature frequency", "Row", "Rating", "Sentence"]
    note = (
        "A frequency is the training count over the largest one. Cases are drawn at random from common to "
        "rare groups, without a look at the sentences. The feature is bold; each row shows its first seed."
    )
    title = corpus.title("Table 4: sentences, feature given")
    return Table(title, header, rows, note, corpus.file("table4")).without_empty_columns()


def fairness_blocks(corpus: Corpus) -> list[Block]:
    seeds = {row: [run.fairness or {} for run in row.runs] for row in corpus.writers if row.runs}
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
        file, f"Fairness and text quality{suffix}", ["Row", "λ"], (*AUDITED, *QUALITY), rows, FAIRNESS_NOTE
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
