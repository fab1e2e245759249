"""Blocks as one HTML file, which holds no script and fetches nothing."""

import base64
from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path

from fairtell.files import write_text
from fairtell.report.blocks import Block, Cell, Chart, Heading, Number, Sentence, Table, Text, shown
from fairtell.report.charts import draw

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff; max-width: 88rem;
  margin: 2rem auto; padding: 0 1.25rem; overflow-wrap: break-word; }
h1 { font-size: 1.7rem; margin-bottom: .4rem; }
h2 { margin-top: 2.4rem; padding-bottom: .2rem; border-bottom: 2px solid #0072b2; }
h3, summary { font-size: 1rem; font-weight: 600; margin: 1.5rem 0 .4rem; }
summary { cursor: pointer; margin-top: .8rem; }
nav a { margin-right: 1rem; color: #005a8c; }
.warning { background: #fff6e0; border-left: 4px solid #e69f00; padding: .5rem .8rem; }
.note { color: #57606a; font-size: .86rem; margin: .4rem 0; max-width: 60rem; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: .88rem; }
th, td { padding: .3rem .4rem; text-align: left; vertical-align: top; border-bottom: 1px solid #e1e4e8; }
th { border-bottom: 2px solid #8c959f; vertical-align: bottom; }
tbody tr:hover { background: #f3f7fa; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
td.number { white-space: nowrap; }
td small { display: block; color: #57606a; font-size: .68rem; letter-spacing: -.03em; }
td:first-child:not(.number) { min-width: 7.5rem; }
img { max-width: 100%; height: auto; }
"""


def write_page(path: Path, title: str, blocks: Sequence[Block], svg: Callable[[Chart], str] = draw) -> None:
    blocks = shown(blocks)
    links = [
        f'<a href="#part-{at}">{escape(block.text)}</a>'
        for at, block in enumerate(blocks)
        if isinstance(block, Heading)
    ]
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        f"<title>{escape(title)}</title>\n<style>{STYLE}</style>\n</head>\n<body>",
        f"<h1>{escape(title)}</h1>",
        f"<nav>{' '.join(links)}</nav>" if len(links) > 1 else "",
        *(_block(block, at, svg) for at, block in enumerate(blocks)),
        "</body>\n</html>\n",
    ]
    write_text(path, "\n".join(lines))


def _block(block: Block, at: int, svg: Callable[[Chart], str]) -> str:
    if isinstance(block, Heading):
        return f'<h2 id="part-{at}">{escape(block.text)}</h2>'
    if isinstance(block, Text):
        opening = '<p class="warning">' if block.warning else "<p>"
        return f"{opening}{escape(block.text)}</p>"
    title = escape(block.title)
    note = f'<p class="note">{escape(block.note)}</p>' if block.note else ""
    if isinstance(block, Chart):
        image = base64.b64encode(svg(block).encode()).decode()
        return f'<h3>{title}</h3>\n<img alt="{title}" src="data:image/svg+xml;base64,{image}">{note}'
    if block.folded:
        return f"<details><summary>{title}</summary>\n{_table(block)}{note}</details>"
    return f"<h3>{title}</h3>\n{_table(block)}{note}"


def _table(table: Table) -> str:
    kinds = [' class="number"' if table.numeric(at) else "" for at in range(len(table.header))]
    header = "".join(f"<th{kind}>{escape(name)}</th>" for kind, name in zip(kinds, table.header, strict=True))
    rows = "\n".join(
        "<tr>" + "".join(f"<td{kind}>{_cell(x)}</td>" for kind, x in zip(kinds, row, strict=True)) + "</tr>"
        for row in table.rows
    )
    return (
        f'<div class="scroll"><table><thead><tr>{header}</tr></thead><tbody>\n{rows}\n</tbody></table></div>'
    )


def _cell(cell: Cell) -> str:
    if isinstance(cell, Number):
        text = f"<b>{escape(cell.text)}</b>" if cell.bold else escape(cell.text)
        if cell.p_value is not None:
            text = f'<span title="p = {cell.p_value:.2g}">{text}{cell.star}</span>'
        return text + (f"<small>{cell.interval}</small>" if cell.interval else "")
    if isinstance(cell, Sentence):
        before, feature, after = map(escape, cell.parts())
        return f"{before}<b>{feature}</b>{after}" if feature else before
    return f"{cell:,}" if isinstance(cell, int) else escape(cell or "")
