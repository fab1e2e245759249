"""Attribute columns that a run's own data did not carry along, looked up in a review file."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from fairtell.config import Config
from fairtell.data.prepared import COLUMNS, OPTIONAL_COLUMNS, Prepared, is_prepared, load_prepared
from fairtell.errors import FairtellError
from fairtell.reading import read_reviews

PAIR = ["user", "item"]


def with_attributes(data: Prepared, config: Config) -> Prepared:
    """`data`, with the columns of --attribute that it lacks and --dataset_path has."""
    lacking = [name for name in dict.fromkeys(config.attribute_names) if name not in data.attributes]
    if not lacking or not config.dataset_path:
        return data
    source = Path(config.dataset_path)
    if not source.exists():
        raise FairtellError(
            f"--attribute {lacking[0]} is not in the run's data, and {source} does not exist. "
            "Name a review file that has the column with --dataset_path"
        )
    if is_prepared(source):
        rows = pd.concat(load_prepared(source).tables.values())
    else:
        rows = read_reviews(source, replace(config, attribute=",".join(lacking))).rows
    found = [name for name in lacking if name in rows and name not in COLUMNS + OPTIONAL_COLUMNS]
    columns = rows[PAIR + found].astype(str).drop_duplicates(PAIR)
    if data.train.merge(columns, on=PAIR).empty:
        raise FairtellError(f"{source} has none of the run's reviews. Name the file that it was trained on")
    tables = {
        split: table.merge(columns, on=PAIR, how="left").fillna(dict.fromkeys(found, ""))
        for split, table in data.tables.items()
    }
    return replace(data, **tables)
