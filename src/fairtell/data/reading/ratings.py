"""Ratings and propensities as people write them. A whole column decides what a value means."""

import math
import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd

from fairtell.data.reading.names import excerpt
from fairtell.errors import FairtellError

_NUMBER = re.compile(
    r"(?P<digits>[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?)"
    r"\s*(?:(?P<percent>%)|(?:/|out of|of)\s*(?P<scale>\d+)(?:[.,]0+)?)?\s*(?:stars?)?"
)
_GROUPED = re.compile(r"\W?[1-9]\d{0,2},\d{3}")
_VERDICTS = {"true": 1.0, "false": 0.0, "recommended": 1.0, "not recommended": 0.0}
_MISSING_CODES = (-1, -9, -99, -999, -9999, 99, 999, 9999)


def _parsed(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's amount and the top of the scale that it names (`4/5`, `80%`), or NaN."""

    def parse(cell: str) -> tuple[float, float]:
        plain = unicodedata.normalize("NFKC", cell[:101]).lower().replace("−", "-").lstrip("'")
        if len(cell) > 100 or not (match := _NUMBER.fullmatch(plain)):
            return math.nan, math.nan
        return float(match["digits"].replace(",", ".")), 100 if match["percent"] else float(
            match["scale"] or "nan"
        )

    codes, distinct = pd.factorize(cells)
    amounts, tops = np.array([parse(cell) for cell in distinct])[codes].T
    return np.where(np.isfinite(amounts), amounts, np.nan), tops


def parse_propensities(cells: np.ndarray) -> np.ndarray:
    """`0.25`, `0,25`, `25%` or `1/4` as floats in (0, 1], and NaN for anything else."""
    amounts, tops = _parsed(cells)
    shares = amounts / np.where(tops == 0, np.nan, np.nan_to_num(tops, nan=1))
    return np.where((shares > 0) & (shares <= 1), shares, np.nan)


def parse_ratings(cells: np.ndarray, place: Callable[[int], str]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """`4`, `4,5`, `4/5` or `4.0 out of 5 stars` as floats, and the rows to leave out, by reason."""

    def two_scales(odd: np.ndarray, usual: np.ndarray) -> FairtellError:
        row, other = int(odd.argmax()), cells[usual.argmax()]
        return FairtellError(
            f"{place(row)}: the rating '{excerpt(cells[row])}' is on another scale than '{excerpt(other)}'; "
            "put all ratings on one scale"
        )

    ratings, tops = _parsed(cells)
    rated, named = ~np.isnan(ratings), ~np.isnan(tops)
    if not rated.any():  # thumbs up or down; among numbers, a stray TRUE is no rating
        ratings = np.array([_VERDICTS.get(cell.lower(), math.nan) for cell in cells])
        return ratings, {"bad rating": np.isnan(ratings)}
    top = tops[named.argmax()]
    if (others := named & (tops != top)).any():
        raise two_scales(others, named)
    commas = [cell for cell in pd.unique(cells[rated]) if "," in cell]
    if commas and all(map(_GROUPED.fullmatch, commas)):
        raise FairtellError(
            f"{place(int((cells == commas[0]).argmax()))}: the comma in the rating '{commas[0]}' could mark "
            "decimals or thousands; write ratings with a decimal point and no thousands mark"
        )
    stray = _missing_codes(ratings)
    rest = np.where(stray, np.nan, ratings)
    beyond = rest > top if named.any() else _beyond_a_gap(rest)
    if beyond.sum() > max(2, 0.02 * rated.sum()):
        raise two_scales(beyond, named if named.any() else rated & ~stray & ~beyond)
    stray |= beyond
    # Whole stars run from 1 to 5. Goodreads and Food.com write 0 for a review that gave none.
    stars = not named.any() and {5} < set(np.unique(ratings[rated & ~stray])) <= {0, 1, 2, 3, 4, 5}
    unrated = (ratings == 0) & (stars and len(np.unique(ratings[rated & ~stray])) > 2)
    return ratings, {"bad rating": ~rated, "rating off the scale": stray, "not rated": unrated}


def _missing_codes(ratings: np.ndarray) -> np.ndarray:
    """Where a survey's code for "no answer" stands outside the scale of all other ratings."""
    coded = np.isin(ratings, _MISSING_CODES)
    rest = ratings[~coded & ~np.isnan(ratings)]
    if rest.size <= coded.sum():
        return np.zeros_like(coded)
    low = (ratings < 0) & (rest.min() >= 0) & ((ratings < -1) | (rest.max() >= 3))  # -1, 0, 1 is a scale
    return coded & (low | (np.abs(ratings) > 4 * max(np.abs(rest).max(), 1)))


def _beyond_a_gap(ratings: np.ndarray) -> np.ndarray:
    """Ratings far above a well-used scale of 5 or 10. The long tail of a count leaves no such gap."""
    for top in (5, 10):
        inside, outside = ratings[ratings <= top], ratings[ratings > top]
        if outside.size and inside.size >= max(10, outside.size / 4) and len(np.unique(inside)) > 1:
            rare = outside.size <= inside.size / 100 and len(np.unique(outside)) <= 2 and inside.max() == top
            if rare or outside.min() > 2 * top:
                return ratings > top
    return np.zeros(len(ratings), dtype=bool)
