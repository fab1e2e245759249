"""Protected attributes: whose they are, and which groups they form. They come from columns alone."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.config.loading import defaults
from fairtell.data.catalog import Catalog, Index
from fairtell.data.copies import PAIR
from fairtell.data.prepared import COLUMNS, OPTIONAL_COLUMNS, Prepared, is_prepared, load_prepared
from fairtell.errors import FairtellError
from fairtell.reading import read_reviews

logger = logging.getLogger("fairtell")

SIDES = ("user", "item")
MISSING = "(missing)"
MOST_LUCK = 0.1


@dataclass(frozen=True)
class Attribute:
    name: str
    side: str  # "user" or "item": its owner
    values: list[str]
    of_owner: dict[str, str]

    @property
    def labels(self) -> list[str]:
        """The groups' names. The last is for a value that is missing, or too rare to be kept."""
        return [*self.values, MISSING if MISSING not in self.values else f"({MISSING})"]

    def groups(self, owners: Iterable[str]) -> np.ndarray:
        return Index(self.values)(self.of_owner.get(owner, "") for owner in owners)

    def catalog_groups(self, catalog: Catalog) -> np.ndarray:
        """The group of each row of its side's embedding table, but the last: the unknown owner."""
        return self.groups(catalog.users if self.side == "user" else catalog.items)


def find_attributes(data: Prepared, config: Config, catalog: Catalog | None = None) -> list[Attribute]:
    """The columns of --attribute. One that a trained model reads keeps the values in its `catalog`."""
    known = catalog.attributes if catalog else {}
    return [_attribute(data, name, known.get(name), config) for name in dict.fromkeys(config.attribute_names)]


def filled_in(data: Prepared, attributes: Sequence[Attribute]) -> Prepared:
    """With an owner's value on all of its rows, also on those that left the cell empty."""

    def filled(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(
            **{one.name: [one.of_owner.get(owner, "") for owner in rows[one.side]] for one in attributes}
        )

    return replace(data, **{split: filled(rows) for split, rows in data.tables.items()})


def _attribute(data: Prepared, name: str, values: Sequence[str] | None, config: Config) -> Attribute:
    if name not in data.attributes:
        raise FairtellError(
            f"--attribute {name} is not in the data, which has: {', '.join(data.attributes) or 'none'}"
        )
    rows = pd.concat([table[["review", *SIDES, name]] for table in data.tables.values()])
    rows = rows[rows[name] != ""].drop_duplicates([*SIDES, name])
    values = list(values or _commonest(data.train, name, config))
    side = _side(rows, name)
    return Attribute(name, side, values, dict(zip(rows[side], rows[name], strict=True)))


def _commonest(train: pd.DataFrame, name: str, config: Config) -> list[str]:
    column = train.drop_duplicates("review")[name]
    counts = column[column != ""].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    if len(counts) < 2:
        found = f"only the value {counts.index[0]!r}" if len(counts) else "no value"
        raise FairtellError(
            f"--attribute {name} has {found} in the training rows. Name a column with two or more"
        )
    kept = counts.iloc[: config.max_groups or None]
    if len(kept) < len(counts):
        share = f"its {len(kept)} commonest cover {kept.sum() / len(column):.0%} of the reviews"
        found = f"--attribute {name} has {len(counts):,} values, and {share}"
        # A gap between pooled groups is neither seen nor closed. A run keeps its own choice.
        is_chosen = "max_groups" in config.given or config.max_groups != defaults()["max_groups"]
        if "attribute" in config.given and not is_chosen:
            raise FairtellError(found, f"Give --max_groups {len(kept)} to pool the rest, or 0 to keep all")
        logger.info(f"{found}. The rest count as missing")
    return sorted(kept.index)


def _side(rows: pd.DataFrame, name: str) -> str:
    """The side within which the value never changes. If both, the one whose owners recur more."""
    counts = {side: rows.groupby(side, sort=False)[name].nunique() for side in SIDES}
    steady = [side for side in SIDES if counts[side].max() == 1]
    # Where items seldom recur, their reviews may agree by luck, which says nothing of whose attribute it is.
    two_agree = (rows[name].value_counts(normalize=True) ** 2).sum()
    if steady == ["item"] and two_agree ** (len(rows) - len(counts["item"])) > MOST_LUCK:
        steady = []
    if steady:
        return min(steady, key=lambda side: len(counts[side]))
    user = counts["user"].idxmax()
    first, second = rows.loc[rows["user"] == user, name].unique()[:2]
    raise FairtellError(
        f"--attribute {name} changes within user {user!r} ({first!r}, {second!r}), and is no item's "
        "attribute either. Give each user, or each item, one value"
    )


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
