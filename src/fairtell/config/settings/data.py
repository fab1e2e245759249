"""Where things are read and written, and the way from a review file to examples."""

from dataclasses import dataclass

from fairtell.config.settings import Role, setting


@dataclass(frozen=True)
class Files:
    """Files and devices"""

    config_path: str = setting(
        "", "A YAML file of settings, or a preset's name: released, released_stable, paper, plain.", Role.CALL
    )
    dataset_path: str = setting(
        "", "A review file, a folder of prepared or released data, or nothing for the synthetic sample."
    )
    output_path: str = setting(
        "",
        "The folder to write. Default: under outputs/, named after the data and the model. For recommend "
        "and describe, a .csv or .parquet file.",
        Role.CALL,
    )
    ckpt: str = setting("", "A checkpoint file or a run folder.", Role.USE_ONLY, path=True)
    init_ckpt: str = setting(
        "",
        "Start from this run's data, settings and weights. --fairness coffee then only fine-tunes.",
        path=True,
    )
    overwrite: bool = setting(False, "Replace what is already in output_path.", Role.CALL)
    resume: bool = setting(False, "Go on from last.ckpt in output_path.", Role.CALL)
    device_target: str = setting(
        "CPU",
        "The device to run on. One that cannot be used falls back to CPU.",
        Role.CALL,
        choices=("CPU", "GPU", "Ascend"),
    )
    device_id: int = setting(0, "Which GPU or Ascend card. --gpu_id N alone also chooses the GPU.", Role.CALL)
    strict_device: bool = setting(False, "Stop, rather than fall back to CPU.", Role.CALL)
    threads: int = setting(
        0, "CPU threads for MindSpore's kernels. 0 leaves the choice to MindSpore.", Role.CALL
    )
    seed: int = setting(
        1111,
        "Seeds the weights, the data order, dropout and sampling. With prepare, it seeds the split.",
        Role.OVERRIDABLE,
    )


@dataclass(frozen=True)
class Reading:
    """Reading reviews"""

    ROLE = Role.DATA
    user_column: str = setting("", "The column of user ids, if it is not recognised, or none.")
    item_column: str = setting("", "The column of item ids, if it is not recognised.")
    rating_column: str = setting("", "The column of ratings, if it is not recognised, or none.")
    text_column: str = setting(
        "", "The columns of review text, comma-separated. Default: the title, body, pros and cons."
    )
    feature_column: str = setting("", "A column that names each row's feature, in place of extraction.")
    time_column: str = setting("", "The column of dates or timestamps, or none.")
    split_column: str = setting("", "A column of train, valid and test, to keep a split of your own.")
    item_propensity_column: str = setting(
        "", "A column of logged p(item | user) or P(observed); see --propensity_of."
    )
    feature_propensity_column: str = setting("", "A column of logged p(feature | user, item).")
    attribute_columns: str = setting(
        "", "Columns to carry along, comma-separated. Default: those with few distinct values."
    )
    encoding: str = setting("", "The file's text encoding, such as cp1252, if it is not UTF-8.")
    separator: str = setting("", "The file's field separator, if it is not recognised.")
    fold: int = setting(1, "Which index folder of NETE or PETER data to use.", gt=0)
    max_input_gb: float = setting(
        32.0, "Refuse input that is larger than this once decompressed.", Role.CALL, gt=0
    )


@dataclass(frozen=True)
class Preparing:
    """Preparing examples"""

    ROLE = Role.DATA
    sample_reviews: int = setting(6000, "About how many training reviews the synthetic sample has.", gt=0)
    split_method: str = setting(
        "auto",
        "auto keeps the source's own split, and otherwise makes the paper's. all trains on every review.",
        choices=("auto", "paper", "random", "time", "all"),
    )
    holdout_share: float = setting(
        0.4,
        "The share of non-training reviews that the paper's split draws for validation and test.",
        gt=0,
        le=1,
    )
    split_seed: int = setting(
        1111, "Seeds the split, so that runs with different seeds share their test rows."
    )
    k_core: int = setting(0, "Keep users and items with at least this many reviews. 0 keeps all.")
    features_path: str = setting(
        "", "A text file with one feature per line: your own list for prepare, each row's feature for score."
    )
    opinions_path: str = setting(
        "", "Another reader's table of user, item, feature, opinion, polarity and quote, in place of our own."
    )
    min_feature_count: int = setting(0, "Mentions that a feature needs. 0 follows the size of the data.")
    max_features: int = setting(0, "Keep at most this many features. 0 keeps all.")
    language_check: bool = setting(True, "Take no opinions from text that is not English.")
    seq_max_len: int = setting(15, "Tokens in a sentence, at the most.", gt=0)
    vocab_size: int = setting(20000, "How many of the commonest training words to keep.", gt=0)
    workers: int = setting(0, "Processes that read the reviews. 0 uses every core.", Role.CALL)
    dask_scheduler: str = setting(
        "", "Read the reviews on the Dask cluster at this address. It needs the dask extra.", Role.CALL
    )
    cache_path: str = setting(
        "", "Where train keeps prepared data. Default: $FAIRTELL_CACHE or ~/.cache/fairtell.", Role.CALL
    )
