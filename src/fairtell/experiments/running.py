"""Working through an experiment: finding each run on disk by its settings, and doing what it still lacks."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fairtell.config import DATA_KEYS, DECODING_KEYS, Config
from fairtell.config.former import RETIRED
from fairtell.config.loading import defaults
from fairtell.config.settings.training import RATING_MODELS
from fairtell.data.preparing import obtain
from fairtell.errors import FairtellError, Interrupted
from fairtell.experiments import outputs, processes
from fairtell.experiments.options import Settings, digest, slug
from fairtell.experiments.outputs import FAIRNESS, METRICS, PREDICTIONS, Output, Rows
from fairtell.experiments.plan import CRITERIA, EVAL_KEYS, Experiment, describe, grid_points
from fairtell.files import make_folder, read_json, sha256, write_json
from fairtell.report.blocks import Line, Number
from fairtell.report.sections import History
from fairtell.storage.runs import BEST, RECORD, Run, read_record, read_run

logger = logging.getLogger("fairtell")

# In a run's folder: its start, its last failure, and how each result file was made.
NOTES = "compare.json"
DEVICE_KEYS = ("device_target", "device_id", "strict_device", "threads")
DIVERGED = "NaN"  # in the message of a training whose loss ran away
Chosen = dict[str, Settings]  # by row


class Pending(Exception):
    """The work is not done yet, and this call is not to do it."""


class Changed(FairtellError):
    """A folder holds a run with other settings or data than the experiment now asks for."""


@dataclass(frozen=True)
class Job:
    label: str
    folder: Path  # <data set>/<row>/<run>
    config: Config
    start: Path | None = None  # the run that it fine-tunes


class Store:
    def __init__(self, overwrite: bool = False) -> None:
        self.overwrite = overwrite
        self.working = False  # whether missing work is done, or only reported
        self._tried: set[Path] = set()
        self._data: dict[tuple[Any, ...], set[str]] = {}

    def data(self, config: Config) -> set[str]:
        """Its fingerprints, of today and of format 1."""
        key = tuple(getattr(config, key) for key in ("dataset_path", *DATA_KEYS))
        if key not in self._data:
            data = obtain(config)
            examples = replace(data, stored_reviews=None, stored_claims=None)
            self._data[key] = {data.fingerprint, examples.fingerprint}
        return self._data[key]

    def trained(self, job: Job) -> Run:
        """A finished training with the job's settings. Rows that train alike share it."""
        folder, record = self._find(job)
        if record and record["finished"]:
            return read_run(folder)
        stale = not record and (folder / RECORD).exists()
        if stale and not (self.overwrite and self.working):
            raise Changed(f"{self._change(job, folder)}. Add --overwrite true to train changed runs again")
        with self._step(job, folder, "train"):
            if record:
                flags = _flags(job, *DEVICE_KEYS, "tensorboard", "quality") | {"resume": True}
            else:
                flags = _flags(job, *sorted(job.config.given - {"config_path", *EVAL_KEYS}))
                flags |= {"overwrite": self.overwrite} | ({"init_ckpt": job.start} if job.start else {})
                if stale:  # first, so that a kill cannot leave the old run beside the new notes
                    (folder / RECORD).unlink()
                write_json(folder / NOTES, {"start": _weights(job.start)})
            processes.call("train", flags | {"output_path": folder})
        return read_run(folder)

    def scored(self, job: Job, run: Run) -> Output:
        scores, decoding = _scores_folder(job.config, run), job.config.decoding_settings()
        flags = decoding | _flags(job, "split", *job.config.given & {*EVAL_KEYS})
        self._make(job, run.folder, "eval", flags, [scores / METRICS, scores / PREDICTIONS])
        return outputs.read_scored(run, scores, decoding)

    def audited(self, job: Job, run: Run, flags: dict[str, Any], apart: bool) -> dict[str, Any] | None:
        """`apart` keeps the findings from those of a row that shares the run and has other flags."""
        place = _scores_folder(job.config, run) / (f"audit-{digest(sorted(flags.items()))}" if apart else "")
        self._make(job, run.folder, "audit", _flags(job, *DECODING_KEYS, "split") | flags, [place / FAIRNESS])
        return outputs.read_fairness(place)

    def _make(self, job: Job, folder: Path, command: str, flags: dict[str, Any], files: list[Path]) -> None:
        """Run the command unless its files are what these flags made of these weights, untouched since."""

        def stamp() -> str:
            return digest(sorted(flags.items()), _weights(folder), [f.is_file() and sha256(f) for f in files])

        name = files[0].relative_to(folder).as_posix()
        if _notes(folder).get(name) != stamp():
            with self._step(job, folder, command, name):
                # The model is named again, as it may be a plug-in.
                device = _flags(job, *DEVICE_KEYS, "model")
                processes.call(command, {"ckpt": folder, "output_path": files[0].parent} | device | flags)
                write_json(folder / NOTES, _notes(folder) | {name: stamp()})

    @contextmanager
    def _step(self, job: Job, folder: Path, command: str, name: str = "training") -> Iterator[None]:
        """Try a step once per call, keep its failure for later reports, and leave a busy folder alone."""
        key = f"failure of {name}"
        if not self.working or folder / name in self._tried:
            failure = _notes(folder).get(key)
            raise FairtellError(failure) if failure else Pending()
        make_folder(folder)
        try:
            with FileLock(folder / ".compare.lock", timeout=0):
                with FileLock(folder / ".lock", timeout=0):  # a training may outlive a killed compare
                    self._tried.add(folder / name)
                logger.info(f"{job.label}: {command} in {folder}")
                write_json(folder / NOTES, _notes(folder) | {key: None})
                try:
                    yield
                except FairtellError as error:
                    if not isinstance(error, Interrupted):
                        write_json(folder / NOTES, _notes(folder) | {key: str(error)})
                    raise
        except Timeout:
            logger.info(f"{job.label}: another process is at work in {folder}")
            raise Pending() from None

    def _find(self, job: Job) -> tuple[Path, dict[str, Any] | None]:
        """The job's own folder, or another row's with the same training; a finished one comes first."""
        folders = sorted(record.parent for record in job.folder.parent.parent.glob(f"*/*/{RECORD}"))
        folders.sort(key=lambda folder: folder != job.folder)
        found = [(folder, read_record(folder)) for folder in folders if not self._change(job, folder)]
        return max(found, key=lambda match: match[1]["finished"]) if found else (job.folder, None)

    def _change(self, job: Job, folder: Path) -> str:
        """Why the run in the folder is not the job's; empty if it is."""
        try:
            record = read_record(folder)
        except FairtellError as error:
            return str(error)
        saved, wanted = defaults() | record["config"], RETIRED | job.config.values()
        if keys := outputs.differences(saved, wanted):
            changes = ", ".join(f"--{key} {saved[key]} (now {wanted[key]})" for key in keys)
            return f"its run was trained with {changes}"
        if not job.start and record["data"] not in self.data(job.config):
            return "its run was trained on other data"
        if _notes(folder).get("start") != _weights(job.start):
            return "its run was started from another model"
        return ""


