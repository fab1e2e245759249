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
_OWN_SUBJECT = rf"R{{0,2}}(?:[Iipq]|d[BHVLM]|{_NOUN_PHRASE}{_ATTACHED}?R{{0,2}}[BHVLM]|D{_MODIFIERS}N+[Ev])"
_BOUNDARY = re.compile(
    rf"[.?]+|,?[XS]|,?Y(?!R*[JA][.,CY])|,?(?=W)|(?P<joint>,C?|C|t)(?={_OWN_SUBJECT})|(?<=[JA])(?=DN+B|I)"
)
_BARE_NOUNS = re.compile(r"[Dd]*j?N+(?:,D?N+)*")
_LEAD_IN = re.compile(r"[,CYx]*(?:R+,|R(?=[DdIiq]))?")

# "the view from the room was really nice"
_STATEMENT = re.compile(
    rf"[Dd]{{0,2}}{_MODIFIERS}(?P<subject>N{{1,3}})(?:(?:,D?N{{1,2}}){{0,3}},?CD?N{{1,2}})?{_ATTACHED}?"
    r"R{0,2}(?:(?:[BL]|[MH]R?[bL])D?(?:R|Dj?R|P(?=[JA])){0,4}(?:[JA]|(?<=R)E)|(?P<acts>[VvEN])R{0,2}J(?![NJA]))"
)
# "it has", "the room had", "comes with", "there is", or no verb at all
_FRAME = re.compile(rf"(?:(?:[id]|{_NOUN_PHRASE})R?[BHVL]|q|[HV]|(?P<personal>IR?H))w?|")
# "a thin white head"
_DESCRIBED = re.compile(r"R{0,2}D?j?(?P<adjectives>(?:R{0,3}[JA][,CY]{0,2}){0,5}R{0,3}[JA])(?P<nouns>N{1,3})")
_NEXT_DESCRIBED = re.compile(r"[w,C]+")
_LIKING = re.compile(rf"I?R{{0,2}}KD{_MODIFIERS}(?P<nouns>N{{1,3}})(?![NU])")
_FINITE_VERB = re.compile(r"[BHVMKIqvL]|NE[DPT]")
# A clause may stop after a content word, where the next token opens a new phrase.
_PHRASE_END = re.compile(r"(?<=[NUJAE])(?=,|[CY]|W|t)|(?<=[NU])(?=[Pw])")
_GOOD_ENDING = "NUJAERG#vLipxbV"


class Clause(NamedTuple):
    start: int
    end: int
    nouns: list[Span]  # what the clause describes, the best candidate first
    stated: bool  # the first candidate is the subject of a statement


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
    for start, end, question in clause_spans(tags):
        if question or end - start < MIN_STATEMENT_TOKENS:
            continue
        end = min(end, start + max(_MAX_CLAUSE_TOKENS, max_tokens + 1))
        statement = _STATEMENT.match(tags, start, end)
        if statement:
            nouns, needed = [statement.span("subject")], statement.end()
        elif nouns := _described_nouns(tags, start, end):
            needed = max(nouns[0][1], start + MIN_PHRASE_TOKENS)
        else:
            continue
        stop = phrase_end(tags, needed, end, start + max_tokens)
        if stop and (statement or not _FINITE_VERB.search(tags, nouns[0][1] - 1, stop)):
            yield Clause(start, stop, [span for span in nouns if span[1] <= stop], bool(statement))


def phrase_end(tags: str, earliest: int, end: int, latest: int) -> int | None:
    """The last place from `earliest` to `latest` where the clause ending at `end` can stop."""
    if earliest <= end <= latest and tags[end - 1] in _GOOD_ENDING:
        return end
    stops = [stop.start() for stop in _PHRASE_END.finditer(tags, earliest, min(end, latest + 1))]
    return stops[-1] if stops and earliest <= end else None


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
    # "we had a late dinner" tells a story; "we had a lovely dinner" gives a verdict.
    return [match.span("nouns") for match in found if not frame["personal"] or "J" in match["adjectives"]]
