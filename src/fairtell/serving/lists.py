"""Answers as tables, for a site that serves them with no model at all."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from fairtell.data.tables import FORMULA
from fairtell.errors import FairtellError
from fairtell.files import atomic
from fairtell.reading.text import excerpt
from fairtell.serving.schema import Answer, Description, Reason

# Of an id. A sign before a number, or before one word that starts with a digit as in -7b, computes nothing.
RUNS_AS_FORMULA = re.compile(r"(?![+-](?:\d[\w.]*)?\Z)[=+\-@\t\r]")

_ROWS_AT_ONCE = 50_000
_REASON = ["text", "feature", "support", "against", "quote"]
_BECAUSE = ["because_item", "because_name", "because_feature"]
_IDS = ("user", "item", "because_item")
_NUMBERS = {"score": "Float64", "rating": "Float64"}
_NUMBERS |= dict.fromkeys(("rank", "reviewers", "support", "against"), "Int64")


def recommendations(found: Iterable[list[Answer]]) -> Iterator[pd.DataFrame]:
    def rows() -> Iterator[tuple[Any, ...]]:
        for answers in found:
            for rank, one in enumerate(answers, 1):
                why: Any = one["because"] or {}
                cause = *((why.get(key) or [None])[0] for key in ("items", "names")), why.get("feature")
                listed = one["user"], rank, one["item"], one["name"], one["score"], one["rating"]
                yield *listed, *_cells(one), one["reason"], *cause

    return _frames(rows(), ["user", "rank", "item", "name", "score", "rating", *_REASON, "reason", *_BECAUSE])


def pros_and_cons(described: Iterable[Description]) -> Iterator[pd.DataFrame]:
    rows = (
        (one["item"], one["name"], one["reviewers"], side, rank, *_cells(reason))
        for one in described
        for side, reasons in (("pro", one["pros"]), ("con", one["cons"]))
        for rank, reason in enumerate(reasons, 1)
    )
    return _frames(rows, ["item", "name", "reviewers", "side", "rank", *_REASON])


def _cells(reason: Reason) -> tuple[Any, ...]:
    quote = reason["evidence"][0]["quote"] if reason["evidence"] else None
    return reason["text"], reason["feature"], reason["support"], reason["against"], quote


def _frames(rows: Iterator[tuple[Any, ...]], columns: list[str]) -> Iterator[pd.DataFrame]:
    """At least one, so that an empty table has its columns."""
    size, types = _ROWS_AT_ONCE, {name: _NUMBERS.get(name, "string") for name in columns}
    while size == _ROWS_AT_ONCE:
        frame = pd.DataFrame(list(islice(rows, size)), columns=columns, dtype=object).astype(types)
        size = len(frame)
        yield frame


def check_destination(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in (".csv", ".parquet") or path.is_dir():
        raise FairtellError(f"--output_path {path} must name a .csv or a .parquet file")
    if path.suffix.lower() == ".parquet" and not find_spec("pyarrow"):
        raise FairtellError('Parquet needs the parquet extra: run pip install ".[parquet]" in the checkout')
    if path.exists() and not overwrite:
        raise FairtellError(f"{path} exists. Choose another --output_path, or add --overwrite true")


def write_table(frames: Iterator[pd.DataFrame], path: Path) -> int:
    """Returns the number of rows."""
    rows = 0
    with atomic(path) as scratch, ExitStack() as opened:
        for at, frame in enumerate(frames):
            rows += len(frame)
            if path.suffix.lower() == ".csv":
                options = {"index": False, "quoting": csv.QUOTE_NONNUMERIC, "lineterminator": "\n"}
                _for_spreadsheets(frame, path).to_csv(scratch, mode="a", header=not at, **options)
                continue
            import pyarrow.parquet

            table = pyarrow.Table.from_pandas(frame, preserve_index=False)
            if not at:
                writer = opened.enter_context(pyarrow.parquet.ParquetWriter(scratch, table.schema))
            writer.write_table(table)
    return rows


def _for_spreadsheets(frame: pd.DataFrame, path: Path) -> pd.DataFrame:
    """An apostrophe keeps text from running as a formula. An id with one would no longer join the shop's."""
    for name, cells in frame.select_dtypes("string").items():
        if name not in _IDS:
            frame[name] = cells.mask(cells.str.match(FORMULA.pattern, na=False), "'" + cells)
        elif unsafe := next(filter(RUNS_AS_FORMULA.match, cells.dropna()), None):
            raise FairtellError(
                f"a spreadsheet would run the id '{excerpt(unsafe)}' as a formula, so {path} is not written. "
                "Parquet holds every id as it is: give --output_path a name that ends in .parquet"
            )
    return frame
