"""What `update` does to a run's data: which reviews join it, on which side of the split, and which go."""

import logging
import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.arrivals import Arrivals
from fairtell.data.copies import PAIR, counterparts, latest_reviews
from fairtell.data.merging import among, linked_to, with_arrivals, withdrawn, without
from fairtell.data.prepared import FORMAT_VERSION, STATS, Prepared
from fairtell.data.preparing import cache_root
from fairtell.data.removed import Removed, clean_cache
from fairtell.data.splitting import SIDES
from fairtell.data.summary import count_table
from fairtell.errors import FairtellError
from fairtell.files import read_json
from fairtell.reading import read_lines, read_table
from fairtell.reading.columns import first_column, name_key, role_names
from fairtell.reading.text import excerpt
from fairtell.reading.values import bare_id, listed_ids
from fairtell.storage.runs import DATA

logger = logging.getLogger("fairtell")


def add_reviews(data: Prepared, arrivals: Arrivals) -> Prepared:
    """`data` itself if nothing is new. A stored review gives way only to itself, with more of its text."""
    if gone := withdrawn(data, arrivals):
        logger.info(f"Stored reviews that go, as the file now withholds them: {len(gone):,}")
        data = recounted(without(data, gone))
    old, given = data.reviews, _said_once(arrivals.reviews)
    at, fuller = counterparts(given, old)
    fresh, stored = at < 0, old["review"].to_numpy()[at]
    fuller &= np.isin(stored, latest_reviews(old)["review"])  # an earlier one must not become the last
    # A stored review that follows a new one of its pair in the file moves behind it, and stays the later.
    taken = given.assign(taken=fresh | fuller).groupby(PAIR)["taken"].cummax().to_numpy(bool)
    headline = (
        f"Reviews added: {fresh.sum():,}"
        if fresh.any()
        else f"None of the {len(arrivals.reviews):,} reviews is new"
    )
    counts = {
        "in the run already": len(arrivals.reviews) - fresh.sum(),
        "of those, given more text, such as a title": fuller.sum(),
    }
    if not taken.any():
        _say(headline, counts)
        return data
    numbered, linked = linked_to(old, given[taken], arrivals.whole_texts)
    starless = linked["rating"].isna().to_numpy() & data.has_ratings  # they lie on no side
    sides = _sides(linked.assign(split=linked["split"].mask(starless, "")), len(old))
    numbered["split"] = np.where(starless[len(old) :], "unused", sides)
    merged = without(with_arrivals(data, arrivals, given[taken], numbered), stored[taken & ~fresh].tolist())
    held_out = (numbered["split"][fresh[taken]] != "train").sum()
    _say(
        headline,
        {"by an item's earlier reviewer": among(given[fresh], old).sum(), "held out": held_out} | counts,
    )
    if lost := [name for name in data.train if name not in merged.train]:
        logger.warning(f"some new reviews have no {' or '.join(lost)}, so it is no longer used")
    return recounted(merged)


def _said_once(reviews: pd.DataFrame) -> pd.DataFrame:
    """Without rows that only repeat the last of their pair, as where two overlapping files were joined."""
    columns = [name for name in (*PAIR, "rating", "text", "time") if name in reviews]
    said = reviews[PAIR].assign(said=reviews.groupby(columns, dropna=False, sort=False).ngroup())
    return reviews[said["said"] != said.groupby(PAIR)["said"].shift()]


def _sides(linked: pd.DataFrame, stored: int) -> np.ndarray:
    """A review joins the side of its pair, and any other trains unless its source holds it out.

    A review that would then lie across the split from its pair or its copy is set aside as unused.
    """
    old, new = linked[:stored], linked[stored:]
    of_pair = new[PAIR].join(old[old["split"] != ""].groupby(PAIR)["split"].last(), on=PAIR)["split"]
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


def _say(headline: str, counts: dict[str, int]) -> None:
    details = "; ".join(f"{name}: {number:,}" for name, number in counts.items() if number)
    logger.info(headline + (details and f" ({details})"))


def remove_named(data: Prepared, config: Config) -> Prepared:
    """A review goes with its author's copies of it. No id is logged, as the log stays in the new run."""
    if not (config.remove_users or config.remove_reviews):
        return data
    reviews, removed = data.reviews, Removed.of(data)
    pairs = list(zip(reviews["user"], reviews["item"], strict=True))
    named = _pairs(config, set(pairs), removed) if config.remove_reviews else set()
    users = _users(config, set(reviews["user"]), removed) if config.remove_users else set()
    asked = reviews[[pair in named or pair[0] in users for pair in pairs]]
    gone = reviews.merge(asked[["user", "original"]].drop_duplicates())
    logger.info(
        f"Reviews removed: {len(gone):,}"
        + f" (copies: {len(gone) - len(asked):,})" * (len(gone) > len(asked))
    )
    if left := reviews["original"].isin(asked["original"]).sum() - len(gone):
        logger.warning(f"Reviews that stay, with a removed text under another user's name: {left:,}")
    if gone.empty:  # they were removed before
        return data
    newest = float(reviews["time"].max()) if "time" in reviews and reviews["time"].notna().any() else None
    listed = replace(data, stats=data.stats | {"removed": asdict(removed.plus(users, gone, newest))})
    return recounted(without(listed, gone["review"].tolist()))


