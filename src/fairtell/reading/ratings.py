"""Ratings and propensities: their notations, their scale, and the rows that have none."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

from fairtell.errors import FairtellError
from fairtell.metrics.sentiment import polarity
from fairtell.reading.cells import NO_VALUE, Cells, is_item_average
from fairtell.reading.columns import (
    chosen_name,
    is_declined,
    look_alikes,
    name_key,
    refuse_unread,
    requested_attributes,
)
from fairtell.reading.text import excerpt

NO_RATINGS = "no ratings were found"  # how a note starts
_AMOUNT = re.compile(
    r"(?:rated )?(?P<digits>[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?)"
    r"\s*(?:(?P<percent>%)|(?:/|out of|of)\s*(?P<scale>\d+)(?:[.,]0+)?)?[\s-]*(?:stars?)?"
)
_NUMERALS = {word: str(n) for n, word in enumerate(("zero", "one", "two", "three", "four", "five"))}
_GROUPED = re.compile(r"\W?[1-9]\d{0,2},\d{3}")
_OPINIONS = (
    *(("recommended", "not recommended"), ("like", "dislike"), ("liked", "disliked"), ("up", "down")),
    *(("thumbs up", "thumbs down"), ("positive", "negative")),
)
_VERDICTS = {
    word: float(word == pair[0]) for pair in (*_OPINIONS, ("true", "false"), ("yes", "no")) for word in pair
}
_OF_AN_OPINION = re.compile(
    "(is|would|user)?(liked?|recommend(ed|s)?|thumbs?(up)?|(up)?voted?|feedback|label|positive|satisfied)"
)
_THUMBS = ("votedup", "recommend", "recommended")
_FINE_SCALES = ((0, 5), (0, 10))
_MISSING_CODES = (-1, -9, -99, -999, -9999, 99, 999, 9999)
_FEWEST_REPEATS = 30  # further reviews of the same items, which show how far their ratings differ
_TONES_READ = 500
_SURE = 5  # standard errors of a correlation
_GRID_SIDE = 5  # with fewer users or items, a log may hold every pair by chance


def read_ratings(cells: Cells, items: np.ndarray, users: np.ndarray) -> np.ndarray:
    """NaN is no rating. Infinity is an unreadable one, which `keep_starless` settles."""
    known, earlier = (
        [title for title in cells.titles["rating"] if title in cells.filled],
        cells.precedent.ratings,
    )
    cells.pass_over("rating", known, items, users)
    written = cells.take("rating")
    if title := cells.used.get("rating"):
        alike = look_alikes(cells.unclaimed * (not cells.is_later), "rating")
        others = [t for t in cells.titles["rating"] if t in known and t != title and not cells.is_later]
        stars = [other for other in (*alike, *others) if _is_on_scale(cells, other, items, users)]
        if others and not _is_on_scale(cells, title, items, users):  # then even thumbs are likelier
            stars += [
                other for other in others if name_key(other) not in _THUMBS or name_key(title) == "score"
            ]
        cells.refuse_rivals("rating", stars)
        if not (cells.is_later or chosen_name(cells.config, "rating")):
            _refuse_moving_average(cells, items, users, [*known, *alike])
        if name_key(title) in _THUMBS and {*written} <= {*"01", ""} and not np.isin(earlier, (0, 1)).all():
            raise cells.error(
                f"'{title}' holds thumbs up and down, and the run has stars; "
                "put the new ratings on the run's scale, or remove the column"
            )
        ratings = _parse_ratings(written, earlier, cells.place)
        if cells.is_later or not np.isnan(ratings).all():
            return ratings
        cells.do_without("rating", f"the column '{title}' holds no rating", "fill it in")
    is_empty = earlier.size and cells.titles["rating"]  # the run's column is there
    if not (is_empty or is_declined(cells.config, "rating")):
        on_scale = (t for t in (*cells.unclaimed, *known) if _is_on_scale(cells, t, items, users))
        refuse_unread(cells.table.path, "rating", look_alikes(cells.unclaimed, "rating") or on_scale)
        if not (cells.is_later or cells.titles["text"]):  # a thumb down would count as a purchase
            refuse_unread(cells.table.path, "rating", (t for t in cells.filled if _holds_thumbs(cells, t)))
    cells.notes.append(
        f"{NO_RATINGS}, so none is predicted or shown, and each row counts as a purchase; "
        "if a column holds them, name it with --rating_column"
    )
    return np.full(len(written), np.nan)


def _refuse_moving_average(cells: Cells, items: np.ndarray, users: np.ndarray, rivals: list[str]) -> None:
    """An item's average moves a little while a log is gathered. People differ far more, in coarser steps."""
    title = cells.used["rating"]
    rows = pd.DataFrame({one: _parsed(cells.column(one))[0] for one in rivals if one in cells.filled})
    if title not in rows:
        return
    is_new = ~pd.DataFrame({"item": items, "user": users}).duplicated().to_numpy() | (users == "")
    rows, items = rows[is_new], items[is_new]
    is_fine, own = (rows % 0.5 > 0).sum() > rows.count() / 3, rows[title].dropna()
    if not is_fine[title] or len(own) - len({*items}) < _FEWEST_REPEATS:
        return
    within = (rows - rows.groupby(items).transform("mean")).pow(2).sum()
    holds_it = (rows.min() <= own.min()) & rows.max().between(own.max(), 2 * own.max(), "left")
    stars = rows.columns[~is_fine & holds_it & (within > 3 * within[title])]
    if len(stars) or within[title] < 0.05 * own.var() * len(own):
        raise cells.error(
            f"'{title}' hardly varies within an item, and may be its average; name the reviewer's own "
            f"rating, as in --rating_column {[*stars, title][0]}"
        )


