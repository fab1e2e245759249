"""The paper's Tables 2 and 3, and the scores that stand beside them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairtell.experiments.corpus import Corpus
from fairtell.experiments.rows import Row, mean_scores
from fairtell.metrics import sentiment_scores
from fairtell.metrics.intervals import bootstrap_intervals, paired_test
from fairtell.report import Cell, Number, Table
from fairtell.report.measures import MEASURES, SENTIMENT_KEYS, SENTIMENT_NOTE, labels, numbers

MAIN = (
    "bleu_1", "bleu_4", "rouge_1_p", "rouge_1_r", "rouge_1_f", "rouge_2_p", "rouge_2_r", "rouge_2_f",
    "fmr", "mae", "rmse",
)  # fmt: skip
HEADLINE = ("bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f", "fmr", "mae")
FURTHER = ("usr", "fcr", "div", "mean_length", "rouge_score_l_f", "perplexity")
PREDICTED = ("accuracy", "bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f", "fmr", "usr")
METHOD = "Means over seeds, with 95% bootstrap intervals over rows. BLEU and ROUGE are in per cent."
TESTS = "paired t-test; paired bootstrap for BLEU and RMSE"


def main_table(corpus: Corpus) -> Table:
    rows = [row for row in corpus.rows.values() if not row.like or row.name == corpus.reference]
    against = f" * differs from {corpus.reference}, either way, at p < 0.05 ({TESTS})." * bool(
        corpus.reference
    )
    cells = _cells(corpus, rows, [corpus.reference] * len(rows))
    return Table(
        corpus.title("Table 2: overall comparison, feature given"),
        ["Row", "Seeds", *labels(MAIN)],
        [[row.name, len(row.runs) or None, *scores] for row, scores in zip(rows, cells, strict=True)],
        f"{METHOD} The best model is in bold.{against}",
        corpus.file("table2"),
    ).without_empty_columns()


def variant_table(corpus: Corpus) -> Table:
    rows: list[Row] = []
    for base in dict.fromkeys(row.like for row in corpus.models if row.like):
        family = [corpus.rows[base], *(row for row in corpus.models if row.like == base)]
        rows += [row for row in family if row not in rows]
    rows += [row for row in corpus.rows.values() if rows and not row.runs]
    cells = _cells(corpus, rows, [row.like for row in rows])
    return Table(
        corpus.title("Table 3: ablations and variants"),
        ["Row", "Variant of", "Seeds", *labels(MAIN)],
        [[row.name, row.like, len(row.runs) or None, *found] for row, found in zip(rows, cells, strict=True)],
        f"{METHOD} * differs from the row that it varies, either way, at p < 0.05 ({TESTS}).",
        corpus.file("table3"),
    ).without_empty_columns()


def _cells(corpus: Corpus, rows: Sequence[Row], against: Sequence[str]) -> list[list[Number | None]]:
    table = []
    for row, other in zip(rows, against, strict=True):
        theirs = corpus.rows[other].metrics if other and other != row.name else {}
        cells = {
            key: Number(
                score,
                MEASURES[key].digits,
                low,
                high,
                paired_test(row.metrics[key], theirs[key]).p_value if key in theirs else None,
            )
            for key, (score, low, high) in bootstrap_intervals(row.metrics).items()
        }
        table.append(cells)
    for key in MAIN:
        rivals = [cells for row, cells in zip(rows, table, strict=True) if row.runs and key in cells]
        ranks = [MEASURES[key].better * cells[key].value for cells in rivals]
        for cells, rank in zip(rivals, ranks, strict=True):
            cells[key] = replace(cells[key], bold=min(ranks) < rank == max(ranks))
    return [[cells.get(key) for key in MAIN] for cells in table]


def seed_table(corpus: Corpus) -> Table:
    rows: list[list[Cell]] = []
    for row in (row for row in corpus.models if len(row.runs) > 1):
        means = mean_scores(row.scores)
        spread = {key: float(np.std([seed[key] for seed in row.scores], ddof=1)) for key in means}
        rows.append([row.name, len(row.runs), *numbers(spread, HEADLINE)])
    return Table(
        corpus.title("Standard deviation over seeds"),
        ["Row", "Seeds", *labels(HEADLINE)],
        rows,
        "Intervals and tests cover the choice of rows, not of seeds. Distrust a gap that is not "
        "larger than this.",
        corpus.file("seeds"),
    ).without_empty_columns()


def further_table(corpus: Corpus) -> Table:
    return Table(
        corpus.title("Variety and fluency"),
        ["Row", *labels(FURTHER)],
        [
            [row.name, *numbers(mean_scores(row.scores), FURTHER)]
            for row in corpus.rows.values()
            if row.sentences
        ],
        name=corpus.file("variety"),
        folded=True,
    ).without_empty_columns()


def predicted_feature_table(corpus: Corpus) -> Table:
    return Table(
        corpus.title("Feature predicted"),
        ["Row", *labels(PREDICTED)],
        [
            [row.name, *numbers(mean_scores([seed["predicted_feature"] for seed in row.scores]), PREDICTED)]
            for row in corpus.models
            if all("predicted_feature" in seed for seed in row.scores)
        ],
        "Each sentence was written from a user and an item alone, and FMR counts the predicted feature. "
        "In every other table the true feature is given.",
        corpus.file("predicted-feature"),
    )


def sentiment_table(corpus: Corpus) -> Table:
    models = [row for row in corpus.models if row.runs[0].writes and row.runs[0].rates]
    # Presets differ in what they call a low rating, but a table needs one meaning.
    catalog = corpus.models[0].runs[0].catalog
    own = {run.catalog.positive_from for row in models for run in row.runs}
    threshold = own.pop() if len(own) == 1 else (catalog.rating_low + catalog.rating_high) / 2
    rows: list[list[Cell]] = []
    for row in models:
        seeds: list[dict[str, Any]] = []
        for run in row.runs:
            generated, ratings = run.predictions["generated"].tolist(), run.predictions["predicted_rating"]
            same = run.catalog.positive_from == threshold
            scores = run.metrics if same else sentiment_scores(generated, ratings, threshold)
            seeds.append(scores | {"low": float((ratings < threshold).sum())})
        means = mean_scores(seeds)
        rows.append([row.name, round(means["low"]), *numbers(means, SENTIMENT_KEYS)])
    return Table(
        corpus.title("Does the sentence agree with the predicted rating?"),
        ["Row", "Low predictions", *labels(SENTIMENT_KEYS)],
        rows,
        f"{SENTIMENT_NOTE} Low means below {threshold:g}.",
        corpus.file("sentiment"),
    )
