"""A run folder: the settings, catalog, data and checkpoints of one training. It can be moved whole."""

import hashlib
import json
import logging
import subprocess
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from fairtell import __version__
from fairtell.config import CALL_KEYS, OVERRIDABLE_KEYS, Config, make_config
from fairtell.config.former import FORMAT_2_SETTINGS, RETIRED, RUN_FORMAT, former_settings
from fairtell.config.loading import HOME
from fairtell.config.schema import check_together
from fairtell.config.settings.training import RATING_MODELS
from fairtell.data.catalog import Catalog
from fairtell.data.prepared import Prepared, is_prepared, load_prepared, save_prepared
from fairtell.errors import FairtellError
from fairtell.evidence.points import Evidence
from fairtell.files import check_version, read_json, sha256, write_json
from fairtell.ranking import Ranker
from fairtell.ranking.shop import Shop

if TYPE_CHECKING:  # MindSpore is imported only for the weights, as `compare` reads runs without it
    from fairtell.models.raters import BiasedRating
    from fairtell.models.recommender import Recommender

logger = logging.getLogger("fairtell")

RECORD, CATALOG, DATA = "run.json", "catalog.json", "data"
BEST, LAST, LOG, HISTORY = "best.ckpt", "last.ckpt", "train.log", "history.jsonl"
PRETRAINED, FINE_TUNING = "pretrained.ckpt", "fine_tuning.jsonl"  # with --fairness coffee
RANKER, EVIDENCE, SHOP = "ranker.json", "evidence.json", "shop.json"
MADE_FILES = (LAST, BEST, PRETRAINED, HISTORY, FINE_TUNING, RANKER, EVIDENCE, SHOP)  # by a training
RUN_FILES = (RECORD, CATALOG, DATA, LOG, *MADE_FILES)


