"""What `update` does to a run's data: which reviews join it, on which side of the split, and which go."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.arrivals import Arrivals
from fairtell.data.assembling import members_among, sizes
from fairtell.data.copies import DAY, PAIR, counterparts, is_telling, is_unlisted, latest_reviews, wordings
from fairtell.data.merging import among, linked_to, with_arrivals, without
from fairtell.data.prepared import Prepared, load_prepared
from fairtell.data.preparing import cache_root
from fairtell.data.removed import Awaited, Mark, Removed, Withheld, clean_cache, not_in
from fairtell.data.splitting import SIDES
from fairtell.data.takedowns import reassigned
from fairtell.errors import FairtellError
from fairtell.reading import read_columns, read_lines
from fairtell.reading.columns import name_key, role_names
from fairtell.reading.text import excerpt
from fairtell.reading.times import DAY_FIRST
from fairtell.reading.values import (
    aliases_by_hash,
    bare_id,
    guest_at,
    listed_ids,
    placeholder,
    refuse_namesakes,
    uncased,
)
from fairtell.storage.run_folder import runs_beside, stats_in
from fairtell.storage.runs import DATA

logger = logging.getLogger("fairtell")

_FEWEST_RENAMED = 10  # fewer may be alike by chance


def add_reviews(data: Prepared, arrivals: Arrivals) -> Prepared:
    """`data` itself if the file tells nothing new."""
    withheld = Withheld.of(data) if arrivals.withheld is None else arrivals.withheld
    stored = data.reviews.assign(id=data.reviews["review"].map(data.review_ids))
    withheld, gone = withheld.after(arrivals.log.aside, stored, arrivals.reviews, arrivals.remove_absent)
    after = Awaited.of(data).noted(arrivals.log.aside).kept_in(withheld.kept_in(data))
    for listed in arrivals.lists:
        after = listed.passed_on(after)
    if len(arrivals.log.aside) and not (gone or len(arrivals.reviews)):
        logger.warning("The file withholds no review that the run has. Check its users and items")
    if gone:
        logger.info(f"Stored reviews that go, as the file now withholds them: {len(gone):,}")
        after = without(after, gone)
    if len(arrivals.reviews):
        _check_nothing_is_left_out(data, arrivals)
        replaced = _reassigned(stored[~stored["review"].isin(gone)], arrivals)
        after = _with_new(after, arrivals)
        if replaced:
            logger.info(f"Stored reviews that go, as they now have another user or item: {len(replaced):,}")
            after = without(after, replaced)
    # A few rows can show that something is so, but hardly that it is not.
    shown = {question: one for question, one in arrivals.log.verdicts.items() if one or question == DAY_FIRST}
    verdicts = data.stats.get("verdicts", {})
    members = members_among(arrivals.log.members, after.reviews) | data.members
    ids = _review_ids(data, gone, arrivals, after.reviews)
    if (
        after is data
        and shown.keys() <= verdicts.keys()
        and (members, ids) == (data.members, data.review_ids)
    ):
        return data
    return _recounted(after, verdicts=verdicts | shown, members=members, review_ids=ids)


def _reassigned(stored: pd.DataFrame, arrivals: Arrivals) -> list[int]:
    """A shop that erases an account may keep its reviews, and they must not count twice."""
    if not arrivals.ids or stored["id"].isna().all():
        return []
    at = counterparts(arrivals.reviews, stored)
    fresh = arrivals.reviews.assign(id=arrivals.reviews["review"].map(arrivals.ids).astype(object))[at < 0]
    return reassigned(fresh, stored[is_unlisted(stored, at)], arrivals.remove_absent)


def _review_ids(data: Prepared, gone: list[int], arrivals: Arrivals, reviews: pd.DataFrame) -> dict[int, str]:
    """Those of the `reviews` that result. A new one may have the number of one that is `gone`."""
    ids = data.review_ids
    for number in gone:
        ids.pop(number, None)
    if arrivals.ids and (ids or arrivals.log.is_moderated):
        at = counterparts(arrivals.reviews, reviews)
        pairs = zip(reviews["review"].iloc[at[at >= 0]], arrivals.reviews["review"][at >= 0], strict=True)
        ids |= {number: arrivals.ids[given] for number, given in pairs if given in arrivals.ids}
    return ids


def without_absent(data: Prepared, before: Prepared, arrivals: Arrivals) -> Prepared:
    """A whole log lacks a review that its shop deleted without a trace. But so may a partial one."""
    reviews, given, remove = data.reviews, arrivals.reviews, arrivals.remove_absent
    repeated = among(before.reviews, given)
    if remove == "false" or repeated.mean() <= 0.5:
        return data
    unlisted = reviews[is_unlisted(reviews, counterparts(given, reviews))]
    # What a listed edit has replaced is not missed.
    absent = unlisted[among(unlisted, unlisted[unlisted["review"].isin(latest_reviews(reviews)["review"])])]
    if absent.empty:
        return data
    if remove == "ask":
        raise FairtellError(
            f"the file repeats {repeated.sum():,} of the run's reviews and lacks {len(absent):,} (the first "
            f"is of '{excerpt(absent['item'].iloc[0])}'). Give --remove_absent true if they were deleted, or "
            "--remove_absent false to keep them"
        )
    logger.info(f"Stored reviews that go, as the file lacks them: {len(absent):,}")
    withdrawn = Withheld.of(data).with_withdrawn(absent).kept_in(data)
    return _recounted(without(withdrawn, absent["review"].tolist()))


def _check_nothing_is_left_out(data: Prepared, arrivals: Arrivals) -> None:
    """A one-star review would count as a purchase."""
    for part, lost in (
        ("ratings", arrivals.log.has_ratings and not data.has_ratings),
        ("text", arrivals.log.has_text and not data.has_text),
    ):
        if lost:
            raise FairtellError(
                f"the run was trained without {part}, so it would lose the {part} of the new reviews. "
                "Train anew on the whole log, or remove that column"
            )


def _check_ids(fresh: pd.DataFrame, rows: int, unlisted: pd.DataFrame, stored: int) -> None:
    """Under other ids, the run's reviews would count twice, and the removed would return.

    `fresh` are those of the file's `rows` that seem new, and `unlisted` those `stored` that it lacks.
    """
    telling = unlisted[is_telling(unlisted["text"])]
    # A shop does list old reviews under a new size of a product, but not most of its log.
    for renamed, same, total in (("user", "item", rows), ("item", "user", max(rows, stored))):
        keys = [same, "rating", "text"]
        twins = fresh.drop_duplicates(keys).merge(telling.drop_duplicates(keys), on=keys)
        if {"time_x", "time_y"} <= {*twins}:
            twins = twins[~((twins["time_x"] - twins["time_y"]).abs() > DAY)]
        if len(twins) >= max(_FEWEST_RENAMED, total / 2):
            new, old = (excerpt(twins[f"{renamed}_{side}"].iloc[0]) for side in "xy")
            raise FairtellError(
                f"{len(twins):,} of the new reviews are in the run under other {renamed} ids, such as "
                f"'{old}' for '{new}'. Give the run's ids, or train anew on the whole log"
            )


def _with_new(data: Prepared, arrivals: Arrivals) -> Prepared:
    """A stored review gives way only to itself: with more of its text, or without a retracted title."""
    given = _said_once(arrivals.reviews)
    at = counterparts(given, data.reviews)
    data = _dated(data, given, at)
    old = data.reviews
    fresh, stored = at < 0, old["review"].to_numpy()[at]
    _check_ids(given[fresh], len(given), old[~old["review"].isin(stored[~fresh])], len(old))
    if arrivals.log.shared_names:
        theirs = latest_reviews(old[among(old, given[fresh])])
        refuse_namesakes(pd.concat([theirs, given[fresh]]), arrivals.log.chosen["user"])
    # The file's wording wins, unless the file has no titles and only lacks that.
    texts = zip(map(wordings, given["text"]), map(wordings, old["text"].to_numpy()[at]), strict=True)
    revised = [new != whole and (arrivals.log.has_titles or new != body) for (new, _), (whole, body) in texts]
    # An earlier review must not become the last.
    revised = np.array(revised) & ~fresh & np.isin(stored, latest_reviews(old)["review"])
    # A stored review that follows a new one of its pair in the file moves behind it, and stays the later.
    taken = given.assign(taken=fresh | revised).groupby(PAIR)["taken"].cummax().to_numpy(bool)
    headline = (
        f"Reviews added: {fresh.sum():,}"
        if fresh.any()
        else f"None of the {len(arrivals.reviews):,} reviews is new"
    )
    counts = {
        "in the run already": len(arrivals.reviews) - fresh.sum(),
        "of those, given or rid of a part, such as a title": revised.sum(),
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
    return merged


def _dated(data: Prepared, given: pd.DataFrame, at: np.ndarray) -> Prepared:
    """A review that is stored `at` a place without a date takes the `given` one. New dates get room."""
    had = data.reviews.reindex(columns=["time"])["time"].to_numpy(float)
    times, stored = had.copy(), at[at >= 0]
    told = given.reindex(columns=["time"])["time"].to_numpy(float)
    times[stored] = np.where(np.isnan(had[stored]), told[at >= 0], had[stored])
    if gained := np.isnan(had).sum() - np.isnan(times).sum():
        logger.info(f"Stored reviews that gain their date: {gained:,}")
    elif "time" in data.reviews or np.isnan(told).all():
        return data
    return replace(data, stored_reviews=data.reviews.assign(time=times), stored_claims=data.claims)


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
    """A review goes with its copies, unless another user signed them. No id is logged, as the log is kept."""
    if not (config.remove_users or config.remove_reviews):
        return data
    reviews, removed, withheld = data.reviews, Removed.of(data), Withheld.of(data)
    pairs = list(zip(reviews["user"], reviews["item"], strict=True))
    stored: set[Mark] = {name for user, item in pairs for name in ((uncased(user), item), (uncased(user),))}

    def given(name: Mark) -> bool:
        lower = (uncased(name[0]), *name[1:])
        return lower in stored or withheld.lists(*name) or withheld.lists(*lower)

    def known(name: Mark) -> bool:  # a list that grows from week to week still names those who went before
        return given(name) or removed.lists(*name) or removed.lists(name[0])

    named = _pairs(config, given, known) if config.remove_reviews else set()
    users = _users(config, known) if config.remove_users else set()
    whole, single = {*map(uncased, users)}, {(uncased(user), item) for user, item in named}
    users |= {user for user, _ in pairs if uncased(user) in whole}
    named |= {(user, item) for user, item in pairs if (uncased(user), item) in single}
    members = {address: [user, guest_at(address)] for address, user in data.members.items()}
    for address, ids in (*members.items(), *aliases_by_hash([*reviews["user"], *users]).items()):
        if users.intersection(ids):  # the address is listed too, for names that are yet to come
            users |= {address, *ids}
    asked = reviews[[pair in named or pair[0] in users for pair in pairs]]
    copies = reviews[reviews["original"].isin(asked["original"])]
    own = among(copies.assign(item=copies["original"]), asked.assign(item=asked["original"]))
    gone = copies[own | copies["user"].map(placeholder).astype(bool)]
    _say(f"Reviews removed: {len(gone):,}", {"copies": len(gone) - len(asked)})
    if left := len(copies) - len(gone):
        logger.warning(f"Reviews that stay, with a removed text under another user's name: {left:,}")
    # A pair stays out up to the run's latest date, or that of its own row that never came in.
    newest = float(reviews.reindex(columns=["time"])["time"].fillna(0).max()) or np.inf
    went = {(user, item) for user, item in zip(gone["user"], gone["item"], strict=True) if user not in users}
    until = {
        pair: max(newest if pair in went else 0, withheld.until(*pair))
        for pair in went | named
        if given(pair)
    }
    listed = removed.plus(users, gone, until).kept_in(data)
    return data if listed is data and gone.empty else _recounted(without(listed, gone["review"].tolist()))


def still_removed(data: Prepared, folder: Path, config: Config) -> Prepared:
    """Keep out what was removed from the run in `folder`, or from a run of the same log beside it."""
    for other in (folder, *runs_beside(folder)):
        removed = Removed.in_stats(stats_in(other))
        if removed.passed_on(data) is data and not (removed and other is folder):
            continue
        kept = _reviews_in(other)
        if other is folder or (kept is not None and _is_same_log(data.reviews, kept)):
            if (covered := removed.covers(data.reviews, kept, data.members)).any():
                logger.warning(f"Reviews left out, as they were removed from {other}: {covered.sum():,}")
                clean_cache(cache_root(config), removed)
            data = _lacking(removed.passed_on(data), covered)
    return data


def still_withdrawn(data: Prepared, folder: Path, config: Config) -> Prepared:
    """The same for spam and the like, unless a newer run of that log has taken it back."""
    runs = runs_beside(folder)
    for kind, other in product((Withheld, Awaited), (folder, *runs)):
        withheld = kind.in_stats(stats_in(other))
        if withheld.passed_on(data) is data:
            continue
        if other is not folder and not withheld.within(data).any():
            continue
        kept = _reviews_in(other)
        if other is not folder and (kept is None or not _is_same_log(data.reviews, kept)):
            continue
        barred = withheld.bars(data.reviews, kept, pd.DataFrame())
        for newer in [] if other is folder else runs[: runs.index(other)]:
            barred &= not_in(data.reviews, _reviews_in(newer)) if barred.any() else False
        if other is folder or barred.any():
            withheld, barred = withheld.settled(data.reviews, barred, config.reinstate, data.is_moderated)
            if barred.any():
                clean_cache(cache_root(config), withheld)
            data = _lacking(withheld.passed_on(data), barred)
    return data


def earlier_try(data: Prepared, folder: Path, config: Config) -> Path:
    """From Python, a run takes the next free number where a command would replace the earlier one."""
    name, _, number = folder.name.rpartition("-")
    if "output_path" not in config.given and number.isdecimal() and not folder.exists():
        for earlier in (*(f"{name}-{n}" for n in range(int(number) - 1, 1, -1)), name):
            kept = _reviews_in(folder.with_name(earlier))
            if kept is not None and _is_same_log(data.reviews, kept):
                return folder.with_name(earlier)
    return folder


def _reviews_in(run: Path) -> pd.DataFrame | None:
    with suppress(FairtellError):
        return load_prepared(run / DATA).reviews
    return None


def _is_same_log(reviews: pd.DataFrame, others: pd.DataFrame) -> bool:
    """Another shop's user may have the same id, but hardly the same texts, moments or half of the rows."""

    def marks(rows: pd.DataFrame) -> set[tuple]:
        telling = rows[is_telling(rows["text"])][["item", "text"]]
        timed = rows.reindex(columns=[*PAIR, "time"]).dropna()
        timed = timed[timed["time"] % DAY != 0]
        return {*telling.itertuples(index=False), *timed.itertuples(index=False)}

    if len(marks(reviews) & marks(others)) >= _FEWEST_RENAMED:
        return True
    return (~not_in(reviews, others)).sum() > min(len(reviews), len(others)) / 2


