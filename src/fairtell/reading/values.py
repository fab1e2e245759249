"""What the cells of a column mean: ratings, times, moderation, text and users."""

import csv
import hashlib
import math
import re
import time
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from fairtell.errors import FairtellError
from fairtell.reading.columns import name_key
from fairtell.reading.text import excerpt

_AMOUNT = re.compile(
    r"(?:rated )?(?P<digits>[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?)"
    r"\s*(?:(?P<percent>%)|(?:/|out of|of)\s*(?P<scale>\d+)(?:[.,]0+)?)?[\s-]*(?:stars?)?"
)
_NUMERALS = {word: str(n) for n, word in enumerate(("zero", "one", "two", "three", "four", "five"))}
_GROUPED = re.compile(r"\W?[1-9]\d{0,2},\d{3}")
_VERDICTS = {"true": 1.0, "false": 0.0, "recommended": 1.0, "not recommended": 0.0}
_NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n")
_FINE_SCALES = ((0, 5), (0, 10))
_MISSING_CODES = (-1, -9, -99, -999, -9999, 99, 999, 9999)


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


def parse_propensities(cells: np.ndarray) -> np.ndarray:
    """`0.25`, `0,25`, `25%` or `1/4` as floats in (0, 1], and NaN for anything else."""
    amounts, tops = _parsed(cells)
    shares = amounts / np.where(tops == 0, np.nan, np.nan_to_num(tops, nan=1))
    return np.where((shares > 0) & (shares <= 1), shares, np.nan)


