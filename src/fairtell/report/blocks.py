"""What a report is made of. Every string is plain text; each writer escapes it for its own format."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from fairtell.report.charts import Chart

SIGNIFICANT = 0.05
LONGEST_NAME = 50  # characters; a longer cell is prose


@dataclass(frozen=True)
class Number:
    """It starts as an `Interval` and a `Comparison` do, so that it can be made of either."""

    value: float
    low: float | None = None
    high: float | None = None
    p_value: float | None = None  # a star below SIGNIFICANT
    digits: int = 2
    bold: bool = False
    signed: bool = False
    unit: str = ""

    def _shown(self, value: float) -> str:
        return f"{round(value, self.digits) + 0.0:{'+' if self.signed else ''}.{self.digits}f}"

    @property
    def text(self) -> str:
        return self._shown(self.value) + self.unit

    @property
    def interval(self) -> str:
        if self.low is None or self.high is None:
            return ""
        return f"[{self._shown(self.low)}, {self._shown(self.high)}]"

    @property
    def star(self) -> str:
        return "*" if self.p_value is not None and self.p_value < SIGNIFICANT else ""


@dataclass(frozen=True)
class Sentence:
    """A sentence whose feature is shown in bold."""

    text: str
    feature: str = ""

    def parts(self) -> tuple[str, str, str]:
        """Before the feature, the feature if it is there as whole words, and after."""
        found = re.search(rf"(?<![\w-]){re.escape(self.feature)}(?![\w-])", self.text, re.IGNORECASE)
        if not found or not self.feature:
            return self.text, "", ""
        return self.text[: found.start()], found[0], self.text[found.end() :]


Cell = str | int | Number | Sentence | None
Line = Mapping[str, Cell]  # by column


def plain(cell: Cell) -> str:
    if isinstance(cell, Number | Sentence):
        return cell.text
    return f"{cell:,}" if isinstance(cell, int) else cell or ""


@dataclass(frozen=True)
class Text:
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Table:
    """Empty lines are left out, and so are the columns that no line fills."""

    title: str
    lines: Sequence[Line]
    note: str = ""
    name: str = ""  # of its CSV and LaTeX files
    folded: bool = False  # closed at first, in HTML

    def __bool__(self) -> bool:
        return any(self.lines)

    @cached_property
    def columns(self) -> dict[str, list[Cell]]:
        names = dict.fromkeys(name for line in self.lines for name in line)
        every = {name: [line.get(name) for line in self.lines if line] for name in names}
        return {name: cells for name, cells in every.items() if set(cells) != {None}}

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*self.columns.values(), strict=True))

    @property
    def alignment(self) -> list[str]:
        numeric = (any(isinstance(cell, int | Number) for cell in cells) for cells in self.columns.values())
        return ["right" if is_numeric else "left" for is_numeric in numeric]

    @property
    def prose(self) -> bool:
        cells = (cell for row in self.rows for cell in row)
        return any(isinstance(cell, Sentence) or len(plain(cell)) > LONGEST_NAME for cell in cells)

    def transposed(self) -> "Table":
        """With a line for each measure, which suits few rows and a narrow screen."""
        names, measures = ["Measure", *(plain(row[0]) for row in self.rows)], list(self.columns.items())[1:]
        return replace(self, lines=[dict(zip(names, [key, *cells], strict=True)) for key, cells in measures])


Block = Text | Table | Chart
Sections = Mapping[str, Sequence[Block]]  # by heading, of which the first may be blank
