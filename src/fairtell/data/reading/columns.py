"""One pass over a table, keeping only the columns that are needed."""

from array import array
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from fairtell.config import Config
from fairtell.data.reading import attributes, limits
from fairtell.data.reading.names import ALIASES, Known, assign_roles, excerpt, name_key
from fairtell.data.reading.table import Table, cell_text
from fairtell.errors import FairtellError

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
            self.first_list = row if self.first_list is None else self.first_list
            return self.needed
        if not (text := cell_text(cell).strip()):
            return True
        if (
            not self.needed
            and text not in self.distinct
            and not attributes.is_label(text, len(self.distinct))
        ):
            return False
        if len(text) <= attributes.MAX_VALUE_CHARS and len(self.distinct) < _SHARED_STRINGS:
            text = self.distinct.setdefault(text, text)
        self.rows.append(row)
        self.cells.append(text)
        return True


class Columns:
    """The stripped text of each role's and each attribute's column, and the rows left out so far."""

    def __init__(self, table: Table, config: Config, extra: Collection[str] = ()) -> None:
        self.table = table
        self.numbers = array("q")
        self.dropped: Counter[str] = Counter()
        self._first_dropped: dict[str, str] = {}
        if table.header:
            assign_roles(table.path, table.header, config, [])  # a wrong flag is told before a long read
        requested = {name_key(name) for name in attributes.requested(config)}
        found = self._gather(Known(config).keys | requested | {*extra})
        if not self.numbers:
            raise self.nothing_usable("correct the rows")
        header = table.header + [name for name in found if name not in table.header]
        columns = {name: column for name, column in found.items() if column}
        empty = {name for name in header if name not in columns or not columns[name].cells}
        self.titles = assign_roles(table.path, header, config, table.notes, empty)
        self.titles |= {name: name for name in extra} | attributes.requested_columns(
            table.path, header, config
        )
        for name, title in attributes.candidates(header, self.titles.values(), config).items():
            if title not in empty and attributes.forms_groups(columns[title].cells, len(self.numbers)):
                self.titles.setdefault(name, title)
        self.text = {
            name: self._dense(name, columns.get(title, _Column(True))) for name, title in self.titles.items()
        }

    def _gather(self, needed: set[str]) -> dict[str, _Column | None]:
        found: dict[str, _Column | None] = {}
        for number, cells in self.table.rows:
            if isinstance(cells, str):
                self.drop(cells, number)
                continue
            row = len(self.numbers)
            self.numbers.append(number)
            for name, cell in cells.items():
                if name not in found:
                    found[name] = _Column(name_key(name) in needed)
                if (column := found[name]) and not column.add(row, cell):
                    found[name] = None
        return found

    def _dense(self, name: str, column: _Column) -> np.ndarray:
        if column.first_list is not None:
            flag = f"--{name}_column" if name in ALIASES else "--attribute"
            raise FairtellError(
                f"{self.place(column.first_list)}: '{self.titles[name]}' holds a list; "
                f"give one value per row, or set {flag}"
            )
        if len(longest := max(column.cells, key=len, default="")) > limits.MAX_FIELD_CHARS:
            raise limits.field_too_long(self.place(column.rows[column.cells.index(longest)]))
        dense = np.full(len(self.numbers), "", dtype=object)
        dense[np.asarray(column.rows)] = np.array(column.cells, dtype=object)
        return dense

    def place(self, row: int) -> str:
        return self.table.place(self.numbers[row])

    def drop(self, reason: str, number: int, value: str = "", count: int = 1) -> None:
        self.dropped[reason] += count
        self._first_dropped.setdefault(reason, self.table.where(number) + (value and f": '{excerpt(value)}'"))

    def drop_notes(self) -> list[str]:
        return [
            f"rows dropped for {reason}: {count:,} (first at {self._first_dropped[reason]})"
            for reason, count in self.dropped.most_common()
        ]

    def nothing_usable(self, cure: str) -> FairtellError:
        if not self.dropped:
            return FairtellError(f"{self.table.path} has a header but no rows; add the reviews below it")
        return FairtellError(f"{self.table.path} has no usable review: {self.drop_notes()[0]}; {cure}")
