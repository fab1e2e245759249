"""Settings that a training could not honour, given its data or the run that it starts from."""

import logging
import os

from fairtell.config import Config
from fairtell.config.loading import defaults
from fairtell.config.schema import SUBJECTS
from fairtell.data.prepared import Prepared
from fairtell.devices import IS_CHILD
from fairtell.errors import FairtellError
from fairtell.models.backbones import RATING_MODELS
from fairtell.storage.runs import Run

logger = logging.getLogger("fairtell")

EPOCH_KEYS = ("epochs", "optimizer", "lr", "lr_decay", "lr_anneal", "endure_times", "l2_reg")
RATING_KEYS = (
    *("mean_rating", "rating_head", "rating_factors", "rating_reg", "nlayers", "factor_reg", "select_by"),
    *("imputation", "imputation_reg", "weighted_validation"),
)
NETWORK_KEYS = [
    key for subject in ("Model", "The recipe", "Debiasing", "Optimisation") for key in SUBJECTS[subject]
]


def fine_tunes(config: Config) -> bool:
    return config.fairness == "coffee" and config.fairness_steps != 0


def _serves_many(config: Config) -> bool:
    """A config file, like an experiment, gives its settings to other trainings too."""
    return bool(config.config_path) or IS_CHILD in os.environ


def check_fine_tuning(source: Run) -> None:
    """From another run, COFFEE trains no epoch, so the settings of epochs can only repeat that run's."""
    config, stored = source.config, source.record["config"]
    for key in (key for key in EPOCH_KEYS if fine_tunes(config) and key in config.given):
        if getattr(config, key) != stored.get(key) or (key == "epochs" and not _serves_many(config)):
            raise FairtellError(
                f"--{key} has no effect, as COFFEE only fine-tunes --init_ckpt. Leave it out, and use "
                "--fairness_steps and --fairness_lr. `update --epochs N` trains a run further"
            )


def check_unrated(config: Config, data: Prepared) -> None:
    if config.model in RATING_MODELS:
        raise FairtellError(
            f"--model {config.model} predicts ratings, and the data has none. Leave out --model, or name "
            "their column with --rating_column"
        )
    usual, lacks = defaults(), "no ratings" if data.has_text else "neither ratings nor text"
    keys = [key for key in (RATING_KEYS if data.has_text else NETWORK_KEYS) if key in config.given]
    idle = [f"--{key}" for key in keys if getattr(config, key) != usual[key]]
    cause = f"data has {lacks}, so these have no effect: {', '.join(idle)}"
    if idle and not (config.resume or _serves_many(config)):
        raise FairtellError(f"the {cause}. Leave them out")
    if idle:
        logger.warning(f"The {cause}")
