"""A claim is cut out of its review, and must not lose a word that changes its truth.

The check is made here, against the review, so that it holds for every reader's claims and for stored ones.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

from fairtell.evidence.assurances import ALLERGEN, AVOIDED, STRONGBOX, is_warning, sensitive, with_strongboxes
from fairtell.opinions.prose import prose
from fairtell.opinions.words import fold_phrase

_NEAR = 80  # characters on each side of a quote
_INGREDIENT = rf"(?:{ALLERGEN}|{AVOIDED}|gluten|lactose|carb|calorie)s?"
_KIND = r"(?:(?:any|in|added|artificial|refined|tree)[ -])*"
_JOINT = r"and|n?or|but|so|in|at|on|to|for|as|is|are|was|were|which|that|i|it|the|a|no|just|either|what\w+"
# Each is true only as a whole: "no sugar added" is not "no sugar", nor "no alcohol burn" "no alcohol".
_STATEMENT = re.compile(
    rf"\b{_INGREDIENT}[ -]free\b|\b(?:non|low|lower|less|reduced)[ -]{_KIND}{_INGREDIENT}\b"
    rf"|\b(?:no|zero|without)[ -]{_KIND}{_INGREDIENT}\b(?:[ -](?!(?:{_JOINT})\b)\w+)?"
    r"|\b(?:like|than|(?:alternative|close|closest) to|substitute for|instead of) (?:dairy|gluten|meat)\b",
    re.I,
)
_REVERSES = re.compile(
    r"(?:\b(?:(?<!or )not|non?|never|without|hardly|barely|almost|nearly|(?<!the.)less)|n['’]t)[ -]+\Z", re.I
)
_ENDS = re.compile(r" (?:up )?(?:until|unless|only if)\b", re.I)
_LIMITS = re.compile(
    r"\b(?:almost|nearly|practically|virtually|mostly|relatively|except|apart from|unless|until|for the first"
    r"|(?<!even )if|only(?= (?:available|in|on|at|for|with|when|during)\b|$)"
    r"|(?<!the )(?:taste|look|smell)(?:s|d|ed)?(?: like| as if| as though)?(?: it is| it['’]s| it was| an?)?"
    r"(?= (?:vegan|vegetarian|\w+[ -]free)))\b",
    re.I,
)
_SO_TO_SPEAK = re.compile(
    r"\b(?:safe (?:bet|choice|option|side|travels|to say)|(?:just to be|play(?:ed|ing)? it) safe)\b", re.I
)
_DISCLOSURE = re.compile(  # the reviewer did not pay, and a customer will
    r"\b(?:receiv|got|given|sent)\w* (?:\w+ )?(?:product|item|game|copy|this)\b|\bsamples?\b"
    r"|\b(?:product|item) (?:was )?received"
    r"|\bfor (?:testing|review)|\bto (?:test|try|review)\b|\bin (?:exchange|return) for\b",
    re.I,
)
_SAFE = re.compile(r"(?:\S+[ -])*safes?")
_WALK = re.compile(r"\b(?:walk|hike|trek|blocks)\b", re.I)
_DISTANT = re.compile(
    r"(?<!only )(?<!just )\b\d\d blocks\b|\b(?:(?:quite|bit of) an?|long(?:ish)?|a fair"
    r"|(?<!only a )(?<!just a )(?:[3-9]\d|2[5-9])[ -]min\w*) (?:walk|hike|trek)(?=$| to\b| from\b| away\b)",
    re.I,
)
_SAFETY = re.compile(
    r"(?:\b(?:feel\w*|felt|seem\w*|is|was|are|were|be|not(?: a)?|very)|n['’]t) (?:\w+ly )?safe\b", re.I
)
_MARK = re.compile(r"[.!?;:\n]|,(?! (?:except|apart|unless|but only|only))| and | but (?!only)", re.I)


class Cut(NamedTuple):
    """The columns of a claim that its cut decides."""

    feature: str
    mention: str
    opinion: str
    negated: bool
    polarity: int
    quote: str

    @property
    def words(self) -> str:
        """In both orders, as in "no nuts" and "nut free"."""
        return f"{self.mention} {self.opinion} {self.mention}"


def uncut(reviews: pd.DataFrame, claims: pd.DataFrame) -> pd.DataFrame:
    """The claims of `reviews`. One that cuts a statement on diet gets all of it, and other bad cuts go."""
    texts = dict(zip(reviews["review"].tolist(), reviews["text"].tolist(), strict=True))
    claims = claims[claims["review"].isin(reviews["review"]) & (claims["opinion"] != "")]
    cuts = map(Cut._make, zip(*(claims[name].tolist() for name in Cut._fields), strict=True))
    found = [
        _checked(cut, texts[review]) for review, cut in zip(claims["review"].tolist(), cuts, strict=True)
    ]
    kept = claims.loc[[cut is not None for cut in found]]
    mended = pd.DataFrame(list(filter(None, found)), kept.index, Cut._fields)
    return kept.assign(**mended).astype(claims.dtypes)


def _checked(cut: Cut, text: str) -> Cut | None:
    """By the first place of its quote that bears it out. None if there are only others."""
    if "safe" in cut.words and not _SAFETY.search(cut.quote):
        if _SAFE.fullmatch(cut.mention):
            cut = cut._replace(feature=STRONGBOX, mention=STRONGBOX)
        elif "safe" not in with_strongboxes(cut.quote or "safe").lower():
            return None  # the noun, taken for an opinion
    if cut.polarity > 0 and not cut.negated and _WALK.search(cut.opinion) and _DISTANT.search(cut.quote):
        cut = cut._replace(polarity=-1)  # "quite a walk" is not "a short walk"
    places = cut.quote and (list(_places(cut.quote, text)) or list(_places(cut.quote, _as_quoted(text))))
    for before, after in places or ():
        whole, before, after = _with_statements(cut, before, after)
        is_reversed = not whole.negated and _REVERSES.search(before[-12:])
        has_ended = whole.polarity > 0 and _ENDS.match(after)
        if not (is_reversed or has_ended or _is_limited(whole, before, after)):
            return whole
    return None if places else cut


@lru_cache(1)
def _as_quoted(text: str) -> str:
    return " ".join(prose(text).split())


def _places(quote: str, text: str) -> Iterator[tuple[str, str]]:
    """What stands before and after it, wherever it is whole words."""
    start = -1
    while (start := text.find(quote, start + 1)) >= 0:
        before, after = text[max(start - _NEAR, 0) : start], text[start + len(quote) :][:_NEAR]
        if not (before[-1:].isalnum() or after[:1].isalnum()):
            yield before, after


def _with_statements(cut: Cut, before: str, after: str) -> tuple[Cut, str, str]:
    """Widened to the statements that it touches, with what then stands before and after it."""
    text, start, end = before + cut.quote + after, len(before), len(before) + len(cut.quote)
    for found in _STATEMENT.finditer(text, max(start - 24, 0), end + 32):
        if found.start() < end and start < found.end():
            start, end = min(start, found.start()), max(end, found.end())
            cut = _restated(cut, found, start, end)._replace(quote=text[start:end])
    return cut, text[:start], text[end:]


def _restated(cut: Cut, statement: re.Match[str], start: int, end: int) -> Cut:
    """Its feature or opinion takes in the rest of a statement that it has a part of."""

    def widened(words: str) -> str:
        own = re.compile(rf"\b{re.escape(words)}\b", re.I).finditer(statement.string, start, end)
        spans = (one.span() for one in own if words and one.end() > statement.start())
        first, last = next(spans, (end, end))
        whole = statement.string[min(first, statement.start()) : max(last, statement.end())]
        return whole.lower() if first < statement.end() else ""

    denies = cut.negated and statement[0].lower().startswith(("no", "zero", "without"))
    lost = set(statement[0].lower().split()[denies:]) - {"any", "in", *cut.words.split()}
    mention, opinion = widened(cut.mention), widened(cut.opinion)
    if not (mention or opinion) or (not lost and sensitive(cut.words) == sensitive(statement[0])):
        return cut
    if not (opinion or denies):
        return cut._replace(feature=fold_phrase(mention), mention=mention)
    cut = cut._replace(opinion=opinion or mention, negated=cut.negated and not denies)
    return cut._replace(feature="", mention="") if mention else cut


def _is_limited(cut: Cut, before: str, after: str) -> bool:
    """An assurance that holds only in part or in a manner of speaking is no witness: "almost sugar free"."""
    if cut.polarity < 0 or not (matter := sensitive(cut.words)):
        return False
    if is_warning(cut.words, cut.negated, cut.polarity):
        return False
    clause = _MARK.split(before)[-1] + cut.quote + _MARK.split(after)[0]
    aside = {"safe": _SO_TO_SPEAK, "free": _DISCLOSURE}.get(matter)
    return bool(_LIMITS.search(clause) or (aside and aside.search(clause)))
