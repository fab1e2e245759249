"""What `update` does to a run's data: which reviews join it, on which side of the split, and which go."""

import logging
import os
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.arrivals import Arrivals
from fairtell.data.merging import PAIR, SAME, among, linked_to, with_arrivals, without
from fairtell.data.prepared import FORMAT_VERSION, Prepared
from fairtell.data.reading import read_lines, read_table
from fairtell.data.reading.names import excerpt, first_column, name_key, role_names
from fairtell.data.reading.rows import bare_id, listed_ids
from fairtell.data.splitting import SIDES
from fairtell.data.summary import count_table
from fairtell.errors import FairtellError

logger = logging.getLogger("fairtell")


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
    numbered, linked = linked_to(old, new, arrivals.whole_texts)
    numbered["split"] = _sides(linked, len(old))
    replaced = old[among(old, new, PAIR) & ~among(old, given, SAME)]
    merged = without(with_arrivals(data, arrivals, new, numbered), replaced["review"].tolist())
    edited = among(new, replaced, PAIR)
    counts = {"edited": edited.sum(), "held out": (numbered["split"] != "train").sum()} | {
        f"left out, {reason}": number for reason, number in counts.items()
    }
    _say(f"Reviews added: {len(new):,}", counts)
    if lost := [name for name in data.train if name not in merged.train]:
        logger.warning(f"some new reviews have no {' or '.join(lost)}, so it is no longer used")
    return recounted(merged)


def _outdated(given: pd.DataFrame, old: pd.DataFrame) -> np.ndarray:
    """Last week's file, given again, must not undo this week's edit."""
    if "time" not in given or "time" not in old:
        return np.zeros(len(given), dtype=bool)
    latest = given[PAIR].join(old.groupby(PAIR)["time"].max(), on=PAIR)["time"]
    return (given["time"] < latest).to_numpy()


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


def _say(headline: str, counts: dict[str, int]) -> None:
    details = "; ".join(f"{name}: {number:,}" for name, number in counts.items() if number)
    logger.info(headline + (details and f" ({details})"))


def remove_named(data: Prepared, config: Config) -> Prepared:
    """A review goes with its author's copies of it. No id is logged, as the log stays in the new run."""
    if not (config.remove_users or config.remove_reviews):
        return data
    reviews = data.reviews
    pairs = list(zip(reviews["user"], reviews["item"], strict=True))
    named = _pairs(config, set(pairs)) if config.remove_reviews else set()
    users = _users(config, set(reviews["user"])) if config.remove_users else set()
    asked = reviews[[pair in named or pair[0] in users for pair in pairs]]
    gone = reviews.merge(asked[["user", "original"]].drop_duplicates())["review"].tolist()
    logger.info(
        f"Reviews removed: {len(gone):,}"
        + f" (copies: {len(gone) - len(asked):,})" * (len(gone) > len(asked))
    )
    if left := reviews["original"].isin(asked["original"]).sum() - len(gone):
        logger.warning(f"Reviews that stay, with a removed text under another user's name: {left:,}")
    return recounted(without(data, gone))


def _users(config: Config, known: set[str]) -> set[str]:
    text = config.remove_users
    if text in known or not os.path.isfile(path := Path(os.path.expanduser(text))):
        names = _listed(text, known)
    else:
        names = [bare_id(line.strip()) for line in read_lines(path) if line.strip()]
        if names and names[0] not in known and _is_header(names[0], config):
            names = [user for (user,) in _columns(path, config, ("user",))]
    _check("remove_users", text, names, [name for name in names if name not in known])
    return set(names)


def _is_header(line: str, config: Config) -> bool:
    titles = "".join(letter if letter.isalnum() else " " for letter in line).split()
    return any(name_key(title) in role_names(config, "user") for title in (line, *titles, *line.split(",")))


def _pairs(config: Config, known: set[tuple[str, str]]) -> set[tuple[str, ...]]:
    text, spelt = config.remove_reviews, dict[str, list[tuple[str, ...]]]()
    for pair in known:
        spelt.setdefault(":".join(pair), []).append(pair)
    if text not in spelt and os.path.isfile(path := Path(os.path.expanduser(text))):
        pairs = _columns(path, config, ("user", "item"))
        _check("remove_reviews", text, pairs, [":".join(pair) for pair in pairs if pair not in known])
        return set(pairs)
    names = _listed(text, spelt)
    _check("remove_reviews", text, names, [name for name in names if name not in spelt])
    if twice := next((name for name in names if len(spelt[name]) > 1), None):
        raise FairtellError(
            f"--remove_reviews '{excerpt(twice)}' could name two reviews. Give a table of users and items"
        )
    return {spelt[name][0] for name in names}


def _listed(text: str, known: Collection[str]) -> list[str]:
    return [text] if text in known else listed_ids(text)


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
