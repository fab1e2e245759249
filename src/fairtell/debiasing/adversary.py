"""USER's adversary: the propensities that the max step moves."""

import math

import numpy as np
from mindspore import Tensor, nn, ops

from fairtell.config import Config
from fairtell.data.batches import Batch
from fairtell.data.catalog import Catalog
from fairtell.models.layers import cross_entropy, lookup, uniform

Three = tuple[Tensor, Tensor, Tensor]  # for the rating's item, the text's item and the feature


class Adversary(nn.Cell):
    """p_I = softmax(E_I(e_u ⊙ z) / t) and p_F = softmax(E_F(e_u ⊙ e_i ⊙ z3) / t), on tables of its own."""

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
        return (
            self.propensity(user * z[0], self.item, batch["item"], batch["item_propensity"], self.log_items),
            self.propensity(user * z[1], self.item, batch["item"], batch["item_propensity"], self.log_items),
            self.propensity(
                user * item * z[2],
                self.feature,
                batch["feature"],
                batch["feature_propensity"],
                self.log_features,
            ),
        )

    def propensity(
        self, query: Tensor, table: Tensor, observed: Tensor, initial: Tensor, log_count: float
    ) -> Tensor:
        log_p = -cross_entropy(query, table / self.temperature, observed)
        if self.bound == 0:
            return ops.exp(log_p)
        # Bounded, the softmax's distance from uniform moves p̂, so that the game starts at p̂.
        return initial * ops.exp(self.bound * ops.tanh((log_p + log_count) / self.bound))
