"""From a point, or a backbone's free text, to what a customer reads."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import cast

from fairtell.evidence.choosing import worded
from fairtell.evidence.points import Point
from fairtell.opinions.meaning import spelt_words
from fairtell.serving.schema import Match, Quote, Reason


def grounded(point: Point, slots: Sequence[int] = ()) -> Reason:
    explanation, text = _displayed(worded(point, slots), point.support == 1, bool(point.wordings))
    return Reason(
        feature=point.feature,
        explanation=explanation,
        text=text,
        support=point.support,
        against=point.against,
        evidence=[Quote(quote=quote, rating=rating, date=date) for quote, rating, date in point.quotes],
    )


def of_match(match: Match) -> Reason:
    return cast(Reason, {key: value for key, value in match.items() if key != "wish"})


def free(feature: str, sentence: str) -> Reason:
    text = _as_sentence(sentence.replace(" ,", ","))
    return Reason(feature=feature, explanation=sentence, text=text, support=None, against=None, evidence=[])


def silence(feature: str) -> Reason:
    return Reason(feature=feature, explanation="", text="", support=0, against=0, evidence=[])


@lru_cache(1 << 14)
def _displayed(words: str, is_lone: bool, is_quoted: bool) -> tuple[str, str]:
    if words.isupper() or (words.istitle() and " " in words):
        words = words.lower()
    words = re.sub(r"\b[A-Z]{4,}\b|\b(?:SO|TOO|NOT|WAY)\b", lambda shout: shout[0].lower(), words)
    text = _as_sentence(words)
    if is_lone:
        text = f"One reviewer says: “{text}”" if is_quoted else _as_sentence(f"one reviewer says {words}")
    return " ".join(spelt_words(words)), text


def _as_sentence(words: str) -> str:
    words = re.sub(r"(?<!\S)i(?![^\s'’])", "I", words).rstrip(" ,;:")
    return words[:1].upper() + words[1:] + ("." if words[-1:].isalnum() else "")
