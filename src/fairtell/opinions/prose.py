"""From a review as it was posted to passages of the reviewer's own prose, and what those do not assert.

The tagger learns the latter too, but loses sight of a cue that stands far from the opinion. docs/results.md
has what the rules for it gain and cost.
"""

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

_NOT = r"(?:not|never|\w*n't|cannot|nobody|no one)"
_OTHERS = r"(?:they|he|she|some|others|many|people|everyone|reviewers?|reviews?|friends?|website|site|ads?)"
_PICTURES = r"(?:photos?|pictures?|pics|website|brochure|trailer|screenshots)"
_RIVAL = (
    r"(?:(?:previous|prior|other|sister|rival|last year's|(?:our|my) (?:old|last|usual)|the (?:first|last))"
    r" (?:hotel|place|game|brand|model|version|phone|restaurant|product)s?(?:'s)?|predecessor(?:'s)?"
    r"|(?:the|its) (?:sequel|prequel)(?:'s)?|competitors?)"
)
_OPENING = r"(?:(?<=^ )|(?<=[.!?\n,] ))"
_TURNS = frozenset(("but", "however", "yet", "although", "though", "whereas", ";"))
_TURNED_TO = re.compile(
    r",|the|an?|it|it's|they|i|we|this|these|there|that|our|my|is|are|was|were|no|not|got|in|instead|alas"
)
_NONE, _TO_COMMA, _TO_TURN = range(3)
# (how far the stretch reaches before its cue, how far after it, the cue)
_UNASSERTED = [
    (back, ahead, re.compile(rf"(?<= )(?:{'|'.join(cues)})(?= )"))
    for back, ahead, *cues in (
        (
            _NONE,
            _TO_TURN,
            # Wishes and expectations.
            r"wish(?:ed)?(?! [.,!])|hopefully|if only|in case|make sure|supposed to",
            r"(?:(?:i|we) (?:had )?|(?:was|were|am|i'm) )(?:hop(?:e|ed|ing)|expect(?:ed|ing)|assumed) "
            r"(?:that|for|the|an?|it|they|this|to)",
            rf"{_OPENING}(?:if|had the \S+ been|maybe|perhaps|in the original|forget about)",
            rf"{_OPENING}give (?:me|us) an?",
            r"thought(?= (?:\S+ ){2,8}(?:but|until) (?:it|they) (?:was|were|turned))",
            # What has ended.
            rf"{_OPENING}(?:(?:under|with) (?:the|its|their) (?:old|previous|former|original) \S+|years ago)",
            # Hearsay and doubt.
            rf"{_OTHERS} (?:\S+ )?(?:says?|said|claim(?:s|ed)?|thinks?|promis\w+|advertis\w+|told (?:us|me))"
            r"(?! [.,!])",
            r"(?:was|were|been) (?:told|promised|led to believe)|(?:heard|read|boasts?|impression) that",
            rf"according to|supposedly|allegedly|apparently|said to be|on paper|{_PICTURES} shows?",
            rf"{_NOT} (?:\S+ )?(?:say|think|mean|believe|claim|sure|true|call|found)"
            r"(?! (?:enough|how|[.,!]))",
            r"(?:it's|is) not (?:that|as if|like)(?= the| they| it)|hard to believe|lie to say|doubt that",
            r"wonder (?:if|whether)|who says|instead ,(?= the| their)",
            rf"{_OPENING}(?:is|are|was|were) the(?= \S+ \w)(?! (?:best|worst|most|only|perfect))",
            rf"{_OPENING}(?:at|in) (?:the |our |my )?{_RIVAL}|(?:moved|switched) to (?:\S+ ){{1,3}}, where",
        ),
        (
            _NONE,
            _TO_COMMA,
            rf"{_OPENING}(?:not (?:all|every)|none of|neither the"
            r"|(?:hardly|barely) any(?= \S+ (?:is|are|were))"
            r"|no(?= \S+ (?:is|was|are|were) )|so much for|unlike)",
            rf"whose|{_RIVAL}(?= (?:\S+ )?(?:has|had|have|was|is|were|are) )",
            r"(?:next door|down the (?:road|street)|last year) (?:has|had)",
            r"have (?:stayed|been) (?:in|at|to) \S+s with|would (?:love|like|prefer)",
        ),
        (
            _TO_COMMA,
            _TO_TURN,
            r"(?<!even )(?<!as )if(?= you| the| there)|as long as the",
            r"(?:is|was) all (?:i|we) (?:ask|want)\w*",
            rf"{_OPENING}when the(?= \S+ (?:is|are) )",
        ),
        (_TO_COMMA, _TO_COMMA, rf"(?:at|in) the {_RIVAL.replace('the (?:first|last)', 'first|last')}"),
        (
            _TO_TURN,
            _NONE,
            r"\?|unless|(?:\. )?said no ?(?:one|body)",
            r", (?:or so )?(?:\S+ ){1,2}(?:say|said|told|claim)(?= [.!])",
            rf"look\w* \S+ (?:in|on) the {_PICTURES}|before the (?:renovation|update|patch|redesign|change)",
            r"until (?:they|it|the \S+) (?:\S+ )?(?:changed|left|closed|broke|was changed)",
        ),
    )
]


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


def unasserted(words: list[str]) -> Iterator[tuple[int, int]]:
    """The stretches of a passage that its writer does not assert of the item."""
    text = f" {' '.join(words)} "
    for back, ahead, cues in _UNASSERTED:
        for cue in cues.finditer(text):
            first = text.count(" ", 0, cue.start()) - 1
            start, end = first, first + cue[0].count(" ") + 1
            while back and start and not _ends(words, start - 1, back):
                start -= 1
            while ahead and end < len(words) and not _ends(words, end, ahead):
                end += 1
            yield start, end


def _ends(words: list[str], at: int, reach: int) -> bool:
    """In "soft but firm", nothing turns."""
    turns = words[at] in _TURNS and (
        reach == _TO_COMMA or _TURNED_TO.fullmatch("".join(words[at + 1 : at + 2]))
    )
    return words[at] in STOPS or bool(turns) or (reach == _TO_COMMA and words[at] in ",(-")
