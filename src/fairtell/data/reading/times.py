"""Dates and timestamps as Unix seconds. A whole column decides the order of day and month."""

import re
import warnings

import numpy as np
import pandas as pd

_DAY_AND_MONTH = re.compile(r"(\d{1,2})([/.\- ]) ?(\d{1,2})[/.\-, ] ?\d\d")
# Without a year, pandas would complete "10:30" with today's date.
_HAS_YEAR = re.compile(r"\d{4}|\d\W?[A-Za-z]{3,}\W+\d|[A-Za-z]{3}\W+\d+\W+\d|^\d+[/.\- ]\d+[/.\- ]\d")
_SPREADSHEET_EPOCH_DAYS = 25569  # from 1899-12-30 to 1970-01-01


class AmbiguousDate(Exception):
    """Nothing in the column tells day from month. Holds the first such value."""


def parse_times(cells: np.ndarray) -> np.ndarray:
    """Seconds since 1970, NaN where unreadable. A time without a zone is taken as UTC."""
    codes, distinct = pd.factorize(cells)
    seconds = _from_numbers(pd.to_numeric(pd.Series(distinct), errors="coerce").to_numpy(dtype=float))
    dated = np.array([len(cell) < 60 and bool(_HAS_YEAR.search(cell)) for cell in distinct])
    day_first = _day_first(distinct[np.isnan(seconds)])
    for layout in ("ISO8601", None, "mixed"):  # from fast to general; None is the first value's layout
        left = dated & np.isnan(seconds)
        seconds[left] = _from_text(distinct[left], layout, day_first and layout != "ISO8601")
    return seconds[codes]


def _from_text(dates: np.ndarray, layout: str | None, day_first: bool = False) -> np.ndarray:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        moments = pd.to_datetime(dates, format=layout, dayfirst=day_first, errors="coerce", utc=True)
    return (moments.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "s")) / np.timedelta64(
        1, "s"
    )


def _from_numbers(numbers: np.ndarray) -> np.ndarray:
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    present = numbers[~np.isnan(numbers)]
    if present.size and present.min() >= 19000101 and present.max() <= 21001231:
        days = _from_text(np.char.mod("%.0f", numbers).astype(object), "%Y%m%d")
        if np.isfinite(days).sum() == present.size:
            return days
    if present.size and present.min() >= 20_000 and present.max() <= 80_000:
        return np.round((numbers - _SPREADSHEET_EPOCH_DAYS) * 86400)
    for _ in ("milliseconds", "microseconds", "nanoseconds"):  # 1e11 seconds is the year 5138
        numbers = np.where(np.abs(numbers) >= 1e11, numbers / 1000, numbers)
    return numbers


def _day_first(dates: np.ndarray) -> bool:
    day_first = month_first = False
    unclear = ""
    for match in filter(None, map(_DAY_AND_MONTH.match, dates)):
        first, second = int(match[1]), int(match[3])
        day_first |= second <= 12 and (first > 12 or match[2] == ".")
        month_first |= first <= 12 and (second > 12 or match[2] == " ")  # Amazon's "02 3, 2014"
        if not unclear and first != second and max(first, second) <= 12:
            unclear = match.string
    if unclear and day_first == month_first:
        raise AmbiguousDate(unclear)
    return day_first
