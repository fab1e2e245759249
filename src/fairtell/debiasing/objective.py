"""USER's game: what the min step lowers and what the max step raises.

An estimator turns per-example losses and weights into one number. It is a pure function of `terms` and of
`total`, which sums over the whole batch, on all workers. Every term is (B,): "losses" ℓ; "weights" w; and
"share" s, how much the example counts (0 on padding).
"""

from collections.abc import Callable
from typing import Any

from mindspore import Tensor, nn, ops

from fairtell.config import Config
from fairtell.data.batches import Batch
from fairtell.debiasing.losses import ExampleLosses, Imputation, Losses
from fairtell.debiasing.weights import Adversary, Three, Weights, initial
from fairtell.models.layers import Tensors, lookup

# The parts of `Losses` that the max step holds fixed.
HELD_FIXED = ("rating", "text", "imputed", "imputed_uniform", "z1", "z2", "z3")
WEIGHTS = ("rating_weight", "text_weight")

Total = Callable[[Tensor], Tensor]


def held(parts: Any, names: tuple[str, ...]) -> Any:
    """Those parts, with no gradient through them."""
    fixed = {}
    for name in names:
        fixed[name] = ops.stop_gradient(parts[name])
    return fixed


def mean(values: Tensor, share: Tensor, total: Total) -> Tensor:
    """Σ s·x / Σ s"""
    return total(share * values) / total(share)


def unweighted(terms: Tensors, total: Total) -> Tensor:
    """Σ s·ℓ / Σ s"""
    return mean(terms["losses"], terms["share"], total)


def inverse_propensity(terms: Tensors, total: Total) -> Tensor:
    """Σ s·w·ℓ / Σ s"""
    return mean(terms["weights"] * terms["losses"], terms["share"], total)


def self_normalised(terms: Tensors, total: Total) -> Tensor:
    """Σ s·w·ℓ / Σ s·w"""
    return mean(terms["losses"], terms["weights"] * terms["share"], total)


def doubly_robust(terms: Tensors, total: Total) -> Tensor:
    """Σ s·ê' / Σ s + Σ s·w·(ℓ - ê) / Σ s·w

    ê is the "imputed" loss of the observed pair, and ê' that of a pair drawn uniformly
    ("imputed_uniform"). A sentence that nobody wrote cannot be imputed, so text has neither, and
    this is then the self-normalised estimate.
    """
    observed = self_normalised(terms, total)
    if "imputed" not in terms:
        return observed
    correction = mean(terms["imputed"], terms["weights"] * terms["share"], total)
    return mean(terms["imputed_uniform"], terms["share"], total) + observed - correction


ESTIMATORS: dict[str, Callable[[Tensors, Total], Tensor]] = {
    "none": unweighted,
    "ips": inverse_propensity,
    "snips": self_normalised,
    "dr": doubly_robust,
}


class WeightedLoss(nn.Cell):
    """The two parts of L = rating_reg × weighted squared error + text_reg × weighted text loss."""

    def __init__(self, config: Config, weights: Weights, adversary: Adversary | None, total: Total) -> None:
        super().__init__(auto_prefix=False)
        self.weights, self.adversary, self.total = weights, adversary, total
        self.estimate = ESTIMATORS[config.estimator_name]
        self.rating_reg, self.text_reg = config.rating_reg, config.text_reg
        self.text_average, self.positions = config.text_average, config.seq_max_len + 1
        self.divide_by_features = config.divide_by_features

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
            "share": rating["share"] if self.divide_by_features else batch["present"],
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
        p = weighted.propensities(batch, losses if self.weight_gradient else held(losses, HELD_FIXED))
        weights = weighted.weights(batch, p)
        rating, text = weighted(batch, losses, weights if self.weight_gradient else held(weights, WEIGHTS))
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
            "propensities": p,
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
        p = self.weighted.propensities(batch, losses)
        return self.under(batch, losses, p, self.weighted.weights(batch, p))

    def under(self, batch: Batch, losses: Losses, p: Three, weights: Tensors) -> tuple[Tensor, Tensors]:
        weighted = self.weighted
        rating, text = weighted(batch, losses, weights)
        penalty = weighted.total(weighted.weights.distances(batch, p))
        value = weighted.rating_reg * rating + weighted.text_reg * text - self.pui_reg * penalty
        return value, {"propensity_distance": penalty}


class ImputationObjective(nn.Cell):
    """Σ w·(g - residual)² / Σ w and a ridge, with the rater's residuals and the weights held fixed."""

    reports = ("imputation_loss",)

    def __init__(self, config: Config, imputation: Imputation, total: Total) -> None:
        super().__init__(auto_prefix=False)
        self.imputation, self.total, self.ridge = imputation, total, config.imputation_reg

    def construct(self, batch: Batch, residual: Tensor, weights: Tensor) -> tuple[Tensor, Tensors]:
        g, share = self.imputation, batch["present"] * batch["share"]
        missed = g(batch["user"], batch["item"]) - residual / g.spread
        loss = mean(ops.square(missed), share * weights, self.total)
        of_user = ops.square(lookup(g.user, batch["user"])).sum(1) / batch["user_count"]
        of_item = ops.square(lookup(g.item, batch["item"])).sum(1) / batch["item_count"]
        return loss + self.ridge * mean(of_user + of_item, share, self.total), {"imputation_loss": loss}
