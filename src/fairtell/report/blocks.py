"""What a report is made of. Every string is plain text; each writer escapes it for its own format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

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

    @classmethod
    def percent(cls, value: float) -> "Number":
        return cls(value, digits=1, unit="%")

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


def plain(cell: Cell) -> str:
    if isinstance(cell, Number | Sentence):
        return cell.text
    return f"{cell:,}" if isinstance(cell, int) else cell or ""


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    name: str = ""  # of its CSV and LaTeX files
    folded: bool = False  # closed at first, in HTML

    def __bool__(self) -> bool:
        return bool(self.rows)

    @property
    def alignment(self) -> list[str]:
        columns = zip(*self.rows, strict=True)
        return ["right" if any(isinstance(x, int | Number) for x in cells) else "left" for cells in columns]

    @property
    def prose(self) -> bool:
        cells = (cell for row in self.rows for cell in row)
        return any(isinstance(cell, Sentence) or len(plain(cell)) > LONGEST_NAME for cell in cells)

    def transposed(self) -> "Table":
        """With a line for each measure, which suits few rows and a narrow screen."""
        if not self:
            return self
        names, *lines = zip(self.header, *self.rows, strict=True)
        return replace(self, header=["Measure", *map(plain, names[1:])], rows=lines)

    def without_empty_columns(self) -> "Table":
        kept = [at for at in range(len(self.header)) if any(row[at] is not None for row in self.rows)]
        rows = [[row[at] for at in kept] for row in self.rows]
        return replace(self, header=[self.header[at] for at in kept], rows=rows)


Block = Heading | Text | Table | Chart


def shown(blocks: Sequence[Block]) -> list[Block]:
    """Without empty tables and charts, and without the headings that then have nothing below."""
    return [
        block
        for block, following in pairwise([*filter(None, blocks), Heading("")])
        if not (isinstance(block, Heading) and isinstance(following, Heading))
    ]
