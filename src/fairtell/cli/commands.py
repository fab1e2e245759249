"""The commands, and the settings that each takes. A job is imported only when it runs, so --help is quick."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fairtell.config.loading import defaults, load
from fairtell.config.schema import (
    CALL_KEYS,
    DATA_KEYS,
    DECODING_KEYS,
    SETTINGS,
    SUBJECTS,
    USE_ONLY_KEYS,
    Config,
)
from fairtell.config.values import typed_settings
from fairtell.errors import FairtellError
from fairtell.files import read_json

DEVICE_KEYS = ("device_target", "device_id", "strict_device", "threads")
TABLE_KEYS = ("user_column", "item_column", "encoding", "separator", "max_input_gb")
WORKER_KEYS = ("workers", "dask_scheduler")
REVIEW_KEYS = (*TABLE_KEYS, "rating_column", "text_column", "feature_column", "time_column", *WORKER_KEYS)
PREPARING_KEYS = (*DATA_KEYS, "max_input_gb", *WORKER_KEYS)
TRAINING_KEYS = tuple(key for key in SETTINGS if key not in USE_ONLY_KEYS)
OPTIMISER_KEYS = ("optimizer", "lr", "lr_decay", "lr_anneal", "max_lr", "clip", "endure_times", "l2_reg")
# A command that opens a run may be given these again, and refuses a value that it could not honour.
STORED_KEYS = tuple(key for key in SETTINGS if key not in CALL_KEYS)
OPENING_KEYS = ("model", "grounding", *DEVICE_KEYS)
RUNNING_KEYS = (*OPENING_KEYS, *DECODING_KEYS, "batch_size", "seed")
ANSWERING_KEYS = (*RUNNING_KEYS, "quotes")
ASKING_KEYS = (*ANSWERING_KEYS, "suppress_path")


@dataclass(frozen=True)
class Command:
    """It takes --config_path and the settings that are named here, and refuses any other."""

    job: str  # module:function, which takes a Config
    summary: str
    main: str = ""  # the few keys that --help lists first, with spaces between
    more: tuple[str, ...] = ()  # the keys that it lists after them, by subject
    unlisted: tuple[str, ...] = ()
    only_with: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # a key, and those that need it
    argument: str = ""  # the key that a bare argument sets
    checkpoint: str = "ckpt"  # the key that the release's --checkpoint stands for
    uses_device: bool = True
    # For a job that takes (flags, bare arguments) and checks them itself: the text of its --help.
    usage: str = ""

    @property
    def listed(self) -> set[str]:
        return {*self.main.split(), *self.more}

    @property
    def keys(self) -> set[str]:
        return {"config_path", *self.listed, *self.unlisted}


DISTRIBUTE = """\
usage: fairtell distribute [WORKERS] [DATASET_PATH] [--key value ...]

Runs train on WORKERS processes (2 by default). --batch_size is the global batch.
`fairtell train --help` lists the settings.

For several hosts, run it on each, with these flags of msrun:
  --worker_num N         The same as WORKERS: those of all hosts together.
  --local_worker_num N   The workers on each host.
  --node_rank N          This host's number, from 0. Host 0 writes the run.
  --master_addr HOST     The address of host 0.
  --master_port N        A free port there.  [8118]
  --cluster_time_out N   Seconds to wait for all hosts to join.  [600]"""

COMPARE = """\
usage: fairtell compare [NAME=]RUN ... [[NAME=]FILE ...] [--key value ...]
       fairtell compare --config_path EXPERIMENT.yaml [[NAME=]FILE ...] [--key value ...]

Compare run folders, or train and score a whole experiment. Writes report.html, report.md,
tables/ (CSV and LaTeX) and figures/. Runs that differ only in their seed make one row.
A FILE is another system's generated.txt, or its table of user, item and generated.

  --output_path FOLDER   Default: outputs/comparison, or outputs/EXPERIMENT.
  --reference ROW        The row that the others are tested against.
  --pairs "A vs B,..."   Further pairs, tested overall and in the rare groups.
  --bertscore_model NAME Add BERTScore, as with roberta-large. It needs the bertscore extra.

