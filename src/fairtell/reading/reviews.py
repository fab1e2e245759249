"""From a table to a review log: columns chosen, values parsed, and every row accounted for."""

import re
from array import array
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.errors import FairtellError
from fairtell.reading import columns, values
from fairtell.reading.columns import ALIASES, CORE, MODERATION, PARTS, SPLITS, chosen_name, name_key
from fairtell.reading.tables import Table, cell_text, no_rows
from fairtell.reading.text import excerpt, listing

_ROUNDED_ID = re.compile(r"\d([.,]\d+)?[Ee]\+\d\d")  # distinct long ids that a spreadsheet made equal
_MAX_LABELS, _MAX_LABEL_CHARS, _MAX_LABEL_WORDS = 200, 60, 8  # the values of an attribute
NO_RATINGS, NO_TEXT = "no ratings were found", "no review text was found"  # how two notes start
TOTALS = ("total", "totals", "grand total", "sum", "average")
STARLESS = "reviews without a rating, which count as evidence and history, and train nothing"
_NO_VALUE = ("", "na", "n/a", "nan", "null", "none", "-", "\\n")
_EMAILS = ("email", "emailaddress", "revieweremail", "customeremail", "authoremail", "useremail")
_DONE = ("completed", "paid", "shipped", "delivered", "fulfilled")
_UNDONE = ("cancelled", "canceled", "refunded", "returned", "voided", "failed")
_SHARED_STRINGS = 500_000  # equal short cells share one string, until a column has this many


@dataclass
class ReviewLog:
    """Clean rows, in file order.

    Always: `user`, `item`, `text` (str, "" if blank) and `rating` (float, NaN if a text has none). Only
    where the source has them: `feature` and `opinion` (str, "" if blank), `time` (Unix seconds or NaN),
    `item_propensity` and `feature_propensity` (floats in (0, 1]; NaN is possible outside a given training
    split), `split` ("train", "valid" or "test"), and one str column for each of `attributes` ("" if missing).
    """

    rows: pd.DataFrame
    attributes: tuple[str, ...] = ()
    dropped: Counter[str] = field(default_factory=Counter)  # rows left out, by reason
    notes: list[str] = field(default_factory=list)  # one line each, for the user
    # `text` is already one tokenised sentence about `feature`, and must be kept word for word.
    extracted: bool = False
    synthetic: bool = False
    has_text: bool = True  # if not, every `text` is "" and only ratings and rankings can be trained
    has_ratings: bool = True  # if not, every `rating` is NaN
    # The rows that the source marks as spam, deleted or the like. A run may hold them from before.
    withheld: pd.DataFrame | None = None
    chosen: dict[str, str] = field(default_factory=dict)  # columns that won by their cells, by role


class _Column:
    """Filled cells only, so that the cost is linear even if each JSON record has keys of its own."""

    def __init__(self, needed: bool) -> None:
        self.needed = needed
        self.rows, self.cells = array("q"), list[str]()
        self.distinct: dict[str, str] = {}
        self.first_list: int | None = None

    def add(self, row: int, cell: Any) -> bool:
        """False once the column can be neither a role's nor an attribute's."""
        if isinstance(cell, list | tuple | dict | np.ndarray):
            if not self.needed:
                return False
            self.first_list = row if self.first_list is None else self.first_list
            cell = ", ".join(entry for entry in cell if isinstance(entry, str))  # pros may be a list
        if not (text := cell_text(cell).strip()):
            return True
        short = len(text) <= _MAX_LABEL_CHARS
        if not self.needed and text not in self.distinct:
            label = short and text.count(" ") < _MAX_LABEL_WORDS and text[0] not in "[{"
            if not label or len(self.distinct) >= _MAX_LABELS:
                return False
        if short and len(self.distinct) < _SHARED_STRINGS:
            text = self.distinct.setdefault(text, text)
        self.rows.append(row)
        self.cells.append(text)
        return True


