"""Parquet and Excel, whose libraries are optional."""

import importlib
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fairtell.data.reading import limits
from fairtell.data.reading.names import Known
from fairtell.data.reading.table import Table, cell_text, frame_table, grid_table, no_rows
from fairtell.errors import FairtellError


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
    except FairtellError:
        raise
    except Exception as error:  # both libraries raise a dozen unrelated types on a damaged file
        cause = " ".join(str(error).split())[:120]
        raise FairtellError(
            f"{path} is not a sound {kind} file ({cause}); copy or export it again"
        ) from error


def open_parquet(path: Path, max_gb: float) -> Table:
    parquet = _library("pyarrow.parquet", "parquet", path)
    with _damage_named(path, "Parquet"):
        source = parquet.ParquetFile(path)
        groups = map(source.metadata.row_group, range(source.num_row_groups))
        limits.check_size(path, sum(group.total_byte_size for group in groups), path.stat().st_size, max_gb)
        header = source.schema_arrow.empty_table().flatten().column_names

    def frames() -> Iterator[Any]:
        with _damage_named(path, "Parquet"), source:
            for batch in source.iter_batches(batch_size=10_000):
                flat = _library("pyarrow", "parquet", path).Table.from_batches([batch]).flatten()
                yield flat.to_pandas(integer_object_nulls=True, ignore_metadata=True)

    return frame_table(path, frames(), header)


def is_workbook(path: Path) -> bool:
    with _damage_named(path, "zip or Excel"), zipfile.ZipFile(path) as archive:
        return "xl/workbook.xml" in archive.namelist()


def open_workbook(path: Path, max_gb: float, known: Known) -> Table:
    """The sheet whose header has the most known names; visible sheets and earlier ones win ties."""
    openpyxl = _library("openpyxl", "excel", path)
    with _damage_named(path, "Excel"):
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_size(path, unpacked, path.stat().st_size, max_gb)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and other things that are not read
            # Given a path, openpyxl would judge the file by its name.
            content = io.BytesIO(path.read_bytes())
            book = openpyxl.load_workbook(content, read_only=True, data_only=True)
    sheets = []
    for sheet in book.worksheets:
        if any(any(cells) for _, cells in _sheet_rows(path, sheet)):
            table = grid_table(path, _sheet_rows(path, sheet), known, "row")
            sheets.append(((known.score(table.header), sheet.sheet_state == "visible"), sheet, table.header))
    if not sheets:
        raise no_rows(path)
    merit, best, header = max(sheets, key=lambda entry: (entry[0], len(known.roles(entry[2]))))
    twins = [s.title for m, s, names in sheets if m == merit and known.roles(names) == known.roles(header)]
    if merit[0] > 1 and len(twins) > 1:
        raise FairtellError(
            f"{path} has such columns on several sheets ({', '.join(twins)}); "
            "put all rows on one sheet, or save the right one as CSV"
        )
    # On a sheet, cells right of the header are side notes and not a sign of shifted columns.
    table = grid_table(
        path, ((n, cells[: len(header)]) for n, cells in _sheet_rows(path, best)), known, "row"
    )
    if len(sheets) > 1:
        table.notes.append(f"of the sheets in {path.name}, only '{best.title}' was read")
    return table


def _sheet_rows(path: Path, sheet: Any) -> Iterator[tuple[int, list[str]]]:
    with _damage_named(path, "Excel"):
        sheet.reset_dimensions()  # some writers record a wrong size, which would hide rows
        for number, cells in enumerate(sheet.iter_rows(), 1):
            yield number, [_shown_text(cell) for cell in cells]


def _shown_text(cell: Any) -> str:
    if cell.data_type == "e":  # such as #N/A
        return ""
    text = cell_text(cell.value)
    if text.isdigit() and cell.data_type == "n" and re.fullmatch("00+", cell.number_format or ""):
        return text.zfill(len(cell.number_format))  # the id 007, stored as 7 and shown padded
    return text.replace("_x000D_", "").replace("\r\n", "\n")
