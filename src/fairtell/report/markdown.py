"""Blocks as Markdown."""

import re
from collections.abc import Sequence

from fairtell.report.blocks import Block, Cell, Chart, Heading, Number, Sentence, Table, Text, plain

# Marks that format, and those that would turn an address into a link.
_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$#@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def escape(text: str) -> str:
    return _SPECIAL.sub(lambda mark: "\\" + mark[0], re.sub(r"\s+", " ", text))


def markdown(title: str, blocks: Sequence[Block]) -> str:
    """A chart is a link to figures/NAME.svg."""
    parts = [f"# {escape(title)}"]
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"## {escape(block.text)}")
        elif isinstance(block, Text):
            parts.append("> " * block.warning + escape(block.text))
        else:
            body = f"![](figures/{block.name}.svg)" if isinstance(block, Chart) else markdown_table(block)
            parts += [f"### {escape(block.title)}", body, escape(block.note)]
    return "\n\n".join(filter(None, parts)) + "\n"


def markdown_table(table: Table) -> str:
    from tabulate import tabulate

    rows = [[_cell(cell) for cell in row] for row in table.rows]
    header = [escape(name) for name in table.header]
    return tabulate(rows, header, "pipe", disable_numparse=True, colalign=table.alignment)


def _cell(cell: Cell) -> str:
    if isinstance(cell, Number):
        text = f"**{cell.text}**" if cell.bold else cell.text
        return f"{text}{escape(cell.star)} {cell.interval}".strip()
    if isinstance(cell, Sentence):
        before, feature, after = map(escape, cell.parts())
        return f"{before}**{feature}**{after}" if feature else before
    return escape(plain(cell))