def review_log(table: Table, config: Config, extra: Collection[str] = ()) -> ReviewLog:
    """`extra` names columns that are kept although they are neither a role nor an attribute."""
    return _Reading(table, config, extra).log()


def _proof(titles: list[str]) -> tuple[float, float]:
    """That the first is no more than a fact of the item. Less is needed where another can take its place."""
    return (1e-3, 0.03) if titles[1:] else (1e-6, 0)


class _Reading:
    """One pass over a table, which keeps only the columns that may be of use."""

    def __init__(self, table: Table, config: Config, extra: Collection[str]) -> None:
        self.table, self.config, self.extra, self.notes = table, config, extra, list[str]()
        self.numbers = array("q")
        self.dropped: Counter[str] = Counter()
        self.first_dropped: dict[str, str] = {}
        self.used: dict[str, str] = {}  # each role's column
        self.passed_over: list[str] = []  # roles whose first column proved to be another thing
        if table.header:
            columns.review_columns(table.path, table.header, config)  # a fault is told before a long read
        asked = map(name_key, [*columns.requested_attributes(config), *extra])
        needed = columns.Known(config).keys.union(asked, _EMAILS, *PARTS.values())
        found: dict[str, _Column | None] = {}
        for number, cells in table.rows:
            if isinstance(cells, str):
                self._count(cells, number)
                continue
            row = len(self.numbers)
            self.numbers.append(number)
            for name, cell in cells.items():
                if name not in found:
                    found[name] = _Column(
                        (key := name_key(name)) in needed or bool(MODERATION.fullmatch(key))
                    )
                if (column := found[name]) and not column.add(row, cell):
                    found[name] = None
        if not self.numbers:
            raise self._nothing_usable("correct the rows")
        self.keep = np.ones(len(self.numbers), dtype=bool)
        self.header = table.header + [name for name in found if name not in table.header]
        self.columns = {name: column for name, column in found.items() if column}
        self.filled = {name: c for name, c in self.columns.items() if c.cells and c.first_list is None}
        self.titles = columns.review_columns(table.path, self.header, config)
        self.unclaimed = [t for t in self.header if not any(t in titles for titles in self.titles.values())]

    def log(self) -> ReviewLog:
        items = self._ids("item")
        users = self._users(items)
        self._drop("missing item", "item", items == "")
        self._drop("totals", "item", (users == "") & np.array([item.lower() in TOTALS for item in items]))
        parts = self._text_parts(items, users)
        usable = self.keep.copy()
        if not (parts or self.titles["rating"] or "user" in self.used):
            raise FairtellError(
                f"{self.table.path} has no user, rating or text column among: {listing(self.header)}; "
                "set --user_column, --rating_column or --text_column"
            )
        self._moderate(has_text=bool(parts))
        withheld = usable & ~self.keep
        text = values.joined_text([*parts.values()]) if parts else self._cells(None)
        found = {"user": users, "item": items, "rating": self._ratings(items, users, text), "text": text}
        if not parts:
            self.notes.append(
                f"{NO_TEXT}, so only {'ratings and ' * ('rating' in self.used)}rankings are trained; "
                "if a column holds it, name it with --text_column"
            )
        found |= self._optional_roles() | {name: self._cells(name) for name in self.extra}
        if not self.keep.any():
            used = ", ".join(f"--{role}_column {self.used[role]}" for role in CORE if role in self.used)
            raise self._nothing_usable(f"correct the rows, or check the columns in use ({used})")
        found |= (attributes := self._attributes({*self.used.values(), *parts, *self.extra}))
        rows = pd.DataFrame({name: pd.Series(c[self.keep], dtype=c.dtype) for name, c in found.items()})
        # Whether a title counts depends on the other rows, so a stranger's id rests on the body.
        body = next((cells for kind, cells in parts.values() if kind == "text"), text)
        self._name_strangers(rows, np.where(body == "", text, body)[self.keep])
        notes, rated = self.table.notes + self.notes + self._drop_notes(), "rating" in self.used
        log = ReviewLog(rows, (*attributes,), self.dropped, notes, has_text=bool(parts), has_ratings=rated)
        log.chosen = {role: self.used[role] for role in self.passed_over if role in self.used}
        log.withheld = pd.DataFrame(
            {name: found[name][withheld] for name in (*CORE, "text", "time") if name in found}
        )
        return log

    def _cells(self, title: str | None, flag: str = "") -> np.ndarray:
        """A column's stripped text. With a `flag` that could name another column, lists are refused."""
        dense = np.full(len(self.numbers), "", dtype=object)
        if title is not None and (column := self.columns.get(title)):
            if flag and column.first_list is not None:
                place = self.table.place(self.numbers[column.first_list])
                raise FairtellError(f"{place}: '{title}' holds a list; give one value a row, or set --{flag}")
            dense[np.asarray(column.rows)] = np.array(column.cells, dtype=object)
        return dense

    def _take(self, role: str) -> np.ndarray:
        """The cells of the role's best column that is not empty; all blank if it has none."""
        if not (titles := sorted(self.titles[role], key=lambda title: title not in self.filled)):
            return self._cells(None)
        title = self.used[role] = titles[0]
        if len(titles) > 1 and role in (*CORE, "text"):
            self.notes.append(f"the {role} is read from '{title}', not '{titles[1]}'; see --{role}_column")
        cells = self._cells(title, f"{role}_column")
        if role not in ("user", "item") and not any(cells):
            self._do_without(role, f"the column '{title}' is empty", "fill it in")
        return cells

    def _do_without(self, role: str, cause: str, cure: str) -> None:
        """An optional column that cannot be used is an error only if a flag asked for it."""
        if chosen_name(self.config, role):
            raise FairtellError(f"{self.table.path}: {cause}; {cure}, or leave out --{role}_column")
        self.notes.append(f"{cause}, so the column is ignored; to use it, {cure}")
        del self.used[role]

    def _ids(self, role: str) -> np.ndarray:
        ids, title = np.array([*map(values.bare_id, self._take(role))], dtype=object), self.used.get(role)
        if not title:
            columns.refuse_look_alike(self.table.path, self.unclaimed, role)
        elif (
            name_key(title) not in ALIASES[role] and not values.PLACEHOLDER.fullmatch(title) and title in ids
        ):
            raise columns.no_header(self.table.path, self.header)  # the flag names an id of the first row
        rounded = np.array(["+" in cell and bool(_ROUNDED_ID.fullmatch(cell)) for cell in ids])
        self._drop("id rounded by a spreadsheet", role, rounded)
        return ids

    def _users(self, items: np.ndarray) -> np.ndarray:
        title = "" if chosen_name(self.config, "user") else next(iter(self.titles["user"]), "")
        if name_key(title).startswith("author") and values.is_item_average(
            self._cells(title), items, np.full(len(items), ""), *_proof(self.titles["user"])
        ):
            self.notes.append(f"'{title}' never varies within an item, so it is not the reviewer")
            self.titles["user"].remove(title)
            self.passed_over.append("user")
        users = self._ids("user")
        emails = [
            title for title in self.filled if name_key(title) in _EMAILS and title != self.used.get("user")
        ]
        if emails and name_key(self.used.get("user", "")).endswith(
            ("name", "reviewer", "author", "customer")
        ):
            users = values.told_apart(users, self._cells(emails[0]))
            self.notes.append(f"each name gains a hash of its '{emails[0]}', as in 'Ann #1f3a9c0b'")
        return users

    def _moderate(self, has_text: bool) -> None:
        for title in (title for title in self.filled if title in self.unclaimed):
            key, is_order = name_key(title), False
            if not self.titles["rating"] and key.endswith(("status", "state")):
                states = np.array([*map(name_key, self._cells(title))])
                self._drop("an order that was undone", title, np.isin(states, _UNDONE))
                is_order = not {*states}.isdisjoint((*_UNDONE, *_DONE))  # "pending" is then about the parcel
            if (has_text or self.titles["rating"]) and not is_order and (kind := MODERATION.fullmatch(key)):
                for reason, mask in values.withheld(kind, self._cells(title)).items():
                    self._drop(reason, title, mask)

    def _ratings(self, items: np.ndarray, users: np.ndarray, text: np.ndarray) -> np.ndarray:
        titles, cause = self.titles["rating"], ""
        for title in [t for t in titles if t in self.filled and not chosen_name(self.config, "rating")]:
            if not values.is_item_average(self._cells(title), items, users, *_proof(titles)):
                break
            titles.remove(title)
            self.passed_over.append("rating")
            cause = f"'{title}' is the same in all reviews of an item, so it is not the reviewer's rating"
        cells = self._take("rating")
        if cause:
            self.notes.append(f"{cause}; --rating_column names their column")
        if "rating" not in self.used:
            columns.refuse_look_alike(self.table.path, self.unclaimed, "rating")
            self.notes.append(
                f"{NO_RATINGS}, so none is predicted or shown, and each row counts as a purchase; "
                "if a column holds them, name it with --rating_column"
            )
            return np.full(len(cells), np.nan)
        ratings, unrated = values.parse_ratings(cells, lambda row: self.table.place(self.numbers[row]))
        is_zero = unrated.get("not rated", np.zeros(len(cells), bool))
        starless = (np.isin([cell.lower() for cell in cells], _NO_VALUE) | is_zero) & (text != "")
        for reason, mask in unrated.items():
            self._drop(reason, "rating", mask & ~starless)
        if (kept := starless & self.keep).any():
            first = self.table.where(self.numbers[kept.argmax()])
            self.notes.append(f"{STARLESS}: {kept.sum():,} (first at {first})")
        if is_zero.any():
            self.notes.append("among whole stars, 0 means 'not rated'; if it is a rating, write it as 0/5")
        return np.where(starless, np.nan, ratings)

    def _text_parts(self, items: np.ndarray, users: np.ndarray) -> dict[str, tuple[str, np.ndarray]]:
        """The kind and the cells of each column that a review's text is made of."""
        if chosen_name(self.config, "text"):
            kinds = {name: kind for kind, names in PARTS.items() for name in names}
            named = {title: kinds.get(name_key(title), "text") for title in self.titles["text"]}
            parts = {t: (kind, self._cells(t, "text_column" * (kind == "text"))) for t, kind in named.items()}
            if not any(any(cells) for _, cells in parts.values()):
                self._do_without("text", f"the column '{self.config.text_column}' is empty", "fill it in")
            return parts
        body = self._take("text")
        parts = {self.used["text"]: ("text", body)} if "text" in self.used else {}
        for kind in PARTS:
            for title in self.titles[kind]:
                if any(cells := values.prose(self._cells(title))):
                    # A bare "title" is as often the product's, so it needs proof that it is not.
                    if values.varies_within_items(cells, items, users, body, name_key(title) != "title"):
                        parts[title] = kind, cells
                        break
                    self.notes.append(f"'{title}' is taken for the product's; see --text_column")
        if parts and [*parts] != [self.used.get("text")]:
            self.notes.append(f"the text is read from {listing([*parts])}; see --text_column")
        return parts

    def _optional_roles(self) -> dict[str, np.ndarray]:
        found = {role: self._take(role) for role in ALIASES if role not in (*CORE, "text")}
        others = [
            title for title in self.titles["time"] if title in self.filled and title != self.used.get("time")
        ]
        while "time" in self.used:
            found["time"] = self._times(found["time"])
            if not others or ("time" in self.used and not np.isnan(found["time"]).all()):
                break
            self.used["time"] = others.pop(0)  # `time` may hold only the hour, beside `date`
            self.notes.append(f"the time is read from '{self.used['time']}'")
            found["time"] = self._cells(self.used["time"])
        found["split"] = np.array([SPLITS.get(cell.lower(), "") for cell in found["split"]], dtype=object)
        if any(found["split"]):
            self._drop("unknown split", "split", found["split"] == "")
        elif "split" in self.used:
            self._do_without("split", f"'{self.used['split']}' names no split", "write train or test in it")
        for role in [role for role in self.used if role.endswith("propensity")]:
            found[role] = values.parse_propensities(found[role])
            held_out = np.isin(found["split"], ("valid", "test"))  # these rows are not weighted
            self._drop("bad propensity", role, np.isnan(found[role]) & ~held_out)
        return {role: cells for role, cells in found.items() if role in self.used}

    def _times(self, cells: np.ndarray) -> np.ndarray:
        """A row without a readable time is kept, with NaN."""

        def example(mask: np.ndarray) -> str:
            return f"'{excerpt(cells[mask.argmax()])}' at {self.table.where(self.numbers[mask.argmax()])}"

        try:
            unread = np.isnan(times := values.parse_times(cells))
        except values.UnusableTimes as error:
            cause = f"in '{self.used['time']}', {example(cells == error.args[0])} {error.args[1]}"
            self._do_without("time", cause, "write dates as 2024-05-31 or 2024-05-31 09:30+02:00")
            return cells
        if unread.any():
            self.notes.append(f"rows kept without a time: {unread.sum():,} (first {example(unread)})")
        return times

    def _attributes(self, taken: set[str]) -> dict[str, np.ndarray]:
        """An attribute's cells put the rows into groups, as ids and stray remarks do not."""

        def forms_groups(title: str) -> bool:
            cells = self.columns[title].cells if title in self.filled and title not in taken else []
            if len(cells) <= len(self.numbers) / 20 or max(map(len, cells)) > _MAX_LABEL_CHARS:
                return False
            return len({*values.one_spelling(cells)}) <= min(_MAX_LABELS, max(2, len(cells) / 2))

        titles = columns.attribute_columns(self.table.path, self.header, forms_groups, self.config)
        return {name: values.one_spelling(self._cells(title, "attribute")) for name, title in titles.items()}

    def _name_strangers(self, rows: pd.DataFrame, texts: np.ndarray) -> None:
        named = [t for t in self.titles["user"] if t != self.used["user"] and name_key(t).endswith("name")]
        shared = values.shared_ids(rows["user"], self._cells([*named, None][0])[self.keep], self.notes)
        if (unknown := rows["user"].isin(shared).to_numpy()).any():
            theirs = rows.reindex(columns=["item", "rating", "time"])[unknown].assign(text=texts[unknown])
            rows.loc[unknown, "user"] = [*values.stranger_ids(theirs.itertuples(index=False))]
            cause = "the user is blank or a placeholder: " + listing([f"'{user}'" for user in shared], 5)
            if "user" not in self.used:
                cause = "if a column holds the users, name it with --user_column"
            self.notes.append(f"reviews that each count as a stranger's: {unknown.sum():,} ({cause})")

    def _drop(self, reason: str, column: str, faulty: np.ndarray) -> None:
        """`column` is a role or a title. A row with several faults counts under the first."""
        if (lost := np.flatnonzero(faulty & self.keep)).size:
            cell = self._cells(self.used.get(column, column))[lost[0]]
            self._count(reason, self.numbers[lost[0]], cell, lost.size)
            self.keep[lost] = False

    def _count(self, reason: str, number: int, cell: str = "", count: int = 1) -> None:
        self.dropped[reason] += count
        self.first_dropped.setdefault(reason, self.table.where(number) + (cell and f": '{excerpt(cell)}'"))

    def _drop_notes(self) -> list[str]:
        return [
            f"rows dropped for {reason}: {count:,} (first at {self.first_dropped[reason]})"
            for reason, count in self.dropped.most_common()
        ]

    def _nothing_usable(self, cure: str) -> FairtellError:
        if not self.dropped:
            return no_rows(self.table.path)
        return FairtellError(f"{self.table.path} has no usable review: {self._drop_notes()[0]}; {cure}")
