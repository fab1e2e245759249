"""Each example's losses, before any weighting."""

from mindspore import Tensor, nn, ops

from fairtell.config import Config
from fairtell.data.catalog import Catalog
from fairtell.data.packing import Widths
from fairtell.models.layers import Tensors, draw, lookup
from fairtell.models.recommender import Recommender


def packed_text(batch: Tensors, noise: Tensor | None) -> Tensors:
    """A batch's sentences, as a backbone reads them."""
    return {
        "row": batch["row"],
        "position": batch["position"],
        "slot": batch["slot"],
        "inputs": batch["inputs"],
        "targets": batch["targets"],
        "mask": batch["mask"],
        "noise": noise,
    }


class HeldOutLosses(nn.Cell):
    """(B,) ratings and (B,) sentence log-losses as in use: no dropout, the tone from the rating."""

    def __init__(self, model: Recommender, widths: Widths) -> None:
        super().__init__(auto_prefix=False)
        self.model, self.widths = model, widths

    def construct(self, batch: Tensors) -> tuple[Tensor, Tensor]:
        model = self.model
        rating = model.rate(model.rating_pair(batch["user"], batch["item"]), None)
        if not model.writes:
            return rating, ops.zeros_like(rating)
        attributes = batch["attributes"] if model.has_attributes else None
        prompt = model.prompt(
            batch["user"], batch["item"], batch["feature_word"], model.tone(rating), attributes, None
        )
        return rating, model.backbone.token_losses(prompt, packed_text(batch, None), self.widths)[0].sum(1)


class ExampleLosses(nn.Cell):
    """One training pass over a batch. Every result is (B,), but the confounders, which are (B, D)."""

    def __init__(self, model: Recommender, config: Config, catalog: Catalog, widths: Widths) -> None:
        super().__init__(auto_prefix=False)
        self.model, self.widths = model, widths
        self.own_tone = config.sentiment_source in ("predicted", "none")
        self.has_bag = config.context_reg > 0
        self.imputes = config.estimator_name == "dr"
        # A separate rater works in units of the ratings' spread, so any scale trains alike.
        self.rating_unit = catalog.rating_spread**-2 if model.rates_apart else 1.0

    def construct(self, batch: Tensors) -> Tensors:
        model, noise = self.model, batch["noise"]
        nothing = ops.zeros_like(batch["rating"])
        pair = model.rating_pair(batch["user"], batch["item"])
        rating = model.rate(pair, draw(noise, 0))
        ones = ops.ones_like(pair["user"])
        losses = {"rating": self.error(rating, batch["rating"]), "ridge": nothing, "treatment": nothing}
        losses["imputed"], losses["imputed_uniform"] = nothing, nothing
        losses["text"], losses["bag"], losses["gate"] = nothing, nothing, nothing
        # Without confounders the adversary sees z = 1, and its formulas lose the factor.
        losses["z1"], losses["z2"], losses["z3"] = ones, ones, ones
        if model.rates_apart:
            losses["ridge"] = self.rating_unit * model.rater.penalties(pair, batch)
        if self.imputes:
            uniform = model.rate(
                model.rating_pair(batch["uniform_user"], batch["uniform_item"]), draw(noise, 0)
            )
            losses["imputed"] = self.error(rating, batch["imputed_rating"])
            losses["imputed_uniform"] = self.error(uniform, batch["uniform_rating"])
        if model.confounded:  # dropout is drawn again at each use of a confounder, as in the release
            losses["treatment"] = model.z1.losses(pair, batch, draw(noise, 1))
            losses["z1"] = model.z1(pair, draw(noise, 2))
        if not model.writes:
            return losses

        prompt = self.prompt(batch, model.tone(rating) if self.own_tone else batch["tone"])
        text = packed_text(batch, batch["word_noise"])
        token_losses, taught = model.backbone.token_losses(prompt, text, self.widths)
        losses["text"] = token_losses.sum(1)
        if self.has_bag:
            losses["bag"] = model.backbone.words.bag_losses(taught["summary"], text)
        if model.backbone.has_gate:
            losses["gate"] = (lookup(taught["gate"], text["slot"]) * text["mask"]).sum(1)
        if model.confounded:
            heads = model.z2.losses(prompt, batch, draw(noise, 1)) + model.z3.losses(
                prompt, batch, draw(noise, 1)
            )
            losses["treatment"] = losses["treatment"] + heads
            losses["z2"], losses["z3"] = model.z2(prompt, draw(noise, 2)), model.z3(prompt, draw(noise, 2))
        return losses

    def prompt(self, batch: Tensors, tone: Tensor) -> Tensors:
        attributes = batch["shown_attributes"] if self.model.has_attributes else None
        ids = (batch["shown_user"], batch["shown_item"], batch["shown_feature"])
        return self.model.prompt(ids[0], ids[1], ids[2], tone, attributes, draw(batch["noise"], 0))

    def error(self, predicted: Tensor, true: Tensor) -> Tensor:
        return self.rating_unit * ops.square(predicted - true)
