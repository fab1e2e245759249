"""Which column plays which part."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from fairtell.config import Config
from fairtell.errors import FairtellError

# Best first. Amazon 2023 has both `asin` and `parent_asin`, and its products are the parents.
_ALIASES = {
    "user": "user user_id reviewer_id customer_id author_id uid author.steamid steamid reviewer customer "
    "author username reviews.username review/user_id review/profile_name "
    "user/profile_name profile_name reviewer_name customer_name author_name",
    "item": "item item_id parent_asin asin business_id product_id product/product_id iid hotel_id "
    "offering_id movie_id book_id app_id beer_id beer/beer_id recipe_id gmap_id listing_id clothing_id "
    "product business hotel asins product_handle product_sku sku",
    "rating": "rating overall stars star_rating score review_rating review_score review_overall "
    "overall_rating user_rating ratings.overall reviews.rating ratings voted_up recommend recommended",
    "text": "text review_text review_body review reviews.text body content review_content comment "
    "comments sentence explanation reviews",
    "feature": "feature",
    "time": "time timestamp unix_review_time date review_time review_date created_at datetime "
    "timestamp_created reviews.date review/time_unix date_added at",
    "item_propensity": "item_propensity propensity",
    "feature_propensity": "feature_propensity",
    "split": "split",
}
REQUIRED = ("user", "item", "rating")
SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "validation", "val", "dev"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
}
FILE_NAME = "file_name"  # the column that the files of a folder gain
RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """`User ID`, `user_id`, `userId` and RecBole's `user_id:token` are one name."""
    return re.sub(r"[\W_]+", "", RECBOLE_TYPE.sub("", name.strip().casefold())) or name.strip()


ALIASES = {role: [*dict.fromkeys(map(name_key, names.split()))] for role, names in _ALIASES.items()}


def chosen_name(config: Config, role: str) -> str:
    return getattr(config, f"{role}_column").strip()


class Known:
    """The names by which a header is told from a title, and a review from what wraps it."""

    def __init__(self, config: Config) -> None:
        self._roles = {alias: role for role, aliases in ALIASES.items() for alias in aliases}
        self._roles |= {name_key(name): role for role in ALIASES if (name := chosen_name(config, role))}
        self.keys = set(self._roles)

    def roles(self, names: Iterable[object]) -> set[str]:
        keys = (name_key(name) for name in names if isinstance(name, str) and len(name) < 200)
        return {self._roles[key] for key in keys if key in self._roles}

    def score(self, names: Iterable[object]) -> int:
        """How much the names look like a header. It is capped, so that the first full header wins."""
        roles = self.roles(names)
        return 4 if roles.issuperset(REQUIRED) else min(len(roles), 3)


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


def role_names(config: Config, role: str) -> list[str]:
    """The titles that a role's column may have: its flag's, then the known ones."""
    return [*filter(None, [name_key(chosen_name(config, role))]), *ALIASES[role]]


def first_column(path: Path, header: Sequence[str], names: Iterable[str]) -> str | None:
    """The title of the first of `names` that the header has."""
    found = (find_column(path, header, name) for name in names)
    return next((header[index] for index in found if index is not None), None)


def assign_roles(
    path: Path, header: Sequence[str], config: Config, notes: list[str], empty: Collection[str] = ()
) -> dict[str, str]:
    """Each role's column: the one that its flag names, or else the best known name that is not `empty`."""
    roles: dict[str, str] = {}
    for role in ALIASES:
        if name := chosen_name(config, role):
            title = header[require_column(path, header, name, f"{role}_column")]
            if twin := next((other for other in roles if roles[other] == title), None):
                raise FairtellError(f"--{twin}_column and --{role}_column both name '{name}'; change one")
            roles[role] = title
    free = {name_key(name): name for name in header if name not in roles.values()}
    for role, aliases in ALIASES.items():
        present = sorted(
            (alias for alias in aliases if alias in free), key=lambda alias: free[alias] in empty
        )
        if present and role not in roles:
            roles[role] = header[require_column(path, header, present[0], f"{role}_column")]
            if len(present) > 1 and role in (*REQUIRED, "text"):
                notes.append(
                    f"the {role} is read from '{roles[role]}', not '{free[present[1]]}'; see --{role}_column"
                )
    if missing := [role for role in REQUIRED if role not in roles]:
        cure = "set " + ", ".join(f"--{role}_column" for role in missing)
        if not roles:
            cure = f"add a header row if it has none, or {cure}"
        elif missing == ["item"]:
            cure += (
                "; if all its reviews are of one item, there is nothing to choose between: put one such file "
                f"per item in a folder, and give the folder with --item_column {FILE_NAME}"
            )
        raise FairtellError(f"{path} has no {' or '.join(missing)} column among: {listing(header)}; {cure}")
    return roles


def listing(names: Sequence[str], most: int = 25) -> str:
    shown = ", ".join(excerpt(name) for name in names[:most] if name)
    return shown + (", ..." if len(names) > most else "")


def excerpt(text: str) -> str:
    """A user's value, fit for a one-line message."""
    short = "".join(letter if letter.isprintable() else " " for letter in text[:40])
    return short + ("..." if len(text) > 40 else "")
