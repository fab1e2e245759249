"""From a claim and a backbone's words to what a customer reads."""

import re
from typing import TypedDict

from fairtell.evidence import frames
from fairtell.evidence.claims import Claim


class Quote(TypedDict):
    quote: str
    rating: float


class Reason(TypedDict):
    feature: str
    explanation: str
    text: str
    support: int | None  # None for free text, which rests on no review
    against: int | None
    evidence: list[Quote]


def grounded(claim: Claim, written: list[str]) -> Reason:
    """The `written` words if they keep the claim, and otherwise the best quote."""
    if claim.adjectival and frames.keeps_claim(written, claim.mention, claim.form):
        return _stated(claim, frames.filled(written, tuple(claim.opinions)))
    return quoted(claim) if claim.quotes else summarised(claim)


def quoted(claim: Claim) -> Reason:
    quote = " ".join(claim.quotes[0][0].split())
    return _reason(
        claim, quote, f"{'One' if claim.support == 1 else 'A'} reviewer says: “{_as_sentence(quote)}”"
    )


def summarised(claim: Claim) -> Reason:
    """With no model: for `describe`, and where there is neither a sentence nor a quote."""
    if not claim.adjectival:
        return quoted(claim)
    return _stated(claim, frames.plain(claim.mention, tuple(claim.opinions), claim.plural))


def free(feature: str, sentence: str) -> Reason:
    text = _as_sentence(
        " ".join("I" if word == "i" else word for word in sentence.split()).replace(" ,", ",")
    )
    return Reason(feature=feature, explanation=sentence, text=text, support=None, against=None, evidence=[])


def silence(feature: str) -> Reason:
    return Reason(feature=feature, explanation="", text="", support=0, against=0, evidence=[])


def _stated(claim: Claim, sentence: str) -> Reason:
    present = frames.in_present_tense(sentence)
    for quote, _ in claim.quotes[:1]:
        capitals = re.findall(r"\b[A-Z]{2,}\b", quote)
        if len(capitals) == 1 and len(capitals[0]) <= 3 and capitals[0].lower() in claim.mention.split():
            present = re.sub(rf"\b{capitals[0].lower()}\b", capitals[0], present)  # TV, IPA; not shouting
    return _reason(
        claim, sentence, _as_sentence(f"one reviewer says {present}" if claim.support == 1 else present)
    )


def _reason(claim: Claim, explanation: str, text: str) -> Reason:
    return Reason(
        feature=claim.mention,
        explanation=explanation,
        text=text,
        support=claim.support,
        against=claim.against,
        evidence=[Quote(quote=quote, rating=rating) for quote, rating in claim.quotes],
    )


def _as_sentence(words: str) -> str:
    words = words.rstrip(" ,;:")
    return words[:1].upper() + words[1:] + ("." if words[-1:].isalnum() else "")
