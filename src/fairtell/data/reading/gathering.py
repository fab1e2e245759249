"""One pass over a table, keeping only the columns that are needed."""

from array import array
from collections import Counter
from collections.abc import Sequence
from itertools import islice, zip_longest
from typing import Any

from fairtell.config import Config
from fairtell.data.reading import attributes, limits
from fairtell.data.reading.names import ALIASES, assign_roles, excerpt
from fairtell.data.reading.table import Table, cell_text
from fairtell.errors import FairtellError

_CHUNK_ROWS = 2000
_SELDOM_REPEATED = ("text", "time", "item_propensity", "feature_propensity")


class Drops:
    """Rows left out, by reason, with the first of each kind."""

    def __init__(self, unit: str) -> None:
        self.counts: Counter[str] = Counter()
        self._unit = unit
        self._first: dict[str, str] = {}

    def add(self, reason: str, number: int, value: str = "", count: int = 1) -> None:
        self.counts[reason] += count
        self._first.setdefault(reason, f"{self._unit} {number}" + (f": '{excerpt(value)}'" if value else ""))

    def notes(self) -> list[str]:
        return [
            f"rows dropped for {reason}: {count:,} (first at {self._first[reason]})"
            for reason, count in self.counts.most_common()
        ]


class Columns:
    """The stripped text of each role's and each attribute's column."""

    def __init__(self, table: Table, config: Config) -> None:
        self.table = table
        self.drops = Drops(table.unit)
        self.numbers = array("q")
        self.text: dict[str, list[str]] = {}
        self.position = assign_roles(table.path, table.header, config, table.notes)
        self.position |= attributes.requested_attributes(table.path, table.header, config)
        self._config = config
        self._candidates: set[str] = set()
        self._distinct: dict[str, dict[str, str]] = {}  # so that equal cells share one string
        self._width = 0
        while chunk := list(islice(table.rows, _CHUNK_ROWS)):
            self._add(chunk)
        for name in self._candidates:
            if name in self.text and not attributes.forms_groups(self.text[name]):
                del self.text[name]
        self._distinct.clear()

    def title(self, name: str) -> str:
        """The column's name in the file."""
        return self.table.header[self.position[name]]

    def _add(self, chunk: Sequence[tuple[int, Any]]) -> None:
        if len(self.table.header) > self._width:
            self._admit_new_columns()
        rows = []
        for number, cells in chunk:
            if isinstance(cells, str):
                self.drops.add(cells, number)
            else:
                self.numbers.append(number)
                rows.append(cells)
        columns = list(zip_longest(*rows, fillvalue=""))
        for name in list(self.text):
            index = self.position[name]
            self._extend(name, columns[index] if index < len(columns) else [""] * len(rows))

    def _admit_new_columns(self) -> None:
        """Runs at the start, and again when a JSON key first appears far into the file."""
        header = self.table.header
        self.position = assign_roles(self.table.path, header, self._config, []) | self.position
        found = attributes.candidate_attributes(header, set(self.position.values()), self._config)
        self._candidates |= found.keys() - self.position.keys()
        self.position |= {name: index for name, index in found.items() if name not in self.position}
        for name, index in self.position.items():
            if index >= self._width:
                self.text[name] = [""] * len(self.numbers)
                self._distinct[name] = {}
        self._width = len(header)

    def _extend(self, name: str, cells: Sequence[Any]) -> None:
        def place(offset: int) -> str:
            return self.table.place(self.numbers[len(self.text[name]) + offset])

        if name not in self._candidates and not {list, tuple, dict}.isdisjoint(map(type, cells)):
            offset = next(index for index, cell in enumerate(cells) if isinstance(cell, list | tuple | dict))
            flag = f"--{name}_column" if name in ALIASES else "--attribute"
            raise FairtellError(
                f"{place(offset)}: '{self.title(name)}' holds a list; give one value per row, or set {flag}"
            )
        values = [cell_text(cell).strip() for cell in cells]
        if name not in _SELDOM_REPEATED:
            values = list(map(self._distinct[name].setdefault, values, values))
        if name in self._candidates and not attributes.could_be_labels(self._distinct[name]):
            del self.text[name], self._distinct[name]
            return
        if len(longest := max(values, key=len, default="")) > limits.MAX_FIELD_CHARS:
            raise limits.field_too_long(place(values.index(longest)))
        self.text[name] += values
