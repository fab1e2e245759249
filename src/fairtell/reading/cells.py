"""A table's cells by column, and what has been found out about them so far."""

import math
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
from fairtell.reading import columns
from fairtell.reading.columns import (
    ALARMING_TITLE,
    CORE,
    EMAILS,
    MODERATION,
    PARTS,
    QUANTITY,
    REPLIES,
    REVIEW_IDS,
    UNDOING,
    VAGUE,
    chosen_name,
    name_key,
)
from fairtell.reading.tables import Table, cell_text, no_rows
from fairtell.reading.text import excerpt

MAX_LABELS, MAX_LABEL_CHARS, _MAX_LABEL_WORDS = 200, 60, 8  # the values of an attribute
NO_VALUE = re.compile(r"[-–—?.]*|#?n/?a|nan|null|none|\\n|(un|not? ?)rat(ed|ing)", re.IGNORECASE)
_SENTENCE = re.compile(r"\w (is|was|are|were|very|too|not|but|really) \w")
DATE = re.compile(
    r"\d{4}([-/.])\d\d?\1\d|\d\d?([-/.])\d\d?\2\d\d|1\d{9}(\d{3})?$"
    r"|(\d\d?[ -])?[A-Z][a-z]{2,8}[ .-]+(\d\d?,? )?(19|20)\d\d\b"
)
_SAMPLED_CELLS = 500  # in which a column must show that it holds sentences
_LONGEST_MARK = 30  # letters in the title of a moderator's column; a longer one is a survey's question
_SHARED_STRINGS = 500_000  # equal short cells share one string, until a column has this many


@dataclass(frozen=True)
class Precedent:
    """How a run's log was read. A later file is read alike, as a few rows could not show it again."""

    chosen: dict[str, str] = field(default_factory=dict)
    verdicts: dict[str, bool] = field(default_factory=dict)
    ratings: np.ndarray = field(default_factory=lambda: np.empty(0))  # empty if it had none
    has_text: bool = False
    users: Collection[str] = ()
    items: Collection[str] = ()
    members: dict[str, str] = field(default_factory=dict)


class _Column:
    """Filled cells only, so that the cost is linear even if each JSON record has keys of its own."""

    def __init__(self, needed: bool) -> None:
        self.needed = needed
        self.is_kept = (
            True  # while it can be a role's, an attribute's or one of dates; else only its rows are
        )
        self.rows, self.cells = array("q"), list[str]()
        self.distinct: dict[str, str] = {}
        self.first_list: int | None = None

    def add(self, row: int, cell: Any, is_dated: bool) -> None:
        if isinstance(cell, list | tuple | dict | np.ndarray):
            self.first_list = row if self.first_list is None else self.first_list
            cell = ", ".join(entry for entry in cell if isinstance(entry, str))  # pros may be a list
        if not (text := cell_text(cell).strip()):
            return
        self.rows.append(row)
        short = len(text) <= MAX_LABEL_CHARS
        if self.is_kept and not self.needed and text not in self.distinct:
            label = short and text.count(" ") < _MAX_LABEL_WORDS and text[0] not in "[{"
            self.is_kept = label and (len(self.distinct) < MAX_LABELS or is_dated)
        if self.is_kept:
            is_shared = short and len(self.distinct) < _SHARED_STRINGS
            self.cells.append(self.distinct.setdefault(text, text) if is_shared else text)


