"""A small grammar over tag strings that finds clauses which describe something."""

import re
from collections.abc import Iterator
from typing import NamedTuple

Span = tuple[int, int]

MIN_STATEMENT_TOKENS = 3
MIN_PHRASE_TOKENS = 4
# Bounds the grammar's backtracking on text without punctuation.
_MAX_CLAUSE_TOKENS = 60

_MODIFIERS = r"(?:R{0,3}[JAj#U](?:[,CY]{1,2}(?=R{0,3}[JA]))?){0,6}"
_NOUN_PHRASE = rf"[Dd]{{0,2}}{_MODIFIERS}[NU]{{1,4}}"
_ATTACHED = rf"(?:[OPwT](?:{_NOUN_PHRASE}|[id]))"
OWN_SUBJECT = rf"R{{0,2}}(?:[IipqeQ]|d[BHVLM]|{_NOUN_PHRASE}{_ATTACHED}?R{{0,2}}[BHVLM]|D{_MODIFIERS}N+[Ev])"
_BOUNDARY = re.compile(
    r"(?=[.?,XSYWCtDIRJ])(?:"  # rules out most places at once
    rf"[.?]+|,?[XS]|,?Y(?!R{{0,3}}[JA])|,?(?=W)|(?P<joint>,[CY]?|[CYt])(?={OWN_SUBJECT})"
    r"|(?<=[JA])(?=DN{1,3}B|I)|(?<=[JA]N)(?=R?JN))"  # run-ons with no punctuation
)
_BARE_NOUNS = re.compile(r"[Dd]*j?N+(?:,D?N+)*")
_LEAD_IN = re.compile(r"[,CYx]*(?:R+,|R(?=[DdIiqeQ]))?")

# "the view from the room was really nice"
_STATEMENT = re.compile(
    rf"[Dd]{{0,2}}{_MODIFIERS}(?P<subject>N{{1,3}})(?:(?:,D?N{{1,2}}){{0,3}},?CD?N{{1,2}})?{_ATTACHED}?"
    r"R{0,2}(?:(?:[BL]|[MH]R?[bL])(?P<equates>D(?!R))?D?(?:R|Dj?R|P(?=[JA])){0,4}(?:[JA]|(?<=R)E)|[VvEN]R{0,2}J(?![NJA]))"
)
# "it has", "the room had", "comes with", "there is", or no verb at all
_FRAME = re.compile(
    rf"(?:(?P<equates>(?:[id]|{_NOUN_PHRASE})R?B|q)|(?:[id]|{_NOUN_PHRASE})R?[HVL]|eR?B|[QHVL]|(?P<personal>IR?H))w?|"
)
# "a thin white head"
_DESCRIBED = re.compile(
    r"R{0,2}D?j?(?P<adjectives>(?:R{0,3}[JA][,CY]{0,2}){0,5}R{0,3}[JA])(?P<nouns>N{1,3})(?!N|[EA#]N)"
)
_NEXT_DESCRIBED = re.compile(r"[w,C]+")
_LIKING = re.compile(rf"I?R{{0,2}}KD{_MODIFIERS}(?P<nouns>N{{1,3}})(?![NU])")
_FINITE_VERB = re.compile(r"[BHVMKIqQvL]|NE[DPT]")
# Where a clause may stop, best first: between the parts of a list, or before an attached phrase.
_PHRASE_ENDS = (
    re.compile(r"(?<=[NUJAE])(?=[,CYWt])"),
    re.compile(r"(?<=[NU])(?=[Pw])"),
)
_AWAITS_NOUN = re.compile(r"[DPOwT][RJAj,CY]*$")
# "the room was clean and the service ...": what follows belongs to another statement.
_NEW_TOPIC = re.compile(r"(?<=[JA])[,C]+D|,C?DN{1,3}$")
_AFTER_COMMA = re.compile(r"(?<![JA]),[CY]?")
_OPINION = re.compile(r"[JAK]|RE")  # every pattern needs one; most clauses are ruled out here
_NARRATOR = re.compile(r"[IpWM]")
_GOOD_ENDING = "NUJAERG#vLiepxbV"


