"""Models of the rating alone: the recipe's heads, MF and SVD++."""

import numpy as np
from mindspore import Parameter, Tensor, float32, nn, ops

from fairtell.data.batches import Batch
from fairtell.data.encoding import Examples
from fairtell.models.backbones.base import Blueprint, IdModel
from fairtell.models.biases import best_biases, fit_biases
from fairtell.models.factors import Side, best_factors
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
        # Beside a text, steps see only the reviews with a sentence, and would unlearn the others.
        self.solved_once = config.all_ratings and bool(plan.catalog.features)
        self.user_bias.requires_grad = self.item_bias.requires_grad = not self.solved_once

    def prime(self, train: Examples, valid: Examples, every: Examples | None = None) -> None:
        """Start at the ridge solution, which gradient steps would take many epochs to reach.

        For serving, the ridges that `valid` has chosen are used on `every` rating.
        """
        biases = best_biases(train, valid, self.catalog)
        if every:
            biases = fit_biases(every, self.catalog, biases.user_ridge, biases.item_ridge, biases.weighted)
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


class Tastes(nn.Cell):
    """The users' or the items' factors, with the prior and the ridges of their bias and factors."""

    def __init__(self, ids: int, width: int, trainable: bool) -> None:
        super().__init__()
        self.factors = parameter(np.zeros((ids + 1, width)), trainable)
        self.prior = parameter(np.zeros((ids + 1, 1 + width)), trainable=False)
        self.ridges = parameter(np.ones((1, 1 + width)), trainable=False)

    def start_at(self, side: Side) -> None:
        unused = ((0, 0), (0, self.prior.shape[1] - len(side.ridges)))  # by a fit with no factors
        self.factors.set_data(Tensor(np.pad(side.values, unused)[:, 1:], float32))
        self.prior.set_data(Tensor(np.pad(side.prior, unused), float32))
        self.ridges.set_data(Tensor(np.pad(side.ridges[None], unused, "edge"), float32))

    def penalties(self, ids: Tensor, bias: Tensor, embedding: Tensor) -> Tensor:
        strayed = ops.cat((bias.reshape(-1, 1), lookup(self.factors, ids)), 1) - lookup(self.prior, ids)
        return (self.ridges * ops.square(strayed)).sum(1) + self.ridges[0, 0] * ops.square(embedding).sum(1)


class FactoredRating(BiasedRating):
    """Adds the factors and the priors of `models.factors`."""

    def __init__(self, plan: Blueprint, rng: Rng) -> None:
        super().__init__(plan, rng)
        del self.ridges
        self.width, self.seed = plan.config.rating_factors, plan.config.seed
        self.user_tastes = Tastes(len(plan.catalog.users), self.width, not self.solved_once)
        self.item_tastes = Tastes(len(plan.catalog.items), self.width, not self.solved_once)

    def prime(self, train: Examples, valid: Examples, every: Examples | None = None) -> None:
        fit = best_factors(train, valid, self.catalog, self.width, self.seed, every)
        self.user_bias.set_data(Tensor(fit.users.values[:, 0], float32))
        self.item_bias.set_data(Tensor(fit.items.values[:, 0], float32))
        self.intercept.set_data(Tensor([(fit.mean - self.mean) / self.spread], float32))
        self.user_tastes.start_at(fit.users)
        self.item_tastes.start_at(fit.items)

    def interaction(self, pair: Tensors, context: tuple[Tensor, ...], noise: Tensor | None) -> Tensor:
        user = lookup(self.user_tastes.factors, pair["user_id"])
        item = lookup(self.item_tastes.factors, pair["item_id"])
        return (user * item).sum(1) + super().interaction(pair, context, noise)

    def penalties(self, pair: Tensors, batch: Batch) -> Tensor:
        user, item = self.biases(pair)
        of_user = self.user_tastes.penalties(pair["user_id"], user, pair["user"]) / batch["user_count"]
        of_item = self.item_tastes.penalties(pair["item_id"], item, pair["item"]) / batch["item_count"]
        return self.spread**2 * (of_user + of_item)


def biased_rating(plan: Blueprint, rng: Rng) -> IdModel:
    return (FactoredRating if plan.config.rating_factors else BiasedRating)(plan, rng)


class MatrixFactorisation(BiasModel):
    """Koren, Bell and Volinsky (2009), with biases, regularised per rating by --factor_reg."""

    def __init__(self, plan: Blueprint, rng: Rng) -> None:
        super().__init__(plan, rng)
        self.strength = plan.config.factor_reg * self.spread**2
        self.has_context = plan.rating_context > 0
        self.context = Linear(plan.rating_context, 1, rng) if self.has_context else nn.Identity()

    def prime(self, train: Examples, valid: Examples) -> None:
        for table, ids in ((self.users, train["user"]), (self.items, train["item"])):
            rated = np.isin(np.arange(len(table)), ids)  # any other, and the unknown, has no factors
            table.set_data(Tensor(np.where(rated[:, None], table.asnumpy(), 0), float32))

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
