"""The paper's Tables 2 and 3, the scores beside them, and one row against another, with tests."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from fairtell.experiments.corpus import Corpus, Row, mean_scores
from fairtell.experiments.options import Pair, slug
from fairtell.metrics import sentiment_scores
from fairtell.metrics.intervals import RowMetric, bootstrap_intervals, paired_t_test, paired_test
from fairtell.report import Number, Table
from fairtell.report.measures import MEASURES, SENTIMENT_KEYS, score_table

ROUGE = [f"rouge_{n}_{part}" for n in (1, 2) for part in "prf"]
MAIN = ("bleu_1", "bleu_4", *ROUGE, "bertscore_f", "fmr", "mae", "rmse")
HEADLINE = ("bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f", "bertscore_f", "fmr", "mae")
FURTHER = ("usr", "fcr", "div", "mean_length", "rouge_score_l_f", "perplexity")
PREDICTED = ("accuracy", "bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f", "fmr", "usr")
METHOD = "Means over seeds, with 95% bootstrap intervals over rows. The best model is in bold."
STAR = "p < 0.05, either way (paired t-test; paired bootstrap for BLEU and RMSE)"
Z = NormalDist().inv_cdf(0.975)
TESTED = (
    f"with 95% intervals; for MAE, below zero is better. * {STAR}, not corrected for the number of tests."
)


def score_tables(corpus: Corpus) -> list[Table]:
    rows, reference = corpus.rows.values(), corpus.reference
    main = {row: reference for row in rows if not row.like or row.name == reference}
    bases = dict.fromkeys(row.like for row in rows if row.like)
    variants = [row for base in bases for row in rows if base in (row.name, row.like)]
    variants += [row for row in rows if variants and not row.seeds]
    table2 = [([row.name, len(row.seeds) or None], cells) for row, cells in _tested(corpus, main)]
    table3 = [
        ([row.name, row.like, len(row.seeds) or None], cells)
        for row, cells in _tested(corpus, {row: row.like for row in variants})
    ]
    note2 = METHOD + f" * differs from {reference} at {STAR}." * bool(reference)
    note3 = f"{METHOD} * differs from the row that it varies at {STAR}."
    spread = [((row.name, len(row.seeds)), _spread(row)) for row in rows if len(row.seeds) > 1]
    doubt = "Intervals and tests cover the choice of rows, not of seeds. Distrust a gap smaller than this."
    guessed = [([row.name], row.scores.get("predicted_feature") or {}) for row in rows]
    guess = "The model guessed the feature from the user and the item, and FMR counts that guess."
    further = [([row.name], row.scores) for row in rows]
    return [
        corpus.table(
            "table2", "Table 2: overall comparison, feature given", ["Row", "Seeds"], MAIN, table2, note2
        ),
        corpus.table(
            "table3", "Table 3: variants, feature given", ["Row", "Variant of", "Seeds"], MAIN, table3, note3
        ),
        corpus.table("seeds", "Standard deviation over seeds", ["Row", "Seeds"], HEADLINE, spread, doubt),
        corpus.table("predicted-feature", "Feature predicted", ["Row"], PREDICTED, guessed, guess),
        _sentiment_table(corpus),
        corpus.table("variety", "Variety and fluency", ["Row"], FURTHER, further, folded=True),
    ]


def _tested(corpus: Corpus, against: dict[Row, str]) -> list[tuple[Row, dict[str, Number]]]:
    table: dict[Row, dict[str, Number]] = {row: {} for row in against}
    for row, other in against.items():
        theirs = corpus.rows[other].metrics if other and other != row.name else {}
        for key, (score, low, high) in bootstrap_intervals(row.metrics).items() if row.metrics else ():
            p_value = paired_test(row.metrics[key], theirs[key]).p_value if key in theirs else None
            table[row][key] = Number(score, MEASURES[key].digits, low, high, p_value)
    for key in MAIN:
        ranks = {
            row: MEASURES[key].better * table[row][key].value
            for row in table
            if row.seeds and key in table[row]
        }
        for row, rank in ranks.items():
            table[row][key] = replace(table[row][key], bold=min(ranks.values()) < rank == max(ranks.values()))
    return list(table.items())


def fold_table(name: str, folds: Sequence[Corpus]) -> Table:
    """The means that papers print for a published data set, of the rows that every fold has."""
    keys, reference = (*MAIN, "usr", "fcr", "div"), folds[0].reference

    def over_folds(label: str, key: str) -> list[Any]:
        rows = (fold.rows.get(label) or Row(label, {}, {}) for fold in folds)
        return [row.metrics[key].score if key in row.metrics else row.scores.get(key) for row in rows]

    table: dict[str, dict[str, Number]] = {label: {} for label in folds[0].rows}
    for label, key in product(table, keys):
        own, other = over_folds(label, key), over_folds(reference, key)
        if None not in own:
            mean, low, high, _ = paired_t_test(own, np.zeros(len(folds)))
            p_value = None if label == reference or None in other else paired_t_test(own, other).p_value
            table[label][key] = Number(mean, MEASURES[key].digits, low, high, p_value)
    note = "With 95% t intervals over folds, which are too narrow in so far as the folds share their data."
    note += f" * differs from {reference} at p < 0.05 (paired t-test over folds)." * bool(reference)
    title, rows = f"Means over {len(folds)} folds ({name})", [([label], table[label]) for label in table]
    return score_table(title, ["Row"], keys, rows, note, f"{slug(name)}-folds")


def _spread(row: Row) -> dict[str, float]:
    return pd.DataFrame([run.metrics for run in row.seeds]).std(numeric_only=True).dropna().to_dict()


def _sentiment_table(corpus: Corpus) -> Table:
    models = [row for row in corpus.writers if row.seeds[0].rates]
    # Presets differ in what they call a low rating, but a table needs one meaning.
    own = {run.catalog.positive_from for row in models for run in row.seeds}
    threshold = own.pop() if len(own) == 1 else (corpus.catalog.rating_low + corpus.catalog.rating_high) / 2
    rows = []
    for row in models:
        seeds = [(run.column("generated"), run.predictions["predicted_rating"]) for run in row.seeds]
        low = round(sum(int((ratings < threshold).sum()) for _, ratings in seeds) / len(seeds))
        rows.append(((row.name, low), mean_scores([sentiment_scores(*seed, threshold) for seed in seeds])))
    title, note = "Does the sentence agree with the predicted rating?", f"Low means below {threshold:g}."
    return corpus.table("sentiment", title, ["Row", "Low predictions"], SENTIMENT_KEYS, rows, note)


def shared_metrics(corpus: Corpus, pair: Pair) -> dict[str, tuple[RowMetric, RowMetric]]:
    first, second = (corpus.rows[name].metrics for name in pair)
    return {key: (first[key], second[key]) for key in HEADLINE if key in first and key in second}


def difference_table(corpus: Corpus, scopes: Mapping[str, np.ndarray], title: str, name: str) -> Table:
    """Each named pair within each scope, which is a mask of test rows."""
    rows = []
    for pair, (scope, mask) in product(corpus.pairs, scopes.items()):
        cells = {}
        for key, (first, second) in shared_metrics(corpus, pair).items() if mask.any() else ():
            gap, low, high, p_value = paired_test(first.take(mask), second.take(mask))
            cells[key] = Number(gap, MEASURES[key].digits, low, high, p_value, signed=True)
        rows.append(((*pair, scope, int(mask.sum())), cells))
    return corpus.table(
        name, title, ["Row", "Against", "On", "Rows"], HEADLINE, rows, f"Row minus the other, {TESTED}"
    )


def relative_gain(first: RowMetric, second: RowMetric) -> Number | None:
    """In per cent of the second. It has no interval if the second is zero in a resample."""
    if not second.score:
        return None
    width = first.statistics.shape[1]
    ratio = RowMetric(
        np.hstack([first.statistics, second.statistics]),
        lambda means: 100 * (first.pool(means[..., :width]) / second.pool(means[..., width:]) - 1),
    )
    with np.errstate(all="ignore"):
        gain, low, high = bootstrap_intervals({"gain": ratio})["gain"]
    number = Number(gain, 1, p_value=paired_test(first, second).p_value, signed=True, unit="%")
    return replace(number, low=low, high=high) if math.isfinite(low + high) else number


def mean_gain(gains: Sequence[Number | None]) -> Number | None:
    """Data sets are independent, so their variances add up. Each is read off its bootstrap interval."""
    known = [gain for gain in gains if gain]
    if len(known) < len(gains):
        return None
    mean = float(np.mean([gain.value for gain in known]))
    widths = [gain.high - gain.low for gain in known if gain.low is not None and gain.high is not None]
    if len(widths) < len(known):
        return Number(mean, 1, signed=True, unit="%")
    margin = math.hypot(*widths) / 2 / len(widths)
    p_value = 2 * NormalDist().cdf(-Z * abs(mean) / margin) if margin else float(mean == 0)
    return Number(mean, 1, mean - margin, mean + margin, p_value, signed=True, unit="%")


def gain_table(corpora: Sequence[Corpus]) -> Table:
    """The named pairs, then each variant against its model and each other row against the reference."""
    pairs = [pair for corpus in corpora for pair in corpus.pairs] + [
        (row.name, row.like or corpus.reference)
        for corpus in corpora
        for row in corpus.models
        if row.like or corpus.reference not in ("", row.name)
    ]
    rows = []
    for pair in dict.fromkeys(pairs):
        real = []
        for corpus in (corpus for corpus in corpora if set(pair) <= set(corpus.rows)):
            gains = {key: relative_gain(*both) for key, both in shared_metrics(corpus, pair).items()}
            rows.append(([*pair, corpus.name + " (synthetic)" * corpus.data.synthetic], gains))
            real += [] if corpus.data.synthetic or not gains else [gains]
        if len(real) > 1:
            means = {key: mean_gain([gains.get(key) for gains in real]) for key in HEADLINE}
            rows.append(([*pair, f"mean of {len(real)}"], means))
    note = f"Change in per cent, {TESTED} A mean leaves out synthetic data, and has a normal test."
    return score_table(
        "Relative gains, feature given", ["Row", "Against", "Data"], HEADLINE, rows, note, "gains"
    )
