"""What a training leaves out for a log without ratings."""

import logging

from fairtell.config.loading import defaults
from fairtell.config.schema import SUBJECTS
from fairtell.devices.cluster import cluster
from fairtell.errors import FairtellError
from fairtell.files import write_json_lines
from fairtell.models.backbones import RATING_MODELS
from fairtell.storage import checkpoint
from fairtell.storage.runs import BEST, HISTORY, Run

logger = logging.getLogger("fairtell")

RATING_KEYS = (
    *("mean_rating", "rating_head", "rating_factors", "rating_reg", "nlayers", "factor_reg", "select_by"),
    *("imputation", "imputation_reg", "weighted_validation"),
)
NETWORK_KEYS = [
    key for subject in ("Model", "The recipe", "Debiasing", "Optimisation") for key in SUBJECTS[subject]
]


def check_settings(run: Run) -> None:
    """A rating model is refused. Other idle settings may be a preset's, and so only get a warning."""
    config, has_text = run.config, bool(run.catalog.features)
    if run.catalog.rated:
        return
    if config.model in RATING_MODELS:
        raise FairtellError(
            f"--model {config.model} predicts ratings, and the data has none. Leave out --model, or name "
            "their column with --rating_column"
        )
    usual, lacks = defaults(), "no ratings" if has_text else "neither ratings nor text"
    keys = [key for key in (RATING_KEYS if has_text else NETWORK_KEYS) if key in config.given]
    if idle := [f"--{key}" for key in keys if getattr(config, key) != usual[key]]:
        logger.warning(f"The data has {lacks}, so these have no effect: {', '.join(idle)}")


def keep_untrained(run: Run) -> None:
    """Orders alone teach no network, so their checkpoint holds no weights and their history no epoch."""
    if cluster().is_leader:
        write_json_lines(run.folder / HISTORY, [])
        checkpoint.save(run.folder / BEST, {}, run.id)
        logger.info(f"Orders alone need no epochs. The run is in {run.folder}")
