"""CSV and its relatives. What the csv module accepts is taken as written."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from operator import itemgetter

from fairtell.data.reading import limits
from fairtell.data.reading.names import Known
from fairtell.data.reading.streams import BLOCK, Text
from fairtell.data.reading.table import HEADER_SEARCH_ROWS, Table, filled, find_header, grid_table
from fairtell.errors import FairtellError

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
# A quote that no CSV writer leaves, or the header of Amazon's TSV files, which never quote.
_NEVER_QUOTED = re.compile(r'[^\t"]"[^\t"\n]|^marketplace\tcustomer_id\t')


def open_delimited(text: Text, head: str, separator: str, known: Known) -> Table:
    csv.field_size_limit(limits.MAX_FIELD_CHARS)
    if hint := re.match(r'\s*"?sep=(.)"?\W*\n', head, re.IGNORECASE):  # Excel's own convention
        separator = separator or hint[1]
    separator = _SEPARATOR_NAMES.get(separator.lower(), separator)
    if len(separator) > 1 or separator in ('"', "\r", "\n"):
        raise FairtellError(f"--separator {separator!r} is not usable; give one character, or the word tab")
    _, separator, width = max((_sniff(head, mark, known) for mark in separator or ",\t;|"), key=itemgetter(0))
    notes: list[str] = []
    table = grid_table(text.path, _rows(text, separator, width, notes), known, "line")
    table.notes = notes
    return table


def _reader(lines: Iterable[str], separator: str, strict: bool = True) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)


def _sniff(head: str, separator: str, known: Known) -> tuple[tuple[int, ...], str, int]:
    """A separator's merit, itself, and the header's width. The best one cuts every row alike, or else
    reveals known column names, or else cuts the most rows as it cuts the header."""
    reader = _reader(re.findall(r".*\n?", head[:BLOCK]), separator, strict=False)
    rows = list(islice(filter(filled, reader), HEADER_SEARCH_ROWS)) or [["?"]]
    header = rows[find_header(rows, known)]
    alike = sum(len(row) == len(header) > 1 for row in rows)
    return (alike == len(rows), max(1, known.score(header)), alike, len(header)), separator, len(header)


def _rows(text: Text, separator: str, width: int, notes: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Rows with the line on which each starts. After a row that breaks the rules, reading starts afresh."""
    lines, number, in_title = iter(text), 1, True
    taken: list[str] = []  # the lines of the row being read
    returned: deque[str] = deque()
    never_quoted = cache(lambda: separator == "\t" and any(map(_NEVER_QUOTED.search, text)))

    def feed() -> Iterator[str]:
        while (line := returned.popleft() if returned else next(lines, None)) is not None:
            if len(line) > limits.MAX_COLUMNS:
                unquoted = line.split('"')[bool(taken) :: 2]
                if sum(part.count(separator) for part in unquoted) >= limits.MAX_COLUMNS:
                    raise limits.too_wide(f"{text.path}, line {number}")
            taken.append(line)
            yield line

    reader = _reader(feed(), separator)
    while True:
        try:
            if (cells := next(reader, None)) is None:
                return
            if len(taken) > 1 and all(_like_a_row(line, separator, width) for line in taken if line != "\n"):
                if never_quoted():
                    raise csv.Error("two stray quotes")
                if not any("quoted cell" in note for note in notes):
                    notes.append(f"the quoted cell at line {number} holds lines like rows; they are its text")
        except csv.Error as error:
            cells = _mended(taken[0].rstrip("\n"), separator, width) or ([] if in_title else None)
            if cells is None:
                if "field limit" in str(error):
                    raise limits.field_too_long(f"{text.path}, line {number}") from error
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


def _like_a_row(line: str, separator: str, width: int) -> bool:
    cells = line.rstrip("\n").split(separator)
    return len(cells) == width > 2 and any(cell.replace(".", "", 1).isdigit() for cell in cells)


def _mended(line: str, separator: str, width: int) -> list[str] | None:
    """The cells of a line with padded, backslashed or literal quotes, if it is a whole row."""
    unpadded = re.sub(f'" +(?={re.escape(separator)}|$)', '"', line)
    for attempt in (unpadded, unpadded.replace('\\"', '""')):
        try:
            if len(cells := next(_reader([attempt], separator))) == width:
                return cells
        except csv.Error:
            continue
    cells = line.split(separator)
    literal = separator == "\t" or all(cell.count('"') % 2 == 0 for cell in cells)
    fits = len(cells) == width and max(map(len, cells)) <= limits.MAX_FIELD_CHARS
    return [re.sub(r'^ *"(.*)" *$', r"\1", cell) for cell in cells] if literal and fits else None
