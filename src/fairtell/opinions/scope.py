"""The stretches of a passage that its writer does not assert of the item.

The tagger learns this too, but loses sight of a cue that stands far from the opinion. docs/reader.md has
what these rules gain and cost.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fairtell.opinions.prose import STOPS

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


class _Rule(NamedTuple):
    back: int  # how far the stretch reaches before the cue
    ahead: int
    cue: re.Pattern[str]


_RULES = [
    _Rule(back, ahead, re.compile(rf"(?<= )(?:{'|'.join(cues)})(?= )"))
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


def unasserted(words: list[str]) -> Iterator[tuple[int, int]]:
    text = f" {' '.join(words)} "
    for rule in _RULES:
        for cue in rule.cue.finditer(text):
            first = text.count(" ", 0, cue.start()) - 1
            start, end = first, first + cue[0].count(" ") + 1
            while rule.back and start and not _ends(words, start - 1, rule.back):
                start -= 1
            while rule.ahead and end < len(words) and not _ends(words, end, rule.ahead):
                end += 1
            yield start, end


def _ends(words: list[str], at: int, reach: int) -> bool:
    """In "soft but firm", nothing turns."""
    turns = words[at] in _TURNS and (
        reach == _TO_COMMA or _TURNED_TO.fullmatch("".join(words[at + 1 : at + 2]))
    )
    return words[at] in STOPS or bool(turns) or (reach == _TO_COMMA and words[at] in ",(-")
