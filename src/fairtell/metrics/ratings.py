"""Errors of predicted ratings."""

import numpy as np
from numpy.typing import ArrayLike

from fairtell.metrics.checks import check_rows, finite


def rating_errors(true: ArrayLike, predicted: ArrayLike, low: float, high: float) -> np.ndarray:
    """Each row's absolute error, after the prediction is clipped to the rating range."""
    truth, prediction = finite(true, "the true ratings"), finite(predicted, "the predicted ratings")
    check_rows(true=truth, predicted=prediction)
    return np.abs(np.clip(prediction, low, high) - truth)


def rating_scores(true: ArrayLike, predicted: ArrayLike, low: float, high: float) -> dict[str, float]:
    errors = rating_errors(true, predicted, low, high)
    return {"mae": float(errors.mean()), "rmse": float(np.sqrt(np.square(errors).mean()))}
