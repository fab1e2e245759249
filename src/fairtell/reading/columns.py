"""Which column plays which part, going by its name."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from fairtell.config import Config
from fairtell.errors import FairtellError
from fairtell.reading.text import excerpt, listing

RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """`User ID`, `user_id`, `userId` and RecBole's `user_id:token` are one name."""
    return re.sub(r"[\W_]+", "", RECBOLE_TYPE.sub("", name.strip().casefold())) or name.strip()


def _keys(**names: str) -> dict[str, list[str]]:
    return {role: [*map(name_key, spelt.split())] for role, spelt in names.items()}


# Best first. Amazon 2023 has both `asin` and `parent_asin`, and its products are the parents.
ALIASES = _keys(
    user="user user_id reviewer_id customer_id author_id uid author.steamid steamid reviewer customer "
    "username author reviews.username review/user_id review/profile_name "
    "user/profile_name profile_name reviewer_name customer_name author_name display_name",
    item="item item_id parent_asin asin business_id product_id product/product_id iid hotel_id "
    "offering_id movie_id book_id app_id beer_id beer/beer_id recipe_id gmap_id listing_id clothing_id "
    "product business hotel asins product_handle product_sku sku",
    rating="review_rating review_stars reviewer_rating reviewer_score stars_given rating_given "
    "rating overall stars star_rating score review_score review_overall overall_rating user_rating "
    "ratings.overall reviews.rating ratings voted_up recommend recommended",
    text="text review_text review_body review reviews.text body content review_content comment "
    "comments sentence explanation reviews",
    feature="feature",
    time="time timestamp unix_review_time date review_time review_date created_at datetime "
    "timestamp_created reviews.date review/time_unix date_added at date_created created created_on "
    "creation_date reviewed_at submitted_at date_submitted submission_time posted_at date_posted "
    "comment_date_gmt comment_date date_published order_date purchase_date invoice_date",
    item_propensity="item_propensity propensity",
    feature_propensity="feature_propensity",
    split="split",
)
# The parts of a review beside its body.
PARTS = _keys(
    title="review_title reviews.title review_headline review_summary headline summary title",
    pros="pros review_pros liked likes positive positives positive_review review_positive advantages",
    cons="cons review_cons disliked dislikes negative negatives negative_review review_negative "
    "disadvantages",
)
# What may follow an event in a title: `deleted_at_utc`, or a database's `deletedAt.$date`.
WHEN = "(?:at|on|date|(?<!private)time|stamp|ts|utc|gmt|(?:nano)?seconds|numberlong){1,4}"
# Columns that say whether a review is on show. The group that matches tells what a "yes" means.
MODERATION = re.compile(
    r"(?:review|comment)?(?:is|was|marked(?:as)?)?"
    r"(?:(?P<shown>published|approved|visible|public)(?P<since>at(?:date|utc|seconds)?)?"
    rf"|(?P<withheld>spam|deleted|removed|hidden|private|rejected|unpublished)(?P<when>{WHEN})?"
    r"|(?:moderation|approval|publish|published|publication)?(?:status|state)|moderation|curated|visibility(?:incatalog)?)"
)
# In a column's title or among its few values, these give away a moderator's work.
ALARM = (
    "spam|junk|fake|fraud|abus(e|ive)|flagged|suspicious|inappropriate|offensive|deleted|removed|erased|purged"
    "|trash(ed)?|reject(ed)?|banned|hidden|blocked|withdrawn|retracted|quarantined|taken?down|censored"
    "|discard(ed)?|suppressed|unlisted|suspended"
)
ALARMING_TITLE = re.compile(
    rf"(.*({ALARM}|hide|(^is|(?<!s))pending|awaiting.*|declined|denied|revoked|archived|disabled|inactive|onhold"
    r"|(needs|under|in)(review|approval|moderation)|(?<=is)reported|(?<!can)delete|redacted)|(is)?(draft|del|held|void)"
    r"|(review|comment)?(deletion|rejection|removal(?=date|reason)))"
    rf"(review|request(ed)?|score|fla?g|status|reason(code|text)?|by.*|ind(icator)?|yn|{WHEN})?"
    "c?"  # Salesforce: __c
)
# Columns by which an order shows that it was undone.
UNDOING = re.compile(
    f"(order)?((is|date)?(cancel+ed|refunded|voided)({WHEN})?|(refund|void){WHEN}|isreturned)"
)
QUANTITY = re.compile("(order|line|item|lineitem)?(quantity|qty|units)(ordered|sold)?")
_PERSON = "user|customer|reviewer|author|guest|member|buyer|shopper|client|visitor|account"
# Names that are not taken without a flag, and are too telling to read the file as if it had no such column.
_LOOKS_LIKE = {
    "user": rf"(reviews?)?({_PERSON})(u?u?id|key|no|number|.*name|email)?|email(address)?|nickname"
    rf"|id({_PERSON})",
    "rating": r"(?!.*(count|total|num(ber)?of|average|avg|mean|helpful|sentiment))"
    r".*((?<!ope)rating.*|stars?|score|grade)",
}
# Known names that as often stand for a staff's notes, a count of votes or a side question.
VAGUE = _keys(
    text="comment comments sentence explanation reviews",
    rating="score ratings voted_up recommend recommended",
)
EMAILS = ("email", "emailaddress", "revieweremail", "customeremail", "authoremail", "useremail")
# Beside a column of display names, one of these tells namesakes apart.
IDENTITY = re.compile(
    rf"(reviews?)?(({_PERSON})(u?u?id|key|no|number)|({_PERSON}|billing|shipping|contact)email)"
    rf"|id({_PERSON})"
)
REVIEW_IDS = ("reviewid", "commentid")  # a bare "id" may count one file's rows
# Columns that name the review to which a row replies, or say that it is a reply.
REPLIES = (
    *("commentparent", "parentcommentid", "commentparentid", "parentreviewid", "parentid", "parent"),
    *("isreply", "isresponse", "replyto", "replytoid", "inreplyto", "inreplytoid"),
)
CORE = ("user", "item", "rating")
COLUMN_KEYS = tuple(f"{role}_column" for role in ALIASES)
SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "validation", "val", "dev"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
    "unused": "unused",
}
FILE_NAME = "file_name"  # the column that the files of a folder gain
NUMBER = re.compile(r"[\d.,/-]+")

