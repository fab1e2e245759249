"""Records with named fields, from JSON, a pickle or SNAP's blocks, as a table."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from fairtell.data.reading import limits
from fairtell.data.reading.json_values import INVALID
from fairtell.data.reading.names import Known
from fairtell.data.reading.table import Row, Table, no_rows

SNAP_FIELD = re.compile(r"(\w+/\w+):(?: |$)(.*)")
_CONTAINERS = {dict, list}


def snap_blocks(lines: Iterable[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """One `review/text: ...` line for each field. A block ends when a field comes again."""
    record: dict[str, str] = {}
    start, name, gap = 1, "", False
    for number, line in enumerate(lines, 1):
        if field := SNAP_FIELD.match(line):
            name = field[1]
            if record and (gap or name in record):
                yield start, record
                start, record = number, {}
            record[name] = field[2]
        elif record:
            record[name] += "\n" + line.strip()
        gap = not line.strip()
    yield start, record


def record_table(path: Path, records: Iterator[tuple[int, Any]], unit: str, known: Known) -> Table:
    if (first := next(records, None)) is None:
        raise no_rows(path)
    table = Table(path, [], iter(()), unit)
    table.rows = _rows(table, chain([first], records), known)
    return table


def _rows(table: Table, records: Iterable[tuple[int, Any]], known: Known) -> Iterator[Row]:
    for number, record in records:
        if not isinstance(record, dict):
            yield number, "invalid JSON" if record is INVALID else "not a record"
        elif len(record) > limits.MAX_COLUMNS:
            raise limits.too_wide(table.place(number))
        elif _CONTAINERS.isdisjoint(map(type, record.values())) and {*map(type, record)} == {str}:
            yield number, record
        else:
            try:
                for inner in _reviews_in(record, known):
                    yield (
                        number,
                        dict(_flattened(inner, "", 1)) if isinstance(inner, dict) else "not a record",
                    )
            except RecursionError as error:
                raise limits.too_deep(table.place(number)) from error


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
        inner = list(value.values()) if isinstance(value, dict) else value
        if (
            inner
            and isinstance(inner, list)
            and isinstance(inner[0], dict)
            and len(known.roles(inner[0])) > 1
        ):
            found[name] = inner
    outer = {name: value for name, value in record.items() if name not in found}
    if len(found) != 1 or len(known.roles(outer) & {"user", "item", "rating", "text"}) > 2:
        return [record]
    (reviews,) = found.values()
    own = known.roles(reviews[0])  # a product's mean rating is not the review's
    shared = {
        name: value for name, value in outer.items() if known.score(outer) and not known.roles([name]) & own
    }
    return (shared | review if isinstance(review, dict) else review for review in reviews)


def _flattened(record: dict[Any, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    """{"author": {"id": 1}} has the column `author.id`. Lists stay whole."""
    if depth > limits.MAX_NESTING:
        raise RecursionError
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.", depth + 1)
            continue
        if value and isinstance(value, list):
            list(_flattened(dict(enumerate(value)), "", depth + 1))  # only to check its depth
        yield f"{prefix}{name}", value
