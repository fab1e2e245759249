"""Reports: a list of blocks (headings, text, tables, charts), written as HTML, Markdown, LaTeX or CSV."""

from fairtell.report.blocks import Block, Cell, Chart, Heading, Number, Panel, Sentence, Series, Table, Text
from fairtell.report.one_run import run_page
from fairtell.report.page import write_page
from fairtell.report.served import ranking_table, served_table

__all__ = [
    "Block",
    "Cell",
    "Chart",
    "Heading",
    "Number",
    "Panel",
    "Sentence",
    "Series",
    "Table",
    "Text",
    "ranking_table",
    "run_page",
    "served_table",
    "write_page",
]
