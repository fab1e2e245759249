"""Tables as LaTeX floats. pandas and tabulate escape whole cells, so none could be partly bold."""

from collections.abc import Sequence

from fairtell.report.blocks import Cell, Number, Sentence, Table, plain

PREAMBLE = "% Needs \\usepackage{booktabs,adjustbox}. Text outside Latin scripts needs XeLaTeX or LuaLaTeX.\n"
_SPECIAL = {mark: "\\" + mark for mark in "&%$#_{}"} | {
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


def escape(text: str) -> str:
    return "".join(_SPECIAL.get(letter, letter if letter.isprintable() else " ") for letter in text)


def latex(tables: Sequence[Table]) -> str:
    return PREAMBLE + "\n".join(map(_table, tables))


def _table(table: Table) -> str:
    columns = "".join("r" if numeric else "l" for numeric in table.numeric_columns)
    header, *rows = (" & ".join(map(_cell, row)) + r" \\" for row in [table.header, *table.rows])
    lines = [
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{escape(table.title)}. {escape(table.note)}}}",
        rf"\label{{tab:{table.name}}}",
        r"\begin{adjustbox}{max width=\linewidth, max totalheight=0.85\textheight}",
        rf"\begin{{tabular}}{{{columns}}}",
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


def _cell(cell: Cell) -> str:
    if isinstance(cell, Number):
        text = escape(cell.text).replace("-", "$-$")
        interval = rf" {{\scriptsize {cell.interval.replace('-', '$-$')}}}" if cell.interval else ""
        return (rf"\textbf{{{text}}}" if cell.bold else text) + "$^*$" * bool(cell.star) + interval
    if isinstance(cell, Sentence):
        before, feature, after = map(escape, cell.parts())
        return rf"{before}\textbf{{{feature}}}{after}" if feature else before
    return escape(plain(cell))
