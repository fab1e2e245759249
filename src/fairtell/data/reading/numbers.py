"""Ratings and propensities as people write them. A whole column decides what a comma means."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from fairtell.data.reading.names import excerpt
from fairtell.errors import FairtellError

_NUMBER = re.compile(
    r"(?P<digits>[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?)"
    r"\s*(?:(?P<percent>%)|(?:/|out of|of)\s*(?P<scale>\d+)(?:[.,]0+)?)?\s*(?:stars?)?"
)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_VERDICTS = {"true": 1.0, "false": 0.0}

Place = Callable[[str], str]  # where a value first stands in the file


def _match(value: str) -> re.Match[str] | None:
    plain = unicodedata.normalize("NFKC", value).lower().replace("−", "-").lstrip("'")
    return _NUMBER.fullmatch(plain) if len(plain) < 100 else None


def _amount(match: re.Match[str]) -> float:
    amount = float(match["digits"].replace(",", "."))
    return amount if math.isfinite(amount) else math.nan


def parse_ratings(values: Sequence[str], place: Place) -> np.ndarray:
    """`4`, `4,5`, `4/5` or `4.0 out of 5 stars` as floats, and NaN for anything else."""
    distinct = dict.fromkeys(values)
    matches = {value: match for value in distinct if (match := _match(value))}
    scales = {match["scale"] or match["percent"]: value for value, match in reversed(matches.items())}
    scales.pop(None, None)
    if len(scales) > 1:
        one, other = list(scales.values())[:2]
        raise FairtellError(
            f"{place(one)}: the rating '{excerpt(one)}' is on another scale than '{excerpt(other)}'; "
            "put all ratings on one scale"
        )
    commas = [value for value, match in matches.items() if "," in match["digits"]]
    if commas and all(_GROUPED.fullmatch(matches[value]["digits"]) for value in commas):
        raise FairtellError(
            f"{place(commas[0])}: the comma in the rating '{excerpt(commas[0])}' could mark decimals or "
            "thousands; write ratings with a decimal point and no thousands mark"
        )
    parsed = {value: _amount(match) for value, match in matches.items()}
    if not parsed:  # thumbs up or down; among numbers, a stray TRUE is no rating
        parsed = {value: _VERDICTS.get(value.lower(), math.nan) for value in distinct}
    return np.array([parsed.get(value, math.nan) for value in values], dtype=float)


def parse_propensities(values: Sequence[str]) -> np.ndarray:
    """`0.25`, `0,25`, `25%` or `1/4` as floats in (0, 1], and NaN for anything else."""

    def parse(value: str) -> float:
        if not (match := _match(value)):
            return math.nan
        whole = 100 if match["percent"] else int(match["scale"] or 1)
        return share if whole and 0 < (share := _amount(match) / whole) <= 1 else math.nan

    return np.array([parse(value) for value in values], dtype=float)