class Clause(NamedTuple):
    start: int
    end: int
    nouns: list[Span]  # what the clause describes, the best candidate first
    stated: bool  # "NOUN is good", unlike "a good NOUN" or "NOUN is a good film"


def clause_spans(tags: str) -> Iterator[tuple[int, int, bool]]:
    """(start, end, is a question) for each stretch of tokens with a subject of its own, or none."""
    start = 0
    for boundary in _BOUNDARY.finditer(tags + "."):
        if boundary["joint"] and _BARE_NOUNS.fullmatch(tags, start, boundary.start()):
            continue  # "the bed and the pillows were soft" has one subject
        lead_in = _LEAD_IN.match(tags, start, boundary.start())
        if lead_in and lead_in.end() < boundary.start():
            yield lead_in.end(), boundary.start(), "?" in boundary[0]
        start = boundary.end()


def describing_clauses(tags: str, max_tokens: int) -> Iterator[Clause]:
    """Clauses that do not overlap and hold at most `max_tokens` tokens."""
    for start, end, question in clause_spans(tags):
        while not question and end - start >= MIN_STATEMENT_TOKENS and _OPINION.search(tags, start, end):
            clause = _clause_at(
                tags, start, min(end, start + max(_MAX_CLAUSE_TOKENS, max_tokens + 1)), max_tokens
            )
            if clause:
                yield clause
            # Terse reviews string descriptions together with commas; stories ("we ordered ...") list things.
            comma = _AFTER_COMMA.search(tags, clause.end if clause else start, end)
            if not comma or _NARRATOR.search(tags, start, comma.start()):
                break
            start = comma.end()


def _clause_at(tags: str, start: int, end: int, max_tokens: int) -> Clause | None:
    if statement := _STATEMENT.match(tags, start, end):
        if statement["equates"] and tags[start] != "D":
            return None  # "TITLE is a fine novel"
        new_topic = _NEW_TOPIC.search(tags, statement.end(), end)
        stop = phrase_end(tags, statement.end(), new_topic.start() if new_topic else end, start + max_tokens)
        return Clause(start, stop, [statement.span("subject")], not statement["equates"]) if stop else None
    nouns = _described_nouns(tags, start, end)
    if not nouns:
        return None
    stop = phrase_end(tags, max(nouns[0][1], start + MIN_PHRASE_TOKENS), end, start + max_tokens)
    if not stop or _FINITE_VERB.search(tags, nouns[0][1] - 1, stop):
        return None
    return Clause(start, stop, [span for span in nouns if span[1] <= stop], False)


def phrase_end(tags: str, earliest: int, end: int, latest: int) -> int | None:
    """The last place from `earliest` to `latest` where the clause ending at `end` can stop."""
    if earliest > min(end, latest):
        return None
    if end <= latest and tags[end - 1] in _GOOD_ENDING:
        return end
    for pattern in _PHRASE_ENDS:
        for stop in reversed(
            [match.start() for match in pattern.finditer(tags, earliest, min(end, latest + 1))]
        ):
            if not _AWAITS_NOUN.search(tags, earliest, stop):
                return stop
    return None


def _described_nouns(tags: str, start: int, end: int) -> list[Span]:
    if liking := _LIKING.match(tags, start, end):
        return [liking.span("nouns")]
    frame = _FRAME.match(tags, start, end)
    assert frame  # its last alternative is empty
    openings = [frame.end()] + [link.end() for link in _NEXT_DESCRIBED.finditer(tags, frame.end(), end)]
    if tags[frame.end() : frame.end() + 1] not in "DRJAjN" or "B" in tags[frame.end() : end]:
        return []
    found = [match for at in openings if (match := _DESCRIBED.match(tags, at, end))]
    if not found or _FINITE_VERB.search(tags, frame.end(), found[0].start()):
        return []
    if frame["equates"] and found[0].start() == frame.end():
        del found[0]  # "it is a fine novel" says what the item is, not what it has
    # "we had a late dinner" tells a story; "we had a lovely dinner" gives a verdict.
    return [match.span("nouns") for match in found if not frame["personal"] or "J" in match["adjectives"]]
