"""The commands. A job's module is imported only when it runs, so that --help answers at once."""

from dataclasses import dataclass

from fairtell.cli.experiment_usage import COMPARE, SURVEY
from fairtell.config import DATA_KEYS, DECODING_KEYS

DEVICE_KEYS = ("device_target", "device_id", "strict_device", "threads")


@dataclass(frozen=True)
class Command:
    job: str  # module:function, which takes a Config
    summary: str
    keys: tuple[str, ...] | None  # those that its --help lists; None for all that shape a training
    argument: str = ""  # the key that a bare argument sets
    uses_device: bool = True
    # For a job that takes (flags, bare arguments) and not a Config: the text of its --help.
    usage: str = ""


COMMANDS = {
    "train": Command(
        "training:run_train", "Train on your reviews, or on the synthetic sample.", None, "dataset_path"
    ),
    "distribute": Command(
        "cli.distribute:run_distribute",
        "Train data-parallel on several cards, or several CPU processes.",
        (),
        usage="usage: fairtell distribute [WORKERS] [DATASET_PATH] [--key value ...]\n\n"
        "Runs train on WORKERS processes (2 by default). --batch_size is the global batch.\n"
        "`fairtell train --help` lists the settings.",
    ),
    "eval": Command(
        "evaluation.job:run_eval",
        "Score a trained model.",
        ("ckpt", "split", "output_path", "generated_file_path", *DECODING_KEYS, *DEVICE_KEYS),
        "ckpt",
    ),
    "export": Command(
        "serving.export:run_export",
        "Write a MindIR file for serving.",
        ("ckpt", "file_name", "file_format", *DECODING_KEYS, *DEVICE_KEYS),
        "ckpt",
    ),
    "audit": Command(
        "fairness.audit:run_audit",
        "Measure whether a trained model explains as well for every group.",
        (
            *("ckpt", "attribute", "quality", "max_groups", "dataset_path", "split", "audit_rows"),
            *("audit_samples", "seed", "output_path", *DECODING_KEYS, *DEVICE_KEYS),
        ),
        "ckpt",
    ),
    "prepare": Command(
        "data.preparing:run_prepare",
        "Turn a review file into training, validation and test examples.",
        ("dataset_path", "output_path", "overwrite", "seed", *DATA_KEYS, "max_input_gb", "workers"),
        "dataset_path",
        uses_device=False,
    ),
    "score": Command(
        "evaluation.scoring:run_score",
        "Score any system's generated.txt.",
        ("input_path", "features_path"),
        "input_path",
        uses_device=False,
    ),
    "explain": Command(
        "serving.command:run_explain",
        "Print a rating and a sentence for a user and an item.",
        (
            "ckpt",
            "mindir",
            "user",
            "item",
            "feature",
            "attribute",
            "input_path",
            "recommend",
            "json",
            *DEVICE_KEYS,
        ),
    ),
    "serve": Command(
        "serving.http:run_serve",
        "Answer HTTP requests from an exported model.",
        ("mindir", "ckpt", "host", "port", "batch_size", "max_body_kb", "max_request_rows", *DEVICE_KEYS),
        "mindir",
    ),
    "compare": Command(
        "experiments:run_compare",
        "Run an experiment, or compare run folders: tables and plots.",
        (),
        usage=COMPARE,
    ),
    "survey": Command(
        "experiments:run_survey",
        "Write a blinded sheet for human judges, or score filled ones.",
        (),
        usage=SURVEY,
    ),
    "doctor": Command(
        "devices.doctor:run_doctor",
        "Say which devices work, what is missing, and what to install.",
        ("device_target", "device_id", "json"),
        uses_device=False,
    ),
}
