"""The `train` command: from settings to a trained run folder."""

import logging
from dataclasses import replace
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd

from fairtell import __version__
from fairtell.config import CALL_KEYS, Config
from fairtell.config.presets import may_expect_the_release, recipe
from fairtell.config.schema import check_workers
from fairtell.data.catalog import Catalog, build_catalog, rating_scale
from fairtell.data.prepared import Prepared
from fairtell.data.preparing import obtain
from fairtell.debiasing.confounders import make_model
from fairtell.debiasing.propensities import check_columns, check_meaning
from fairtell.devices.cluster import cluster
from fairtell.errors import FairtellError
from fairtell.fairness.attributes import Attribute, find_attributes
from fairtell.models.backbones import RATING_MODELS, backbone_class
from fairtell.screen import Board
from fairtell.storage.run_folder import MARKER, check_free, claimed, forget_scores, output_folder, start_over
from fairtell.storage.runs import LAST, RECORD, RUN_FILES, Run, new_run, open_run, stored_settings, way_on
from fairtell.training.changes import still_removed, still_withdrawn
from fairtell.training.checks import check_fine_tuning
from fairtell.training.stages import Stages, open_source, source_data

logger = logging.getLogger("fairtell")


def run_train(config: Config, frame: pd.DataFrame | None = None) -> Path:
    """Train on `frame` or --dataset_path, or go on training. Returns the run folder."""
    if config.resume and config.overwrite:
        raise FairtellError("--resume keeps a run and --overwrite replaces it. Give only one")
    if config.ckpt:
        raise FairtellError("train does not take --ckpt. Use --init_ckpt to start from one, or --resume true")
    workers = cluster()
    folder = workers.leaders_folder(output_folder(config), (MARKER, *RUN_FILES))
    Board(folder, config.tensorboard)  # a missing extra is told before anything is read or cleared
    if config.resume and (folder / RECORD).is_file():
        run = open_run(folder, config, free_keys=("epochs",))
        if "updates" in run.record and not (folder / LAST).exists():
            if run.record["finished"]:
                logger.info("This update has finished already. `update --epochs N` trains it further")
                return folder
            raise FairtellError(f"{folder} holds an update that was cut short. {way_on(folder, run.record)}")
        if run.config.fairness in ("balanced", "coffee"):
            run.check_quality_is_asked_for()
        data, resume = run.load_data(), True
        _check_frame(frame, run)
        attributes = _attributes(data, run.config, run.catalog)
    else:
        check_free(folder, config)
        if config.resume:
            if frame is None and config.given <= {*CALL_KEYS, "epochs"}:  # it would train on the sample
                raise FairtellError(f"{folder} holds no run to resume. Name its folder with --output_path")
            logger.warning(f"{folder} holds no run to resume, so a new one starts")
        # Before anything is cleared, so that bad input costs nothing.
        (run, data, attributes), resume = _new_run(folder, config, frame), False
    check_workers(run.config, workers.size)
    stages = Stages(run, data, attributes, resume)
    if workers.size > 1:
        workers.check_alike(_facts(stages))
    if not workers.is_leader:
        stages.fit()
        return folder
    with claimed(folder):
        if not resume:
            start_over(run, data)
        elif not run.record["finished"]:
            forget_scores(folder)
        _announce(run, data, attributes)
        stages.fit()
    return folder


def _facts(stages: Stages) -> dict[str, object]:
    """What all hosts must share. Each may keep its files in another place."""
    settings = stored_settings(stages.run.config)
    return {
        "fairtell's version": __version__,
        "--resume": stages.resume,
        **{f"--{key}": value for key, value in settings.items() if not key.endswith(("_path", "_ckpt"))},
        "their data": stages.run.record["data"],
        "--init_ckpt": [crc32(array.tobytes()) for array in (stages.weights or {}).values()],
    }


def _check_frame(frame: pd.DataFrame | None, run: Run) -> None:
    if frame is not None and not obtain(run.config, frame).matches(run.record["data"]):
        raise FairtellError(
            f"the data frame is not the data that {run.folder} was trained on. Use update to add it"
        )


