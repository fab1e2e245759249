"""From prepared data to a game that is ready to play."""

from fairtell.config import Config
from fairtell.data.biases import best_biases
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples, encode, training_rows, training_tones
from fairtell.data.prepared import Prepared
from fairtell.dataset import TrainingBatches
from fairtell.game import Game
from fairtell.model import Recommender
from fairtell.propensity.initial import initial_propensities


def set_up(data: Prepared, catalog: Catalog, config: Config) -> tuple[Game, TrainingBatches, Examples]:
    """The game, its batches, and the encoded validation rows."""
    rows = training_rows(data.train, config)
    train, valid = encode(rows, catalog, config.seq_max_len), encode(data.valid, catalog, config.seq_max_len)
    train |= initial_propensities(rows, train, catalog, config)
    train["tone"] = training_tones(rows, catalog, config)
    model = Recommender(config, catalog)
    model.prime(train, valid)
    imputer = best_biases(train, valid, catalog) if config.estimator_name == "dr" else None
    batches = TrainingBatches(train, catalog, config, imputer)
    return Game(model, config, catalog, train, batches.widths), batches, valid
