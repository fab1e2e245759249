"""Times are read rightly, or their column is set aside with the true cause."""

import re
import time
from collections.abc import Iterable
from datetime import date

import numpy as np
import pandas as pd

from fairtell.reading.cells import Cells
from fairtell.reading.columns import MODERATION, is_declined, name_key, refuse_unread

DAY_FIRST = "days come first"  # a verdict
_DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])(\d\d?)([/.\- ]) ?(\d\d?)([/.\-, ]) ?(\d{4}|\d\d)(?![\d:])")
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_ALL_DIGITS = re.compile(r"((?:19|20)\d\d(?:\d{4}(?:\d{4}(?:\d\d)?)?)?)(?:\.0)?")  # 2024 to 20240501093000
# Without a year, pandas would complete "10:30" with today's date.
_HAS_YEAR = re.compile(r"\d{4}|\d\W?[A-Za-z]{3,}\W+\d|[A-Za-z]{3}\W+\d+\W+\d")
_OFFSET = re.compile(r"[ ,(]*(?:UTC|GMT) ?([+-]\d[\d:]*)\)?(?: \(.*\))?", re.IGNORECASE)
_ZONE = re.compile(r"(:\d\d(?:\.\d+)?(?: ?[AP]M)?) ?(?![AP]M)([A-Z]{2,5})\b")
# Others, such as CST, IST and BST, stand for several zones.
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_OF_SOMETHING_ELSE = re.compile("(id|no|number|phone|version|isbn|code)$|reply|respon|answer|birth")
_EARLIEST = pd.Timestamp("1980").timestamp()
_DAY = 86400
_SPREADSHEET_EPOCH_DAYS = 25569  # from 1899-12-30 to 1970-01-01


class _Unusable(Exception):
    """Holds a cell that spoils the whole column, and what is wrong with it."""


class _Unclear(_Unusable):
    """They are dates, but could be read in two ways."""


def read_times(cells: Cells, title: str, is_last: bool) -> np.ndarray | None:
    """None if the column cannot be used. A row without a readable time is kept, with NaN."""
    written, cure = cells.column(title), "write dates as 2024-05-31 or 2024-05-31 09:30+02:00"
    try:
        times, day_first = _parse_times(written, cells.verdicts.get(DAY_FIRST))
    except _Unusable as error:
        cause = f"in '{title}', {cells.example(title, written == error.args[0])} {error.args[1]}"
        if is_last and isinstance(error, _Unclear):  # old praise would weigh as much as new complaints
            raise cells.error(f"{cause}; {cure}, or give --time_column none") from None
        cells.do_without("time", cause, cure)
        return None
    cells.settled(DAY_FIRST, day_first)
    if (unread := np.isnan(times)).any():
        cells.notes.append(
            f"rows kept without a time: {unread.sum():,} (first {cells.example(title, unread)})"
        )
    return times


def times_if_clear(cells: Cells, title: str) -> np.ndarray:
    """Of another column than the reviews' own. It is 0 where a cell or the whole column cannot be read."""
    try:
        return np.nan_to_num(_parse_times(cells.column(title), cells.verdicts.get(DAY_FIRST))[0])
    except _Unusable:
        return np.zeros(len(cells.numbers))


def unread_dates(cells: Cells) -> list[str]:
    dated = [title for title in cells.unclaimed if title in cells.dated and title in cells.filled]
    return [title for title in dated if not _OF_SOMETHING_ELSE.search(name_key(title))]


def other_dates(cells: Cells, core: dict[str, np.ndarray]) -> list[str]:
    """Where no name is the time's: the days of approval. Any other dates of the reviews need a flag."""

    def may_be_the_reviews(title: str) -> bool:
        """A birthday is one for each user, and a release one for each item."""
        days = pd.Series(written := cells.column(title))[written != ""]
        of_user, of_item = (days.groupby(core[role][written != ""]) for role in ("user", "item"))
        is_the_users = 1 == of_user.nunique().max() < of_user.size().max()
        return not is_the_users and (of_item.nunique().max() > 1 or of_item.size().max() == 1)

    earlier = cells.precedent.chosen.get("time")
    if is_declined(cells.config, "time") or (cells.is_later and not earlier):
        return []
    if earlier in cells.unclaimed and earlier in cells.dated and earlier in cells.filled:
        return [str(earlier)]
    dated = filter(may_be_the_reviews, unread_dates(cells))
    kinds = {title: MODERATION.fullmatch(name_key(title)) for title in dated}
    if not (approvals := [title for title, kind in kinds.items() if kind and kind["shown"]]):
        refuse_unread(cells.table.path, "time", [title for title, kind in kinds.items() if not kind])
    return approvals