def _lacking(data: Prepared, gone: np.ndarray) -> Prepared:
    return _recounted(without(data, data.reviews["review"][gone].tolist())) if gone.any() else data


def _users(config: Config, known: Callable[[Mark], bool]) -> set[str]:
    text = config.remove_users
    if known((text,)):
        return {text}
    if os.path.isfile(path := Path(os.path.expanduser(text))):
        names = [bare_id(line.strip()) for line in read_lines(path) if line.strip()]
        if names and not known((names[0],)) and _is_header(names[0], config):
            names = read_columns(path, config, ["user"])["user"].tolist()
    else:
        names = listed_ids(text)
    _check("remove_users", text, names, [name for name in names if not known((name,))])
    return set(names)


def _is_header(line: str, config: Config) -> bool:
    titles = "".join(letter if letter.isalnum() else " " for letter in line).split()
    return any(name_key(title) in role_names(config, "user") for title in (line, *titles, *line.split(",")))


def _pairs(config: Config, given: Callable[[Mark], bool], known: Callable[[Mark], bool]) -> set[Mark]:
    def readings(name: str) -> list[tuple[str, str]]:
        """Ids may hold colons too."""
        pairs = [(name[:at], name[at + 1 :]) for at, letter in enumerate(name) if letter == ":"]
        return [*filter(given, pairs)] or [*filter(known, pairs)][:1]

    text = config.remove_reviews
    if not readings(text) and os.path.isfile(path := Path(os.path.expanduser(text))):
        pairs = [*map(tuple, read_columns(path, config, PAIR)[PAIR].to_numpy())]
        _check("remove_reviews", text, pairs, [":".join(pair) for pair in pairs if not known(pair)])
        return set(pairs)
    # A removed user is known with any item, so only the whole of a stored pair may hold a comma unquoted.
    names = [text] if any(map(given, readings(text))) else listed_ids(text)
    _check("remove_reviews", text, names, [name for name in names if not readings(name)])
    if twice := next((name for name in names if len(readings(name)) > 1), None):
        raise FairtellError(
            f"--remove_reviews '{excerpt(twice)}' could name two reviews. Give a table of users and items"
        )
    return {readings(name)[0] for name in names}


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


def _recounted(data: Prepared, **more: Any) -> Prepared:
    """With the statistics of what it now holds. The old notes go, as they may name a removed user."""
    stats = data.stats | sizes(data, pd.concat(data.tables.values())) | more
    if not (stats["split_reviews"]["train"] and stats["split_reviews"]["valid"]):
        raise FairtellError(
            "that would leave no training or no validation reviews. Train anew on what is left"
        )
    stats["members"] = members_among(stats.get("members", {}), data.reviews)
    numbers = {*map(str, data.reviews["review"])}
    stats["review_ids"] = {str(n): one for n, one in stats.get("review_ids", {}).items() if str(n) in numbers}
    stats |= {"rows_read": len(data.reviews), "dropped": {}, "without_example": {}, "notes": []}
    return Prepared(data.train, data.valid, data.test, stats, data.reviews, data.claims)
