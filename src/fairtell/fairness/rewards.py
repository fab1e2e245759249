"""The NumPy half of the policy gradient: which swaps to try, what each earns, and which values lead."""

from collections.abc import Sequence

import numpy as np

KEPT_PER_STEP = 0.6  # a longer memory lags, and the gap then swings round zero
RIDGE = 1.0
CLEAR_LEAD = 0.1  # in standard deviations of Q


def swapped(attributes: np.ndarray, sizes: Sequence[int], rng: np.random.Generator) -> np.ndarray:
    """(M, A) values, with one attribute of each row set to another of its `sizes` real values."""
    rows, column = np.arange(len(attributes)), rng.integers(len(sizes), size=len(attributes))
    size, own = np.asarray(sizes)[column], attributes[rows, column]
    is_missing = own == size
    result = attributes.copy()
    result[rows, column] = (own + 1 + rng.integers(size - 1 + is_missing)) % size
    return result


def rewards(quality: np.ndarray, raise_share: float, leads: np.ndarray) -> np.ndarray:
    """(2, M, N) Q of N samples on each side of M swaps -> r, such that Σ r·∇log p climbs towards fairness.

    Where a gap is clear, its expectation is 2η·∇E[Q of the worse side] - 2(1 - η)·∇E[Q of the better],
    which at η = 1/2 is -∇|Δ|. Half of the direction is the swap's own, and half is `leads`, (M,) from -1
    to 1. A sample's baseline and direction are judged from the other samples: judged with the sample
    itself, luck would count as unfairness.
    """
    _, swaps, samples = quality.shape
    tie = 1e-9 * np.abs(quality).max()
    others = (quality.sum(2, keepdims=True) - quality) / (samples - 1)
    closing = (_sign(others[::-1] - others, tie) + np.stack([-leads, leads])[..., None]) / 2
    lifting = (2 * raise_share - 1) * _agreement(_sign(quality[0] - quality[1], tie))
    return (closing + lifting) * (quality - others) / (swaps * samples)


def _sign(values: np.ndarray, tie: float) -> np.ndarray:
    return np.sign(values) * (np.abs(values) > tie)


def _agreement(signs: np.ndarray) -> np.ndarray:
    """(M, N): the mean product of two other samples' signs. 1 for a clear gap; on average 0 for noise.

    Without this factor, η > 1/2 would go on lifting both sides after they have met.
    """
    others = signs.shape[1] - 1
    total, squares = (values.sum(1, keepdims=True) - values for values in (signs, signs**2))
    return (total**2 - squares) / (others * (others - 1)) if others > 1 else squares


class Leads:
    """A running ridge regression of a swap's gap on the values swapped: gap ≈ effect[own] - effect[other].

    A row's few samples cannot tell the sign of a small gap. Those of the last few batches together can.
    """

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