class Cells:
    """One pass over a table. It keeps the columns of the roles, the `extra` ones, and possible attributes."""

    def __init__(
        self, table: Table, config: Config, precedent: Precedent | None, extra: Collection[str]
    ) -> None:
        self.table, self.is_later, self.precedent = table, precedent is not None, precedent or Precedent()
        self.verdicts, self.notes = dict(self.precedent.verdicts), list[str]()
        self.members = self.precedent.members  # the id that each hash of an email address belongs to
        self.used: dict[str, str] = {}  # each role's column
        self.dropped: Counter[str] = Counter()
        self.is_moderated = False  # a column says which reviews are on show
        self._first_dropped: dict[str, str] = {}
        self.numbers = array("q")  # of the rows, in their file
        self.worded: set[str] = set()  # the columns that hold sentences, whether or not they are kept
        self.dated: set[str] = set()  # those that start with a date
        if table.header and not precedent:
            columns.review_columns(table.path, table.header, config)  # a fault is told before a long read
        asked = map(name_key, [*columns.requested_attributes(config), *extra])
        found = self._gather(
            columns.Known(config).keys.union(asked, EMAILS, REVIEW_IDS, REPLIES, *PARTS.values())
        )
        self.reasons = np.full(len(self.numbers), "", dtype=object)  # blank for a row that is kept
        self.header = table.header + [name for name in found if name not in table.header]
        self._columns = {name: column for name, column in found.items() if column.is_kept}
        self._unkept = {name: column.rows for name, column in found.items() if not column.is_kept}
        self.filled = {name: c.cells for name, c in self._columns.items() if c.cells and c.first_list is None}
        self.listed = {
            name: c.cells for name, c in self._columns.items() if c.cells and name not in self.filled
        }
        self.config = columns.as_far_as_present(config, self.header) if precedent else config
        self.titles = columns.review_columns(table.path, self.header, self.config)
        claimed = {*extra}.union(*self.titles.values())
        self.unclaimed = [title for title in self.header if title not in claimed]

    def _gather(self, needed: set[str]) -> dict[str, _Column]:
        found: dict[str, _Column] = {}
        for number, cells in self.table.rows:
            if cells is None:
                self._count("repeated header", number)
                continue
            row = len(self.numbers)
            self.numbers.append(number)
            for name, cell in cells.items():
                if name not in found:
                    key = name_key(name)
                    is_mark = len(key) < _LONGEST_MARK and not key.endswith("score") and "?" not in name
                    may_moderate = MODERATION.fullmatch(key) or (is_mark and ALARMING_TITLE.fullmatch(key))
                    may_undo = UNDOING.fullmatch(key) or QUANTITY.fullmatch(key)
                    found[name] = _Column(key in needed or bool(may_moderate or may_undo))
                seen = len(found[name].rows)
                if seen < _SAMPLED_CELLS and isinstance(cell, str) and _SENTENCE.search(cell, 0, 1000):
                    self.worded.add(name)
                if not seen and DATE.match(str(cell)[:MAX_LABEL_CHARS]):
                    self.dated.add(name)
                found[name].add(row, cell, is_dated=name in self.dated)
        if not self.numbers:
            raise no_rows(self.table.path)
        return found

    def column(self, title: str | None, flag: str = "") -> np.ndarray:
        """A column's stripped text. With a `flag` that could name another column, lists are refused."""
        dense = np.full(len(self.numbers), "", dtype=object)
        if title is not None and (column := self._columns.get(title)):
            if flag and column.first_list is not None:
                place = self.place(column.first_list)
                raise FairtellError(f"{place}: '{title}' holds a list; give one value a row, or set --{flag}")
            dense[np.asarray(column.rows)] = np.array(column.cells, dtype=object)
        return dense

    def is_empty(self, title: str) -> bool:
        return title in self._columns and not self._columns[title].cells

    def place(self, row: int) -> str:
        return self.table.place(self.numbers[row])

    def example(self, title: str, mask: np.ndarray) -> str:
        row = int(mask.argmax())
        return f"'{excerpt(self.column(title)[row])}' at {self.table.where(self.numbers[row])}"

    def error(self, message: str) -> FairtellError:
        return FairtellError(f"{self.table.path}: {message}")

    def refuse(self, role: str, faulty: np.ndarray, fault: str, cure: str) -> None:
        """Stop at the first faulty row that is kept. To go on without it would lose a review."""
        if (faulty := faulty & (self.reasons == "")).any():
            title, others = self.used[role], faulty.sum() - 1
            more = f", the first of {others + 1:,}," if others else ""
            raise self.error(f"in '{title}', {self.example(title, faulty)}{more} {fault}; {cure}")

    def drop(self, reason: str, title: str | None, rows: np.ndarray, counted_as: str = "") -> None:
        """A row with several reasons counts under the first."""
        if (lost := np.flatnonzero(rows & (self.reasons == ""))).size:
            self._count(counted_as or reason, self.numbers[lost[0]], self.column(title)[lost[0]], lost.size)
            self.reasons[lost] = reason

    def _count(self, reason: str, number: int, cell: str = "", count: int = 1) -> None:
        self.dropped[reason] += count
        self._first_dropped.setdefault(reason, self.table.where(number) + (cell and f": '{excerpt(cell)}'"))

    def drop_notes(self) -> list[str]:
        return [
            f"rows dropped for {reason}: {count:,} (first at {self._first_dropped[reason]})"
            for reason, count in self.dropped.most_common()
        ]

    def settled(self, question: str, shown: bool | None) -> bool | None:
        """The first answer that one of the run's files has shown. None is no answer."""
        if shown is not None:
            self.verdicts.setdefault(question, shown)
        return self.verdicts.get(question)

    def take(self, role: str) -> np.ndarray:
        """The cells of the role's column in the run's log, or else of its best that is not empty."""
        earlier = self.precedent.chosen.get(role)
        if not (titles := sorted(self.titles[role], key=lambda t: (t != earlier, t not in self.filled))):
            return self.column(None)
        title = self.used[role] = titles[0]
        if len(titles) > 1 and role in (*CORE, "text"):
            self.notes.append(f"the {role} is read from '{title}', not '{titles[1]}'; see --{role}_column")
        cells = self.column(title, f"{role}_column")
        if role not in ("user", "item") and not any(cells):
            self.do_without(role, f"the column '{title}' is empty", "fill it in")
        return cells

    def refuse_rivals(self, role: str, suspects: Collection[str] = ()) -> None:
        """Refuse a column that could as well be the role's, or that fills its blanks, as in joined files."""
        if not (title := self.used.get(role)) or chosen_name(self.config, role):
            return
        is_vague = name_key(title) in VAGUE.get(role, ()) and title != self.precedent.chosen.get(role)
        for other in suspects if is_vague else ():
            raise self.error(
                f"'{title}' or '{excerpt(other)}' may be the {role}; name one with --{role}_column"
            )
        known = [other for other in self.titles[role] if other != title and other in self.filled]
        self.refuse_fillers(role, self.column(title), [*known, *suspects])

    def outline(self, title: str) -> np.ndarray:
        """A column's cells, with a mark for each that was not kept."""
        outline = self.column(title)
        outline[np.asarray(self._unkept.get(title, ()), dtype=int)] = "\0"
        return outline

    def stand_ins(self, own: np.ndarray) -> list[str]:
        """Unknown columns of ids that are filled only where `own` is blank, as in joined files."""
        return [
            title
            for title in (self.unclaimed if any(own) and not all(own) else ())
            if title not in self.worded | self.dated and name_key(title) not in (*EMAILS, *REVIEW_IDS)
            if title in self._unkept or len({*self.filled.get(title, ())}) > 2
            if not any(self.outline(title)[own != ""])
        ]

    def refuse_fillers(self, role: str, own: np.ndarray, others: Collection[str]) -> None:
        """Refuse any of the `others` that fills the blanks of the role's `own` cells, and else agrees."""
        if not (title := self.used.get(role)) or chosen_name(self.config, role):
            return
        for other in others:
            theirs = self.outline(other)
            more, differing = (
                ((theirs != "") & rows).sum() for rows in (own == "", (own != "") & (own != theirs))
            )
            is_apart = self.settled(
                f"'{name_key(other)}' is not the {role}", bool(10 * differing > more) or None
            )
            if more and not is_apart:
                raise self.error(
                    f"'{excerpt(other)}' is filled in {more:,} rows where '{title}' is blank; if both "
                    f"are the {role}, join them, and else name the one to read with --{role}_column"
                )

    def do_without(self, role: str, cause: str, cure: str) -> None:
        """An optional column that cannot be used is an error only if a flag asked for it in this file."""
        if chosen_name(self.config, role) and (not self.is_later or f"{role}_column" in self.config.given):
            raise self.error(f"{cause}; {cure}, or leave out --{role}_column")
        self.notes.append(f"{cause}, so the column is ignored; to use it, {cure}")
        self.used.pop(role, None)

    def pass_over(self, role: str, suspects: list[str], items: np.ndarray, users: np.ndarray) -> None:
        """A column that is the same in all reviews of an item is the item's, like its author or average."""
        titles = self.titles[role]
        for title in [] if chosen_name(self.config, role) else suspects:
            if title == self.precedent.chosen.get(role):
                continue
            # Less proof is needed where another column can take its place.
            proof = (1e-6, 0) if title == titles[-1] else (1e-3, 0.03)
            shown = is_item_average(self.column(title), items, users, *proof)
            if self.settled(f"'{name_key(title)}' describes the item", True if shown else None):
                self.notes.append(
                    f"'{title}' is the same in all reviews of an item, so it is not the review's {role}; "
                    f"--{role}_column names their column"
                )
                titles.remove(title)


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
