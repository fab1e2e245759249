"""One row against another: differences with tests, and relative gains over data sets."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from fairtell.experiments.corpus import Corpus
from fairtell.experiments.options import Pair
from fairtell.experiments.score_tables import HEADLINE, TESTS
from fairtell.metrics.intervals import RowMetric, bootstrap_intervals, paired_test
from fairtell.report import Cell, Number, Table
from fairtell.report.measures import MEASURES, labels

Z = NormalDist().inv_cdf(0.975)


def shared_metrics(corpus: Corpus, pair: Pair) -> dict[str, tuple[RowMetric, RowMetric]]:
    first, second = (corpus.rows[name].metrics for name in pair)
    return {key: (first[key], second[key]) for key in HEADLINE if key in first and key in second}


def difference_table(
    corpus: Corpus, scopes: Mapping[str, np.ndarray], title: str, name: str, folded: bool = False
) -> Table:
    """Each named pair within each scope, which is a mask of test rows."""
    rows: list[list[Cell]] = []
    for pair in corpus.pairs:
        metrics = shared_metrics(corpus, pair)
        for scope, mask in scopes.items():
            if metrics and mask.any():
                cells = {}
                for key, (first, second) in metrics.items():
                    gap, low, high, p_value = paired_test(first.take(mask), second.take(mask))
                    cells[key] = Number(gap, MEASURES[key].digits, low, high, p_value, signed=True)
                rows.append([*pair, scope, int(mask.sum()), *map(cells.get, HEADLINE)])
    return Table(
        corpus.title(title),
        ["Row", "Against", "On", "Rows", *labels(HEADLINE)],
        rows,
        f"Row minus the other, with 95% intervals; for MAE, below zero is better. * p < 0.05 ({TESTS}), "
        "not corrected for the number of tests.",
        corpus.file(name),
        folded,
    ).without_empty_columns()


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
    rows: list[list[Cell]] = []
    for pair in dict.fromkeys(pairs):
        real = []
        for corpus in corpora:
            if set(pair) <= set(corpus.rows) and (metrics := shared_metrics(corpus, pair)):
                gains = [relative_gain(*metrics[key]) if key in metrics else None for key in HEADLINE]
                rows.append([*pair, corpus.name + " (synthetic)" * corpus.data.synthetic, *gains])
                real += [] if corpus.data.synthetic else [gains]
        if len(real) > 1:
            rows.append([*pair, f"mean of {len(real)}", *map(mean_gain, zip(*real, strict=True))])
    return Table(
        "Relative gains",
        ["Row", "Against", "Data", *labels(HEADLINE)],
        rows,
        "Change in per cent of the other row, with 95% intervals; for MAE, below zero is "
        f"better. * p < 0.05 ({TESTS}"
        "; for a mean over data sets, which leaves out synthetic ones, a normal test on the "
        "bootstrap variances).",
        "gains",
    ).without_empty_columns()
