"""Reviews that come more than once: copies under other items, later versions, and a log given again."""

import hashlib
import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping
from math import isnan
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairtell.reading.values import COPY_CHARS, is_stranger

PAIR = ["user", "item"]
FEW_WORDS = 3  # a shorter text tells nothing of who wrote it
OWN_WORDS = 5  # a user who repeats a text of this length has not written another review
COMMON_WORDS = 20  # nor do two people write the same text of this length
# Equal texts are copies if they have this many words and agree in these columns. The less else
# agrees, the longer the text must be: many people write "Great game", and one person may do so twice.
_COPIES = ((FEW_WORDS, ("user", "rating", "time")), (OWN_WORDS, ("user",)), (COMMON_WORDS, ()))
DAY = 86_400  # seconds by which two readings of one date may differ, with their time zones


def first_copies(reviews: pd.DataFrame) -> np.ndarray:
    """For each review, the position of the first of its copies: its own if it has none."""
    keys = reviews[[name for name in ("user", "rating", "time") if name in reviews]].reset_index(drop=True)
    keys = keys.fillna({"rating": 0})  # two reviews without stars agree in them
    digests = np.fromiter(map(_digest, reviews["text"]), dtype=(np.int64, 2), count=len(reviews))
    keys["text"], words = digests.T
    # Each row of a stranger's short text has an id of its own, and overlapping exports repeat rows.
    unsigned = (
        reviews["user"].map(is_stranger).to_numpy(bool) & (reviews["text"].str.len() < COPY_CHARS).to_numpy()
    )
    if unsigned.any():
        keys.loc[unsigned, "user"] = "\0" + reviews["item"].to_numpy(object)[unsigned]
        times = keys.reindex(columns=["time"])["time"]
        keys["time"] = times.mask(unsigned & times.isna(), 0)
    repeated = keys["text"].duplicated(keep=False).to_numpy()
    first = np.arange(len(reviews))
    # Each rule's groups are unions of the groups of the rule before.
    for min_words, columns in _COPIES:
        if set(columns) <= set(keys):
            alike = keys.loc[repeated & (words >= min_words), ["text", *columns]].dropna()
            by_text = alike.assign(position=alike.index).groupby(["text", *columns], sort=False)
            first[alike.index] = by_text["position"].transform("min")
    return first


def _digest(text: str) -> tuple[int, int]:
    """A hash that ignores case and spacing, and the number of words."""
    words = text.casefold().split()
    digest = hashlib.blake2b(" ".join(words).encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True), len(words)


def latest_reviews(reviews: pd.DataFrame) -> pd.DataFrame:
    """Each reviewer's latest review of an item, which is their opinion of it. The rows keep their order.

    Times decide, and else the order of the rows: an undated review is later than all that stand before it.
    A row with neither stars nor words gives no opinion, and so takes the place of none.
    """
    repeated = reviews.duplicated(PAIR, keep=False).to_numpy()
    rows = reviews[repeated].set_axis(np.flatnonzero(repeated))
    if "time" in rows:
        so_far = rows.assign(time=rows["time"].fillna(-np.inf)).groupby(PAIR)["time"].cummax()
        rows = rows.loc[rows["time"].fillna(so_far).sort_values(kind="stable").index]
    if "text" in rows and "rating" in rows:
        rows = rows.iloc[
            np.argsort((rows["rating"].notna() | (rows["text"] != "")).to_numpy(), kind="stable")
        ]
    return reviews[~np.isin(np.arange(len(reviews)), rows.index[rows.duplicated(PAIR, keep="last")])]


def blanks(*tables: pd.DataFrame) -> dict[str, Any]:
    """A blank cell for the text and for the rating, if one of the `tables` has none at all to compare."""
    lacks_text = any((rows["text"] == "").all() for rows in tables)
    lacks_ratings = any(rows["rating"].isna().all() for rows in tables)
    return ({"text": ""} if lacks_text else {}) | ({"rating": np.nan} if lacks_ratings else {})


def wordings(text: str) -> tuple[str, str]:
    """A text whatever its spacing: whole, and without a first line, which may be a title."""
    return " ".join(text.split()), " ".join(text.partition("\n")[2].split())


class Rule(NamedTuple):
    """Two rows are one review if their keys are equal, and they pass `fits`."""

    key: Callable[[Any], Hashable]
    fits: Callable[[Any, Any], bool] = lambda row, other: True
    other_key: Callable[[Any], Hashable] | None = None


