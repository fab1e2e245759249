"""New reviews, read and extracted as the run's own were."""

import logging
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from fairtell import reading
from fairtell.config import Config
from fairtell.data import assembling
from fairtell.data.prepared import Prepared, claims_by_review, is_prepared, load_prepared
from fairtell.errors import FairtellError
from fairtell.reading import ReviewLog
from fairtell.reading.columns import ALIASES
from fairtell.reading.values import PLACEHOLDER

logger = logging.getLogger("fairtell")

COLUMN_KEYS = tuple(key for role in ALIASES if hasattr(Config, key := f"{role}_column"))
# They describe a file, so the new one may need others than the run's.
READING_KEYS = (*COLUMN_KEYS, "encoding", "separator", "fold", "language_check", "features_path")
_FEW_REVIEWS = 20  # too few to tell a file's language by

Extracted = tuple[pd.DataFrame, pd.DataFrame]  # examples and claims, under their reviews' numbers


@dataclass
class Arrivals:
    """`reviews` is as in `Prepared`, but `split` is the source's or empty. Only what is new is extracted."""

    reviews: pd.DataFrame
    extract: Callable[[np.ndarray], Extracted]
    rows_read: int
    whole_texts: bool = True  # False for sentences that were extracted elsewhere


def read_arrivals(data: Prepared, config: Config, frame: pd.DataFrame | None = None) -> Arrivals:
    """`frame`, or else --dataset_path."""
    if frame is None and is_prepared(config.dataset_path):
        return _prepared_arrivals(data, Path(config.dataset_path))
    log = _read(data, config, frame)
    for note in log.notes:
        if log.has_text or not note.startswith("no review text"):
            logger.warning(note)
    log = _with_runs_text(
        _on_scale(log, data, config.dataset_path if frame is None else "the data frame"), data
    )
    log.rows["user"] = _strangers_apart(log.rows, data)
    rows = assembling.stored_columns(log)
    extract = partial(_extract, log, rows, data, config)
    rows_read = len(log.rows) + log.dropped.total()
    return Arrivals(assembling.review_table(rows, log), extract, rows_read, not log.extracted)


def _prepared_arrivals(data: Prepared, folder: Path) -> Arrivals:
    new = load_prepared(folder)
    _check_scale(new.reviews["rating"], data, str(folder))
    examples = pd.concat(new.tables.values())

    def extract(numbers: np.ndarray) -> Extracted:
        wanted = numbers if data.has_text else numbers[:0]
        return examples[examples["review"].isin(wanted)], new.claims[new.claims["review"].isin(wanted)]

    reviews = new.reviews if data.has_text else new.reviews.assign(text="")
    return Arrivals(reviews, extract, new.stats.get("rows_read", 0), new.stored_reviews is not None)


def _read(data: Prepared, config: Config, frame: pd.DataFrame | None) -> ReviewLog:
    """With the run's names for the columns, as far as the new source has them."""
    # They are asked for by name, since a few rows would not pass for groups.
    attributes = [name.removesuffix("_attribute") for name in data.attributes]
    columns = {key: getattr(config, key).strip() for key in COLUMN_KEYS if key not in config.given}
    while True:
        asked = replace(config, attribute="", attribute_columns=",".join(attributes), **columns)
        try:
            if frame is not None:
                return reading.read_frame(frame, asked)
            return reading.read_reviews(Path(config.dataset_path), asked)
        except FairtellError as error:
            lacking = [name for name in (*attributes, *columns.values()) if f"column '{name}';" in str(error)]
            if not any(lacking):
                raise
        attributes = [name for name in attributes if name not in lacking]
        columns = {key: "" if name in lacking else name for key, name in columns.items()}


def _on_scale(log: ReviewLog, data: Prepared, source: str) -> ReviewLog:
    """A few rows cannot show what their ratings mean, so the run's ratings say it."""
    known, unrated = set(data.reviews["rating"].unique()), log.rows["rating"] == 0
    if {5} < known <= {1, 2, 3, 4, 5} and unrated.any():
        if unrated.all():
            raise FairtellError(f"{source} has only the rating 0, which means 'not rated' among stars 1 to 5")
        logger.warning(f"rows dropped for the rating 0, which means 'not rated': {unrated.sum():,}")
        log = replace(log, rows=log.rows[~unrated].reset_index(drop=True))
    _check_scale(log.rows["rating"], data, source)
    return log


