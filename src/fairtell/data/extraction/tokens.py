"""From a review as it was posted to lower-case words, commas and sentence ends."""

import html
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate

from fairtell.data.extraction.adjectives import QUALITIES, VERDICTS

# The token that stands for "(not)", "/s" or scare quotes.
IRONY = "‽"

_ENTITIES = re.compile(r"&#?\w{1,32};?")
_BLOCK = r"br|p|div|li|ul|ol|tr|td|h[1-6]|hr|list|olist|table|quote|blockquote"
_HIDDEN = re.compile(r"<(script|style)\b[^<>]*>[^<]*</\1>|\[img\][^\[]*\[/img\]", re.I)
# Struck out, or somebody else's words.
_DISOWNED = re.compile(
    r"\[(strike|s|quote)(?:=[^\[\]]*)?\].{0,2000}?(?:\[/\1\]|$)"
    r"|<(strike|s|del|blockquote)(?:\s[^<>]*)?>.{0,2000}?(?:</\2>|$)|~~\w[^~]{0,500}(?<! )~~",
    re.I | re.S,
)
_BREAKING_MARKUP = re.compile(rf"</?(?:{_BLOCK})\b[^<>]*>|\[/?(?:{_BLOCK}|\*)(?:=[^\[\]]*)?\]", re.I)
_INLINE_MARKUP = re.compile(
    r"</?[a-z][a-z0-9]*(?:\s[^<>]*)?/?>"
    r"|\[/?(?:[bius]|url|color|size|font|center|code|spoiler|strike|noparse)(?:=[^\[\]]*)?\]",
    re.I,
)
_LINK = re.compile(r"(?:https?://|www\.)\S+|(?<!\S)[^\s@]+@\w\S*")
_ASIDE = re.compile(r"\([^()]{0,200}\)")
_IRONIC_ASIDE = re.compile(
    r"\(\W*(?:not|not really|not at all|no|nope|sarcas\w+|irony|just kidding|kidding|jk|yeah,? right|as if"
    r"|i wish|allegedly|supposedly|apparently|or so [^()]*|\?)\W*\)",
    re.I,
)
_SCARE_QUOTES = re.compile(r"""["“]([a-z]+)([.,!]?)["”]|(?<!\S)/s(?:arcasm)?\b""")
_ABBREVIATION = re.compile(r"\.(?:(?<=\b(?:mr|dr|st|vs).)|(?<=\b(?:mrs|esp).)|(?<=\bincl.)|(?<=\bapprox.))")
# Titles and lines often run into the next sentence with only a capital to show it.
_RUN_ON = re.compile(
    r" (?=[A-Z])(?=(?:The|This|These|We|My|Our|It|Its|They|There|If|After|When|Very|Just|Stayed|Spent)\b)"
    r"(?<![Nn]ot )(?<!NOT )(?<!n't )"
)
_NOT_ASCII = re.compile(r".?[^\x00-\x7f]+")  # with the letter that an accent may belong to
_SHORTHAND = re.compile(r"&| w/ ")
_TYPOGRAPHY = str.maketrans(
    {"’": "'", "‘": "'", "`": "'", "´": "'", "–": " - ", "—": " - ", "…": ".", "İ": "I"}
)
_TOKEN = re.compile(r"([$£€]?[^\W_]+(?:(?:['/-]|(?<=\d)[.,:](?=\d))[^\W_]+)*%?|[,?\n]|[^\w\s\"'$£€])")
_ASCII_TOKEN = re.compile(_TOKEN.pattern.replace(r"[^\W_]", "[a-z0-9]"))  # the same, but faster


class Tokens:
    """A review's words and punctuation marks, each of which can be traced to the review's own characters.

    Contractions and hyphenated words stay whole. Markup that starts a new line ends the sentence.
    """

    def __init__(self, text: str) -> None:
        self.text = self._plain = text
        # For each rewriting: where its replacements start and end, and how far they moved what follows.
        self._moves: list[tuple[list[int], list[int], list[int]]] = []
        if "&" in text:
            self._rewrite(_ENTITIES, lambda match: html.unescape(match[0]))
        if "<" in self._plain or "[" in self._plain or "~~" in self._plain:
            self._rewrite(_HIDDEN, lambda _: " ")
            self._rewrite(_DISOWNED, lambda match: " . " if re.search(r"[.!?]", match[0]) else " ")
            self._rewrite(_BREAKING_MARKUP, lambda _: " . ")
            self._rewrite(_INLINE_MARKUP, lambda _: "")
        if "://" in self._plain or "www." in self._plain or "@" in self._plain:
            self._rewrite(_LINK, lambda _: " . ")
        if not self._plain.isascii():
            self._rewrite(_NOT_ASCII, lambda m: unicodedata.normalize("NFKC", m[0].translate(_TYPOGRAPHY)))
        if "(" in self._plain:
            self._rewrite(_ASIDE, lambda match: f" {IRONY} " if _IRONIC_ASIDE.fullmatch(match[0]) else " ")
        if '"' in self._plain or "“" in self._plain or "/s" in self._plain:
            self._rewrite(_SCARE_QUOTES, _mark_irony)
        if "&" in self._plain or " w/ " in self._plain:
            self._rewrite(_SHORTHAND, lambda match: " and " if match[0] == "&" else " with ")
        # The rest keeps every character in its place. A line break is a token, and reads as a full stop.
        self._plain = _ABBREVIATION.sub(" ", _RUN_ON.sub("\n", self._plain).lower())
        token = _ASCII_TOKEN if self._plain.isascii() else _TOKEN
        self._parts = token.split(self._plain)  # gap, token, gap, ...
        self.words: list[str] = self._parts[1::2]
        if "\n" in self._plain:
            self.words = ["." if word == "\n" else word for word in self.words]

    def span(self, first: int, last: int) -> tuple[int, int]:
        """Where `words[first:last]` stand in `text`."""
        start, end = self._offsets[2 * first], self._offsets[2 * last - 1]
        for starts, ends, shifts in reversed(self._moves):
            start += shifts[bisect_right(ends, start)]
            end += shifts[bisect_left(starts, end)]
        return max(start, 0), end

    @cached_property
    def _offsets(self) -> list[int]:
        return list(accumulate(map(len, self._parts)))

    def _rewrite(self, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str]) -> None:
        edits = [(match, replace(match)) for match in pattern.finditer(self._plain)]
        if not edits:
            return
        shifts = [0, *accumulate(len(match[0]) - len(new) for match, new in edits)]
        starts = [match.start() - shift for (match, _), shift in zip(edits, shifts, strict=False)]
        ends = [start + len(new) for start, (_, new) in zip(starts, edits, strict=True)]
        self._moves.append((starts, ends, shifts))
        replacements = (new for _, new in edits)
        self._plain = pattern.sub(lambda _: next(replacements), self._plain)


def _mark_irony(match: re.Match[str]) -> str:
    if not match[1]:
        return f" {IRONY} "
    return f"{match[1]} {IRONY} {match[2]}" if match[1] in VERDICTS or match[1] in QUALITIES else match[0]


def tokenize(text: str) -> list[str]:
    return Tokens(text).words
