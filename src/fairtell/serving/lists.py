"""Answers as tables, for a site that serves them with no model at all."""

import logging
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from fairtell.data.tables import FORMULA, write_csv
from fairtell.errors import FairtellError
from fairtell.files import atomic
from fairtell.reading import is_stranger
from fairtell.serving.questions import Person
from fairtell.serving.schema import Answer, Reason

if TYPE_CHECKING:
    from fairtell.serving.answers import Answerer

logger = logging.getLogger("fairtell")

_ROWS_AT_ONCE = 50_000
_REASON = {"text": "string", "feature": "string", "support": "Int64", "against": "Int64", "quote": "string"}
_LISTS = {
    **{"user": "string", "rank": "Int64", "item": "string", "name": "string"},
    **{"score": "Float64", "rating": "Float64", **_REASON, "reason": "string"},
    **dict.fromkeys(("because_item", "because_name", "because_feature"), "string"),
}
_SIDES = {
    "item": "string",
    "name": "string",
    "reviewers": "Int64",
    "side": "string",
    "rank": "Int64",
    **_REASON,
}


def everyone(answerer: "Answerer", like: Person) -> list[Person]:
    """A review without a user has an id that no site knows."""
    return [like._replace(user=user) for user in answerer.stock.users if not is_stranger(user)]


def recommendations(found: Iterable[list[Answer]]) -> Iterator[pd.DataFrame]:
    def rows() -> Iterator[tuple[Any, ...]]:
        for answers in found:
            for rank, one in enumerate(answers, 1):
                why: Any = one["because"] or {}
                cause = *((why.get(key) or [None])[0] for key in ("items", "names")), why.get("feature")
                listed = one["user"], rank, one["item"], one["name"], one["score"], one["rating"]
                yield *listed, *_cells(one), one["reason"], *cause

    return _frames(rows(), _LISTS)


def pros_and_cons(answerer: "Answerer", items: Iterable[Any] | None, k: Any) -> Iterator[pd.DataFrame]:
    described = (answerer.describe(item, k) for item in (answerer.stock.items if items is None else items))
    rows = (
        (one["item"], one["name"], one["reviewers"], side, rank, *_cells(reason))
        for one in described
        for side, reasons in (("pro", one["pros"]), ("con", one["cons"]))
        for rank, reason in enumerate(reasons, 1)
    )
    return _frames(rows, _SIDES)


def _cells(reason: Reason) -> tuple[Any, ...]:
    quote = reason["evidence"][0]["quote"] if reason["evidence"] else None
    return reason["text"], reason["feature"], reason["support"], reason["against"], quote


def _frames(rows: Iterator[tuple[Any, ...]], types: dict[str, str]) -> Iterator[pd.DataFrame]:
    """At least one, so that an empty table has its columns."""
    size = _ROWS_AT_ONCE
    while size == _ROWS_AT_ONCE:
        frame = pd.DataFrame(list(islice(rows, size)), columns=list(types), dtype=object).astype(types)
        size = len(frame)
        yield frame


def check_destination(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in (".csv", ".parquet") or path.is_dir():
        raise FairtellError(f"--output_path {path} must name a .csv or a .parquet file")
    if path.suffix.lower() == ".parquet" and not find_spec("pyarrow"):
        raise FairtellError('Parquet needs the parquet extra: run pip install ".[parquet]" in the checkout')
    if path.exists() and not overwrite:
        raise FairtellError(f"{path} exists. Choose another --output_path, or add --overwrite true")


def write_table(frames: Iterator[pd.DataFrame], path: Path) -> int:
    """Returns the number of rows."""
    sizes, escaped = [], False

    def counted() -> Iterator[pd.DataFrame]:
        nonlocal escaped
        for frame in frames:
            sizes.append(len(frame))
            escaped |= any(
                frame[name].str.match(FORMULA.pattern).any() for name in {"user", "item"} & {*frame}
            )
            yield frame

    if path.suffix.lower() == ".csv":
        write_csv(counted(), path)
        if escaped:
            logger.warning("Ids that look like formulas have an apostrophe before them. A .parquet has none")
        return sum(sizes)
    import pyarrow.parquet

    tables = (pyarrow.Table.from_pandas(frame, preserve_index=False) for frame in counted())
    first = next(tables)
    with atomic(path) as scratch, pyarrow.parquet.ParquetWriter(scratch, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
    return sum(sizes)
