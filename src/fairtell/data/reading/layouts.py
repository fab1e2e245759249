"""Which files a path stands for."""

from dataclasses import dataclass, field
from pathlib import Path

from fairtell.config import Config
from fairtell.data.reading import streams
from fairtell.data.reading.names import listing
from fairtell.data.reading.pickles import is_pickle
from fairtell.errors import FairtellError

PICKLE_NAME = "reviews.pickle"
_RELEASE_FILES = {"train": "train.csv", "valid": "valid.csv", "test": "test.csv"}
_INDEX_FILES = {"train": "train.index", "valid": "validation.index", "test": "test.index"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".pickle", ".pkl"}


@dataclass(frozen=True)
class Layout:
    """The file of reviews and, beside a pickle, the files of each split in one of two forms."""

    reviews: Path
    release_files: dict[str, Path] = field(default_factory=dict)
    index_files: dict[str, Path] = field(default_factory=dict)
    parts: dict[str, Path] = field(default_factory=dict)


def find_layout(path: Path, config: Config) -> Layout:
    try:
        parts = {split: path / name for split, name in _RELEASE_FILES.items() if (path / name).is_file()}
        if {"train", "test"} <= parts.keys() and not any(path.glob(PICKLE_NAME + "*")):
            return Layout(path, parts=parts)
        reviews = _review_file(path) if path.is_dir() else path
        if reviews.exists() and not reviews.is_file():
            raise FairtellError(
                f"{path} is a pipe or a device, which can be read only once; save it as a file"
            )
        if not is_pickle(reviews) or not reviews.name.startswith(PICKLE_NAME) or not reviews.exists():
            streams.magic(reviews)  # names a missing file
            return Layout(reviews)
        folder = reviews.parent
        if any((folder / name).exists() for name in _RELEASE_FILES.values()):
            return Layout(reviews, release_files=_complete(folder, _RELEASE_FILES))
        folds = sorted({index.parent.name for index in folder.glob("[0-9]*/*.index")})
        if folds and str(config.fold) not in folds:
            raise FairtellError(
                f"{folder} has no index folder {config.fold}; set --fold to one of: {listing(folds)}"
            )
        return Layout(
            reviews, index_files=_complete(folder / str(config.fold), _INDEX_FILES) if folds else {}
        )
    except OSError as error:
        raise streams.unreadable(path, error) from error


def source_files(path: Path, config: Config) -> list[Path]:
    """The files whose bytes determine what `read_reviews` returns."""
    layout = find_layout(path, config)
    return [*layout.parts.values()] or [
        layout.reviews,
        *layout.release_files.values(),
        *layout.index_files.values(),
    ]


def _complete(folder: Path, names: dict[str, str]) -> dict[str, Path]:
    if missing := [name for name in names.values() if not (folder / name).is_file()]:
        raise FairtellError(
            f"{folder} lacks {listing(missing)}; a split needs all of {listing([*names.values()])}"
        )
    return {split: folder / name for split, name in names.items()}


def _review_file(folder: Path) -> Path:
    # Hidden files and Excel's "~$" lock files are not the user's.
    files = sorted(
        file for file in folder.iterdir() if file.is_file() and not file.name.startswith((".", "~$"))
    )
    names = [file.name for file in files]
    for name in (PICKLE_NAME, f"{PICKLE_NAME}.gz"):
        if name in names:
            return folder / name
    if {*_RELEASE_FILES.values()} <= {*names} or "train.index" in names or any(folder.glob("*/train.index")):
        raise FairtellError(
            f"{folder} has split files but no {PICKLE_NAME}; name the folder that holds both, "
            "or join the splits into one file with a 'split' column"
        )
    tables = [file for file in files if _TABLE_SUFFIXES.intersection(map(str.lower, file.suffixes))]
    tables = tables or [
        file for file in files if file.suffix.lower() in (".txt", ".gz", ".bz2", ".xz", ".zip")
    ]
    if len(tables) > 1:
        raise FairtellError(
            f"{folder} holds several data files; name one of: {listing([t.name for t in tables])}"
        )
    if not tables:
        raise FairtellError(
            f"{folder} holds no review file; name a CSV, JSON, Parquet or Excel file, or its folder"
        )
    return tables[0]
