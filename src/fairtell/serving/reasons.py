"""From a point, or a backbone's free text, to what a customer reads."""

import re
from collections.abc import Sequence
from typing import TypedDict

from fairtell.evidence.choosing import worded
from fairtell.evidence.points import Point
from fairtell.opinions.meaning import spelt_words


class Quote(TypedDict):
    quote: str
    rating: float | None
    date: str | None


class Reason(TypedDict):
    feature: str
    explanation: str
    text: str
    support: int | None  # None for free text, which rests on no review
    against: int | None
    evidence: list[Quote]


def grounded(point: Point, slots: Sequence[int] = ()) -> Reason:
    words = worded(point, slots)
    if words.isupper() or (words.istitle() and " " in words):
        words = words.lower()
    words = re.sub(r"\b[A-Z]{4,}\b|\b(?:SO|TOO|NOT|WAY)\b", lambda shout: shout[0].lower(), words)
    text = _as_sentence(words)
    if point.support == 1:
        text = (
            f"One reviewer says: “{text}”" if point.wordings else _as_sentence(f"one reviewer says {words}")
        )
    return Reason(
        feature=point.feature,
        explanation=" ".join(spelt_words(words)),
        text=text,
        support=point.support,
        against=point.against,
        evidence=[Quote(quote=quote, rating=rating, date=date) for quote, rating, date in point.quotes],
    )


def free(feature: str, sentence: str) -> Reason:
    text = _as_sentence(sentence.replace(" ,", ","))
    return Reason(feature=feature, explanation=sentence, text=text, support=None, against=None, evidence=[])


def silence(feature: str) -> Reason:
    return Reason(feature=feature, explanation="", text="", support=0, against=0, evidence=[])


def _as_sentence(words: str) -> str:
    words = re.sub(r"(?<!\S)i(?![^\s'’])", "I", words).rstrip(" ,;:")
    return words[:1].upper() + words[1:] + ("." if words[-1:].isalnum() else "")
