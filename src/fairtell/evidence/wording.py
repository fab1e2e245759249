"""The ways to say a point: its reviewers' own clauses, and a plain phrase of the words that they share."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fairtell.evidence.assurances import SHORT_NOT, sensitive
from fairtell.evidence.points import day_of
from fairtell.opinions.meaning import spelt_words
from fairtell.opinions.words import fold, lexicon

WORDINGS, QUOTES = 6, 3
FEW = 3  # reviewers
LONGEST_WORDING = 10  # words
ALONE, SURELY_ALONE = 0.5, 0.75  # the reader's belief that a clause can be shown as it is
NEAR_BEST = 0.2  # a wording is within this cosine of the most central, so that it makes the whole point
SHARED = 0.08  # of a point's reviewers, and two at least, use each word of a wording that has no flaw
MOST_FLAWS = 1.75  # of a wording, where the plain phrase would be unclear
FRAME_WORDS = frozenset(("the", "is", "are", "no", "not", "notes", "of"))  # that a plain phrase adds
_LEANING = frozenset("and but or because which that also too then though still even is was are were".split())  # noqa: SIM905
_REFERRING = re.compile(r"\b(?:also|still|though|however|either|as well|again|itself|anyway|too$)\b")
_EXCESS = re.compile(r"\b(?:too|overly|excessively)\b")
_EXTREME = re.compile(r"(?:extreme|incredib|insane|ridiculous|unbelievab|exceptional|utter|absolute)ly|super")
_QUANTITIES = frozenset(("no", "not", "many", "much", "few", "little", "enough", "more", "less", "only"))
_DENIES = re.compile(
    rf"\b(?:no[rt]?|cannot|none|nothing|never|without|hardly|barely|far from|lack\w*|neither)\b|{SHORT_NOT}",
    re.I,
)
_DENIAL = re.compile(r"never|(?:do|does|did|ca|wo|could|would)n't")


class Said(NamedTuple):
    """One reviewer's claim, as a part of a point."""

    reviewer: str
    feature: str
    mention: str  # empty where it names the item itself
    opinion: str
    negated: bool
    side: int
    trait: bool
    alone: float
    quote: str
    rating: float  # NaN in a log without stars
    time: float
    central: float  # its cosine with the point's centre
    mixed: bool  # whether the quote holds another point too

    @property
    def cited(self) -> tuple[str, float | None, str | None]:
        return self.quote, None if math.isnan(self.rating) else float(self.rating), day_of(self.time)


class Wording(NamedTuple):
    usual: Said  # its feature and opinion are the point's
    phrase: str
    clauses: list[Said]  # the most central first


