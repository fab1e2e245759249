"""Which of the reviewers' features a caller means."""

import re
from collections.abc import Iterable
from functools import lru_cache

from fairtell.opinions.words import fold, plain_feature

# "Internet access" is about the internet, but "beach towel" is not about the beach.
GENERAL_HEADS = frozenset(("access", "area", "connection", "quality", "system"))
_SYNONYMS = (
    "wifi, internet, wireless, broadband",
    "elevator, lift",
    "pool, swimming pool",
    "gym, fitness center, fitness room, workout room, exercise room",
    "tv, television",
    "fridge, refrigerator",
    "air conditioning, air conditioner, aircon, ac",
    "reception, front desk",
    "staff, personnel, employee",
    "price, cost, pricing",
    "taste, flavor",
    "smell, aroma, scent",
    "fabric, material",
    "story, storyline, plot, narrative",
    "music, soundtrack",
    "graphics, graphic, visual",
    "dialogue, dialog",
)


def _spelt_alike(name: str) -> str:
    """Hyphens, spaces and British endings make no other feature."""
    return re.sub(r"(?<=\w{3})our\b", "or", re.sub(r"tre\b", "ter", name)).replace("-", "").replace(" ", "")


_MEANINGS = {_spelt_alike(name): names for names in _SYNONYMS for name in names.split(", ")}
_OF_TWO_WORDS = re.compile(
    "|".join(
        r"\b" + name.replace(" ", "[ -]")
        for name in ("wi fi", *", ".join(_SYNONYMS).split(", "))
        if " " in name
    )
)
_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)?")


@lru_cache(maxsize=100_000)
def _readings(feature: str) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    """Its spelling, what it means, and what it is a kind of: "rooftop pool" is a pool."""
    words = feature.split()
    names = [words, words[:-1]] if len(words) > 1 and words[-1] in GENERAL_HEADS else [words]

    def meanings(parts: Iterable[list[str]]) -> tuple[str, ...]:
        return tuple(_MEANINGS.get(name, name) for name in map(_spelt_alike, map(" ".join, parts)))

    kinds = (name[at:] for name in names for at in range(1, len(name)))
    return _spelt_alike(feature), meanings(names), meanings(kinds)


def terms_of(text: str) -> list[str]:
    """Its words as a search compares them: in the singular, and with one name for synonyms."""
    text = _OF_TWO_WORDS.sub(lambda found: _spelt_alike(found[0]), text.lower().replace("’", "'"))
    return list(map(_term, _WORD.findall(text)))


@lru_cache(maxsize=100_000)
def _term(word: str) -> str:
    word = re.sub(r"(?<=\w{3})our$", "or", fold(word.removesuffix("'s")))
    word = word[:-1] if word.endswith("ies") else word  # the lexicon takes "brownies" for a name
    return _MEANINGS.get(word, word).partition(",")[0].replace(" ", "")


def meant(asked: str, features: Iterable[str]) -> list[list[str]]:
    """The `features` with that name, those with another name for it, and those that are a kind of it."""
    plain = re.sub("^(?:the|its|a|an) ", "", plain_feature(asked)) or asked
    spelling, meanings, _ = _readings(plain)
    found: list[list[str]] = [[], [], []]
    for feature in features:
        written, same, kinds = _readings(feature)
        if written == spelling or feature == asked:
            found[0].append(feature)
        elif any(meaning in same for meaning in meanings):
            found[1].append(feature)
        elif meanings[0] in kinds:
            found[2].append(feature)
    return found
