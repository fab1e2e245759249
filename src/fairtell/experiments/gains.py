"""One row against another: differences with tests, and relative gains over data sets."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from statistics import NormalDist

import numpy as np

from fairtell.experiments.corpus import Corpus
from fairtell.experiments.options import Pair
from fairtell.experiments.score_tables import HEADLINE, STAR
from fairtell.metrics.intervals import RowMetric, bootstrap_intervals, paired_test
from fairtell.report import Number, Table
from fairtell.report.measures import MEASURES, score_table

Z = NormalDist().inv_cdf(0.975)
NOTE = f"with 95% intervals; for MAE, below zero is better. * {STAR}, not corrected for the number of tests."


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
        name, title, ["Row", "Against", "On", "Rows"], HEADLINE, rows, f"Row minus the other, {NOTE}"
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
    note = f"Change in per cent, {NOTE} A mean leaves out synthetic data, and has a normal test."
    return score_table(
        "Relative gains, feature given", ["Row", "Against", "Data"], HEADLINE, rows, note, "gains"
    )
