"""Which stored reviews a file's withheld rows stand for, where they are not simply the same row again.

A shop may blank the author, replace the text or give the day of the takedown. A customer may send a review
twice, and a deleted edit must not uncover what it replaced.
"""

import re
from math import nan

import numpy as np
import pandas as pd

from fairtell.data.copies import PAIR, is_telling
from fairtell.errors import FairtellError
from fairtell.reading import moderation
from fairtell.reading.text import excerpt
from fairtell.reading.values import ANONYMOUS, is_guest, placeholder

Meant = dict[int, int]  # each stored review's position, with that of the row that marks it

_TOMBSTONE = re.compile(r"^\W*(?:\w+ ){0,4}(?:removed|deleted|hidden|withdrawn)(?: by\b.*)?\W*$|^$", re.I)
_QUARTER = 900  # seconds. A date without an hour is a multiple of it, in any zone


def with_authors(rows: pd.DataFrame) -> pd.DataFrame:
    """By position, with what the matching below needs."""
    rows = rows.reset_index(drop=True)
    unsigned = [bool(placeholder(user)) and not is_guest(user) for user in rows["user"]]
    ids = rows.reindex(columns=["id"])["id"].astype(object)
    return rows.assign(unsigned=np.array(unsigned, bool), id=ids.mask(ids == ""))


def by_id(rows: pd.DataFrame, stored: pd.DataFrame) -> tuple[Meant, set[int]]:
    """The reviews that `rows` name by their `id`, and the rows that can mean no other review with one."""
    named = rows.dropna(subset="id").reset_index(names="at").merge(stored.reset_index(names="at"), on="id")
    is_theirs = (named["user_x"] == named["user_y"]) | named["unsigned_x"] | named["unsigned_y"]
    found = named[(named["item_x"] == named["item_y"]) & is_theirs]
    # An id that is another review's shows that each file numbers its own.
    is_sound = {*named["at_x"]} <= {*found["at_x"]}
    meant = dict(zip(found["at_y"], found["at_x"], strict=True))
    return (meant, {*rows.index[rows["id"].notna()]}) if is_sound else ({}, set())


def reassigned(given: pd.DataFrame, unlisted: pd.DataFrame, remove: str) -> list[int]:
    """The numbers of the stored reviews that are `given` again by their `id`, under another user or item."""
    both = given.dropna(subset="id").merge(unlisted, on=["id", "text"])
    # Files may each number their own reviews, so the id needs the words or the moment beside it.
    times = both.reindex(columns=["time_x", "time_y"])
    both = both[is_telling(both["text"]) | (times["time_x"] == times["time_y"])]
    is_moved = both["item_x"] != both["item_y"]
    if is_moved.any() and remove == "ask":  # or it is listed under one more size of its product
        new, old = map(excerpt, both.loc[is_moved.idxmax(), ["item_x", "item_y"]])
        raise FairtellError(
            f"a review of '{new}' has the id and the text of one that the run has for '{old}' "
            f"({is_moved.sum():,} in all). Give --remove_absent true if they have moved, or "
            "--remove_absent false to keep both"
        )
    goes = is_moved & (remove == "true") | ~is_moved & (both["user_x"] != both["user_y"])
    return both["review_y"][goes].unique().tolist()


def by_resemblance(rows: pd.DataFrame, stored: pd.DataFrame, remove: str) -> Meant:
    """`is_matched` marks the rows that have found their review. What is only likely is the owner's to say."""
    rows, stored = (
        one.assign(**{name: nan for name in ("rating", "time", "text") if name not in one}, at=one.index)
        for one in (rows, stored)
    )
    rows["text"] = rows["text"].fillna("").astype(str)
    is_blanked = rows["text"].str.contains(_TOMBSTONE)
    is_final = ~rows["reason"].isin(moderation.AWAITING) | (
        (rows["reason"] != moderation.PENDING) & (is_blanked | rows["is_matched"])
    )
    is_open, is_signed = ~rows["is_matched"], ~rows["unsigned"]
    is_worded = ~is_blanked & (rows["text"].str.count(" ") >= 2)

    def alike(wanted: pd.Series, *keys: str, among: pd.DataFrame = stored) -> Meant:
        some = rows[wanted].dropna(subset=keys).drop_duplicates(keys)
        found = some[["at", *keys]].merge(among[["at", *keys]], on=keys)
        return dict(zip(found["at_y"], found["at_x"], strict=True))

    sure = alike(is_open & is_signed & (is_blanked | (rows["time"] % _QUARTER > 0)), *PAIR, "time")
    sure |= alike(is_open & is_worded & is_signed, *PAIR, "time", "text")
    sure |= alike(is_open & is_worded & ~is_signed & is_final, "item", "time", "text")
    is_left = is_open & is_final & ~is_signed & ~rows.index.isin(sure.values())
    is_starless, strangers = rows["rating"].isna(), stored[stored["unsigned"]]
    likely = alike(is_signed & is_final, *PAIR) | alike(is_left & is_worded, "item", "text")
    likely |= alike(is_left, "item", "time", "rating", among=strangers)
    likely |= alike(is_left & is_blanked, "item", "time", "rating")
    likely |= alike(is_left & is_blanked & is_starless, "item", "time")
    likely |= alike(is_left & is_blanked & is_starless & rows["time"].isna(), "item", among=strangers)
    if (doubtful := [row for at, row in likely.items() if at not in sure]) and remove == "ask":
        item, reason = rows.loc[doubtful[0], ["item", "reason"]]
        raise FairtellError(
            f"a row marks a review of '{excerpt(item)}' as {reason}, and may also mean one that the run has "
            f"in another form ({len(doubtful):,} in all). Give --remove_absent true if those go, or "
            "--remove_absent false to keep them"
        )
    return likely | sure if remove == "true" else sure


def with_copies(gone: Meant, stored: pd.DataFrame) -> Meant:
    """Those that nobody else signed."""
    authors = stored["user"].mask(stored["unsigned"], ANONYMOUS)
    texts = dict(zip(stored.index, zip(stored["original"], authors, strict=True), strict=True))
    marks = {texts[at]: row for at, row in gone.items()}
    marks |= {(original, ANONYMOUS): row for (original, _), row in marks.items()}
    return {at: marks[text] for at, text in texts.items() if text in marks} | gone
