"""The reviews that a rater learns from and is judged on, as examples with their propensities."""

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.catalog import Catalog, rated_reviews
from fairtell.data.encoding import Examples, encode_ratings
from fairtell.data.prepared import Prepared
from fairtell.debiasing.propensities import initial_propensities, is_logged, is_per_pair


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
