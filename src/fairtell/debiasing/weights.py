"""From propensities to the weights of the rating and text losses."""

from collections.abc import Collection
from typing import Any

import numpy as np
from mindspore import Tensor, nn, ops

from fairtell.config import Config
from fairtell.data.batches import Batch
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples
from fairtell.debiasing.adversary import Three
from fairtell.debiasing.propensities import COLUMNS
from fairtell.models.layers import Tensors, repeatable_log

NO_CAP = float(np.finfo(np.float32).max)


class Weights(nn.Cell):
    """1 / (p_I1·|I_u|) for the rating and 1 / (p_I2·p_F·|I_u|) for the text, tempered and clipped."""

    def __init__(
        self, config: Config, catalog: Catalog, train: Examples, logged: Collection[str] = ()
    ) -> None:
        """`logged` names the propensities that the data gave."""
        super().__init__()
        self.by_item, self.by_feature = config.ablate != "I", config.ablate != "F"
        self.protect = config.protect_num
        self.rating_power = config.power("item_propensity" in logged)
        self.text_power = config.power(set(COLUMNS) <= set(logged))
        self.on_rating = float(config.debias != "none" and config.weight_target != "text")
        self.on_text = float(config.debias != "none" and config.weight_target != "rating")
        self.rating_scale = self.text_scale = 1.0
        if config.weight_scale == "paper":
            self.rating_scale = 1 / (len(catalog.users) * len(catalog.items))
            self.text_scale = self.rating_scale / max(len(catalog.features), 1)
        self.rating_cap = self.text_cap = NO_CAP
        if config.weight_clip < 100:
            rating, text = self.unclipped(train, initial(train))
            self.rating_cap = float(np.percentile(rating, config.weight_clip))
            self.text_cap = float(np.percentile(text, config.weight_clip))
        # The rater's ridges were chosen beside weights of mean 1, and only the other estimators see to that.
        self.ridge_scale = 1.0
        if config.estimator_name == "ips" and config.rating_factors and self.on_rating and "share" in train:
            self.ridge_scale = float(
                np.average(self.at_start(train)["rating_weight"], weights=train["share"])
            )

    def unclipped(self, batch: Batch, p: Three) -> tuple[Any, Any]:
        """Works on NumPy arrays and on tensors."""
        rating, text = batch["user_count"], batch["user_count"]
        if self.by_item:
            rating, text = rating * p[0], text * p[1]
        if self.by_feature:
            text = text * p[2]
        rating, text = self.rating_scale / (rating + self.protect), self.text_scale / (text + self.protect)
        return tempered(rating, self.rating_power), tempered(text, self.text_power)

    def at_start(self, train: Examples) -> Examples:
        """The column "rating_weight" under the initial propensities, if ratings are weighted."""
        if not self.on_rating:
            return {}
        return {"rating_weight": np.minimum(self.unclipped(train, initial(train))[0], self.rating_cap)}

    def construct(self, batch: Batch, p: Three) -> Tensors:
        rating, text = self.unclipped(batch, p)
        on_rating, on_text = self.on_rating, self.on_text
        return {
            "rating_weight": on_rating * ops.minimum(rating, self.rating_cap) + (1 - on_rating),
            "text_weight": on_text * ops.minimum(text, self.text_cap) + (1 - on_text),
            "rating_clipped": on_rating * ops.cast(rating > self.rating_cap, rating.dtype),
            "text_clipped": on_text * ops.cast(text > self.text_cap, text.dtype),
        }

    def distance(self, batch: Batch, p: Three) -> Tensor:
        """(B,) Σ|p - p̂| over the propensities in use."""
        start = initial(batch)
        of_items = ops.abs(p[0] - start[0]) + ops.abs(p[1] - start[1])
        return float(self.by_item) * of_items + float(self.by_feature) * ops.abs(p[2] - start[2])


def tempered(weights: Any, power: float) -> Any:
    if power == 1:
        return weights
    return ops.exp(power * repeatable_log(weights)) if isinstance(weights, Tensor) else weights**power


def initial(batch: Batch) -> Three:
    return batch["item_propensity"], batch["item_propensity"], batch["feature_propensity"]
