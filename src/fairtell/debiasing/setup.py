"""From prepared data to a game that is ready to play."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.batches import TrainingBatches
from fairtell.data.catalog import Catalog, rated_reviews
from fairtell.data.copies import PAIR
from fairtell.data.encoding import Examples, encode, encode_ratings, select, training_rows
from fairtell.data.prepared import Prepared
from fairtell.data.tones import tones_of_claims, training_tones
from fairtell.debiasing.confounders import make_model
from fairtell.debiasing.game import Game
from fairtell.debiasing.propensities import COLUMNS, initial_propensities, is_logged, is_per_pair
from fairtell.debiasing.weights import Weights
from fairtell.devices.blas import one_blas_thread
from fairtell.models.biases import best_biases
from fairtell.models.recommender import Recommender

LEAST_STEPS, MOST_PASSES = 200, 8  # of an epoch on ratings alone


def training_ratings(data: Prepared, catalog: Catalog, config: Config) -> Examples:
    reviews = rated_reviews(data, config, "train")
    train = encode_ratings(reviews, catalog)
    train |= initial_propensities(reviews, train, catalog, config, ("item_propensity",))
    return train | {"feature_propensity": np.ones(len(reviews), np.float32)}


def validation_ratings(data: Prepared, catalog: Catalog, config: Config) -> Examples:
    reviews = rated_reviews(data, config, "valid")
    return encode_ratings(reviews, catalog) | validation_weights(reviews, data, catalog, config)


def validation_weights(rows: pd.DataFrame, data: Prepared, catalog: Catalog, config: Config) -> Examples:
    """The column "rating_weight", 1 / P(observed), if every row has a logged propensity.

    Validation rows are as biased as training rows, so their plain error favours a biased rater.
    """
    logged = config.weighted_validation and is_logged("item_propensity", rows, catalog, config)
    if not logged or rows["item_propensity"].isna().any():
        return {}
    train = rated_reviews(data, config, "train")
    chance = rows["item_propensity"].to_numpy(float)
    if not is_per_pair(train, config):
        chance = chance * rows["user"].map(train["user"].value_counts()).fillna(1).to_numpy(float)
    return {"rating_weight": (1 / chance).astype(np.float32)}


def set_up(
    data: Prepared,
    catalog: Catalog,
    config: Config,
    players: Callable[..., Game] = Game,
    chosen: np.ndarray | None = None,
) -> tuple[Game, TrainingBatches, Examples]:
    """The game, its batches, and the encoded validation rows. `chosen` lists training rows, with repeats."""
    model = make_model(config, catalog)
    on_every_review = config.all_ratings or not data.has_text
    if model.writes or not on_every_review:
        rows = training_rows(data.train, config)
        train, valid = (encode(table, catalog, config.seq_max_len) for table in (rows, data.valid))
        train |= initial_propensities(rows, train, catalog, config)
        train["tone"] = (
            training_tones(rows, train, catalog, config)
            if catalog.rated
            else tones_of_claims(rows, data.claims)
        )
        # A rewritten review lends its sentences, and the latest one the rating.
        if on_every_review and catalog.rated:
            latest = rated_reviews(data, config, "train").set_index(PAIR)["rating"]
            train["rating"] = rows[PAIR].join(latest, on=PAIR)["rating"].to_numpy(np.float32)
        valid |= validation_weights(data.valid, data, catalog, config)
    else:
        train, valid = training_ratings(data, catalog, config), validation_ratings(data, catalog, config)
    weights = _weights(data, catalog, config, train)
    if model.writes:
        model.backbone.prime(train, valid)
    if model.writes and on_every_review:
        prime_rater(model, data, catalog, config)
    elif model.rates_apart:
        model.rater.prime(train | weights.at_start(train), valid)
    fixed = config.estimator_name == "dr" and config.imputation == "fixed"
    imputer = best_biases(train, valid, catalog).predict if fixed else None
    if chosen is not None:
        train = select(train, chosen)
    if on_every_review and not model.writes:
        train = _in_passes(train, config.batch_size)
    batches = TrainingBatches(train, catalog, config, imputer)
    return players(model, config, catalog, weights, batches.widths), batches, valid


@one_blas_thread()
def prime_rater(model: Recommender, data: Prepared, catalog: Catalog, config: Config) -> None:
    """Solve the rater for the training reviews of `data`. A backbone's own rating head is left as it is."""
    if model.rates_apart:
        model.rater.prime(weighted_ratings(data, catalog, config), validation_ratings(data, catalog, config))


def weighted_ratings(data: Prepared, catalog: Catalog, config: Config) -> Examples:
    train = training_ratings(data, catalog, config)
    return train | _weights(data, catalog, config, train).at_start(train)


def _weights(data: Prepared, catalog: Catalog, config: Config, train: Examples) -> Weights:
    logged = [name for name in COLUMNS if is_logged(name, data.train, catalog, config)]
    return Weights(config, catalog, train, logged)


def _in_passes(train: Examples, batch_size: int) -> Examples:
    """A small log of ratings several times over, so that an epoch has steps enough to learn from."""
    count = len(train["rating"])
    passes = min(-(-LEAST_STEPS * batch_size // count), MOST_PASSES)
    return select(train, np.tile(np.arange(count), passes))
