"""From a review as it was posted to passages of the reviewer's own prose."""

import html
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

PASSAGE_TOKENS, LONGEST_PASSAGE = 64, 96
_MAX_REVIEW_CHARACTERS = 100_000  # far above any real review; keeps one runaway cell from stalling a worker
STOPS = frozenset(".!?\n")

_BLOCK = r"br|p|div|li|ul|ol|tr|td|h[1-6]|hr|list|olist|table"
_ANSWERER = (
    r"(?:owner|management|manager|host|hotel|property|restaurant|business|seller|vendor|store|shop|company"
    r"|brand|manufacturer|developer|dev|publisher|staff|team|support|customer (?:care|service|support))s?"
)
_ANSWER = r"(?:response|reply|answer|comment)"
_UNTICKED, _TICKED = r"[☐□▢◻⬜🔲❌✗✘✖❎🚫]|\( \)|\[ ?\]", r"[☑☒✅✔✓■⬛🔳]|\([xX✓]\)|\[[xX✓]\]"
_IRONY = r"not|not really|not at all|nope|sarcas\w+|irony|just kidding|kidding|jk|yeah,? right|as if|\?"
_ADDRESS = r"(?:https?://|www\.)\S+|(?<!\S)[^\s@]+@\w\S*"
_SENTENCE_SO_FAR = r"(?<![^.!?\n])[^.!?\n]{0,400}?"

# (a quick test, what is cut, what takes its place), in order.
_CUTS = [
    (re.compile(hint, re.I), re.compile(pattern, re.I | re.S), replacement)
    for hint, pattern, replacement in (
        # Hidden text. A spoiler that is never closed hides the rest.
        (r"[<\[|]|>!", r"<(script|style)\b[^<>]*>[^<]*</\1>|\[img\][^\[]*\[/img\]", " "),
        (
            r"spoiler|>!|\|\|",
            r"\[spoilers?(?:=[^\[\]]*)?\].*?(?:\[/spoilers?\]|$)|<spoiler>.*?(?:</spoiler>|$)"
            r"|<(\w+) [^<>]*spoiler[^<>]*>.*?(?:</\1>|$)|>!.*?(?:!<|$)|\|\|(?=\S)[^|]*\|\|"
            r"|(?<!no )(?<!without )\bspoilers?(?: alert\b| ahead\b| warning\b| below\b|:).*",
            "\n",
        ),
        # Struck out, or somebody else's words.
        (
            r"[<\[]|~~",
            r"\[(strike|s|quote)(?:=[^\[\]]*)?\].*?(?:\[/\1\]|$)"
            r"|<(strike|s|del|blockquote)(?:\s[^<>]*)?>.*?(?:</\2>|$)|~~\w[^~]{0,500}(?<! )~~",
            " ",
        ),
        (r"[<\[]", rf"</?(?:{_BLOCK})\b[^<>]*>|\[/?(?:{_BLOCK}|\*)(?:=[^\[\]]*)?\]", "\n"),
        (
            r"[<\[]",
            r"</?[a-z][a-z0-9]*(?:\s[^<>]*)?/?>"
            r"|\[/?(?:[bius]|url|color|size|font|center|code|noparse)(?:=[^\[\]]*)?\]",
            "",
        ),
        # An address, with any short clause that only leads to it: ", write to ... for photos".
        (r"://|www\.|@", rf", (?:[a-z]+ ){{0,3}}(?:{_ADDRESS})[^.!?,\n]*|{_ADDRESS}", "\n"),
        # The owner's reply, and the original under a translation, run to the end.
        (
            r"respon|repl|answer|comment|[(\[]|:",
            rf"(?:(?<![\w,] )\b{_ANSWER} (?:from|by|of) (?:the )?(?:{_ANSWERER}\b(?! ?(?:was|is|were|took)\b)"
            rf"(?=[^.!?:\n]{{0,40}}[:\n])|[\w'&. -]{{1,40}}:)"
            rf"|\b{_ANSWERER}(?:'s?|’s?)? (?:{_ANSWER}|responded|replied)"
            rf"(?:(?: on| \()[^:\n]{{0,30}})? ?(?::|\n| [-–—] )"
            rf"|[(\[](?:owner|management|developer|seller|original)[)\]]"
            rf"|(?<=\n)(?:owner|management|developer|seller|{_ANSWER}) ?:).*",
            "",
        ),
        (r"translated", r"^.*\(translated by \w+\)(?=\s*\w)|\(translated by \w+\)", ""),
        (_UNTICKED, rf"(?:{_UNTICKED})(?:(?!{_TICKED})[^\n])*", "\n"),
        (_TICKED, rf"(?:{_TICKED})\ufe0f?", "\n"),
        # A sentence that a scraper cut off, and one that is marked as irony.
        (
            r"\.\.|…",
            rf"{_SENTENCE_SO_FAR}(?:\.{{2,}}|…)\s*[(\[]?(?:(?:read|see|show|view) )?(?:the )?"
            r"(?:more|full review|full text|all|continue reading|expand)[)\]]?\W*$",
            "",
        ),
        (
            r"\(|/s|\.\. ?not|yeah",
            rf"{_SENTENCE_SO_FAR}[.!]* ?(?:\(\W*(?:{_IRONY})\W*\)|(?<!\S)/s(?:arcasm)?\b|\.\. ?not(?:[.!]|$)"
            r"|\byeah,? right(?:[.!]|$))[^.!?\n]*",
            "\n",
        ),
    )
]
_TOKEN = re.compile(
    r"(?i:(?:mrs?|dr|st|vs|esp|incl|approx)\.(?= )"
    # Denials whose apostrophe was stripped, or that an earlier tokeniser split.
    r"|(?:do|does|did|is|was|are|were|ca|wo|[cw]ould|should|ha[sd]|have|ai)(?:n ['’]?t| n['’]t)\b)"
    r"|[$£€]?[^\W_]+(?:(?:['’`´-]|(?<=\d)[.,:/](?=\d))[^\W_]+)*%?|[.…]+|!+|\?+|\n\s*|\S"
)
_TYPOGRAPHY = str.maketrans(dict(zip("’‘`´“”–—…İ", "''''\"\"--.I", strict=True)))


