"""The list of removed users and reviews. It is kept in a run's data, and so goes wherever they go."""

import hashlib
import json
import logging
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fairtell.data.copies import OWN_WORDS, wordings
from fairtell.data.prepared import Prepared, load_prepared
from fairtell.errors import FairtellError
from fairtell.reading.values import GUEST_CODE, PLACEHOLDER, is_stranger

logger = logging.getLogger("fairtell")

Mark = tuple[str, ...]  # what a removed review is known by
_STRANGER = "Anonymous"


@dataclass(frozen=True)
class Removed:
    """Salted hashes of marks. Each holds for reviews up to its time, or with None for all."""

    salt: str
    hashes: dict[str, float | None]

    @classmethod
    def of(cls, data: Prepared) -> "Removed":
        """The first salt comes from the data, so that one removal, made twice, gives one run."""
        return cls(**data.stats.get("removed") or {"salt": data.fingerprint[:32], "hashes": {}})

    def plus(self, users: Collection[str], reviews: pd.DataFrame, newest: float | None) -> "Removed":
        """With `users` and all their `reviews`, and single `reviews`. `newest` is the run's latest time."""
        added: dict[Mark, float | None] = {(user,): None for user in users}
        for user, item, rating, text in _cells(reviews):
            if placeholder(user):  # so that it can be named again
                added[(user,)] = None
            # A removed user's own hash covers their reviews, unless another file reads them as a stranger's.
            for name in [user] * (user not in users) + [_STRANGER] * may_be_stranger(user):
                by_place, by_text = _marks(name, item, rating, text)
                added |= dict.fromkeys(by_place, newest) | dict.fromkeys(by_text)
        hashes = self.hashes | {self._hash(mark): until for mark, until in added.items()}
        return Removed(self.salt, dict(sorted(hashes.items())))

    def lists(self, *mark: str) -> bool:
        """Whether a user, or a user's review of an item, was removed."""
        return self._hash(mark[:1]) in self.hashes or self._hash(mark) in self.hashes

    def covers(self, reviews: pd.DataFrame) -> np.ndarray:
        """Mask of the `reviews` that were removed. One written after its pair's removal is a new one."""
        covered = np.zeros(len(reviews), dtype=bool)
        times = reviews["time"].tolist() if "time" in reviews else [np.nan] * len(reviews)
        for row, cells in enumerate(_cells(reviews) if self.hashes else ()):
            by_place, by_text = _marks(*cells)
            listed = self.hashes.keys() & map(self._hash, [cells[:1], *by_place, *by_text])
            covered[row] = any(not times[row] > (self.hashes[one] or np.inf) for one in listed)
        return covered

    def _hash(self, mark: Mark) -> str:
        return hashlib.sha256(json.dumps([self.salt, *mark]).encode()).hexdigest()[:32]


def placeholder(user: str) -> str:
    """One name for every stranger, and empty for anyone else. Older runs number them, as in "Guest #3"."""
    return _STRANGER if is_stranger(user) or PLACEHOLDER.fullmatch(user.rpartition(" #")[0] or user) else ""


def may_be_stranger(user: str) -> bool:
    """A guest's code, such as "0", is one user in some files and stands for many in others."""
    return bool(placeholder(user) or GUEST_CODE.fullmatch(user))


def _cells(reviews: pd.DataFrame) -> list[tuple]:
    return list(zip(*(reviews[name].tolist() for name in ("user", "item", "rating", "text")), strict=True))


def _marks(user: str, item: str, rating: float, text: str) -> tuple[list[Mark], list[Mark]]:
    """By its place, and by its text, which finds it with a title, another date or another item too."""
    texts = [words for words in wordings(text) if words]
    if name := placeholder(user):  # a stranger's id depends on the file and the release
        place = (name, item, f"{rating:g}")
        telling = [(name, item, "", words) for words in texts if len(words.split()) >= 3]  # under any rating
        return [] if texts else [(*place, "")], [*((*place, words) for words in texts), *telling]
    return [(user, item)], [(user, item * (len(words.split()) < OWN_WORDS), words) for words in texts]


def clean_cache(root: Path, removed: Removed) -> None:
    """Delete the entries that hold something removed, and those that cannot be read to see."""
    for entry in root.glob("prepared-" + "[0-9a-f]" * 24):
        try:
            if not removed.covers(load_prepared(entry).reviews).any():
                continue
        except FairtellError:
            pass
        try:
            shutil.rmtree(entry)
        except OSError as error:
            raise FairtellError(
                f"cannot delete {entry}, which may hold removed reviews: {error.strerror}"
            ) from error
        logger.info(f"Deleted {entry} from the cache")
