"""What the log says of how likely a user is to choose each item."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np
from scipy.linalg import inv
from scipy.sparse import csr_matrix, diags

_PERSONAL = ("walk_1", "walk_2", "walk_3", "cosine", "ease")
# A personal signal enters twice: one curve tells its strong values apart, the other its faint ones.
_GAINS = {"strong": 1.0, "faint": 10.0}
NAMES = ("popularity", "quality", *(f"{name}_{curve}" for name in _PERSONAL for curve in _GAINS))
_RIDGE, SWEEPS = 3.0, 12
_ROUNDING = 1e-5
# An item-by-item matrix is cut to each item's strongest entries. A row is an item that the user has.
_PER_ITEM, _IN_ALL = 200, 3_000_000
_CELLS_AT_ONCE = 20_000_000
# EASE inverts a dense matrix, so it is fitted on the most reviewed items alone.
_EASE_ITEMS = 2_500
_EASE_RIDGE = 2.0  # times the mean number of reviews per item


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
    user_mass = np.bincount(user, share, users) + ridges[0]
    item_mass = np.bincount(item, share, items) + ridges[1]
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
        linked = ((history @ links).toarray() for links in (self.cosine, self.ease))
        for raw in (*self._walks(history), *linked):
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
        of_user = np.sqrt(np.maximum(self.seen.getnnz(axis=1), 1), dtype=np.float32)
        of_item = np.sqrt(np.maximum(self.counts, 1), dtype=np.float32)
        edges = (diags(1 / of_user) @ self.seen @ diags(1 / of_item)).tocsr()
        return edges, np.asarray(edges.power(2).sum(axis=0)).T, of_item[:, None]


def cosine_neighbours(seen: csr_matrix) -> csr_matrix:
    """Squared cosines between items, so that one close neighbour outweighs many loose ones."""
    items = seen.shape[1]
    unit = (seen @ diags(np.maximum(seen.getnnz(axis=0), 1) ** -0.5, dtype=np.float32)).tocsr()
    by_item, step = unit.T.tocsr(), max(1, _CELLS_AT_ONCE // items)

    def rows() -> Iterable[tuple[int, np.ndarray, np.ndarray]]:
        for start in range(0, items, step):
            block = by_item[start : start + step] @ unit
            for row in range(block.shape[0]):
                span = slice(block.indptr[row], block.indptr[row + 1])
                yield start + row, block.indices[span], block.data[span] ** 2

    return _strongest(rows(), items, min(_PER_ITEM, _IN_ALL // items + 1))


def ease_neighbours(seen: csr_matrix) -> csr_matrix:
    """EASE (Steck, WWW 2019): B = -P / diag(P) off the diagonal, where P = (XᵀX + λI)⁻¹."""
    counts = seen.getnnz(axis=0)
    head = np.sort(np.argsort(-counts, kind="stable")[:_EASE_ITEMS])
    gram = (seen[:, head].T @ seen[:, head]).toarray()
    gram[np.diag_indices_from(gram)] += _EASE_RIDGE * max(counts[head].mean(), 1)
    inverse = inv(gram)
    weights = -inverse / inverse.diagonal()
    return _strongest(zip(head, repeat(head), weights), len(counts), _PER_ITEM)


def _strongest(rows: Iterable[tuple[int, np.ndarray, np.ndarray]], items: int, limit: int) -> csr_matrix:
    """`rows` are (item, other items, weights), in the order of the items."""
    columns, values, sizes = [], [], np.zeros(items + 1, dtype=np.int64)
    for item, others, weights in rows:
        kept = np.flatnonzero((others != item) & (weights != 0))
        if len(kept) > limit:
            kept = kept[np.argpartition(-np.abs(weights[kept]), limit)[:limit]]
        columns.append(others[kept])
        values.append(weights[kept])
        sizes[item + 1] = len(kept)
    return csr_matrix((np.concatenate(values), np.concatenate(columns), sizes.cumsum()), shape=(items, items))
