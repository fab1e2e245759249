"""One review at a time: its clauses, and the features each of them could be about."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from fairtell.data.extraction.clauses import (
    Span,
    clause_spans,
    describing_clauses,
    phrase_end,
)
from fairtell.data.extraction.tagging import english_share, fold, tag
from fairtell.data.extraction.tokens import tokenize

MIN_ENGLISH_SHARE = 0.5
# Far above any real review; keeps one runaway cell from stalling a worker.
_MAX_REVIEW_TOKENS = 20_000
_MIN_WORDS_TO_JUDGE_LANGUAGE = 8
_MAX_WORDS_TO_JUDGE_LANGUAGE = 60
_NAMED = re.compile(r"[Dd][JA]?N(?!N)")
_CAPITALISED = re.compile(r"[a-z] ([A-Z][a-z]+(?: [A-Z][a-z]+)*)")
_PHRASE_START = re.compile(r"(?<![DdJAjR#NU])[DdJAjN]")


class Candidate(NamedTuple):
    row: int
    sentence: str
    mentions: tuple[str, ...]  # the best first
    stated: bool  # "the MENTION is ...", rather than "a nice MENTION"
    pointed: bool = False  # "this MENTION is ..."


@dataclass
class Scan:
    candidates: list[Candidate] = field(default_factory=list)
    foreign_rows: list[int] = field(default_factory=list)
    words: Counter[str] = field(default_factory=Counter)
    capitalised: Counter[str] = field(default_factory=Counter)  # inside a sentence
    named: Counter[str] = field(default_factory=Counter)  # nouns after any determiner
    pointed_at: Counter[str] = field(default_factory=Counter)  # nouns after "this" or "these"

    def add(self, other: "Scan") -> None:
        self.candidates += other.candidates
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
            words = tokenize(text)[:_MAX_REVIEW_TOKENS]
            if self._is_foreign(words):
                scan.foreign_rows.append(row)
            elif row_features is not None:
                own = _by_last_word(frozenset([row_features[row - first_row]]))
                scan.candidates += self._about_known(row, words, own)
            elif listed:
                scan.candidates += self._about_known(row, words, listed)
            else:
                self._mine(row, text, words, scan)
        return scan

    def _is_foreign(self, words: list[str]) -> bool:
        judged = self.check_language and len(words) >= _MIN_WORDS_TO_JUDGE_LANGUAGE
        return judged and english_share(words[:_MAX_WORDS_TO_JUDGE_LANGUAGE]) < MIN_ENGLISH_SHARE

    def _mine(self, row: int, text: str, words: list[str], scan: Scan) -> None:
        scan.words.update(words)
        scan.capitalised.update(" ".join(_CAPITALISED.findall(text)).lower().split())
        tags = tag(words)
        for phrase in _NAMED.finditer(tags):
            noun = fold(words[phrase.end() - 1])
            scan.named[noun] += 1
            if phrase[0][0] == "d":
                scan.pointed_at[noun] += 1
        for start, end, nouns, stated in describing_clauses(tags, self.max_tokens):
            mentions = tuple(" ".join(words[max(first, last - 2) : last]) for first, last in nouns)
            mentions = _shared(mentions)
            pointed = tags[start] == "d" and not tags[start + 1 : nouns[0][0]].strip("JAjRU#N,")
            scan.candidates.append(Candidate(row, " ".join(words[start:end]), mentions, stated, pointed))

    def _about_known(
        self, row: int, words: list[str], features: dict[str, list[list[str]]]
    ) -> list[Candidate]:
        """Clauses that describe one of `features`; failing that, clauses that merely hold one."""
        found = list(_find(words, features))
        inner = {end for first, last in found for end in range(first + 1, last)}
        places = [place for place in found if place[1] not in inner]  # "room service" is not a "room"
        if not places:
            return []
        tags = tag(words)
        for first, last in places:
            tags = tags[:first] + "N" * (last - first) + tags[last:]
        described = [
            (clause.start, clause.end, place)
            for clause in describing_clauses(tags, self.max_tokens)
            for place in [p for _, last in clause.nouns for p in places if p[1] == last][:1]
            if clause.start <= place[0]
        ]
        return [
            Candidate(row, " ".join(words[start:end]), (" ".join(words[first:last]),), True)
            for start, end, (first, last) in described or self._holding(tags, places)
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


def _by_last_word(features: frozenset[str]) -> dict[str, list[list[str]]]:
    """For each last word, the words that may come before it, the longest run first."""
    index: dict[str, list[list[str]]] = {}
    for feature in sorted(filter(None, features), key=len, reverse=True):
        *modifiers, head = feature.split()
        index.setdefault(head, []).append(modifiers)
    return index


def _find(words: list[str], features: dict[str, list[list[str]]]) -> Iterator[Span]:
    for at, word in enumerate(words):
        for modifiers in features.get(fold(word), ()):
            if words[max(at - len(modifiers), 0) : at] == modifiers:
                yield at - len(modifiers), at + 1
                break
