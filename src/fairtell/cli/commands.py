"""The commands. A job's module is imported only when it runs, so that --help answers at once."""

from dataclasses import dataclass

from fairtell.cli.experiment_usage import COMPARE, SURVEY
from fairtell.config.schema import DATA_KEYS, DECODING_KEYS, SETTINGS, USE_ONLY_KEYS

DEVICE_KEYS = ("device_target", "device_id", "strict_device", "threads")
FILE_KEYS = ("user_column", "item_column", "rating_column", "text_column", "encoding", "separator")
TRAINING_KEYS = tuple(key for key in SETTINGS if key not in USE_ONLY_KEYS)


@dataclass(frozen=True)
class Command:
    """Every setting is accepted by every command. `main` and `more` only choose what --help lists."""

    job: str  # module:function, which takes a Config
    summary: str
    main: str = ""  # the few keys that are listed first, with spaces between
    more: tuple[str, ...] = ()  # the keys that are listed after them, by subject
    argument: str = ""  # the key that a bare argument sets
    uses_device: bool = True
    # For a job that takes (flags, bare arguments) and not a Config: the text of its --help.
    usage: str = ""


COMMANDS = {
    "train": Command(
        "training:run_train",
        "Train on your reviews, or on the synthetic sample.",
        main="dataset_path output_path config_path model debias fairness attribute epochs device_target",
        more=TRAINING_KEYS,
        argument="dataset_path",
    ),
    "update": Command(
        "training.update:run_update",
        "Add or remove reviews, into a new run. It trains further only with --epochs.",
        main="dataset_path ckpt output_path remove_users remove_reviews epochs",
        more=("overwrite", "lr", *FILE_KEYS, "workers", *DEVICE_KEYS),
        argument="dataset_path",
    ),
    "distribute": Command(
        "cli.distribute:run_distribute",
        "Train data-parallel on several cards, or several CPU processes.",
        usage="usage: fairtell distribute [WORKERS] [DATASET_PATH] [--key value ...]\n\n"
        "Runs train on WORKERS processes (2 by default). --batch_size is the global batch.\n"
        "`fairtell train --help` lists the settings.",
    ),
    "eval": Command(
        "evaluation.job:run_eval",
        "Score a trained model, on its test reviews or on new ones.",
        main="ckpt split dataset_path output_path grounding nli_model",
        more=("generated_file_path", "nli_rows", *FILE_KEYS, *DECODING_KEYS, *DEVICE_KEYS),
        argument="ckpt",
    ),
    "export": Command(
        "serving.export:run_export",
        "Write a MindIR file for serving.",
        main="ckpt file_name output_path quotes grounding",
        more=("file_format", *DECODING_KEYS, *DEVICE_KEYS),
        argument="ckpt",
    ),
    "audit": Command(
        "fairness.audit:run_audit",
        "Measure whether a trained model explains as well for every group.",
        main="ckpt attribute quality dataset_path split output_path",
        more=("max_groups", "audit_rows", "audit_samples", "seed", *DECODING_KEYS, *DEVICE_KEYS),
        argument="ckpt",
    ),
    "prepare": Command(
        "data.preparing:run_prepare",
        "Turn a review file into training, validation and test examples.",
        main="dataset_path output_path split_method seed overwrite",
        more=(*DATA_KEYS, "max_input_gb", "workers"),
        argument="dataset_path",
        uses_device=False,
    ),
    "score": Command(
        "evaluation.scoring:run_score",
        "Score any system's generated.txt, or its table of users, items and sentences.",
        main="input_path features_path ckpt dataset_path nli_model",
        more=("nli_rows",),
        argument="input_path",
        uses_device=False,
    ),
    "explain": Command(
        "serving.command:run_explain",
        "Print a rating and a sentence for a user and an item.",
        main="ckpt mindir user item feature recommend input_path json",
        more=("items", "exclude", "long_tail", "grounding", "attribute", *DEVICE_KEYS),
    ),
    "describe": Command(
        "serving.command:run_describe",
        "Print what reviewers say of an item.",
        main="mindir ckpt item json",
        more=DEVICE_KEYS,
    ),
    "serve": Command(
        "serving.http:run_serve",
        "Answer HTTP requests from an exported model.",
        main="mindir ckpt host port",
        more=(
            "batch_size",
            "max_body_kb",
            "max_request_rows",
            "reload_seconds",
            "access_log",
            "search",
            "grounding",
            *DEVICE_KEYS,
        ),
        argument="mindir",
        uses_device=False,  # the model has a process of its own
    ),
    "compare": Command(
        "experiments:run_compare",
        "Run an experiment, or compare run folders: tables and plots.",
        usage=COMPARE,
    ),
    "survey": Command(
        "experiments:run_survey",
        "Write a blinded sheet for human judges, or score filled ones.",
        usage=SURVEY,
    ),
    "doctor": Command(
        "devices.doctor:run_doctor",
        "Say which devices work, what is missing, and what to install.",
        main="device_target device_id json",
        uses_device=False,
    ),
}
