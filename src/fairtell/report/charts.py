"""Charts, and how they are drawn as SVG."""

import io
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

COLUMNS = 3
PANEL_WIDTH, PANEL_HEIGHT, LEGEND_LINE = 3.7, 2.9, 0.22  # inches
LONGEST_LABEL = 60
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#8c564b")
MARKERS, DASHES = "os^Dv", ("-", "--", ":")
STYLE: Any = {
    "text.parse_math": False,  # a name may hold dollar signs
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "fairtell",  # the same chart gives the same bytes
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
}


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
    log_y: bool = False

    def __bool__(self) -> bool:
        return any(series.x for series in self.series)


@dataclass(frozen=True)
class Chart:
    title: str
    panels: Sequence[Panel]
    note: str = ""
    name: str = ""  # of its SVG file

    def __bool__(self) -> bool:
        return any(self.panels)

    @cached_property
    def svg(self) -> str:
        return draw([panel for panel in self.panels if panel])


def draw(panels: Sequence[Panel]) -> str:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    labels = list(dict.fromkeys(series.label for panel in panels for series in panel.series))
    columns = 2 if len(panels) == 4 else min(COLUMNS, len(panels))
    rows = math.ceil(len(panels) / columns)
    legend_columns = max(1, int(columns * PANEL_WIDTH / (0.7 + 0.07 * max(len(_short(x)) for x in labels))))
    legend = LEGEND_LINE * math.ceil(len(labels) / legend_columns) + 0.1
    width, height = columns * PANEL_WIDTH, rows * PANEL_HEIGHT + legend
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph")  # the viewer's fonts draw the text
        figure = Figure(figsize=(width, height))
        # Fixed margins: an automatic layout would double the time.
        figure.subplots_adjust(0.7 / width, (legend + 0.5) / height, 0.98, 1 - 0.35 / height, 0.3, 0.45)
        handles: dict[str, Any] = {}
        for at, panel in enumerate(panels, 1):
            handles |= _draw_panel(figure.add_subplot(rows, columns, at), panel, labels)
        figure.legend(
            list(handles.values()),
            [_short(label) for label in handles],
            loc="lower left",  # a narrow screen shows a wide chart's left edge
            ncols=legend_columns,
            frameon=False,
        )
        stream = io.StringIO()
        figure.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
    return stream.getvalue()


def _short(label: str) -> str:
    """Printable, as XML demands, and without the leading underscore that hides a legend's entry."""
    text = "".join(letter if letter.isprintable() else " " for letter in label)
    text = text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"
    return f" {text}" if text.startswith("_") else text


def _draw_panel(axes: Any, panel: Panel, labels: list[str]) -> dict[str, Any]:
    from matplotlib.ticker import FormatStrFormatter, LogFormatter, MaxNLocator

    handles = {}
    for series in panel.series:
        at = labels.index(series.label)
        style = MARKERS[at % len(MARKERS)] + DASHES[at // len(COLOURS) % len(DASHES)]
        (handles[series.label],) = axes.plot(series.x, series.y, style, c=COLOURS[at % len(COLOURS)], ms=3.5)
        for place, (mark, *point) in enumerate(zip(series.marks, series.x, series.y, strict=False)):
            offset = (3, -10 if place % 2 else 4)  # neighbours may lie on one another
            axes.annotate(_short(mark), point, xytext=offset, textcoords="offset points", fontsize=8)
    if any(series.marks for series in panel.series):
        axes.margins(0.15)
    if (kinds := {type(x) for series in panel.series for x in series.x}) != {str}:
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=kinds == {int}, min_n_ticks=1))
    values = [y for series in panel.series for y in series.y]
    if panel.log_y and values and 0 < 10 * min(values) < max(values):
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.yaxis.set_minor_formatter(LogFormatter())
    else:
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.set_title(_short(panel.title), y=1.0)
    axes.set(xlabel=_short(panel.x_label), ylabel=_short(panel.y_label), axisbelow=True)
    axes.grid(axis="y", alpha=0.25)
    return handles
