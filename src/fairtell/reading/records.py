"""Records with named fields, from JSON or SNAP's blocks, and the rows that they hold."""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from pathlib import Path
from typing import Any

from fairtell.errors import FairtellError
from fairtell.reading.columns import PARTS, Known, name_key
from fairtell.reading.text import BLOCK, MAX_RECORD_CHARS, Text, too_long

Numbered = Iterator[tuple[int, Any]]

_INVALID = object()  # stands for a line that is not JSON
# Numbers stay as they were written: an id of 20 digits keeps them all.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
_BETWEEN_VALUES = re.compile(r"(?:[\s,\x1e]|(?:#|//|```).*\n|```$)*")
_JSON_START = re.compile(r"\{|\[\s*([\[\]{]|$)")
_SNAP_FIELD = re.compile(r"(\w+/\w+):(?: |$)(.*)")


def find_records(text: Text, head: str) -> tuple[Numbered, str] | None:
    """The file's numbered records and what the numbers count, or None if it holds none."""
    if _SNAP_FIELD.match(head):
        return _snap_blocks(text), "line"
    top = [*dropwhile(_BETWEEN_VALUES.fullmatch, re.findall(r".*\S.*\n?", head[:100_000]))][:20]
    if not _JSON_START.match("".join(top).lstrip().lstrip("\x1e")):
        return None
    whole = [line.strip().startswith("{") and line.strip().endswith("}") for line in top]
    if (whole[0] and sum(whole) * 2 >= len(top)) or re.match(r"\{u?'", top[0]):
        return ((n, value) for n, line in enumerate(text, 1) for value in _line_values(line)), "line"
    return enumerate(_streamed_values(text.path, text.pieces(BLOCK)), 1), "record"


def _snap_blocks(lines: Iterable[str]) -> Numbered:
    """One `review/text: ...` line for each field. A block ends when a field comes again."""
    record: dict[str, str] = {}
    start, name, gap = 1, "", False
    for number, line in enumerate(lines, 1):
        if field := _SNAP_FIELD.match(line):
            name = field[1]
            if record and (gap or name in record):
                yield start, record
                start, record = number, {}
            record[name] = field[2]
        elif record:
            record[name] += "\n" + line.strip()
        gap = not line.strip()
    yield start, record


def _line_values(line: str) -> list[Any]:
    """One value; or a Python dict as in the older Amazon and Steam dumps, no value, or several."""
    try:
        if re.match(r"\s*\{u?'", line):
            return [ast.literal_eval(line.strip().rstrip(","))]
        try:
            return [_DECODER.decode(line)]
        except ValueError:
            return list(_streamed_values(Path(), [re.sub(r",\s*\}\s*$", "}", line)]))
    except (FairtellError, ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return [_INVALID]


def _streamed_values(path: Path, source: Iterable[str]) -> Iterator[Any]:
    """Top-level values. An array gives its elements: `json.load` would hold them all at once."""
    pieces, text, position, line = iter(source), "", 0, 1  # `line` is where `text` starts
    in_array = exhausted = False
    while True:
        position = gap.end() if (gap := _BETWEEN_VALUES.match(text, position)) else position
        if position == len(text) and exhausted:
            if in_array:
                raise FairtellError(f"{path} is cut short: its JSON array never closes; copy it again")
            return
        if text.startswith("]" if in_array else "[", position):
            in_array, position = not in_array, position + 1
            continue
        try:
            value, position = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            # A value that is merely incomplete fails at its last token, or in an open string.
            incomplete = error.pos >= len(text) - 16 or error.msg.startswith("Unterminated")
            if exhausted or not incomplete:
                cure = "copy the file again if it was cut short" if incomplete else "correct it there"
                raise FairtellError(
                    f"{path}, line {line + error.lineno - 1}: not valid JSON ({error.msg}); {cure}"
                ) from error
        else:
            yield value
            continue
        line += text.count("\n", 0, position)
        parts, wanted = [text[position:]], len(text) - position + BLOCK  # doubling keeps it linear
        if len(parts[0]) > MAX_RECORD_CHARS:
            raise too_long(f"{path}, the JSON value at line {line}")
        while wanted > 0 and (piece := next(pieces, None)) is not None:
            parts.append(piece)
            wanted -= len(piece)
        text, position, exhausted = "".join(parts), 0, len(parts) == 1


def rows_in(record: Any, known: Known) -> Iterator[dict[str, Any] | str]:
    """Each row's cells by column; or, in their place, the reason why it has none."""
    if not isinstance(record, dict):
        yield "invalid JSON" if record is _INVALID else "not a record"
    elif {dict, list}.isdisjoint(map(type, record.values())) and {*map(type, record)} == {str}:
        yield record
    else:
        for inner in _reviews_in(record, known):
            yield dict(_flattened(inner)) if isinstance(inner, dict) else "not a record"


def _reviews_in(record: dict[str, Any], known: Known) -> Iterable[Any]:
    """The record itself, unless it is a table by columns, or a user, item or page that lists reviews."""
    columns = list(record.values())
    alike = {*map(type, columns)} in ({list}, {dict}) and len({*map(len, columns)}) == 1
    if alike and len(known.roles(record)) > 1:
        # As pandas writes it. A nested review would not have the same keys under each name.
        if isinstance(columns[0], list):
            return (dict(zip(record, cells, strict=True)) for cells in zip(*columns, strict=True))
        if all(column.keys() == columns[0].keys() for column in columns):
            return ({name: column[label] for name, column in record.items()} for label in columns[0])
    found = {}
    for name, value in record.items():
        match list(value.values()) if isinstance(value, dict) else value:
            case [dict(first), *_] as inner if len(known.roles(first)) > 1:
                found[name] = inner
    outer = {name: value for name, value in record.items() if name not in found}
    if len(found) != 1 or len(known.roles(outer) & {"user", "item", "rating", "text"}) > 2:
        return [record]
    (reviews,) = found.values()
    # A product's mean rating and its title are not the review's.
    own, parts = known.roles(reviews[0]) | {"rating"}, set().union(*PARTS.values())
    shared = {
        name: value
        for name, value in outer.items()
        if known.score(outer) and not known.roles([name]) & own and name_key(str(name)) not in parts
    }
    return (shared | review if isinstance(review, dict) else review for review in reviews)


def _flattened(record: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """{"author": {"id": 1}} has the column `author.id`. Lists stay whole."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
