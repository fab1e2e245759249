"""Which words a decoder can write.

Scoring the vocabulary is most of a decoder's work, yet it hardly ever chooses a rare word. The rare word
that matters, the feature, comes through a copy token.
"""

import numpy as np

from fairtell.data.catalog import COPY_WORD, OPINION_WORDS, SPECIAL_WORDS, UNK, Catalog

# A run of format 3 whose catalog has the opinion words was trained with these in its output layer too.
_FRAME_WORDS = ("the", "and", "very", "really", "is", "was", "are", "were")


def listed_words(catalog: Catalog, count: int) -> np.ndarray:
    """Ascending ids: the `count` commonest words, and those that no decoder can do without. 0 lists all."""
    ids = np.arange(len(catalog.words))  # the special words, then the commonest first
    if not count or catalog.copy_id is None:
        return ids
    needed = (COPY_WORD, *(OPINION_WORDS + _FRAME_WORDS) * (catalog.words[-2] in OPINION_WORDS))
    return ids[(ids < len(SPECIAL_WORDS) + count) | np.isin(catalog.words, needed)]


def places_in(listed: np.ndarray, size: int, otherwise: int) -> np.ndarray:
    """(size,) where each word stands in the list."""
    places = np.full(size, otherwise)
    places[listed] = np.arange(len(listed))
    return places


def rarity(listed: np.ndarray, size: int) -> np.ndarray:
    """(size,) -log p(word | its place in the list), so that perplexity is still out of the whole vocabulary.

    The words that are not listed share the place of <unk> by Zipf's law, with <unk> as the rarest.
    """
    sharing = np.append(np.delete(np.arange(size), listed), UNK)
    weights = 1 / np.append(sharing[:-1], size)
    costs = np.zeros(size)
    costs[sharing] = np.log(weights.sum() / weights)
    return costs
