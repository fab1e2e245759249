"""Ridge estimates of user and item rating biases: rating ≈ mean + b_user + b_item."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples
from fairtell.ranking.signals import ridge_biases

RIDGES = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0)


@dataclass(frozen=True)
class Biases:
    mean: float
    user: np.ndarray  # the last entry, for the unknown, is 0
    item: np.ndarray
    user_ridge: float
    item_ridge: float
    weighted: bool

    def predict(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        return (self.mean + self.user[user] + self.item[item]).astype(np.float32)


def masses(train: Examples, weighted: bool) -> np.ndarray:
    """A review counts once, or by its "rating_weight" over the mean one."""
    share = train["share"]
    if not weighted:
        return share
    return share * train["rating_weight"] / np.average(train["rating_weight"], weights=share)


def validation_error(predicted: np.ndarray, valid: Examples) -> float:
    """The mean squared error, by "rating_weight" if the rows have one."""
    return float(np.average((predicted - valid["rating"]) ** 2, weights=valid.get("rating_weight")))


def fit_biases(
    train: Examples, catalog: Catalog, user_ridge: float, item_ridge: float, weighted: bool = False
) -> Biases:
    sizes, ridges = (len(catalog.users) + 1, len(catalog.items) + 1), (user_ridge, item_ridge)
    return Biases(
        *ridge_biases(train, masses(train, weighted), catalog.rating_mean, sizes, ridges), *ridges, weighted
    )


def best_biases(train: Examples, valid: Examples, catalog: Catalog) -> Biases:
    """The ridges with the lowest validation error.

    Weights from logged propensities, which validation rows have too, are always used; others only if
    they lower that error.
    """
    weighted = [False]
    if "rating_weight" in train:
        weighted = [True] if "rating_weight" in valid else [False, True]
    fits = (fit_biases(train, catalog, *tried) for tried in product(RIDGES, RIDGES, weighted))
    return min(fits, key=lambda fit: validation_error(fit.predict(valid["user"], valid["item"]), valid))