def parse_ratings(cells: np.ndarray, earlier: np.ndarray, place: Callable[[int], str]) -> np.ndarray:
    """`4`, `4,5`, `4/5` or `4.0 out of 5 stars` as floats. NaN is no rating, and infinity is unreadable.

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
    unread = np.where([cell.lower() in _NO_VALUE for cell in cells], np.nan, np.inf)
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
    if beyond.sum() > max(2, 0.02 * rated.sum()):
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


def is_item_average(
    cells: np.ndarray, items: np.ndarray, users: np.ndarray, chance: float, slips: float = 0
) -> bool:
    """Whether the cells agree within every item, which people's own would do with less than this `chance`.

    `slips` allows some to differ: that share of those that would, if they were people's own.
    """
    rows = pd.DataFrame({"item": items, "cell": cells, "user": users}, dtype=object)[cells != ""]
    rows = rows[~rows.duplicated() | (rows["user"] == "")]
    if rows.empty:
        return False
    usual = rows.value_counts(["item", "cell"]).groupby("item").max()
    differing = (len(rows) - len(usual)) * (1 - (rows["cell"].value_counts(normalize=True) ** 2).sum())
    if len(rows) - usual.sum() > slips * differing:
        return False
    # Each further review of an item would have had to hit the same value again.
    shares = rows["cell"].map(rows["cell"].value_counts(normalize=True)).astype(float)
    return np.log(shares[rows["item"].duplicated()]).sum() < math.log(chance)


_DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])(\d\d?)([/.\- ]) ?(\d\d?)([/.\-, ]) ?(\d{4}|\d\d)(?![\d:])")
_ALL_DIGITS = re.compile(r"((?:19|20)\d\d(?:\d{4}(?:\d{4}(?:\d\d)?)?)?)(?:\.0)?")  # 2024 to 20240501093000
# Without a year, pandas would complete "10:30" with today's date.
_HAS_YEAR = re.compile(r"\d{4}|\d\W?[A-Za-z]{3,}\W+\d|[A-Za-z]{3}\W+\d+\W+\d")
_OFFSET = re.compile(r"[ ,(]*(?:UTC|GMT) ?([+-]\d[\d:]*)\)?(?: \(.*\))?", re.IGNORECASE)
_ZONE = re.compile(r"(:\d\d(?:\.\d+)?(?: ?[AP]M)?) ?(?![AP]M)([A-Z]{2,5})\b")
# Others, such as CST, IST and BST, stand for several zones.
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_EARLIEST = pd.Timestamp("1980").timestamp()
_DAY = 86400
_SPREADSHEET_EPOCH_DAYS = 25569  # from 1899-12-30 to 1970-01-01


class UnusableTimes(Exception):
    """Holds a cell that spoils the whole column, and what is wrong with it."""


class UnclearTimes(UnusableTimes):
    """They are dates, but could be read in two ways."""


def parse_times(cells: np.ndarray, usual: bool | None) -> tuple[np.ndarray, bool | None]:
    """Seconds since 1970, NaN where unreadable or absurd; and whether days come first, if that is known.

    `usual` is the order for a column that does not show its own. A time without a zone is taken as UTC.
    """
    codes, distinct = pd.factorize(cells)
    numbers = pd.to_numeric(pd.Series(distinct).str.replace(",", "."), errors="coerce").to_numpy(dtype=float)
    in_words = np.isnan(numbers)
    day_first = _day_first(distinct[in_words], usual)
    dates = [
        _unmistakable(cell, day_first) if worded else (digits := _ALL_DIGITS.fullmatch(cell)) and digits[1]
        for cell, worded in zip(distinct, in_words, strict=True)
    ]
    moments = pd.to_datetime(dates, format="mixed", errors="coerce", utc=True).tz_localize(None)
    seconds = (moments.to_numpy("datetime64[us]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    numbers = np.where(numbers < 100_000, np.round((numbers - _SPREADSHEET_EPOCH_DAYS) * _DAY), numbers)
    for _ in ("milliseconds", "microseconds", "nanoseconds"):  # 1e11 seconds is the year 5138
        numbers = np.where(numbers >= 1e11, numbers / 1000, numbers)
    seconds = np.where(np.isnan(seconds), numbers, seconds)
    sound = (seconds >= _EARLIEST) & (seconds <= time.time() + 366 * _DAY)
    # A code for "no date", such as 0, is one value however often it comes.
    if (absurd := ~sound & ~np.isnan(seconds)).sum() > sound.sum():
        raise UnusableTimes(distinct[absurd.argmax()], "would be before 1980 or in the future")
    if not sound.any():
        raise UnusableTimes(next(filter(None, distinct)), "is not a date")
    return np.where(sound, seconds, np.nan)[codes], day_first


def _day_first(dates: Iterable[str], usual: bool | None) -> bool | None:
    """The whole column decides the order of day and month."""
    day_first = month_first = False
    unclear = ""
    for match in filter(None, map(_DAY_AND_MONTH.search, dates)):
        first, second = int(match[1]), int(match[3])
        day_first |= second <= 12 and (first > 12 or match[2] == ".")
        month_first |= first <= 12 and (second > 12 or match[4] == ",")  # Amazon's "02 3, 2014"
        if not unclear and first != second and max(first, second) <= 12:
            unclear = match.string
    if day_first != month_first:
        return day_first
    if unclear and (day_first or usual is None):
        raise UnclearTimes(unclear, "could be day first or month first")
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
            raise UnclearTimes(cell, f"has the zone {match[2]}, which names no certain offset")
        return f"{match[1]} {_ZONE_HOURS[match[2]]:+03}"

    date = _DAY_AND_MONTH.sub(year_first, cell, count=1) if len(cell) < 80 else ""
    return _ZONE.sub(offset, _OFFSET.sub(r" \1", date)) if _HAS_YEAR.search(date) else None


# Why a source keeps a row from the public, each with the words that say so.
SPAM, DELETED, HIDDEN, PENDING, UNDONE = (
    "spam",
    "deleted",
    "not published",
    "pending",
    "an order that was undone",
)
WITHHELD = (SPAM, DELETED, HIDDEN, PENDING, UNDONE)
_WORDS = {
    SPAM: "spam|junk|fake|fraud(ulent)?",
    DELETED: "deleted|removed|trash(ed)?|withdrawn",
    HIDDEN: "(un|not|dis)(published|approved)|rejected|declined|denied|blocked|hidden|private|disabled",
    PENDING: "(un|not)(yet|moderated)|(pending|awaiting).*|(in|under)(review|moderation)|(on)?hold|draft",
}
SHOWN = re.compile(
    "published|approved|accepted|live|active|enabled|visible|shown|public|online|posted|ok|notspam|ham"
    "|verified|featured|edited|updated"
)
YES, NO = ("true", "yes", "1", "1.0", "y", "t"), ("false", "no", "-1", "0", "0.0", "n", "f")


def why_withheld(word: str) -> str:
    """Empty if the word does not say so."""
    return next((name for name, words in _WORDS.items() if re.fullmatch(words, word)), "")


def withheld(kind: re.Match[str], cells: np.ndarray) -> dict[str, np.ndarray]:
    """The rows that a column keeps from the public, by reason. `kind` is its name's `MODERATION` match."""

    def reason(cell: str) -> str:
        word = name_key(cell)
        dated = kind["when"] and re.match(r"(?!0001|1970|1900).*[1-9]", cell)
        if kind["withheld"] and (dated or cell.lower() in YES):
            word = kind["withheld"]
        elif kind["shown"] and cell.lower() in NO:
            word = "unpublished"
        return why_withheld(word)

    codes, distinct = pd.factorize(cells)
    reasons = np.array([*map(reason, distinct)], dtype=object)[codes]
    return {name: reasons == name for name in _WORDS}