def _new_run(
    folder: Path, config: Config, frame: pd.DataFrame | None
) -> tuple[Run, Prepared, list[Attribute]]:
    if config.model not in RATING_MODELS:
        backbone_class(config.model)  # a plug-in's faults are told before the data is read
    if config.init_ckpt:
        source = open_source(config)
        if source.folder.resolve() == folder.resolve():
            raise FairtellError(
                f"--init_ckpt {config.init_ckpt} would be replaced. Choose another --output_path"
            )
        if source.config.fairness in ("balanced", "coffee"):
            source.check_quality_is_asked_for()
        check_fine_tuning(source)
        _check_frame(frame, source)
        config, stored, catalog = source.config, source_data(source), source.catalog
        data = still_withdrawn(still_removed(stored, folder, config), folder, config)
        if len(data.reviews) < len(stored.reviews):  # its ids and weights would bring them back
            raise FairtellError(
                f"--init_ckpt {config.init_ckpt} holds reviews that were removed since. "
                "Remove them from it with `fairtell update` first"
            )
    else:
        data = still_withdrawn(still_removed(obtain(config, frame), folder, config), folder, config)
        catalog = build_catalog(data, replace(config, fairness="none"))
        if catalog.rated and config.mean_rating is not None:
            _check_threshold(catalog)
    check_columns(data.train, config)
    check_meaning(data.reviews, catalog, config)
    attributes = _attributes(data, config, catalog)
    read = {one.name: one.values for one in attributes if one.name in config.attribute_inputs}
    catalog = replace(catalog, attributes=read)
    if ":" in config.model:
        make_model(config, catalog)  # a plug-in that cannot be built must not cost the run that it replaces
    return new_run(folder, config, catalog, data), data, attributes


def _check_threshold(catalog: Catalog) -> None:
    """With all ratings on one side of it, every sentence gets one tone. The scale's middle is never wrong."""
    low, high, threshold = catalog.rating_low, catalog.rating_high, catalog.positive_from
    if not low <= threshold <= high and threshold != sum(rating_scale(np.array([low, high]))) / 2:
        raise FairtellError(
            f"--mean_rating {threshold:g} is outside the ratings, {low:g} to {high:g}. Make it auto"
        )


def _attributes(data: Prepared, config: Config, catalog: Catalog) -> list[Attribute]:
    if config.fairness != "none" and not config.attribute_names:
        raise FairtellError(f"--fairness {config.fairness} needs --attribute COLUMN")
    if config.fairness != "none" and config.model in RATING_MODELS:
        raise FairtellError(f"--fairness is about sentences, which --model {config.model} does not write")
    if config.fairness != "none" and not data.has_text:
        raise FairtellError("--fairness is about sentences, and the data has no text")
    return find_attributes(data, config, catalog)


def _announce(run: Run, data: Prepared, attributes: list[Attribute]) -> None:
    config = run.config
    source = "the synthetic sample" if data.synthetic else config.dataset_path or "a data frame"
    has_weights = data.has_ratings or data.has_text
    what = f"{config.model} (--debias {config.debias})" if has_weights else "the ranker"
    logger.info(f"Training {what} on {source}, on {config.device_target}")
    if has_weights:
        logger.info(f"The model is {recipe(config)}")
    if may_expect_the_release(config):
        logger.warning(
            "The USER release's flags and data do not choose its model. For the exact port, add "
            "--config_path released, or released_stable if its loss runs away"
        )
    logger.info(run.sizes)
    if config.fairness != "none":
        names = ", ".join(f"the {one.side}'s {one.name}" for one in attributes)
        quality = f"; Q is {config.quality}" if config.fairness in ("balanced", "coffee") else ""
        logger.info(f"--fairness {config.fairness} for {names}{quality}")
    if config.dropout_prob > 0.5:
        logger.warning(
            f"--dropout_prob {config.dropout_prob} is the share dropped. The release's MindSpore version "
            f"gives the share kept: did you mean {1 - config.dropout_prob:.2g}?"
        )
