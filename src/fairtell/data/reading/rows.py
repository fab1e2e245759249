"""From a table's text to a review log: values parsed, and unreadable rows counted."""

import csv
import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.reading.columns import Columns
from fairtell.data.reading.names import ALIASES, REQUIRED, SPLITS, chosen_name, excerpt
from fairtell.data.reading.placeholders import separate_strangers
from fairtell.data.reading.ratings import parse_propensities, parse_ratings
from fairtell.data.reading.table import Table
from fairtell.data.reading.times import AmbiguousDate, parse_times
from fairtell.data.reviews import ReviewLog
from fairtell.errors import FairtellError

_ROUNDED_ID = re.compile(r"\d([.,]\d+)?[Ee]\+\d\d")  # distinct long ids that a spreadsheet made equal


def review_log(table: Table, config: Config, extra: Collection[str] = ()) -> ReviewLog:
    """`extra` names columns that are kept although they are neither a role nor an attribute."""
    columns = Columns(table, config, extra)
    text = columns.text
    for role in [role for role in ALIASES if role in text and role not in REQUIRED and not any(text[role])]:
        _do_without(columns, config, role, f"the column '{columns.titles[role]}' is empty", "fill it in")
    if "split" in text and not any(value.lower() in SPLITS for value in text["split"]):
        cause = f"'{columns.titles['split']}' names no split"
        _do_without(columns, config, "split", cause, "write train, valid or test in it")
    if not (has_text := "text" in text):
        text["text"] = np.full(len(columns.numbers), "", dtype=object)
        table.notes.append(
            "no review text was found, so only ratings and rankings are trained; "
            "if a column holds it, name it with --text_column"
        )
    values, faults = _parsed(columns, config)
    keep = np.ones(len(columns.numbers), dtype=bool)
    for reason, role, faulty in faults:  # a row with several faults counts under the first
        if (lost := np.flatnonzero(faulty & keep)).size:
            columns.drop(reason, columns.numbers[lost[0]], text[role][lost[0]], lost.size)
            keep[lost] = False
    if not keep.any():
        used = ", ".join(f"--{role}_column {columns.titles[role]}" for role in REQUIRED)
        raise columns.nothing_usable(f"correct the rows, or check the columns in use ({used})")
    if columns.dropped["not rated"]:
        table.notes.append(
            "among whole stars up to 5, 0 means 'not rated'; if it is a rating, write it as 0/5"
        )
    carried = tuple(name for name in values if name not in ALIASES and name not in extra)
    order = [*(role for role in ALIASES if role in values), *extra, *carried]
    rows = pd.DataFrame({name: pd.Series(values[name][keep], dtype=values[name].dtype) for name in order})
    notes = table.notes + separate_strangers(rows) + columns.drop_notes()
    return ReviewLog(rows, carried, columns.dropped, notes, has_text=has_text)


def bare_id(value: str) -> str:
    """`="007"` is how exports keep a spreadsheet from eating the zeros."""
    return value[2:-1] if value.startswith('="') and value.endswith('"') else value


def listed_ids(text: str) -> list[str]:
    """Ids as they are typed after a flag, like a line of CSV: "Smith, J",bob."""
    rows = csv.reader(text.splitlines(keepends=True), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


def _do_without(columns: Columns, config: Config, role: str, cause: str, cure: str) -> None:
    """An optional column that cannot be used is an error only if a flag asked for it."""
    if chosen_name(config, role):
        raise FairtellError(f"{columns.table.path}: {cause}; {cure}, or leave out --{role}_column")
    columns.table.notes.append(f"{cause}, so the column is ignored; to use it, {cure}")
    del columns.text[role]


def _parsed(
    columns: Columns, config: Config
) -> tuple[dict[str, np.ndarray], list[tuple[str, str, np.ndarray]]]:
    """Each column's values, and the faults as (reason, role, mask)."""
    times = _times(columns, config) if "time" in columns.text else None
    values, faults = dict(columns.text), []
    if times is not None:
        values["time"] = times
    for role in ("user", "item"):
        ids = values[role] = np.array([bare_id(value) for value in values[role]], dtype=object)
        rounded = np.array(["+" in value and bool(_ROUNDED_ID.fullmatch(value)) for value in ids])
        faults += [(f"missing {role}", role, ids == ""), ("id rounded by a spreadsheet", role, rounded)]
    values["rating"], unrated = parse_ratings(values["rating"], columns.place)
    faults += [(reason, "rating", mask) for reason, mask in unrated.items()]
    if "split" in values:
        values["split"] = np.array([SPLITS.get(value.lower(), "") for value in values["split"]], dtype=object)
        faults.append(("unknown split", "split", values["split"] == ""))
    for role in ("item_propensity", "feature_propensity"):
        if role in values:  # only training rows are weighted, so the others need none
            values[role] = parse_propensities(values[role])
            faults.append(
                ("bad propensity", role, np.isnan(values[role]) & (values.get("split", "train") == "train"))
            )
    return values, faults


def _times(columns: Columns, config: Config) -> np.ndarray | None:
    """Only a split by time needs them, so a row without a readable time is kept, with NaN."""
    written = columns.text["time"]

    def example(mask: np.ndarray) -> str:
        row = int(mask.argmax())
        return f"'{excerpt(written[row])}' at {columns.table.where(columns.numbers[row])}"

    try:
        unread = np.isnan(times := parse_times(written))
    except AmbiguousDate as error:
        cause = f"the date {example(written == error.args[0])} could be day first or month first"
    else:
        if unread.any() and not unread.all():
            columns.table.notes.append(
                f"rows kept without a time: {unread.sum():,} (first {example(unread)})"
            )
        if not unread.all():
            return times
        cause = f"'{columns.titles['time']}' holds no dates (such as {example(unread)})"
    _do_without(columns, config, "time", cause, "write dates as YYYY-MM-DD")
    return None
