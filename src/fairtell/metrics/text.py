"""All the scores of a set of generated sentences, under flat keys."""

from collections.abc import Mapping, Sequence

from fairtell.metrics.checks import check_rows
from fairtell.metrics.features import coverage_and_diversity, feature_matches
from fairtell.metrics.library_rouge import library_rouge
from fairtell.metrics.overlap import bleu_statistics, count_overlap, pooled_bleu, rouge_rows

QUICK_KEYS = ("bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f", "usr", "fmr")


def text_scores(
    references: Sequence[str],
    generated: Sequence[str],
    features: Sequence[str] | None = None,
    feature_forms: Mapping[str, str] | None = None,
) -> dict[str, float]:
    """Score sentences of space-separated words. BLEU and ROUGE are in per cent.

    `features` has one word or phrase per row; without it `fmr`, `fcr` and `div` are left out.
    `feature_forms` maps every surface form of every known feature to its folded form ("rooms" to
    "room"). Its values are the features that FCR and DIV count; the default is those of the rows.
    """
    scores = _core_scores(references, generated, features, feature_forms)
    if features is not None:
        scores |= coverage_and_diversity(generated, features, feature_forms)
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