class Passage(NamedTuple):
    """A few sentences. A word is a token in its standard form: lower case, with plain punctuation."""

    text: str  # the whole review's prose
    spans: list[tuple[int, int]]  # of each token in `text`
    tokens: list[str]
    words: list[str]

    def written(self, start: int, end: int) -> str:
        return " ".join(self.text[self.spans[start][0] : self.spans[end - 1][1]].split())


def prose(review: str) -> str:
    """Without markup, hidden text, replies, unticked boxes and sentences that were cut off."""
    text = review[:_MAX_REVIEW_CHARACTERS]
    if "&" in text:
        text = html.unescape(html.unescape(text))
    for hint, pattern, replacement in _CUTS:
        if hint.search(text):
            text = pattern.sub(replacement, text)
    return text.strip()


@lru_cache(1 << 18)
def standard(token: str) -> str:
    word = unicodedata.normalize("NFKC", token.translate(_TYPOGRAPHY)).lower()
    if word[0] in STOPS:
        return word[0]
    return re.sub(r"n '?t$| n't$", "n't", word).removesuffix(".").replace(" ", "") or token


def whole(text: str) -> Passage:
    found = list(_TOKEN.finditer(text))
    tokens = [match[0] for match in found]
    return Passage(text, [match.span() for match in found], tokens, list(map(standard, tokens)))


def words_in(text: str) -> list[str]:
    return whole(prose(text)).words


def passages(text: str) -> Iterator[Passage]:
    """`prose` in pieces of whole sentences, where those are not too long."""
    _, spans, tokens, words = whole(text)
    start = 0
    while start < len(tokens):
        end = len(tokens) if len(tokens) - start <= PASSAGE_TOKENS else _cut(tokens, start)
        yield Passage(text, spans[start:end], tokens[start:end], words[start:end])
        start = end


def _cut(tokens: list[str], start: int) -> int:
    usual, latest = start + PASSAGE_TOKENS, min(start + LONGEST_PASSAGE, len(tokens))
    for marks in (STOPS, ",;"):
        for end in (*range(usual, start, -1), *range(usual, latest + 1)):
            if tokens[end - 1][0] in marks or end == len(tokens):
                return end
    return usual