def _holds_thumbs(cells: Cells, title: str) -> bool:
    words = {cell.lower() for cell in {*cells.filled[title]} if not NO_VALUE.fullmatch(cell)}
    is_binary = len(words) == 2 and words <= {*_VERDICTS, "0", "1", "-1", "0.0", "1.0"}
    is_named = _OF_AN_OPINION.fullmatch(name_key(title)) or any(words == {*pair} for pair in _OPINIONS)
    return is_binary and bool(is_named) and title.lower() not in requested_attributes(cells.config)


def _is_on_scale(cells: Cells, title: str, items: np.ndarray, users: np.ndarray) -> bool:
    """Whether a column's numbers could be ratings, whatever it is called."""
    if title not in cells.filled or title.lower() in requested_attributes(cells.config):
        return False
    numbers, earlier = pd.Series(_parsed(cells.column(title))[0]).dropna(), cells.precedent.ratings
    if cells.is_later:
        return bool(earlier.size and len(numbers) and numbers.between(earlier.min(), earlier.max()).all())
    # Stars reach the top of their scale and lean towards it, which quantities do not.
    leans = numbers.max() in (5, 10) and numbers.min() >= 0 and numbers.mean() > numbers.max() / 2
    repeats = 2 < numbers.nunique() < len(numbers)
    return leans and repeats and not is_item_average(cells.column(title), items, users, 1e-3)


