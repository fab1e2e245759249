"""Blocks as an HTML page, as Markdown, LaTeX and CSV files, and on the screen."""

import base64
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from tabulate import tabulate

from fairtell.data.tables import write_csv
from fairtell.files import write_text
from fairtell.report.blocks import Block, Cell, Chart, Heading, Number, Sentence, Table, Text, plain, shown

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
    "Σ": r"$\Sigma$",
    "²": "$^2$",
}


def write_report(folder: Path, title: str, blocks: Sequence[Block]) -> None:
    """report.html, report.md, and by each block's name tables/NAME.csv and .tex or figures/NAME.svg."""
    blocks = shown(blocks)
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
    for file, text in (texts | {"report.md": markdown(title, blocks)}).items():
        write_text(folder / file, text)
    write_page(folder / "report.html", title, blocks)


def write_page(path: Path, title: str, blocks: Sequence[Block]) -> None:
    """One HTML file, which holds no script and fetches nothing."""
    write_text(path, _template().render(title=title, blocks=shown(blocks)).lstrip())


@cache
def _template() -> jinja2.Template:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    pages = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    for kind in (Heading, Text, Chart, Number, Sentence):
        pages.tests[kind.__name__] = lambda value, kind=kind: isinstance(value, kind)
    pages.filters |= {"plain": plain, "base64": lambda text: base64.b64encode(text.encode()).decode()}
    return pages.get_template("page.jinja")


def on_screen(blocks: Sequence[Block]) -> str:
    """The texts and the tables, as aligned plain text without intervals."""
    parts = []
    for block in shown(blocks):
        if isinstance(block, Text):
            parts.append(block.text)
        elif isinstance(block, Table):
            lines = _aligned(block, "simple", lambda cell: plain(cell) + getattr(cell, "star", ""))
            parts.append(f"{block.title}\n{lines}")
    return "\n\n".join(parts)


def _aligned(table: Table, style: str, write: Callable[[Cell], str]) -> str:
    header, *rows = (list(map(write, row)) for row in [table.header, *table.rows])
    return tabulate(rows, header, style, disable_numparse=True, colalign=table.alignment)


def _frame(table: Table) -> pd.DataFrame:
    """Unrounded numbers. An interval and a p-value get the columns `X low`, `X high` and `X p`."""
    columns: dict[str, Any] = {}
    for name, *cells in zip(table.header, *table.rows, strict=True):
        columns[name] = [
            cell.value if isinstance(cell, Number) else getattr(cell, "text", cell) for cell in cells
        ]
        for suffix, part in (("low", "low"), ("high", "high"), ("p", "p_value")):
            values = [getattr(cell, part, None) for cell in cells]
            if any(value is not None for value in values):
                columns[f"{name} {suffix}"] = values
    return pd.DataFrame(columns)


def markdown(title: str, blocks: Sequence[Block]) -> str:
    """A chart is a link to figures/NAME.svg."""
    parts = [f"# {as_markdown(title)}"]
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"## {as_markdown(block.text)}")
        elif isinstance(block, Text):
            parts.append("> " * block.warning + as_markdown(block.text))
        else:
            figure = f"![](figures/{block.name}.svg)"
            body = _aligned(block, "pipe", as_markdown) if isinstance(block, Table) else figure
            parts += [f"### {as_markdown(block.title)}", body, as_markdown(block.note)]
    return "\n\n".join(filter(None, parts)) + "\n"


def as_markdown(cell: Cell) -> str:
    if isinstance(cell, Number):
        text = f"**{cell.text}**" if cell.bold else cell.text
        return f"{text}{as_markdown(cell.star)} {cell.interval}".strip()
    if isinstance(cell, Sentence):
        before, feature, after = map(as_markdown, cell.parts())
        return f"{before}**{feature}**{after}" if feature else before
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", re.sub(r"\s+", " ", plain(cell)))


def latex(table: Table) -> str:
    """A float. pandas and tabulate escape whole cells, so none could be partly bold."""
    header, *rows = (" & ".join(map(as_latex, row)) + r" \\" for row in [table.header, *table.rows])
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


def as_latex(cell: Cell) -> str:
    if isinstance(cell, Number):
        text = as_latex(cell.text).replace("-", "$-$")
        interval = rf" {{\scriptsize {cell.interval.replace('-', '$-$')}}}" if cell.interval else ""
        return (rf"\textbf{{{text}}}" if cell.bold else text) + "$^*$" * bool(cell.star) + interval
    if isinstance(cell, Sentence):
        before, feature, after = map(as_latex, cell.parts())
        return rf"{before}\textbf{{{feature}}}{after}" if feature else before
    return "".join(_LATEX_MARKS.get(mark, mark if mark.isprintable() else " ") for mark in plain(cell))
