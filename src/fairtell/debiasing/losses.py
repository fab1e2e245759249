"""Each example's losses, before any weighting."""

from typing import TypedDict

import numpy as np
from mindspore import Tensor, nn, ops

from fairtell.config import Config
from fairtell.data.batches import Batch, packed_text
from fairtell.data.catalog import Catalog
from fairtell.data.packing import Widths
from fairtell.debiasing.confounders import by_use
from fairtell.models.layers import Tensors, lookup, parameter
from fairtell.models.recommender import Recommender

IMPUTATION_WIDTH, IMPUTATION_SPREAD = 8, 0.03


class Losses(TypedDict):
    """One pass over a batch. A part that the settings leave out is 0."""

    rating: Tensor  # (B,) squared error
    residual: Tensor  # (B,) the rating less the predicted one
    ridge: Tensor  # (B,) the rater's regularisation
    imputed: Tensor  # (B,) squared error against the imputed rating, for the doubly robust estimator
    imputed_uniform: Tensor  # (B,) the same for a pair drawn uniformly
    text: Tensor  # (B,) the sentence's negative log-likelihood
    bag: Tensor  # (B,) the bag-of-words task
    treatment: Tensor  # (B,) the treatment heads' cross-entropies
    gate: Tensor  # (B,) NETE's gate, summed over the words; for the log
    z1: Tensor  # (B, D) the confounders. Without them z = 1, and the adversary's formulas lose the factor
    z2: Tensor
    z3: Tensor


def no_losses(nothing: Tensor, ones: Tensor) -> Tensors:
    losses = {"z1": ones, "z2": ones, "z3": ones}
    for name in (
        "rating",
        "residual",
        "ridge",
        "imputed",
        "imputed_uniform",
        "text",
        "bag",
        "treatment",
        "gate",
    ):
        losses[name] = nothing
    return losses


class Imputation(nn.Cell):
    """g(u, i): how far the true rating lies above the predicted one, in units of the ratings' spread.

    The doubly robust estimator learns it jointly with the rater (Wang et al., ICML 2019).
    """

    def __init__(self, config: Config, catalog: Catalog) -> None:
        super().__init__()
        rng = np.random.default_rng([config.seed, 7])
        # A row is a bias and then factors.
        self.user, self.item = (
            parameter(
                np.c_[np.zeros(len(ids)), rng.normal(0, IMPUTATION_SPREAD, (len(ids), IMPUTATION_WIDTH))]
            )
            for ids in (catalog.users, catalog.items)
        )
        self.update_parameters_name("imputation.")
        self.spread = catalog.rating_spread

    def construct(self, user: Tensor, item: Tensor) -> Tensor:
        p, q = lookup(self.user, user), lookup(self.item, item)
        return p[:, 0] + q[:, 0] + (p[:, 1:] * q[:, 1:]).sum(1)

    def rating(self, predicted: Tensor, user: Tensor, item: Tensor) -> Tensor:
        """The rating to learn from in place of one that nobody gave."""
        return ops.stop_gradient(predicted + self.spread * self.construct(user, item))


class ExampleLosses(nn.Cell):
    def __init__(self, model: Recommender, config: Config, catalog: Catalog, widths: Widths) -> None:
        super().__init__(auto_prefix=False)
        self.model, self.widths = model, widths
        self.own_tone = config.sentiment_source in ("predicted", "none") and catalog.rated
        self.confounded = config.has_confounders
        self.has_z1 = self.confounded and catalog.rated
        self.feature = "feature_word" if config.feature_head == "vocabulary" else "feature"
        self.has_bag = config.context_reg > 0
        self.imputes = config.estimator_name == "dr" and catalog.rated
        self.imputation = (
            Imputation(config, catalog) if self.imputes and config.imputation == "joint" else None
        )
        # A separate rater works in units of the ratings' spread, so any scale trains alike.
        self.rating_unit = catalog.rating_spread**-2 if model.rates_apart else 1.0

    def construct(self, batch: Batch) -> Tensors:
        """The `Losses`."""
        model, draws = self.model, batch["noise"].transpose(1, 0).reshape(-1)
        pair, noise = model.rating_pair(batch["user"], batch["item"]), by_use(draws)[0]
        losses = no_losses(ops.zeros_like(batch["rating"]), ops.ones_like(pair["user"]))
        context: tuple[Tensor, ...] = ()
        if self.has_z1:
            z1 = model.z1.drawn(pair, batch["item"], draws)
            context = (z1[0],)
            losses["treatment"], losses["z1"] = z1[1], z1[2]
        rating = model.rate(pair, noise, context)
        losses["rating"], losses["residual"] = self.error(rating, batch["rating"]), batch["rating"] - rating
        if model.rates_apart:
            losses["ridge"] = self.rating_unit * model.rater.penalties(pair, batch)
        if self.imputes:
            other = model.rating_pair(batch["uniform_user"], batch["uniform_item"])
            if self.has_z1:
                context = (model.z1.drawn(other, batch["uniform_item"], draws)[0],)
            uniform = model.rate(other, noise, context)
            if self.imputation is None:
                of_seen, of_uniform = batch["imputed_rating"], batch["uniform_rating"]
            else:
                of_seen = self.imputation.rating(rating, batch["user"], batch["item"])
                of_uniform = self.imputation.rating(uniform, batch["uniform_user"], batch["uniform_item"])
            losses["imputed"] = self.error(rating, of_seen)
            losses["imputed_uniform"] = self.error(uniform, of_uniform)
        if not model.writes:
            return losses

        subject, context = model.subject(batch["shown_user"], batch["shown_item"], batch["shown_feature"]), ()
        if self.confounded:
            z2 = model.z2.drawn(subject, batch["item"], draws)
            z3 = model.z3.drawn(subject, batch[self.feature], draws)
            context = (z2[0], z3[0])
            losses["z2"], losses["z3"] = z2[2], z3[2]
            losses["treatment"] = losses["treatment"] + z2[1] + z3[1]
        tone = model.tone(rating) if self.own_tone else batch["tone"]
        attributes = batch["shown_attributes"] if model.has_attributes else None
        prompt = model.prompt_on(subject, tone, attributes, context)
        text = packed_text(batch, batch["word_noise"])
        token_losses, forced = model.backbone.token_losses(prompt, text, self.widths)
        losses["text"] = token_losses.sum(1)
        if self.has_bag:
            losses["bag"] = model.backbone.words.bag_losses(forced["summary"], text)
        if model.backbone.has_gate:
            losses["gate"] = (lookup(forced["gate"], text["slot"]) * text["mask"]).sum(1)
        return losses

    def error(self, predicted: Tensor, true: Tensor) -> Tensor:
        return self.rating_unit * ops.square(predicted - true)
