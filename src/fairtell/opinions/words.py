"""Words: their standard forms by the lexicon in the textblob wheel, and their vectors by wordllama's."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.metadata import distribution
from importlib.resources import files
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from fairtell.opinions.prose import words_in

WIDTH = 256  # of a static vector
_LONGEST_WORD = 40
IRREGULAR_PLURALS = {
    **{"men": "man", "women": "woman", "children": "child", "feet": "foot", "teeth": "tooth"},
    **{"mice": "mouse", "lenses": "lens", "buses": "bus", "clothes": "clothes"},
}
_PLAIN_COMPLAINT = re.compile(  # that textblob's list lacks
    r"\b(?:too|noisy|cramped|crowded|smelly|stained|mou?ldy|shabby|overpriced|flimsy|itchy|scratchy|soggy|greasy"
    r"|watery|buggy|clunky|faulty|defective|broke|un(?:helpful|friendly|clean|reliable|flattering))\b"
)


@cache
def lexicon() -> dict[str, str]:
    """Each known word's commonest Penn tag. Names are known only with a capital."""
    from textblob import en

    return {word: tag.split("|")[0] for word, tag in en.lexicon.items()}


def sentiment(opinion: str) -> float:
    """From -1 to 1 by a word list, which owes nothing to the reader. 0 where it knows none of the words."""
    from textblob import en

    return -1 if _PLAIN_COMPLAINT.search(opinion) else en.sentiment(opinion.split())[0]


def english_share(words: list[str]) -> float:
    """The share of `words` that the lexicon knows; numbers and punctuation do not count."""
    known = lexicon()
    spelt = [word in known or word == "i" or word.endswith("n't") for word in words if word[0].isalpha()]
    return sum(spelt) / len(spelt) if spelt else 1.0


@lru_cache(1 << 18)
def fold(word: str) -> str:
    """The singular of a plural noun. Words with no singular noun ("graphics", "news") stay."""
    if word in IRREGULAR_PLURALS:
        return IRREGULAR_PLURALS[word]
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "'s", "ics")):
        return word
    known = lexicon()
    if word in known and known[word] not in ("NNS", "VBZ"):
        return word
    stems = [word[:-3] + "y", word[:-1]] if word.endswith("ies") else [word[:-1]]
    for plural, singular in (("ves", "f"), ("ves", "fe"), ("es", "")):
        if word.endswith(plural):
            stems.append(word.removesuffix(plural) + singular)
    for wanted in (("NN",), ("VB", "VBP", "VBG")):
        for stem in stems:
            if known.get(stem) in wanted:
                return stem
    if word.endswith(("us", "is")) or any(stem in known for stem in stems):
        return word
    if word in known and word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "shes", "xes")) else word[:-1]


@lru_cache(1 << 16)
def fold_phrase(phrase: str) -> str:
    """A feature's standard form: its last word in the singular."""
    modifiers, space, head = phrase.rpartition(" ")
    return modifiers + space + fold(head)


def plain_feature(text: str) -> str:
    """The standard form of a feature as a user wrote it: "Battery_Lives" gives "battery life"."""
    return fold_phrase(" ".join(word for word in words_in(text.replace("_", " ")) if word[-1].isalnum()))


@cache
def _wordllama() -> tuple[Any, np.ndarray]:
    """Importing wordllama itself would try a download, and turn on the root logger."""
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    folder = distribution("wordllama").locate_file("wordllama")
    tokenizer = Tokenizer.from_file(f"{folder}/tokenizers/l2_supercat_tokenizer_config.json")
    return tokenizer, load_file(f"{folder}/weights/l2_supercat_256.safetensors")["embedding.weight"]


def static_vectors(words: Sequence[str]) -> np.ndarray:
    """(words, WIDTH), of unit length: the sum of each word's pieces."""
    tokenizer, table = _wordllama()
    texts = (word[:_LONGEST_WORD].encode(errors="replace").decode() for word in words)
    pieces = [tokenizer.encode(text, add_special_tokens=False).ids for text in texts]
    used, columns = np.unique(np.array([one for ids in pieces for one in ids], int), return_inverse=True)
    counts = (np.ones(len(columns), np.float32), columns, np.cumsum([0, *map(len, pieces)]))
    return unit(csr_matrix(counts, (len(words), len(used))) @ table[used].astype(np.float32))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)


@cache
def shipped(name: str) -> dict[str, np.ndarray]:
    """The weights that `python -m reader` makes. A table stored as int8 has a scale for each row."""
    with files(__package__).joinpath(f"{name}.npz").open("rb") as stream:
        stored = dict(np.load(stream))
    scales = {key: stored.pop(f"{key}_scale") for key in list(stored) if f"{key}_scale" in stored}
    return {
        key: array if array.dtype.kind == "U" else array.astype(np.float32) * scales.get(key, 1)
        for key, array in stored.items()
    }


@cache
def word_numbers(name: str) -> dict[str, int]:
    """The rows of a shipped network's table of words. Row 0 is for all others."""
    return {word: at for at, word in enumerate(shipped(name)["vocabulary"].tolist(), 1)}
