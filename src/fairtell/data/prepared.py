"""Prepared data: the papers' examples, all reviews and their claims, in memory and in a folder."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairtell.data.tables import NUMBER_COLUMNS, read_csv, write_csv
from fairtell.errors import FairtellError
from fairtell.files import (
    STAGING_PREFIX,
    check_version,
    make_folder,
    put_in_place,
    read_json,
    sha256,
    write_json,
)
from fairtell.opinions.extraction import claims_of_sentences
from fairtell.opinions.given import of_format_2

FORMAT_VERSION = 3
SPLITS = ("train", "valid", "test")
COLUMNS = ("review", "user", "item", "rating", "feature", "mention", "sentence")
PROPENSITIES = ("item_propensity", "feature_propensity")
OPTIONAL_COLUMNS = ("time", *PROPENSITIES)
REVIEW_COLUMNS = ("review", "user", "item", "rating", "split", "text", "original")
CLAIM_TYPES: dict[str, Any] = {
    "review": "int64",
    "feature": str,
    "mention": str,
    "opinion": str,
    "negated": bool,
    "polarity": "int8",
    "kind": str,
    "alone": "float64",
    "quote": str,
}
STATS = "stats.json"
# Not "reviews.csv", which is what people call the file that they prepare.
_REVIEWS, _CLAIMS = "kept_reviews", "claims"
FILES = (*(f"{name}.csv" for name in (*SPLITS, _REVIEWS, _CLAIMS)), STATS)

# Several files cannot be replaced in one step. A complete new set first appears under this name, by
# one rename, and is then moved up. Readers look here first, so they see the old set or the new one.
_INCOMING = ".incoming"
_CURE = "Run `fairtell prepare` again with --overwrite true"
_HASHED_AT_ONCE = 50_000


@dataclass(eq=False)
class Prepared:
    """`train`, `valid` and `test` hold one row per example.

    Training rows of a review are adjacent; `valid` and `test` hold one each. Format 1 stored no
    reviews or claims, so without them both are derived from the examples.
    """

    train: pd.DataFrame
    valid: pd.DataFrame
    test: pd.DataFrame
    stats: dict[str, Any]
    stored_reviews: pd.DataFrame | None = None
    stored_claims: pd.DataFrame | None = None

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"train": self.train, "valid": self.valid, "test": self.test}

    @cached_property
    def reviews(self) -> pd.DataFrame:
        """One row per review, with or without an example, in the order of their numbers."""
        if self.stored_reviews is not None:
            return self.stored_reviews
        examples = self._examples()
        reviews = examples.drop_duplicates("review").reset_index(drop=True)
        reviews = reviews.assign(
            text=joined_texts(examples["sentence"], examples["review"].to_numpy()), original=reviews["review"]
        )
        named = (*REVIEW_COLUMNS, *COLUMNS, "feature_propensity")
        return reviews[[*REVIEW_COLUMNS, *(name for name in reviews if name not in named)]]

    @cached_property
    def claims(self) -> pd.DataFrame:
        """What the reviews of every side say of their features."""
        if self.format_version == FORMAT_VERSION:
            return self.stored_claims
        if self.format_version == 2:
            return of_format_2(self.stored_claims)[list(CLAIM_TYPES)].astype(CLAIM_TYPES)
        examples = self._examples()
        claims = claims_of_sentences(examples.assign(row=examples.index))
        return claims_by_review(claims, examples["review"].to_numpy())

    @property
    def format_version(self) -> int:
        if self.stored_claims is None:
            return 1
        return FORMAT_VERSION if "polarity" in self.stored_claims else 2

    @property
    def keeps_every_row(self) -> bool:
        """Data that does not say how its log was read dropped the rows that lacked a rating or a split."""
        return "columns" in self.stats

    @property
    def has_text(self) -> bool:
        """False for a log of ratings or orders alone, which has no examples and no claims."""
        return bool(self.stats.get("has_text", True))

    @property
    def has_ratings(self) -> bool:
        """False for a log without stars, whose every `rating` is NaN."""
        return bool(self.stats.get("has_ratings", True))

    @property
    def attributes(self) -> tuple[str, ...]:
        return tuple(name for name in self.train.columns if name not in COLUMNS + OPTIONAL_COLUMNS)

    @property
    def synthetic(self) -> bool:
        return bool(self.stats.get("synthetic", False))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the stored tables' content, whatever the pandas version and wherever they are."""
        return _hash(self._stored())

    def matches(self, fingerprint: str) -> bool:
        """Whether a run that recorded `fingerprint` had this data. Format 1 recorded the examples alone."""
        return fingerprint == self.fingerprint or fingerprint == _hash(self.tables)

    @property
    def is_moderated(self) -> bool:
        """Whether its log said which reviews are on show."""
        return any(question.endswith("moderates") for question in self.stats.get("verdicts", ()))

    @property
    def review_ids(self) -> dict[int, str]:
        """Hashes of the ids that their log gave the reviews, by their numbers."""
        return {int(number): one for number, one in self.stats.get("review_ids", {}).items()}

    @property
    def members(self) -> dict[str, str]:
        """Users' ids by the hashes of their email addresses, under which they may also write as guests."""
        return self.stats.get("members", {})

    def with_whole_propensities(self) -> "Prepared":
        """Without a column of propensities that some training reviews lack."""
        training = (self.train, self.reviews[self.reviews["split"] == "train"])
        lacking = [
            name for name in PROPENSITIES for rows in training if name in rows and rows[name].isna().any()
        ]
        train, valid, test, reviews = (
            table.drop(columns=lacking, errors="ignore") for table in (*self.tables.values(), self.reviews)
        )
        return Prepared(train, valid, test, self.stats, reviews, self.claims)

    def _stored(self) -> dict[str, pd.DataFrame]:
        if self.format_version == 1:
            return self.tables
        return self.tables | {_REVIEWS: self.reviews, _CLAIMS: self.stored_claims}

    def _examples(self) -> pd.DataFrame:
        sides = [table.assign(split=split) for split, table in self.tables.items() if len(table)]
        return pd.concat(sides).sort_values("review", kind="stable", ignore_index=True)