# What stands in a box that had to be filled, and cells that show a column to hold no prose.
_SAYS_NOTHING = re.compile(
    r"[\W\d_]*(?:(?:n/?a|n\.a|nil|null|nan|nope|yes|true|false|mrs?|ms|[km]|(?:dis)?likes?|untitled"
    r"|(?:no|none|nothing)(?: (?:at all|really|so far|yet|much|to (?:add|say|report|dislike|mention)"
    r"|(?:title|comment|pro|con|positive|negative|complaint|dislike)s?))*|not applicable"
    r"|(?:see|as) (?:the )?(?:title|above|below)|(?:(?:one|two|three|four|five) )?stars?)\W*)?",
    re.IGNORECASE,
)
_LABELS = {"title": "", "text": "", "pros": "Pros: ", "cons": "Cons: "}  # in the order of joining


def prose(cells: np.ndarray) -> np.ndarray:
    """The cells, with placeholders such as "N/A" made blank."""
    return np.array(["" if len(c) < 50 and _SAYS_NOTHING.fullmatch(c) else c for c in cells], dtype=object)


def varies_within_items(
    cells: np.ndarray, items: np.ndarray, users: np.ndarray, bodies: np.ndarray
) -> bool | None:
    """What is the product's is the same in its reviews. None if no item has two."""
    reviews = pd.DataFrame({"item": items, "cell": cells, "user": users, "body": bodies}, dtype=object)
    per_item = reviews[cells != ""].drop_duplicates().groupby("item")["cell"].agg(["size", "nunique"])
    varies = per_item["nunique"][per_item["size"] > 1] > 1
    return bool(varies.mean() >= 0.5) if len(varies) else None


def joined_text(parts: Sequence[tuple[str, np.ndarray]]) -> np.ndarray:
    """One text from columns of these kinds, with a line for each that says something."""
    if len(parts) == 1 and not _LABELS[parts[0][0]]:
        return parts[0][1]
    kinds, columns = zip(*sorted(parts, key=lambda part: [*_LABELS].index(part[0])), strict=True)

    def join(cells: tuple[str, ...]) -> str:
        said = [(kind, cell) for kind, cell in zip(kinds, cells, strict=True) if cell]
        if len(said) > 1 and said[0][0] == "title" and _repeats(said[0][1], said[1][1]):
            del said[0]
        return "\n".join(_LABELS[kind] + cell for kind, cell in said)

    return np.array([*map(join, zip(*map(prose, columns), strict=True))], dtype=object)


def _repeats(title: str, body: str) -> bool:
    """Shops make a missing title from the body's start, or from its middle, with dots where they cut."""
    cut_before, cut_after = title.startswith(("...", "…")), title.endswith(("...", "…"))
    start = body if cut_before else body[: 2 * len(title) + 20]
    short, long = (" ".join(re.findall(r"\w+", text.casefold())) for text in (title, start))
    return short in long if cut_before else f"{long} ".startswith(short if cut_after else f"{short} ")


PLACEHOLDER = re.compile(
    r"\W*(an? )?(anonymous( \w+)?|anonym|anonyme|anon|unknown|guest( user)?|deleted( user)?|customer"
    r"|(google|amazon|kindle|tripadvisor|facebook|yelp|etsy|verified)"
    r" (user|customer|member|buyer|reviewer))\W*",
    re.IGNORECASE,
)
# What a database writes for a guest. Each is also a fine id, so the rows must show that it is shared.
GUEST_CODE = re.compile(r"[0-]+(\.0)?|-1(\.0)?|null|none|nan|n/?a|\\n|undefined", re.IGNORECASE)
ANONYMOUS = "Anonymous"
_STRANGER = re.compile(r"Anonymous \(review [0-9a-f]{16}\)")
_ADDRESS = re.compile(r"(?!(?:(?:do\W?)?not?\W?(?:reply|e?mail)|none|null|unknown|guest)@).+@.+", re.I)
_MOST_ALIASES = 5  # an address with more names is a shop's own, such as noreply@
_COPY_CHARS = 50  # strangers do not write the same text of this length


def is_stranger(user: str) -> bool:
    """Whether the id was made up for the unknown author of one review."""
    return bool(_STRANGER.fullmatch(user))


