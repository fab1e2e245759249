"""One review at a time: its claims, and the clauses that could be the papers' examples."""

import re
import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

from fairtell.devices.blas import one_blas_thread
from fairtell.opinions.prose import STOPS, Passage, passages, prose, unasserted
from fairtell.opinions.tagger import Span, Tagged, tag
from fairtell.opinions.words import english_share, fold, lexicon

JUDGEMENT, TRAIT, VERDICT = "judgement", "trait", "verdict"  # the kinds of claim
POLARITIES = {"+": 1, "-": -1}
MIN_ENGLISH_SHARE, MIN_WORDS_TO_JUDGE = 0.6, 5
MIN_EXAMPLE_TOKENS = 3
_LONGEST_MENTION = 3
_INTENSIFIERS = frozenset(("very", "really", "so", "extremely", "super", "quite", "absolutely", "incredibly"))
_BEFORE_NOUNS = frozenset(("the", "a", "an", "this", "these", "that", "their", "its", "our", "my", "your"))
_JOINTS = frozenset(("and", "but", "or", "so", "because", "though", "although", "which", "while", "when"))
_PRONOUNS = frozenset(("i", "we", "he", "she", "they", "it", "you", "my", "our"))
_ASIDE = re.compile(r" \( [^()]* \)(?= \w)")
_AFTERTHOUGHT = re.compile(r"\b(?:edit(?:ed)?|update[d]?)\b[^.!?:\n]{0,25}:", re.I)


class Claim(NamedTuple):
    """An opinion that one review holds. docs/evidence.md explains the columns."""

    row: int
    mention: str
    opinion: str
    negated: bool
    polarity: int
    kind: str
    alone: float
    quote: str


class Clause(NamedTuple):
    """It describes `mention`, which may turn out to be a feature."""

    row: int
    mention: str
    sentence: str
    of_item: bool  # "this kettle", "a great kettle": the noun may name the item itself
    capitalised: bool  # inside a sentence, as a name is


class Reading(NamedTuple):
    claims: list[Claim]
    clauses: list[Clause]
    foreign: int  # rows that are not English


@one_blas_thread()  # which also keeps the result the same for any number of workers
def read(
    first_row: int,
    texts: Sequence[str],
    features: Sequence[frozenset[str]] | None,
    max_tokens: int,
    check_language: bool,
) -> Reading:
    """`features` has, for each row, the only ones to look for."""
    whole = [list(passages(prose(text))) for text in texts]
    english = [[one for one in parts if not (check_language and is_foreign(one.words))] for parts in whole]
    reading = Reading([], [], sum(map(bool, whole)) - sum(map(bool, english)))
    found = iter(tag([part.tokens for parts in english for part in parts]))
    for row, (parts, listed) in enumerate(zip(english, features or repeat(None), strict=False), first_row):
        opinions = [(part, asserted(part, next(found))) for part in parts]
        if listed is not None:
            opinions = [(part, list(about(listed, part.words, own))) for part, own in opinions]
        reading.claims.extend(_claims(row, opinions))
        clauses = [clause for part, own in opinions for clause in _clauses(row, part, own, max_tokens)]
        if listed and not clauses:
            clauses = [clause for part in parts for clause in _holding(row, part, listed, max_tokens)]
        reading.clauses.extend(clauses)
    return reading


def is_foreign(words: list[str]) -> bool:
    long_enough = len(words) >= MIN_WORDS_TO_JUDGE or not "".join(words).isascii()
    return long_enough and english_share(words) < MIN_ENGLISH_SHARE


def asserted(passage: Passage, opinions: list[Tagged]) -> list[Tagged]:
    """Those outside scare quotes and unasserted stretches. "Wish there were more" is a complaint."""
    words = passage.words
    stretches = list(unasserted(words)) if opinions else []

    def stands(start: int, end: int) -> bool:
        mocked = '"' in words[max(start - 1, 0) : start + 1] and '"' in words[end - 1 : end + 1]
        wishes = words[start].startswith("wish")
        return not (mocked or any(first < end and start < last and not wishes for first, last in stretches))

    return [one for one in opinions if stands(*one.opinion)]


def claim_of(row: int, passage: Passage, one: Tagged, feature: Span | None) -> Claim:
    words, negated = passage.words[slice(*one.opinion)], one.denied
    if len(words) > 1 and words[0] in ("not", "never") and words[1] != "enough":
        words, negated = words[1:], True
    while len(words) > 1 and words[0] in _INTENSIFIERS:
        words = words[1:]
    return Claim(
        row,
        _mention(passage.words, feature) if feature else "",
        sys.intern(" ".join(word for word in words if word[-1].isalnum() or word[-1] == "%")),
        negated,
        POLARITIES.get(one.side, 0),
        VERDICT if one.general else TRAIT if one.side == "~" else JUDGEMENT,
        round(one.alone, 2),
        passage.written(*one.clause),
    )


def _mention(words: list[str], feature: Span) -> str:
    start, end = feature
    start = max(start, end - _LONGEST_MENTION)
    while end - start > 1 and (
        words[start] in _BEFORE_NOUNS or words[start] in ("and", "or", "of", "&", ",")
    ):
        start += 1
    is_noun = end - start > 1 or lexicon().get(words[start]) not in ("DT", "IN", "TO", "CC")
    return sys.intern(" ".join(words[start:end])) if is_noun else ""