def worded(
    said: Sequence[Said], shows: Callable[[str], bool], speaks: Callable[[str], bool]
) -> Wording | None:
    """`said` has the most central first. None if there is no clear way to say it, as with most misreadings.

    `shows` says whether a quote may be shown, and `speaks` whether a feature with its opinion may.
    """
    alone = len({one.reviewer for one in said}) == 1  # even a plain phrase is then one person's words
    speakable = [
        one
        for one in said
        if speaks(as_written(one.mention, one.opinion, one.quote)) and (not alone or shows(one.quote))
    ]
    if not speakable:
        return None
    if 2 * len(notes := [one for one in speakable if one.trait]) > len(speakable):
        speakable = notes  # "the bourbon is light" is no way to say that it tastes of bourbon
    usual, reviewers = _commonest(speakable), len({one.reviewer for one in said})
    is_of_any = usual.trait and not usual.feature  # a note, which a clause may find in the nose or the taste
    least = min(reviewers, max(2, round(SHARED * reviewers)))
    uses = Counter(w for _, w in {(one.reviewer, fold(w)) for one in said for w in spelt_words(one.quote)})

    def rare(text: str) -> int:
        """One reviewer's detail ("on Tuesday") or degree ("extremely") is not what the others say."""
        words = map(fold, spelt_words(text))
        return sum(uses[word] < least and _is_detail(word) for word in words)

    def is_shared(one: Said) -> bool:
        return all(uses[fold(word)] >= least for word in spelt_words(one.opinion))

    def flaws(one: Said) -> float:
        is_other = not is_of_any and one.feature != usual.feature
        doubts = is_other + (one.alone < SURELY_ALONE) + (not is_shared(one))
        misspelt = sum(
            word not in lexicon() and uses[fold(word)] < least for word in spelt_words(one.opinion)
        )
        return rare(one.quote) - rare(one.opinion) + 0.75 * doubts + misspelt

    is_clear = _is_plain(usual) and is_shared(usual)
    near = (one for one in speakable if one.central >= speakable[0].central - NEAR_BEST)
    flawed = [(flaws(one), one) for one in near if _stands_alone(one) and shows(one.quote)]
    most = min(min((count for count, _ in flawed), default=0) + 0.5, 0.75 if is_clear else MOST_FLAWS)
    found: dict[tuple[str, ...], Said] = {}
    for one in (one for count, one in flawed if count <= most):
        found.setdefault(spelt_words(one.quote), one)
    # A few claims with no feature and no word in common are near only in their mood.
    has_subject = usual.mention or sensitive(usual.opinion) or any(map(is_shared, speakable))
    if reviewers <= FEW and usual.quote and not has_subject:
        return None
    if not (found or _is_plain(usual) or (is_shared(usual) and usual.mention) or not usual.quote):
        return None
    clauses = list(found.values())[:WORDINGS]
    if clauses and all(one.feature != usual.feature for one in clauses) and not is_of_any:
        usual = _commonest([one for one in speakable if one.feature == clauses[0].feature])
    clauses = [one for one in clauses if one.feature == usual.feature or is_of_any]
    return Wording(usual, plain_phrase(usual), clauses)


def as_written(mention: str, opinion: str, quote: str) -> str:
    """A claim's feature and opinion, with the capitals that mark a name in its quote."""
    _, *later = quote.split() or [""]
    names = {word.strip(".,!?").lower(): word for word in later if word.istitle() and not quote.istitle()}
    return " ".join(names.get(word, word) for word in f"the {mention} {opinion}".split())


def _tag(word: str) -> str:
    return lexicon().get(word, "JJ" if "-" in word or word.endswith("y") else "NN")


def _is_detail(word: str) -> bool:
    return _tag(word)[:2] in ("NN", "JJ", "CD") or bool(_EXTREME.fullmatch(word))


def _describes(opinion: str) -> bool:
    """Whether it can follow "is": "soft", "too sweet", "well made"."""
    *before, last = opinion.split()
    is_adjective = _tag(last) in ("JJ", "VBN", "VBG") or last == "fun"
    return is_adjective and _QUANTITIES.isdisjoint(opinion.split()) and all(_tag(w) == "RB" for w in before)


def _is_plain(one: Said) -> bool:
    """Whether its plain phrase surely reads well."""
    return not _is_fragment(one) and (_is_note(one) or _is_predicate(one))


def _is_predicate(one: Said) -> bool:
    """An adjective, or a participle that its clause uses as one: "amazing", but not "changed"."""
    text, (mention, opinion) = " ".join(spelt_words(one.quote)), map(re.escape, (one.mention, one.opinion))
    as_one = rf"{mention} (?:is|was|are|were)\S* (?:\w+ ){{0,2}}{opinion}|{opinion} {mention}"
    is_adjective = _tag(one.opinion.split()[-1]) == "JJ"
    return _describes(one.opinion) and (is_adjective or bool(re.search(as_one, text)))


def _is_fragment(one: Said) -> bool:
    """A bare noun, or an opinion that lacks its object: "pictures", "full of"."""
    *before, last = one.opinion.split()
    open_ended = _tag(last) in ("IN", "TO", "DT", "CC", "PRP", "RB") or last in _QUANTITIES
    is_whole = before or _is_note(one) or _tag(last) == "JJ" or last == "fun"
    return not one.mention and (open_ended or not is_whole)


