"""Telling a file's format from its content, whatever it is called."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd

from fairtell.config import Config
from fairtell.data.reading import extras, streams
from fairtell.data.reading.delimited import open_delimited
from fairtell.data.reading.json_values import json_values
from fairtell.data.reading.names import Known
from fairtell.data.reading.records import SNAP_FIELD, record_table, snap_blocks
from fairtell.data.reading.table import PART, Row, Table, cell_text
from fairtell.data.tables import unescape
from fairtell.errors import FairtellError

_OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"
_HEAD_LINES = 1000


def open_table(path: Path, config: Config) -> Table:
    known, start = Known(config), streams.magic(path)
    if start.startswith(b"PAR1"):
        return extras.open_parquet(path, config.max_input_gb)
    if start.startswith(streams.ZIP_MAGIC) and extras.is_workbook(path):
        return extras.open_workbook(path, config.max_input_gb, known)
    if start.startswith(_OLD_OFFICE_MAGIC):
        raise FairtellError(f"{path} is an old or password-protected Excel file; save it as .xlsx or CSV")
    text = streams.open_text(path, config.encoding, config.max_input_gb)
    head = "".join(islice(filter(str.strip, text.pieces(10_000)), _HEAD_LINES))
    if values := json_values(text, head):
        table = record_table(path, *values, known)
    elif SNAP_FIELD.match(head):
        table = record_table(path, snap_blocks(text), "line", known)
    else:
        table = open_delimited(text, head, config.separator, known)
    if not config.encoding and text.encoding.endswith("1252") and not text.content.isascii():
        table.notes.append(
            f"{path.name} is not UTF-8 and was read as Windows-1252; if letters look wrong, "
            "set --encoding or save it as UTF-8"
        )
    return table


def join_tables(folder: Path, parts: dict[Path, dict[str, str]], config: Config) -> Table:
    """The rows of several files, each with the cells that its file's name stands for."""

    def rows() -> Iterator[Row]:
        for index, (path, cells) in enumerate(parts.items()):
            part = open_table(path, config)
            if "sco" in part.header:  # the USER release, whose text is word ids
                raise FairtellError(f"{folder} has split files but no reviews.pickle; put it beside them")
            joined.unit = part.unit
            yield from (
                (index * PART + n, row if isinstance(row, str) else row | cells) for n, row in part.rows
            )
            joined.notes += part.notes

    joined = Table(folder, [], rows(), parts=[path.name for path in parts])
    return joined


def read_table(path: Path, config: Config) -> pd.DataFrame:
    """Any table, with stripped text in every cell and column names in lower case.

    The index holds each row's line (or row, or record) number in the file, for messages. Blank rows
    and unnamed columns are left out; a broken row is an error.
    """
    table = open_table(path, config)
    numbers, rows = [], []
    for number, cells in table.rows:
        if not isinstance(cells, str):
            numbers.append(number)
            rows.append(cells)
        elif cells not in ("repeated header", "above the header"):
            raise FairtellError(f"{table.place(number)}: {cells}; correct that row's quotes and separators")
    names = table.header + list({name: 0 for row in rows for name in row if name not in table.header})
    # Our predictions and prepared splits have an apostrophe before cells that could run as formulas.
    ours = "predicted_rating" in names or {"mention", "sentence"} <= {*names}
    columns: dict[str, list[str]] = {}
    for name in filter(None, names):
        if (title := name.strip().lower()) in columns:
            raise FairtellError(f"{path} has two columns called '{title}'; rename one")
        texts = (cell_text(row.get(name, "")) for row in rows)
        columns[title] = [(unescape(text) if ours else text).strip() for text in texts]
    return pd.DataFrame(columns, index=numbers, dtype=object)
