"""Each example's losses, before any weighting."""

from typing import TypedDict

from mindspore import Tensor, nn, ops

from fairtell.config import Config
from fairtell.data.batches import Batch, packed_text
from fairtell.data.catalog import Catalog
from fairtell.data.packing import Widths
from fairtell.debiasing.imputation import Imputation
from fairtell.models.layers import Tensors, draw, lookup
from fairtell.models.recommender import Recommender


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


class ExampleLosses(nn.Cell):
    def __init__(self, model: Recommender, config: Config, catalog: Catalog, widths: Widths) -> None:
        super().__init__(auto_prefix=False)
        self.model, self.widths = model, widths
        self.own_tone = config.sentiment_source in ("predicted", "none") and catalog.rated
        self.confounded = config.has_confounders
        self.has_z1 = self.confounded and catalog.rated
        self.has_bag = config.context_reg > 0
        self.imputes = config.estimator_name == "dr" and catalog.rated
        self.imputation = (
            Imputation(config, catalog) if self.imputes and config.imputation == "joint" else None
        )
        # A separate rater works in units of the ratings' spread, so any scale trains alike.
        self.rating_unit = catalog.rating_spread**-2 if model.rates_apart else 1.0

    def construct(self, batch: Batch) -> Tensors:
        """The `Losses`."""
        model, noise = self.model, batch["noise"]
        nothing = ops.zeros_like(batch["rating"])
        pair = model.rating_pair(batch["user"], batch["item"])
        rating = model.rate(pair, draw(noise, 0))
        ones = ops.ones_like(pair["user"])
        losses = {"rating": self.error(rating, batch["rating"]), "ridge": nothing, "treatment": nothing}
        losses["residual"] = batch["rating"] - rating
        losses["imputed"], losses["imputed_uniform"] = nothing, nothing
        losses["text"], losses["bag"], losses["gate"] = nothing, nothing, nothing
        losses["z1"], losses["z2"], losses["z3"] = ones, ones, ones
        if model.rates_apart:
            losses["ridge"] = self.rating_unit * model.rater.penalties(pair, batch)
        if self.imputes:
            uniform = model.rate(
                model.rating_pair(batch["uniform_user"], batch["uniform_item"]), draw(noise, 0)
            )
            if self.imputation is None:
                of_seen, of_uniform = batch["imputed_rating"], batch["uniform_rating"]
            else:
                of_seen = self.imputation.rating(rating, batch["user"], batch["item"])
                of_uniform = self.imputation.rating(uniform, batch["uniform_user"], batch["uniform_item"])
            losses["imputed"] = self.error(rating, of_seen)
            losses["imputed_uniform"] = self.error(uniform, of_uniform)
        if self.has_z1:  # dropout is drawn again at each use of a confounder, as in the release
            losses["treatment"] = model.z1.losses(pair, batch, draw(noise, 1))
            losses["z1"] = model.z1(pair, draw(noise, 2))
        if not model.writes:
            return losses

        prompt = self.prompt(batch, model.tone(rating) if self.own_tone else batch["tone"])
        text = packed_text(batch, batch["word_noise"])
        token_losses, forced = model.backbone.token_losses(prompt, text, self.widths)
        losses["text"] = token_losses.sum(1)
        if self.has_bag:
            losses["bag"] = model.backbone.words.bag_losses(forced["summary"], text)
        if model.backbone.has_gate:
            losses["gate"] = (lookup(forced["gate"], text["slot"]) * text["mask"]).sum(1)
        if self.confounded:
            heads = model.z2.losses(prompt, batch, draw(noise, 1)) + model.z3.losses(
                prompt, batch, draw(noise, 1)
            )
            losses["treatment"] = losses["treatment"] + heads
            losses["z2"], losses["z3"] = model.z2(prompt, draw(noise, 2)), model.z3(prompt, draw(noise, 2))
        return losses

    def prompt(self, batch: Batch, tone: Tensor) -> Tensors:
        attributes = batch["shown_attributes"] if self.model.has_attributes else None
        ids = (batch["shown_user"], batch["shown_item"], batch["shown_feature"])
        return self.model.prompt(ids[0], ids[1], ids[2], tone, attributes, draw(batch["noise"], 0))

    def error(self, predicted: Tensor, true: Tensor) -> Tensor:
        return self.rating_unit * ops.square(predicted - true)
