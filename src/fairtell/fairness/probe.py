"""How well a newly trained classifier reads an attribute off the embeddings."""

from typing import NamedTuple

import numpy as np

FOLDS = 5
MOST_OWNERS = 20_000
RANDOM_FEATURES = 256
RIDGE = 0.1


class Probe(NamedTuple):
    accuracy: float  # balanced: the mean of the groups' recalls
    low: float
    high: float
    chance: float


def probe(vectors: np.ndarray, groups: np.ndarray) -> Probe | None:
    """The better of a linear and a non-linear classifier, each scored on owners that it was not fitted on.

    None if fewer than two groups have an owner for every fold.
    """
    rng = np.random.default_rng(0)
    owners = rng.permutation(len(groups))[:MOST_OWNERS]
    owners = owners[np.bincount(groups[owners])[groups[owners]] >= FOLDS]
    owners = owners[np.argsort(groups[owners], kind="stable")]  # so that folds share each group evenly
    _, labels, sizes = np.unique(groups[owners], return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return None
    linear = _standardised(vectors[owners].astype(float))
    directions = rng.standard_normal((linear.shape[1], RANDOM_FEATURES)) / np.sqrt(linear.shape[1])
    bent = _standardised(np.maximum(linear @ directions + rng.standard_normal(RANDOM_FEATURES), 0))
    recalls = max((_recalls(x, labels, sizes) for x in (linear, np.hstack([linear, bent]))), key=np.mean)
    accuracy = float(recalls.mean())
    eased = (recalls * sizes + 1) / (sizes + 2)  # a recall of 1 on a few owners is no certainty
    margin = 1.96 * float(np.sqrt((eased * (1 - eased) / sizes).sum())) / len(sizes)
    return Probe(accuracy, max(accuracy - margin, 0.0), min(accuracy + margin, 1.0), 1 / len(sizes))


def _standardised(x: np.ndarray) -> np.ndarray:
    return (x - x.mean(0)) / (x.std(0) + 1e-12)


def _recalls(x: np.ndarray, labels: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Cross-validated ridge regression on one-hot groups, with each group weighted the same."""
    x = np.hstack([x, np.ones((len(x), 1))])
    targets, right = np.eye(len(sizes))[labels], np.zeros(len(x))
    for fold in range(FOLDS):
        held = np.arange(len(x)) % FOLDS == fold
        weighted = x[~held].T / (len(sizes) * np.bincount(labels[~held])[labels[~held]])
        fitted = np.linalg.solve(weighted @ x[~held] + RIDGE * np.eye(x.shape[1]), weighted @ targets[~held])
        right[held] = (x[held] @ fitted).argmax(1) == labels[held]
    return np.bincount(labels, right) / sizes
