"""Any file as rows of named cells. Its content tells its format, whatever it is called."""

import csv
import importlib
import io
import re
import uuid
import warnings
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd

from fairtell.config import Config
from fairtell.errors import FairtellError
from fairtell.reading.columns import CORE, NUMBER, Known, name_key
from fairtell.reading.records import Numbered, find_records, rows_in
from fairtell.reading.text import BLOCK, MAX_RECORD_CHARS, ZIP_MAGIC, Text, check_size, magic

PART = 10**12  # in a table joined from several files, row n of file k has the number k * PART + n
_MAX_COLUMNS = 20_000
_HEADER_SEARCH_ROWS = 100
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
# A quote that no CSV writer leaves, or the header of Amazon's TSV files, which never quote.
_NEVER_QUOTED = re.compile(r'[^\t"]"[^\t"\n]|^marketplace\tcustomer_id\t')
_STARS = re.compile(r"[\d.,★☆]{1,5}( ?/ ?\d+)?")
_CURES = {
    "a row stands above the header": "move it below, or delete it if it is a title",
    "more cells than the header": "put quotes around text that holds the separator, or name the column",
    "too few cells": "put quotes around text that holds a line break, or delete the line",
}

# A row's number in the file, and its cells by column. A repeated header has none.
Row = tuple[int, dict[str, Any] | None]
Grid = Iterator[tuple[int, list[str]]]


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


def open_table(path: Path, config: Config, more_roles: Iterable[str] = (), flagged: bool = True) -> Table:
    """`flagged` is whether --encoding and --separator describe this file."""
    known, start = Known(config, more_roles), magic(path)
    if start.startswith(b"PAR1"):
        return _open_parquet(path, config.max_input_gb)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise FairtellError(f"{path} is an old or password-protected Excel file; save it as .xlsx or CSV")
    if start.startswith(ZIP_MAGIC):
        with _damage_named(path, "zip or Excel"), zipfile.ZipFile(path) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
        if "xl/workbook.xml" in sizes:
            check_size(path, sum(sizes.values()), path.stat().st_size, config.max_input_gb)
            return _open_workbook(path, known)
    text = Text(path, config.encoding if flagged else None, config.max_input_gb)
    head = "".join(islice(filter(str.strip, text.pieces(10_000)), 1000))
    if records := find_records(text, head):
        return record_table(path, *records, known)
    return _open_delimited(text, head, config.separator * flagged, known)


def cell_text(value: Any) -> str:
    """A typed cell as a CSV file would hold it."""
    if isinstance(value, str):
        if not value.isascii():
            # JSON may hold half of a surrogate pair, which no output file could take.
            value = value.encode("utf-8", "replace").decode().replace("\xa0", " ")
        return value.replace("\0", "")
    if isinstance(value, bytes):
        # Binary ids are spelt in hexadecimal, since decoding or trimming them would make some equal.
        text = value.decode("utf-8", "replace")
        if re.search(r"[\0-\x08\x0e-\x1f\ufffd]", text) or (len(value) <= 16 and text != text.strip()):
            return str(uuid.UUID(bytes=value)) if len(value) == 16 else f"0x{value.hex()}"
        return text
    if pd.isna(value) is True:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return value.isoformat() if isinstance(value, date) else str(value)


def no_rows(path: Path) -> FairtellError:
    return FairtellError(f"{path} has no rows; it needs a header and at least one row below it")


