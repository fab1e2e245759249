"""BLEU and ROUGE, as the PETER and USER code and as `rouge-score` define them, from each row's n-grams."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

BLOCK_ROWS = 256


@dataclass(frozen=True)
class Overlap:
    """N-gram counts. Each array is (rows, max_order); column n - 1 is about n-grams."""

    reference: np.ndarray
    generated: np.ndarray
    matched: np.ndarray  # a repeat counts only as often as the reference has it
    distinct_reference: np.ndarray
    distinct_generated: np.ndarray
    distinct_matched: np.ndarray


def count_overlap(references: Sequence[str], generated: Sequence[str], max_order: int = 4) -> Overlap:
    # Blocks keep the arrays inside the processor's cache, and the sorting linear in the rows.
    references, generated = list(references), list(generated)
    blocks = [
        _count_block(references[at : at + BLOCK_ROWS], generated[at : at + BLOCK_ROWS], max_order)
        for at in range(0, len(references), BLOCK_ROWS)
    ]
    return Overlap(*np.concatenate(blocks, axis=1))


def _count_block(references: list[str], generated: list[str], max_order: int) -> np.ndarray:
    rows = len(references)
    sentences = [line.split() for line in references + generated]
    lengths = np.array([len(words) for words in sentences], dtype=np.int64)
    ids: dict[str, int] = defaultdict(itertools.count().__next__)
    words = np.fromiter(map(ids.__getitem__, itertools.chain(*sentences)), dtype=np.int64)
    sentence = np.repeat(np.arange(2 * rows), lengths)
    start = np.arange(len(words))
    end = np.cumsum(lengths)[sentence]

    counts = np.zeros((6, rows, max_order), dtype=np.int64)
    # An id names a row and an n-gram together. It starts as the row and takes in one word per order.
    gram = sentence % rows
    for offset in range(max_order):
        fits = start + offset < end[start]
        start = start[fits]
        distinct, gram = np.unique(gram[fits] * len(ids) + words[start + offset], return_inverse=True)
        row = np.zeros(len(distinct), dtype=np.int64)
        row[gram] = sentence[start] % rows
        in_reference = np.bincount(gram[sentence[start] < rows], minlength=len(distinct))
        in_generated = np.bincount(gram, minlength=len(distinct)) - in_reference
        for kind, count in enumerate((in_reference, in_generated, np.minimum(in_reference, in_generated))):
            counts[kind, :, offset] = np.bincount(row, count, minlength=rows)
            counts[kind + 3, :, offset] = np.bincount(row[count > 0], minlength=rows)
    return counts


def bleu_statistics(overlap: Overlap, order: int) -> np.ndarray:
    """(rows, 2 * order + 1): matches of each order, generated n-grams of each order, reference length."""
    return np.hstack([overlap.matched[:, :order], overlap.generated[:, :order], overlap.reference[:, :1]])


def pooled_bleu(totals: np.ndarray) -> np.ndarray:
    """Unsmoothed corpus BLEU in per cent, from `bleu_statistics` summed over rows: (..., 2n + 1) to (...)."""
    order = totals.shape[-1] // 2
    precision = _share(totals[..., :order], totals[..., order:-1])
    brevity = np.exp(np.minimum(0.0, 1.0 - _share(totals[..., -1], totals[..., order])))
    return 100.0 * brevity * precision.prod(axis=-1) ** (1.0 / order)


def rouge_rows(overlap: Overlap, order: int) -> dict[str, np.ndarray]:
    """Each row's precision, recall and F over n-gram sets, in per cent."""
    matched = overlap.distinct_matched[:, order - 1]
    precision = _share(matched, overlap.distinct_generated[:, order - 1])
    recall = _share(matched, overlap.distinct_reference[:, order - 1])
    f = 2 * precision * recall / (precision + recall + 1e-8)
    return {
        f"rouge_{order}_{name}": 100.0 * value for name, value in (("p", precision), ("r", recall), ("f", f))
    }


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros(np.shape(part)), where=whole > 0)


def library_rouge(references: Sequence[str], generated: Sequence[str]) -> dict[str, float]:
    """The F scores of the `rouge-score` package, which counts repeated n-grams and has its own tokens.

    Its tokenizer is used as it is. Its scorer is ten times slower (2.8 s against 0.29 s for 10,000 rows of
    15 words), so the counting is done here; a test holds the two equal.
    """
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
        "rouge_score_1_f": float(_share(200.0 * overlap.matched[:, 0], sizes[:, 0]).mean()),
        "rouge_score_2_f": float(_share(200.0 * overlap.matched[:, 1], sizes[:, 1]).mean()),
        "rouge_score_l_f": float(_share(200.0 * in_order, sizes[:, 0]).mean()),
    }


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
