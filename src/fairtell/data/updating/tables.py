"""Taking reviews out of prepared data and putting others in, so that its tables stay in step."""

from collections.abc import Collection

import pandas as pd

from fairtell.data.prepared import FORMAT_VERSION, SPLITS, Prepared
from fairtell.data.splitting import SIDES
from fairtell.data.summary import count_table
from fairtell.errors import FairtellError

_PROPENSITIES = ("item_propensity", "feature_propensity")


def without(data: Prepared, numbers: Collection[int]) -> Prepared:
    train, valid, test, reviews, claims = (
        table[~table["review"].isin(numbers)].reset_index(drop=True)
        for table in (*data.tables.values(), data.reviews, data.claims)
    )
    reviews = reviews.assign(original=reviews.groupby("original")["review"].transform("min"))
    return Prepared(train, valid, test, data.stats, reviews, claims)


def extended(data: Prepared, reviews: pd.DataFrame, examples: pd.DataFrame, claims: pd.DataFrame) -> Prepared:
    """`reviews` have their sides, and numbers above those of `data`."""
    side = examples["review"].map(reviews.set_index("review")["split"])
    counts = (side == "train") | ~examples["review"].duplicated()  # a held-out review is scored once
    train, valid, test = (_joined(data.tables[name], examples[counts & (side == name)]) for name in SPLITS)
    reviews = _joined(data.reviews, reviews)
    lacking = [name for name in _PROPENSITIES if name in train and train[name].isna().any()]
    train, valid, test, reviews = (
        table.drop(columns=lacking, errors="ignore") for table in (train, valid, test, reviews)
    )
    return Prepared(train, valid, test, data.stats, reviews, _joined(data.claims, claims))


def _joined(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """In the columns and types of `old`."""
    if new.empty:
        return old
    numbers = old.select_dtypes("number").columns
    new = new.assign(**{name: float("nan") if name in numbers else "" for name in old if name not in new})
    # A stored column of whole numbers is read back as integers, which could not hold a new 4.5.
    types = {name: "float64" if name in numbers else kind for name, kind in old.dtypes.items()}
    types |= {name: "int64" for name in ("review", "original") if name in old}
    return pd.concat([old.astype(types), new[list(old)].astype(types)], ignore_index=True)


def recounted(data: Prepared) -> Prepared:
    """With the statistics of what it now holds. The old notes go, as they may name a removed user."""
    reviews, examples = data.reviews, pd.concat(data.tables.values())
    scored = reviews[reviews["review"].isin(examples["review"])] if data.has_text else reviews
    if not {"train", "valid"} <= set(scored["split"]):
        raise FairtellError(
            "that would leave no training or no validation reviews. Train anew on what is left"
        )
    stats = data.stats | count_table(examples if data.has_text else reviews)
    stats |= {
        "format_version": FORMAT_VERSION,
        "rows_read": len(reviews),
        "kept_reviews": len(reviews),
        "claims": len(data.claims),
        "copies": int((reviews["original"] != reviews["review"]).sum()),
        "dropped": {},
        "without_example": {},
        "split_reviews": {side: int((scored["split"] == side).sum()) for side in SIDES},
        "split_kept_reviews": {side: int((reviews["split"] == side).sum()) for side in SIDES},
        "split_tuples": {name: len(table) for name, table in data.tables.items()},
        "notes": [],
    }
    return Prepared(data.train, data.valid, data.test, stats, reviews, data.claims)
