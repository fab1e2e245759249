"""New reviews, read and extracted as the run's own were."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from fairtell import reading
from fairtell.config import Config
from fairtell.data import assembling
from fairtell.data.copies import PAIR, blanks, counterparts, is_unlisted, latest_reviews
from fairtell.data.prepared import Prepared, claims_by_review, is_prepared, load_prepared
from fairtell.data.removed import Awaited, Removed, Withheld
from fairtell.errors import FairtellError
from fairtell.opinions.extraction import FOREIGN
from fairtell.reading.cells import Precedent
from fairtell.reading.columns import COLUMN_KEYS
from fairtell.reading.ratings import NO_RATINGS, have_shorter_scale
from fairtell.reading.reviews import NO_TEXT, ReviewLog
from fairtell.reading.text import excerpt
from fairtell.reading.values import (
    MEMBER_AS_GUEST,
    aliases_by_hash,
    is_guest,
    is_stranger,
    may_be_stranger,
    name_and_address,
    one_spelling,
    placeholder,
    stranger_ids,
    uncased,
)

logger = logging.getLogger("fairtell")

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
    whole_texts: bool  # False for sentences that were extracted elsewhere
    log: ReviewLog  # for the rows that it left out, and its verdicts
    withheld: Withheld | None = None  # the run's list, without what comes back
    ids: dict[int, str] = field(default_factory=dict)  # as in `Prepared.review_ids`
    remove_absent: str = "ask"
    lists: tuple[Withheld, ...] = ()  # a prepared folder's, in place of the rows that it left out


def read_arrivals(data: Prepared, config: Config, frame: pd.DataFrame | None = None) -> Arrivals:
    """`frame`, or else --dataset_path, without what was removed or withdrawn from the run."""
    source = config.dataset_path if frame is None else "the data frame"
    if frame is None and is_prepared(source):
        arrivals = _prepared_arrivals(data, load_prepared(source), source)
    else:
        arrivals = _log_arrivals(data, config, frame)
    given, log = arrivals.reviews, arrivals.log
    _check_scale(given["rating"], data, source)
    for part in ("text", "ratings"):
        if len(given) and getattr(data, f"has_{part}") and not getattr(log, f"has_{part}"):
            flag = f"--{part.removesuffix('s')}_column"
            logger.warning(
                f"The new reviews have no {part}. If another column has them, name it with {flag}."
            )
    as_given = given.assign(**blanks(log.rows))  # without what the run has filled in
    removed = Removed.of(data).covers(as_given, data.reviews, log.members)
    withheld = Withheld.of(data)
    barred = withheld.bars(as_given, data.reviews, log.aside) & ~removed
    withheld, withdrawn = withheld.settled(as_given, barred, config.reinstate, log.is_moderated)
    awaited = Awaited.of(data)
    barred = awaited.bars(as_given, data.reviews, log.aside) & ~(removed | withdrawn)
    withdrawn |= awaited.settled(as_given, barred, config.reinstate, log.is_moderated)[1]
    if removed.any():
        logger.info(f"Reviews left out because they were removed from the run: {removed.sum():,}")
    given = given[~(removed | withdrawn)].reset_index(drop=True)
    return replace(arrivals, reviews=given, withheld=withheld, remove_absent=config.remove_absent)


def _log_arrivals(data: Prepared, config: Config, frame: pd.DataFrame | None) -> Arrivals:
    read = _read(data, config, frame)
    for note in read.notes:
        if not note.startswith((NO_TEXT, NO_RATINGS)):
            logger.warning(note)
    stored_user = _names_as_stored(data, users := [*read.rows["user"], *read.aside["user"]])
    _check_namesakes(data, {*map(stored_user, users)}, read)
    items = set(data.reviews["item"])  # an older run may have "108.0" for "108"
    floats = {item[:-2]: item for item in items if item.endswith(".0") and item[:-2] not in items}
    spelt = _addresses_as_stored(data, users)
    for table in (read.rows, read.aside):
        table["user"] = spelt(table.assign(user=table["user"].map(stored_user)))
        table["item"] = table["item"].map(lambda item: floats.get(item, item))
    read.rows["user"] = read.rows["user"].map(_strangers_as_stored(read.rows, data))
    log = replace(read, rows=_completed(read.rows, data), has_text=data.has_text)
    if not data.has_text:
        if read.has_text and "text" in data.stats.get("columns", {}):  # the run's log is in another language
            usable = assembling.extracted(read, config, frozenset())[0]["row"].nunique()
            read.has_text = 2 * usable > (read.rows["text"] != "").sum()
            if usable and not read.has_text:
                logger.warning(f"The run has no text, so that of {usable:,} English reviews is not used.")
        log.rows, log.extracted = log.rows.drop(columns=["feature", "opinion"], errors="ignore"), False
    rows = assembling.stored_columns(log)
    extract = partial(_extract, log, rows, data, config)
    rows_read = len(log.rows) + log.dropped.total()
    ids = assembling.numbered_ids(rows, log)
    return Arrivals(assembling.review_table(rows, log), extract, rows_read, not log.extracted, read, ids=ids)


def _prepared_arrivals(data: Prepared, new: Prepared, source: str) -> Arrivals:
    renamed = _strangers_as_stored(new.reviews, data)
    spelt = _addresses_as_stored(data, new.reviews["user"])
    reviews, examples = (
        rows.assign(user=spelt(rows).map(renamed)) for rows in (new.reviews, pd.concat(new.tables.values()))
    )
    lists = Withheld.of(new), Awaited.of(new)
    unlisted = data.reviews[is_unlisted(data.reviews, counterparts(reviews, data.reviews))]
    has_ids = unlisted["review"].isin(data.review_ids).any()  # by which a row of any author may mean one
    if any(one.may_mean(unlisted) for one in lists) or (has_ids and lists[0].traces):
        raise FairtellError(
            f"{source} was made from a file that may withdraw some of the run's reviews, and does not tell "
            "which. Give that file itself"
        )
    if not data.has_ratings:
        examples["rating"] = np.nan

    def extract(numbers: np.ndarray) -> Extracted:
        wanted = numbers if data.has_text else numbers[:0]
        return examples[examples["review"].isin(wanted)], new.claims[new.claims["review"].isin(wanted)]

    log = ReviewLog(reviews, has_text=new.has_text, has_ratings=new.has_ratings, members=new.members)
    log.is_moderated = new.is_moderated
    rows_read = new.stats.get("rows_read", 0)
    return Arrivals(_completed(reviews, data), extract, rows_read, new.format_version > 1, log, lists=lists)


def _read(data: Prepared, config: Config, frame: pd.DataFrame | None) -> ReviewLog:
    # They are asked for by name, since a few rows would not pass for groups.
    attributes = ",".join(name.removesuffix("_attribute") for name in data.attributes)
    asked = replace(config, attribute="", attribute_columns=attributes)
    precedent = Precedent(
        chosen=data.stats.get("columns", {}),
        verdicts=data.stats.get("verdicts", {}),
        ratings=data.reviews["rating"].dropna().to_numpy(float),
        has_text=data.has_text,
        users=data.reviews["user"].unique(),
        items=data.reviews["item"].unique(),
        members=data.members,
    )
    if frame is not None:
        return reading.read_frame(frame, asked, precedent)
    return reading.read_reviews(Path(config.dataset_path), asked, precedent)


def _check_scale(ratings: pd.Series, data: Prepared, source: str) -> None:
    """Stars end at 5 or 10. Any other scale may have more to it than the run has seen."""
    low, high = data.reviews["rating"].agg(["min", "max"])
    half = (high - low) / 2
    beyond = ratings[(ratings < low - half) | (ratings > high + half * (high not in (5, 10)))]
    if high > low and len(beyond):
        raise FairtellError(
            f"{source} has the rating {beyond.iloc[0]:g}, and the run's ratings are {low:g} to {high:g}. "
            "Put the new ratings on the run's scale"
        )
    if have_shorter_scale(ratings, data.reviews["rating"]):
        raise FairtellError(
            f"the ratings of {source} look like five stars, and the run's are {low:g} to {high:g}. Put them "
            "on the run's scale, or else give them together with the rest of the log"
        )


def _completed(rows: pd.DataFrame, data: Prepared) -> pd.DataFrame:
    """A file without text or without stars erases none, and a run without them takes none."""
    unused = blanks(data.reviews)
    rows = rows.assign(**unused)
    if not (lacking := {name: blank for name, blank in blanks(rows).items() if name not in unused}):
        return rows
    # Without stars, a text that only holds a stored one is no proof of the same review.
    at = counterparts(rows, data.reviews.assign(**lacking), in_part=data.format_version == 1)
    if "text" in lacking:  # new stars alone leave the words as they were
        written = rows[PAIR].merge(latest_reviews(data.reviews)[[*PAIR, "text"]], how="left")["text"]
        rows["text"] = rows["text"].where(rows["rating"].isna(), written.fillna("").to_numpy())
    for name in lacking:
        rows[name] = rows[name].where(at < 0, data.reviews[name].to_numpy()[at])
    return rows


def _names_as_stored(data: Prepared, users: list[str]) -> Callable[[str], str]:
    """A run may know a reviewer under another name at their address, by a name alone, or as "100.0"."""
    known, removed = set(data.reviews["user"]), Removed.of(data)
    aliases = aliases_by_hash([*data.reviews["user"], *users])
    has_addresses = bool(aliases_by_hash(known))  # then a name alone is another person

    @cache
    def stored(user: str) -> str:
        name, address = name_and_address(user)
        first = aliases.get(address, [user])[0]
        spellings = (user, first, user if has_addresses else name, f"{user}.0")
        return next((one for one in spellings if one in known or removed.lists(one)), first)

    return stored


def _addresses_as_stored(data: Prepared, users: Iterable[str]) -> Callable[[pd.DataFrame], pd.Series]:
    """An older run may have several spellings of one, each with its own items or takedowns."""
    spelt = one_spelling(users, dict.fromkeys(data.reviews["user"]))
    removed, withheld = Removed.of(data), (Withheld.of(data), Awaited.of(data))

    pairs = [pair for pair in zip(data.reviews["user"], data.reviews["item"], strict=True) if "@" in pair[0]]
    of_pair = {(uncased(user), item): user for user, item in pairs} | {pair: pair[0] for pair in pairs}

    def stored(user: str, item: str) -> str:
        meant = of_pair.get((user, item)) or of_pair.get((uncased(user), item)) or spelt(user)
        if meant == user or user == uncased(user):
            return meant
        is_listed = removed.lists_one_spelling(user) or removed.lists_one_spelling(user, item)
        is_listed = is_listed or any(one.has_trace_of(user, item) for one in withheld)
        return user if is_listed else meant

    return lambda rows: pd.Series([*map(stored, rows["user"], rows["item"])], rows.index, object)


def _check_namesakes(data: Prepared, users: set[str], log: ReviewLog) -> None:
    """Without their addresses, the run's reviewers would come in twice, and could not be withdrawn."""
    known = set(data.reviews["user"])
    signed = {name: user for user in known for name, address in [name_and_address(user)] if address}
    for name in sorted(users.intersection(signed) - known) if not log.has_addresses else ():
        raise FairtellError(
            f"the run knows '{excerpt(name)}' by an email address, as '{excerpt(signed[name])}', and the new "
            "reviews have none. Add their column, or give such ids"
        )
    if log.verdicts.get(MEMBER_AS_GUEST) and not log.has_addresses and any(map(placeholder, users)):
        raise FairtellError(
            "the run knows its guests by their email addresses, and the new reviews have none. "
            "Add their column, even if it is empty"
        )


