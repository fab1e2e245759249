"""CSV files that are safe to open in a spreadsheet and read back unchanged."""

import csv
import re
from collections.abc import Collection, Iterable
from pathlib import Path

import pandas as pd

from fairtell.errors import FairtellError
from fairtell.files import atomic

NUMBER_COLUMNS = ("review", "rating", "predicted_rating", "time", "item_propensity", "feature_propensity")

_ROWS_AT_ONCE = 50_000

# A leading apostrophe makes a spreadsheet show the cell as text. Cells that already look
# escaped get one more, so that reading can always take exactly one off.
FORMULA = re.compile(r"'*[=+\-@\t\r]")


def _escape(cell: object) -> object:
    return "'" + cell if isinstance(cell, str) and FORMULA.match(cell) else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def write_csv(table: pd.DataFrame | Iterable[pd.DataFrame], path: Path) -> None:
    """Write a frame, or its parts, atomically and without its index. No text cell can run as a formula."""
    parts = table
    if isinstance(table, pd.DataFrame):
        parts = (table.iloc[at : at + _ROWS_AT_ONCE] for at in range(0, max(len(table), 1), _ROWS_AT_ONCE))
    with atomic(Path(path)) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        for at, part in enumerate(parts):
            _escaped(part).to_csv(
                stream, header=at == 0, index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
            )


def _escaped(frame: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            _escape(name): column
            if pd.api.types.is_numeric_dtype(column)
            else pd.Series([_escape(cell) for cell in column.tolist()], index=column.index, dtype=object)
            for name, column in frame.items()
        }
    )


def read_csv(path: Path, numbers: Collection[str] = NUMBER_COLUMNS) -> pd.DataFrame:
    """Undo `write_csv`. Columns named in `numbers` are numbers; all others are text, so `007` stays."""
    try:
        options = {"dtype": object, "na_filter": False, "encoding": "utf-8-sig"}
        with pd.read_csv(path, chunksize=_ROWS_AT_ONCE, **options) as chunks:
            frame = pd.concat([_typed(chunk, numbers) for chunk in chunks], ignore_index=True)
    except OSError as error:
        raise FairtellError(f"cannot read {path}: {error.strerror or error}") from error
    except (ValueError, OverflowError) as error:
        cause = " ".join(str(error).split())
        raise FairtellError(f"{path} is not a table that fairtell wrote ({cause}). Write it again") from error
    return frame


def _typed(chunk: pd.DataFrame, numbers: Collection[str]) -> pd.DataFrame:
    columns = {}
    for title, column in chunk.items():
        name, cells = unescape(title), column.tolist()
        if name not in numbers:
            columns[name] = pd.Series([unescape(cell) for cell in cells], dtype=str)
        elif all(cell.isdigit() for cell in cells):
            columns[name] = pd.Series([int(cell) for cell in cells], dtype="int64")
        else:
            columns[name] = pd.Series([float(cell or "nan") for cell in cells], dtype="float64")
    return pd.DataFrame(columns)