@dataclass
class Run:
    folder: Path
    config: Config
    catalog: Catalog
    record: dict[str, Any]
    weights_path: Path
    served_from: tuple[Catalog, Prepared] | None = None  # the checkpoints' catalog, and the run's data

    @property
    def id(self) -> str:
        return self.record["id"]

    @property
    def sizes(self) -> str:
        lists = ("users", "items", "features", "words")
        return ", ".join(f"{len(getattr(self.catalog, name)):,} {name}" for name in lists)

    def model_id(self, *more: Any) -> str:
        """Unlike `id`, it changes with the weights, as when a run is trained further."""
        return _short_hash(self.id, sha256(self.weights_path), self.record.get("ranker"), *more)

    def as_served(self) -> "Run":
        """Its rater knows every review. Its ids are sorted, as a file's order may follow protected groups."""
        data, catalog = self.load_data(), self.catalog
        rated = data.reviews[data.reviews["rating"].notna() & self._solves_its_rater]
        users, items = sorted({*catalog.users, *rated["user"]}), sorted({*catalog.items, *rated["item"]})
        return replace(self, catalog=replace(catalog, users=users, items=items), served_from=(catalog, data))

    @property
    def _solves_its_rater(self) -> bool:
        """Any other rater learns by gradient steps alone."""
        is_biased = self.config.rating_head == "biased" or not self.catalog.features
        return self.catalog.rated and is_biased and self.config.model not in RATING_MODELS

    def check_is_there(self) -> None:
        """Before a write, which would make a deleted folder anew with half a run in it."""
        if not (self.folder / CATALOG).is_file():
            from fairtell.storage.checkpoint import folder_is_gone

            raise folder_is_gone(self.folder)

    def update(self, **facts: Any) -> None:
        self.check_is_there()
        self.record |= facts
        write_json(self.folder / RECORD, self.record)

    def create(self, data: Prepared) -> None:
        """`run.json` is written last: without it the folder is no run."""
        save_prepared(data, self.folder / DATA)
        write_json(self.folder / CATALOG, self.catalog.to_json(), indent=None)
        self.update(catalog=sha256(self.folder / CATALOG))

    def protect(self, path: Path, flag: str) -> Path:
        """`path`, unless writing there would damage the run."""
        for own in (self.folder / name for name in RUN_FILES):
            if path.resolve().is_relative_to(own.resolve()):
                raise FairtellError(
                    f"--{flag} would write over {own}, which the run needs. Choose another name"
                )
        return path

    def check_quality_is_asked_for(self) -> None:
        if ":" in self.config.quality and "quality" not in self.config.given:
            raise FairtellError(
                f"{self.folder} was trained with --quality {self.config.quality}, and code is not run on a "
                "folder's word alone. Give that flag again, or --quality length"
            )

    def history(self) -> list[dict[str, Any]]:
        try:
            lines = (self.folder / HISTORY).read_text(encoding="utf-8").splitlines()
            epochs = [json.loads(line) for line in lines if line.strip()]
            return [epoch | {key: epoch[key] for key in ("epoch", "train", "valid")} for epoch in epochs]
        except OSError:  # only the report's curves need it
            return []
        except (ValueError, KeyError, TypeError):
            logger.warning(f"{self.folder / HISTORY} is damaged, so its epochs are left out")
            return []

    def load_model(self, quiet: bool = False) -> "Recommender":
        from fairtell.debiasing.confounders import make_model
        from fairtell.storage import carrying, checkpoint

        arrays, _ = checkpoint.load(self.weights_path, self.id)
        if not (self.record["finished"] or quiet):
            risk = ", so it may not be fair yet" if self.config.fairness == "coffee" else ""
            logger.warning(
                f"{self.folder} has not finished training{risk}. {way_on(self.folder, self.record)}"
            )
        if self.served_from:
            arrays = carrying.carried_over(arrays, self.served_from[0], self.catalog, self.config)
        model = make_model(self.config, self.catalog)
        checkpoint.restore(model.named_weights(), arrays, self.weights_path)
        if self.served_from and self._solves_its_rater:
            carrying.rate_by_all(cast("BiasedRating", model.rater), self.load_data(), self.config)
        return model

    def load_ranker(self) -> Ranker | None:
        """None for a run of format 1, and for one that has not finished."""
        stored = self._load_part(RANKER)
        return None if stored is None else Ranker.from_json(stored)

    def load_evidence(self) -> Evidence | None:
        """That of all reviews. None before format 4, under --grounding none, and in an unfinished run."""
        stored = self._load_part(EVIDENCE)
        return None if stored is None else Evidence(**stored)

    def load_shop(self) -> Shop:
        return Shop.from_json(self._load_part(SHOP) or {})

    def save_part(self, name: str, part: Ranker | Evidence | Shop) -> None:
        path = self.folder / name
        self.update(**{path.stem: None})  # so that a kill between the two writes leaves a run that opens
        write_json(path, part.to_json(), indent=None)
        self.update(**{path.stem: sha256(path)})

    def _load_part(self, name: str) -> dict[str, Any] | None:
        path = self.folder / name
        if not self.record.get(path.stem):
            return None
        if sha256(path) != self.record[path.stem]:
            raise FairtellError(f"{path} was changed after training. Restore it from a copy")
        return read_json(path)

    def stored_data(self) -> Prepared:
        """For a command whose --dataset_path names other reviews than the run's."""
        return replace(self, config=replace(self.config, given=frozenset())).load_data()

    def load_data(self) -> Prepared:
        """The run's own copy. A --dataset_path that is given again must still make the same data."""
        if self.served_from:
            return self.served_from[1]
        try:
            data = load_prepared(self.folder / DATA)
        except FairtellError as error:
            raise FairtellError(error.cause, "Restore the run's data, or train again") from None
        sources = {self.folder / DATA: data}
        if "dataset_path" in self.config.given:
            from fairtell.data.preparing import obtain

            if "removed" in data.stats and not is_prepared(self.config.dataset_path):
                raise FairtellError(  # before the file is read, which would put them back into the cache
                    f"{self.folder} has had reviews removed, so no file is its data. Leave out --dataset_path"
                )
            sources[Path(self.config.dataset_path)] = obtain(self.config)
        for path, found in sources.items():
            if not found.matches(self.record["data"]):
                cure = "Restore it, or train anew"
                if found is not data and not data.keeps_every_row:
                    cure = "This release may read it in another way: leave it out, to use the run's own copy"
                raise FairtellError(f"{path} is not the data that {self.folder} was trained on", cure)
        return data


def way_on(folder: Path, record: dict[str, Any]) -> str:
    """How to finish a run that was cut short."""
    if "updates" in record:
        return "Run the same update again"
    return f"Go on with `train --output_path {folder} --resume true`"


def stored_settings(config: Config) -> dict[str, Any]:
    return {key: value for key, value in config.values().items() if key not in CALL_KEYS}