def _strangers_as_stored(new: pd.DataFrame, data: Prepared) -> Callable[[str], str]:
    """A stranger whose review the run holds takes the id that it has there, also after an edit."""
    theirs, ours = (
        rows[rows["user"].isin([*filter(wanted, rows["user"].unique())])]
        for rows, wanted in ((new, placeholder), (data.reviews, may_be_stranger))
    )
    theirs = theirs[~theirs["user"].map(is_guest).astype(bool)]
    # In older prepared data, "Anonymous #1" is only that folder's first, and need not be the run's.
    numbered = theirs[~theirs["user"].map(is_stranger).astype(bool)].drop_duplicates("user")
    same = {*filter(is_stranger, theirs["user"])}.intersection(ours["user"])
    twins = theirs.merge(ours, on="user")
    is_kin = (twins["item_x"] == twins["item_y"]) | (twins["text_x"] == twins["text_y"])
    if same - {*twins["user"][is_kin]}:  # each file numbers its own reviews
        numbered, same = theirs.drop_duplicates("user"), set()
    cells = numbered.reindex(columns=["item", "rating", "time", "text"]).itertuples(index=False)
    renamed = dict(zip(numbered["user"], stranger_ids(cells), strict=True))
    theirs, ours = (rows[~rows["user"].isin(same)] for rows in (theirs, ours))
    blank = {"user": ""} | blanks(new, data.reviews)
    at = counterparts(theirs.assign(**blank), ours.assign(**blank), data.format_version == 1, edited=True)
    renamed.update(zip(theirs["user"][at >= 0], ours["user"].iloc[at[at >= 0]], strict=True))
    return lambda user: renamed.get(user, user)


def _extract(
    log: ReviewLog, rows: pd.DataFrame, data: Prepared, config: Config, numbers: np.ndarray
) -> Extracted:
    wanted = (rows["review"].isin(numbers) & (rows["text"] != "")).to_numpy()
    if not wanted.any():
        return data.train[:0], data.claims[:0]
    log = replace(log, rows=log.rows[wanted].reset_index(drop=True))
    rows = rows[wanted].reset_index(drop=True)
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
