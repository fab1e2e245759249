"""Finding a name from a part of it, or from a misspelling."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher

import numpy as np
from scipy.sparse import csc_matrix

BUCKETS = 65_521
CANDIDATES = 100  # chosen by shared pairs of letters, and then compared properly
COMPARED_CHARS = 100
LEAST_LIKENESS = 0.6
SUGGESTIONS = 3


class Names:
    """Among equally good names, the one with the greater weight comes first."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        self.names = sorted(weights, key=lambda name: -weights[name])
        self.folded = [name.casefold() for name in self.names]
        self.pairs = _letter_pairs(self.folded)
        self.sizes = self.pairs.getnnz(axis=1)

    def matches(self, text: str, most: int) -> list[str]:
        if not (text := text.casefold()):
            return self.names[:most]
        folded = self.folded
        found = [at for at, name in enumerate(folded) if text in name]
        found.sort(key=lambda at: (folded[at] != text) + (not folded[at].startswith(text)))
        return [self.names[at] for at in found[:most]]

    def nearest(self, text: str) -> list[str]:
        text = text.casefold()
        pairs = _letter_pairs([text]).nonzero()[1]
        dice = self.pairs[:, pairs].getnnz(axis=1) / (self.sizes + len(pairs))
        matcher, likeness = SequenceMatcher(b=text[-COMPARED_CHARS:]), {}
        for at in np.argsort(-dice, kind="stable")[:CANDIDATES]:
            matcher.set_seq1(self.folded[at][-COMPARED_CHARS:])
            if matcher.ratio() >= LEAST_LIKENESS:
                # The second ignores the order of letters, so swapping two costs little.
                likeness[self.names[at]] = matcher.ratio() + matcher.quick_ratio()
        return sorted(likeness, key=lambda name: -likeness[name])[:SUGGESTIONS]


def _letter_pairs(names: Sequence[str]) -> csc_matrix:
    """(names, BUCKETS): the hashed pairs of neighbouring letters in each name, its two ends included."""
    letters = np.frombuffer("\n".join(["", *names, ""]).encode("utf-32-le", "replace"), np.uint32)
    pairs = (letters[:-1] * 257 + letters[1:]) % BUCKETS
    rows = np.repeat(np.arange(len(names)), [len(name) + 1 for name in names])
    return csc_matrix((np.ones(len(rows), bool), (rows, pairs[: len(rows)])), (len(names), BUCKETS))
