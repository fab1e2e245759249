"""Which values of an attribute have lately raised Q, over all rows.

A row's few samples cannot tell the sign of a small gap. Those of the last few batches together can.
"""

from collections.abc import Sequence

import numpy as np

KEPT_PER_STEP = 0.6  # a longer memory lags, and the gap then swings round zero
RIDGE = 1.0
CLEAR_LEAD = 0.1  # in standard deviations of Q


class Leads:
    """A running ridge regression of a swap's gap on the values swapped: gap ≈ effect[own] - effect[other]."""

    def __init__(self, sizes: Sequence[int], sums: Sequence[Sequence[float]] = ()) -> None:
        *self.offsets, count = np.cumsum([0, *(size + 1 for size in sizes)])
        self.sums = np.array(sums) if sums else np.zeros((count, count + 1))  # XᵀX beside Xᵀy

    def __call__(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        """(M, A) values before and after the swaps -> (M,) from -1 to 1, positive where `own` leads."""
        effects = np.linalg.solve(self.sums[:, :-1] + RIDGE * np.eye(len(self.sums)), self.sums[:, -1])
        return np.clip(self._contrasts(own, other) @ effects / CLEAR_LEAD, -1, 1)

    def learn(self, own: np.ndarray, other: np.ndarray, gaps: np.ndarray) -> None:
        contrasts = self._contrasts(own, other)
        self.sums = KEPT_PER_STEP * self.sums + contrasts.T @ np.column_stack([contrasts, gaps])

    def _contrasts(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        one_hot = np.eye(len(self.sums))
        return (one_hot[own + self.offsets] - one_hot[other + self.offsets]).sum(1)