def record_table(path: Path, records: Numbered, unit: str, known: Known) -> Table:
    return Table(path, [], rows_in(path, records, unit, known), unit)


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


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _find_header(rows: Sequence[Sequence[str]], known: Known) -> int:
    """The header's index among a file's first rows, below any title."""
    widths, scores = [*map(_filled, rows)], [*map(known.score, rows)]
    if max(scores) >= min(2, max(widths)):
        return scores.index(max(scores))
    usual = sorted(widths)[len(widths) // 2]
    return next(index for index, width in enumerate(widths) if width > usual / 2)


def _is_fragment(cells: list[str], header: list[str], known: Known) -> bool:
    """Whether a line of a review log is words that end before its user, item and rating are all given."""
    roles = known.roles(header) if len(cells) < len(header) else set()
    is_log = roles > {"user", "item"} and not roles.isdisjoint(("rating", "text"))
    is_short = is_log and bool(roles.intersection(CORE) - known.roles(header[: len(cells)]))
    return is_short and (len(cells) == 1 or " " in "".join(cells))


def _grid_table(path: Path, grid: Grid, known: Known, unit: str) -> Table:
    """The table in the numbered rows of a CSV file or a sheet."""
    rows = (row for row in grid if any(map(str.strip, row[1])))
    if not (top := list(islice(rows, _HEADER_SEARCH_ROWS))):
        raise no_rows(path)
    start = _find_header([cells for _, cells in top], known)
    titles = [" ".join(name.split()) for name in top[start][1]]
    # A spreadsheet pads the header to its widest row, which would hide the rest of a text that spilt over.
    while unit == "line" and not titles[-1] and "text" in known.roles(titles):
        titles.pop()

    def fault(number: int, name: str) -> FairtellError:
        return FairtellError(f"{path}, {unit} {number}: {name}; {_CURES[name]}")

    def named(header: list[str]) -> Iterator[Row]:
        for number, cells in top[:start]:
            stars = [
                cell for name, cell in zip(header, cells, strict=False) if "rating" in known.roles([name])
            ]
            is_title = stars and not any(_STARS.fullmatch(cell.strip()) for cell in stars)
            if len(cells) >= len(header) and _filled(cells) > 2 and not is_title:
                raise fault(number, "a row stands above the header")
        spellings, needed = {name_key(name): name for name in header}, max(2, known.score(header))
        loose = 0  # a line of one cell, which is a footer or a further title if no row follows it
        for number, cells in chain(top[start + 1 :], rows):
            # Joined files bring their own headers, perhaps with other columns. A rating rules a header out.
            if not any(map(NUMBER.fullmatch, cells)) and (cells == header or known.score(cells) >= needed):
                header, loose = [spellings.get(name_key(name), name.strip()) for name in cells], 0
                yield number, None
            elif len(cells) > len(header) and _filled(cells[len(header) :]):
                raise fault(number, "more cells than the header")
            elif cells == ["```"]:  # the end of a pasted code block
                continue
            elif (short := unit == "line" and _is_fragment(cells, header, known)) and len(cells) == 1:
                loose = loose or number
                yield number, {}
            elif short or loose:
                raise fault(loose or number, "too few cells")
            else:
                yield number, dict(zip(header, cells, strict=False))

    return Table(path, titles, named(titles), unit)


def _open_delimited(text: Text, head: str, separator: str, known: Known) -> Table:
    """CSV and its relatives. What the csv module accepts is taken as written."""
    csv.field_size_limit(MAX_RECORD_CHARS)
    if hint := re.match(r'\s*"?sep=(.)"?\W*\n', head, re.IGNORECASE):  # Excel's own convention
        separator = separator or hint[1]
    separator = _SEPARATOR_NAMES.get(separator.lower(), separator)
    if separator in ("", "::") and re.match(r"[\w.-]+(::[\w.-]+)+$", head, re.MULTILINE):  # MovieLens
        rows = ((number, line.rstrip("\n").split("::")) for number, line in enumerate(text, 1))
        return _grid_table(text.path, rows, known, "line")
    if len(separator) > 1 or separator in ('"', "\r", "\n"):
        raise FairtellError(f"--separator {separator!r} is not usable; give one character, or the word tab")
    _, separator, width = max((_sniff(head, mark, known) for mark in separator or ",\t;|"), key=itemgetter(0))
    notes: list[str] = []
    table = _grid_table(text.path, _csv_rows(text, separator, width, notes), known, "line")
    table.notes = notes
    return table


def _reader(lines: Iterable[str], separator: str, strict: bool = True) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)


def _sniff(head: str, separator: str, known: Known) -> tuple[tuple[int, ...], str, int]:
    """A separator's merit, itself, and the header's width. The best one cuts every row alike, or else
    reveals known column names, or else cuts the most rows as it cuts the header."""
    reader = _reader(re.findall(r".*\n?", head[:BLOCK]), separator, strict=False)
    rows = list(islice(filter(_filled, reader), _HEADER_SEARCH_ROWS)) or [["?"]]
    header = rows[_find_header(rows, known)]
    alike = sum(len(row) == len(header) > 1 for row in rows)
    return (alike == len(rows), max(1, known.score(header)), alike, len(header)), separator, len(header)


def _csv_rows(text: Text, separator: str, width: int, notes: list[str]) -> Grid:
    """Rows with the line on which each starts. After a row that breaks the rules, reading starts afresh."""
    lines, number, in_title = iter(text), 1, True
    taken: list[str] = []  # the lines of the row being read
    returned: deque[str] = deque()
    never_quoted = cache(lambda: separator == "\t" and any(map(_NEVER_QUOTED.search, text)))

    def feed() -> Iterator[str]:
        while (line := returned.popleft() if returned else next(lines, None)) is not None:
            unquoted = line.split('"')[bool(taken) :: 2] if len(line) > _MAX_COLUMNS else ()
            if unquoted and sum(part.count(separator) for part in unquoted) >= _MAX_COLUMNS:
                raise FairtellError(
                    f"{text.path}, line {number}: over {_MAX_COLUMNS:,} columns; put text in quotes"
                )
            taken.append(line)
            yield line

    def like_a_row(line: str) -> bool:
        cells = line.rstrip("\n").split(separator)
        return len(cells) == width > 2 and any(cell.replace(".", "", 1).isdigit() for cell in cells)

    reader = _reader(feed(), separator)
    while True:
        try:
            if (cells := next(reader, None)) is None:
                return
            if len(taken) > 1 and all(like_a_row(line) for line in taken if line != "\n"):
                if never_quoted():
                    raise csv.Error("two stray quotes")
                if not any("quoted cell" in note for note in notes):
                    notes.append(f"the quoted cell at line {number} holds lines like rows; they are its text")
        except csv.Error as error:
            cells = _mended(taken[0].rstrip("\n"), separator, width) or ([] if in_title else None)
            if cells is None:
                raise FairtellError(
                    f"{text.path}, line {number}: a quote is not closed where its cell ends; close it and "
                    'write quotes inside a cell as "", or copy the file again if it was cut short'
                ) from error
            returned.extendleft(reversed(taken[1:]))
            del taken[1:]
            reader = _reader(feed(), separator)
        yield number, cells
        number, in_title = number + len(taken), in_title and len(cells) < width
        taken.clear()


