"""Prepared data: three tables of examples and their statistics, in memory and in a folder."""

import hashlib
import os
import shutil
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairtell.data.tables import read_csv, write_csv
from fairtell.errors import FairtellError
from fairtell.files import STAGING_PREFIX, check_version, read_json, sha256, write_json

FORMAT_VERSION = 1
SPLITS = ("train", "valid", "test")
COLUMNS = ("review", "user", "item", "rating", "feature", "mention", "sentence")
OPTIONAL_COLUMNS = ("time", "item_propensity", "feature_propensity")
STATS = "stats.json"
FILES = ("train.csv", "valid.csv", "test.csv", STATS)

# Four files cannot be replaced in one step. A complete new set first appears under this name, by
# one rename, and is then moved up. Readers look here first, so they see the old set or the new one.
_INCOMING = ".incoming"
_CURE = "Run `fairtell prepare` again with --overwrite true"


@dataclass(eq=False)
class Prepared:
    """One row per example. Training rows of a review are adjacent; `valid` and `test` hold one each."""

    train: pd.DataFrame
    valid: pd.DataFrame
    test: pd.DataFrame
    stats: dict[str, Any]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"train": self.train, "valid": self.valid, "test": self.test}

    @property
    def attributes(self) -> tuple[str, ...]:
        return tuple(name for name in self.train.columns if name not in COLUMNS + OPTIONAL_COLUMNS)

    @property
    def synthetic(self) -> bool:
        return bool(self.stats.get("synthetic", False))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the tables' content, whatever the pandas version and wherever they are stored."""
        digest = hashlib.sha256()
        for split, table in self.tables.items():
            for name, column in table.items():
                digest.update(f"\0{split}\0{name}\0{len(column)}\0".encode())
                if pd.api.types.is_numeric_dtype(column):
                    values = column.to_numpy(dtype="<f8")
                    digest.update(np.where(np.isnan(values), -np.inf, values).tobytes())
                else:
                    digest.update("\0".join(column.tolist()).encode())
        return digest.hexdigest()


def is_prepared(folder: Path | str) -> bool:
    return os.path.isfile(_current(Path(folder), STATS))


def save_prepared(prepared: Prepared, folder: Path | str) -> None:
    """Replace the prepared data in `folder`; other files there are left alone."""
    folder = Path(folder)
    staging = None
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _move_up(folder)
        staging = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=folder))
        for split, table in prepared.tables.items():
            write_csv(table, staging / f"{split}.csv")
        checksums = {f"{split}.csv": sha256(staging / f"{split}.csv") for split in SPLITS}
        stats = {"format_version": FORMAT_VERSION, **prepared.stats, "checksums": checksums}
        write_json(staging / STATS, stats)
        os.replace(staging, folder / _INCOMING)
        _move_up(folder)
    except OSError as error:
        raise FairtellError(
            f"cannot write {folder}: {error.strerror or error}. Choose another --output_path"
        ) from error
    finally:
        if staging:
            shutil.rmtree(staging, ignore_errors=True)


def load_prepared(folder: Path | str) -> Prepared:
    folder = Path(folder)
    if not is_prepared(folder):
        raise FairtellError(f"{folder} holds no prepared data: {STATS} is missing. Run `fairtell prepare`")
    stats = read_json(_current(folder, STATS))
    check_version(stats, folder / STATS, FORMAT_VERSION)
    checksums = stats.pop("checksums", None)
    if not isinstance(checksums, dict):
        raise FairtellError(f"{folder / STATS} is damaged: it has no checksums. {_CURE}")
    tables = {}
    for split in SPLITS:
        path = _current(folder, f"{split}.csv")
        if not path.is_file():
            raise FairtellError(f"{path} is missing. {_CURE}")
        if sha256(path) != checksums.get(path.name):
            raise FairtellError(f"{path} was changed or cut short after it was prepared. {_CURE}")
        tables[split] = read_csv(path)
    return Prepared(**tables, stats=stats)


def _current(folder: Path, name: str) -> Path:
    incoming = folder / _INCOMING / name
    return incoming if os.path.exists(incoming) else folder / name


def _move_up(folder: Path) -> None:
    incoming = folder / _INCOMING
    if incoming.is_dir():
        for name in FILES:
            if (incoming / name).exists():
                os.replace(incoming / name, folder / name)
        incoming.rmdir()
