"""New reviews, read and extracted as the run's own were."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from fairtell import reading
from fairtell.config import Config
from fairtell.data import assembling
from fairtell.data.copies import PAIR, counterparts, latest_reviews
from fairtell.data.prepared import Prepared, claims_by_review, is_prepared, load_prepared
from fairtell.data.removed import Removed, may_be_stranger, placeholder
from fairtell.errors import FairtellError
from fairtell.opinions.extraction import FOREIGN
from fairtell.reading import ReviewLog
from fairtell.reading.columns import ALIASES, MissingColumn
from fairtell.reading.reviews import NO_RATINGS, NO_TEXT
from fairtell.reading.values import display_name, is_stranger, stranger_ids

logger = logging.getLogger("fairtell")

COLUMN_KEYS = tuple(key for role in ALIASES if hasattr(Config, key := f"{role}_column"))
# They describe a file, so the new one may need others than the run's.
READING_KEYS = (
    *COLUMN_KEYS,
    "encoding",
    "separator",
    "fold",
    "language_check",
    "features_path",
    "opinions_path",
)

Extracted = tuple[pd.DataFrame, pd.DataFrame]  # examples and claims, under their reviews' numbers


@dataclass
class Arrivals:
    """`reviews` is as in `Prepared`, but `split` is the source's or empty. Only what is new is extracted."""

    reviews: pd.DataFrame
    extract: Callable[[np.ndarray], Extracted]
    rows_read: int
    whole_texts: bool = True  # False for sentences that were extracted elsewhere
    withheld: pd.DataFrame | None = None  # as in `ReviewLog`


def read_arrivals(data: Prepared, config: Config, frame: pd.DataFrame | None = None) -> Arrivals:
    """`frame`, or else --dataset_path, without what was removed from the run."""
    if frame is None and is_prepared(config.dataset_path):
        arrivals = _prepared_arrivals(data, Path(config.dataset_path))
    else:
        arrivals = _log_arrivals(data, config, frame)
    given = arrivals.reviews
    barred = Removed.of(data).covers(given)
    if not barred.any():
        return arrivals
    barred[barred] = counterparts(given[barred], data.reviews)[0] < 0  # a twin that the run kept stays
    logger.info(f"Reviews left out because they were removed from the run: {barred.sum():,}")
    return replace(arrivals, reviews=given[~barred].reset_index(drop=True))


def _log_arrivals(data: Prepared, config: Config, frame: pd.DataFrame | None) -> Arrivals:
    log, source = _read(data, config, frame), config.dataset_path if frame is None else "the data frame"
    _check_rated(log.has_ratings, data, source)
    for note in log.notes:
        if not note.startswith((NO_TEXT, NO_RATINGS)):
            logger.warning(note)
    log = _on_scale(log, data, source)
    log.rows["user"] = log.rows["user"].map(_names_as_stored(data))
    log.rows["user"] = log.rows["user"].map(_strangers_as_stored(log.rows, data, log.has_text))
    log = _with_runs_text(log, data)
    rows = assembling.stored_columns(log)
    extract = partial(_extract, log, rows, data, config)
    rows_read = len(log.rows) + log.dropped.total()
    return Arrivals(assembling.review_table(rows, log), extract, rows_read, not log.extracted, log.withheld)


def _prepared_arrivals(data: Prepared, folder: Path) -> Arrivals:
    new = load_prepared(folder)
    _check_rated(new.has_ratings, data, str(folder))
    _check_scale(new.reviews["rating"], data, str(folder))
    tables = [new.reviews, pd.concat(new.tables.values())]
    if not data.has_ratings:
        tables = [rows.assign(rating=np.nan) for rows in tables]
    renamed = _strangers_as_stored(tables[0], data, new.has_text)
    reviews, examples = (rows.assign(user=rows["user"].map(renamed)) for rows in tables)

    def extract(numbers: np.ndarray) -> Extracted:
        wanted = numbers if data.has_text else numbers[:0]
        return examples[examples["review"].isin(wanted)], new.claims[new.claims["review"].isin(wanted)]

    reviews = reviews if data.has_text else reviews.assign(text="")
    return Arrivals(reviews, extract, new.stats.get("rows_read", 0), new.stored_reviews is not None)


def _read(data: Prepared, config: Config, frame: pd.DataFrame | None) -> ReviewLog:
    """With the run's names for the columns, as far as the new source has them."""
    # They are asked for by name, since a few rows would not pass for groups.
    attributes = [name.removesuffix("_attribute") for name in data.attributes]
    columns = {key: getattr(config, key).strip() for key in COLUMN_KEYS if key not in config.given}
    for role, title in data.stats.get("columns", {}).items():  # a few rows could not show it again
        if columns.get(key := f"{role}_column") == "":
            columns[key] = title
    while True:
        asked = replace(config, attribute="", attribute_columns=",".join(attributes), **columns)
        try:
            if frame is not None:
                return reading.read_frame(frame, asked)
            return reading.read_reviews(Path(config.dataset_path), asked)
        except MissingColumn as error:
            before = attributes, columns
            attributes = [name for name in attributes if name.lower() != error.name]
            columns = {key: _without(names, error.name) for key, names in columns.items()}
            if (attributes, columns) == before:
                raise


def _without(names: str, lacking: str) -> str:
    """--text_column may list several columns, and a title may hold a comma."""
    return "" if names == lacking else ",".join(name for name in names.split(",") if name.strip() != lacking)