def _mended(line: str, separator: str, width: int) -> list[str] | None:
    """The cells of a line with padded, backslashed or literal quotes, if it is a whole row."""
    unpadded = re.sub(f'" +(?={re.escape(separator)}|$)', '"', line)
    for attempt in (unpadded, unpadded.replace('\\"', '""')):
        with suppress(csv.Error):
            if len(cells := next(_reader([attempt], separator))) == width:
                return cells
    cells = line.split(separator)
    fits = len(cells) == width and (separator == "\t" or all(cell.count('"') % 2 == 0 for cell in cells))
    return [re.sub(r'^ *"(.*)" *$', r"\1", cell) for cell in cells] if fits else None


def _library(module: str, extra: str, path: Path) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise FairtellError(
            f'reading {path} needs the {extra} extra ({error}); pip install ".[{extra}]", or use CSV'
        ) from error


@contextmanager
def _damage_named(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # both libraries raise a dozen unrelated types on a damaged file
        cause = " ".join(str(error).split())[:120]
        raise FairtellError(f"{path} is not a sound {kind} file ({cause}); export it again") from error


def _open_parquet(path: Path, max_gb: float) -> Table:
    parquet, arrow = (_library(name, "parquet", path) for name in ("pyarrow.parquet", "pyarrow"))
    with _damage_named(path, "Parquet"):
        source = parquet.ParquetFile(path)
        unpacked = sum(source.metadata.row_group(n).total_byte_size for n in range(source.num_row_groups))
        header = source.schema_arrow.empty_table().flatten().column_names
    check_size(path, unpacked, path.stat().st_size, max_gb)

    def frames() -> Iterator[Any]:
        with _damage_named(path, "Parquet"), source:
            for batch in source.iter_batches(batch_size=10_000):
                flat = arrow.Table.from_batches([batch]).flatten()
                yield flat.to_pandas(integer_object_nulls=True, ignore_metadata=True)

    return frame_table(path, frames(), header)


def _open_workbook(path: Path, known: Known) -> Table:
    """The sheet whose header has the most known names; visible sheets and earlier ones win ties."""
    openpyxl = _library("openpyxl", "excel", path)
    with _damage_named(path, "Excel"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and other things that are not read
        # Given a path, openpyxl would judge the file by its name.
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)

    def grid(sheet: Any, width: int | None = None) -> Grid:
        with _damage_named(path, "Excel"):
            sheet.reset_dimensions()  # some writers record a wrong size, which would hide rows
            for number, cells in enumerate(sheet.iter_rows(), 1):
                yield number, [_shown_text(cell) for cell in cells[:width]]

    sheets = [sheet for sheet in book.worksheets if any(_filled(cells) for _, cells in grid(sheet))]
    if not (headers := {sheet: _grid_table(path, grid(sheet), known, "row").header for sheet in sheets}):
        raise no_rows(path)
    merits = {
        sheet: (known.score(header), sheet.sheet_state == "visible", len(known.roles(header)))
        for sheet, header in headers.items()
    }
    best = max(merits, key=merits.__getitem__)
    twins = [
        sheet.title
        for sheet, merit in merits.items()
        if merit == merits[best] or (merit[1] and known.roles(headers[sheet]) >= {"user", "item"})
    ]
    if merits[best][0] > 1 and len(twins) > 1:
        raise FairtellError(
            f"{path} has such columns on several sheets ({', '.join(twins)}); "
            "put all rows on one sheet, or save the right one as CSV"
        )
    # On a sheet, cells right of the header are side notes and not a sign of shifted columns.
    table = _grid_table(path, grid(best, len(headers[best])), known, "row")
    if len(merits) > 1:
        table.notes.append(f"of the sheets in {path.name}, only '{best.title}' was read")
    return table


def _shown_text(cell: Any) -> str:
    if cell.data_type == "e":  # such as #N/A
        return ""
    text = cell_text(cell.value)
    if text.isdigit() and cell.data_type == "n" and re.fullmatch("00+", cell.number_format or ""):
        return text.zfill(len(cell.number_format))  # the id 007, stored as 7 and shown padded
    return text.replace("_x000D_", "").replace("\r\n", "\n")
