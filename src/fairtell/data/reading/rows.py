"""From a table's text to a review log: values parsed, and unreadable rows counted."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.reading.gathering import Columns
from fairtell.data.reading.names import ALIASES, REQUIRED, chosen_name, excerpt
from fairtell.data.reading.numbers import parse_propensities, parse_ratings
from fairtell.data.reading.table import Table
from fairtell.data.reading.times import AmbiguousDate, parse_times
from fairtell.data.reviews import ReviewLog
from fairtell.errors import FairtellError

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "validation", "val", "dev"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?[Ee]\+\d\d")  # distinct long ids that a spreadsheet made equal
_PROPENSITIES = ("item_propensity", "feature_propensity")


def review_log(table: Table, config: Config) -> ReviewLog:
    columns = Columns(table, config)
    if not columns.numbers:
        raise _nothing_usable(columns)
    _forget_useless_columns(columns, config)
    if not (has_text := "text" in columns.text):
        columns.text["text"] = [""] * len(columns.numbers)
        table.notes.append(
            "there is no review text, so only ratings and rankings are trained; see --text_column"
        )
    values = _parsed(columns, config)
    keep = np.ones(len(columns.numbers), dtype=bool)
    for reason, role, faulty in _faults(values):
        if (lost := np.flatnonzero(faulty & keep)).size:
            columns.drops.add(reason, columns.numbers[lost[0]], columns.text[role][lost[0]], lost.size)
            keep[lost] = False
    if not keep.any():
        raise _nothing_usable(columns)
    carried = tuple(name for name in values if name not in ALIASES)
    order = [role for role in ALIASES if role in values] + list(carried)
    rows = pd.DataFrame({name: pd.Series(values[name][keep], dtype=values[name].dtype) for name in order})
    return ReviewLog(
        rows, carried, columns.drops.counts, table.notes + columns.drops.notes(), has_text=has_text
    )


def _nothing_usable(columns: Columns) -> FairtellError:
    if not columns.drops.counts:
        return FairtellError(f"{columns.table.path} has a header but no rows; add the reviews below it")
    used = ", ".join(f"--{role}_column {columns.title(role)}" for role in REQUIRED)
    return FairtellError(
        f"{columns.table.path} has no usable review: {columns.drops.notes()[0]}; "
        f"correct the rows, or check the columns in use ({used})"
    )


def _forget_useless_columns(columns: Columns, config: Config) -> None:
    for role in ALIASES:
        if role not in REQUIRED and role in columns.text and not any(columns.text[role]):
            _do_without(columns, config, role, f"the column '{columns.title(role)}' is empty", "fill it in")
    if "split" in columns.text and not any(value.lower() in _SPLITS for value in columns.text["split"]):
        cause = f"'{columns.title('split')}' names no split"
        _do_without(columns, config, "split", cause, "write train, valid or test in it")


def _do_without(columns: Columns, config: Config, role: str, cause: str, cure: str) -> None:
    """An optional column that cannot be used is an error only if a flag asked for it."""
    if chosen_name(config, role):
        raise FairtellError(f"{columns.table.path}: {cause}; {cure}, or leave out --{role}_column")
    columns.table.notes.append(f"{cause}, so the column is ignored; to use it, {cure}")
    del columns.text[role]


def _parsed(columns: Columns, config: Config) -> dict[str, np.ndarray]:
    text = columns.text
    times = _times(columns, config) if "time" in text else None
    values = {name: np.array(cells, dtype=object) for name, cells in text.items()}
    if times is not None:
        values["time"] = times
    for role in ("user", "item"):
        values[role] = np.array([bare_id(value) for value in text[role]], dtype=object)
    values["rating"] = parse_ratings(
        text["rating"], lambda value: columns.table.place(columns.numbers[text["rating"].index(value)])
    )
    for role in _PROPENSITIES:
        if role in text:
            values[role] = parse_propensities(text[role])
    if "split" in text:
        values["split"] = np.array([_SPLITS.get(value.lower(), "") for value in text["split"]], dtype=object)
    return values


def bare_id(value: str) -> str:
    """`="007"` is how exports keep a spreadsheet from eating the zeros."""
    return value[2:-1] if value.startswith('="') and value.endswith('"') else value


def _times(columns: Columns, config: Config) -> np.ndarray | None:
    """Only a split by time needs them, so a row without a readable time is kept, with NaN."""
    written, cure = columns.text["time"], "write dates as YYYY-MM-DD"

    def example(index: int) -> str:
        return f"'{excerpt(written[index])}' at {columns.table.unit} {columns.numbers[index]}"

    try:
        times = parse_times(written)
    except AmbiguousDate as error:
        cause = f"the date {example(written.index(error.args[0]))} could be day first or month first"
        _do_without(columns, config, "time", cause, cure)
        return None
    unread = np.flatnonzero(np.isnan(times))
    if unread.size == times.size:
        cause = f"'{columns.title('time')}' holds no dates (such as {example(0)})"
        _do_without(columns, config, "time", cause, cure)
        return None
    if unread.size:
        columns.table.notes.append(f"rows kept without a time: {unread.size:,} (first {example(unread[0])})")
    return times


def _faults(values: dict[str, np.ndarray]) -> list[tuple[str, str, np.ndarray]]:
    """(reason, role, mask). A row with several faults counts under the first."""
    faults = [(f"missing {role}", role, values[role] == "") for role in ("user", "item")]
    faults += [("id rounded by a spreadsheet", role, _rounded(values[role])) for role in ("user", "item")]
    faults += [
        ("bad rating", "rating", np.isnan(values["rating"])),
    ]
    weighted = values["split"] == "train" if "split" in values else True
    faults += [("bad propensity", r, np.isnan(values[r]) & weighted) for r in _PROPENSITIES if r in values]
    if "split" in values:
        faults.append(("unknown split", "split", values["split"] == ""))
    return faults


def _rounded(ids: Sequence[str] | np.ndarray) -> np.ndarray:
    return np.array(["+" in value and bool(_ROUNDED_ID.fullmatch(value)) for value in ids], dtype=bool)
