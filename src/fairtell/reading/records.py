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
from fairtell.reading.text import BLOCK, Text

Numbered = Iterator[tuple[int, Any]]

# Numbers stay as they were written: an id of 20 digits keeps them all.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
_BETWEEN_VALUES = re.compile(r"(?:[\s,\x1e]|(?:#|//|```).*\n|```$)*")
_JSON_START = re.compile(r"\{|\[\s*([\[\]{]|$)")
_ON_A_REVIEW = re.compile(r".*(repl(y|ies)|responses?|answers?|votes|likes|reactions)")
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
    return enumerate(_values(text.path, "".join(text.pieces(BLOCK))), 1), "record"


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
            return list(_values(Path(), re.sub(r",\s*\}\s*$", "}", line)))
    except (FairtellError, ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return [None]  # no record


def _values(path: Path, text: str) -> Iterator[Any]:
    """Top-level values. An array gives its elements: `json.load` would hold them all at once."""
    position, in_array = 0, False
    while (gap := _BETWEEN_VALUES.match(text, position)) and (position := gap.end()) < len(text):
        if text.startswith("]" if in_array else "[", position):
            in_array, position = not in_array, position + 1
            continue
        try:
            value, position = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise FairtellError(
                f"{path}, line {error.lineno}: not valid JSON ({error.msg}); "
                "correct it there, or copy the file again if it was cut short"
            ) from error
        yield value
    if in_array:
        raise FairtellError(f"{path} is cut short: its JSON array never closes; copy it again")


def rows_in(path: Path, records: Numbered, unit: str, known: Known) -> Numbered:
    """Each row's cells by column, under its record's number."""
    try:
        for number, record in records:
            if isinstance(record, dict) and {dict, list}.isdisjoint(map(type, record.values())):
                yield number, {str(name): cell for name, cell in record.items()}
                continue
            for inner in _reviews_in(record, known) if isinstance(record, dict) else [record]:
                if not isinstance(inner, dict):
                    raise FairtellError(
                        f"{path}, {unit} {number}: no valid JSON object; correct or delete it"
                    )
                yield number, dict(_flattened(inner))
    except RecursionError as error:
        raise FairtellError(f"{path} is nested hundreds of levels deep; flatten it") from error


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
            case [dict(first), *_] as inner if len(roles := known.roles(first)) > 1:
                is_reply = _ON_A_REVIEW.fullmatch(name_key(str(name))) and not roles & {"item", "rating"}
                if not (is_reply and _is_review(record, known)):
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


def _is_review(record: dict[str, Any], known: Known) -> bool:
    keys = {name_key(str(name)) for name in record}
    return bool(known.roles(record) & {"rating", "text"} or keys & {*PARTS["pros"], *PARTS["cons"]})


def _flattened(record: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """{"author": {"id": 1}} has the column `author.id`. Lists stay whole."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
