"""An experiment's runs on disk: finding one by its settings, and doing what it still lacks."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fairtell.config import DATA_KEYS, Config
from fairtell.config.former import former_settings
from fairtell.data.prepared import STATS, is_prepared
from fairtell.data.preparing import obtain
from fairtell.errors import FairtellError, Interrupted
from fairtell.experiments import finished, processes
from fairtell.experiments.finished import (
    FAIRNESS,
    METRICS,
    PREDICTIONS,
    RECORD,
    ScoredRun,
    read_record,
)
from fairtell.experiments.options import digest
from fairtell.files import make_folder, read_json, sha256, write_json

logger = logging.getLogger("fairtell")

# In a run's folder: its start, its last failure, and how each result file was made.
# In a data set's folder: the former settings that it keeps.
NOTES = "compare.json"
DEVICE_KEYS = ("device_target", "device_id", "strict_device", "threads")
EVAL_KEYS = ("split", "nli_model", "nli_rows")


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
        self._data: dict[tuple[Any, ...], tuple[set[str], int]] = {}

    def data(self, config: Config) -> tuple[set[str], int]:
        """Its fingerprints, of today and of format 1, and the number of rows in its source."""
        key = tuple(getattr(config, key) for key in ("dataset_path", *DATA_KEYS))
        if key not in self._data:
            data = obtain(config)
            examples = replace(data, stored_reviews=None, stored_claims=None)
            self._data[key] = {data.fingerprint, examples.fingerprint}, data.stats.get("rows_read", 0)
        return self._data[key]

    def as_begun(self, config: Config, folder: Path) -> Config:
        """Runs of an older format are joined by runs like them: with the defaults and data of then."""
        changes: dict[str, Any] = {}
        noted = former = _notes(folder).get("former", {})
        for run, record in _records(folder):
            former = former | former_settings(record)
            if record["format_version"] > 1:
                continue
            fingerprints, rows = self.data(config)
            # Reading and extraction have changed, so the same file no longer gives the same examples.
            if (
                record["data"] not in fingerprints
                and not (self.overwrite or is_prepared(config.dataset_path or folder))
                and all(record["config"][key] == getattr(config, key) for key in ("dataset_path", *DATA_KEYS))
                and read_json(run / "data" / STATS).get("rows_read") == rows
            ):
                changes.setdefault("dataset_path", str(run / "data"))
        if self.working and former != noted:  # --overwrite may replace the last of the older runs
            write_json(folder / NOTES, {"former": former})
        changes |= {key: value for key, value in former.items() if key not in config.given}
        return replace(config, **changes, given=config.given | set(changes))

    def trained(self, job: Job) -> Path:
        """A finished training with the job's settings. Rows that train alike share it."""
        folder, record = self._find(job)
        if record and record["finished"]:
            return folder
        stale = not record and (folder / RECORD).exists()
        if stale and not (self.overwrite and self.working):
            raise Changed(f"{self._change(job, folder)}. Add --overwrite true to train changed runs again")
        with self._step(job, folder, "train"):
            config = job.config
            if record:
                flags = {key: getattr(config, key) for key in DEVICE_KEYS} | {"resume": True}
            else:
                flags = {
                    key: getattr(config, key) for key in sorted(config.given - {"config_path", *EVAL_KEYS})
                }
                flags["overwrite"] = stale or self.overwrite
                flags |= {"init_ckpt": job.start} if job.start else {}
                if stale:  # first, so that a kill cannot leave the old run beside the new notes
                    (folder / RECORD).unlink()
                write_json(folder / NOTES, {"start": _weights(job.start)})
            processes.call("train", flags | {"output_path": folder})
        return folder

    def scored(self, job: Job, folder: Path) -> ScoredRun:
        scores, decoding = _scoring(job.config, folder)
        flags = decoding | {
            key: getattr(job.config, key) for key in job.config.given & {*EVAL_KEYS} | {"split"}
        }
        self._make(job, folder, "eval", flags, [scores / METRICS, scores / PREDICTIONS])
        return finished.read_scored(folder, scores, decoding)

    def audited(self, job: Job, folder: Path, flags: dict[str, Any], apart: bool) -> dict[str, Any] | None:
        """`apart` keeps the findings from those of a row that shares the run and has other flags."""
        place, decoding = _scoring(job.config, folder)
        place = place / f"audit-{digest(sorted(flags.items()))}" if apart else place
        self._make(job, folder, "audit", decoding | {"split": job.config.split} | flags, [place / FAIRNESS])
        return finished.read_fairness(place)

    def _make(self, job: Job, folder: Path, command: str, flags: dict[str, Any], files: list[Path]) -> None:
        """Run the command unless its files are what these flags made of these weights, untouched since."""

        def stamp() -> str:
            return digest(sorted(flags.items()), _weights(folder), [f.is_file() and sha256(f) for f in files])

        name = files[0].relative_to(folder).as_posix()
        if _notes(folder).get(name) != stamp():
            with self._step(job, folder, command, name):
                device = {
                    key: getattr(job.config, key) for key in (*DEVICE_KEYS, "model")
                }  # it may be a plug-in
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
        runs = sorted(_records(job.folder.parent.parent), key=lambda run: run[0] != job.folder)
        found = [(folder, record) for folder, record in runs if not self._change(job, folder)]
        return max(found, key=lambda match: match[1]["finished"]) if found else (job.folder, None)

    def _change(self, job: Job, folder: Path) -> str:
        """Why the run in the folder is not the job's; empty if it is."""
        try:
            record = read_record(folder)
        except FairtellError as error:
            return str(error)
        saved, wanted = record["config"], job.config.values()
        if keys := finished.differences(saved, wanted):
            changes = ", ".join(f"--{key} {saved[key]} (now {wanted[key]})" for key in keys)
            return f"its run was trained with {changes}"
        if not job.start and record["data"] not in self.data(job.config)[0]:
            return "its run was trained on other data"
        if _notes(folder).get("start") != _weights(job.start):
            return "its run was started from another model"
        return ""


def _records(dataset: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    for path in sorted(dataset.glob(f"*/*/{RECORD}")):
        with suppress(FairtellError):  # a damaged run is reported by its own row
            yield path.parent, read_record(path.parent)


def _scoring(config: Config, folder: Path) -> tuple[Path, dict[str, Any]]:
    """Where scores go, and their decoding. Another split or decoding than the training's gets a subfolder."""
    saved, decoding = read_record(folder)["config"], config.decoding_settings()
    decoding["shortlist"] = decoding.pop("shortlist")  # stored folders are named by this order
    own = config.split == "test" and all(saved[key] == value for key, value in decoding.items())
    return folder if own else folder / f"{config.split}-{config.decoding}-{digest(decoding)}", decoding


def _weights(folder: Path | None) -> str | None:
    return sha256(folder / "best.ckpt") if folder else None


def _notes(folder: Path) -> dict[str, Any]:
    with suppress(FairtellError):  # without them, results are only made again
        if isinstance(notes := read_json(folder / NOTES), dict):
            return notes
    return {}
