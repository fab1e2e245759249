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


def rewards(quality: np.ndarray, raise_share: float) -> np.ndarray:
    """(2, M, N) Q of N samples on each side of M swaps -> r, such that Σ r·∇log p climbs towards fairness.

    Its expectation is the mean over swaps of 2η·∇E[Q of the worse side] - 2(1 - η)·∇E[Q of the better],
    which at η = 1/2 is -∇|Δ|. A sample's baseline, and which side is the worse, are both judged from the
    other samples: judged with the sample itself, luck would count as unfairness.
    """
    _, swaps, samples = quality.shape
    others = (quality.sum(2, keepdims=True) - quality) / (samples - 1)
    lead = others - others[::-1]
    tie = 1e-9 * np.abs(quality).max()
    direction = 2 * raise_share * (lead < -tie) - 2 * (1 - raise_share) * (lead > tie)
    return direction * (quality - others) / (swaps * samples)
