"""What every file format is read into, and how its header is found."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from fairtell.data.reading import limits
from fairtell.data.reading.names import Known, name_key
from fairtell.errors import FairtellError

HEADER_SEARCH_ROWS = 100
_NUMBER = re.compile(r"[\d.,/-]+").fullmatch
PART = 10**12  # in a table joined from several files, row n of file k has the number k * PART + n

# A row's number in the file, and its cells by column; or, in their place, the reason why it has none.
Row = tuple[int, dict[str, Any] | str]


@dataclass
class Table:
    """Rows that can be walked once. JSON has no `header`, and any row may bring columns beyond it."""

    path: Path
    header: list[str]
    rows: Iterator[Row]
    unit: str = "line"
    notes: list[str] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)

    def where(self, number: int) -> str:
        return f"{self.unit} {number % PART}" + (f" of {self.parts[number // PART]}" if self.parts else "")

    def place(self, number: int) -> str:
        return f"{self.path}, {self.where(number)}"


def cell_text(value: Any) -> str:
    """A typed cell as a CSV file would hold it."""
    if isinstance(value, str):
        if not value.isascii():
            # JSON may hold half of a surrogate pair, which no output file could take.
            value = value.encode("utf-8", "replace").decode().replace("\xa0", " ")
        return value.replace("\0", "")
    if pd.isna(value) is True:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, date):
        return value.isoformat()
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)


def filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def find_header(rows: Sequence[Sequence[str]], known: Known) -> int:
    """The header's index among a file's first rows, below any title."""
    widths = [filled(row) for row in rows]
    scores = [known.score(row) for row in rows]
    if max(scores) >= min(2, max(widths)):
        return scores.index(max(scores))
    usual = sorted(widths)[len(widths) // 2]
    return next(index for index, width in enumerate(widths) if width > usual / 2)


def grid_table(path: Path, grid: Iterable[tuple[int, list[str]]], known: Known, unit: str) -> Table:
    """The table in the numbered rows of a CSV file or a sheet."""
    rows = (row for row in grid if any(map(str.strip, row[1])))
    if not (top := list(islice(rows, HEADER_SEARCH_ROWS))):
        raise no_rows(path)
    start = find_header([cells for _, cells in top], known)
    header = [" ".join(name.split()) for name in top[start][1]]
    if len(header) > limits.MAX_COLUMNS:
        raise limits.too_wide(f"{path}, {unit} {top[start][0]}")
    above = [(number, "above the header") for number, cells in top[:start] if filled(cells) > 2]
    return Table(path, header, chain(above, _named(chain(top[start + 1 :], rows), header, known)), unit)


def _named(rows: Iterable[tuple[int, list[str]]], header: list[str], known: Known) -> Iterator[Row]:
    spellings = {name_key(name): name for name in header}
    needed = max(2, known.score(header))
    for number, cells in rows:
        # Joined files bring their own headers, perhaps with other columns. A rating rules a header out.
        if not any(map(_NUMBER, cells)) and (cells == header or known.score(cells) >= needed):
            header = [spellings.get(name_key(name), name.strip()) for name in cells]
            yield number, "repeated header"
        elif len(cells) > len(header) and filled(cells[len(header) :]):
            yield number, "more cells than the header"
        elif not (len(cells) == 1 and cells[0] == "```"):  # the end of a pasted code block
            yield number, dict(zip(header, cells, strict=False))


def frame_table(path: Path, frames: Iterable[pd.DataFrame], header: Iterable[object]) -> Table:
    names = [str(name).strip() for name in header]

    def rows() -> Iterator[dict[str, Any]]:
        for frame in frames:
            # Widened to 64 bits, a 32-bit 4.1 would become 4.099999904632568.
            columns = [
                c.to_numpy().astype(str).astype(float) if c.dtype == "float32" else c
                for _, c in frame.items()
            ]
            yield from (dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True))

    return Table(path, names, enumerate(rows(), 1), "row")


def no_rows(path: Path) -> FairtellError:
    return FairtellError(f"{path} is empty; it needs a header and at least one row")
