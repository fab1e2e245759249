"""Records with named fields, from JSON or a pickle, as a table."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from fairtell.data.reading import limits
from fairtell.data.reading.json_records import INVALID, too_deep
from fairtell.data.reading.table import Row, Table, check_width, known_count, no_rows

_RECORDS_FOR_HEADER = 1000


def record_table(path: Path, records: Iterator[tuple[int, Any]], unit: str, known: set[str]) -> Table:
    head = list(islice(records, 2))
    if len(head) == 1 and (inner := _unwrapped(head[0][1], known)) is not None:
        head, unit = list(enumerate(inner, 1)), "record"
    table = Table(path, [], iter(()), unit)
    rows = _rows(table, chain(head, records))
    first_rows = list(islice(rows, _RECORDS_FOR_HEADER))  # reading them fills the header
    if not first_rows:
        raise no_rows(path)
    table.rows = chain(first_rows, rows)
    return table


def _unwrapped(value: Any, known: set[str]) -> list[Any] | None:
    """The records inside a file's only object: {"reviews": [...]}, or columns as pandas writes them."""
    if not isinstance(value, dict) or not value:
        return None
    if known_count(list(map(str, value)), known) > 1:
        columns = list(value.values())
        if all(isinstance(column, dict) for column in columns):
            labels = dict.fromkeys(chain.from_iterable(columns))
            return [{name: column.get(label) for name, column in value.items()} for label in labels]
        if all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
            return [dict(zip(value, cells, strict=True)) for cells in zip(*columns, strict=True)]
    lists = [
        inner
        for inner in value.values()
        if inner and isinstance(inner, list) and isinstance(inner[0], dict)
        if known_count(list(map(str, inner[0])), known) > 1
    ]
    return lists[0] if len(lists) == 1 else None


def _rows(table: Table, records: Iterator[tuple[int, Any]]) -> Iterator[Row]:
    columns: dict[str, int] = {}
    for number, record in records:
        if not isinstance(record, dict):
            yield number, "invalid JSON" if record is INVALID else "not a record"
            continue
        if not _CONTAINERS.isdisjoint(map(type, record.values())):
            try:
                record = dict(_flattened(record, "", 1))
            except RecursionError as error:
                raise too_deep(table.place(number)) from error
        if not record.keys() <= columns.keys():
            for name in record:
                if name not in columns:
                    columns[name] = len(columns)
                    table.header.append(str(name).strip())
            check_width(table.path, table.header)
        yield number, list(map(record.get, columns))


_CONTAINERS = {dict, list}


def _flattened(record: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    """{"author": {"id": 1}} has the column `author.id`. Lists stay whole."""
    if depth > limits.MAX_NESTING:
        raise RecursionError
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.", depth + 1)
            continue
        if isinstance(value, list):
            _check_depth(value, depth + 1)
        yield f"{prefix}{name}", value


def _check_depth(container: Any, depth: int) -> None:
    if depth > limits.MAX_NESTING:
        raise RecursionError
    for value in container.values() if isinstance(container, dict) else container:
        if type(value) in _CONTAINERS:
            _check_depth(value, depth + 1)