def _parse_times(cells: np.ndarray, usual: bool | None) -> tuple[np.ndarray, bool | None]:
    """Seconds since 1970, NaN where unreadable or absurd; and whether days come first, if that is known.

    `usual` is the order for a column that does not show its own. A time without a zone is taken as UTC.
    """
    codes, distinct = pd.factorize(cells)
    day_first = _day_first(distinct, usual)
    seconds = _seconds(distinct, day_first)
    sound = (seconds >= _EARLIEST) & (seconds <= time.time() + 366 * _DAY)
    # A code for "no date", such as 0, is one value however often it comes.
    if (absurd := ~sound & ~np.isnan(seconds)).sum() > sound.sum():
        raise _Unusable(distinct[absurd.argmax()], "would be before 1980 or in the future")
    if not sound.any():
        raise _Unusable(next(filter(None, distinct)), "is not a date")
    return np.where(sound, seconds, np.nan)[codes], day_first


def to_come(cells: Iterable[str], usual: bool | None = None) -> dict[str, bool | None]:
    """Whether each date among them is after today. None if that rests on the order of day and month."""
    today, dates = date.today(), [cell for cell in set(cells) if re.search(r"\d", cell)]
    found: dict[str, bool | None] = {one: one[:10] > today.isoformat() for one in dates if _ISO.match(one)}
    if not (others := [cell for cell in dates if cell not in found]):
        return found
    try:
        orders = [_day_first(others, usual)]
    except _Unclear:
        orders = [True, False]
    plain = np.array([_ZONE.sub(r"\1", cell) for cell in others], dtype=object)
    later = np.array([_seconds(plain, order) >= pd.Timestamp(today).timestamp() + _DAY for order in orders])
    return found | {
        cell: bool(each[0]) if each[0] == each[-1] else None
        for cell, each in zip(others, later.T, strict=True)
    }


def _seconds(cells: np.ndarray, day_first: bool | None) -> np.ndarray:
    numbers = pd.to_numeric(pd.Series(cells).str.replace(",", "."), errors="coerce").to_numpy(dtype=float)
    in_words = np.isnan(numbers)
    dates = [
        _unmistakable(cell, day_first) if worded else (digits := _ALL_DIGITS.fullmatch(cell)) and digits[1]
        for cell, worded in zip(cells, in_words, strict=True)
    ]
    moments = pd.to_datetime(dates, format="mixed", errors="coerce", utc=True).tz_localize(None)
    seconds = (moments.to_numpy("datetime64[us]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    numbers = np.where(numbers < 100_000, np.round((numbers - _SPREADSHEET_EPOCH_DAYS) * _DAY), numbers)
    for _ in ("milliseconds", "microseconds", "nanoseconds"):  # 1e11 seconds is the year 5138
        numbers = np.where(numbers >= 1e11, numbers / 1000, numbers)
    return np.where(np.isnan(seconds), numbers, seconds)


def _day_first(dates: Iterable[str], usual: bool | None) -> bool | None:
    """The whole column decides the order of day and month."""
    day_first = month_first = False
    unclear = ""
    matches = [*filter(None, map(_DAY_AND_MONTH.search, dates))]
    firsts, seconds, lasts = ({int(match[part]) for match in matches} for part in (1, 3, 5))
    # A log has more days of the month than years.
    may_be_days = len(lasts) > max(len(firsts), 2) and max(lasts) <= 31
    is_as_before = usual and firsts and max(firsts) - min(firsts) > 1  # an update spans two years at most
    if may_be_days and not is_as_before and max(seconds) <= 12 < max(firsts) <= date.today().year % 100:
        raise _Unclear(matches[0].string, "could be year first or day first")
    for match in matches:
        first, second = int(match[1]), int(match[3])
        day_first |= second <= 12 and (first > 12 or match[2] == ".")
        month_first |= first <= 12 and (second > 12 or match[4] == ",")  # Amazon's "02 3, 2014"
        if not unclear and first != second and max(first, second) <= 12:
            unclear = match.string
    if day_first != month_first:
        return day_first
    if unclear and (day_first or usual is None):
        raise _Unclear(unclear, "could be day first or month first")
    return usual


def _unmistakable(cell: str, day_first: bool | None) -> str | None:
    """The date with its year first and its zone as a number: pandas takes "UTC+2" for two hours west."""

    def year_first(match: re.Match[str]) -> str:
        month, day, year = int(match[1]), int(match[3]), int(match[5])
        if month > 12 or (day_first and day <= 12):
            month, day = day, month
        return f"{year if year > 99 else 1970 + (year - 70) % 100}-{month:02}-{day:02}"

    def offset(match: re.Match[str]) -> str:
        if match[2] not in _ZONE_HOURS:
            raise _Unclear(cell, f"has the zone {match[2]}, which names no certain offset")
        return f"{match[1]} {_ZONE_HOURS[match[2]]:+03}"

    cell = re.sub(r"^(?:Reviewed|Posted|Written)\b(?: in .{1,60}? on| on|:)? ", "", cell)  # as pages have it
    written = _DAY_AND_MONTH.sub(year_first, cell, count=1) if len(cell) < 80 else ""
    return _ZONE.sub(offset, _OFFSET.sub(r" \1", written)) if _HAS_YEAR.search(written) else None
