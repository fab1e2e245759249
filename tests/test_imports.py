"""Imports flow down the rows of docs/architecture.md, never up."""

import ast

from tiny import ROOT

PACKAGE = ROOT / "src" / "fairtell"
ROWS = [
    "errors files screen config",
    "metrics devices",
    "data opinions reading report",
    "evidence ranking",
    "models",
    "debiasing",
    "storage",
    "fairness",
    "serving",
    "evaluation training",
    "experiments",
    "cli api handover __main__ __init__",
]
ROW_OF = {part: row for row, parts in enumerate(ROWS) for part in parts.split()}


def imports():
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((part, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((part, [*node.module.split("."), alias.name]) for alias in node.names)


def test_no_part_imports_from_a_row_above_it():
    upward = {
        (part, name[1])
        for part, name in imports()
        if name[0] == "fairtell" and name[1:] and ROW_OF.get(name[1], 0) > ROW_OF[part]
    }
    assert not upward


def test_the_plain_python_parts_do_not_import_mindspore():
    plain = {"errors", "files", "config", "metrics", "report", "opinions", "evidence", "ranking"}
    assert not plain & {part for part, name in imports() if name[0] == "mindspore"}
