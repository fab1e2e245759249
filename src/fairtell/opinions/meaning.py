"""What a claim means, as two vectors that a small network makes from its words' static vectors.

Claims with near `point` vectors say the same ("friendly staff", "great service"). Claims with near `topic`
vectors answer the same question, on either side ("friendly staff", "rude at the desk").
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from fairtell.opinions.prose import whole
from fairtell.opinions.words import shipped, static_vectors, unit, word_numbers

SIGNS = 6  # three polarities, each plain or negated


class Phrase(NamedTuple):
    """The columns of a claim that say what it means. A bare `mention` is a question about that feature."""

    mention: str
    opinion: str = ""
    negated: bool = False
    polarity: int = 0
    quote: str = ""

    @property
    def sign(self) -> int:
        return 2 * (self.polarity + 1) + self.negated

    @property
    def bags(self) -> tuple[Sequence[str], Sequence[str], Sequence[str]]:
        """The words of the feature, of the opinion, and of the rest of the clause."""
        feature, opinion = spelt_words(self.mention), spelt_words(self.opinion)
        return feature, opinion, [word for word in spelt_words(self.quote) if word not in feature + opinion]


class Meanings(NamedTuple):
    point: np.ndarray  # (N, D), of unit length
    topic: np.ndarray


@lru_cache(1 << 16)
def spelt_words(text: str) -> tuple[str, ...]:
    return tuple(word for word in whole(text).words if word[0].isalnum() or word[-1].isalnum())


def bag_matrix(phrases: Iterable[Phrase]) -> tuple[csr_matrix, list[str]]:
    """(3·N, words) weights that add up each phrase's three bags, and the words."""
    numbers: dict[str, int] = {}
    bags = [[numbers.setdefault(word, len(numbers)) for word in bag] for one in phrases for bag in one.bags]
    sizes = np.array(list(map(len, bags)), int)
    weights = np.repeat(np.maximum(sizes, 1) ** -0.5, sizes).astype(np.float32)
    cells = weights, np.array([word for bag in bags for word in bag], int), np.append(0, sizes.cumsum())
    return csr_matrix(cells, (len(bags), len(numbers))), list(numbers)


def meanings(phrases: Sequence[Phrase]) -> Meanings:
    weights, known = shipped("meaning"), word_numbers("meaning")
    matrix, words = bag_matrix(phrases)
    vectors = static_vectors(words) @ weights["static"] + weights["words"][[known.get(w, 0) for w in words]]
    bags = (matrix @ vectors).reshape(len(phrases), 3 * vectors.shape[1])
    hidden = np.maximum(bags @ weights["hidden"] + weights["signs"][[one.sign for one in phrases]], 0)
    point, topic = np.hsplit(hidden @ weights["output"] + bags @ weights["skip"], 2)
    return Meanings(unit(point), unit(topic))
