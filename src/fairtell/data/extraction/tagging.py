"""Word classes from the lexicons inside the textblob wheel, corrected by context.

A text's tags are a string with one letter per token; `wordlists` explains the letters.
"""

import re
from functools import cache, lru_cache

from fairtell.data.extraction.wordlists import CLOSED_CLASSES, EVALUATIVE, IRREGULAR_PLURALS

_CLOSED = {word: tag for tag, words in CLOSED_CLASSES.items() for word in words}
_PENN = {
    **dict.fromkeys(("NN", "NNS"), "N"),
    **dict.fromkeys(("NNP", "NNPS"), "U"),
    **dict.fromkeys(("JJ", "JJR", "JJS"), "A"),
    **dict.fromkeys(("RB", "RBR", "RBS"), "R"),
    **dict.fromkeys(("VB", "VBP"), "v"),
    **dict.fromkeys(("VBD", "VBN"), "E"),
    **dict.fromkeys(("IN", "RP"), "P"),
    **{"VBZ": "V", "VBG": "G", "CD": "#", "MD": "M", "DT": "D"},
}
_ADJECTIVE_ENDING = re.compile(r"(?:[^aeot]y|[^i]ty|ey|ish|ful|[ai]ble|ous|ive|less|ic|est|esque|-like)$")
_MODEL_NAME = re.compile(r"\d|^[ivx]+$")
_MIN_POLARITY = 0.2
_CACHED_WORDS = 1 << 18

# (pattern, tag): the last letter of each match becomes the tag. Applied in order.
_CONTEXT_RULES = [
    (re.compile(pattern), tag)
    for pattern, tag in (
        (r"S(?=[JAR])", "R"),  # so good
        (r"(?:I|[Mq]|[.,CY]i)R*N(?![NB])", "v"),  # we book, it works
        (r"[DdJAjN][LvVG](?=R*B)|[.,][LvG](?=R*B)", "N"),  # the finish is
        (r"DA(?=B)|[C,O]V(?=[.,C])|P[vL](?=[.,CY])", "N"),  # the light is, nuts and hops, on finish
        (r"IR?P(?=D)", "K"),  # i like the
        (r"[DO][Lv]|D[jJA]*[VG](?![NJA])", "N"),  # the taste, the setting
        (r"[JA][LV]|[JA][vG](?![DdpiIN])", "N"),  # a dry finish
        (r"[DJAO]R*[EG](?=[JA]*N)", "A"),  # a heated pool
        (r"(?<=[.,CYw])R*E(?=N)", "A"),  # roasted nuts
        (r"[JA]N(?:[Lv](?=[.,CYwP])|G(?=[.,CY]))", "N"),  # a sweet fruit taste
        (r"[BL]R*t(?=[JA])", "R"),  # not that good
        (r"[.,CYX]t(?=R*[BH])", "d"),  # that is
    )
]


@cache
def lexicon() -> dict[str, str]:
    """Each known word's commonest Penn tag. Names are known only with a capital."""
    from textblob import en

    return {word: tag.split("|")[0] for word, tag in en.lexicon.items()}


@cache
def _evaluative() -> frozenset[str]:
    from textblob import en

    polar = {word for word, by_tag in en.sentiment.items() if abs(by_tag.get("JJ", [0])[0]) >= _MIN_POLARITY}
    return frozenset(word for word in polar if lexicon().get(word, "JJ").startswith("JJ")) | EVALUATIVE


@lru_cache(_CACHED_WORDS)
def word_tag(word: str) -> str:
    if word in _CLOSED:
        return _CLOSED[word]
    if len(word) == 1 and not word.isalnum():
        return word if word in ",?" else "."
    if not word[0].isalpha():
        return "#"
    if word in _evaluative():
        return "J"
    if word.endswith("'s"):
        return "j"
    if word in lexicon():
        return _PENN.get(lexicon()[word], "x")
    return _guess_tag(word)


def _guess_tag(word: str) -> str:
    if len(word) == 1 or "'" in word:
        return "x"
    if _MODEL_NAME.search(word):
        return "U"
    if "/" in word:
        return word_tag(word.rsplit("/", 1)[1]).replace("N", "U")
    if lexicon().get(word.capitalize(), "").startswith("NNP") and fold(word) not in lexicon():
        return "U"
    if word.endswith("ly"):
        return "R"
    if word.endswith("ed") or ("-" in word and word_tag(word.rsplit("-", 1)[1]) in "JAE"):
        return "A"
    return "A" if _ADJECTIVE_ENDING.search(word) else "N"


def tag(words: list[str]) -> str:
    tags = "." + "".join(map(word_tag, words)) + "."
    for pattern, new in _CONTEXT_RULES:
        for match in pattern.finditer(tags):
            tags = tags[: match.end() - 1] + new + tags[match.end() :]
    return tags[1:-1]


@lru_cache(_CACHED_WORDS)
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


def english_share(words: list[str]) -> float:
    """The share of `words` that the lexicon knows; numbers and punctuation do not count."""
    known = lexicon()
    spelt = [word in known or word in _CLOSED for word in words if word[0].isalpha()]
    return sum(spelt) / len(spelt) if spelt else 1.0
