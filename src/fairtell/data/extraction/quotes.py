"""The stretch of a review that shows a claim, exactly as it was written."""

import re

from fairtell.data.extraction.clauses import OWN_SUBJECT
from fairtell.data.extraction.tokens import Tokens

MAX_CHARACTERS = 160
_REACH = 60  # tokens
_STOPS = frozenset(".!?")
# Where a long sentence may be cut, best first: between clauses, at commas, between phrases.
_CUTS = [
    re.compile(rf"[.?]|,?Y(?=[DIi])|,?[CYXS](?={OWN_SUBJECT})|,(?={OWN_SUBJECT})"),
    re.compile(r"[.?X]|,?Y|,C?|C(?=D)|(?=W)"),
    re.compile(r"[.?,CYX]|(?=[WPw])"),
]
_DANGLING = "tDOCYXW,"
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>|\[/?[a-z]+[^\[\]]*\]")
_CLOSING = re.compile(r"""(?: ?\([^()]{0,60}\))?["”]?(?:[.!]{1,3}(?!\w))?""")


class Quoter:
    """Quotes from one review."""

    def __init__(self, tokens: Tokens, tags: str) -> None:
        self.tokens, self.tags = tokens, tags
        self._sentence = (0, 0, "")  # the last one, since it often holds several claims

    def quote(self, first: int, last: int) -> str:
        """The sentence that holds `tokens.words[first:last]`, or its clause if the sentence is long."""
        tokens, tags = self.tokens, self.tags
        if not self._sentence[0] <= first < last <= self._sentence[1]:
            start, end = self._bounds(first, last)
            self._sentence = start, end, _written(tokens, tags, start, end)
        start, end, text = self._sentence
        for cuts in _CUTS:
            if len(text) <= MAX_CHARACTERS and (cuts is not _CUTS[0] or not _MARKUP.search(text)):
                return text
            found = [cut.span() for cut in cuts.finditer(tags, start, end)]
            start = max((after for _, after in found if after <= first), default=start)
            end = min((before for before, _ in found if before >= last), default=end)
            while end > last and tags[end - 1] in _DANGLING:
                end -= 1
            text = _written(tokens, tags, start, end)
        return text if len(text) <= 2 * MAX_CHARACTERS else _written(tokens, tags, first, last)

    def _bounds(self, start: int, end: int) -> tuple[int, int]:
        words, tags = self.tokens.words, self.tags
        earliest, latest = max(start - _REACH, 0), min(end + _REACH, len(tags))
        while start > earliest and words[start - 1] not in _STOPS:
            start -= 1
        while end < latest and words[end] not in _STOPS:
            end += 1
        return start, end


def _written(tokens: Tokens, tags: str, start: int, end: int) -> str:
    while end - start > 1 and tags[start] in ".,":
        start += 1
    while end - start > 1 and tags[end - 1] in ".,":
        end -= 1
    left, right = tokens.span(start, end)
    closing = _CLOSING.match(tokens.text, right)
    return tokens.text[left : closing.end() if closing else right].strip()
