"""Which arriving reviews are new to a run, and on which side of its split each belongs."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from fairtell.data.copies import first_copies
from fairtell.data.prepared import Prepared
from fairtell.data.splitting import SIDES, inseparable
from fairtell.data.updating.arrivals import Arrivals
from fairtell.data.updating.tables import extended, recounted, without
from fairtell.errors import FairtellError

logger = logging.getLogger("fairtell")

PAIR = ["user", "item"]
SAME = [*PAIR, "rating", "text"]


def add_reviews(data: Prepared, arrivals: Arrivals) -> Prepared:
    """`data` itself if nothing is new. A changed review of a (user, item) pair replaces the stored one."""
    old, given = data.reviews, arrivals.reviews
    known = among(given, old, SAME)
    outdated = ~known & _outdated(given, old)
    new = given[~known & ~outdated]
    counts = {"in the run already": known.sum(), "older than the run's version": outdated.sum()}
    if new.empty:
        _say(f"None of the {len(given):,} reviews is new", counts)
        return data
    numbered, linked = _linked(old, new, arrivals.whole_texts)
    numbered["split"] = _sides(linked, len(old))
    replaced = old[among(old, new, PAIR) & ~among(old, given, SAME)]
    merged = without(_with(data, arrivals, new, numbered), replaced["review"].tolist())
    edited = among(new, replaced, PAIR)
    counts = {"edited": edited.sum(), "held out": (numbered["split"] != "train").sum()} | {
        f"left out, {reason}": number for reason, number in counts.items()
    }
    _say(f"Reviews added: {len(new):,}", counts)
    if lost := [name for name in data.train if name not in merged.train]:
        logger.warning(f"some new reviews have no {' or '.join(lost)}, so it is no longer used")
    return recounted(merged)


def is_own_log(data: Prepared, arrivals: Arrivals, complete: bool) -> bool:
    """Whether these are the reviews that `data` was made from. It is `complete` if it kept all of them."""
    old, given = data.reviews, arrivals.reviews
    if not among(old, given, PAIR).all():
        return False
    return bool(among(given, old, SAME).all()) or (
        not complete and arrivals.rows_read == data.stats["rows_read"]
    )


def as_test_set(data: Prepared, arrivals: Arrivals) -> tuple[Prepared, int]:
    """`data` with the arrivals as its test side, and how many were left out because the run has seen them."""
    old, given = data.reviews, arrivals.reviews
    numbered, linked = _linked(old, given, arrivals.whole_texts)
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
    scored = _with(aside, arrivals, given[unseen], numbered[unseen].assign(split="test"))
    return without(scored, old["review"][among(old, given[unseen], PAIR)].tolist()), int((~unseen).sum())


def among(rows: pd.DataFrame, others: pd.DataFrame, columns: list[str]) -> np.ndarray:
    """Mask of the `rows` that agree with one of the `others` in `columns`. Spacing in a text is ignored."""

    def keys(table: pd.DataFrame) -> list[tuple]:
        cells = [
            [" ".join(t.split()) for t in table[name]] if name == "text" else table[name] for name in columns
        ]
        return list(zip(*cells, strict=True))

    listed = set(keys(others[others["user"].isin(rows["user"])]))
    return np.array([key in listed for key in keys(rows)], dtype=bool)


def _outdated(given: pd.DataFrame, old: pd.DataFrame) -> np.ndarray:
    """Last week's file, given again, must not undo this week's edit."""
    if "time" not in given or "time" not in old:
        return np.zeros(len(given), dtype=bool)
    latest = given[PAIR].join(old.groupby(PAIR)["time"].max(), on=PAIR)["time"]
    return (given["time"] < latest).to_numpy()


def _linked(old: pd.DataFrame, new: pd.DataFrame, whole_texts: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`new`, numbered on from `old`; and both in one table, with the `group` that must lie on one side."""
    numbers = old["review"].max() + 1 + np.arange(len(new))
    new = new.assign(review=numbers, original=numbers).reset_index(drop=True)
    both = pd.concat([old, new], ignore_index=True)
    if whole_texts:
        new["original"] = both["original"].to_numpy()[first_copies(both)[len(old) :]]
        both["original"] = np.concatenate([old["original"], new["original"]])
    return new, both.assign(group=inseparable(both))


def _sides(linked: pd.DataFrame, stored: int) -> np.ndarray:
    """An edit keeps its side, and any other review trains unless its source holds it out.

    A review that would then lie across the split from its pair or its copy is set aside as unused.
    """
    old, new = linked[:stored], linked[stored:]
    of_pair = new[PAIR].join(old.groupby(PAIR)["split"].last(), on=PAIR)["split"]
    wanted = of_pair.fillna(new["split"].replace("", "train"))
    stored_on, wanted_on = (
        {side: new["group"].isin(rows["group"][sides == side]) for side in SIDES}
        for rows, sides in ((old, old["split"]), (new, wanted))
    )
    held_out = stored_on["unused"] | wanted_on["valid"] | wanted_on["test"] | wanted_on["unused"]
    across = {
        "train": stored_on["valid"] | stored_on["test"] | (~stored_on["train"] & held_out),
        "valid": stored_on["train"] | stored_on["test"] | wanted_on["test"],
        "test": stored_on["train"] | stored_on["valid"],
    }
    aside = np.any([(wanted == side) & crosses for side, crosses in across.items()], axis=0)
    return np.where(aside, "unused", wanted)


def _with(data: Prepared, arrivals: Arrivals, new: pd.DataFrame, numbered: pd.DataFrame) -> Prepared:
    """`new` are some of the arrivals, and `numbered` the same under the numbers and sides that they get."""
    number = dict(zip(new["review"], numbered["review"], strict=True))
    examples, claims = (
        table.assign(review=table["review"].map(number)).sort_values("review", kind="stable")
        for table in arrivals.extract(new["review"].to_numpy())
    )
    return extended(data, numbered, examples.reset_index(drop=True), claims)


def _say(headline: str, counts: dict[str, int]) -> None:
    details = "; ".join(f"{name}: {number:,}" for name, number in counts.items() if number)
    logger.info(headline + (details and f" ({details})"))
