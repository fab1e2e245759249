"""From prepared data to a game that is ready to play."""

from collections.abc import Callable

import numpy as np

from fairtell.config import Config
from fairtell.data.batches import TrainingBatches
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples, encode, select, training_rows
from fairtell.data.prepared import Prepared
from fairtell.debiasing.confounders import make_model
from fairtell.debiasing.game import Game
from fairtell.debiasing.propensities import initial_propensities
from fairtell.debiasing.weights import Weights
from fairtell.evidence.tones import training_tones
from fairtell.models.biases import best_biases


def set_up(
    data: Prepared,
    catalog: Catalog,
    config: Config,
    players: Callable[..., Game] = Game,
    chosen: np.ndarray | None = None,
) -> tuple[Game, TrainingBatches, Examples]:
    """The game, its batches, and the encoded validation rows. `chosen` lists training rows, with repeats."""
    rows = training_rows(data.train, config)
    train, valid = encode(rows, catalog, config.seq_max_len), encode(data.valid, catalog, config.seq_max_len)
    train |= initial_propensities(rows, train, catalog, config)
    train["tone"] = training_tones(rows, train, catalog, config)
    model, weights = make_model(config, catalog), Weights(config, catalog, train)
    model.prime(train | weights.at_start(train), valid)
    imputer = best_biases(train, valid, catalog).predict if config.estimator_name == "dr" else None
    batches = TrainingBatches(train if chosen is None else select(train, chosen), catalog, config, imputer)
    return players(model, config, catalog, weights, batches.widths), batches, valid
