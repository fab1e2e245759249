"""The Python interface. People's code depends on it, so it only ever grows.

Each call on a `Run` builds the settings of a command, and runs that command's job.
The jobs import MindSpore, so they are imported only once the device is chosen.
"""

from __future__ import annotations

import csv
import io
import logging
import signal
import sys
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from itertools import chain, count
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from fairtell.cli.commands import ASKING_KEYS, COMMANDS, DEVICE_KEYS, WORKER_KEYS, Command, configure
from fairtell.cli.idle import ANSWERING
from fairtell.config import Config, make_config
from fairtell.config.values import typed_settings
from fairtell.devices.runtime import before_running, start
from fairtell.errors import BadField, FairtellError
from fairtell.reading.tables import cell_text
from fairtell.serving import lists
from fairtell.serving.questions import each_row
from fairtell.serving.schema import (
    Answer,
    Attribute,
    Description,
    Item,
    Like,
    Query,
    Results,
    Similar,
    is_listing,
)

if TYPE_CHECKING:
    from fairtell.serving.answers import Answerer

Reviews: TypeAlias = pd.DataFrame | str | PathLike[str] | None
Id = str | int
Ids = Iterable[Id] | None

# What `train` and `load` were given that also holds for later calls on their run.
_KEPT_KEYS = (*DEVICE_KEYS, *WORKER_KEYS, "model", "quality")
_CALLS = {name: COMMANDS[name] for name in ("eval", "export", "update")}
_CALLS["explainer"] = Command("", "", "ckpt", ASKING_KEYS, needs=ANSWERING)
_CALLS["load"] = Command("", "", more=tuple(key for call in _CALLS.values() for key in call.keys))


def train(reviews: Reviews = None, **settings: Any) -> Run:
    """Train on a data frame, a review file, or with neither the synthetic sample.

    `settings` are the flags of `fairtell train`. Without `output_path`, each call gets a new folder.
    """
    frame, settings = _source(reviews, settings)
    with _job("train", settings) as config:
        from fairtell.storage.run_folder import output_folder
        from fairtell.training import run_train

        if frame is not None and "sample_reviews" in settings:
            raise FairtellError("sample_reviews has no effect beside a data frame. Leave it out")
        named = config if frame is None else replace(config, dataset_path="frame")
        folder = run_train(_with_folder(config, output_folder(named)), frame)
    return Run(folder, _kept(config))


def load(folder: str | PathLike[str], **settings: Any) -> Run:
    """Open a run folder. `settings` hold for each call that takes them; your own backbone needs `model`."""
    with _job("load", settings | {"ckpt": fspath(folder)}) as config:
        from fairtell.storage.runs import open_run

        run = open_run(config.ckpt, config)
    held = typed_settings(_named(settings), "ckpt") | ({} if config.quotes else {"quotes": False})
    return Run(run.folder, held | {"ckpt": run.weights_path.absolute()})


class Run:
    """A trained model in its `folder`. Bad input raises `FairtellError`."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        self.folder = folder.absolute()
        self._settings = {"ckpt": self.folder} | settings

    def __repr__(self) -> str:
        return f"<fairtell run in {self.folder}>"

    def _job(self, name: str, settings: dict[str, Any]) -> AbstractContextManager[Config]:
        taken = {"config_path", *_CALLS[name].listed} - settings.keys()
        held = {key: value for key, value in self._settings.items() if key in taken}
        return _job(name, held | settings, held)

    def evaluate(self, reviews: Reviews = None, **settings: Any) -> dict[str, Any]:
        """The content of `metrics.json`, for the run's test reviews or for the new `reviews`."""
        frame, settings = _source(reviews, settings)
        with self._job("eval", settings) as config:
            from fairtell.evaluation.job import score_run

            return score_run(config, frame)[0]

    def export(self, name: str | PathLike[str] = "", **settings: Any) -> Path:
        """Write NAME.mindir and NAME.json, by default in the run's folder. Returns the path of the first."""
        with self._job("export", ({"file_name": name} if name else {}) | settings) as config:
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
        removals = {key: names for key, names in removals.items() if names}
        with self._job("update", removals | settings) as config:
            from fairtell.training.update import default_folder, run_update

            folder = run_update(_with_folder(config, default_folder(self.folder)), frame)
        return Run(folder, _kept(config) | ({} if self._settings.get("quotes", True) else {"quotes": False}))

    def explainer(self, **settings: Any) -> Explainer:
        """Answers from the run as it is. `settings` are those of `Explainer.load`, and decoding's."""
        with self._job("explainer", settings) as config:
            from fairtell.serving.loading import load_answerer

            return Explainer(load_answerer(config))