def new_run(folder: Path, config: Config, catalog: Catalog, data: Prepared, parent: Run | None = None) -> Run:
    """A run that is not on disk until `create` is called. `parent` is the run that it updates."""
    settings = stored_settings(config)
    # A run that format 2 could have made keeps its id, so that a repeated update is still recognised.
    telling = {key: value for key, value in settings.items() if (key, value) not in FORMAT_2_SETTINGS.items()}
    origin = [parent.model_id("epochs" in config.given)] if parent else []
    if parent and "removed" in data.stats:
        origin.append(data.stats["removed"])
    record = {
        "format_version": RUN_FORMAT,
        "fairtell": __version__,
        "commit": source_commit(),
        "id": _short_hash(RETIRED | telling, data.fingerprint, *origin),
        "data": data.fingerprint,
        "synthetic": data.synthetic,
        "device": config.device_target,
        "finished": False,
        "config": settings,
    }
    if parent:
        record["updates"] = parent.id
    # A removal cleans the cache that the training used, whether or not it is named again.
    if cache := (parent and parent.record.get("cache")) or config.cache_path:
        record["cache"] = str(Path(cache).absolute())
    return Run(folder, config, catalog, record, folder / BEST)


def source_commit() -> str | None:
    """That of our own checkout, with -dirty if files were edited. None for an installed package."""
    if (HOME / ".git").exists():  # or git would answer for the user's repository around it
        with suppress(OSError, subprocess.SubprocessError):
            line = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            return (
                subprocess.run(line, cwd=HOME, capture_output=True, text=True, timeout=10).stdout.strip()
                or None
            )
    return None


def _short_hash(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def read_record(folder: Path) -> dict[str, Any]:
    record = read_json(folder / RECORD)
    check_version(record, folder / RECORD, RUN_FORMAT)
    if not {"id", "data", "catalog", "finished"} <= set(record) or not isinstance(record.get("config"), dict):
        raise FairtellError(f"{folder / RECORD} is damaged: some of its entries are missing")
    return record | {"config": former_settings(record) | record["config"]}


def read_run(folder: Path) -> Run:
    """The run as it was trained. To use its model, call `open_run`."""
    record = read_record(folder)
    if sha256(folder / CATALOG) != record["catalog"]:
        raise FairtellError(f"{folder / CATALOG} was changed after training. Restore it from a copy")
    for key, now in RETIRED.items():
        if (then := record["config"].get(key, now)) != now:
            logger.warning(
                f"{folder} was trained with --{key} {then}, which is retired. Its model is as it was, "
                "but any further training goes without it"
            )
    try:
        saved = replace(make_config(**record["config"] | RETIRED), given=frozenset())
    except FairtellError as error:
        raise FairtellError(f"{folder / RECORD}: {error}") from None
    return Run(folder, saved, Catalog(**read_json(folder / CATALOG)), record, folder / BEST)


def open_run(path: Path | str, call: Config, free_keys: tuple[str, ...] = OVERRIDABLE_KEYS) -> Run:
    """Open a run folder, or the one that holds a checkpoint.

    The settings are the saved ones, but for CALL_KEYS and for those `free_keys` that `call` was given.
    """
    if not str(path):
        raise FairtellError("--ckpt is missing: name a run folder, or a checkpoint in one")
    path = Path(path)
    if not path.exists():
        raise FairtellError(f"--ckpt {path} does not exist")
    folder, weights_path = (path, path / BEST) if path.is_dir() else (path.parent, path)
    if path.is_file() and not (
        (folder / RECORD).is_file() and path.suffix == ".ckpt"
    ):  # perhaps a link to one
        folder, weights_path = path.resolve().parent, path.resolve()
    if not (folder / RECORD).is_file():
        raise FairtellError(
            f"{folder} is no run folder: it has no {RECORD}. A checkpoint needs the folder that train wrote"
        )
    run = read_run(folder)
    saved = run.config
    free = {*CALL_KEYS, *(call.given & {*free_keys, "dataset_path"})}
    if ":" in saved.model:
        if "model" not in call.given:
            raise FairtellError(
                f"{folder} was trained with --model {saved.model}, and code is not run on a folder's word "
                "alone. Give that flag again, or use an exported bundle, which needs no code"
            )
        if call.model.endswith(":" + saved.model.rpartition(":")[2]):  # its file may have moved
            free.add("model")
    for key in sorted(call.given - free):
        if getattr(call, key) != getattr(saved, key):
            raise FairtellError(f"--{key} cannot change: {folder} was trained with {getattr(saved, key)!r}")
    config = replace(saved, given=call.given, **{key: getattr(call, key) for key in free})
    check_together(config)
    return replace(run, config=config, weights_path=weights_path)