def keep_starless(cells: Cells, found: dict[str, np.ndarray], bare: np.ndarray) -> None:
    """Rows without a rating are their user's history, unless the file is a whole grid of users and items."""
    title, ratings = cells.used["rating"], found["rating"]
    if (unread := np.isinf(ratings) & (cells.reasons == "")).any():
        # Many would be a notation that is not understood. Beside an unheard-of item, cells may have slipped.
        rated = np.isfinite(ratings)
        in_place = pd.Series(found["item"]).isin(found["item"][rated]).to_numpy() & _are_few(unread, rated)
        cells.refuse("rating", unread & ~in_place, "is a bad rating", "write a number, or a blank for none")
        ratings[unread] = np.nan
    users, items = len({*found["user"]}), len({*found["item"]})
    is_full = bare.any() and min(users, items) >= _GRID_SIDE and len(bare) == users * items
    is_grid = cells.settled("every pair is listed", True if is_full else None)
    cells.drop("not rated", title, bare & (bool(is_grid) | (found["user"] == "")))
    if (kept := np.isnan(ratings) & (cells.reasons == "")).any():
        cells.notes.append(
            "rows without a rating, which count as evidence and history, and train nothing: "
            f"{kept.sum():,} (first {cells.example(title, unread if unread.any() else kept)})"
        )
    if (zeros := kept & np.isin(cells.column(title), ("0", "0.0"))).any():
        # Those who give no stars write as others do. Complaints show that 0 is the worst rating.
        tones = polarity(text[:1000] for text in found["text"][zeros][:_TONES_READ])
        blame, praise = (tones < 0).sum(), (tones > 0).sum()
        is_commonest = zeros.sum() >= max(Counter(ratings[~np.isnan(ratings)]).values(), default=0)
        is_open = not (blame or praise or is_commonest or cells.is_later) and zeros.sum() > 2
        is_settled = cells.settled("a 0 is no rating", bool(praise > blame) or None)
        if not is_settled and (is_open or blame > 2 * praise):
            doubt = "could be the worst" if is_open else "read as complaints"
            raise cells.error(
                f"reviews rated {cells.example(title, zeros)} {doubt}, and a 0 often means "
                "'not rated'; write the worst rating as 0/5, or none as a blank"
            )
        cells.notes.append("among whole stars, 0 means 'not rated'; write a rating of 0 as 0/5")


