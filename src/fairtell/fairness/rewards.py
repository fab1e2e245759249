"""The NumPy half of the policy gradient: which swaps to try, and what each sample earns."""

from collections.abc import Sequence

import numpy as np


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
