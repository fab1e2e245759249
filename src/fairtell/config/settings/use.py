"""Using a trained model: decoding, scoring, exporting and asking it."""

from dataclasses import dataclass

from fairtell.config.settings import Role, setting


@dataclass(frozen=True)
class Decoding:
    """Decoding"""

    ROLE = Role.DECODING
    grounding: str = setting(
        "claims",
        "claims answers with a point that the item's reviewers make; none writes whatever the model finds "
        "likeliest.",
        Role.OVERRIDABLE,
        choices=("claims", "none"),
    )
    decoding: str = setting("greedy", "How sentences are searched for.", choices=("greedy", "beam", "sample"))
    ban_unk: bool = setting(True, "Never write <unk>. A model cut to --output_words never does.")
    ban_repeats: bool = setting(True, "Never repeat a pair of words, or any word but a function word.")
    min_words: int = setting(0, "Do not end a sentence before this many words.")
    force_feature: bool = setting(False, "Make every sentence name its feature.")
    shortlist: int = setting(
        0, "Write only this many of the commonest words, and the feature, which is faster. 0 allows all."
    )
    beam_size: int = setting(4, "Sentences kept by beam search.", gt=0)
    length_penalty: float = setting(1.0, "Beam search ranks by log-probability over length to this power.")
    top_k: int = setting(10, "Sample among this many likeliest words.", gt=0)
    top_p: float = setting(
        1.0, "Of those, sample among the fewest that hold this much probability.", gt=0, le=1
    )
    temperature: float = setting(1.0, "Temperature of sampling.", gt=0)


@dataclass(frozen=True)
class Evaluation:
    """Evaluating"""

    ROLE = Role.USE_ONLY
    split: str = setting("test", "The rows to evaluate on.", choices=("test", "valid"))
    generated_file_path: str = setting(
        "generated.txt",
        "Where eval writes the sentences. A relative path is inside the run folder.",
        Role.OVERRIDABLE,
    )
    nli_model: str = setting(
        "", "An NLI model's name or folder, for the entailment measure. It needs the nli extra.", path=True
    )
    nli_rows: int = setting(300, "How many rows the entailment measure judges.", gt=0)
    feature_list_path: str = setting(
        "", "All the features that FCR and DIV count: a file with one on each line, or a published data set."
    )
    bertscore_model: str = setting(
        "",
        "A model's name or folder, such as roberta-large, for BERTScore. It needs the bertscore extra.",
        path=True,
    )


@dataclass(frozen=True)
class Shopkeeping:
    """The shop"""

    items_path: str = setting(
        "", "The catalogue: a table of item, name and any other columns to filter on.", Role.CALL
    )
    suppress_path: str = setting(
        "", "What to hide: a table of item and feature, where a blank cell means all.", Role.CALL
    )


@dataclass(frozen=True)
class Exporting:
    """Exporting"""

    ROLE = Role.USE_ONLY
    file_name: str = setting(
        "", "Export writes NAME.mindir and NAME.json. Default: model, in the run folder.", path=True
    )
    file_format: str = setting("MINDIR", "The export format.", choices=("MINDIR",))
    quotes: bool = setting(
        True,
        "Quote reviewers' own words as evidence. After an export without quotes, a run and its bundles "
        "have none, unless this flag is given.",
    )


@dataclass(frozen=True)
class Explaining:
    """Explaining"""

    ROLE = Role.USE_ONLY
    mindir: str = setting("", "An exported X.mindir, with its X.json beside it.", path=True)
    user: str = setting("", "A user id, as in your data.")
    item: str = setting("", "An item id, as in your data.")
    feature: str = setting("", "The feature to write about. Default: the best reason for this user.")
    input_path: str = setting(
        "",
        "For explain, a table of user, item and optionally feature; for recommend, of users and optionally "
        "the items of their histories; for score, the output to measure.",
    )
    json: bool = setting(False, "Print JSON.")
    recommend: int = setting(0, "Explain this many of the user's best unreviewed items, in place of --item.")
    k: int = setting(10, "How many items, or pros and cons, to give.", gt=0)
    users: str = setting("", "Make a list for each of these user ids, comma-separated.")
    history: str = setting("", "Item ids that were viewed or bought, comma-separated.")
    query: str = setting("", 'A wish in words, such as "quiet, near the beach".')
    where: str = setting(
        "", "A filter on the catalogue's columns, such as brand=A,brand=B,price<=5, or JSON."
    )
    items: str = setting("", "Rank only these item ids, comma-separated.")
    exclude: str = setting("", "Never recommend these item ids, comma-separated.")
    long_tail: float = setting(
        0.0,
        "Favour rarely reviewed items in recommendations: 0 is the most accurate, 1 divides fully by USER's"
        " item propensity.",
        le=1,
    )


@dataclass(frozen=True)
class Serving:
    """Serving"""

    ROLE = Role.USE_ONLY
    host: str = setting("127.0.0.1", "The address to listen on. Beyond loopback, set FAIRTELL_API_KEY.")
    port: int = setting(8000, "The port to listen on. 0 picks a free one.")
    max_body_kb: int = setting(1024, "Refuse a request body larger than this.", gt=0)
    max_request_rows: int = setting(1024, "Refuse a request with more rows than this.", gt=0)
    max_queue: int = setting(128, "Answer 503 when this many requests are waiting.", gt=0)
    stall_seconds: float = setting(
        30.0, "Load the model again if its process gives no reply for this long.", gt=0
    )
    reload_seconds: float = setting(
        2.0, "How often to look for a new bundle at the same path. With 0, only SIGHUP loads one.", le=86_400
    )
    access_log: bool = setting(True, "Write a line to stderr for each request.")
    search: bool = setting(True, "Let clients search the model's user ids, item ids and features.")