def _flags(job: Job, *keys: str) -> dict[str, Any]:
    return {key: getattr(job.config, key) for key in keys}


def _scores_folder(config: Config, run: Run) -> Path:
    """Another split or decoding than the training's gets a subfolder."""
    decoding = config.decoding_settings()
    own = config.split == "test" and decoding == run.config.decoding_settings()
    return run.folder if own else run.folder / f"{config.split}-{config.decoding}-{digest(decoding)}"


def _weights(folder: Path | None) -> str | None:
    return sha256(folder / BEST) if folder else None


def _notes(folder: Path) -> dict[str, Any]:
    with suppress(FairtellError):  # without them, results are only made again
        if isinstance(notes := read_json(folder / NOTES), dict):
            return notes
    return {}


@dataclass
class Outcome:
    runs: dict[str, Rows] = field(default_factory=dict)  # by data set
    trials: dict[tuple[str, str, int], Line] = field(default_factory=dict)  # by data set, row and point
    failures: dict[str, str] = field(default_factory=dict)  # by the run's label
    pending: list[str] = field(default_factory=list)


class Runner:
    def __init__(self, plan: Experiment, folder: Path, overwrite: bool = False) -> None:
        self.plan, self.folder, self.store, self.outcome = plan, folder / "runs", Store(overwrite), Outcome()

    def work(self, runs: list[tuple[str, str, int]]) -> None:
        if not runs:
            raise FairtellError("none of these rows runs on these data sets. Change --rows or --datasets")
        for dataset, row, _ in runs:  # bad data stops us before hours pass
            self.store.data(self.plan.config(dataset, row, {}))
        self.store.working = True
        for folder in (self.folder.parent, self.folder):  # as parents of a run, they would be open to all
            make_folder(folder)
        for done, run in enumerate(runs, 1):
            logger.info(f"[{done}/{len(runs)}] {(label := self._label(*run))}")
            self._attempt(*run)
            if label in self.outcome.failures:
                logger.warning(f"{label}: {self.outcome.failures[label]}")

    def gather(self) -> Outcome:
        """What the folder holds of the whole experiment, whatever this call has worked on."""
        self.store.working, self.outcome = False, Outcome()
        for run in self.plan.runs():
            self._attempt(*run)
        return self.outcome

    def _label(self, dataset: str, row: str, repeat: int) -> str:
        return f"{row} on {dataset}" + (f" (seed {repeat + 1})" if self.plan.rows[row].seeds > 1 else "")

    def _attempt(self, dataset: str, row: str, repeat: int) -> None:
        try:
            job = self._job(dataset, row, self._chosen(dataset, row), repeat)
            scored = self.store.scored(job, self.store.trained(job))
            self.outcome.runs.setdefault(dataset, {}).setdefault(row, []).append(scored)
            if (audit := self.plan.rows[row].audit) is not None and scored.writes:
                usual = next(one.audit for one in self.plan.rows.values() if one.audit is not None)
                scored.fairness = self.store.audited(job, scored.run, audit, apart=audit != usual)
        except Interrupted:
            raise
        except FairtellError as error:
            self.outcome.failures[self._label(dataset, row, repeat)] = str(error)
        except Pending:
            self.outcome.pending.append(self._label(dataset, row, repeat))

    def _job(self, dataset: str, row: str, chosen: Chosen, repeat: int) -> Job:
        config, point, start = self.plan.config(dataset, row, chosen, repeat), chosen.get(row, {}), None
        name = "-".join([f"seed{config.seed}", *(slug(f"{key}{value}") for key, value in point.items())])
        if earlier := self.plan.rows[row].start_from:
            start = self.store.trained(self._job(dataset, earlier, chosen, repeat)).folder
        label = f"{self._label(dataset, row, repeat)} {describe(point)}".strip()
        return Job(label, self.folder / slug(dataset) / slug(row) / name, config, start)

    def _chosen(self, dataset: str, row: str) -> Chosen:
        chosen: Chosen = {}
        for member in self.plan.ancestors(row):
            if self.plan.grid(dataset, member):
                chosen[member] = self._search(dataset, member, chosen)
        return chosen

    def _search(self, dataset: str, row: str, chosen: Chosen) -> Settings:
        """On the first seed. Nothing is chosen until every point has finished or diverged."""
        config, losses, waiting, cause = self.plan.config(dataset, row, chosen), {}, False, ""
        by = "mse" if config.model in RATING_MODELS else self.plan.rows[row].search_by
        points = grid_points(self.plan.grid(dataset, row), config)
        for at, point in enumerate(points):
            job = self._job(dataset, row, chosen | {row: point}, 0)
            try:
                run = self.store.trained(job)
            except (Interrupted, Changed):
                raise
            except Pending:
                waiting = True
            except FairtellError as error:
                # A kill or a full disk says nothing against the point, which might have been the best.
                if DIVERGED not in (cause := str(error)):
                    raise FairtellError(f"{describe(point)}: {cause}") from None
            else:
                if not (history := run.history()):
                    raise FairtellError(f"{run.folder} has lost the epochs to search by. Remove it")
                losses[at] = validation_loss(history, job.config, by)
        if waiting:
            raise Pending()
        if not losses:
            raise FairtellError(f"no point of the search of {row} finished. The last: {cause}")
        best = min(losses, key=losses.__getitem__)
        for at, point in enumerate(points):
            loss = Number(losses[at], digits=4, bold=at == best) if at in losses else None
            verdict = "chosen" * (at == best) if loss else "failed"
            trial = {"Data": dataset, "Row": row, "Settings": describe(point), "Criterion": CRITERIA[by]}
            self.outcome.trials[dataset, row, at] = {**trial, "Validation loss": loss, "Outcome": verdict}
        return points[best]


def validation_loss(history: History, config: Config, by: str) -> float:
    """The loss of the epochs that training kept, which need not be the lowest ever logged."""
    epochs = [record["valid"] for record in history]
    if "mse" not in epochs[0]:  # a log without ratings
        if by == "mse":
            raise FairtellError("search_by mse needs ratings, and the data has none")
        epochs = [valid | {"mse": 0.0} for valid in epochs]
    if config.select_by == "sum":
        epochs = [min(epochs, key=lambda valid: valid["mse"] + valid.get("text_loss", 0.0))]
    mse = min(valid["mse"] for valid in epochs)
    if by == "mse":
        return mse
    perplexity = min(valid["perplexity"] for valid in epochs)
    return mse + math.log(perplexity) if by == "sum" else perplexity
