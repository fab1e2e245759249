"""The F scores of the `rouge-score` package, which counts repeated n-grams and has its own tokens.

Its tokenizer is used as it is. Its scorer is ten times slower (2.8 s against 0.29 s for 10,000 rows of 15
words), so the counting is done here; a test holds the two equal.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from fairtell.metrics.overlap import count_overlap


def library_rouge(references: Sequence[str], generated: Sequence[str]) -> dict[str, float]:
    from rouge_score.tokenize import tokenize

    @cache
    def retokenize(word: str) -> str:
        return " ".join(tokenize(word, stemmer=None))

    left, right = (
        [" ".join(map(retokenize, line.split())) for line in side] for side in (references, generated)
    )
    overlap = count_overlap(left, right, max_order=2)
    sizes = overlap.reference + overlap.generated
    in_order = np.array([_common_subsequence(a.split(), b.split()) for a, b in zip(left, right, strict=True)])
    return {
        "rouge_score_1_f": _mean_f(overlap.matched[:, 0], sizes[:, 0]),
        "rouge_score_2_f": _mean_f(overlap.matched[:, 1], sizes[:, 1]),
        "rouge_score_l_f": _mean_f(in_order, sizes[:, 0]),
    }


def _mean_f(matched: np.ndarray, both_sizes: np.ndarray) -> float:
    return float(np.mean(200.0 * matched / np.maximum(both_sizes, 1)))


def _common_subsequence(first: list[str], second: list[str]) -> int:
    """The length of the longest, with a row of the usual table held as the bits of one integer."""
    places: dict[str, int] = {}
    for at, word in enumerate(first):
        places[word] = places.get(word, 0) | 1 << at
    flat = everywhere = (1 << len(first)) - 1  # a bit is set where the row does not step up
    for word in second:
        matches = flat & places.get(word, 0)
        flat = ((flat + matches) | (flat - matches)) & everywhere
    return len(first) - flat.bit_count()
