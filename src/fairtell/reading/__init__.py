"""Users' files, folders and data frames, as a log of reviews or as a plain table."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from fairtell.config import Config
from fairtell.data.tables import unescape
from fairtell.errors import FairtellError
from fairtell.reading.cells import Precedent
from fairtell.reading.columns import (
    ALIASES,
    FILE_NAME,
    SPLITS,
    chosen_name,
    first_column,
    name_key,
    role_names,
)
from fairtell.reading.published import is_pickle, read_pickled
from fairtell.reading.reviews import ReviewLog, review_log
from fairtell.reading.tables import PART, Row, Table, cell_text, frame_table, open_table
from fairtell.reading.text import listing, magic, read_lines, unreadable
from fairtell.reading.values import bare_id, is_stranger

__all__ = ["ReviewLog", "is_stranger", "read_columns", "read_frame", "read_lines", "read_reviews"]

_PICKLE_NAME = "reviews.pickle"
_RELEASE_FILES = {"train": "train.csv", "valid": "valid.csv", "test": "test.csv"}
_INDEX_FILES = {"train": "train.index", "valid": "validation.index", "test": "test.index"}
_TABLES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".pickle", ".pkl", ".inter"}
_PACKED = {".gz", ".bz2", ".xz", ".zip"}

Parts = dict[Path, dict[str, str]]  # files, and the cells that their names stand for


def read_reviews(path: Path, config: Config, precedent: Precedent | None = None) -> ReviewLog:
    (first, cells), *others = (parts := source_files(path, config)).items()
    if not cells and is_pickle(first):
        return read_pickled(first, {cells["split"]: file for file, cells in others}, config, precedent)
    return review_log(_joined(path, parts, config) if cells else open_table(first, config), config, precedent)


def read_frame(frame: pd.DataFrame, config: Config, precedent: Precedent | None = None) -> ReviewLog:
    """As `read_reviews` would read the frame from a file. Messages count its rows from 1."""
    frame = _with_index(frame)
    return review_log(frame_table(Path("the data frame"), [frame], frame.columns), config, precedent)


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Its named levels become columns. Row numbers, whatever they are called, take no role from a column."""
    keys, frame = {name_key(str(title)) for title in frame.columns}, frame.copy(deep=False)
    taken = {key for names in ALIASES.values() if not keys.isdisjoint(names) for key in names}
    for level in map(frame.index.get_level_values, range(frame.index.nlevels)):
        if isinstance(level.name, str) and (key := name_key(level.name)) not in keys:
            counts_rows = level.dtype.kind == "i" and (level.is_unique or key in ALIASES["text"])
            if not (counts_rows and key in taken):
                frame[level.name] = level
    return frame


def read_table(path: Path, config: Config, roles: Sequence[str] = (), flagged: bool = True) -> pd.DataFrame:
    """Any table, with stripped text in every cell and column names in lower case.

    The index holds each row's line (or row, or record) number in the file, for messages. Blank rows
    and unnamed columns are left out; a broken row is an error. `roles` help to find the header.
    """
    table = open_table(path, config, roles, flagged)
    numbered = [(number, cells) for number, cells in table.rows if cells is not None]
    numbers, rows = [number for number, _ in numbered], [cells for _, cells in numbered]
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


def read_columns(
    path: Path, config: Config, required: Sequence[str], optional: Sequence[str] = ()
) -> pd.DataFrame:
    """`read_table`, with a column under each role's name, blank if an `optional` one is absent.

    A role of the reviews, such as item, is found by its flag or the usual names, and any other by its own.
    """
    table, found = read_table(path, config, roles := [*required, *optional]), {}
    for role in roles:
        if title := first_column(path, [*table], role_names(config, role)):
            found[role] = table.pop(title).map(bare_id)
        elif role in required:
            cure = f"set --{role}_column, or " * hasattr(config, f"{role}_column") + f"call one '{role}'"
            raise FairtellError(f"{path} has no {role} column among: {listing([*found, *table])}; {cure}")
    return table.assign(**{role: found.get(role, "") for role in roles})


