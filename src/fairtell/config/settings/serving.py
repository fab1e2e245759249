"""Exporting a model and asking it."""

from dataclasses import dataclass

from fairtell.config.declaration import Role, setting


@dataclass(frozen=True)
class Shopkeeping:
    """The shop"""

    items_path: str = setting(
        "", "The catalogue: a table of item, name and any other columns to filter on.", Role.CALL, path=True
    )
    suppress_path: str = setting(
        "", "What to hide: a table of item and feature, where a blank cell means all.", Role.CALL, path=True
    )


@dataclass(frozen=True)
class Exporting:
    """Exporting"""

    file_name: str = setting(
        "",
        "Export writes NAME.mindir and NAME.json. Default: model, in the run folder.",
        Role.USE_ONLY,
        path=True,
    )
    file_format: str = setting("MINDIR", "The export format.", Role.USE_ONLY, choices=("MINDIR",))
    quotes: bool = setting(
        True,
        "Quote reviewers' own words as evidence. An export over a bundle without quotes has none, unless "
        "this flag is given.",
        Role.USE_ONLY,
    )


@dataclass(frozen=True)
class Explaining:
    """Explaining"""

    mindir: str = setting("", "An exported X.mindir, with its X.json beside it.", Role.USE_ONLY, path=True)
    user: str = setting("", "A user id, as in your data.", Role.USE_ONLY)
    item: str = setting("", "An item id, as in your data.", Role.USE_ONLY)
    feature: str = setting(
        "", "The feature to write about. Default: the best reason for this user.", Role.USE_ONLY
    )
    input_path: str = setting(
        "",
        "For explain, a table of user, item and optionally feature; for recommend, of users and optionally "
        "the items of their histories; for score, the output to measure.",
        Role.USE_ONLY,
        path=True,
    )
    json: bool = setting(False, "Print JSON.", Role.USE_ONLY)
    recommend: int = setting(
        0, "Explain this many of the user's best unreviewed items, in place of --item.", Role.USE_ONLY
    )
    k: int = setting(10, "How many items, or pros and cons, to give.", Role.USE_ONLY, gt=0)
    users: str = setting("", "Make a list for each of these user ids, comma-separated.", Role.USE_ONLY)
    history: str = setting("", "Item ids that were viewed or bought, comma-separated.", Role.USE_ONLY)
    query: str = setting("", 'A wish in words, such as "quiet, near the beach".', Role.USE_ONLY)
    where: str = setting(
        "", "A filter on the catalogue's columns, such as brand=A,brand=B,price<=5, or JSON.", Role.USE_ONLY
    )
    items: str = setting("", "Rank only these item ids, comma-separated.", Role.USE_ONLY)
    exclude: str = setting("", "Never recommend these item ids, comma-separated.", Role.USE_ONLY)
    long_tail: float = setting(
        0.0,
        "Favour rarely reviewed items in recommendations: 0 is the most accurate, 1 divides fully by USER's"
        " item propensity.",
        Role.USE_ONLY,
        le=1,
    )


@dataclass(frozen=True)
class Serving:
    """Serving"""

    host: str = setting(
        "127.0.0.1", "The address to listen on. Beyond loopback, set FAIRTELL_API_KEY.", Role.USE_ONLY
    )
    port: int = setting(8000, "The port to listen on. 0 picks a free one.", Role.USE_ONLY)
    max_body_kb: int = setting(1024, "Refuse a request body larger than this.", Role.USE_ONLY, gt=0)
    max_request_rows: int = setting(1024, "Refuse a request with more rows than this.", Role.USE_ONLY, gt=0)
    max_queue: int = setting(128, "Answer 503 when this many requests are waiting.", Role.USE_ONLY, gt=0)
    stall_seconds: float = setting(
        30.0, "Load the model again if its process gives no reply for this long.", Role.USE_ONLY, gt=0
    )
    reload_seconds: float = setting(
        2.0,
        "How often to look for a new bundle at the same path. With 0, only SIGHUP loads one.",
        Role.USE_ONLY,
        le=86_400,
    )
    access_log: bool = setting(True, "Write a line to stderr for each request.", Role.USE_ONLY)
    search: bool = setting(
        True, "Let clients search the model's user ids, item ids and features.", Role.USE_ONLY
    )
