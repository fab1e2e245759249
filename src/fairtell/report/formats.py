"""One report in every format, and a table for the screen."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from fairtell.data.tables import write_csv
from fairtell.files import write_text
from fairtell.report.blocks import Block, Chart, Number, Sentence, Table, plain, shown
from fairtell.report.charts import draw
from fairtell.report.latex import latex
from fairtell.report.markdown import markdown
from fairtell.report.page import write_page

WRITTEN = ".report-files"
_OWN_FILE = re.compile(r"(tables|figures)/[\w.+-]+\.(csv|tex|svg)")


def write_report(folder: Path, title: str, blocks: Sequence[Block]) -> None:
    """report.html, report.md, and by each block's name tables/NAME.csv and .tex or figures/NAME.svg."""
    blocks = shown(blocks)
    drawings = {block.name: draw(block) for block in blocks if isinstance(block, Chart)}
    files = [f"figures/{name}.svg" for name in drawings]
    for file, drawing in zip(files, drawings.values(), strict=True):
        write_text(folder / file, drawing)
    for table in (block for block in blocks if isinstance(block, Table)):
        files += [f"tables/{table.name}.csv", f"tables/{table.name}.tex"]
        write_csv(table_frame(table), folder / files[-2])
        write_text(folder / files[-1], latex([table]))
    write_text(folder / "report.md", markdown(title, blocks))
    write_page(folder / "report.html", title, blocks, drawings)
    # A table left from an earlier report would pass for one of this report's.
    earlier = (folder / WRITTEN).read_text("utf-8", "replace").split() if (folder / WRITTEN).is_file() else []
    for file in filter(_OWN_FILE.fullmatch, set(earlier) - set(files)):
        (folder / file).unlink(missing_ok=True)
    write_text(folder / WRITTEN, "\n".join(files))


def table_frame(table: Table) -> pd.DataFrame:
    """Unrounded numbers. An interval and a p-value get the columns `X low`, `X high` and `X p`."""
    columns: dict[str, Any] = {}
    for at, name in enumerate(table.header):
        cells = [row[at] for row in table.rows]
        columns[name] = [
            cell.value if isinstance(cell, Number) else cell.text if isinstance(cell, Sentence) else cell
            for cell in cells
        ]
        for suffix, part in (("low", "low"), ("high", "high"), ("p", "p_value")):
            values = [getattr(cell, part, None) for cell in cells]
            if any(value is not None for value in values):
                columns[f"{name} {suffix}"] = values
    return pd.DataFrame(columns)


def screen_table(table: Table) -> str:
    """Aligned plain text, without intervals; empty for an empty table."""
    from tabulate import tabulate

    if not table.rows:
        return ""
    rows = [[plain(cell) + getattr(cell, "star", "") for cell in row] for row in table.rows]
    return f"{table.title}\n" + tabulate(rows, table.header, disable_numparse=True, colalign=table.alignment)
