"""What every file format is read into, and how its header is found."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from fairtell.data.reading import limits
from fairtell.data.reading.names import name_key
from fairtell.errors import FairtellError

HEADER_SEARCH_ROWS = 100

# A row's number in the file, and its cells; or, in their place, the reason why it has none.
Row = tuple[int, Sequence[Any] | str]


@dataclass
class Table:
    """Rows that can be walked once. None is longer than `header`, which grows as JSON brings new keys."""

    path: Path
    header: list[str]
    rows: Iterator[Row]
    unit: str = "line"
    notes: list[str] = field(default_factory=list)

    def place(self, number: int) -> str:
        return f"{self.path}, {self.unit} {number}"


def cell_text(value: Any) -> str:
    """A typed cell as a CSV file would hold it."""
    if isinstance(value, str):
        if not value.isascii():
            # JSON may hold half of a surrogate pair, which no output file could take.
            value = value.encode("utf-8", "replace").decode().replace("\xa0", " ")
        return value.replace("\0", "")
    if value is None or value != value:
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


def known_count(cells: Sequence[str], known: set[str]) -> int:
    return len(known.intersection(name_key(cell) for cell in cells if len(cell) < 200))


def find_header(rows: Sequence[Sequence[str]], known: set[str]) -> int:
    """The header's index among a file's first rows, below any title."""
    scores = [known_count(row, known) for row in rows]
    widths = [filled(row) for row in rows]
    if max(scores) >= min(2, max(widths)):
        return scores.index(max(scores))
    usual = Counter(width for width in widths if width).most_common()
    needed = max(usual, key=lambda pair: pair[::-1])[0]
    return next(index for index, width in enumerate(widths) if width >= needed)


def table_below(path: Path, names: Sequence[str], rows: Iterator[Row], unit: str) -> Table:
    """The table of a CSV file or a sheet, whose rows may be blank or overrun the header."""
    header = [" ".join(name.split()) for name in names]
    check_width(path, header)
    return Table(path, header, _fitted(rows, header), unit)


def check_width(path: Path, header: Sequence[str]) -> None:
    if len(header) > limits.MAX_COLUMNS:
        raise FairtellError(f"{path} has over {limits.MAX_COLUMNS:,} columns; write one review per row")


def _fitted(rows: Iterator[Row], header: list[str]) -> Iterator[Row]:
    width = len(header)
    for number, cells in rows:
        if not any(map(str.strip, cells)) or (len(cells) == 1 and cells[0] == "```"):  # a pasted code block
            continue
        if len(cells) > width and filled(cells[width:]):
            yield number, "more cells than the header"
        elif cells[0].strip() == header[0] and [cell.strip() for cell in cells[:width]] == header:
            yield number, "repeated header"
        else:
            yield number, cells[:width]


def no_rows(path: Path) -> FairtellError:
    return FairtellError(f"{path} is empty; it needs a header and at least one row")