def joined_texts(texts: pd.Series, review: np.ndarray) -> pd.Series:
    """One text per review, from the texts of its adjacent rows."""
    starts = np.flatnonzero(np.diff(review, prepend=-1))
    if len(starts) == len(review):
        return texts.reset_index(drop=True)
    parts = np.split(texts.to_numpy(dtype=object), starts[1:])
    return pd.Series([_as_sentences(part) for part in parts], dtype=str)


def _as_sentences(texts: Iterable[str]) -> str:
    distinct = [text for text in dict.fromkeys(texts) if text]
    if len(distinct) == 1:
        return distinct[0]
    return " ".join(text if text.endswith((".", "!", "?")) else f"{text}." for text in distinct)


def claims_by_review(claims: pd.DataFrame, review_of_row: np.ndarray) -> pd.DataFrame:
    """The reader's claims as they are stored: under their review's number, and each once."""
    review = review_of_row[claims["row"].to_numpy(dtype=np.int64)]
    claims = claims.assign(review=review)[list(CLAIM_TYPES)].astype(CLAIM_TYPES)
    if (np.diff(review_of_row) == 0).any():  # the rows of one review may repeat its text
        claims = claims.drop_duplicates()
    return claims.reset_index(drop=True)


def _hash(tables: dict[str, pd.DataFrame]) -> str:
    digest = hashlib.sha256()
    for title, table in tables.items():
        for name, column in table.items():
            digest.update(f"\0{title}\0{name}\0{len(column)}\0".encode())
            if pd.api.types.is_numeric_dtype(column):
                values = column.to_numpy(dtype="<f8")
                digest.update(np.where(np.isnan(values), -np.inf, values).tobytes())
                continue
            for start in range(0, len(column), _HASHED_AT_ONCE):
                cells = column.iloc[start : start + _HASHED_AT_ONCE].tolist()
                digest.update("\0".join(["", *cells] if start else cells).encode())
    return digest.hexdigest()


def is_prepared(folder: Path | str) -> bool:
    return os.path.isfile(_current(Path(folder), STATS))


def save_prepared(prepared: Prepared, folder: Path | str) -> None:
    """Replace the prepared data in `folder`; other files there are left alone."""
    folder = Path(folder)
    staging = None
    try:
        make_folder(folder)
        _move_up(folder)
        staging = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=folder))
        checksums = {}
        for name, table in prepared._stored().items():
            path = staging / f"{name}.csv"
            write_csv(table, path)
            checksums[path.name] = sha256(path)
        stats = {**prepared.stats, "format_version": prepared.format_version, "checksums": checksums}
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
        raise FairtellError(f"{folder} holds no prepared data: {STATS} is missing", "Run `fairtell prepare`")
    stats = read_json(_current(folder, STATS))
    check_version(stats, folder / STATS, FORMAT_VERSION)
    checksums = stats.pop("checksums", None)
    if not isinstance(checksums, dict):
        raise FairtellError(f"{folder / STATS} is damaged: it has no checksums", _CURE)

    def table(name: str, numbers: tuple[str, ...] = NUMBER_COLUMNS) -> pd.DataFrame:
        path = _current(folder, f"{name}.csv")
        if not path.is_file():
            raise FairtellError(f"{path} is missing", _CURE)
        if sha256(path) != checksums.get(path.name):
            raise FairtellError(f"{path} was changed or cut short after it was prepared", _CURE)
        return read_csv(path, numbers)

    train, valid, test = map(table, SPLITS)
    if stats["format_version"] == 1:
        return Prepared(train, valid, test, stats)
    reviews = table(_REVIEWS, (*NUMBER_COLUMNS, "original"))
    claims = table(_CLAIMS, ("review", "polarity", "alone"))
    claims = claims.assign(
        **{name: claims[name] == "True" for name in ("negated", "plural") if name in claims}
    )
    types = {name: CLAIM_TYPES[name] for name in ("polarity", "alone") if name in claims}
    return Prepared(train, valid, test, stats, reviews, claims.astype(types))


def _current(folder: Path, name: str) -> Path:
    incoming = folder / _INCOMING / name
    return incoming if os.path.exists(incoming) else folder / name


def _move_up(folder: Path) -> None:
    incoming = folder / _INCOMING
    if incoming.is_dir():
        for name in FILES:
            if (incoming / name).exists():
                put_in_place(incoming / name, folder / name)
        incoming.rmdir()
