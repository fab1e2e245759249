"""A table's cells by column, with the reason for each row that is left out."""

import re
from array import array
from collections import Counter
from collections.abc import Container
from typing import Any

import numpy as np

from fairtell.errors import FairtellError
from fairtell.reading.columns import MODERATION, name_key
from fairtell.reading.tables import Table, cell_text, no_rows
from fairtell.reading.text import excerpt
from fairtell.reading.values import HIDDEN, PENDING

MAX_LABELS, MAX_LABEL_CHARS, _MAX_LABEL_WORDS = 200, 60, 8  # the values of an attribute
_SENTENCE = re.compile(r"\w (is|was|are|were|very|too|not|but|really) \w")
_SAMPLED_ROWS = 500  # in which a column must show that it holds sentences
_SHARED_STRINGS = 500_000  # equal short cells share one string, until a column has this many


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
        short = len(text) <= MAX_LABEL_CHARS
        if not self.needed and text not in self.distinct:
            label = short and text.count(" ") < _MAX_LABEL_WORDS and text[0] not in "[{"
            if not label or len(self.distinct) >= MAX_LABELS:
                return False
        if short and len(self.distinct) < _SHARED_STRINGS:
            text = self.distinct.setdefault(text, text)
        self.rows.append(row)
        self.cells.append(text)
        return True


class Cells:
    """One pass over a table, which keeps the `needed` columns and those that may be of use."""

    def __init__(self, table: Table, needed: Container[str]) -> None:
        self.table, self.numbers = table, array("q")
        self.dropped: Counter[str] = Counter()
        self._first_dropped: dict[str, str] = {}
        self.worded: set[str] = set()  # the columns that hold sentences, whether or not they are kept
        found: dict[str, _Column | None] = {}
        for number, cells in table.rows:
            if isinstance(cells, str):
                self._count(cells, number)
                continue
            row = len(self.numbers)
            self.numbers.append(number)
            for name, cell in cells.items():
                if name not in found:
                    key = name_key(name)
                    found[name] = _Column(key in needed or bool(MODERATION.fullmatch(key)))
                if row < _SAMPLED_ROWS and isinstance(cell, str) and _SENTENCE.search(cell, 0, 1000):
                    self.worded.add(name)
                if (column := found[name]) and not column.add(row, cell):
                    found[name] = None
        if not self.numbers:
            raise self.nothing_usable("correct the rows")
        self.reasons = np.full(len(self.numbers), "", dtype=object)  # blank for a row that is kept
        self.header = table.header + [name for name in found if name not in table.header]
        self._columns = {name: column for name, column in found.items() if column}
        self.filled = {name: c for name, c in self._columns.items() if c.cells and c.first_list is None}

    def cells(self, title: str | None, flag: str = "") -> np.ndarray:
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
        return f"'{excerpt(self.cells(title)[row])}' at {self.table.where(self.numbers[row])}"

    def drop(self, reason: str, title: str | None, faulty: np.ndarray) -> None:
        """A row with several faults counts under the first."""
        if (lost := np.flatnonzero(faulty & (self.reasons == ""))).size:
            counted = HIDDEN if reason == PENDING else reason
            self._count(counted, self.numbers[lost[0]], self.cells(title)[lost[0]], lost.size)
            self.reasons[lost] = reason

    def _count(self, reason: str, number: int, cell: str = "", count: int = 1) -> None:
        self.dropped[reason] += count
        self._first_dropped.setdefault(reason, self.table.where(number) + (cell and f": '{excerpt(cell)}'"))

    def drop_notes(self) -> list[str]:
        return [
            f"rows dropped for {reason}: {count:,} (first at {self._first_dropped[reason]})"
            for reason, count in self.dropped.most_common()
        ]

    def nothing_usable(self, cure: str) -> FairtellError:
        if not self.dropped:
            return no_rows(self.table.path)
        return FairtellError(f"{self.table.path} has no usable review: {self.drop_notes()[0]}; {cure}")
