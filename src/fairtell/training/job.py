"""From settings to a trained run folder."""

import logging
from pathlib import Path

from fairtell.cluster import cluster
from fairtell.config import Config
from fairtell.data.catalog import build_catalog
from fairtell.data.prepared import Prepared
from fairtell.data.preparing import obtain
from fairtell.errors import FairtellError
from fairtell.runs import BEST, RECORD, Run, new_run, open_run, stored_settings
from fairtell.training.folder import check_free, claimed, clear, output_folder
from fairtell.training.trainer import Trainer

logger = logging.getLogger("fairtell")


def run_train(config: Config) -> Path:
    """Train, or go on training. Returns the run folder."""
    if config.resume and config.overwrite:
        raise FairtellError("--resume keeps a run and --overwrite replaces it. Give only one")
    workers, folder = cluster(), output_folder(config)
    if config.resume and (folder / RECORD).is_file():
        run = open_run(folder, config, free_keys=("epochs",))
        data, resume = run.load_data(), True
    else:
        check_free(folder, config)
        data, resume = obtain(config), False  # before anything is cleared, so that bad input costs nothing
        _check_attributes(config, data)
        run = new_run(folder, config, build_catalog(data, config), data)
    if run.config.batch_size % workers.size:
        raise FairtellError(
            f"--batch_size {run.config.batch_size} must be a multiple of the {workers.size} workers"
        )
    workers.total(0)  # every worker has looked at the folder before the writer changes it
    if not workers.writes:
        Trainer(run, data, resume).fit()
        return folder
    with claimed(folder):
        if not resume:
            clear(folder)
            run.create(data)
        _train(run, data, resume)
    return folder


def _check_attributes(config: Config, data: Prepared) -> None:
    if config.fairness != "none" and not config.attribute_names:
        raise FairtellError(f"--fairness {config.fairness} needs --attribute COLUMN")
    for name in config.attribute_names:
        if name not in data.attributes:
            raise FairtellError(
                f"--attribute {name} is not in the data, which has: {', '.join(data.attributes) or 'none'}"
            )


def _train(run: Run, data: Prepared, resume: bool) -> None:
    config, catalog = run.config, run.catalog
    source = "the synthetic sample" if data.synthetic else config.dataset_path
    logger.info(f"Training {config.model} (--debias {config.debias}) on {source}, on {config.device_target}")
    logger.info(
        f"{len(catalog.users):,} users, {len(catalog.items):,} items, {len(catalog.features):,} features, "
        f"{len(catalog.words):,} words"
    )
    if config.dropout_prob > 0.5:
        logger.warning(
            f"--dropout_prob {config.dropout_prob} is the share dropped. The release's MindSpore version "
            f"gives the share kept: did you mean {1 - config.dropout_prob:.2g}?"
        )
    if not catalog.rating_low <= catalog.positive_from <= catalog.rating_high:
        scale = f"{catalog.rating_low:g} to {catalog.rating_high:g}"
        logger.warning(
            f"--mean_rating {catalog.positive_from:g} is outside the ratings, {scale}. Try --mean_rating auto"
        )
    trainer = Trainer(run, data, resume)
    run.update(
        device=config.device_target, config=stored_settings(config), finished=trainer.progress.done(config)
    )
    trainer.fit()
    run.update(finished=True)
    kept = ", ".join(f"{part} from epoch {epoch}" for part, epoch in trainer.progress.best_epoch.items())
    logger.info(f"Saved {run.folder / BEST} ({kept})")
