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
    from sklearn.preprocessing import scale

    rng = np.random.default_rng(0)
    owners = rng.permutation(len(groups))[:MOST_OWNERS]
    owners = owners[np.bincount(groups[owners])[groups[owners]] >= FOLDS]
    owners = owners[np.argsort(groups[owners], kind="stable")]  # so that folds share each group evenly
    _, labels, sizes = np.unique(groups[owners], return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return None
    linear = scale(vectors[owners].astype(float))
    directions = rng.standard_normal((linear.shape[1], RANDOM_FEATURES)) / np.sqrt(linear.shape[1])
    bent = scale(np.maximum(linear @ directions + rng.standard_normal(RANDOM_FEATURES), 0))
    recalls = max((_recalls(x, labels) for x in (linear, np.hstack([linear, bent]))), key=np.mean)
    accuracy = float(recalls.mean())
    eased = (recalls * sizes + 1) / (sizes + 2)  # a recall of 1 on a few owners is no certainty
    margin = 1.96 * float(np.sqrt((eased * (1 - eased) / sizes).sum())) / len(sizes)
    return Probe(accuracy, max(accuracy - margin, 0.0), min(accuracy + margin, 1.0), 1 / len(sizes))


def _recalls(x: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each group's recall under a cross-validated ridge classifier, with the groups weighted the same."""
    from sklearn.linear_model import RidgeClassifier
    from sklearn.metrics import recall_score
    from sklearn.model_selection import PredefinedSplit, cross_val_predict

    fitted_on = len(x) * (FOLDS - 1) / FOLDS  # scikit-learn's penalty stands against a sum, not a mean
    model = RidgeClassifier(RIDGE * fitted_on, fit_intercept=False, class_weight="balanced")
    x, folds = np.hstack([x, np.ones((len(x), 1))]), PredefinedSplit(np.arange(len(x)) % FOLDS)
    return recall_score(labels, cross_val_predict(model, x, labels, cv=folds), average=None)
