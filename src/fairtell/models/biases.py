"""Ridge estimates of user and item rating biases: rating ≈ mean + b_user + b_item."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples

RIDGES = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
SWEEPS = 12


@dataclass(frozen=True)
class Biases:
    mean: float
    user: np.ndarray  # the last entry, for the unknown, is 0
    item: np.ndarray
    user_ridge: float
    item_ridge: float

    def predict(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        return (self.mean + self.user[user] + self.item[item]).astype(np.float32)


def fit_biases(
    train: Examples, catalog: Catalog, user_ridge: float, item_ridge: float, weighted: bool = False
) -> Biases:
    """Alternating least squares. A review counts once, or by its "rating_weight" over the mean one."""
    user, item, share = train["user"], train["item"], train["share"]
    if weighted:
        share = share * train["rating_weight"] / np.average(train["rating_weight"], weights=share)
    user_bias, item_bias = np.zeros(len(catalog.users) + 1), np.zeros(len(catalog.items) + 1)
    user_mass = np.bincount(user, share, len(user_bias)) + user_ridge
    item_mass = np.bincount(item, share, len(item_bias)) + item_ridge
    mean = catalog.rating_mean
    for _ in range(SWEEPS):
        item_bias = (
            np.bincount(item, share * (train["rating"] - mean - user_bias[user]), len(item_bias)) / item_mass
        )
        user_bias = (
            np.bincount(user, share * (train["rating"] - mean - item_bias[item]), len(user_bias)) / user_mass
        )
        # The free intercept is what an average item gets, not what the popular ones get.
        mean = float(np.average(train["rating"] - user_bias[user] - item_bias[item], weights=share))
    return Biases(mean, user_bias, item_bias, user_ridge, item_ridge)


def best_biases(train: Examples, valid: Examples, catalog: Catalog) -> Biases:
    """The ridges with the lowest validation error, and the propensity weights only if they lower it."""

    def error(biases: Biases) -> float:
        return float(np.mean((biases.predict(valid["user"], valid["item"]) - valid["rating"]) ** 2))

    weighted = (False, True) if "rating_weight" in train else (False,)
    return min((fit_biases(train, catalog, *tried) for tried in product(RIDGES, RIDGES, weighted)), key=error)
