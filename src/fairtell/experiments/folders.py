"""From run folders on the command line to named rows."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from fairtell.errors import FairtellError
from fairtell.experiments import finished, processes
from fairtell.experiments.corpus import MODEL_FREE_ROWS
from fairtell.experiments.finished import FAIRNESS, METRICS, PREDICTIONS, RECORD, ScoredRun, differences
from fairtell.experiments.options import Pair
from fairtell.report.one_run import model_name

logger = logging.getLogger("fairtell")

Rows = dict[str, list[ScoredRun]]


def report_folder(name: str) -> Path:
    folder = Path(name).expanduser()
    if folder.exists() and not folder.is_dir():
        raise FairtellError(f"--output_path {folder} is a file. Name a folder")
    if (folder / RECORD).exists():
        raise FairtellError(f"--output_path {folder} is a run's folder, with its own report. Name another")
    return folder


def read_rows(arguments: Sequence[str], device: Mapping[str, str]) -> Rows:
    """Each argument is RUN or NAME=RUN. Runs that differ in their seed alone make one row."""
    named = dict(map(_folder_and_name, arguments))
    if len({folder.resolve() for folder in named}) < len(arguments):
        raise FairtellError("a run folder is named twice. Give each once")
    for folder in named:
        finished.read_record(folder)  # every name is checked before anything slow starts
    groups: list[tuple[str, list[ScoredRun]]] = []
    for folder, name in named.items():
        if not (folder / METRICS).is_file() or not (folder / PREDICTIONS).is_file():
            logger.info(f"Evaluating {folder}")
            processes.call("eval", {"ckpt": folder, **device})
        run = _with_audit(finished.read_scored(folder))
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
        rows[str(runs[0].folder) if clashes else name] = runs
    return rows


def _with_audit(run: ScoredRun) -> ScoredRun:
    """Gaps stand beside scores only if both are of the same weights and rows."""
    found, scored = finished.read_fairness(run.folder), run.metrics["about"]
    audited = found.get("about", {}) if found else {}
    for key in ("run", "checkpoint", "split"):
        if key in audited and key in scored and audited[key] != scored[key]:
            logger.warning(
                f"{run.folder / FAIRNESS} is left out: its {key} is {audited[key]}, and that of {METRICS} "
                f"is {scored[key]}. Run `fairtell audit` again"
            )
            return run
    return replace(run, fairness=found)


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


def _folder_and_name(argument: str) -> tuple[Path, str]:
    name, equals, rest = argument.partition("=")
    if not equals or os.path.exists(argument):
        name, rest = "", argument
    path = Path(rest).expanduser()
    if path.suffix in (".yaml", ".yml") and not path.is_dir():
        raise FairtellError(f"{path} is no run folder. For an experiment, write --config_path {path}")
    return (path.parent if path.name == "best.ckpt" else path), name


def _is_another_seed(run: ScoredRun, runs: list[ScoredRun]) -> bool:
    return all(
        differences(run.settings, other.settings) == ["seed"]
        and (run.decoding, run.record["data"]) == (other.decoding, other.record["data"])
        for other in runs
    )


def _name(runs: list[ScoredRun]) -> str:
    folders = [run.folder.resolve() for run in runs]
    if all(re.match(r"seed\d", folder.name) for folder in folders):  # as an experiment lays them out
        return folders[0].parent.name
    if len(runs) == 1:
        return folders[0].name
    shared = os.path.commonprefix([folder.name for folder in folders])  # noqa: RUF071 (names, not paths)
    return re.sub(r"([-_. ]+(seed|s)?[-_]?\d*|seed\d*)$", "", shared) or model_name(runs[0].settings)
