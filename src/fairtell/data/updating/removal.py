"""`--remove_users` and `--remove_reviews`: from what was typed to the reviews that go."""

import logging
import os
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from fairtell.config import Config
from fairtell.data.prepared import Prepared
from fairtell.data.updating.tables import recounted, without
from fairtell.errors import FairtellError
from fairtell.reading import read_lines, read_table
from fairtell.reading.columns import first_column, name_key, role_names
from fairtell.reading.text import excerpt
from fairtell.reading.values import bare_id, listed_ids

logger = logging.getLogger("fairtell")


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