def _joined(folder: Path, parts: Parts, config: Config) -> Table:
    def rows() -> Iterator[Row]:
        for index, (path, cells) in enumerate(parts.items()):
            part = open_table(path, config)
            if "sco" in part.header:  # the USER release, whose text is word ids
                raise FairtellError(f"{folder} has split files but no {_PICKLE_NAME}; put it beside them")
            joined.unit = part.unit
            for number, row in part.rows:
                yield index * PART + number, row and row | cells
            joined.notes += part.notes

    joined = Table(folder, [], rows(), parts=[path.name for path in parts])
    return joined


def source_files(path: Path, config: Config) -> Parts:
    """The files that a path stands for. A pickle comes before the files that divide it."""
    try:
        return _folder_parts(path, config) if path.is_dir() else _file_parts(path, config)
    except OSError as error:
        raise unreadable(path, error) from error


def _file_parts(path: Path, config: Config) -> Parts:
    if path.exists() and not path.is_file():
        raise FairtellError(f"{path} is a pipe or a device, which can be read only once; save it as a file")
    magic(path)  # names a missing file
    if not path.name.startswith(_PICKLE_NAME):
        return {path: {}}
    folder, names = path.parent, _RELEASE_FILES
    if not any((folder / name).exists() for name in names.values()):
        if not (folds := sorted({index.parent.name for index in folder.glob("[0-9]*/*.index")})):
            return {path: {}}
        if str(config.fold) not in folds:
            raise FairtellError(
                f"{folder} has no index folder {config.fold}; set --fold to one of: {listing(folds)}"
            )
        folder, names = folder / str(config.fold), _INDEX_FILES
    if missing := [name for name in names.values() if not (folder / name).is_file()]:
        raise FairtellError(f"{folder} lacks {listing(missing)}; a split needs {listing([*names.values()])}")
    return {path: {}} | {folder / name: {"split": split} for split, name in names.items()}


def _folder_parts(folder: Path, config: Config) -> Parts:
    for name in (_PICKLE_NAME, f"{_PICKLE_NAME}.gz"):
        if (folder / name).is_file():
            return _file_parts(folder / name, config)
    if (folder / "train.index").exists() or any(folder.glob("*/train.index")):
        raise FairtellError(f"{folder} has split files but no {_PICKLE_NAME}; name the folder with both")
    # Hidden files and Excel's "~$" lock files are not the user's.
    files = sorted(f for f in folder.iterdir() if f.is_file() and not f.name.startswith((".", "~$")))
    tables = [file for file in files if _TABLES.intersection(map(str.lower, file.suffixes))]
    tables = tables or [file for file in files if file.suffix.lower() in {".txt", *_PACKED}]
    if not tables:
        raise FairtellError(f"{folder} holds no review file; name a CSV, JSON, Parquet or Excel file")
    stems = {file: Path(file.stem).stem if file.suffix in _PACKED else file.stem for file in tables}
    if FILE_NAME in (chosen_name(config, "item"), chosen_name(config, "user")):
        return {file: {FILE_NAME: stem} for file, stem in stems.items()}
    named = {file: SPLITS[stem.lower()] for file, stem in stems.items() if stem.lower() in SPLITS}
    if {"train", "test"} <= {*named.values()} and len({*named.values()}) == len(named):
        return {file: {"split": split} for split in _RELEASE_FILES for file in named if named[file] == split}
    if len(tables) > 1:
        raise FairtellError(
            f"{folder} holds several data files; name one of: {listing([file.name for file in tables], 8)}; "
            f"or set --item_column {FILE_NAME} if each holds one item's reviews, "
            f"or --user_column {FILE_NAME} if each holds one reviewer's"
        )
    return {tables[0]: {}}
