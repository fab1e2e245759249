"""Which files a path stands for."""

from dataclasses import dataclass, field
from pathlib import Path

from fairtell.config import Config
from fairtell.data.reading import streams
from fairtell.data.reading.names import FILE_NAME, SPLITS, chosen_name, listing
from fairtell.errors import FairtellError

PICKLE_NAME = "reviews.pickle"
_RELEASE_FILES = {"train": "train.csv", "valid": "valid.csv", "test": "test.csv"}
_INDEX_FILES = {"train": "train.index", "valid": "validation.index", "test": "test.index"}
_TABLES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".pickle", ".pkl", ".inter"}
_PERHAPS_TABLES = {".txt", ".gz", ".bz2", ".xz", ".zip"}


@dataclass(frozen=True)
class Layout:
    reviews: Path
    splits: dict[str, Path] = field(default_factory=dict)  # the files that divide a pickle
    parts: dict[Path, dict[str, str]] = field(default_factory=dict)  # tables, and what their names say


def find_layout(path: Path, config: Config) -> Layout:
    try:
        return _folder_layout(path, config) if path.is_dir() else _file_layout(path, config)
    except OSError as error:
        raise streams.unreadable(path, error) from error


def source_files(path: Path, config: Config) -> list[Path]:
    """The files whose bytes determine what `read_reviews` returns."""
    layout = find_layout(path, config)
    return [*layout.parts] or [layout.reviews, *layout.splits.values()]


def _file_layout(path: Path, config: Config) -> Layout:
    if path.exists() and not path.is_file():
        raise FairtellError(f"{path} is a pipe or a device, which can be read only once; save it as a file")
    streams.magic(path)  # names a missing file
    if not path.name.startswith(PICKLE_NAME):
        return Layout(path)
    folder, names = path.parent, _RELEASE_FILES
    if not any((folder / name).exists() for name in names.values()):
        if not (folds := sorted({index.parent.name for index in folder.glob("[0-9]*/*.index")})):
            return Layout(path)
        if str(config.fold) not in folds:
            raise FairtellError(
                f"{folder} has no index folder {config.fold}; set --fold to one of: {listing(folds)}"
            )
        folder, names = folder / str(config.fold), _INDEX_FILES
    if missing := [name for name in names.values() if not (folder / name).is_file()]:
        raise FairtellError(
            f"{folder} lacks {listing(missing)}; a split needs all of {listing([*names.values()])}"
        )
    return Layout(path, {split: folder / name for split, name in names.items()})


def _folder_layout(folder: Path, config: Config) -> Layout:
    for name in (PICKLE_NAME, f"{PICKLE_NAME}.gz"):
        if (folder / name).is_file():
            return _file_layout(folder / name, config)
    if (folder / "train.index").exists() or any(folder.glob("*/train.index")):
        raise FairtellError(f"{folder} has split files but no {PICKLE_NAME}; name the folder that holds both")
    # Hidden files and Excel's "~$" lock files are not the user's.
    files = sorted(
        file for file in folder.iterdir() if file.is_file() and not file.name.startswith((".", "~$"))
    )
    tables = [file for file in files if _TABLES.intersection(map(str.lower, file.suffixes))]
    tables = tables or [file for file in files if file.suffix.lower() in _PERHAPS_TABLES]
    if not tables:
        raise FairtellError(
            f"{folder} holds no review file; name a CSV, JSON, Parquet or Excel file, or its folder"
        )
    stems = {
        file: Path(file.stem).stem if file.suffix in _PERHAPS_TABLES - {".txt"} else file.stem
        for file in tables
    }
    if chosen_name(config, "item") == FILE_NAME:
        return Layout(folder, parts={file: {FILE_NAME: stem} for file, stem in stems.items()})
    named = {file: SPLITS[stem.lower()] for file, stem in stems.items() if stem.lower() in SPLITS}
    if {"train", "test"} <= {*named.values()} and len({*named.values()}) == len(named):
        order = sorted(named, key=lambda file: [*_RELEASE_FILES].index(named[file]))
        return Layout(folder, parts={file: {"split": named[file]} for file in order})
    if len(tables) > 1:
        raise FairtellError(
            f"{folder} holds several data files; name one of: {listing([file.name for file in tables])}; "
            f"or, if each holds one item's reviews, set --item_column {FILE_NAME}"
        )
    return Layout(tables[0])
