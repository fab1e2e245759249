"""The paper's Figure 3 and Table 4: scores and sentences by how common the item and the feature are."""

from itertools import product

import numpy as np
import pandas as pd

from fairtell.experiments.corpus import Corpus
from fairtell.experiments.gains import difference_table, shared_metrics
from fairtell.experiments.score_tables import HEADLINE
from fairtell.report import Block, Cell, Chart, Number, Panel, Sentence, Series, Table
from fairtell.report.measures import MEASURES, labels, numbers

GROUPS, RARE_FROM = 5, 4
KINDS = {"item": "I", "feature": "F"}
DRAWN = ("bleu_4", "rouge_2_f", "fmr")
NOTE = (
    "Items (I) and features (F) are ranked by their training frequency and cut into fifths: 1 "
    "is the commonest, "
    "5 the rarest, with those unseen in training."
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
    groups = {kind: popularity_groups(corpus.data.train, corpus.test, kind) for kind in KINDS}
    masks = {
        kind: {f"{KINDS[kind]}{number}": found == number for number in np.unique(found)}
        for kind, found in groups.items()
    }
    each = masks["item"] | masks["feature"]
    scopes = {"all rows": np.ones(len(corpus.test), dtype=bool)} | {
        f"rare {kind}s ({letter}{RARE_FROM}, {letter}{GROUPS})": groups[kind] >= RARE_FROM
        for kind, letter in KINDS.items()
    }
    scores = {
        (row.name, group): {key: metric.take(mask).score for key, metric in row.metrics.items()}
        for row, (group, mask) in product(corpus.rows.values(), each.items())
    }
    panels, gaps = [], []
    writes = any(row.sentences for row in corpus.models)
    for kind, key in product(KINDS, DRAWN if writes else ("mae",)):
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
    table = Table(
        corpus.title("Scores in each popularity group"),
        ["Row", "Group", "Rows", *labels(HEADLINE)],
        [
            [row, group, int(each[group].sum()), *numbers(found, HEADLINE)]
            for (row, group), found in scores.items()
        ],
        NOTE,
        corpus.file("figure3"),
        folded=True,
    )
    return [
        Chart(corpus.title("Figure 3: scores by popularity"), panels, NOTE, corpus.file("figure3")),
        table.without_empty_columns(),
        difference_table(corpus, scopes, "Pairs, overall and in the rare groups", "pairs"),
        Chart(corpus.title("Pairs by popularity"), gaps, name=corpus.file("pairs-by-group")),
        difference_table(corpus, each, "Pairs in each popularity group", "pairs-by-group", folded=True),
    ]


def case_table(corpus: Corpus) -> Table:
    """Cases are drawn by popularity alone, so that no model is flattered."""
    test, train = corpus.test, corpus.data.train
    writers = [row for row in corpus.leading if row.sentences]
    counts = {kind: training_counts(train, kind) for kind in KINDS}
    items, features = (popularity_groups(train, test, kind) for kind in KINDS)
    cases: list[int] = []
    shuffled = np.random.default_rng(0).permutation(len(test))
    for item, feature in ((1, 1), (3, 3), (1, GROUPS), (GROUPS, 1), (GROUPS, GROUPS)):
        distance = (abs(items - item) + abs(features - feature))[shuffled]
        cases += [at for at in shuffled[np.argsort(distance, kind="stable")[:GROUPS]] if at not in cases][:1]
    rows: list[list[Cell]] = []
    for number, at in enumerate(cases if writers else [], 1):
        example = test.iloc[at]
        shares = [
            Number(100 * c.get(example[kind], 0) / c.iloc[0], 1, unit="%") for kind, c in counts.items()
        ]
        truth = Sentence(example["sentence"], example["mention"])
        rows.append([number, *shares, "reference", Number(float(example["rating"]), 1), truth])
        for row in writers:
            run = row.runs[0]
            rating = Number(run.predictions["predicted_rating"].iloc[at], 1) if run.rates else None
            rows.append([None, None, None, row.name, rating, Sentence(row.sentences[at], example["mention"])])
    return Table(
        corpus.title("Table 4: sentences side by side"),
        ["Case", "Item frequency", "Feature frequency", "Row", "Rating", "Sentence"],
        rows,
        "A frequency is the training count over the largest one. Cases are drawn at random from "
        "common to rare "
        "groups, without a look at the sentences. The feature is in bold; each row shows its first seed.",
        corpus.file("table4"),
    )
