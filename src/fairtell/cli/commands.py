"""The commands, and the settings that each takes. A job is imported only when it runs, so --help is quick."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fairtell.cli import idle
from fairtell.cli.idle import only_with
from fairtell.config import CALL_KEYS, DATA_KEYS, DECODING_KEYS, Config
from fairtell.config.loading import load
from fairtell.config.schema import SETTINGS, SUBJECTS, USE_ONLY_KEYS
from fairtell.config.values import typed_settings
from fairtell.errors import FairtellError

DEVICE_KEYS = ("device_target", "device_id", "strict_device", "threads")
TABLE_KEYS = ("user_column", "item_column", "encoding", "separator", "max_input_gb")
WORKER_KEYS = ("workers", "dask_scheduler")
REVIEW_KEYS = (*TABLE_KEYS, "rating_column", "text_column", "feature_column", "time_column", *WORKER_KEYS)
PREPARING_KEYS = (*DATA_KEYS, "max_input_gb", *WORKER_KEYS)
CACHING_KEYS = ("cache_path", "max_input_gb", *WORKER_KEYS)
TRAINING_KEYS = tuple(key for key in SETTINGS if key not in USE_ONLY_KEYS)
OPTIMISER_KEYS = ("optimizer", "lr", "lr_decay", "lr_anneal", "max_lr", "clip", "endure_times", "l2_reg")
# A command that opens a run may be given these again, and refuses a value that it could not honour.
STORED_KEYS = tuple(key for key in SETTINGS if key not in CALL_KEYS)
OPENING_KEYS = ("model", "grounding", *DEVICE_KEYS)
RUNNING_KEYS = (*OPENING_KEYS, *DECODING_KEYS, "batch_size", "seed")
ANSWERING_KEYS = (*RUNNING_KEYS, "quotes")
ASKING_KEYS = (*ANSWERING_KEYS, "suppress_path")
LIST_KEYS = ("items", "exclude", "long_tail", "attribute")


@dataclass(frozen=True)
class Command:
    """It takes --config_path and the settings that are named here, and refuses any other."""

    job: str  # module:function, which takes a Config
    summary: str
    main: str = ""  # the few keys that --help lists first. A bare argument sets the first of them
    more: tuple[str, ...] = ()  # the keys that it lists after them, by subject
    unlisted: tuple[str, ...] = ()
    needs: idle.Needs = field(default_factory=dict)
    uses_device: bool = True
    # For a job that takes (flags, bare arguments) and checks them itself: the text of its --help.
    usage: str = ""

    @property
    def listed(self) -> set[str]:
        return {*self.main.split(), *self.more}

    @property
    def checkpoint(self) -> str:
        """The key that the release's --checkpoint stands for."""
        return "ckpt" if "ckpt" in self.listed else "output_path"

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
        needs=idle.TRAINING,
    ),
    "update": Command(
        "training.update:run_update",
        "Add or remove reviews, into a new run. It trains further only with --epochs.",
        main="dataset_path ckpt output_path remove_users remove_reviews items_path suppress_path epochs",
        more=(
            "overwrite",
            "reinstate",
            "remove_absent",
            "cache_path",
            "quality",
            "logged_rows",
            *OPTIMISER_KEYS,
            *REVIEW_KEYS,
            *RUNNING_KEYS,
        ),
        unlisted=STORED_KEYS,
        needs=only_with("epochs", *OPTIMISER_KEYS) | idle.ADVERSARY,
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
        needs=only_with("nli_model", "nli_rows") | idle.WRITING,
    ),
    "export": Command(
        "serving.export:run_export",
        "Write a MindIR file for serving.",
        main="ckpt file_name output_path items_path suppress_path quotes grounding",
        more=("file_format", "overwrite", *DECODING_KEYS, *OPENING_KEYS),
        unlisted=(*STORED_KEYS, *CACHING_KEYS),
        needs=only_with("dataset_path", *CACHING_KEYS) | idle.WRITING,
    ),
    "audit": Command(
        "evaluation.audit:run_audit",
        "Measure whether a trained model explains as well for every group.",
        main="ckpt attribute quality dataset_path split output_path",
        more=("max_groups", "audit_rows", "audit_samples", "max_input_gb", *ANSWERING_KEYS),
        unlisted=tuple(key for key in STORED_KEYS if key != "generated_file_path"),
        needs=idle.AUDITING,
    ),
    "prepare": Command(
        "data.preparing:run_prepare",
        "Turn a review file into training, validation and test examples.",
        main="dataset_path output_path split_method seed overwrite",
        more=PREPARING_KEYS,
        needs=idle.TRAINING,
        uses_device=False,
    ),
    "score": Command(
        "evaluation.scoring:run_score",
        "Score any system's generated.txt, or its table of users, items and sentences.",
        main="input_path features_path feature_list_path bertscore_model ckpt dataset_path nli_model",
        more=("split", "nli_rows", "text_column", *TABLE_KEYS),
        unlisted=(*PREPARING_KEYS, "cache_path"),
        needs=only_with("nli_model", "nli_rows")
        | only_with(
            "dataset_path", *{*DATA_KEYS, *CACHING_KEYS} - {"features_path", "text_column", *TABLE_KEYS}
        ),
        uses_device=False,
    ),
    "explain": Command(
        "serving.command:run_explain",
        "Print a rating and a sentence for a user and an item.",
        main="ckpt mindir user item feature recommend input_path json",
        more=(*LIST_KEYS, "history", "query", "where", "feature_column", *TABLE_KEYS, *ASKING_KEYS),
        needs=only_with("recommend", "history", "query", "where", "long_tail")
        | only_with("input_path", "feature_column", *TABLE_KEYS)
        | idle.ANSWERING,
    ),
    "recommend": Command(
        "serving.command:run_recommend",
        "List items for a user, a visitor or a wish, or write every user's list to a file.",
        main="mindir ckpt user history query where k output_path json",
        more=(*LIST_KEYS, "users", "input_path", "feature", "overwrite", *TABLE_KEYS, *ASKING_KEYS),
        needs=only_with("input_path", *TABLE_KEYS) | only_with("output_path", "overwrite") | idle.ANSWERING,
    ),
    "similar": Command(
        "serving.command:run_similar",
        "List the items most like one, with what they share and what sets each apart.",
        main="mindir ckpt item k query where json",
        more=("items", "exclude", "quotes", "suppress_path", *OPENING_KEYS),
    ),
    "describe": Command(
        "serving.command:run_describe",
        "Print what reviewers say of an item, or write that of every item to a file.",
        main="mindir ckpt item k output_path json",
        more=("overwrite", "quotes", "suppress_path", *OPENING_KEYS),
        needs=only_with("output_path", "overwrite"),
    ),
    "serve": Command(
        "serving.http:run_serve",
        "Answer HTTP requests from an exported model.",
        main="mindir ckpt host port",
        more=(*SUBJECTS["Serving"], *ASKING_KEYS),
        needs=idle.ANSWERING,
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


def with_argument(name: str, flags: dict[str, str], bare: list[str]) -> dict[str, str]:
    """The flags, and the one that a bare argument stands for."""
    key, checkpoint = COMMANDS[name].main.split()[0], COMMANDS[name].checkpoint
    if bare and (bare[1:] or not bare[0] or key in typed_settings(flags, checkpoint)):
        raise FairtellError(f"unexpected argument {bare[-1]!r}. Settings are given as --key value")
    return flags | dict(zip([key], bare, strict=False))


def configure(
    name: str, flags: Mapping[str, Any], command: Command | None = None, held: Collection[str] = ()
) -> Config:
    """The settings of a command or a Python call. A config file, or a `held` key, may be meant for others."""
    command = command or COMMANDS[name]
    typed = typed_settings(flags, command.checkpoint)
    for flag, value in flags.items():
        if foreign := typed_settings({flag: value}, command.checkpoint).keys() - command.keys:
            takers = [other for other, one in COMMANDS.items() if foreign <= one.listed]
            raise FairtellError(f"{name} does not take --{flag}. It is a setting of {', '.join(takers)}")
    config = load(flags, command.checkpoint)
    needs = command.needs | (idle.DEVICE if name != "doctor" else {})
    idle.check_needs(needs, config, {key: typed[key] for key in typed if key not in held})
    if name == "train" and config.dataset_path:
        idle.check_prepared(Path(config.dataset_path), typed)
    if name in ("eval", "export"):
        # The file that trained a run may be given again; the run knows which of its settings flags replaced.
        # It may also be a copy of the defaults, which is no decision to bring quotes back.
        from_file = config.given & {*CALL_KEYS, *DECODING_KEYS, "grounding"} - {"quotes"}
        return replace(config, given=from_file.union(typed))
    if name == "prepare" and "seed" in config.given and "split_seed" not in config.given:
        return replace(config, split_seed=config.seed)
    return config
