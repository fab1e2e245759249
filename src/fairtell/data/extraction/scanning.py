"""One review at a time: its clauses, and the features each of them could be about."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from fairtell.data.extraction.adjectives import NEGATIONS, VERDICTS
from fairtell.data.extraction.clauses import (
    Span,
    clause_spans,
    describing_clauses,
    phrase_end,
)
from fairtell.data.extraction.opinions import Grammar, Pair
from fairtell.data.extraction.quotes import Quoter
from fairtell.data.extraction.retagging import retag
from fairtell.data.extraction.scope import Unasserted, unasserted
from fairtell.data.extraction.tagging import english_share, fold, tag
from fairtell.data.extraction.tokens import Tokens, tokenize
from fairtell.data.extraction.wordlists import COMPOUNDS, EMPTY_NOUNS

MIN_ENGLISH_SHARE = 0.5
# Far above any real review; keeps one runaway cell from stalling a worker.
_MAX_REVIEW_TOKENS = 20_000
_MIN_WORDS_TO_JUDGE_LANGUAGE = 8
_MAX_WORDS_TO_JUDGE_LANGUAGE = 60
_NAMED = re.compile(r"[Dd][JA]?N(?!N)")
_CAPITALISED = re.compile(r" (?<=[a-z] )([A-Z][a-z]+(?: [A-Z][a-z]+)*)")
_PHRASE_START = re.compile(r"(?<![DdJAjR#NU])[DdJAjN]")


class Candidate(NamedTuple):
    row: int
    sentence: str
    mentions: tuple[str, ...]  # the best first
    stated: bool  # "the MENTION is ...", rather than "a nice MENTION"
    pointed: bool = False  # "this MENTION is ..."


class Said(NamedTuple):
    """An opinion of a noun that may turn out to be a feature. See `opinions.Pair`."""

    row: int
    mention: str
    opinion: str
    negated: bool
    adjective: bool
    use: str
    quote: str


# For each last word of a feature, the words that may come before it, and how many they can be, most first.
Index = dict[str, tuple[set[tuple[str, ...]], list[int]]]


@dataclass
class Scan:
    said: list[Said] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    foreign_rows: list[int] = field(default_factory=list)
    words: Counter[str] = field(default_factory=Counter)
    capitalised: Counter[str] = field(default_factory=Counter)  # inside a sentence
    named: Counter[str] = field(default_factory=Counter)  # nouns after any determiner
    pointed_at: Counter[str] = field(default_factory=Counter)  # nouns after "this" or "these"

    def add(self, other: "Scan") -> None:
        self.candidates += other.candidates
        self.said += other.said
        self.foreign_rows += other.foreign_rows
        self.words.update(other.words)
        self.capitalised.update(other.capitalised)
        self.named.update(other.named)
        self.pointed_at.update(other.pointed_at)


@lru_cache(1 << 16)
def fold_phrase(phrase: str) -> str:
    """A feature's standard form: its last word in the singular."""
    modifiers, space, head = phrase.rpartition(" ")
    return modifiers + space + fold(head)


def plain_feature(text: str) -> str:
    """The standard form of a feature as a user wrote it: "Battery_Lives" gives "battery life"."""
    return fold_phrase(" ".join(word for word in tokenize(text.replace("_", " ")) if word[-1].isalnum()))


@dataclass(frozen=True)
class Scanner:
    max_tokens: int
    check_language: bool
    listed: frozenset[str] = frozenset()  # the only features to look for, if any

    def scan(self, first_row: int, texts: list[str], row_features: list[str] | None) -> Scan:
        scan = Scan()
        listed = _by_last_word(self.listed)
        for row, text in enumerate(texts, first_row):
            tokens = Tokens(text)
            del tokens.words[_MAX_REVIEW_TOKENS:]
            if self._is_foreign(tokens.words):
                scan.foreign_rows.append(row)
            elif row_features is not None:
                self._about_known(
                    row, tokens, _by_last_word(frozenset([row_features[row - first_row]])), scan
                )
            elif listed:
                self._about_known(row, tokens, listed, scan)
            else:
                self._mine(row, tokens, scan)
        return scan

    def said_of(self, row: int, sentence: str, feature: str, opinion: str) -> list[Said]:
        """What one sentence says of one feature; failing that, a given `opinion` that it plainly holds."""
        tokens = Tokens(sentence)
        words = tokens.words
        places, tags = _places(words, _by_last_word(frozenset([feature])))
        if not places:
            return []
        doubts = list(unasserted(words, tags))
        said = list(_said(row, tokens, tags, doubts, places))
        if said or doubts or not opinion or f" {opinion} " not in f" {' '.join(words)} ":
            return said
        if any(
            tag == "M" or word in NEGATIONS or word == "no" or word.endswith("n't")
            for word, tag in zip(words, tags, strict=True)
        ):
            return []
        return [Said(row, " ".join(words[slice(*places[0])]), opinion, False, False, "stated", sentence)]

    def _is_foreign(self, words: list[str]) -> bool:
        judged = self.check_language and len(words) >= _MIN_WORDS_TO_JUDGE_LANGUAGE
        return judged and english_share(words[:_MAX_WORDS_TO_JUDGE_LANGUAGE]) < MIN_ENGLISH_SHARE

    def _mine(self, row: int, tokens: Tokens, scan: Scan) -> None:
        text, words = tokens.text, tokens.words
        scan.words.update(words)
        scan.capitalised.update(" ".join(_CAPITALISED.findall(text)).lower().split())
        tags = tag(words)
        for phrase in _NAMED.finditer(tags):
            noun = fold(words[phrase.end() - 1])
            scan.named[noun] += 1
            if phrase[0][0] == "d":
                scan.pointed_at[noun] += 1
        doubts = list(unasserted(words, tags))
        scan.said += _said(row, tokens, tags, doubts, None)
        is_faithful = _faithfulness(doubts)
        for start, end, nouns, stated in describing_clauses(tags, self.max_tokens):
            if not is_faithful(start, end, nouns[0]):
                continue
            mentions = tuple(" ".join(words[max(first, last - 2) : last]) for first, last in nouns)
            mentions = _shared(mentions)
            pointed = tags[start] == "d" and not tags[start + 1 : nouns[0][0]].strip("JAjRU#N,")
            scan.candidates.append(Candidate(row, " ".join(words[start:end]), mentions, stated, pointed))

    def _about_known(self, row: int, tokens: Tokens, features: Index, scan: Scan) -> None:
        """Clauses that describe one of `features`; failing that, clauses that merely hold one."""
        words = tokens.words
        places, tags = _places(words, features)
        if not places:
            return
        doubts = list(unasserted(words, tags))
        scan.said += _said(row, tokens, tags, doubts, places)
        ending_at = {place[1]: place for place in places}
        described = [
            (clause.start, clause.end, place)
            for clause in describing_clauses(tags, self.max_tokens)
            for place in [ending_at[last] for _, last in clause.nouns if last in ending_at][:1]
            if clause.start <= place[0]
        ]
        is_faithful = _faithfulness(doubts)
        scan.candidates += [
            Candidate(row, " ".join(words[start:end]), (" ".join(words[slice(*place)]),), True)
            for start, end, place in described or self._holding(tags, places)
            if is_faithful(start, end, place)
        ]

    def _holding(self, tags: str, places: list[Span]) -> Iterator[tuple[int, int, Span]]:
        for start, end, _ in clause_spans(tags):
            for first, last in [p for p in places if start <= p[0] and p[1] <= end][:1]:
                phrases = _PHRASE_START.finditer(tags, max(start, last - self.max_tokens), first + 1)
                for opening in [start] + [phrase.start() for phrase in phrases]:
                    latest = opening + self.max_tokens
                    stop = end if end <= latest else phrase_end(tags, last, end, latest)
                    if stop:
                        yield opening, stop, (first, last)
                        break