def _check_scale(ratings: pd.Series, data: Prepared, source: str) -> None:
    low, high = data.reviews["rating"].agg(["min", "max"])
    beyond = ratings[(ratings - (low + high) / 2).abs() > high - low]
    if high > low and len(beyond):
        raise FairtellError(
            f"{source} has the rating {beyond.iloc[0]:g}, and the run's ratings are {low:g} to {high:g}. "
            "Put the new ratings on the run's scale"
        )


def _with_runs_text(log: ReviewLog, data: Prepared) -> ReviewLog:
    """A file of ratings alone does not erase what was written, and a run without text takes none."""
    if log.has_text == data.has_text:
        return log
    if log.has_text:
        logger.warning("This run was trained without text, so only the new ratings are read.")
        rows = log.rows.drop(columns=["feature", "opinion"], errors="ignore").assign(text="")
    else:
        logger.warning("The new reviews have no text. If a column holds it, name it with --text_column.")
        written = data.reviews.drop_duplicates(["user", "item"], keep="last")[["user", "item", "text"]]
        rows = log.rows.drop(columns="text").merge(written, how="left").fillna({"text": ""})
    return replace(log, rows=rows, has_text=data.has_text, extracted=False)


def _strangers_apart(new: pd.DataFrame, data: Prepared) -> pd.Series:
    """Each file numbers its own "Anonymous #1", who is not the run's unless the review is the same."""
    # Format 1 kept no texts, and a row with a feature holds only a part of one.
    same = ["item", "rating", "user" if data.stored_reviews is None or "feature" in new else "text"]

    def strangers(rows: pd.DataFrame) -> list[tuple[str, str, tuple]]:
        names = {user: user.rpartition(" #")[0] or user for user in rows["user"].unique()}
        rows = rows[rows["user"].isin([user for user, name in names.items() if PLACEHOLDER.fullmatch(name)])]
        keys = rows[same].itertuples(index=False, name=None)
        return [(user, names[user], key) for user, key in zip(rows["user"], keys, strict=True)]

    authors: dict[tuple, deque[str]] = defaultdict(deque)
    renamed, theirs = dict[str, str](), strangers(new)
    for user, name, key in strangers(data.reviews):
        authors[name, key].append(user)
    if not authors:
        return new["user"]
    for user, name, key in theirs:
        if user not in renamed and authors[name, key]:
            renamed[user] = authors[name, key].popleft()
    taken, numbers = set(data.reviews["user"]), count(1)
    for user, name, _ in theirs:
        if user not in renamed:
            renamed[user] = next(free for n in numbers if (free := f"{name} #{n}") not in taken)
    return new["user"].map(lambda user: renamed.get(user, user))


def _extract(
    log: ReviewLog, rows: pd.DataFrame, data: Prepared, config: Config, numbers: np.ndarray
) -> Extracted:
    wanted = (rows["review"].isin(numbers) & (rows["text"] != "")).to_numpy()
    if not wanted.any():
        return data.train[:0], data.claims[:0]
    log, rows = (
        replace(log, rows=log.rows[wanted].reset_index(drop=True)),
        rows[wanted].reset_index(drop=True),
    )
    known = frozenset().union(*(table["feature"].unique() for table in (data.claims, *data.tables.values())))
    list_is_gone = "features_path" not in config.given and not Path(config.features_path or ".").exists()
    if list_is_gone:
        logger.warning(f"{config.features_path} is gone, so only the run's own features count.")
        config = replace(config, features_path="")
    try:
        examples, _, claims = assembling.extracted(log, config, known)
    except FairtellError as error:
        if len(rows) >= _FEW_REVIEWS or "like English" not in str(error):
            raise
        logger.warning("The new reviews do not look like English, so only their ratings count.")
        return data.train[:0], data.claims[:0]
    if list_is_gone or config.max_features:
        examples, claims = (table[table["feature"].isin(known)] for table in (examples, claims))
    examples = assembling.with_review_columns(examples, rows)
    examples = assembling.random_one_first(examples, np.random.default_rng(config.split_seed))
    return examples, claims_by_review(claims, rows["review"].to_numpy())
