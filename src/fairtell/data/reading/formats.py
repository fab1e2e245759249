"""Telling a file's format from its content, whatever it is called."""

from itertools import chain
from pathlib import Path

import pandas as pd

from fairtell.config import Config
from fairtell.data.reading import extras, streams
from fairtell.data.reading.delimited import open_delimited
from fairtell.data.reading.json_records import json_values, looks_like_json
from fairtell.data.reading.names import known_names
from fairtell.data.reading.records import record_table
from fairtell.data.reading.table import Table, cell_text
from fairtell.errors import FairtellError

_OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"


def open_table(path: Path, config: Config) -> Table:
    known = known_names(config)
    start = streams.magic(path)
    if start.startswith(b"PAR1"):
        return extras.open_parquet(path, config.max_input_gb)
    if start.startswith(streams.ZIP_MAGIC) and extras.is_workbook(path):
        return extras.open_workbook(path, config.max_input_gb, known)
    if start.startswith(_OLD_OFFICE_MAGIC):
        raise FairtellError(f"{path} is an old or password-protected Excel file; save it as .xlsx or CSV")
    notes: list[str] = []
    blocks = streams.text_blocks(path, config.encoding, config.max_input_gb, notes)
    head = next(blocks)
    if looks_like_json(head):
        table = record_table(path, *json_values(path, head, blocks), known)
    else:
        lines = streams.split_lines(path, chain([head], blocks))
        table = open_delimited(path, lines, config.separator, known)
    table.notes = notes  # the same list, since decoding may add to it until the last block
    return table


def read_table(path: Path, config: Config) -> pd.DataFrame:
    """Any table, with stripped text in every cell and column names in lower case.

    The index holds each row's line (or row, or record) number in the file, for messages. Blank rows
    and unnamed columns are left out; a broken row is an error.
    """
    table = open_table(path, config)
    numbers, rows = [], []
    for number, cells in table.rows:
        if cells == "repeated header":
            continue
        if isinstance(cells, str):
            raise FairtellError(f"{table.place(number)}: {cells}; correct that row's quotes and separators")
        numbers.append(number)
        rows.append([cell_text(cell).strip() for cell in cells])
    columns: dict[str, list[str]] = {}
    for index, name in enumerate(map(str.lower, table.header)):
        if name in columns:
            raise FairtellError(f"{path} has two columns called '{name}'; rename one")
        if name:
            columns[name] = [row[index] if index < len(row) else "" for row in rows]
    return pd.DataFrame(columns, index=numbers, dtype=object)