For an experiment, which goes on where it stopped:
  --config_path FILE     Or paper_tables, recipe_ablation, debiasing_study or fairness.
  --dataset_path FILE    Your own data, in place of the experiment's. Several: A,B.
  --rows A,B             Work on these rows only. The tables show all that have finished.
  --datasets A,B         Work on these data sets only.
  --fold all             Run each fold of a published data set, and give the means.
                         In a FILE's path, {fold} and {data} stand for the fold and the data set.
  --seeds N              This many seeds for every row.
  --search false|paper   Skip the search, or search the paper's whole grid.
  --tables_only true     Train nothing; write the tables from what has finished.
  --overwrite true       Train again the runs whose settings or data have changed.
  --split valid          Score on validation rows, and write the report to valid/.
  Any setting of `fairtell train`, such as --epochs or --device_target, applies to every run."""

SURVEY = """\
usage: fairtell survey [NAME=]RUN [[NAME=]RUN ...] [--key value ...]
       fairtell survey FILLED_SHEET [FILLED_SHEET ...] --key_path key.json

Write a blinded, shuffled sheet.csv with the USER paper's two questions, and its key.json:
  --output_path FOLDER   Default: outputs/survey.
  --cases N              Test rows to draw.  [50]
  --seed N               Seeds the draw and the order.  [0]
  --overwrite true       Replace a survey that is already there.

