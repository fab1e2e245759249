"""Biases and factors by alternating least squares: rating ≈ mean + b_user + b_item + p_user · q_item.

Who reviewed what says something even of an id with few ratings. So an id's bias and factors shrink, not to
zero, but to a prior: a linear function of its traits, which are read off the graph of reviews.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_matrix

from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples
from fairtell.models.biases import Biases, best_biases, masses, validation_error

FACTOR_RIDGES = (4.0, 6.0, 10.0, 16.0)
SWEEPS = 10
COORDINATES = 4  # of an id in the graph
# A prior's coefficient costs as much as this many ids that stray from their prior by the same amount.
BIAS_PRIOR_RIDGE, FACTOR_PRIOR_RIDGE = 10.0, 50.0
START_SPREAD = 0.3


@dataclass(frozen=True)
class Side:
    """The users or the items. A row is a bias and then factors, in units of the ratings' spread."""

    values: np.ndarray  # (ids + 1, 1 + width); the last row, for the unknown, is 0
    prior: np.ndarray
    ridges: np.ndarray  # (1 + width,)
    traits: np.ndarray  # (ids + 1, traits)

    def refitted(self, other: "Side", mass: csr_matrix, target: csr_matrix) -> "Side":
        """`mass` holds each pair's weight, and `target` that weight times the rating less the mean."""
        width = len(self.ridges)
        inputs = np.c_[np.ones(len(other.values)), other.values[:, 1:]]
        squares = (inputs[:, :, None] * inputs[:, None, :]).reshape(len(inputs), -1)
        left = (mass @ squares).reshape(-1, width, width) + np.diag(self.ridges)
        right = target @ inputs - mass @ (inputs * other.values[:, :1]) + self.ridges * self.prior
        values = np.linalg.solve(left, right[..., None])[..., 0]
        prior = [
            self._explained(values[:, :1], BIAS_PRIOR_RIDGE),
            self._explained(values[:, 1:], FACTOR_PRIOR_RIDGE),
        ]
        return replace(self, values=values, prior=np.hstack(prior))

    def _explained(self, values: np.ndarray, ridge: float) -> np.ndarray:
        traits = self.traits
        return traits @ np.linalg.solve(
            traits.T @ traits + ridge * np.eye(traits.shape[1]), traits.T @ values
        )


@dataclass(frozen=True)
class Factors:
    mean: float
    spread: float
    users: Side
    items: Side

    def predict(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        p, q = self.users.values[user], self.items.values[item]
        return self.mean + self.spread * (p[:, 0] + q[:, 0] + np.einsum("nk,nk->n", p[:, 1:], q[:, 1:]))


def graph_traits(train: Examples, catalog: Catalog) -> tuple[np.ndarray, np.ndarray]:
    """For users and for items: 1, the log of the number of reviews, and spectral coordinates."""
    from sklearn.utils.extmath import randomized_svd

    links = _by_pair(np.ones(len(train["user"])), train, catalog).sign()
    of_user, of_item = (np.asarray(links.sum(axis)).reshape(-1, 1) for axis in (1, 0))
    scaled = links.multiply((of_user + 1) ** -0.5).multiply((of_item.T + 1) ** -0.5).tocsr()
    left, _, right = randomized_svd(scaled, min(COORDINATES + 1, *links.shape), n_iter=15, random_state=0)

    def traits(vectors: np.ndarray, counts: np.ndarray) -> np.ndarray:
        seen = counts[:, 0] > 0
        raw = np.c_[np.log1p(counts), vectors[:, 1:] / np.sqrt(counts + 1)]  # the first only repeats counts
        standard = (raw - raw[seen].mean(0)) / (raw[seen].std(0) + 1e-9)
        return np.c_[np.ones(len(raw)), standard] * seen[:, None]

    return traits(left, of_user), traits(right.T, of_item)


def fit_factors(
    train: Examples,
    catalog: Catalog,
    biases: Biases,
    traits: tuple[np.ndarray, np.ndarray],
    width: int,
    ridge: float,
    seed: int,
) -> Factors:
    """With the ridges and the weighting of `biases`, and `ridge` on the factors."""
    rng, spread, mass = (
        np.random.default_rng([seed, 6]),
        catalog.rating_spread,
        masses(train, biases.weighted),
    )

    def side(bias: np.ndarray, bias_ridge: float, traits: np.ndarray) -> Side:
        values = np.c_[bias / spread, rng.normal(0, START_SPREAD, (len(bias), width))]
        return Side(values, np.zeros_like(values), np.array([bias_ridge, *[ridge] * width]), traits)

    users = side(biases.user, biases.user_ridge, traits[0])
    fit = Factors(biases.mean, spread, users, side(biases.item, biases.item_ridge, traits[1]))
    weights, totals = _by_pair(mass, train, catalog), _by_pair(mass * train["rating"], train, catalog)
    for _ in range(SWEEPS):
        target = (totals - fit.mean * weights) / spread
        users = fit.users.refitted(fit.items, weights, target)
        fit = replace(fit, users=users, items=fit.items.refitted(users, weights.T, target.T))
        missed = train["rating"] - fit.predict(train["user"], train["item"])
        fit = replace(fit, mean=fit.mean + float(np.average(missed, weights=mass)))
    return fit


def best_factors(
    train: Examples, valid: Examples, catalog: Catalog, width: int, seed: int, every: Examples | None = None
) -> Factors:
    """The fit with the lowest validation error, or its like on `every` rating. It may have no factors."""
    biases, traits = best_biases(train, valid, catalog), graph_traits(train, catalog)
    tried = [(0, FACTOR_RIDGES[-1]), *((width, ridge) for ridge in FACTOR_RIDGES)]
    fits = ((fit_factors(train, catalog, biases, traits, *shape, seed), shape) for shape in tried)
    fit, shape = min(
        fits, key=lambda one: validation_error(one[0].predict(valid["user"], valid["item"]), valid)
    )
    return fit_factors(every, catalog, biases, graph_traits(every, catalog), *shape, seed) if every else fit


def _by_pair(values: np.ndarray, train: Examples, catalog: Catalog) -> csr_matrix:
    shape = (len(catalog.users) + 1, len(catalog.items) + 1)
    return csr_matrix((values, (train["user"], train["item"])), shape, dtype=float)