class Explainer:
    """Ratings and sentences from a trained model. Make one with `Explainer.load`.

    An answer is a dict. `text` is the sentence to show, `support` and `evidence` say who says so, and
    `reason` says why there is none. docs/serving.md lists every key. Bad input raises `FairtellError`.
    """

    def __init__(self, answerer: Answerer) -> None:
        self._answerer = answerer

    @classmethod
    def load(
        cls,
        path: str | PathLike[str],
        *,
        device_target: str = "CPU",
        grounding: str | None = None,
        quotes: bool | None = None,
        suppress_path: str | PathLike[str] | None = None,
    ) -> Explainer:
        """Open a run folder, a checkpoint in one, or an exported X.mindir with its X.json.

        `suppress_path` is a table of items and features to hide. It is read again whenever it changes.
        """
        hidden = suppress_path and fspath(suppress_path)
        options = {"grounding": grounding, "quotes": quotes, "suppress_path": hidden}
        chosen = {key: value for key, value in options.items() if value is not None}
        config = start(make_config(ckpt=fspath(path), device_target=device_target, **chosen))
        from fairtell.serving.loading import load_answerer

        return cls(load_answerer(config))

    def explain(self, user: Id, item: Id, feature: str | None = None, attribute: Attribute = None) -> Answer:
        """Without a `feature`, the item's best reason for this user is given.

        `attribute` is for a model that reads protected attributes: a value, "name=value", or a mapping.
        """
        return self._answerer.explain([self._answerer.reader.question(user, item, feature, attribute)])[0]

    def explain_many(self, rows: Iterable[Mapping[str, Any]] | pd.DataFrame) -> list[Answer]:
        """One answer for each row, in order. A row's keys are the arguments of `explain`."""
        records = rows.to_dict("records") if isinstance(rows, pd.DataFrame) else rows
        return self._answerer.explain(each_row(self._answerer.reader.row, enumerate(records)))

    def recommend(
        self,
        user: Id | None = None,
        k: int = 10,
        attribute: Attribute = None,
        *,
        history: Ids = None,
        query: str | None = None,
        where: Mapping[str, Any] | None = None,
        feature: str | None = None,
        items: Ids = None,
        exclude: Ids = None,
        long_tail: float = 0.0,
    ) -> Results[Answer]:
        """The `k` best new items for a `user`, for a visitor with a `history` of items, or for anyone.

        With a `query` ("quiet, near the beach") or a `feature`, the items are those whose reviewers say so.
        `where` filters on the catalogue's columns, `items` ranks only those, and `exclude` leaves some out.
        `long_tail`, from 0 to 1, trades accuracy for rarely reviewed items. A short list has a `reason`.
        """
        asked = {"user": user, "history": history, "attribute": attribute, "k": k, "long_tail": long_tail}
        narrowed = {"query": query, "where": where, "feature": feature, "items": items, "exclude": exclude}
        return self._answerer.recommend(Query.of(asked | narrowed))

    def recommend_many(self, users: Ids = None, k: int = 10, **options: Any) -> pd.DataFrame:
        """The lists of `users`, or of all, with a row for each item. `options` are those of `recommend`."""
        if "user" in options or not (users is None or is_listing(users)):
            raise BadField("users", "must be a list of user ids")
        query = Query.of(options | {"k": k})
        found = self._answerer.lists(self._answerer.persons(query, users), query)
        return pd.concat(lists.recommendations(found), ignore_index=True)

    def similar(self, item: Id, k: int = 10, **options: Any) -> Results[Similar]:
        """The `k` items most like `item`, each with the praise that is `shared`, and what sets it `apart`.

        `options` are `query`, `where`, `items` and `exclude`, as in `recommend`.
        """
        return self._answerer.similar(Like.of(options | {"item": item, "k": k}))

    def describe(self, item: Id, k: int = 10) -> Description:
        """Up to `k` `pros` and `k` `cons` of an item, each with its count of reviewers and its quotes."""
        return self._answerer.describe(Item.of({"item": item, "k": k}))

    def describe_many(self, items: Ids = None, k: int = 10) -> pd.DataFrame:
        """The pros and cons of `items`, or of all, with a row for each."""
        return pd.concat(lists.pros_and_cons(self._answerer.descriptions(items, k)), ignore_index=True)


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
def _job(name: str, settings: dict[str, Any], held: Collection[str] = ()) -> Iterator[Config]:
    """What the command line does around a job. Messages are shown unless the caller has set up logging."""
    config = configure(name, _named(settings), _CALLS.get(name), held)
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
