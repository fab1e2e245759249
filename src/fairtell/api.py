"""The Python interface: each call builds the settings of a command, and runs that command's job.

The jobs import MindSpore, so they are imported only once the device is chosen.
"""

from __future__ import annotations

import csv
import io
import logging
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from itertools import chain, count
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from fairtell.cli.commands import ASKING_KEYS, COMMANDS, Command, configure
from fairtell.config import Config
from fairtell.config.loading import typed_settings
from fairtell.devices.runtime import before_running, start
from fairtell.errors import FairtellError
from fairtell.reading.tables import cell_text
from fairtell.serving.explainer import Explainer

Reviews: TypeAlias = pd.DataFrame | str | PathLike[str] | None
Id = str | int

# What `train` and `load` were given that also holds for later calls on their run.
_KEPT_KEYS = (
    "device_target",
    "device_id",
    "strict_device",
    "threads",
    "workers",
    "dask_scheduler",
    "model",
    "quality",
)
_CALLS = {name: COMMANDS[name] for name in ("eval", "export", "update")}
_CALLS["explainer"] = Command("", "", "ckpt", ASKING_KEYS)
_CALLS["load"] = Command("", "", more=tuple(key for call in _CALLS.values() for key in call.keys))


def train(reviews: Reviews = None, **settings: Any) -> Run:
    """Train on a data frame, a review file, or with neither the synthetic sample.

    `settings` are the flags of `fairtell train`. Without `output_path`, each call gets a new folder.
    """
    frame, settings = _source(reviews, settings)
    with _job("train", settings) as config:
        from fairtell.storage.run_folder import output_folder
        from fairtell.training import run_train

        named = config if frame is None else replace(config, dataset_path="frame")
        folder = run_train(_with_folder(config, output_folder(named)), frame)
    return Run(folder, _kept(config))


def load(folder: str | PathLike[str], **settings: Any) -> Run:
    """Open a run folder. `settings` hold for each call that takes them; your own backbone needs `model`."""
    with _job("load", settings | {"ckpt": fspath(folder)}) as config:
        from fairtell.storage.runs import open_run

        run = open_run(config.ckpt, config)
    return Run(run.folder, typed_settings(_named(settings), "ckpt") | {"ckpt": run.weights_path.absolute()})


class Run:
    """A trained model in its `folder`. Bad input raises `FairtellError`."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        self.folder = folder.absolute()
        self._settings = {"ckpt": self.folder} | settings

    def __repr__(self) -> str:
        return f"<fairtell run in {self.folder}>"

    def _job(self, name: str, settings: dict[str, Any]) -> AbstractContextManager[Config]:
        call = _CALLS[name]
        # A held setting is no mistake in a call that has no use for it.
        idle = {
            key
            for needed, keys in call.only_with.items()
            for key in keys
            if needed not in self._settings | settings
        }
        held = {
            key: value for key, value in self._settings.items() if key in {"config_path", *call.listed} - idle
        }
        return _job(name, held | settings)

    def evaluate(self, reviews: Reviews = None, **settings: Any) -> dict[str, Any]:
        """The content of `metrics.json`, for the run's test reviews or for the new `reviews`."""
        frame, settings = _source(reviews, settings)
        with self._job("eval", settings) as config:
            from fairtell.evaluation.job import score_run

            return score_run(config, frame)[0]

    def export(self, name: str | PathLike[str] = "", **settings: Any) -> Path:
        """Write NAME.mindir and NAME.json, by default in the run's folder. Returns the path of the first."""
        with self._job("export", {"file_name": fspath(name)} | settings) as config:
            from fairtell.serving.export import export_run

            return export_run(config)

    def update(
        self,
        reviews: Reviews = None,
        *,
        remove_users: Iterable[Id] | str | PathLike[str] = "",
        remove_reviews: Iterable[tuple[Id, Id]] | pd.DataFrame | str | PathLike[str] = "",
        **settings: Any,
    ) -> Run:
        """A new run with `reviews` added, and those of some users or (user, item) pairs removed."""
        frame, settings = _source(reviews, settings)
        if isinstance(remove_reviews, pd.DataFrame):
            if not {"user", "item"} <= set(remove_reviews):
                raise FairtellError("remove_reviews needs the columns user and item")
            remove_reviews = zip(remove_reviews["user"], remove_reviews["item"], strict=True)
        removals = {"remove_users": _as_flag(remove_users), "remove_reviews": _as_flag(remove_reviews)}
        with self._job("update", removals | settings) as config:
            from fairtell.training.update import default_folder, run_update

            folder = run_update(_with_folder(config, default_folder(self.folder)), frame)
        return Run(folder, _kept(config))

    def explainer(self, **settings: Any) -> Explainer:
        """Answers from the run as it is. `settings` are those of `Explainer.load`, and decoding's."""
        with self._job("explainer", settings) as config:
            from fairtell.serving.loading import load_answerer

            return Explainer(load_answerer(config))


def _source(reviews: Reviews, settings: dict[str, Any]) -> tuple[pd.DataFrame | None, dict[str, Any]]:
    if reviews is not None and "dataset_path" in settings:
        raise FairtellError("the reviews are given twice: leave out dataset_path")
    if reviews is None or isinstance(reviews, pd.DataFrame):
        return reviews, settings
    if not isinstance(reviews, str | PathLike):
        raise FairtellError(f"reviews must be a pandas DataFrame or a path, not a {type(reviews).__name__}")
    return None, settings | {"dataset_path": fspath(reviews)}


def _as_flag(names: Any) -> str:
    if isinstance(names, str | PathLike):
        return fspath(names)
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(
        ":".join(map(cell_text, name)) if isinstance(name, tuple | list) else cell_text(name)
        for name in (names if isinstance(names, Iterable) else [names])
    )
    return line.getvalue().strip()


def _with_folder(config: Config, usual: Path) -> Config:
    """A cell that is run again must neither fail nor replace what it made before."""
    if not (config.output_path or config.resume or config.overwrite):
        numbered = (usual.with_name(f"{usual.name}-{number}") for number in count(2))
        usual = next(folder for folder in chain([usual], numbered) if not folder.exists())
    return replace(config, output_path=config.output_path or str(usual))


def _kept(config: Config) -> dict[str, Any]:
    kept = {key: getattr(config, key) for key in config.given.intersection(_KEPT_KEYS)}
    if ".py:" in kept.get("model", ""):  # a notebook may change its folder
        kept["model"] = Path(kept["model"]).absolute()
    return kept


def _named(settings: dict[str, Any]) -> dict[str, Any]:
    if isinstance(backbone := settings.get("model"), type):
        return settings | {"model": f"{backbone.__module__}:{backbone.__name__}"}
    return settings


@contextmanager
def _job(name: str, settings: dict[str, Any]) -> Iterator[Config]:
    """What the command line does around a job. Messages are shown unless the caller has set up logging."""
    config = configure(name, _named(settings), _CALLS.get(name))
    if name not in ("load", "explainer"):
        before_running()
    logger = logging.getLogger("fairtell")
    with ExitStack() as undo:
        if not logger.hasHandlers():
            logger.addHandler(handler := logging.StreamHandler())
            undo.callback(logger.removeHandler, handler)
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logger.level or logging.INFO)
        if "ipykernel" in sys.modules and threading.current_thread() is threading.main_thread():
            # MindSpore passes an interrupt on as SIGTERM, which would end the kernel.
            previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
            undo.callback(signal.signal, signal.SIGTERM, previous or signal.SIG_DFL)
        yield start(config)
