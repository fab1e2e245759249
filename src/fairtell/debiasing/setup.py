"""From prepared data to a game that is ready to play."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.batches import TrainingBatches
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import (
    Examples,
    encode,
    encode_claims,
    encode_sentences,
    joined,
    select,
    training_rows,
)
from fairtell.data.prepared import Prepared
from fairtell.debiasing.confounders import make_model
from fairtell.debiasing.game import Game
from fairtell.debiasing.propensities import initial_propensities
from fairtell.debiasing.weights import Weights
from fairtell.evidence.frames import claim_examples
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
    if chosen is not None:
        rows, train = rows.iloc[chosen], select(train, chosen)
    if model.takes_claims:
        train = with_claims(train, rows, data.claims, catalog, config)
    batches = TrainingBatches(train, catalog, config, imputer)
    return players(model, config, catalog, weights, batches.widths), batches, valid


def with_claims(
    train: Examples, rows: pd.DataFrame, claims: pd.DataFrame, catalog: Catalog, config: Config
) -> Examples:
    """Adds examples that state a given claim. Each keeps the propensities of the one it is cut from."""
    framed = claim_examples(rows, claims, config.seq_max_len, config.seed)
    at = framed["row"].to_numpy(int)
    added = select(train, at) | {
        "tokens": encode_sentences(framed["sentence"], rows["mention"].iloc[at], catalog, config.seq_max_len),
        "claim": encode_claims(framed["form"], framed["first"], framed["second"], catalog),
    }
    train = joined(train | {"claim": np.zeros((len(rows), 3), np.int32)}, added)
    # A rating still counts once: the examples that an added one repeats share their part with it.
    source = np.concatenate([np.arange(len(rows)), at])
    return train | {"share": (train["share"] / np.bincount(source)[source]).astype(np.float32)}
