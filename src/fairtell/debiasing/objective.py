"""USER's game: what the min step lowers and what the max step raises."""

from mindspore import Tensor, nn, ops

from fairtell.config import Config
from fairtell.data.batches import Batch
from fairtell.debiasing.adversary import Adversary
from fairtell.debiasing.estimators import ESTIMATORS, mean
from fairtell.debiasing.losses import ExampleLosses, Losses
from fairtell.debiasing.weights import Weights, initial
from fairtell.models.layers import Tensors

# The parts of `Losses` that the max step holds fixed.
HELD_FIXED = ("rating", "text", "imputed", "imputed_uniform", "z1", "z2", "z3")


class WeightedLoss(nn.Cell):
    """The two parts of L = rating_reg × weighted squared error + text_reg × weighted text loss."""

    def __init__(self, config: Config, weights: Weights, adversary: Adversary | None, total: nn.Cell) -> None:
        super().__init__(auto_prefix=False)
        self.weights, self.adversary, self.total = weights, adversary, total
        self.estimate = ESTIMATORS[config.estimator_name]
        self.rating_reg, self.text_reg = config.rating_reg, config.text_reg
        self.text_average, self.positions = config.text_average, config.seq_max_len + 1

    def propensities(self, batch: Batch, losses: Losses) -> tuple[Tensor, Tensor, Tensor]:
        if self.adversary is not None:
            return self.adversary(batch, (losses["z1"], losses["z2"], losses["z3"]))
        return initial(batch)

    def divisor(self, batch: Batch) -> Tensor | int:
        if self.text_average == "positions":
            return self.positions
        lengths = batch["mask"].sum(1)
        if self.text_average == "sentence":
            return ops.maximum(lengths, 1.0)
        return mean(lengths, batch["present"], self.total)

    def construct(self, batch: Batch, losses: Losses, weights: Tensors) -> tuple[Tensor, Tensor]:
        rating = {
            "losses": losses["rating"],
            "weights": weights["rating_weight"],
            "share": batch["present"] * batch["share"],  # a review counts once
            "imputed": losses["imputed"],
            "imputed_uniform": losses["imputed_uniform"],
        }
        text = {
            "losses": losses["text"] / self.divisor(batch),
            "weights": weights["text_weight"],
            "share": batch["present"],
        }
        return self.estimate(rating, self.total), self.estimate(text, self.total)


class MinObjective(nn.Cell):
    """L + the treatment heads' cross-entropies + the bag-of-words task + the rater's ridge."""

    reports = (
        *("rating_loss", "text_loss", "context_loss", "treatment_loss"),  # scalars
        *("rating_weight", "text_weight", "rating_clipped", "text_clipped", "gate", "residual"),  # (B,)
        *HELD_FIXED,
    )

    def __init__(self, config: Config, losses: ExampleLosses, weighted: WeightedLoss) -> None:
        super().__init__(auto_prefix=False)
        self.losses, self.weighted = losses, weighted
        self.treat_reg, self.context_reg = config.treat_reg, config.context_reg
        self.weight_gradient = config.weight_gradient

    def construct(self, batch: Batch) -> tuple[Tensor, Tensors]:
        weighted, present = self.weighted, batch["present"]
        losses = self.losses(batch)
        p = weighted.propensities(batch, losses)
        weights = weighted.weights(batch, p if self.weight_gradient else ops.stop_gradient(p))
        rating, text = weighted(batch, losses, weights)
        ridge = weighted.weights.ridge_scale * mean(losses["ridge"], present * batch["share"], weighted.total)
        context = mean(losses["bag"], present, weighted.total)
        treatment = mean(losses["treatment"], present, weighted.total)
        loss = weighted.rating_reg * (rating + ridge) + weighted.text_reg * text
        loss = loss + self.context_reg * context + self.treat_reg * treatment
        report = {
            "rating_loss": rating,
            "text_loss": text,
            "context_loss": context,
            "treatment_loss": treatment,
        }
        report.update(losses)
        report.update(weights)
        return loss, report


class MaxObjective(nn.Cell):
    """L - pui_reg × Σ|p - p̂|, with the model's losses and confounders held fixed."""

    reports = ("propensity_distance",)

    def __init__(self, config: Config, weighted: WeightedLoss) -> None:
        super().__init__(auto_prefix=False)
        self.weighted, self.pui_reg = weighted, config.pui_reg

    def construct(self, batch: Batch, losses: Losses) -> tuple[Tensor, Tensors]:
        weighted = self.weighted
        p = weighted.propensities(batch, losses)
        rating, text = weighted(batch, losses, weighted.weights(batch, p))
        penalty = weighted.total(batch["present"] * weighted.weights.distance(batch, p))
        value = weighted.rating_reg * rating + weighted.text_reg * text - self.pui_reg * penalty
        return value, {"propensity_distance": penalty}
