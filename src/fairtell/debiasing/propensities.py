"""The initial propensities p̂(i|u) and p̂(f|u,i): estimated once from training rows, then frozen.

The release loads a softmax matrix factorisation of them, but ships no trainer, so ours is here too.
"""

import logging

import numpy as np
import pandas as pd
from mindspore import Tensor, nn
from scipy.stats import gmean

from fairtell.config import Config
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples
from fairtell.errors import FairtellError
from fairtell.models.inference import in_batches
from fairtell.models.layers import Rng, cross_entropy, lookup, parameter, uniform, with_bias

logger = logging.getLogger("fairtell")

BATCH = 512
LEARNING_RATE = 0.01
MOST_EPOCHS = 20
HELD_OUT_SHARE = 0.1
PSEUDO_COUNT = 1.0
COLUMNS = ("item_propensity", "feature_propensity")
MEANINGS = {"pair": "P(observed | user, item)", "choice": "p(item | user)"}
RULED_OUT = 2.0  # a meaning whose estimate of the number of items is off by this factor


class SoftmaxFactors(nn.Cell):
    """p(target | ids) = softmax(E · Σ e_id + b), starting from plain popularity."""

    def __init__(self, sources: int, popular: np.ndarray, width: int, rng: Rng) -> None:
        super().__init__()
        self.sources = uniform(rng, sources, width)
        self.targets = uniform(rng, len(popular), width)
        self.bias = parameter(np.log(popular), trainable=False)

    def construct(self, given: Tensor, target: Tensor) -> Tensor:
        """(B, ids), (B,) -> (B,) negative log-probabilities."""
        query, table = with_bias(lookup(self.sources, given).sum(1), self.targets, self.bias)
        return cross_entropy(query, table, target)


class MeanLoss(nn.Cell):
    def __init__(self, factors: SoftmaxFactors) -> None:
        super().__init__(auto_prefix=False)
        self.factors = factors

    def construct(self, given: Tensor, target: Tensor, mass: Tensor) -> Tensor:
        return (self.factors(given, target) * mass).sum() / mass.sum()


def fit_softmax(
    given: list[np.ndarray],
    target: np.ndarray,
    mass: np.ndarray,
    reviews: np.ndarray,
    popular: np.ndarray,
    config: Config,
) -> np.ndarray:
    """Each row's probability of its target, from the epoch that best predicts held-out training reviews."""
    rng = np.random.default_rng([config.seed, 2])
    offsets = np.cumsum([0, *(ids.max() + 1 for ids in given)])
    sources = (np.stack(given, 1) + offsets[:-1]).astype(np.int32)
    factors = SoftmaxFactors(int(offsets[-1]), popular, config.emsize_mf, rng)
    step = nn.TrainOneStepCell(MeanLoss(factors), nn.Adam(factors.trainable_params(), LEARNING_RATE))
    distinct = rng.permutation(np.unique(reviews))
    held_out = np.isin(reviews, distinct[: max(1, int(HELD_OUT_SHARE * len(distinct)))])

    best_loss, best = np.inf, popular[target]
    for _ in range(MOST_EPOCHS):
        batches = in_batches(np.arange(len(target)), BATCH)
        losses = np.concatenate([factors(Tensor(sources[b]), Tensor(target[b])).asnumpy() for b in batches])
        losses = losses[: len(target)]
        loss = np.average(losses[held_out], weights=mass[held_out])
        if loss >= best_loss:
            break
        best_loss, best = loss, np.exp(-losses)
        for rows in in_batches(rng.permutation(np.flatnonzero(~held_out)), BATCH):
            step(Tensor(sources[rows]), Tensor(target[rows]), Tensor(mass[rows].astype(np.float32)))
    return best


def check_columns(rows: pd.DataFrame, config: Config) -> None:
    if config.propensity == "logged" and not set(COLUMNS) & set(rows):
        raise FairtellError(
            "--propensity logged needs a column of propensities; name it with --item_propensity_column"
        )
    if config.propensity == "time" and "time" not in rows:
        raise FairtellError("--propensity time needs a column of dates; name it with --time_column")


def is_logged(name: str, rows: pd.DataFrame, catalog: Catalog, config: Config) -> bool:
    # The sample logs its true propensities, which a real method must not see unless asked to.
    wanted = config.propensity == "logged" or (config.propensity == "auto" and not catalog.synthetic)
    return wanted and name in rows


