"""Evaluated run folders and other systems' files, as named rows."""

import logging
import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from fairtell.config import CALL_KEYS, DECODING_KEYS, FINE_TUNING_KEYS
from fairtell.config.schema import SETTINGS
from fairtell.data.tables import read_csv
from fairtell.errors import FairtellError
from fairtell.evaluation.scoring import read_output
from fairtell.experiments import processes
from fairtell.experiments.options import MODEL_FREE_ROWS, Pair
from fairtell.files import read_json
from fairtell.metrics import rating_scores, text_scores
from fairtell.report.formats import WRITTEN
from fairtell.report.one_run import model_name
from fairtell.report.sections import History
from fairtell.storage.runs import BEST, RECORD, Run, read_run

logger = logging.getLogger("fairtell")

METRICS, PREDICTIONS, FAIRNESS = "metrics.json", "predictions.csv", "fairness.json"
REPORT = ("report.html", "report.md", "tables", "figures")
PREDICTION_COLUMNS = {"user", "item", "feature", "rating", "predicted_rating", "reference", "generated"}
# What leaves a trained model as it is. Data and a starting model count by content, not by path.
NOT_TRAINING = (*CALL_KEYS, *DECODING_KEYS, *(key for key, setting in SETTINGS.items() if setting.path))


@dataclass(eq=False)
class Output:
    """What one system wrote and predicted for the test rows, with its scores."""

    run: Run  # for another system's file, the run that it is matched to
    metrics: dict[str, Any]
    predictions: pd.DataFrame
    decoding: dict[str, Any]  # that its scores were made with; empty for another system's file
    fairness: dict[str, Any] | None = None

    @cached_property
    def settings(self) -> dict[str, Any]:
        return self.run.config.values()

    @cached_property
    def history(self) -> History:
        return self.run.history()

    @cached_property
    def true_sentences(self) -> pd.Series:
        """The references, uncut and without <unk>."""
        return self.run.load_data().tables[self.metrics["about"]["split"]]["sentence"]

    @property
    def writes(self) -> bool:
        return self.metrics.get("bleu_1") is not None

    @property
    def rates(self) -> bool:
        return self.metrics.get("mae") is not None

    def column(self, name: str) -> list[Any]:
        return self.predictions[name].tolist()


Rows = dict[str, list[Output]]


def read_scored(run: Run, scores: Path, decoding: dict[str, Any] | None = None) -> Output:
    """`scores` is where eval wrote, and `decoding` what it was told, if that is known."""
    metrics, predictions = read_json(scores / METRICS), read_csv(scores / PREDICTIONS)
    about = metrics.get("about") if isinstance(metrics, dict) else None
    cure = f"Run `fairtell eval --ckpt {run.folder}` again"
    if not isinstance(about, dict) or about.get("run") != run.id:
        raise FairtellError(f"{scores / METRICS} does not belong to this run. {cure}")
    if about.get("checkpoint", BEST) != BEST:
        raise FairtellError(f"{scores / METRICS} scores {about['checkpoint']}, and not {BEST}. {cure}")
    if PREDICTION_COLUMNS - set(predictions) or len(predictions) != about.get("rows"):
        raise FairtellError(f"{scores / PREDICTIONS} was changed or cut short. {cure}")
    decoding = run.config.decoding_settings() | (decoding or about.get("decoding") or {})
    return Output(run, metrics, predictions, decoding)


def score_file(path: Path, ours: Output) -> Output:
    """Another system's output, on the rows and against the references of one of our runs."""
    theirs, catalog = read_output(path, ours.predictions), ours.run.catalog
    metrics: dict[str, float] = {}
    if "generated" in theirs:
        if not ours.writes:
            raise FairtellError(f"{path} holds sentences, so it needs a run beside it that writes them too")
        generated = theirs["generated"] = _with_unknowns(theirs["generated"], ours)
        metrics |= text_scores(ours.column("reference"), generated, ours.column("feature"), catalog.forms)
    if "predicted_rating" in theirs:
        scale = (catalog.rating_low, catalog.rating_high)
        metrics |= rating_scores(ours.column("rating"), theirs["predicted_rating"], *scale)
    return Output(ours.run, metrics, ours.predictions[["rating", "feature", "reference"]].join(theirs), {})


def _with_unknowns(generated: pd.Series, ours: Output) -> list[str]:
    """A reference has <unk> for a word that the run lacks. A system that writes that word is right."""

    def marked(sentence: str, reference: str, true: str) -> str:
        pairs = zip(reference.split(), true.split(), strict=False)
        unknown = {word for written, word in pairs if written == "<unk>"}
        return " ".join("<unk>" if word in unknown else word for word in sentence.split())

    return [
        marked(*row) for row in zip(generated, ours.column("reference"), ours.true_sentences, strict=True)
    ]


def differences(first: dict[str, Any], second: dict[str, Any], but: tuple[str, ...] = ()) -> list[str]:
    """The settings in which two trainings differ. Those of fairness count only where they are used."""
    ignored = {*NOT_TRAINING, *but, *_unused(first) & _unused(second)}
    return [key for key in first if key not in ignored and first[key] != second.get(key, first[key])]


def _unused(settings: dict[str, Any]) -> set[str]:
    every = {"removal_reg", *FINE_TUNING_KEYS}
    used = {
        "adversarial": {"removal_reg"},
        "balanced": {"quality"},
        "coffee": {"removal_reg", "fairness_steps"} if settings.get("fairness_steps") == 0 else every,
    }
    return every - used.get(settings.get("fairness", ""), set())


