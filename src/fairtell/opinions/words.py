"""Words and their standard forms, by the lexicon inside the textblob wheel."""

from functools import cache, lru_cache

from fairtell.opinions.prose import words_in

IRREGULAR_PLURALS = {
    **{"men": "man", "women": "woman", "children": "child", "feet": "foot", "teeth": "tooth"},
    **{"mice": "mouse", "lenses": "lens", "buses": "bus", "clothes": "clothes"},
}


@cache
def lexicon() -> dict[str, str]:
    """Each known word's commonest Penn tag. Names are known only with a capital."""
    from textblob import en

    return {word: tag.split("|")[0] for word, tag in en.lexicon.items()}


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
