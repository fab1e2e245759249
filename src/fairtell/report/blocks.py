"""What a report is made of. Every string is plain text; each writer escapes it for its own format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

SIGNIFICANT = 0.05
LONGEST_NAME = 50  # characters; a longer cell is prose


@dataclass(frozen=True)
class Number:
    value: float
    digits: int = 2
    low: float | None = None  # with `high`, an interval
    high: float | None = None
    p_value: float | None = None  # a star below SIGNIFICANT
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

    @property
    def numeric_columns(self) -> list[bool]:
        return [
            any(isinstance(cell, int | Number) for cell in column) for column in zip(*self.rows, strict=True)
        ]

    @property
    def alignment(self) -> list[str]:
        return ["right" if numeric else "left" for numeric in self.numeric_columns]

    @property
    def prose(self) -> bool:
        cells = (cell for row in self.rows for cell in row)
        return any(isinstance(cell, Sentence) or len(plain(cell)) > LONGEST_NAME for cell in cells)

    def transposed(self) -> "Table":
        """With a line for each measure, which suits few rows and a narrow screen."""
        if not self.rows:
            return self
        names, *lines = zip(self.header, *self.rows, strict=True)
        return replace(self, header=["Measure", *map(plain, names[1:])], rows=lines)

    def without_empty_columns(self) -> "Table":
        kept = [at for at in range(len(self.header)) if any(row[at] is not None for row in self.rows)]
        rows = [[row[at] for at in kept] for row in self.rows]
        return replace(self, header=[self.header[at] for at in kept], rows=rows)


@dataclass(frozen=True)
class Series:
    label: str  # series of one label share a colour, in every panel
    x: Sequence[float] | Sequence[str]
    y: Sequence[float]
    marks: Sequence[str] = ()  # written beside the points


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    series: Sequence[Series]
    y_label: str = ""
    kind: str = "line"  # or "bar", whose series share their x
    log_y: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    panels: Sequence[Panel]
    note: str = ""
    name: str = ""  # of its SVG file


Block = Heading | Text | Table | Chart


def shown(blocks: Sequence[Block]) -> list[Block]:
    """Without empty tables, panels and charts, and without the headings that then have nothing below."""
    kept: list[Block] = []
    for block in blocks:
        if isinstance(block, Chart):
            panels = [panel for panel in block.panels if any(len(series.x) for series in panel.series)]
            kept += [Chart(block.title, panels, block.note, block.name)] if panels else []
        elif not isinstance(block, Table) or block.rows:
            kept.append(block)
    return [
        block
        for block, following in zip(kept, [*kept[1:], Heading("")], strict=False)
        if not (isinstance(block, Heading) and isinstance(following, Heading))
    ]
