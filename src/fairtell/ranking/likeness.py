"""How alike two items are: in what they are praised for, in who reviewed them, and in their names."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.sparse import csr_matrix, diags, hstack

from fairtell.evidence.naming import terms_of
from fairtell.ranking.signals import Signals

BY_NAME, BY_REVIEWERS = 0.5, 1.5  # against 1 for the praise
FEW_REVIEWS = 5  # of each of two items, at which their praise counts half
FEW_SHARED = 3  # reviewers in common, at which their cosine counts half


class Likeness:
    def __init__(
        self,
        items: Sequence[str],
        praised: Mapping[str, Mapping[str, float]],
        names: Iterable[str],
        signals: Signals | None,
    ) -> None:
        """`items` begin with those of `signals`."""
        numbers = {item: at for at, item in enumerate(items)}
        praise = (
            (numbers[item], term, strength)
            for feature, strengths in praised.items()
            for term in terms_of(feature)
            for item, strength in strengths.items()
            if item in numbers
        )
        words = ((at, term, 1.0) for at, name in enumerate(names) for term in terms_of(name))
        counts = np.pad(signals.counts, (0, len(items) - len(signals.counts))) if signals else np.inf
        sure = diags(np.sqrt(np.ones(len(items)) - FEW_REVIEWS / (counts + FEW_REVIEWS)), dtype=np.float32)
        by_praise, by_name = sure @ _tf_idf(praise, len(items)), BY_NAME**0.5 * _tf_idf(words, len(items))
        self.vectors = hstack([by_praise, by_name], "csr")
        self.near = _by_reviewers(signals, len(items)) if signals else csr_matrix((len(items), len(items)))

    def to_all(self, items: np.ndarray) -> np.ndarray:
        """(all items,) added up over `items`, and 0 for those themselves and where nothing is in common."""
        terms, near = (np.ones(len(items), np.float32) @ part[items] for part in (self.vectors, self.near))
        alike = self.vectors @ terms + near
        alike[items] = 0
        return alike

    def between(self, items: np.ndarray, others: np.ndarray) -> np.ndarray:
        return (self.vectors[items] @ self.vectors[others].T + self.near[items][:, others]).toarray()


def _by_reviewers(signals: Signals, items: int) -> csr_matrix:
    near = signals.cosine.tocoo()
    cosine, counts = np.sqrt(near.data), signals.counts.astype(np.float32)
    shared = cosine * np.sqrt(counts[near.row] * counts[near.col])
    weights = BY_REVIEWERS * cosine * shared / (shared + FEW_SHARED)
    return csr_matrix((weights, (near.row, near.col)), (items, items))


def _tf_idf(cells: Iterable[tuple[int, str, float]], items: int) -> csr_matrix:
    """Rows of nearly unit length. An item with little to its name stays shorter, and so like fewer others."""
    terms: dict[str, int] = {}
    numbered = ((at, terms.setdefault(term, len(terms)), weight) for at, term, weight in cells)
    rows, columns, weights = np.fromiter(numbered, np.dtype((float, 3))).T
    matrix = csr_matrix((weights, (rows.astype(int), columns.astype(int))), (items, len(terms) + 1))
    matrix = matrix @ diags(np.log((items + 1) / (matrix.getnnz(axis=0) + 0.5)))
    lengths = np.sqrt(np.asarray(matrix.power(2).sum(axis=1)).ravel())
    return (diags(1 / np.hypot(lengths, 0.5 * lengths.mean() + 1e-9)) @ matrix).astype(np.float32).tocsr()