def paired(rows: Mapping[int, Any], others: Mapping[int, Any], rules: Iterable[Rule]) -> dict[int, int]:
    """The one of the `others` that each of the `rows` is, by the first rule that tells. None counts twice."""
    pairs: dict[int, int] = {}
    rows, others = dict(rows), dict(others)
    for key, fits, other_key in rules:
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for at, other in others.items():
            waiting[(other_key or key)(other)].append(at)
        for row, one in list(rows.items()):
            queue = waiting[key(one)]
            if (at := next((at for at in queue if fits(one, others[at])), -1)) >= 0:
                pairs[row] = at
                queue.remove(at)
                del rows[row], others[at]
    return pairs


def is_telling(texts: pd.Series) -> pd.Series:
    """Mask of those that one user would not write twice."""
    return texts.str.count(" ") >= OWN_WORDS - 1


def is_unlisted(stored: pd.DataFrame, at: np.ndarray) -> np.ndarray:
    """Mask of the `stored` reviews that a file lacks, whose `counterparts` are `at`."""
    return ~np.isin(np.arange(len(stored)), at)


def counterparts(
    given: pd.DataFrame, stored: pd.DataFrame, in_part: bool = True, edited: bool = False
) -> np.ndarray:
    """For each given review, its position among the stored ones, or -1.

    It has the same user, item and rating there, and the same text, give or take a title. With `in_part`,
    the stored text may be any parts of it, as a run of format 1 kept only some sentences. With `edited`,
    the stars may have changed, or else the text have been cut or lengthened.
    """
    given, stored = (rows if "time" in rows else rows.assign(time=np.nan) for rows in (given, stored))
    # A repeat customer may well give the same stars and the same few words again.
    newest = given[PAIR].join(stored.groupby(PAIR)["time"].max(), on=PAIR)["time"].to_numpy(float)
    later = given["time"].to_numpy(float) > newest + DAY
    new = {row: one for row, one in _versions(given).items() if one.words >= OWN_WORDS or not later[row]}
    rules = [
        Rule(attrgetter("pair", "stars", ours, *time), other_key=attrgetter("pair", "stars", theirs, *time))
        for time in (["time"], [])
        for ours, theirs in (("whole", "whole"), ("body", "whole"), ("whole", "body"))
    ]
    if in_part:
        rules.append(Rule(attrgetter("pair", "stars"), _holds))
    if edited:
        rules.append(Rule(attrgetter("pair", "whole"), _has_other_stars))
        rules.append(Rule(attrgetter("pair", "stars", "time"), _has_more_or_less))
    pairs = paired(new, _versions(stored), rules)
    at = np.array([pairs.get(row, -1) for row in range(len(given))], dtype=int)
    # Said again after another version, it is a change of mind.
    return np.where(later & (np.append(stored["time"].to_numpy(float), np.nan)[at] < newest - DAY), -1, at)


class _Version(NamedTuple):
    pair: tuple[str, str]
    stars: float
    time: float | None
    whole: str
    body: str | None

    @property
    def words(self) -> int:
        return self.whole.count(" ") + 1


def _versions(reviews: pd.DataFrame) -> dict[int, _Version]:
    pairs, texts = (
        zip(*(reviews[name].tolist() for name in PAIR), strict=True),
        map(wordings, reviews["text"]),
    )
    rows = zip(pairs, reviews["rating"].fillna(-np.inf), reviews["time"].tolist(), texts, strict=True)
    return {
        row: _Version(pair, stars, None if isnan(time) else time, whole, body or None)
        for row, (pair, stars, time, (whole, body)) in enumerate(rows)
    }


def _holds(new: _Version, old: _Version) -> bool:
    """Whether it is of the same day, and has each of the old one's sentences."""
    whole, apart = _letters(new.whole), new.time and old.time and abs(new.time - old.time) > DAY
    return not apart and all(_letters(part) in whole for part in re.split(r"[.!?] ", old.whole))


def _has_other_stars(new: _Version, old: _Version) -> bool:
    return new.stars != old.stars and new.words >= FEW_WORDS and len({new.time, old.time} - {None}) < 2


def _has_more_or_less(new: _Version, old: _Version) -> bool:
    short, long = sorted((new, old), key=lambda one: len(one.whole))
    return new.time is not None and short.words >= FEW_WORDS and short.whole in long.whole


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text.casefold())