def _is_note(one: Said) -> bool:
    """A trait that is a noun: "citrus"."""
    tags = {_tag(word)[:2] for word in one.opinion.split()}
    return one.trait and not (one.negated or _describes(one.opinion)) and tags <= {"NN", "JJ", "VB"}


def _is_whole(one: Said) -> bool:
    """Whether the clause kept the denial of its opinion."""
    return not one.negated or bool(_DENIES.search(one.quote))


def _stands_alone(one: Said) -> bool:
    words = spelt_words(one.quote)
    if one.alone < ALONE or one.mixed or not _is_whole(one) or not 0 < len(words) <= LONGEST_WORDING:
        return False
    text = " ".join(words)
    if one.side > 0 and _EXCESS.search(text) and not _DENIES.search(text):
        return False
    leans = (words[0] in _LEANING and not one.opinion.startswith(words[0])) or _REFERRING.search(text)
    is_cut = _tag(words[-1]) in ("DT", "CC", "TO") and words[-1] not in ("all", "this")
    return (
        not (leans or is_cut)
        and (len(words) > 1 or not _is_fragment(one))
        and not (_is_note(one) and words == (one.opinion,))
    )


def _commonest(said: Sequence[Said]) -> Said:
    """A claim with the feature that most reviewers name, and then with their commonest opinion of it."""
    voices = {(one.reviewer, one.feature, one.opinion, one.negated) for one in said}
    features = Counter(feature for _, feature in {voice[:2] for voice in voices})
    features[""] //= 2  # a phrase is clearer with its feature
    opinions, forms = Counter(voice[1:] for voice in voices), Counter(one.mention for one in said)

    def rank(one: Said) -> tuple[float, ...]:
        counts = features[one.feature], opinions[one.feature, one.opinion, one.negated]
        return not _is_fragment(one), *counts, _is_plain(one), forms[one.mention], one.central

    return max(said, key=rank)


def plain_phrase(one: Said) -> str:
    """Of its feature and opinion alone: "the rooms are not clean", "close to the beach", "runs small"."""
    words, describes = spelt_words(one.quote), _is_predicate(one)
    denial = "not" if describes else next(filter(_DENIAL.fullmatch, words), "no" if "no" in words else "not")
    stated = f"{denial} {one.opinion}" if one.negated else one.opinion
    if _is_note(one):
        joined = f"{stated} {one.mention}"
        return (
            joined if one.mention and joined in " ".join(words) else f"{one.mention or 'notes'} of {stated}"
        )
    if not one.mention:
        return stated
    text, head = " ".join(words), one.mention.split()[-1]
    is_plural = fold(head) != head or head.endswith("ics")
    if describes:
        return f"the {one.mention} {'are' if is_plural else 'is'} {stated}"
    if 0 <= text.find(one.opinion) < text.rfind(one.mention):
        link = re.search(rf"{re.escape(one.opinion)} ((?:of|with|in|on|to|for|about|from) )?(the )?", text)
        return f"{stated} {''.join(link.groups('')) if link else ''}{one.mention}"
    verb = re.search(rf"{re.escape(head)} (is|was|are|were|has|have|had) ", text)
    return f"the {one.mention} {f'{verb[1]} ' if verb and not stated.startswith(verb[1]) else ''}{stated}"


def quotes(said: Sequence[Said], shows: Callable[[str], bool]) -> list[Said]:
    """Of different reviewers, in different words where there is a choice."""
    left = sorted(said, key=lambda one: -one.central - 0.2 * one.alone - 0.02 * min(one.quote.count(" "), 5))
    found: list[Said] = []
    for key in (
        lambda one: (one.feature, one.opinion),
        lambda one: one.quote.lower(),
        lambda one: one.reviewer,
    ):
        for one in left[: max(4 * QUOTES, len(left) // 2)]:
            is_new = all(one.reviewer != other.reviewer and key(one) != key(other) for other in found)
            if len(found) < QUOTES and is_new and one.quote and _is_whole(one) and shows(one.quote):
                found.append(one)
    return found
