"""Bootstrap intervals and paired tests over test rows.

Every metric here is a function of per-row statistics averaged over rows, so a resample costs one
matrix product and no sentence is read twice.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fairtell.errors import FairtellError
from fairtell.metrics.features import feature_matches
from fairtell.metrics.overlap import bleu_statistics, count_overlap, pooled_bleu, rouge_rows

RESAMPLES, CONFIDENCE = 1000, 0.95
_DRAWS_AT_ONCE = 2_000_000  # bounds the memory of a bootstrap


def _mean(means: np.ndarray) -> np.ndarray:
    return means[..., 0]


@dataclass(frozen=True)
class RowMetric:
    statistics: np.ndarray  # (rows, k)
    pool: Callable[[np.ndarray], np.ndarray] = _mean  # their means (..., k) to the score (...)

    @classmethod
    def mean_of(cls, values: ArrayLike) -> "RowMetric":
        return cls(finite(values, "the per-row values")[:, None])

    @property
    def score(self) -> float:
        return float(self.pool(self.statistics.mean(axis=0)))

    def take(self, rows: np.ndarray) -> "RowMetric":
        """The same metric on some of the rows, given as a mask or as row numbers."""
        return RowMetric(self.statistics[rows], self.pool)


class Interval(NamedTuple):
    score: float
    low: float
    high: float


class Comparison(NamedTuple):
    """First minus second, with an interval for that difference and a two-sided p-value."""

    difference: float
    low: float
    high: float
    p_value: float


def text_rows(
    references: Sequence[str],
    generated: Sequence[str],
    features: Sequence[str] | None = None,
    feature_forms: Mapping[str, str] | None = None,
) -> dict[str, RowMetric]:
    """BLEU, ROUGE and FMR, under the keys of `text_scores`."""
    check_rows(references=references, generated=generated, features=features)
    overlap = count_overlap(references, generated)
    values = rouge_rows(overlap, 1) | rouge_rows(overlap, 2)
    if features is not None:
        values["fmr"] = feature_matches(generated, features, feature_forms)
    bleu = {f"bleu_{n}": RowMetric(bleu_statistics(overlap, n), pooled_bleu) for n in (1, 4)}
    return bleu | {key: RowMetric.mean_of(column) for key, column in values.items()}


def rating_rows(true: ArrayLike, predicted: ArrayLike, low: float, high: float) -> dict[str, RowMetric]:
    """MAE and RMSE, after the predictions are clipped to the rating range."""
    truth, prediction = finite(true, "the true ratings"), finite(predicted, "the predicted ratings")
    check_rows(true=truth, predicted=prediction)
    errors = np.abs(np.clip(prediction, low, high) - truth)[:, None]
    return {"mae": RowMetric(errors), "rmse": RowMetric(errors**2, lambda means: np.sqrt(means[..., 0]))}


def over_seeds(seeds: Sequence[RowMetric]) -> RowMetric:
    """The mean of the seeds' scores, still as a function of test rows, so that it can be resampled."""
    pool = seeds[0].pool
    if len(seeds) == 1 or pool is _mean:  # a plain mean: average the rows, and keep the t-test
        return RowMetric(np.mean([seed.statistics for seed in seeds], axis=0), pool)
    return RowMetric(
        np.hstack([seed.statistics for seed in seeds]),
        lambda means: np.mean([pool(part) for part in np.split(means, len(seeds), axis=-1)], axis=0),
    )


def bootstrap_intervals(metrics: Mapping[str, RowMetric]) -> dict[str, Interval]:
    """Percentile intervals for metrics of the same rows."""
    check_rows(**{key: metric.statistics for key, metric in metrics.items()})
    draws = zip(metrics.items(), _resampled_scores(*metrics.values()), strict=True)
    return {key: Interval(metric.score, *_percentiles(scores)) for (key, metric), scores in draws}


def paired_test(first: RowMetric, second: RowMetric) -> Comparison:
    """The t-test for a metric that is a mean over rows; the bootstrap for BLEU and RMSE, which are not."""
    check_rows(first=first.statistics, second=second.statistics)
    difference = first.score - second.score
    if len(first.statistics) < 2:
        return Comparison(difference, difference, difference, 1.0)
    if first.pool is _mean:
        return _t_test(first.statistics[:, 0], second.statistics[:, 0])
    gaps = np.subtract(*_resampled_scores(first, second))
    # Moved to a mean of zero, the resampled gaps are what chance alone would give.
    as_large = np.count_nonzero(np.abs(gaps - difference) >= abs(difference) - 1e-9)
    return Comparison(difference, *_percentiles(gaps), (as_large + 1) / (RESAMPLES + 1))


def _t_test(first: np.ndarray, second: np.ndarray) -> Comparison:
    from scipy.stats import ttest_rel

    difference = float(np.mean(first - second))
    if np.ptp(first - second) == 0:  # scipy would answer NaN
        return Comparison(difference, difference, difference, float(difference == 0))
    with warnings.catch_warnings():  # gaps that are equal but for rounding
        warnings.filterwarnings("ignore", "Precision loss")
        test = ttest_rel(first, second)
    low, high = test.confidence_interval(CONFIDENCE)
    return Comparison(difference, float(low), float(high), float(test.pvalue))


def _resampled_scores(*metrics: RowMetric) -> list[np.ndarray]:
    # scipy.stats.bootstrap would copy every column for each resample; counts of draws need one product.
    table = np.hstack([metric.statistics for metric in metrics]).astype(np.float64)
    rows, rng = len(table), np.random.default_rng(0)
    step = max(1, _DRAWS_AT_ONCE // rows)
    means = []
    for done in range(0, RESAMPLES, step):
        draws = rng.integers(rows, size=(min(step, RESAMPLES - done), rows))
        times_drawn = np.array([np.bincount(draw, minlength=rows) for draw in draws], dtype=np.float64)
        means.append(times_drawn @ table / rows)
    edges = np.cumsum([metric.statistics.shape[1] for metric in metrics])[:-1]
    parts = np.split(np.vstack(means), edges, axis=1)
    return [metric.pool(part) for metric, part in zip(metrics, parts, strict=True)]


def _percentiles(scores: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(scores, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)


def check_rows(**columns: Sized | None) -> None:
    """All the columns that are given have the same number of rows, and at least one."""
    counts = {name: len(column) for name, column in columns.items() if column is not None}
    if len(set(counts.values())) > 1:
        found = ", ".join(f"{count} in {name}" for name, count in counts.items())
        raise FairtellError(f"cannot score columns of different lengths ({found}); give one value per row")
    if not any(counts.values()):
        raise FairtellError("there are no rows to score")


def finite(values: ArrayLike, name: str) -> np.ndarray:
    numbers = np.asarray(values, dtype=np.float64).reshape(-1)
    bad = np.flatnonzero(~np.isfinite(numbers))
    if bad.size:
        raise FairtellError(
            f"cannot score {name}: row {bad[0] + 1} is {numbers[bad[0]]}, not a finite number"
        )
    return numbers