def refuse_reversed(cells: Cells, rows: pd.DataFrame) -> None:
    """In school grades and many surveys, 1 is the best. Only the words can show it."""
    rows = rows[rows["rating"].notna() & (rows["text"] != "")].drop_duplicates("text")
    rows = rows[:: len(rows) // _TONES_READ + 1]
    if len(rows) <= _SURE**2 or rows["rating"].nunique() < 2:  # fewer could not show it
        return
    tones = pd.Series(polarity(text[:1000] for text in rows["text"]), rows.index)
    agreement = tones.corr(rows["rating"]) if tones.nunique() > 1 else 0
    if agreement < -0.25 and agreement * len(rows) ** 0.5 < -_SURE:
        raise cells.error(
            f"the higher '{cells.used['rating']}' is, the worse the reviews read; turn the scale round, so "
            "that the best rating is the highest, or name another column with --rating_column"
        )


def _are_few(odd: np.ndarray, rated: np.ndarray) -> bool:
    return bool(odd.sum() <= max(2, 0.02 * rated.sum()))


def _parsed(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's amount and the top of the scale that it names (`4/5`, `80%`), or NaN."""

    def parse(cell: str) -> tuple[float, float]:
        plain = unicodedata.normalize("NFKC", cell[:101]).lower().replace("−", "-").lstrip("'")
        if stars := re.fullmatch("([★⭐]+)☆*", plain.replace("\ufe0f", "")):
            return len(stars[1]), math.nan
        plain = re.sub("[a-z]+", lambda word: _NUMERALS.get(word[0], word[0]), plain.replace("_", " "))
        if len(cell) > 100 or not (match := _AMOUNT.fullmatch(plain)):
            return math.nan, math.nan
        top = 100 if match["percent"] else float(match["scale"] or "nan")
        return float(match["digits"].replace(",", ".")), top

    codes, distinct = pd.factorize(cells)
    amounts, tops = np.array([parse(cell) for cell in distinct])[codes].T
    return np.where(np.isfinite(amounts), amounts, np.nan), tops


def have_shorter_scale(some: pd.Series, others: pd.Series, top: int = 5) -> bool:
    """Whether `some` ratings end at `top`, as they would hardly do on the longer scale of the `others`."""
    some, others = some.dropna(), others.dropna()
    is_short = others.max() >= 1.8 * top and some.max() == top and some.mode().max() > 0.7 * top
    return bool(is_short and (others <= top).mean() ** len(some) < 1e-6)


def parse_propensities(cells: np.ndarray) -> np.ndarray:
    """`0.25`, `0,25`, `25%` or `1/4` as floats in (0, 1], and NaN for anything else."""
    amounts, tops = _parsed(cells)
    shares = amounts / np.where(tops == 0, np.nan, np.nan_to_num(tops, nan=1))
    return np.where((shares > 0) & (shares <= 1), shares, np.nan)


def _parse_ratings(cells: np.ndarray, earlier: np.ndarray, place: Callable[[int], str]) -> np.ndarray:
    """`4`, `4,5`, `4/5` or `4.0 out of 5 stars` as floats.

    A few cells cannot show their scale, so they are judged with the `earlier` ratings of the run.
    """

    def two_scales(odd: np.ndarray, usual: np.ndarray) -> FairtellError:
        row, other = int(odd.argmax()), cells[usual.argmax()]
        return FairtellError(
            f"{place(row)}: the rating '{excerpt(cells[row])}' is on another scale than '{excerpt(other)}'; "
            "put all ratings on one scale"
        )

    ratings, tops = _parsed(cells)
    rated, named = ~np.isnan(ratings), ~np.isnan(tops)
    unread = np.where([bool(NO_VALUE.fullmatch(cell)) for cell in cells], np.nan, np.inf)
    if not rated.any():  # thumbs up or down; among numbers, a stray TRUE is no rating
        verdicts = _VERDICTS if np.isin(earlier, (0, 1)).all() else {}
        return np.array(
            [verdicts.get(cell.lower(), other) for cell, other in zip(cells, unread, strict=True)]
        )
    top = tops[named.argmax()]
    if named.any() and earlier.size and not earlier.max() <= top < 2 * earlier.max():
        raise FairtellError(
            f"{place(int(named.argmax()))}: the rating is out of {top:g}, and the run's go up to "
            f"{earlier.max():g}; put the new ratings on the run's scale"
        )
    if (others := named & (tops != top)).any():
        raise two_scales(others, named)
    commas = [cell for cell in pd.unique(cells[rated]) if "," in cell]
    if commas and all(map(_GROUPED.fullmatch, commas)):
        raise FairtellError(
            f"{place(int((cells == commas[0]).argmax()))}: the comma in the rating '{commas[0]}' could mark "
            "decimals or thousands; write ratings with a decimal point and no thousands mark"
        )
    stray = _missing_codes(np.append(ratings, earlier))[: len(ratings)]
    rest = np.where(stray, np.nan, ratings)
    beyond = rest > top if named.any() else _beyond_a_gap(rest)
    if not _are_few(beyond, rated):
        raise two_scales(beyond, named if named.any() else rated & ~stray & ~beyond)
    stray |= beyond
    # Whole stars run from 1 to 5. Goodreads and Food.com write 0 for a review that gave none.
    scale = set(np.unique(np.append(ratings[rated & ~stray], earlier)))
    zero_is_open = not named.any() and 0 not in earlier
    if zero_is_open and len(scale) > 2 and {5} < scale <= {0, 1, 2, 3, 4, 5}:
        stray |= ratings == 0
    # On ten points or half stars, 0 may be the worst rating. Where it is by far the commonest, it is none.
    elif zero_is_open and len(scale) > 6 and (min(scale), max(scale)) in _FINE_SCALES:
        counts = Counter(ratings[rated])
        stray |= (ratings == 0) & (earlier.size > 0 or counts.pop(0, 0) > 2 * max(counts.values()))
    return np.where(stray, np.nan, np.where(rated, ratings, unread))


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
