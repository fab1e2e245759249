"""All the scores of a set of sentences or ratings, under flat keys, and what they ask of their input."""

from collections.abc import Mapping, Sequence, Sized

import numpy as np
from numpy.typing import ArrayLike

from fairtell.errors import FairtellError
from fairtell.metrics.features import coverage_and_diversity, feature_matches
from fairtell.metrics.overlap import bleu_statistics, count_overlap, library_rouge, pooled_bleu, rouge_rows

QUICK_KEYS = ("bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f", "usr", "fmr")


def text_scores(
    references: Sequence[str],
    generated: Sequence[str],
    features: Sequence[str] | None = None,
    feature_forms: Mapping[str, str] | None = None,
) -> dict[str, float]:
    """Score sentences of space-separated words. BLEU and ROUGE are in per cent.

    `features` has one word or phrase per row; without it `fmr` is left out.
    `feature_forms` maps every surface form of every known feature to its folded form ("rooms" to
    "room"). Its values are the features that FCR and DIV count; the default is those of the rows.
    """
    scores = _core_scores(references, generated, features, feature_forms)
    if features is not None or feature_forms:
        scores |= coverage_and_diversity(generated, () if features is None else features, feature_forms)
    return scores | library_rouge(references, generated)


def quick_scores(
    references: Sequence[str],
    generated: Sequence[str],
    features: Sequence[str] | None = None,
    feature_forms: Mapping[str, str] | None = None,
) -> dict[str, float]:
    """The few of `text_scores` that are worth a line in the log after each epoch."""
    scores = _core_scores(references, generated, features, feature_forms)
    return {key: scores[key] for key in QUICK_KEYS if key in scores}


def _core_scores(
    references: Sequence[str],
    generated: Sequence[str],
    features: Sequence[str] | None,
    feature_forms: Mapping[str, str] | None,
) -> dict[str, float]:
    check_rows(references=references, generated=generated, features=features)
    overlap = count_overlap(references, generated)
    scores = {f"bleu_{n}": float(pooled_bleu(bleu_statistics(overlap, n).sum(axis=0))) for n in (1, 4)}
    for order in (1, 2):
        scores |= {key: float(values.mean()) for key, values in rouge_rows(overlap, order).items()}
    scores["mean_length"] = float(overlap.generated[:, 0].mean())
    scores["usr"] = len({" ".join(sentence.split()) for sentence in generated}) / len(generated)
    if features is not None:
        scores["fmr"] = float(feature_matches(generated, features, feature_forms).mean())
    return scores


def rating_errors(true: ArrayLike, predicted: ArrayLike, low: float, high: float) -> np.ndarray:
    """Each row's absolute error, after the prediction is clipped to the rating range."""
    truth, prediction = finite(true, "the true ratings"), finite(predicted, "the predicted ratings")
    check_rows(true=truth, predicted=prediction)
    return np.abs(np.clip(prediction, low, high) - truth)


def rating_scores(true: ArrayLike, predicted: ArrayLike, low: float, high: float) -> dict[str, float]:
    errors = rating_errors(true, predicted, low, high)
    return {"mae": float(errors.mean()), "rmse": float(np.sqrt(np.square(errors).mean()))}


def check_rows(**columns: Sized | None) -> None:
    """All the columns that are given have the same number of rows, and at least one."""
    counts = {name: len(column) for name, column in columns.items() if column is not None}
    if len(set(counts.values())) > 1:
        found = ", ".join(f"{count} in {name}" for name, count in counts.items())
        raise FairtellError(f"cannot score columns of different lengths ({found}); give one value per row")
    if not any(counts.values()):
        raise FairtellError("there are no rows to score")


def finite(values: ArrayLike, name: str) -> np.ndarray:
    numbers = np.asarray(values, dtype=np.float64).reshape(-1)
    bad = np.flatnonzero(~np.isfinite(numbers))
    if bad.size:
        raise FairtellError(
            f"cannot score {name}: row {bad[0] + 1} is {numbers[bad[0]]}, not a finite number"
        )
    return numbers