Score the filled sheets, one for each judge, saved as CSV or Excel:
  --key_path FILE        The key that was written with the sheet.
  --reference ROW        The row that the others are tested against. Default: the first.
  --output_path FOLDER   Default: results, beside the key."""

COMMANDS = {
    "train": Command(
        "training:run_train",
        "Train on your reviews, or on the synthetic sample.",
        main="dataset_path output_path config_path model debias fairness attribute epochs device_target",
        more=TRAINING_KEYS,
        unlisted=("ckpt",),  # the job refuses it, and says what to use
        argument="dataset_path",
        checkpoint="output_path",
    ),
    "update": Command(
        "training.update:run_update",
        "Add or remove reviews, into a new run. It trains further only with --epochs.",
        main="dataset_path ckpt output_path remove_users remove_reviews items_path suppress_path epochs",
        more=(
            "overwrite",
            "cache_path",
            "quality",
            "logged_rows",
            *OPTIMISER_KEYS,
            *REVIEW_KEYS,
            *RUNNING_KEYS,
        ),
        unlisted=STORED_KEYS,
        only_with={"epochs": OPTIMISER_KEYS},
        argument="dataset_path",
    ),
    "distribute": Command(
        "cli.distribute:run_distribute",
        "Train data-parallel on several cards, CPU processes or hosts.",
        usage=DISTRIBUTE,
    ),
    "eval": Command(
        "evaluation.job:run_eval",
        "Score a trained model, on its test reviews or on new ones.",
        main="ckpt split dataset_path output_path grounding nli_model",
        more=("generated_file_path", "overwrite", "nli_rows", *REVIEW_KEYS, *ANSWERING_KEYS),
        unlisted=STORED_KEYS,
        only_with={"nli_model": ("nli_rows",)},
        argument="ckpt",
    ),
    "export": Command(
        "serving.export:run_export",
        "Write a MindIR file for serving.",
        main="ckpt file_name output_path items_path suppress_path quotes grounding",
        more=("file_format", "overwrite", *DECODING_KEYS, *OPENING_KEYS),
        unlisted=(*STORED_KEYS, "cache_path", "max_input_gb", *WORKER_KEYS),
        only_with={"dataset_path": ("cache_path", "max_input_gb", *WORKER_KEYS)},
        argument="ckpt",
    ),
    "audit": Command(
        "evaluation.audit:run_audit",
        "Measure whether a trained model explains as well for every group.",
        main="ckpt attribute quality dataset_path split output_path",
        more=("max_groups", "audit_rows", "audit_samples", "max_input_gb", *ANSWERING_KEYS),
        unlisted=tuple(key for key in STORED_KEYS if key != "generated_file_path"),
        argument="ckpt",
    ),
    "prepare": Command(
        "data.preparing:run_prepare",
        "Turn a review file into training, validation and test examples.",
        main="dataset_path output_path split_method seed overwrite",
        more=PREPARING_KEYS,
        argument="dataset_path",
        checkpoint="output_path",
        uses_device=False,
    ),
    "score": Command(
        "evaluation.scoring:run_score",
        "Score any system's generated.txt, or its table of users, items and sentences.",
        main="input_path features_path feature_list_path bertscore_model ckpt dataset_path nli_model",
        more=("split", "nli_rows", "text_column", *TABLE_KEYS),
        unlisted=(*PREPARING_KEYS, "cache_path"),
        only_with={
            "nli_model": ("nli_rows",),
            "dataset_path": tuple(
                {*PREPARING_KEYS, "cache_path"} - {"features_path", "text_column", *TABLE_KEYS}
            ),
        },
        argument="input_path",
        uses_device=False,
    ),
    "explain": Command(
        "serving.command:run_explain",
        "Print a rating and a sentence for a user and an item.",
        main="ckpt mindir user item feature recommend input_path json",
        more=(
            *("history", "query", "where", "items", "exclude", "long_tail", "attribute", "feature_column"),
            *TABLE_KEYS,
            *ASKING_KEYS,
        ),
        only_with={
            "recommend": ("history", "query", "where", "long_tail"),
            "input_path": ("feature_column", *TABLE_KEYS),
        },
    ),
    "recommend": Command(
        "serving.command:run_recommend",
        "List items for a user, a visitor or a wish, or write every user's list to a file.",
        main="mindir ckpt user history query where k output_path json",
        more=(
            *("users", "input_path", "feature", "items", "exclude", "long_tail", "attribute", "overwrite"),
            *TABLE_KEYS,
            *ASKING_KEYS,
        ),
        only_with={"input_path": TABLE_KEYS, "output_path": ("overwrite",)},
        argument="mindir",
    ),
    "similar": Command(
        "serving.command:run_similar",
        "List the items most like one, with what they share and what sets each apart.",
        main="mindir ckpt item k query where json",
        more=("items", "exclude", "quotes", "suppress_path", *OPENING_KEYS),
        argument="mindir",
    ),
    "describe": Command(
        "serving.command:run_describe",
        "Print what reviewers say of an item, or write that of every item to a file.",
        main="mindir ckpt item k output_path json",
        more=("overwrite", "quotes", "suppress_path", *OPENING_KEYS),
        only_with={"output_path": ("overwrite",)},
        argument="mindir",
    ),
    "serve": Command(
        "serving.http:run_serve",
        "Answer HTTP requests from an exported model.",
        main="mindir ckpt host port",
        more=(*SUBJECTS["Serving"], *ASKING_KEYS),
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
        "cli.doctor:run_doctor",
        "Say which devices work, what is missing, and what to install.",
        main="device_target device_id json",
        uses_device=False,
    ),
}


def configure(name: str, flags: Mapping[str, Any], command: Command | None = None) -> Config:
    """The settings of a command or a Python call. A config file may hold those of other commands too."""
    command = command or COMMANDS[name]
    typed = typed_settings(flags, command.checkpoint)
    for flag, value in flags.items():
        if foreign := typed_settings({flag: value}, command.checkpoint).keys() - command.keys:
            takers = [other for other, one in COMMANDS.items() if foreign <= one.listed]
            raise FairtellError(f"{name} does not take --{flag}. It is a setting of {', '.join(takers)}")
    config = load(flags, command.checkpoint)
    for needed, keys in command.only_with.items():
        for key in typed:
            if key in keys and not (needed in config.given and getattr(config, needed)):
                raise FairtellError(
                    f"--{key} has no effect without --{needed}. Give that too, or leave it out"
                )
    if name == "train" and config.dataset_path:
        _check_prepared(Path(config.dataset_path), typed)
    if name in ("eval", "export"):
        # The file that trained a run may be given again; the run knows which of its settings flags replaced.
        # It may also be a copy of the defaults, which is no decision to bring quotes back.
        from_file = config.given & {*CALL_KEYS, *DECODING_KEYS, "grounding"} - {"quotes"}
        return replace(config, given=from_file.union(typed))
    if name == "prepare" and "seed" in config.given and "split_seed" not in config.given:
        return replace(config, split_seed=config.seed)
    return config


def _check_prepared(folder: Path, typed: Mapping[str, Any]) -> None:
    """Prepared data is taken as it is, so a flag may only repeat what it is known to have been made with."""
    from fairtell.data.prepared import STATS, is_prepared
    from fairtell.data.preparing import TRAINING_TOO

    keys = [key for key in typed if key in DATA_KEYS and key not in TRAINING_TOO]
    if not (keys and is_prepared(folder)):
        return
    known = [read_json(folder / STATS)] if (folder / STATS).is_file() else []
    if (record := folder.parent / "run.json").is_file():  # it is a run's data
        known.append(read_json(record).get("config", {}))
    for key in keys:
        if all(typed[key] != settings.get(key) for settings in (defaults(), *known)):
            raise FairtellError(
                f"--{key} has no effect, as {folder} is prepared already. Give it to `fairtell prepare`"
            )
