"""What the log says of how likely a user is to choose each item."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix, diags

from fairtell.ranking.neighbours import cosine_neighbours, ease_neighbours

_PERSONAL = ("walk_1", "walk_2", "walk_3", "cosine", "ease")
# A personal signal enters twice: one curve tells its strong values apart, the other its faint ones.
_GAINS = {"strong": 1.0, "faint": 10.0}
NAMES = ("popularity", "quality", *(f"{name}_{curve}" for name in _PERSONAL for curve in _GAINS))
_RIDGE, SWEEPS = 3.0, 12
_ROUNDING = 1e-5


def ridge_biases(
    rows: dict[str, np.ndarray],
    share: np.ndarray,
    mean: float,
    sizes: tuple[int, int],
    ridges: tuple[float, float],
) -> tuple[float, np.ndarray, np.ndarray]:
    """rating ≈ mean + b_user + b_item, by alternating least squares. `share` is how much each row counts.

    `sizes` and `ridges` are the users' and the items', and `mean` is a first guess.
    """
    user, item, rating = rows["user"], rows["item"], rows["rating"]
    (users, items), user_bias = sizes, np.zeros(sizes[0])
    user_mass, item_mass = (
        np.bincount(user, share, users) + ridges[0],
        np.bincount(item, share, items) + ridges[1],
    )
    for _ in range(SWEEPS):
        item_bias = np.bincount(item, share * (rating - mean - user_bias[user]), items) / item_mass
        user_bias = np.bincount(user, share * (rating - mean - item_bias[item]), users) / user_mass
        # The free intercept is what an average item gets, not what the popular ones get.
        mean = float(np.average(rating - user_bias[user] - item_bias[item], weights=share))
    return mean, user_bias, item_bias


@dataclass(eq=False)
class Signals:
    """User ids run to `users`, which stands for an unknown user."""

    seen: csr_matrix  # (users + 1, items), 1 where the user reviewed the item
    cosine: csr_matrix  # (items, items)
    ease: csr_matrix  # (items, items)
    user_level: np.ndarray  # (users + 1,) the rating that the user gives an average item
    quality: np.ndarray  # (items,) what the item adds to that

    @classmethod
    def fit(cls, rows: dict[str, np.ndarray], users: int, items: int) -> "Signals":
        user, item, rating = rows["user"], rows["item"], rows["rating"]
        seen = csr_matrix((np.ones(len(user), np.float32), (user, item)), shape=(users + 1, items))
        seen.data[:] = 1
        mean, lenience, quality = ridge_biases(
            rows, np.ones(len(user)), rating.mean(), (users + 1, items), (_RIDGE, _RIDGE)
        )
        levels = (mean + lenience).astype(np.float32), quality.astype(np.float32)
        return cls(seen, cosine_neighbours(seen), ease_neighbours(seen), *levels)

    @cached_property
    def counts(self) -> np.ndarray:
        """(items,) reviewers."""
        return self.seen.getnnz(axis=0)

    @cached_property
    def log_popularity(self) -> np.ndarray:
        """(items,) the log of the item propensity, a frequency with one added, up to a constant."""
        return np.log1p(self.counts).astype(np.float32)

    @cached_property
    def _neighbours(self) -> np.ndarray:
        return self.cosine.getnnz(axis=1)

    def linked(self, history: csr_matrix) -> np.ndarray:
        """Whether anything personal is known: one of the user's items was reviewed along with another."""
        return history @ self._neighbours > 0

    def of(self, history: csr_matrix) -> Iterator[np.ndarray]:
        """Each signal of `NAMES` in turn, as (users, items) or (items,). `history` has rows like `seen`'s."""
        yield self.log_popularity
        yield self.quality / (self.quality.std() or 1)
        unseen = 1 - history.toarray()
        for raw in (
            *self._walks(history),
            (history @ self.cosine).toarray(),
            (history @ self.ease).toarray(),
        ):
            size = np.sqrt(np.square(raw * unseen).mean(axis=1, keepdims=True))
            scaled = raw / np.where(size > 0, size, np.inf)
            for gain in _GAINS.values():
                yield np.copysign(np.log(1 + gain * np.abs(scaled)), scaled)

    def _walks(self, history: csr_matrix) -> Iterator[np.ndarray]:
        """Where a walk from the user's items is after 1, 2 and 3 steps of item → reviewer → another item."""
        edges, stays, root = self._graph
        mass = history.T.toarray(order="C") / root
        for _ in range(3):
            staying = stays * mass
            mass = edges.T @ (edges @ mass) - staying
            mass[mass <= _ROUNDING * staying] = 0
            yield np.ascontiguousarray((mass * root).T)

    @cached_property
    def _graph(self) -> tuple[csr_matrix, np.ndarray, np.ndarray]:
        """Edges over the roots of both degrees, each item's weight of returning to itself, and its root."""
        of_user, of_item = (
            np.sqrt(np.maximum(self.seen.getnnz(axis), 1), dtype=np.float32) for axis in (1, 0)
        )
        edges = (diags(1 / of_user) @ self.seen @ diags(1 / of_item)).tocsr()
        return edges, np.asarray(edges.power(2).sum(axis=0)).T, of_item[:, None]
