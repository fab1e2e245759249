"""The paper's Figure 3 and Table 4: scores and sentences by how common the item and the feature are."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from fairtell.experiments.corpus import Corpus
from fairtell.experiments.gains import difference_table, shared_metrics
from fairtell.experiments.score_tables import HEADLINE
from fairtell.report import Block, Cell, Chart, Number, Panel, Sentence, Series, Table
from fairtell.report.measures import MEASURES

GROUPS, RARE_FROM = 5, 4
KINDS = {"item": "I", "feature": "F"}
DRAWN = ("bleu_4", "rouge_2_f", "fmr")
NOTE = (
    "Items (I) and features (F) are ranked by their training frequency and cut into fifths: 1 is the "
    "commonest, 5 the rarest, with those unseen in training."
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
        Chart(corpus.title("Figure 3: scores by popularity"), panels, NOTE, corpus.file("figure3")),
        corpus.table("figure3", "Scores in each group", ["Row", "Group", "Rows"], HEADLINE, rows, NOTE, True),
        difference_table(corpus, scopes, "Pairs, overall and in the rare groups", "pairs"),
        Chart(corpus.title("Pairs by popularity"), gaps, name=corpus.file("pairs-by-group")),
        replace(difference_table(corpus, each, "Pairs in each group", "pairs-by-group"), folded=True),
        *([case_table(corpus, groups["item"], groups["feature"])] if corpus.writers else []),
    ]


def case_table(corpus: Corpus, items: np.ndarray, features: np.ndarray) -> Table:
    """Cases are drawn by popularity alone, so that no model is flattered."""
    test, counts = corpus.test, {kind: training_counts(corpus.data.train, kind) for kind in KINDS}
    cases: list[int] = []
    shuffled = np.random.default_rng(0).permutation(len(test))
    for item, feature in ((1, 1), (3, 3), (1, GROUPS), (GROUPS, 1), (GROUPS, GROUPS)):
        distance = (abs(items - item) + abs(features - feature))[shuffled]
        cases += [at for at in shuffled[np.argsort(distance, kind="stable")[:GROUPS]] if at not in cases][:1]
    rows: list[list[Cell]] = []
    for number, at in enumerate(cases, 1):
        case = test.iloc[at]
        shares = [Number(100 * c.get(case[kind], 0) / c.iloc[0], 1, unit="%") for kind, c in counts.items()]
        truth = Sentence(case["sentence"], case["mention"])
        stars = Number(float(case["rating"]), 1) if corpus.catalog.rated else None
        rows.append([number, *shares, "reference", stars, truth])
        for name, run in ((row.name, row.runs[0]) for row in corpus.leading if row in corpus.writers):
            rating = Number(run.column("predicted_rating")[at], 1) if run.rates else None
            rows.append(
                [None, None, None, name, rating, Sentence(run.column("generated")[at], case["mention"])]
            )
    header = ["Case", "Item frequency", "Feature frequency", "Row", "Rating", "Sentence"]
    note = (
        "A frequency is the training count over the largest one. Cases are drawn at random from common to "
        "rare groups, without a look at the sentences. The feature is bold; each row shows its first seed."
    )
    title = corpus.title("Table 4: sentences, feature given")
    return Table(title, header, rows, note, corpus.file("table4")).without_empty_columns()
