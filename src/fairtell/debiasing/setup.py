"""From prepared data to a game that is ready to play."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from fairtell.config import Config
from fairtell.data.batches import TrainingBatches
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples, encode, select, training_rows
from fairtell.data.prepared import Prepared
from fairtell.debiasing.game import Game
from fairtell.debiasing.propensities import initial_propensities
from fairtell.debiasing.weights import Weights
from fairtell.evidence.tones import training_tones
from fairtell.models.biases import best_biases
from fairtell.models.recommender import Recommender
from fairtell.storage import checkpoint


def set_up(
    data: Prepared,
    catalog: Catalog,
    config: Config,
    players: Callable[..., Game] = Game,
    chosen: np.ndarray | None = None,
    weights: checkpoint.Arrays | None = None,
) -> tuple[Game, TrainingBatches, Examples]:
    """The game, its batches, and the encoded validation rows.

    `chosen` lists the training rows to use, with repeats. `weights` are those to start from.
    """
    rows = training_rows(data.train, config)
    train, valid = encode(rows, catalog, config.seq_max_len), encode(data.valid, catalog, config.seq_max_len)
    train |= initial_propensities(rows, train, catalog, config)
    train["tone"] = training_tones(rows, train, catalog, config)
    model = Recommender(config, catalog)
    model.prime(train | Weights(config, catalog, train).at_start(train), valid)
    if weights is not None:
        checkpoint.restore(model.named_weights(), weights, Path(config.init_ckpt))
    imputer = best_biases(train, valid, catalog) if config.estimator_name == "dr" else None
    if chosen is not None:
        train = select(train, chosen)
    batches = TrainingBatches(train, catalog, config, imputer)
    return players(model, config, catalog, train, batches.widths), batches, valid
