"""The initial propensities p̂(i|u) and p̂(f|u,i): estimated once from training rows, then frozen."""

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples
from fairtell.debiasing.factorised import fit_softmax
from fairtell.errors import FairtellError

PSEUDO_COUNT = 1.0
COLUMNS = ("item_propensity", "feature_propensity")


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
    reviews = train.drop_duplicates("review")
    inverses = (1 / reviews["item_propensity"]).groupby(reviews["user"])
    between = reviews["item"].nunique() * np.sqrt(inverses.size())
    return bool(np.average(np.log(inverses.sum() / between), weights=inverses.size()) < 0)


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
        mixed = (1 - config.propensity_shrink) * estimate + config.propensity_shrink * popular[ids]
        estimates[name] = mixed.astype(np.float32)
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