_OPTIONAL = ("user", "rating", "time")  # their flags may say "none"
_RESERVED = {*ALIASES, "mention", "opinion", "sentence", "review"}
_ROLE_NAMES = set().union(*ALIASES.values())
# Personal details, prose, row ids and vote counts, however few values a small file gives them.
_NEVER_ATTRIBUTE = re.compile(
    r"name$|^unnamed|mail|phone|address|url$|link$|title$|summary$|headline$|text$|description$"
    r"|notes?$|remarks?$|^(review|row|record|order)?(id|index|no|number)$|helpful|votes?$|^(useful|funny|cool)$"
)


def is_email(title: str) -> bool:
    return name_key(title) in EMAILS


def chosen_name(config: Config, role: str) -> str:
    return getattr(config, f"{role}_column", "").strip()


def is_declined(config: Config, role: str) -> bool:
    """Whether its flag says that the file has no such column."""
    return role in _OPTIONAL and chosen_name(config, role) == "none"


def role_names(config: Config, role: str) -> list[str]:
    """The titles that a role's column may have: its flag's, then the known ones."""
    return [*filter(None, [name_key(chosen_name(config, role))]), *ALIASES.get(role, [name_key(role)])]


class Known:
    """The names by which a header is told from a title, and a review from what wraps it."""

    def __init__(self, config: Config, more_roles: Iterable[str] = ()) -> None:
        self._roles = {key: role for role in (*more_roles, *ALIASES) for key in role_names(config, role)}
        self._roles |= {name_key(name): "text" for name in config.text_column.split(",") if name.strip()}
        self._roles |= {name_key(name): role for role in ALIASES if (name := chosen_name(config, role))}
        self.keys = set(self._roles)

    def roles(self, names: Iterable[object]) -> set[str]:
        keys = (name_key(name) for name in names if isinstance(name, str) and len(name) < 200)
        return {self._roles[key] for key in keys if key in self._roles}

    def score(self, names: Iterable[object]) -> int:
        """How much the names look like a header. It is capped, so that the first full header wins."""
        roles = self.roles(names)
        return 4 if roles.issuperset(CORE) else min(len(roles), 3)


def first_column(path: Path, header: Sequence[str], names: Iterable[str]) -> str | None:
    """The title of the first of `names` that the header has."""
    for name in names:
        matches = [title for title in header if name_key(title) == name_key(name)]
        if len(matches) > 1 and matches.count(name) != 1:
            raise FairtellError(f"{path} has {len(matches)} columns called '{matches[0]}'; rename one")
        if matches:
            return name if name in matches else matches[0]
    return None


def require_column(path: Path, header: Sequence[str], name: str, flag: str) -> str:
    """The column that a flag names."""
    if title := first_column(path, header, [name]):
        return title
    raise FairtellError(f"{path} has no column '{name}'; set --{flag} to one of: {listing(header)}")