def _check_rated(has_ratings: bool, data: Prepared, source: str) -> None:
    if data.has_ratings and not has_ratings:
        raise FairtellError(
            f"{source} has no ratings, and the run was trained with them. Name their column with "
            "--rating_column, or train anew on all the reviews without ratings"
        )
    if has_ratings and not data.has_ratings:
        logger.warning("This run was trained without ratings, so the new ones are left out.")


def _on_scale(log: ReviewLog, data: Prepared, source: str) -> ReviewLog:
    """A few rows cannot show what their ratings mean, so the run's ratings say it."""
    if not data.has_ratings:
        return replace(log, rows=log.rows.assign(rating=np.nan), has_ratings=False)
    known, unrated = set(data.reviews["rating"].dropna().unique()), log.rows["rating"] == 0
    if {5} < known <= {1, 2, 3, 4, 5} and unrated.any():
        if unrated.all():
            raise FairtellError(f"{source} has only the rating 0, which means 'not rated' among stars 1 to 5")
        logger.warning(f"rows with the rating 0, which means 'not rated': {unrated.sum():,}")
        rows = log.rows.assign(rating=log.rows["rating"].mask(unrated))
        log = replace(log, rows=rows[~unrated | (rows["text"] != "")].reset_index(drop=True))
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
        logger.warning("This run was trained without text, so that of the new reviews is left out.")
        rows = log.rows.drop(columns=["feature", "opinion"], errors="ignore").assign(text="")
    else:
        logger.warning("The new reviews have no text. If a column holds it, name it with --text_column.")
        written = latest_reviews(data.reviews)[[*PAIR, "text"]]
        rows = log.rows.drop(columns="text").merge(written, how="left").fillna({"text": ""})
        at, _ = counterparts(log.rows, data.reviews.assign(text=""))
        rows["text"] = rows["text"].where(at < 0, data.reviews["text"].to_numpy()[at])
    return replace(log, rows=rows, has_text=data.has_text, extracted=False)


def _names_as_stored(data: Prepared) -> Callable[[str], str]:
    """A run may know a reviewer by their display name alone, or have removed them under it."""
    known, removed = set(data.reviews["user"]), Removed.of(data)

    def stored(user: str) -> str:
        name = display_name(user)
        return name if name != user and user not in known and (name in known or removed.lists(name)) else user

    return stored


def _strangers_as_stored(new: pd.DataFrame, data: Prepared, has_text: bool) -> Callable[[str], str]:
    """A stranger whose review the run holds takes the id that it has there."""
    theirs, ours = (
        rows[rows["user"].isin([*filter(wanted, rows["user"].unique())])]
        for rows, wanted in ((new, placeholder), (data.reviews, may_be_stranger))
    )
    # In older prepared data, "Anonymous #1" is only that folder's first, and need not be the run's.
    numbered = theirs[~theirs["user"].map(is_stranger).astype(bool)].drop_duplicates("user")
    cells = numbered.reindex(columns=["item", "rating", "time", "text"]).itertuples(index=False)
    renamed = dict(zip(numbered["user"], stranger_ids(cells), strict=True))
    same = {*filter(is_stranger, theirs["user"])}.intersection(ours["user"])
    theirs, ours = (rows[~rows["user"].isin(same)] for rows in (theirs, ours))
    blank = {"user": ""} if has_text and data.has_text else {"user": "", "text": ""}
    at, _ = counterparts(theirs.assign(**blank), ours.assign(**blank), in_part=data.stored_reviews is None)
    renamed.update(zip(theirs["user"][at >= 0], ours["user"].iloc[at[at >= 0]], strict=True))
    if has_text and data.has_text:  # a guest may have changed the stars, and left the words
        keys = [name for name in ("item", "text", "time") if name in theirs and name in ours]
        left = theirs[(at < 0) & (theirs["text"].str.count(" ") >= 2)]
        edits = left.merge(ours[~ours["user"].isin(renamed.values())].drop_duplicates(keys), on=keys)
        edits = edits[edits["rating_x"].fillna(0) != edits["rating_y"].fillna(0)].drop_duplicates("user_y")
        renamed.update(zip(edits["user_x"], edits["user_y"], strict=True))
    return lambda user: renamed.get(user, user)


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
    known = frozenset().union(*(table["feature"].unique() for table in data.tables.values()))
    list_is_gone = "features_path" not in config.given and not Path(config.features_path or ".").exists()
    if list_is_gone:
        logger.warning(f"{config.features_path} is gone, so only the run's own features count.")
        config = replace(config, features_path="")
    if "opinions_path" not in config.given:  # the run's own table knows nothing of new reviews
        config = replace(config, opinions_path="")
    examples, unread, claims, notes = assembling.extracted(log, config, known)
    if unread[FOREIGN]:
        use = "only their ratings count" if data.has_ratings else "they count only in the ranking"
        notes.append(f"New reviews that are not in English, so that {use}: {unread[FOREIGN]:,}")
    for note in notes:
        logger.warning(note)
    if list_is_gone or config.max_features:
        examples = examples[examples["feature"].isin(known)]
    if list_is_gone:
        claims = claims[claims["feature"].isin(known)]
    examples = assembling.with_review_columns(examples, rows)
    examples = assembling.random_one_first(examples, np.random.default_rng(config.split_seed))
    return examples, claims_by_review(claims, rows["review"].to_numpy())
