"""Blocks as an HTML page, as Markdown, LaTeX and CSV files, and on the screen."""

import base64
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from tabulate import tabulate

from fairtell.data.tables import write_csv
from fairtell.files import write_text
from fairtell.report.blocks import Block, Cell, Chart, Number, Sections, Sentence, Table, Text, plain
from fairtell.report.measures import glossary

WRITTEN = ".report-files"
_OWN_FILE = re.compile(r"(tables|figures)/[\w.+-]+\.(csv|tex|svg)")
# Marks that format, and those that would turn an address into a link.
_MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]<>|&~$#@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)
_LATEX_MARKS = {mark: "\\" + mark for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be read as arguments of the line break before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "λ": r"$\lambda$",
}


@dataclass(frozen=True)
class Markup:
    """Writes a cell in one format. pandas and tabulate escape whole cells, so none could be partly bold."""

    escape: Callable[[str], str]
    bold: str
    star: str
    interval: str
    minus: str = "-"

    def __call__(self, cell: Cell) -> str:
        if isinstance(cell, Sentence):
            before, feature, after = map(self.escape, cell.parts())
            return before + (feature and self.bold.format(feature)) + after
        text = self.escape(plain(cell))
        if not isinstance(cell, Number):
            return text
        text = (self.bold.format(text) if cell.bold else text) + (cell.star and self.star)
        return (text + (cell.interval and self.interval.format(cell.interval))).replace("-", self.minus)


def _latex_text(text: str) -> str:
    return "".join(_LATEX_MARKS.get(mark, mark if mark.isprintable() else " ") for mark in text)


as_latex = Markup(_latex_text, r"\textbf{{{}}}", "$^*$", r" {{\scriptsize {}}}", "$-$")
as_markdown = Markup(
    lambda x: _MARKDOWN_MARKS.sub(r"\\\g<0>", re.sub(r"\s+", " ", x)), "**{}**", r"\*", " {}"
)
as_plain = Markup(str, "{}", "*", "")


def write_report(folder: Path, title: str, sections: Sections) -> None:
    """report.html, report.md, and by each block's name tables/NAME.csv and .tex or figures/NAME.svg."""
    shown = _shown(sections)
    blocks = [block for section in shown.values() for block in section]
    tables = {f"tables/{one.name}.csv": one for one in blocks if isinstance(one, Table)}
    texts = {f"tables/{table.name}.tex": latex(table) for table in tables.values()}
    texts |= {f"figures/{one.name}.svg": one.svg for one in blocks if isinstance(one, Chart)}
    # A table left from an earlier report would pass for one of this report's.
    earlier = (folder / WRITTEN).read_text("utf-8", "replace").split() if (folder / WRITTEN).is_file() else []
    for file in filter(_OWN_FILE.fullmatch, set(earlier) - {*tables, *texts}):
        (folder / file).unlink(missing_ok=True)
    write_text(folder / WRITTEN, "\n".join([*tables, *texts]))  # first, as it marks the folder as a report's
    for file, table in tables.items():
        write_csv(_frame(table), folder / file)
    for file, text in (texts | {"report.md": markdown(title, shown)}).items():
        write_text(folder / file, text)
    write_page(folder / "report.html", title, sections)


def write_page(path: Path, title: str, sections: Sections) -> None:
    """One HTML file, which holds no script and fetches nothing."""
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    pages = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    for kind in (Text, Chart, Number, Sentence):
        pages.tests[kind.__name__] = lambda value, kind=kind: isinstance(value, kind)
    pages.filters |= {"plain": plain, "base64": lambda text: base64.b64encode(text.encode()).decode()}
    write_text(path, pages.get_template("page.jinja").render(title=title, sections=_shown(sections)).lstrip())


def _shown(sections: Sections) -> Sections:
    """With its measures defined at the end, and without what is empty."""
    whole = {**sections, "Measures": [glossary(block for blocks in sections.values() for block in blocks)]}
    return {heading: list(filter(None, blocks)) for heading, blocks in whole.items() if any(blocks)}


def on_screen(blocks: Iterable[Block]) -> str:
    """The texts and the tables, as aligned plain text without intervals."""
    return "\n\n".join(
        block.text if isinstance(block, Text) else f"{block.title}\n{_aligned(block, 'simple', as_plain)}"
        for block in blocks
        if block and not isinstance(block, Chart)
    )


def _aligned(table: Table, style: str, write: Markup) -> str:
    header, *rows = (list(map(write, row)) for row in [table.columns, *table.rows])
    return tabulate(rows, header, style, disable_numparse=True, colalign=table.alignment)


def _frame(table: Table) -> pd.DataFrame:
    """Unrounded numbers. An interval and a p-value get the columns `X low`, `X high` and `X p`."""
    columns: dict[str, Any] = {}
    for name, cells in table.columns.items():
        columns[name] = [one.value if isinstance(one, Number) else getattr(one, "text", one) for one in cells]
        for suffix, part in (("low", "low"), ("high", "high"), ("p", "p_value")):
            columns[f"{name} {suffix}"] = [getattr(cell, part, None) for cell in cells]
    return pd.DataFrame(columns).dropna(axis="columns", how="all")


def markdown(title: str, sections: Sections) -> str:
    """A chart is a link to figures/NAME.svg."""
    parts = [f"# {as_markdown(title)}"]
    for heading, blocks in sections.items():
        parts.append(heading and f"## {as_markdown(heading)}")
        for block in blocks:
            if isinstance(block, Text):
                parts.append("> " * block.warning + as_markdown(block.text))
            else:
                figure = f"![](figures/{block.name}.svg)"
                body = _aligned(block, "pipe", as_markdown) if isinstance(block, Table) else figure
                parts += [f"### {as_markdown(block.title)}", body, as_markdown(block.note)]
    return "\n\n".join(filter(None, parts)) + "\n"


def latex(table: Table) -> str:
    """A float, shrunk to fit the page."""
    header, *rows = (" & ".join(map(as_latex, row)) + r" \\" for row in [table.columns, *table.rows])
    lines = [
        r"% Needs \usepackage{booktabs,adjustbox}. Text outside Latin scripts needs XeLaTeX or LuaLaTeX.",
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{as_latex(table.title)}. {as_latex(table.note)}}}",
        rf"\label{{tab:{table.name}}}",
        r"\begin{adjustbox}{max width=\linewidth, max totalheight=0.85\textheight}",
        rf"\begin{{tabular}}{{{''.join(side[0] for side in table.alignment)}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{adjustbox}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"
