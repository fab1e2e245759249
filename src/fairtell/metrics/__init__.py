"""Scores for sentences and ratings, under flat keys. docs/evaluation.md has the definitions."""

from collections.abc import Mapping, Sequence

from numpy.typing import ArrayLike

from fairtell.metrics.features import coverage_and_diversity
from fairtell.metrics.intervals import rating_rows, text_rows
from fairtell.metrics.overlap import library_rouge
from fairtell.metrics.sentiment import polarity, sentiment_scores

__all__ = ["polarity", "quick_scores", "rating_scores", "sentiment_scores", "text_scores"]

QUICK_KEYS = ("bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f", "usr", "fmr")


def text_scores(
    references: Sequence[str],
    generated: Sequence[str],
    features: Sequence[str] | None = None,
    feature_forms: Mapping[str, str] | None = None,
    quick: bool = False,
) -> dict[str, float]:
    """Score sentences of space-separated words. BLEU and ROUGE are in per cent.

    `features` has one word or phrase per row; without it `fmr` is left out.
    `feature_forms` maps every surface form of every known feature to its folded form ("rooms" to
    "room"). Its values are the features that FCR and DIV count; the default is those of the rows.
    """
    rows = text_rows(references, generated, features, feature_forms)
    # BLEU is pooled from whole counts, which no division has rounded.
    scores = {
        key: float(metric.pool(metric.statistics.sum(axis=0))) if "bleu" in key else metric.score
        for key, metric in rows.items()
    }
    scores["mean_length"] = sum(len(sentence.split()) for sentence in generated) / len(generated)
    scores["usr"] = len({" ".join(sentence.split()) for sentence in generated}) / len(generated)
    if quick:
        return {key: scores[key] for key in QUICK_KEYS if key in scores}
    if features is not None or feature_forms:
        scores |= coverage_and_diversity(generated, () if features is None else features, feature_forms)
    return scores | library_rouge(references, generated)


def quick_scores(
    references: Sequence[str], generated: Sequence[str], features: Sequence[str] | None = None
) -> dict[str, float]:
    """The few of `text_scores` that are worth a line in the log after each epoch."""
    return text_scores(references, generated, features, quick=True)


def rating_scores(true: ArrayLike, predicted: ArrayLike, low: float, high: float) -> dict[str, float]:
    return {key: metric.score for key, metric in rating_rows(true, predicted, low, high).items()}
