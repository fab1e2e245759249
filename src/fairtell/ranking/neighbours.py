"""Item-by-item matrices, cut to each item's strongest entries. A row is an item that the user has."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import inv
from scipy.sparse import csr_matrix, diags

_PER_ITEM, _IN_ALL = 200, 3_000_000
_CELLS_AT_ONCE = 20_000_000
# EASE inverts a dense matrix, so it is fitted on the most reviewed items alone.
_EASE_ITEMS = 2_500
_EASE_RIDGE = 2.0  # times the mean number of reviews per item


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
    return _strongest(
        ((item, head, row) for item, row in zip(head, weights, strict=True)), len(counts), _PER_ITEM
    )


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