def shared_ids(users: pd.Series, names: np.ndarray, notes: list[str]) -> list[str]:
    """The users that stand for many people. `names` are the display names beside their ids."""
    counts = users.value_counts()
    shared = [user for user in counts.index if not user or PLACEHOLDER.fullmatch(user)]
    counts = counts.drop(shared)
    codes = [user for user in counts.index if GUEST_CODE.fullmatch(user)]
    busiest = max(counts.drop(codes), default=0)
    for user in codes:
        people = len({*names[(users == user).to_numpy()]} - {""})
        if people > 1 or counts[user] >= max(10, 2 * busiest):
            shared.append(user)
    counts = counts.drop(shared, errors="ignore")
    usual = max(20, 0.05 * len(users), 10 * counts.median())
    for user, count in counts.head(3).items():
        if count >= usual or (user in codes and count > max(2, busiest)):
            notes.append(
                f"the user '{excerpt(str(user))}' has {count / len(users):.0%} of the rows and looks shared; "
                "if it stands for many people, leave its cells blank"
            )
    return shared


def stranger_ids(reviews: Iterable[tuple[str, float, float, str]]) -> Iterable[str]:
    """An author for each (item, rating, time, text), who is the same in every file that holds the review."""
    seen: Counter[str] = Counter()
    for item, rating, moment, text in reviews:
        text = " ".join(text.split())
        # A review that is listed twice, or at one time under several items, keeps its one author.
        telling = len(text) >= _COPY_CHARS
        key = f"{'' if telling and moment > 0 else item}\0{rating:g}\0{moment:.0f}\0{text}"
        if not telling:
            seen[key] += 1
        yield f"Anonymous (review {hashlib.sha256(f'{seen[key]} {key}'.encode()).hexdigest()[:16]})"


def one_spelling(cells: Collection[str]) -> np.ndarray:
    """`gold`, `Gold` and `gold.` are one group, under the commonest of its spellings."""
    usual: dict[str, str] = {}
    spelling = {
        cell: usual.setdefault(unicodedata.normalize("NFKC", cell).casefold().removesuffix(".") or cell, cell)
        for cell, _ in Counter(cells).most_common()
    }
    return np.array([spelling[cell] for cell in cells], dtype=object)


def own_addresses(emails: np.ndarray) -> np.ndarray:
    """Blank for what a shop writes where it has none, which would make many people one."""
    return np.array([email if _ADDRESS.fullmatch(email) else "" for email in emails], dtype=object)


def address_of(email: str) -> str:
    return email and f"#{hashlib.sha256(email.lower().encode()).hexdigest()[:8]}"


def told_apart(names: np.ndarray, emails: np.ndarray) -> np.ndarray:
    """People share display names, so each gains a hash of its address: "Sarah #1f3a9c0b"."""

    def user(name: str, email: str) -> str:
        return f"{name} {address_of(email)}" if name and email and not PLACEHOLDER.fullmatch(name) else name

    return np.array([*map(user, names, emails)], dtype=object)


def name_and_address(user: str) -> tuple[str, str]:
    """The two parts of an id that `told_apart` made. Any other id has no address."""
    return (found[1], found[2]) if (found := re.fullmatch(r"(.*) (#[0-9a-f]{8})", user)) else (user, "")


def aliases(users: Iterable[str], addresses: Iterable[str]) -> dict[str, list[str]]:
    """For each address of one person, the ids that they wrote under, from the first on."""
    found: dict[str, list[str]] = {}
    for user, address in dict.fromkeys(zip(users, addresses, strict=True)):
        if address and name_and_address(user)[1]:
            found.setdefault(address, []).append(user)
    return {address: ids for address, ids in found.items() if len(ids) <= _MOST_ALIASES}


def aliases_by_hash(users: Iterable[str]) -> dict[str, list[str]]:
    """`aliases`, where only the ids are left."""
    ids = [*dict.fromkeys(users)]
    return aliases(ids, (name_and_address(user)[1] for user in ids))


def whole_numbers(ids: np.ndarray) -> np.ndarray:
    """One blank cell makes pandas write every id as "100.0"."""
    if all(re.fullmatch(r"(-?\d+\.0)?", one) for one in ids):
        return np.array([one.removesuffix(".0") for one in ids], dtype=object)
    return ids


def bare_id(value: str) -> str:
    """`="007"` is how exports keep a spreadsheet from eating the zeros."""
    return value[2:-1] if value.startswith('="') and value.endswith('"') else value


def listed_ids(text: str) -> list[str]:
    """Ids as they are typed after a flag, like a line of CSV: "Smith, J",bob."""
    rows = csv.reader(text.splitlines(keepends=True), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]
