"""DDP, Ind-CF and Grp-CF, with noise floors and intervals.

An attribute belongs to a user or an item, whose rows are not independent. So it is owners, not rows,
that are resampled and shuffled.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairtell.metrics.intervals import RowMetric

FEWEST_ROWS = 10  # a smaller group's mean is mostly noise: it is shown, but left out of the gaps
SHUFFLES = 500
HALVINGS = 16


@dataclass(frozen=True)
class Grouping:
    """Each row's owner and group. Groups count from 0 to `values`, which stands for a missing value."""

    owners: np.ndarray
    groups: np.ndarray
    values: int

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.groups, minlength=self.values + 1)

    @cached_property
    def compared(self) -> np.ndarray:
        large = np.flatnonzero(self.sizes >= FEWEST_ROWS)
        return large if len(large) > 1 else np.flatnonzero(self.sizes)

    @cached_property
    def owner_numbers(self) -> np.ndarray:
        return np.unique(self.owners, return_inverse=True)[1]

    def means(
        self, values: np.ndarray, rows: np.ndarray, then: Callable[[np.ndarray], np.ndarray]
    ) -> RowMetric:
        """`then` of the column means of `values` over the masks `rows`; both broadcast to (rows, columns)."""
        values, rows = np.broadcast_arrays(values, rows)
        columns = rows.shape[1]
        sums = np.zeros((self.owner_numbers.max() + 1, 2 * columns))
        np.add.at(sums, self.owner_numbers, np.hstack([values * rows, rows]))
        whole = sums[:, :columns].sum(0) / sums[:, columns:].sum(0)

        def pool(means: np.ndarray) -> np.ndarray:
            totals, counts = means[..., :columns], means[..., columns:]
            # A resample may miss a small group, which then keeps its mean.
            return then(np.where(counts > 0, totals / np.maximum(counts, 1e-300), whole))

        return RowMetric(sums, pool)

    def mean(self, values: np.ndarray, group: int | None = None) -> RowMetric:
        rows = np.ones(len(values), bool) if group is None else self.groups == group
        return self.means(values[:, None], rows[:, None], lambda means: means[..., 0])


def mean_gap(means: np.ndarray) -> np.ndarray:
    """The mean of |m_g - m_h| over the pairs along the last axis."""
    count = means.shape[-1]
    return np.sort(means) @ (2.0 * np.arange(count) - count + 1) / max(count * (count - 1) / 2, 1)


def ddp(quality: np.ndarray, grouping: Grouping) -> RowMetric:
    """The gap of mean Q between the real groups. `quality` is (rows,)."""
    return grouping.means(quality[:, None], grouping.groups[:, None] == grouping.compared, mean_gap)


def ddp_by_chance(quality: np.ndarray, grouping: Grouping) -> tuple[float, float]:
    """DDP's mean when the owners' groups are shuffled, and the p-value of the real one."""
    kept = np.isin(grouping.groups, grouping.compared)
    _, first, owner = np.unique(grouping.owners[kept], return_index=True, return_inverse=True)
    labels = np.searchsorted(grouping.compared, grouping.groups[kept][first])
    totals, counts = np.bincount(owner, quality[kept]), np.bincount(owner)

    def gap(groups: np.ndarray) -> float:
        return float(mean_gap(np.bincount(groups, totals) / np.bincount(groups, counts)))

    rng = np.random.default_rng(0)
    shuffled = np.array([gap(rng.permutation(labels)) for _ in range(SHUFFLES)])
    return float(shuffled.mean()), (1 + int((shuffled >= gap(labels) - 1e-12).sum())) / (1 + SHUFFLES)


def counterfactual(own: np.ndarray, swapped: np.ndarray, grouping: Grouping) -> dict[str, RowMetric]:
    """From Q as it is, (rows, N), and under each real value, (rows, values, N), with shared draws."""
    differences = own[:, None] - swapped
    gaps = differences.mean(2)  # (rows, values)
    is_other = grouping.groups[:, None] != np.arange(grouping.values)

    def over_other_values(values: np.ndarray) -> np.ndarray:
        return (values * is_other).sum(1) / is_other.sum(1)

    size, floor = over_other_values(np.abs(gaps)), over_other_values(sampling_noise(differences))
    group, value = np.array([(g, v) for g in grouping.compared for v in range(grouping.values) if v != g]).T
    in_group = grouping.groups[:, None] == group
    return {
        "ind_cf": grouping.mean(size),
        "ind_cf_floor": grouping.mean(floor),
        "ind_cf_above_floor": grouping.mean(size - floor),
        "grp_cf": grouping.means(gaps[:, value], in_group, lambda means: np.abs(means).mean(-1)),
    }


def sampling_noise(differences: np.ndarray) -> np.ndarray:
    """What |mean difference| would be if the true one were 0: half of the samples, less the other half.

    That cancels the true difference and keeps the variance of the mean, shared draws and all.
    """
    samples = differences.shape[-1]
    half = samples // 2
    if not half:
        return np.zeros(differences.shape[:-1])
    signs = np.repeat([1.0, -1.0, 0.0], [half, half, samples % 2]) / np.sqrt(2 * half * samples)
    halvings = np.random.default_rng(0).permuted(np.tile(signs, (HALVINGS, 1)), axis=1)
    return np.abs(differences @ halvings.T).mean(-1)
