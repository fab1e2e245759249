"""Dates and timestamps as Unix seconds. A whole column decides the order of day and month."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

_DAY_AND_MONTH = re.compile(r"(\d{1,2})([/.\- ]) ?(\d{1,2})[/.\-, ] ?(\d{4}|\d{2})(?!\d),?(.*)")
_CLOCK = re.compile(r"\s*(\d{1,2}):(\d\d)(:\d\d)?\s*([ap]m)?", re.IGNORECASE)
_FULL_YEAR_OR_MONTH_NAME = re.compile(r"\d{4}|\d\W?[A-Za-z]{3,}\W+\d|[A-Za-z]{3}\W+\d+\W+\d")
_SPREADSHEET_EPOCH_DAYS = 25569  # from 1899-12-30 to 1970-01-01


class AmbiguousDate(Exception):
    """Nothing in the column tells day from month. Holds the first such value."""


def parse_times(values: Sequence[str]) -> np.ndarray:
    """Seconds since 1970, NaN where unreadable. A time without a zone is taken as UTC."""
    codes, distinct = pd.factorize(np.array(values, dtype=object))
    seconds = _from_numbers(pd.to_numeric(pd.Series(distinct), errors="coerce").to_numpy(dtype=float))
    written = np.flatnonzero(np.isnan(seconds))
    dates = _year_first(list(distinct[written]))
    seconds[written] = _from_text(dates, "ISO8601")
    # The general parser is slow, and would complete a bare "10:30" with today's date.
    others = [
        index
        for index in np.flatnonzero(np.isnan(seconds[written]))
        if len(dates[index]) < 60 and _FULL_YEAR_OR_MONTH_NAME.search(dates[index])
    ]
    seconds[written[others]] = _from_text([dates[index] for index in others], "mixed")
    return seconds[codes]


def _from_text(dates: Sequence[str], layout: str) -> np.ndarray:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        moments = pd.to_datetime(pd.Series(dates, dtype=object), format=layout, errors="coerce", utc=True)
    elapsed = moments.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "s")
    return elapsed / np.timedelta64(1, "s")


def _from_numbers(numbers: np.ndarray) -> np.ndarray:
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    present = numbers[~np.isnan(numbers)]
    if present.size and present.min() >= 19000101 and present.max() <= 21001231:
        days = _from_text([f"{number:.0f}" for number in numbers], "%Y%m%d")
        if np.isfinite(days).sum() == present.size:
            return days
    if present.size and present.min() >= 20_000 and present.max() <= 80_000:
        return np.round((numbers - _SPREADSHEET_EPOCH_DAYS) * 86400)
    for _ in ("milliseconds", "microseconds", "nanoseconds"):  # 1e11 seconds is the year 5138
        numbers = np.where(np.abs(numbers) >= 1e11, numbers / 1000, numbers)
    return numbers


def _year_first(dates: list[str]) -> list[str]:
    """Rewrite dates such as 31/01/2024 in ISO order."""
    day_first = month_first = False
    unclear = ""
    for date in dates:
        if match := _DAY_AND_MONTH.fullmatch(date):
            first, second = int(match[1]), int(match[3])
            day_first |= second <= 12 and (first > 12 or match[2] == ".")
            month_first |= first <= 12 and (second > 12 or match[2] == " ")  # Amazon's "02 3, 2014"
            if not unclear and first != second and max(first, second) <= 12:
                unclear = date
    if unclear and day_first == month_first:
        raise AmbiguousDate(unclear)
    return [_iso(match, day_first) if (match := _DAY_AND_MONTH.fullmatch(date)) else date for date in dates]


def _iso(match: re.Match[str], day_first: bool) -> str:
    first, second, year, rest = int(match[1]), int(match[3]), int(match[4]), match[5]
    day, month = (first, second) if first > 12 or (day_first and second <= 12) else (second, first)
    if year < 100:
        year += 2000 if year < 69 else 1900
    if clock := _CLOCK.fullmatch(rest):
        hour = int(clock[1]) % 12 + 12 * (clock[4].lower() == "pm") if clock[4] else int(clock[1])
        rest = f" {hour:02}:{clock[2]}{clock[3] or ':00'}"
    return f"{year}-{month:02}-{day:02}{rest}"
