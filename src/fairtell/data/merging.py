"""Putting reviews into a run's data and taking others out, so that its tables stay in step."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from fairtell.data.arrivals import Arrivals
from fairtell.data.copies import PAIR, counterparts, first_copies
from fairtell.data.prepared import CLAIM_TYPES, SPLITS, Prepared
from fairtell.data.splitting import inseparable
from fairtell.errors import FairtellError


def is_own_log(data: Prepared, arrivals: Arrivals, complete: bool) -> bool:
    """Whether these are the reviews that `data` was made from. It is `complete` if it kept all of them."""
    old, given = data.reviews, arrivals.reviews
    if not among(old, given).all():
        return False
    return bool((counterparts(given, old) >= 0).all()) or (
        not complete and arrivals.rows_read == data.stats["rows_read"]
    )


def as_test_set(data: Prepared, arrivals: Arrivals) -> tuple[Prepared, int]:
    """`data` with the arrivals as its test side, and how many were left out because the run has seen them."""
    old, given = data.reviews, arrivals.reviews
    given = given[given["rating"].notna()] if data.has_ratings else given
    if given.empty:
        raise FairtellError(
            "these reviews have no rating, are withheld, or were removed from the run. Give it others"
        )
    numbered, linked = linked_to(old, given, arrivals.whole_texts)
    stored, group = linked[: len(old)], linked["group"][len(old) :]
    unseen = ~group.isin(stored["group"][stored["split"].isin(("train", "valid"))]).to_numpy()
    if not unseen.any():
        raise FairtellError(
            f"the run was trained or validated on all {len(given):,} of these reviews. Give it other "
            "reviews, or leave out --dataset_path to score its test reviews"
        )
    # The run's own test reviews stay held out, where they help to judge a sentence.
    aside = replace(
        data,
        test=data.test[:0],
        stored_reviews=old.assign(split=old["split"].replace("test", "unused")),
        stored_claims=data.claims,
    )
    scored = with_arrivals(aside, arrivals, given[unseen], numbered[unseen].assign(split="test"))
    return without(scored, old["review"][among(old, given[unseen])].tolist()), int((~unseen).sum())


def among(rows: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Mask of the `rows` whose user and item are those of one of the `others`."""
    return pd.MultiIndex.from_frame(rows[PAIR]).isin(pd.MultiIndex.from_frame(others[PAIR]))


def linked_to(old: pd.DataFrame, new: pd.DataFrame, whole_texts: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`new`, numbered on from `old`; and both in one table, with the `group` that must lie on one side."""
    numbers = old["review"].max() + 1 + np.arange(len(new))
    new = new.assign(review=numbers, original=numbers).reset_index(drop=True)
    both = pd.concat([old, new], ignore_index=True)
    if whole_texts:
        new["original"] = both["original"].to_numpy()[first_copies(both)[len(old) :]]
        both["original"] = np.concatenate([old["original"], new["original"]])
    return new, both.assign(group=inseparable(both))


def with_arrivals(data: Prepared, arrivals: Arrivals, new: pd.DataFrame, numbered: pd.DataFrame) -> Prepared:
    """`new` are some of the arrivals, and `numbered` the same under the numbers and sides that they get."""
    number = dict(zip(new["review"], numbered["review"], strict=True))
    examples, claims = (
        table.assign(review=table["review"].map(number)).sort_values(
            "review", kind="stable", ignore_index=True
        )
        for table in arrivals.extract(new["review"].to_numpy())
    )
    side = examples["review"].map(numbered.set_index("review")["split"])
    counts = (side == "train") | ~examples["review"].duplicated()  # a held-out review is scored once
    train, valid, test = (_joined(data.tables[name], examples[counts & (side == name)]) for name in SPLITS)
    reviews, claims = _joined(data.reviews, numbered), _joined(data.claims, claims).astype(CLAIM_TYPES)
    return Prepared(train, valid, test, data.stats, reviews, claims).with_whole_propensities()


def without(data: Prepared, numbers: Collection[int]) -> Prepared:
    train, valid, test, reviews, claims = (
        table[~table["review"].isin(numbers)].reset_index(drop=True)
        for table in (*data.tables.values(), data.reviews, data.claims)
    )
    reviews = reviews.assign(original=reviews.groupby("original")["review"].transform("min"))
    return Prepared(train, valid, test, data.stats, reviews, claims)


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
