"""Using a trained model: decoding, scoring, exporting and asking it."""

from dataclasses import dataclass

from fairtell.config.settings import Role, setting


@dataclass(frozen=True)
class Decoding:
    """Decoding"""

    grounding: str = setting(
        "claims",
        "claims answers with a point that the item's reviewers make; none writes whatever the model finds "
        "likeliest.",
        Role.OVERRIDABLE,
        choices=("claims", "none"),
    )
    decoding: str = setting(
        "greedy", "How sentences are searched for.", Role.DECODING, choices=("greedy", "beam", "sample")
    )
    ban_unk: bool = setting(
        True, "Never write <unk>. A model cut to --output_words never does.", Role.DECODING
    )
    ban_repeats: bool = setting(
        True, "Never repeat a pair of words, or any word but a function word.", Role.DECODING
    )
    min_words: int = setting(0, "Do not end a sentence before this many words.", Role.DECODING)
    force_feature: bool = setting(False, "Make every sentence name its feature.", Role.DECODING)
    shortlist: int = setting(
        0,
        "Write only this many of the commonest words, and the feature, which is faster. 0 allows all.",
        Role.DECODING,
    )
    beam_size: int = setting(4, "Sentences kept by beam search.", Role.DECODING, gt=0)
    length_penalty: float = setting(
        1.0, "Beam search ranks by log-probability over length to this power.", Role.DECODING
    )
    top_k: int = setting(10, "Sample among this many likeliest words.", Role.DECODING, gt=0)
    top_p: float = setting(
        1.0, "Of those, sample among the fewest that hold this much probability.", Role.DECODING, gt=0, le=1
    )
    temperature: float = setting(1.0, "Temperature of sampling.", Role.DECODING, gt=0)


@dataclass(frozen=True)
class Evaluation:
    """Evaluating"""

    split: str = setting("test", "The rows to evaluate on.", Role.USE_ONLY, choices=("test", "valid"))
    generated_file_path: str = setting(
        "generated.txt",
        "Where eval writes the sentences. A relative path is inside the run folder.",
        Role.OVERRIDABLE,
        path=True,
    )
    nli_model: str = setting(
        "",
        "An NLI model's name or folder, for the entailment measure. It needs the nli extra.",
        Role.USE_ONLY,
        path=True,
    )
    nli_rows: int = setting(300, "How many rows the entailment measure judges.", Role.USE_ONLY, gt=0)
    feature_list_path: str = setting(
        "",
        "All the features that FCR and DIV count: a file with one on each line, or a published data set.",
        Role.USE_ONLY,
        path=True,
    )
    bertscore_model: str = setting(
        "",
        "A model's name or folder, such as roberta-large, for BERTScore. It needs the bertscore extra.",
        Role.USE_ONLY,
        path=True,
    )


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