@lru_cache(1 << 14)
def _shared(mentions: tuple[str, ...]) -> tuple[str, ...]:
    """The first equal tuple seen, so that millions of clauses do not each keep a copy."""
    return mentions


def _faithfulness(doubts: list[Unasserted]) -> Callable[[int, int, Span], bool]:
    """A test of a clause and its noun: is it asserted, or does it hold the word that says it is not?"""
    cues: dict[int, list[int | None]] = {}
    for start, end, cue in doubts:
        for at in range(start, end):
            cues.setdefault(at, []).append(cue)
    return lambda start, end, noun: all(
        cue is not None and start <= cue < end for cue in cues.get(noun[1] - 1, ())
    )


def _said(
    row: int, tokens: Tokens, tags: str, doubts: list[Unasserted], places: list[Span] | None
) -> Iterator[Said]:
    """The opinions of one review, in order: of any noun, or only of those at `places`."""
    words, fine = retag(tokens.words, tags)
    letters = list(fine) if places or doubts else []
    for first, last in places or ():
        if fine[first] != "Z":
            letters[first:last] = "N" * (last - first)
    for start, end, _ in doubts:
        letters[start:end] = "_" * (end - start)
    ending_at = {last: first for first, last in places or ()}
    quoter = Quoter(tokens, tags)
    for pair in sorted(Grammar(words, "".join(letters) or fine).pairs()):
        first, last = pair.noun
        if places is not None and last not in ending_at:
            continue
        if last - first > 2:  # a "flat screen tv" is a "tv"
            first = last - 1 if " ".join(words[last - 3 : last - 1]) in COMPOUNDS else last - 2
        first = ending_at.get(last, first)
        mention = " ".join(tokens.words[first:last])
        if places is None and mention in EMPTY_NOUNS:
            continue
        if pair.use == "before" and pair.opinion not in VERDICTS and _is_name(tokens, pair):
            continue
        text = quoter.quote(min(first, pair.at), max(last, pair.at + 1))
        yield Said(
            row, sys.intern(mention), sys.intern(pair.opinion), pair.negated, pair.adjective, pair.use, text
        )


def _is_name(tokens: Tokens, pair: Pair) -> bool:
    """A name such as "Golden Gate" says nothing of a gate."""
    starts = (tokens.span(at, at + 1)[0] for at in (pair.noun[0], pair.at))
    return all(tokens.text[start : start + 2].istitle() for start in starts)


@lru_cache(1 << 12)
def _by_last_word(features: frozenset[str]) -> Index:
    runs: dict[str, set[tuple[str, ...]]] = {}
    for feature in filter(None, features):
        *modifiers, head = feature.split()
        runs.setdefault(head, set()).add(tuple(modifiers))
    return {head: (found, sorted(set(map(len, found)), reverse=True)) for head, found in runs.items()}


def _places(words: list[str], features: Index) -> tuple[list[Span], str]:
    """Where `features` stand, and tags in which they are nouns."""
    found = []
    for at, word in enumerate(words):
        runs, sizes = features.get(fold(word), ((), ()))
        found += [
            (at - size, at + 1) for size in sizes if size <= at and tuple(words[at - size : at]) in runs
        ][:1]
    inner = {end for first, last in found for end in range(first + 1, last)}
    places = [place for place in found if place[1] not in inner]  # "room service" is not a "room"
    tags = list(tag(words)) if places else []
    for first, last in places:
        tags[first:last] = "N" * (last - first)
    return places, "".join(tags)
