"""The `update` command: a new run from an old one, with reviews added or removed."""

import logging
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd

from fairtell.config import Config
from fairtell.data.prepared import Prepared
from fairtell.data.updating import READING_KEYS, add_reviews, read_arrivals, remove_named
from fairtell.debiasing.confounders import make_model
from fairtell.debiasing.propensities import check_columns
from fairtell.debiasing.setup import prime_rater
from fairtell.errors import FairtellError
from fairtell.fairness.attributes import find_attributes
from fairtell.files import atomic, write_json_lines
from fairtell.models.backbones import RATING_MODELS
from fairtell.storage import checkpoint
from fairtell.storage.run_folder import check_free, claimed, clear, holds
from fairtell.storage.runs import BEST, HISTORY, RANKER, USE_KEYS, Run, new_run, open_run
from fairtell.training.carrying_over import carried_over, folded_in, next_catalog
from fairtell.training.ranking import train_ranker
from fairtell.training.stages import Stages
from fairtell.training.warm_start import OPTIMISER_KEYS

logger = logging.getLogger("fairtell")


def run_update(call: Config, frame: pd.DataFrame | None = None) -> Path:
    """Returns the new run's folder. All input is checked before anything is written."""
    adds, trains = frame is not None or bool(call.dataset_path), "epochs" in call.given
    if not (adds or trains or call.remove_users or call.remove_reviews):
        raise FairtellError(
            "update needs a file of new reviews, --remove_users, --remove_reviews or --epochs"
        )
    source = open_run(call.ckpt, call, (*USE_KEYS, *READING_KEYS, *OPTIMISER_KEYS, "quality"))
    folder = _destination(source, trains)
    data = before = source.stored_data()
    if adds:
        data = add_reviews(data, read_arrivals(data, source.config, frame))
    data = remove_named(data, source.config)
    changed = data is not before and data.fingerprint != before.fingerprint
    run = _next_run(source, folder, data, trains) if changed or trains else _same_run(source, folder)
    if holds(folder, run.id) and not call.overwrite:
        logger.info(f"{folder} holds this update already, so nothing changes")
        return folder
    check_free(folder, call)
    attributes = find_attributes(data, run.config, run.catalog)
    weights, ranker = checkpoint.load(source.weights_path, source.id)[0], source.load_ranker()
    if changed or run.catalog != source.catalog:
        weights = _next_weights(weights, source, run, data)
    if changed and _groups(source, before) != _groups(run, data):  # a discriminator knows only its own
        weights = {name: array for name, array in weights.items() if not name.startswith("discriminator")}
    stages = Stages(run, data, attributes, resume=False, start=weights) if trains else None
    with claimed(folder):
        clear(folder)
        run.create(data)
        checkpoint.save(folder / BEST, weights, run.id)
        if stages:
            stages.fit()
        else:
            write_json_lines(folder / HISTORY, source.history())
            if changed:
                train_ranker(run, data)  # the old ranker's settings give worse and less varied lists
            elif ranker:
                with atomic(folder / RANKER) as scratch:
                    shutil.copyfile(source.folder / RANKER, scratch)
            run.update(finished=True)
        logger.info(
            _summary(source, run) if changed or trains else f"Nothing changed: {folder} is a copy of the run"
        )
    return folder


def default_folder(source: Path) -> Path:
    source = source.resolve()
    return source.with_name(f"{source.name}-updated")


def _destination(source: Run, trains: bool) -> Path:
    config = source.config
    if not source.record["finished"]:
        raise FairtellError(
            f"{source.folder} has not finished training. Go on with `train --resume true` first"
        )
    if trains and config.fairness in ("balanced", "coffee"):
        source.check_quality_is_asked_for()
    folder = Path(config.output_path or default_folder(source.folder))
    if folder.resolve() == source.folder.resolve():
        raise FairtellError(f"update leaves {source.folder} as it is. Choose another --output_path")
    return source.protect(folder, "output_path")


def _same_run(source: Run, folder: Path) -> Run:
    return replace(
        source, folder=folder, record=source.record | {"finished": False}, weights_path=folder / BEST
    )


def _next_run(source: Run, folder: Path, data: Prepared, trains: bool) -> Run:
    saved = source.record["config"]
    config = replace(
        source.config, init_ckpt="", **{key: saved[key] for key in ("dataset_path", *READING_KEYS)}
    )
    if source.record["format_version"] == 1:  # it had no choice, and a new user may have no sentence
        config = replace(config, all_ratings=True)
    check_columns(data.train, config)
    return new_run(folder, config, next_catalog(source.catalog, data, config, trains), data, source)


def _next_weights(old: checkpoint.Arrays, source: Run, run: Run, data: Prepared) -> checkpoint.Arrays:
    arrays = carried_over(old, source.catalog, run.catalog, run.config)
    if run.config.model in RATING_MODELS:
        arrays |= folded_in(arrays, source.catalog, run.catalog, data, run.config)
    model = make_model(run.config, run.catalog)
    checkpoint.restore(model.named_weights(), arrays, source.weights_path)
    prime_rater(model, data, run.catalog, run.config)
    return arrays | checkpoint.snapshot(model.named_weights())


def _groups(run: Run, data: Prepared) -> list[set[str]]:
    attributes = find_attributes(data, run.config, run.catalog)
    return [{one.labels[group] for group in one.catalog_groups(run.catalog)} for one in attributes]


def _summary(source: Run, run: Run) -> str:
    def size(name: str) -> str:
        before, after = (set(getattr(one.catalog, name)) for one in (source, run))
        moves = [
            f"{len(names):,} {how}"
            for how, names in (("new", after - before), ("gone", before - after))
            if names
        ]
        return f"{len(after):,} {name}" + f" ({', '.join(moves)})" * bool(moves)

    return f"Saved {run.folder}: " + ", ".join(map(size, ("users", "items", "features", "words")))