def read_fairness(folder: Path) -> dict[str, Any] | None:
    if not (folder / FAIRNESS).is_file():
        return None
    content = read_json(folder / FAIRNESS)
    if not isinstance(content, dict) or not isinstance(content.get("attributes"), dict):
        raise FairtellError(f"{folder / FAIRNESS} is damaged. Run `fairtell audit --ckpt {folder}` again")
    return content


def report_folder(name: str) -> Path:
    folder = Path(name).expanduser()
    if folder.exists() and not folder.is_dir():
        raise FairtellError(f"--output_path {folder} is a file. Name a folder")
    if (folder / RECORD).exists():
        raise FairtellError(f"--output_path {folder} is a run's folder, with its own report. Name another")
    if not (folder / WRITTEN).exists():
        for file in filter(Path.exists, (folder / name for name in REPORT)):
            raise FairtellError(f"{file} is of no earlier report, and might be lost. Change --output_path")
    return folder


def read_rows(arguments: Sequence[str], device: Mapping[str, str]) -> Rows:
    """Each argument is RUN or NAME=RUN. Runs that differ in their seed alone make one row."""
    named = dict(map(path_and_name, arguments))
    if len({folder.resolve() for folder in named}) < len(arguments):
        raise FairtellError("a run folder is named twice. Give each once")
    for folder in (folder for folder in named if not (folder / RECORD).is_file()):
        cause = f"is no run folder: it has no {RECORD}" if folder.exists() else "does not exist"
        raise FairtellError(f"{folder} {cause}. Name a folder that train wrote")
    groups: list[tuple[str, list[Output]]] = []
    for trained in [read_run(folder) for folder in named]:  # all are checked before anything slow starts
        folder, name = trained.folder, named[trained.folder]
        if not (folder / METRICS).is_file() or not (folder / PREDICTIONS).is_file():
            logger.info(f"Evaluating {folder}")
            processes.call("eval", {"ckpt": folder, **device})
        run = read_scored(trained, folder)
        run.fairness = _audit_beside(folder, run.metrics["about"])
        seeds = next((runs for given, runs in groups if given == name and _is_another_seed(run, runs)), None)
        if seeds:
            seeds.append(run)
        elif name and name in dict(groups):
            raise FairtellError(f"the runs called {name} must differ in their seed, and in nothing else")
        else:
            groups.append((name, [run]))
    rows: Rows = {}
    names = [name or _name(runs) for name, runs in groups]
    for name, (given, runs) in zip(names, groups, strict=True):
        clashes = name in MODEL_FREE_ROWS or (not given and names.count(name) > 1)
        rows[str(runs[0].run.folder) if clashes else name] = runs
    return rows


def name_files(arguments: Sequence[str], taken: Collection[str]) -> dict[str, list[Path]]:
    """Each argument is FILE or NAME=FILE. The files of one name are a system's seeds."""
    files: dict[str, list[Path]] = {}
    for path, name in map(path_and_name, arguments):
        if name in (*taken, *MODEL_FREE_ROWS):
            raise FairtellError(f"another row is called {name}. Give {path} a name of its own")
        files.setdefault(name or str(path), []).append(path)
    return files


def _audit_beside(folder: Path, scored: dict[str, Any]) -> dict[str, Any] | None:
    """Gaps stand beside scores only if both are of the same weights and rows."""
    found = read_fairness(folder)
    audited = found.get("about", {}) if found else {}
    for key in ("run", "checkpoint", "split"):
        if key in audited and key in scored and audited[key] != scored[key]:
            logger.warning(
                f"{folder / FAIRNESS} is left out: its {key} is {audited[key]}, and that of {METRICS} "
                f"is {scored[key]}. Run `fairtell audit` again"
            )
            return None
    return found


def differing_in(rows: Rows, key: str, plain: str) -> list[Pair]:
    """Each row with the one that is the same, except that its `key` is `plain`."""
    return [
        (name, other)
        for name, (run, *_) in rows.items()
        for other, (base, *_) in rows.items()
        if base.settings[key] == plain
        and differences(run.settings, base.settings, ("seed",)) == [key]
        and run.decoding == base.decoding
    ]


def path_and_name(argument: str) -> tuple[Path, str]:
    name, equals, rest = argument.partition("=")
    if not equals or os.path.exists(argument):
        name, rest = "", argument
    path = Path(rest).expanduser()
    if path.suffix in (".yaml", ".yml") and not path.is_dir():
        raise FairtellError(f"{path} is no run folder. For an experiment, write --config_path {path}")
    return (path.parent if path.name == "best.ckpt" else path), name


def _is_another_seed(one: Output, runs: list[Output]) -> bool:
    return all(
        differences(one.settings, other.settings) == ["seed"]
        and (one.decoding, one.run.record["data"]) == (other.decoding, other.run.record["data"])
        for other in runs
    )


def _name(runs: list[Output]) -> str:
    folders = [one.run.folder.resolve() for one in runs]
    if all(re.match(r"seed\d", folder.name) for folder in folders):  # as an experiment lays them out
        return folders[0].parent.name
    if len(runs) == 1:
        return folders[0].name
    shared = os.path.commonprefix([folder.name for folder in folders])  # noqa: RUF071 (names, not paths)
    return re.sub(r"([-_. ]+(seed|s)?[-_]?\d*|seed\d*)$", "", shared) or model_name(runs[0].settings)
