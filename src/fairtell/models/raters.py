"""Models of the rating alone: the recipe's biased head, MF and SVD++."""

import numpy as np
from mindspore import Parameter, Tensor, float32, nn, ops

from fairtell.data.batches import Batch
from fairtell.data.encoding import Examples
from fairtell.models.backbones.base import Blueprint, IdModel
from fairtell.models.biases import best_biases
from fairtell.models.layers import Linear, RatingMlp, Rng, Tensors, lookup, parameter

MLP_SCALE = 0.1
HISTORY = 64  # items of a user that SVD++ remembers


class BiasModel(IdModel):
    """mean + b_user + b_item + `interaction`, in units of the ratings' spread."""

    def __init__(self, plan: Blueprint, rng: Rng) -> None:
        super().__init__(plan, rng)
        self.catalog = plan.catalog
        self.mean, self.spread = plan.catalog.rating_mean, plan.catalog.rating_spread
        self.user_bias = parameter(np.zeros(len(plan.catalog.users) + 1))
        self.item_bias = parameter(np.zeros(len(plan.catalog.items) + 1))

    def interaction(self, pair: Tensors, context: tuple[Tensor, ...], noise: Tensor | None) -> Tensor:
        raise NotImplementedError

    def biases(self, pair: Tensors) -> tuple[Tensor, Tensor]:
        return lookup(self.user_bias, pair["user_id"]), lookup(self.item_bias, pair["item_id"])

    def rate(self, pair: Tensors, context: tuple[Tensor, ...], noise: Tensor | None) -> Tensor:
        user, item = self.biases(pair)
        return self.mean + self.spread * (user + item + self.interaction(pair, context, noise))


class BiasedRating(BiasModel):
    """The recipe's head. It shares nothing with the text, so each can stop at its own best epoch."""

    def __init__(self, plan: Blueprint, rng: Rng) -> None:
        super().__init__(plan, rng)
        config = plan.config
        inputs = 2 * config.id_width + plan.rating_context
        self.mlp = RatingMlp(inputs, config.hidden_size, config.nlayers, config.dropout_prob, rng)
        self.intercept = parameter(np.zeros(1))
        self.ridges = parameter(np.ones(2), trainable=False)

    def prime(self, train: Examples, valid: Examples) -> None:
        """Start at the ridge solution, which gradient steps would take many epochs to reach."""
        biases = best_biases(train, valid, self.catalog)
        self.user_bias.set_data(Tensor(biases.user / self.spread, float32))
        self.item_bias.set_data(Tensor(biases.item / self.spread, float32))
        self.intercept.set_data(Tensor([(biases.mean - self.mean) / self.spread], float32))
        self.ridges.set_data(Tensor([biases.user_ridge, biases.item_ridge], float32))

    def interaction(self, pair: Tensors, context: tuple[Tensor, ...], noise: Tensor | None) -> Tensor:
        return self.intercept + MLP_SCALE * self.mlp((pair["user"], pair["item"]) + context, noise)

    def penalties(self, pair: Tensors, batch: Batch) -> Tensor:
        """Each review carries its part of the ridge penalties; the embeddings are held like the biases."""
        user, item = self.biases(pair)
        of_user = (user * user + ops.square(pair["user"]).sum(1)) / batch["user_count"]
        of_item = (item * item + ops.square(pair["item"]).sum(1)) / batch["item_count"]
        return self.spread**2 * (self.ridges[0] * of_user + self.ridges[1] * of_item)


class MatrixFactorisation(BiasModel):
    """Koren, Bell and Volinsky (2009), with biases, regularised per rating by --factor_reg."""

    def __init__(self, plan: Blueprint, rng: Rng) -> None:
        super().__init__(plan, rng)
        self.strength = plan.config.factor_reg * self.spread**2
        self.has_context = plan.rating_context > 0
        self.context = Linear(plan.rating_context, 1, rng) if self.has_context else nn.Identity()

    def prime(self, train: Examples, valid: Examples) -> None:
        for table in (self.users, self.items):  # the unknown has no factors
            table.set_data(Tensor(np.concatenate([table.asnumpy()[:-1], np.zeros((1, table.shape[1]), "f")])))

    def taste(self, pair: Tensors) -> Tensor:
        return pair["user"]

    def interaction(self, pair: Tensors, context: tuple[Tensor, ...], noise: Tensor | None) -> Tensor:
        match = (self.taste(pair) * pair["item"]).sum(1)
        if self.has_context:
            return match + self.context(ops.cat(context, 1)).reshape(-1)
        return match

    def penalties(self, pair: Tensors, batch: Batch) -> Tensor:
        user, item = self.biases(pair)
        factors = ops.square(pair["user"]).sum(1) + ops.square(pair["item"]).sum(1)
        return self.strength * (user * user + item * item + factors)


class SvdPlusPlus(MatrixFactorisation):
    """Koren (KDD 2008): a user is also |N(u)|^-1/2 times the sum of the items that they rated."""

    def __init__(self, plan: Blueprint, rng: Rng) -> None:
        super().__init__(plan, rng)
        shape = (len(plan.catalog.users) + 1, HISTORY)
        self.implicit = parameter(np.zeros(self.items.shape))
        self.history = Parameter(Tensor(np.zeros(shape, np.int32)), requires_grad=False)
        self.history_weights = parameter(np.zeros(shape), trainable=False)

    def prime(self, train: Examples, valid: Examples) -> None:
        super().prime(train, valid)
        user, item = np.unique(np.stack([train["user"], train["item"]], 1), axis=0).T
        rank = np.arange(len(user)) - np.searchsorted(user, user)
        user, item, rank = (column[rank < HISTORY] for column in (user, item, rank))
        history, weights = np.zeros(self.history.shape, np.int32), np.zeros(self.history.shape, np.float32)
        history[user, rank], weights[user, rank] = item, np.bincount(user)[user] ** -0.5
        self.history.set_data(Tensor(history))
        self.history_weights.set_data(Tensor(weights))

    def remembered(self, pair: Tensors) -> tuple[Tensor, Tensor]:
        """(B, HISTORY, D) vectors and (B, HISTORY, 1) weights."""
        vectors = lookup(self.implicit, lookup(self.history, pair["user_id"]))
        return vectors, lookup(self.history_weights, pair["user_id"]).expand_dims(2)

    def taste(self, pair: Tensors) -> Tensor:
        vectors, weights = self.remembered(pair)
        return pair["user"] + (vectors * weights).sum(1)

    def penalties(self, pair: Tensors, batch: Batch) -> Tensor:
        vectors, weights = self.remembered(pair)
        implicit = (ops.square(vectors) * (weights > 0).astype(float32)).sum(2).sum(1)
        return super().penalties(pair, batch) + self.strength * implicit