def _claims(row: int, opinions: list[tuple[Passage, list[Tagged]]]) -> Iterator[Claim]:
    """Each once. What follows "EDIT:" replaces what the review said of that feature before."""
    found: dict[tuple[str, str], tuple[int, Claim]] = {}
    for passage, own in opinions:
        for one in own:
            for feature in list[Span | None](one.features) or [None]:
                claim = claim_of(row, passage, one, feature)
                found.setdefault((claim.mention, claim.opinion), (passage.spans[one.opinion[0]][0], claim))
    edit = _AFTERTHOUGHT.search(opinions[0][0].text) if found else None
    since = edit.start() if edit else 0
    revised = {(claim.mention, -claim.polarity) for at, claim in found.values() if edit and at > since}
    for at, claim in found.values():
        if claim.opinion and (at > since or (claim.mention, claim.polarity) not in revised):
            yield claim


def _clauses(row: int, passage: Passage, opinions: list[Tagged], max_tokens: int) -> Iterator[Clause]:
    """One for each mention, with as many of its opinions as fit."""
    words, spans = passage.words, dict[Span, tuple[int, int, bool]]()
    for one in opinions:
        for feature in one.features[:1]:
            first, last, of_item = spans.get(feature, (*one.clause, False))
            first, last = min(first, one.clause[0]), max(last, one.clause[1])
            if last - first <= max_tokens:
                spans[feature] = first, last, of_item or one.general
    for feature, (first, last, of_item) in spans.items():
        later = min((one.clause[0] for one in opinions if one.opinion[0] >= last), default=len(words))
        last = _rounded_off(words, last, min(first + max_tokens, later))
        spelt = _ASIDE.sub("", " ".join(words[first:last])).replace(" & ", " and ").split()
        kept = [word for word in spelt if word[-1].isalnum() or word[-1] in ",%"]
        mention, sentence = _mention(words, feature), " ".join(kept).strip(" ,")
        if mention and len(kept) >= MIN_EXAMPLE_TOKENS and f" {mention} " in f" {sentence} ":
            pointed = words[first] in ("this", "these") or words[feature[0] - 1] in ("this", "these")
            head = feature[1] - 1
            capitalised = head > 0 and words[head - 1] not in STOPS and passage.tokens[head].istitle()
            yield Clause(row, mention, sentence, of_item or pointed, capitalised)


def _rounded_off(words: list[str], end: int, latest: int) -> int:
    """A clause keeps a phrase that completes it: "the street was loud in the evening"."""
    if end < len(words) and lexicon().get(words[end]) in ("IN", "TO") and words[end] not in _JOINTS:
        for at in range(end + 1, latest + 1):
            if at == len(words) or not words[at][-1].isalnum():
                return at if at > end + 1 else end
            if words[at] in _JOINTS or words[at] in _PRONOUNS:
                break
    return end


@lru_cache(1 << 12)
def _by_last_word(features: frozenset[str]) -> dict[str, list[list[str]]]:
    """For each last word of a feature, the words that may come before it, the most first."""
    index: dict[str, list[list[str]]] = {}
    for *modifiers, head in sorted(map(str.split, filter(None, features)), key=len, reverse=True):
        index.setdefault(head, []).append(modifiers)
    return index


def places(words: list[str], features: frozenset[str]) -> list[Span]:
    """Where `features` stand. "Room service" is not a "room"."""
    index, found = _by_last_word(features), []
    for at, word in enumerate(words):
        fitting = (len(run) for run in index.get(fold(word), ()) if words[max(at - len(run), 0) : at] == run)
        found += [(at - size, at + 1) for size in fitting][:1]
    inner = {end for first, last in found for end in range(first + 1, last)}
    return [place for place in found if place[1] not in inner]


def about(features: frozenset[str], words: list[str], opinions: list[Tagged]) -> Iterator[Tagged]:
    """The opinions of `features`, with those as their mentions."""
    listed = places(words, features)
    for one in opinions:
        reach = one.features or [one.clause]
        own = [place for place in listed if any(place[0] < end and start < place[1] for start, end in reach)]
        own = [place for place in own if place[1] <= one.opinion[0] or one.opinion[1] <= place[0]]
        if own:
            clause = min(one.clause[0], own[0][0]), max(one.clause[1], own[-1][1])
            yield one._replace(features=own, clause=clause, general=False)


def _holding(row: int, passage: Passage, features: frozenset[str], max_tokens: int) -> Iterator[Clause]:
    """Stretches between marks that merely hold a feature. They are whole, so a wish stays a wish."""
    words = passage.words
    marks = [-1, *(at for at, word in enumerate(words) if word in STOPS or word in ",;:()"), len(words)]
    for first, last in places(words, features):
        start, end = max(at for at in marks if at < first) + 1, min(at for at in marks if at >= last)
        kept = [word for word in words[start:end] if word[-1].isalnum()][:max_tokens]
        mention, sentence = " ".join(words[first:last]), " ".join(kept)
        if f" {mention} " in f" {sentence} ":
            yield Clause(row, mention, sentence, False, False)