def is_per_pair(train: pd.DataFrame, config: Config) -> bool:
    """Whether the logged item propensity is P(observed | u, i), which is |I_u| times p(i|u).

    A user's Σ 1/p estimates the number of items if it is, and |I_u| times that number if it is not.
    """
    if config.propensity_of != "auto":
        return config.propensity_of == "pair"
    as_pair, as_choice = _items_implied(train)
    return bool(np.sqrt(as_pair * as_choice) < train["item"].nunique())


def _items_implied(train: pd.DataFrame) -> tuple[float, float]:
    """Geometric means over the reviews, under each of the `MEANINGS`."""
    reviews = train.drop_duplicates("review")
    inverses = (1 / reviews["item_propensity"]).groupby(reviews["user"])
    sums, counts = inverses.sum(), inverses.size()
    return gmean(sums, weights=counts), gmean(sums / counts, weights=counts)


def check_meaning(reviews: pd.DataFrame, catalog: Catalog, config: Config) -> None:
    """`is_per_pair` picks the nearer meaning. A new run trusts that only if the log rules the other out."""
    if config.propensity_of != "auto" or not is_logged("item_propensity", reviews, catalog, config):
        return
    reviews = reviews[(reviews["split"] == "train") & reviews["item_propensity"].notna()]
    as_pair, as_choice = _items_implied(reviews)
    if as_pair == as_choice:  # nobody has two reviews, so both mean the same
        return
    counts, chances = reviews["item"].value_counts(), reviews["item_propensity"]
    exceeds_one = chances.groupby(reviews["user"]).sum().max() > 1.01  # as no p(i|u) can, rounding aside
    if per_pair := is_per_pair(reviews, config):
        is_clear = exceeds_one or as_choice < len(counts) / RULED_OUT
    else:  # items with one review betray others with none (Chao's estimate)
        unseen = (counts == 1).sum() ** 2 / (2 * (counts == 2).sum() + 2)
        is_clear = as_pair > RULED_OUT * (len(counts) + unseen) and chances.nunique() > 1 and not exceeds_one
    if not is_clear:
        flags = " or ".join(f"--propensity_of {name} for {meaning}" for name, meaning in MEANINGS.items())
        raise FairtellError(f"the log does not show what its propensities are; give {flags}")
    logger.info(f"The propensities are {MEANINGS['pair' if per_pair else 'choice']}; see --propensity_of")


def initial_propensities(
    rows: pd.DataFrame, train: Examples, catalog: Catalog, config: Config, names: tuple[str, ...] = COLUMNS
) -> Examples:
    """The columns `names`, for the training rows. `train` is `rows`, encoded."""
    # An item is observed once per review, a feature once per example.
    observed = {
        "item_propensity": (train["item"], train["share"], len(catalog.items)),
        "feature_propensity": (train["feature"], np.ones(len(rows)), len(catalog.features)),
    }
    estimates = {}
    for name in names:
        ids, mass, count = observed[name]
        popular = frequencies(ids, mass, count)
        if is_logged(name, rows, catalog, config):
            estimate = rows[name].to_numpy(float)
            if name == "item_propensity" and is_per_pair(rows, config):
                estimate = estimate / train["user_count"]
        elif config.propensity == "time":
            estimate = by_period(ids, mass, popular, rows["time"].to_numpy(float), config.time_windows)
        elif config.propensity == "mf" and config.debias != "none":
            given = ("user",) if name == "item_propensity" else ("user", "item")
            reviews = rows["review"].to_numpy()
            estimate = fit_softmax([train[key] for key in given], ids, mass, reviews, popular, config)
        else:
            estimate = popular[ids]
        estimates[name] = estimate.astype(np.float32)
    return estimates


def frequencies(ids: np.ndarray, mass: np.ndarray, count: int) -> np.ndarray:
    """(count,) smoothed shares."""
    totals = np.bincount(ids, mass, count) + PSEUDO_COUNT
    return totals / totals.sum()


def by_period(
    ids: np.ndarray, mass: np.ndarray, popular: np.ndarray, times: np.ndarray, periods: int
) -> np.ndarray:
    """Each row's frequency within its period. Periods are equally full; an undated row gets `popular`."""
    estimate = popular[ids]
    dated = np.isfinite(times)
    if not dated.any():
        return estimate
    edges = np.quantile(times[dated], np.linspace(0, 1, periods + 1)[1:-1])
    period = np.where(dated, np.searchsorted(edges, times), -1)
    prior = PSEUDO_COUNT * len(popular) * popular
    for rows in (period == index for index in range(periods)):
        totals = np.bincount(ids[rows], mass[rows], len(popular)) + prior
        estimate[rows] = totals[ids[rows]] / totals.sum()
    return estimate
