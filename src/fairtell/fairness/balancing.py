"""Training data with its quality evened out between groups."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

ROUNDS = 20  # over several attributes, each of which unsettles the others a little
STEEPEST = 5.0  # per standard deviation of Q: a group that cannot reach the mean stops short of it


def balanced_rows(quality: np.ndarray, groupings: Sequence[np.ndarray], seed: int) -> np.ndarray:
    """As many row numbers as there are rows, drawn so that every group's mean Q is the overall mean."""
    weights = balancing_weights(quality, groupings)
    rng = np.random.default_rng([seed, 6])
    # Systematic draws along rows sorted by group and Q repeat the weights almost without noise.
    order = np.lexsort((rng.random(len(quality)), quality, *groupings))
    edges = np.cumsum(weights[order])
    points = (np.arange(len(order)) + rng.random()) * edges[-1] / len(order)
    return np.sort(order[np.searchsorted(edges, points).clip(max=len(order) - 1)])


def balancing_weights(quality: np.ndarray, groupings: Sequence[np.ndarray]) -> np.ndarray:
    """Weights ∝ exp(θ·Q) in each group: the least change, by KL divergence, that moves its mean."""
    scores = (quality - quality.mean()) / (quality.std() or 1.0)
    log_weights = np.zeros(len(scores))
    for _ in range(ROUNDS if len(groupings) > 1 else 1):
        for groups in groupings:
            for group in np.unique(groups):
                rows = groups == group
                log_weights[rows] = _tilted(log_weights[rows], scores[rows])
    return np.exp(log_weights)


def _tilted(log_weights: np.ndarray, scores: np.ndarray) -> np.ndarray:
    def mean(slope: float) -> float:
        return float(softmax(log_weights + slope * scores) @ scores)

    if mean(-STEEPEST) >= 0:
        slope = -STEEPEST
    elif mean(STEEPEST) <= 0:
        slope = STEEPEST
    else:
        slope = brentq(mean, -STEEPEST, STEEPEST)
    return np.log(len(scores) * softmax(log_weights + slope * scores) + 1e-300)
