"""Measuring a model: its sentences under a swap, their gaps with noise floors and intervals, and the probe.

An attribute belongs to a user or an item, whose rows are not independent. So it is owners, not rows,
that are resampled and shuffled.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import encode
from fairtell.fairness.attributes import Attribute
from fairtell.fairness.quality import Quality
from fairtell.metrics.intervals import RowMetric
from fairtell.models.inference import Graph, generate

FEWEST_ROWS = 10  # a smaller group's mean is mostly noise: it is shown, but left out of the gaps
SHUFFLES = 500
HALVINGS = 16

FOLDS = 5
MOST_OWNERS = 20_000
RANDOM_FEATURES = 256
RIDGE = 0.1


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


@dataclass(frozen=True)
class Written:
    sentences: np.ndarray  # (rows, N) strings
    quality: np.ndarray  # (rows, N)


def grouping_of(rows: pd.DataFrame, attribute: Attribute) -> Grouping:
    owners = rows[attribute.side]
    return Grouping(pd.factorize(owners)[0], attribute.groups(owners), len(attribute.values))


def some_rows(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    """The same rows for every model and seed. 0 keeps all."""
    return rows.iloc[np.sort(np.random.default_rng(0).permutation(len(rows))[: most or None])]


class Trial:
    """`graph` is a `Generator`. One that samples takes (rows, N, seq_max_len) `draws`, for all swaps."""

    def __init__(
        self,
        graph: Graph,
        rows: pd.DataFrame,
        draws: np.ndarray | None,
        quality: Quality,
        catalog: Catalog,
        config: Config,
    ) -> None:
        self.graph, self.draws, self.quality, self.catalog = graph, draws, quality, catalog
        self.batch_size = config.batch_size
        self.samples = 1 if draws is None else draws.shape[1]
        self.examples, self.mentions = encode(rows, catalog, config.seq_max_len), rows["mention"].to_numpy()
        self.own = self.write(np.arange(len(rows)), self.examples.get("attributes"))

    def under(self, name: str, value: int) -> Written:
        """With the attribute set to a value's id, on every row."""
        attributes, column = self.examples["attributes"].copy(), list(self.catalog.attributes).index(name)
        changed = np.flatnonzero(attributes[:, column] != value)
        attributes[:, column] = value
        result = Written(self.own.sentences.copy(), self.own.quality.copy())
        if len(changed):
            written = self.write(changed, attributes)
            result.sentences[changed], result.quality[changed] = written.sentences, written.quality
        return result

    def write(self, rows: np.ndarray, attributes: np.ndarray | None) -> Written:
        columns = [self.examples[name] for name in ("user", "item", "feature_word")]
        repeated = rows.repeat(self.samples)
        inputs = [column[repeated] for column in (*columns, attributes) if column is not None]
        if self.draws is not None:
            inputs.append(self.draws[rows].reshape(len(repeated), -1))
        _, tokens = generate(self.graph, inputs, self.batch_size)
        pairs = zip(tokens.tolist(), self.mentions[repeated], strict=True)
        sentences = [self.catalog.sentence(*pair) for pair in pairs]
        shape = (len(rows), self.samples)
        return Written(
            np.array(sentences, dtype=object).reshape(shape), self.quality(sentences).reshape(shape)
        )


class Probe(NamedTuple):
    accuracy: float  # balanced: the mean of the groups' recalls
    low: float
    high: float
    chance: float


def probe(vectors: np.ndarray, groups: np.ndarray, missing: int) -> Probe | None:
    """The better of a linear and a non-linear classifier, each scored on owners that it was not fitted on.

    None if fewer than two groups have an owner for every fold. The group `missing` is left out: it holds
    the owners without a sentence, whose untrained embeddings stand out and tell nothing of the attribute.
    """
    from sklearn.preprocessing import scale

    rng = np.random.default_rng(0)
    owners = rng.permutation(np.flatnonzero(groups != missing))[:MOST_OWNERS]
    owners = owners[np.bincount(groups[owners])[groups[owners]] >= FOLDS]
    owners = owners[np.argsort(groups[owners], kind="stable")]  # so that folds share each group evenly
    _, labels, sizes = np.unique(groups[owners], return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return None
    linear = scale(vectors[owners].astype(float))
    directions = rng.standard_normal((linear.shape[1], RANDOM_FEATURES)) / np.sqrt(linear.shape[1])
    bent = scale(np.maximum(linear @ directions + rng.standard_normal(RANDOM_FEATURES), 0))
    recalls = max((_recalls(x, labels) for x in (linear, np.hstack([linear, bent]))), key=np.mean)
    accuracy = float(recalls.mean())
    eased = (recalls * sizes + 1) / (sizes + 2)  # a recall of 1 on a few owners is no certainty
    margin = 1.96 * float(np.sqrt((eased * (1 - eased) / sizes).sum())) / len(sizes)
    return Probe(accuracy, max(accuracy - margin, 0.0), min(accuracy + margin, 1.0), 1 / len(sizes))


def _recalls(x: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each group's recall under a cross-validated ridge classifier, with the groups weighted the same."""
    from sklearn.linear_model import RidgeClassifier
    from sklearn.metrics import recall_score
    from sklearn.model_selection import PredefinedSplit, cross_val_predict

    fitted_on = len(x) * (FOLDS - 1) / FOLDS  # scikit-learn's penalty stands against a sum, not a mean
    model = RidgeClassifier(RIDGE * fitted_on, fit_intercept=False, class_weight="balanced")
    x, folds = np.hstack([x, np.ones((len(x), 1))]), PredefinedSplit(np.arange(len(x)) % FOLDS)
    return recall_score(labels, cross_val_predict(model, x, labels, cv=folds), average=None)
