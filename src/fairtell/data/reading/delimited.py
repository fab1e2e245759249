"""CSV and its relatives."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from fairtell.data.reading import limits
from fairtell.data.reading.table import (
    HEADER_SEARCH_ROWS,
    Row,
    Table,
    find_header,
    known_count,
    no_rows,
    table_below,
)
from fairtell.errors import FairtellError

_SEPARATORS = ",\t;|"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_NUMBER = re.compile(r'\s*"?-?\d+([.,]\d+)?"?\s*')


def open_delimited(path: Path, lines: Iterator[str], separator: str, known: set[str]) -> Table:
    csv.field_size_limit(limits.MAX_FIELD_CHARS)
    numbered = enumerate(lines, 1)
    first = next(((number, line) for number, line in numbered if line.strip(_SEPARATORS + ' "')), None)
    if first is None:
        raise no_rows(path)
    if hint := re.fullmatch(r'"?sep=(.)"?\W*', first[1], re.IGNORECASE):  # Excel's own convention
        separator, first = separator or hint[1], (first[0], "")
    head = [first[1], *(line for _, line in islice(numbered, HEADER_SEARCH_ROWS))]
    separator = _named_separator(separator) if separator else _detect_separator(head, known)
    top = [_loose_cells(line, separator) for line in head]
    start = find_header(top, known)
    if not top[start]:
        raise no_rows(path)
    # A name may hold a line break, so the header can begin above the line that shows most of it.
    if head[start].count('"') % 2 and start and head[start - 1].count('"') % 2:
        start -= 1
    rows = _rows(path, chain(head[start:], lines), first[0] + start, separator)
    return table_below(path, next(rows)[1], rows, "line")


def _named_separator(name: str) -> str:
    separator = _SEPARATOR_NAMES.get(name.lower(), name)
    if len(separator) != 1 or separator in '"\r\n':
        raise FairtellError(f"--separator {name!r} is not usable; give one character, or the word tab")
    return separator


def _detect_separator(head: Sequence[str], known: set[str]) -> str:
    """The one that reveals known column names, or else cuts the most lines into equally many cells."""

    def merit(separator: str) -> tuple[int, int, int]:
        rows = [_loose_cells(line, separator) for line in head]
        names = max(known_count(row, known) for row in rows)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width, agreeing = widths.most_common(1)[0] if widths else (1, 0)
        return names if names > 1 else 0, agreeing, width

    return max(_SEPARATORS, key=merit)


def _reader(lines: Any, separator: str, **options: Any) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", **options)


def _loose_cells(line: str, separator: str) -> list[str]:
    return next(_reader([line[:100_000]], separator))


def _rows(path: Path, lines: Iterator[str], number: int, separator: str) -> Iterator[Row]:
    """Rows with the line on which each starts, the header first. No quote may swallow other rows."""
    taken: list[str] = []  # the lines of the row being read
    returned: deque[str] = deque()

    def feed() -> Iterator[str]:
        while (line := returned.popleft() if returned else next(lines, None)) is not None:
            taken.append(line)
            yield line + "\n"

    reader = _reader(feed(), separator, strict=True)
    width = 0
    while True:
        try:
            cells = next(reader, None)
            if cells is None:
                return
            if len(taken) > 1 and width and _swallows_rows(taken, cells, separator, width):
                raise csv.Error("rows inside a quote")
        except csv.Error as error:
            cells = _mended(taken[0], separator, width)
            if cells is None:
                if "field limit" in str(error):
                    raise limits.field_too_long(f"{path}, line {number}") from error
                raise FairtellError(
                    f"{path}, line {number}: a quote is not closed where its cell ends; close it and write "
                    'quotes inside a cell as "", or copy the file again if it was cut short'
                ) from error
            returned.extendleft(reversed(taken[1:]))
            del taken[1:]
            reader = _reader(feed(), separator, strict=True)
        width = width or len(cells)
        yield number, cells
        number += len(taken)
        taken.clear()


def _swallows_rows(lines: Sequence[str], cells: Sequence[str], separator: str, width: int) -> bool:
    """Whether a row of several lines is really several rows, joined by two stray quotes."""
    if lines[0].count(separator) < width - 1:
        return False
    numeric = [index for index, cell in enumerate(cells[:width]) if _NUMBER.fullmatch(cell)]
    following = next((line for line in lines[1:] if line.strip()), "").split(separator)
    return bool(numeric) and len(following) >= width and all(_NUMBER.fullmatch(following[i]) for i in numeric)


def _mended(line: str, separator: str, width: int) -> list[str] | None:
    """The cells of a line that breaks the quoting rules in a usual way, if it is a whole row."""
    mark = re.escape(separator)
    unpadded = re.sub(f'" +(?={mark}|$)', '"', line)
    for attempt in (unpadded, unpadded.replace('\\"', '""')):
        try:
            cells = next(_reader([attempt], separator, strict=True))
        except csv.Error:
            continue
        if len(cells) == width or not width:
            return cells
    # Many TSV writers never quote, so there a quote is a character like any other.
    cells = line.split(separator)
    literal = separator == "\t" or all(cell.count('"') % 2 == 0 for cell in cells)
    fits = len(cells) == width and max(map(len, cells)) <= limits.MAX_FIELD_CHARS
    return [re.sub(r'^ *"(.*)" *$', r"\1", cell) for cell in cells] if literal and fits else None
