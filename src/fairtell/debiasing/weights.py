"""From propensities to the weights of the rating and text losses."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
from mindspore import Tensor, nn, ops

from fairtell.config import Config
from fairtell.data.batches import Batch
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples
from fairtell.debiasing.propensities import COLUMNS
from fairtell.models.layers import Tensors, cross_entropy, lookup, negative_log, uniform

NO_CAP = float(np.finfo(np.float32).max)
Three = tuple[Tensor, Tensor, Tensor]  # for the rating's item, the text's item and the feature
in_three = ops.Split(0, 3)  # the three are worked out end to end, in a third of the kernels


def initial(batch: Batch) -> Three:
    return batch["item_propensity"], batch["item_propensity"], batch["feature_propensity"]


class Adversary(nn.Cell):
    """USER's adversary: the propensities that the max step moves.

    p_I = softmax(E_I(e_u ⊙ z) / t) and p_F = softmax(E_F(e_u ⊙ e_i ⊙ z3) / t), on tables of its own.
    """

    def __init__(self, config: Config, catalog: Catalog) -> None:
        super().__init__()
        rng = np.random.default_rng([config.seed, 1])
        self.user = uniform(rng, len(catalog.users), config.id_width)
        self.item = uniform(rng, len(catalog.items), config.id_width)
        features = max(len(catalog.features), 1)  # a log of ratings alone has none
        self.feature = uniform(rng, features, config.id_width)
        self.update_parameters_name("adversary.")
        self.temperature, self.bound = config.t, config.adversary_bound
        self.log_items, self.log_features = math.log(len(catalog.items)), math.log(features)

    def construct(self, batch: Batch, z: Three) -> Three:
        """The three propensities at the observed item and feature, each (B,)."""
        user, item = lookup(self.user, batch["user"]), lookup(self.item, batch["item"])
        queries, items = ops.cat((user * z[0], user * z[1])), ops.cat((batch["item"], batch["item"]))
        of_items = cross_entropy(queries, self.item / self.temperature, items)  # -log p
        of_feature = cross_entropy(user * item * z[2], self.feature / self.temperature, batch["feature"])
        if self.bound == 0:
            return in_three(ops.exp(-ops.cat((of_items, of_feature))))
        # Bounded, the softmax's distance from uniform moves p̂, so that the game starts at p̂.
        distances = ops.cat((self.log_items - of_items, self.log_features - of_feature))
        return in_three(ops.cat(initial(batch)) * ops.exp(self.bound * ops.tanh(distances / self.bound)))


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
        self.on_rating = config.debias != "none" and config.weight_target != "text"
        self.on_text = config.debias != "none" and config.weight_target != "rating"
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
        return (
            tempered(self.rating_scale, rating + self.protect, self.rating_power),
            tempered(self.text_scale, text + self.protect, self.text_power),
        )

    def at_start(self, train: Examples) -> Examples:
        """The column "rating_weight" under the initial propensities, if ratings are weighted."""
        if not self.on_rating:
            return {}
        return {"rating_weight": np.minimum(self.unclipped(train, initial(train))[0], self.rating_cap)}

    def construct(self, batch: Batch, p: Three) -> Tensors:
        rating, text = self.unclipped(batch, p)
        rating = clipped(rating, self.rating_cap) if self.on_rating else unweighted(rating)
        text = clipped(text, self.text_cap) if self.on_text else unweighted(text)
        return {
            "rating_weight": rating[0],
            "rating_clipped": rating[1],
            "text_weight": text[0],
            "text_clipped": text[1],
        }

    def distances(self, batch: Batch, p: Three) -> Tensor:
        """Each |p - p̂| of the propensities in use, and 0 for a filler row."""
        first, last = 0 if self.by_item else 2, 3 if self.by_feature else 2
        apart = ops.cat(p[first:last]) - ops.cat(initial(batch)[first:last])
        return ops.abs(apart) * ops.cat((batch["present"],) * (last - first))


def tempered(scale: float, chances: Any, power: float) -> Any:
    """(scale / chances)^power."""
    if power == 1:
        return scale / chances
    if not isinstance(chances, Tensor):
        return (scale / chances) ** power
    return ops.exp(power * negative_log(chances if scale == 1 else chances / scale))


def clipped(weights: Tensor, cap: float) -> tuple[Tensor, Tensor]:
    """The weights, and 1 where they were clipped."""
    return ops.minimum(weights, cap), ops.cast(weights > cap, weights.dtype)


def unweighted(weights: Tensor) -> tuple[Tensor, Tensor]:
    return ops.ones_like(weights), ops.zeros_like(weights)