def as_far_as_present(config: Config, header: Sequence[str]) -> Config:
    """For a later file, which may lack columns that the run's flags name. The usual names then count."""
    keys = {*map(name_key, header)}
    flags: dict[str, Any] = {}
    for key in {*COLUMN_KEYS} - config.given | {"attribute_columns"}:
        # A flag may list several columns, and a title may hold a comma.
        if name_key(names := getattr(config, key)) not in (*keys, "none"):
            flags[key] = ",".join(name for name in names.split(",") if name_key(name) in keys)
    return replace(config, **flags)


def review_columns(path: Path, header: Sequence[str], config: Config) -> dict[str, list[str]]:
    """For each role and part, the columns that its flag names, or else those with known names, best first."""
    flagged: dict[str, str] = {}
    for role in ALIASES:
        value = "" if is_declined(config, role) else chosen_name(config, role)
        several = role == "text" and not first_column(path, header, [value])
        for name in filter(None, map(str.strip, value.split(",") if several else [value])):
            title = require_column(path, header, name, f"{role}_column")
            if (twin := flagged.setdefault(title, role)) != role:
                raise FairtellError(f"--{twin}_column and --{role}_column both name '{name}'; change one")
    usual = _ROLE_NAMES.union(*PARTS.values())  # sifted first, as JSON may bring thousands of columns
    free = [title for title in header if title not in flagged and name_key(title) in usual]
    found = {
        role: [title for title in flagged if flagged[title] == role]
        or [*filter(None, (first_column(path, free, [name]) for name in names))]
        for role, names in (ALIASES | PARTS).items()
    }
    found |= {role: [] for role in ALIASES if is_declined(config, role)}
    # Flags can name the cells of a first row too, which would then be lost. pandas numbers columns from 0.
    titles = [title for role in CORE for title in found[role]] if found["item"] else header
    numbered = [*filter(None, header)] == [str(n) for n in range(len([*filter(None, header)]))]
    if not numbered and any(map(NUMBER.fullmatch, titles)) and _ROLE_NAMES.isdisjoint(map(name_key, header)):
        raise no_header(path, header)
    if not found["item"]:
        cure = (
            "if all its reviews are of one item, there is nothing to choose between: put one such file "
            f"per item in a folder, and give the folder with --item_column {FILE_NAME}"
            if any(found.values())
            else "if those are not column names, add a header row"
        )
        raise FairtellError(f"{path} has no item column among: {listing(header)}; set --item_column; {cure}")
    return found


def no_header(path: Path, first_row: Sequence[str]) -> FairtellError:
    return FairtellError(
        f"{path} starts with data ({listing(first_row, 4)}); add a header row that names the columns in "
        "their order and with the same separator, such as user, item, rating and time"
    )


def look_alikes(titles: Iterable[str], role: str) -> list[str]:
    return [title for title in titles if re.fullmatch(_LOOKS_LIKE[role], name_key(title[:200]))]


def refuse_unread(path: Path, role: str, suspects: Iterable[str]) -> None:
    """A file is not read as if it had no such column while one of the `suspects` could be it."""
    for title in suspects:
        holds = "holds the reviews" if role == "text" else f"is the {role}"
        cure = f"give --{role}_column none" if role in _OPTIONAL else "remove it"
        raise FairtellError(
            f"{path} has no {role} column that fairtell knows; if '{excerpt(title)}' {holds}, name it "
            f"with --{role}_column, and otherwise {cure}"
        )


def requested_attributes(config: Config) -> dict[str, str]:
    """The attributes that flags ask for, each with its flag."""
    flags = ("attribute_columns", "attribute")
    return {name.strip().lower(): f for f in flags for name in getattr(config, f).split(",") if name.strip()}


def attribute_columns(
    path: Path, header: Sequence[str], forms_groups: Callable[[str], bool], config: Config
) -> dict[str, str]:
    """The columns that flags ask for, and those that form groups and whose names allow it."""
    columns = {}
    for name, flag in requested_attributes(config).items():
        if name in _RESERVED:
            raise FairtellError(f"--{flag} {name}: fairtell uses that name itself; rename the column")
        columns[name] = require_column(path, header, name, flag)
    names = [RECBOLE_TYPE.sub("", title.strip().lower()) for title in header]
    counts = Counter(names)
    return columns | {
        name: title
        for name, title in zip(names, header, strict=True)
        if name and counts[name] == 1 and name not in _RESERVED and not config.attribute_columns.strip()
        if (key := name_key(name)) not in _ROLE_NAMES and not _NEVER_ATTRIBUTE.search(key)
        if forms_groups(title)
    }
