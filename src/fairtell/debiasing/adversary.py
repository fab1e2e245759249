"""USER's adversary: the propensities that the max step moves."""

import math

import numpy as np
from mindspore import Tensor, nn, ops

from fairtell.config import Config
from fairtell.data.batches import Batch
from fairtell.data.catalog import Catalog
from fairtell.models.layers import cross_entropy, lookup, uniform

Three = tuple[Tensor, Tensor, Tensor]  # for the rating's item, the text's item and the feature
in_three = ops.Split(0, 3)  # the three are worked out end to end, in a third of the kernels


def initial(batch: Batch) -> Three:
    return batch["item_propensity"], batch["item_propensity"], batch["feature_propensity"]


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
        queries, items = ops.cat((user * z[0], user * z[1])), ops.cat((batch["item"], batch["item"]))
        of_items = cross_entropy(queries, self.item / self.temperature, items)  # -log p
        of_feature = cross_entropy(user * item * z[2], self.feature / self.temperature, batch["feature"])
        if self.bound == 0:
            return in_three(ops.exp(-ops.cat((of_items, of_feature))))
        # Bounded, the softmax's distance from uniform moves p̂, so that the game starts at p̂.
        distances = ops.cat((self.log_items - of_items, self.log_features - of_feature))
        return in_three(ops.cat(initial(batch)) * ops.exp(self.bound * ops.tanh(distances / self.bound)))