def still_removed(data: Prepared, replaced: Path, config: Config) -> Prepared:
    """A training or an update that replaces a run keeps out what was removed from that run."""
    try:
        listed = read_json(replaced / DATA / STATS).get("removed")
    except FairtellError:  # there is no run, or a damaged one
        return data
    if not listed:
        return data
    removed, own = Removed(**listed), Removed.of(data)
    covered = data.reviews[removed.covers(data.reviews)]
    if not own.hashes or own.salt == removed.salt:
        own = Removed(removed.salt, dict(sorted((removed.hashes | own.hashes).items())))
    else:  # hashes under two salts cannot be joined, but what they cover here can be listed again
        own = own.plus({user for user in covered["user"] if removed.lists(user)}, covered, None)
    if asdict(own) != data.stats.get("removed"):
        data = replace(data, stats=data.stats | {"removed": asdict(own)})
    if not (gone := covered["review"].tolist()):
        return data
    logger.info(f"Reviews left out, as they were removed from {replaced}: {len(gone):,}")
    clean_cache(cache_root(config), removed)
    return recounted(without(data, gone))


def _users(config: Config, stored: set[str], removed: Removed) -> set[str]:
    def known(name: str) -> bool:  # a list that grows from week to week still names those who went before
        return name in stored or removed.lists(name)

    text = config.remove_users
    if known(text):
        return {text}
    if os.path.isfile(path := Path(os.path.expanduser(text))):
        names = [bare_id(line.strip()) for line in read_lines(path) if line.strip()]
        if names and not known(names[0]) and _is_header(names[0], config):
            names = [user for (user,) in _columns(path, config, ("user",))]
    else:
        names = listed_ids(text)
    _check("remove_users", text, names, [name for name in names if not known(name)])
    return set(names)


def _is_header(line: str, config: Config) -> bool:
    titles = "".join(letter if letter.isalnum() else " " for letter in line).split()
    return any(name_key(title) in role_names(config, "user") for title in (line, *titles, *line.split(",")))


def _pairs(config: Config, stored: set[tuple[str, str]], removed: Removed) -> set[tuple[str, ...]]:
    def known(pair: tuple[str, ...]) -> bool:
        return pair in stored or removed.lists(*pair)

    def readings(name: str) -> list[tuple[str, str]]:
        """Ids may hold colons too."""
        pairs = [(name[:at], name[at + 1 :]) for at, letter in enumerate(name) if letter == ":"]
        return [pair for pair in pairs if pair in stored] or list(filter(known, pairs))[:1]

    text = config.remove_reviews
    if not readings(text) and os.path.isfile(path := Path(os.path.expanduser(text))):
        pairs = _columns(path, config, ("user", "item"))
        _check("remove_reviews", text, pairs, [":".join(pair) for pair in pairs if not known(pair)])
        return set(pairs)
    # A removed user is known with any item, so only the whole of a stored pair may hold a comma unquoted.
    names = [text] if stored.intersection(readings(text)) else listed_ids(text)
    _check("remove_reviews", text, names, [name for name in names if not readings(name)])
    if twice := next((name for name in names if len(readings(name)) > 1), None):
        raise FairtellError(
            f"--remove_reviews '{excerpt(twice)}' could name two reviews. Give a table of users and items"
        )
    return {readings(name)[0] for name in names}


def _columns(path: Path, config: Config, roles: Sequence[str]) -> list[tuple[str, ...]]:
    table = read_table(path, config)
    found: list[pd.Series] = []
    for role in roles:
        if not (title := first_column(path, list(table), role_names(config, role))):
            raise FairtellError(f"{path} has no {role} column. Give it the header {','.join(roles)}")
        found.append(table[title].map(bare_id))
    return list(zip(*found, strict=True))


def _check(flag: str, text: str, names: Sequence[object], unknown: list[str]) -> None:
    if not names:
        raise FairtellError(f"--{flag} {text} names nothing")
    if unknown:
        kind, form = ("user", "ids") if flag == "remove_users" else ("review", "USER:ITEM pairs")
        more = f" (nor {len(unknown) - 1:,} more of those named)" * (len(unknown) > 1)
        raise FairtellError(
            f"--{flag}: the run has no {kind} '{excerpt(unknown[0])}'{more}, so nothing was changed. "
            f"Give {form} with commas between, or a file that exists"
        )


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
