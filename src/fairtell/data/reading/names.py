"""Which column plays which part."""

import re
from collections.abc import Sequence
from pathlib import Path

from fairtell.config import Config
from fairtell.errors import FairtellError

# Best first. Amazon 2023 has both `asin` and `parent_asin`, and its products are the parents.
_ALIASES = {
    "user": "user user_id reviewer_id customer_id author_id uid author.steamid steamid reviewer customer "
    "author username reviews.username review/user_id review/profile_name",
    "item": "item item_id parent_asin asin business_id product_id product/product_id iid hotel_id "
    "offering_id movie_id book_id app_id beer_id beer/beer_id recipe_id gmap_id listing_id clothing_id "
    "product business hotel asins",
    "rating": "rating overall stars star_rating score review_rating review_score review_overall "
    "overall_rating user_rating ratings.overall reviews.rating ratings",
    "text": "text review_text review_body review reviews.text body content review_content comment "
    "comments sentence explanation reviews",
    "feature": "feature",
    "time": "time timestamp unix_review_time date review_time review_date created_at datetime "
    "timestamp_created reviews.date",
    "item_propensity": "item_propensity propensity",
    "feature_propensity": "feature_propensity",
    "split": "split",
}
REQUIRED = ("user", "item", "rating")


def name_key(name: str) -> str:
    """`User ID`, `user_id` and `userId` are one name."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()


ALIASES = {role: [name_key(name) for name in names.split()] for role, names in _ALIASES.items()}


def chosen_name(config: Config, role: str) -> str:
    return getattr(config, f"{role}_column").strip()


def known_names(config: Config) -> set[str]:
    """The names by which a header row is told from a title."""
    chosen = {name_key(chosen_name(config, role)) for role in ALIASES}
    return chosen.union(*ALIASES.values()) - {""}


def find_column(path: Path, header: Sequence[str], name: str) -> int | None:
    matches = [index for index, column in enumerate(header) if name_key(column) == name_key(name)]
    if len(matches) > 1:
        exact = [index for index in matches if header[index] == name]
        if len(exact) != 1:
            raise FairtellError(
                f"{path} has {len(matches)} columns called '{header[matches[0]]}'; rename one"
            )
        return exact[0]
    return matches[0] if matches else None


def require_column(path: Path, header: Sequence[str], name: str, flag: str) -> int:
    index = find_column(path, header, name)
    if index is None:
        raise FairtellError(f"{path} has no column '{name}'; set --{flag} to one of: {listing(header)}")
    return index


def assign_roles(path: Path, header: Sequence[str], config: Config, notes: list[str]) -> dict[str, int]:
    """Each role's column: the one that its flag names, or else the best known name."""
    roles: dict[str, int] = {}
    for role in ALIASES:
        if name := chosen_name(config, role):
            index = require_column(path, header, name, f"{role}_column")
            if twin := next((other for other in roles if roles[other] == index), None):
                raise FairtellError(f"--{twin}_column and --{role}_column both name '{name}'; change one")
            roles[role] = index
    for role, aliases in ALIASES.items():
        free = {name_key(name) for index, name in enumerate(header) if index not in roles.values()}
        present = [alias for alias in aliases if alias in free]
        if role in roles or not present:
            continue
        roles[role] = require_column(path, header, present[0], f"{role}_column")
        if len(present) > 1 and role in (*REQUIRED, "text"):
            rival = next(name for name in header if name_key(name) == present[1])
            notes.append(
                f"the {role} is read from '{header[roles[role]]}', not '{rival}'; see --{role}_column"
            )
    if missing := [role for role in REQUIRED if role not in roles]:
        flags = ", ".join(f"--{role}_column" for role in missing)
        cure = f"set {flags}" if roles else f"add a header row if it has none, or set {flags}"
        raise FairtellError(f"{path} has no {' or '.join(missing)} column among: {listing(header)}; {cure}")
    return roles


def listing(names: Sequence[str], most: int = 25) -> str:
    shown = ", ".join(excerpt(name) for name in names[:most] if name)
    return shown + (", ..." if len(names) > most else "")


def excerpt(text: str) -> str:
    """A user's value, fit for a one-line message."""
    short = "".join(letter if letter.isprintable() else " " for letter in text[:40])
    return short + ("..." if len(text) > 40 else "")
