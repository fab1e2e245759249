"""The players of a training run, and the order in which they move on a batch."""

from functools import cached_property

import numpy as np
from mindspore import Parameter, ParameterTuple, Tensor, float32, mutable, nn, ops, value_and_grad

from fairtell.config import Config
from fairtell.data.batches import MASK_POOL, Batch, to_tensors
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples
from fairtell.data.packing import Widths
from fairtell.debiasing.losses import ExampleLosses
from fairtell.debiasing.objective import (
    HELD_FIXED,
    ImputationObjective,
    MaxObjective,
    MinObjective,
    WeightedLoss,
    held,
)
from fairtell.debiasing.step import MAXIMISE, MINIMISE, Adam, GroupStep, make_optimizer
from fairtell.debiasing.weights import Adversary, Weights
from fairtell.devices.cluster import BatchSum
from fairtell.models.layers import Tensors, in_order
from fairtell.models.recommender import Recommender


class Game:
    """The model lowers the weighted loss (the min step), and the adversary raises it (the max step)."""

    def __init__(
        self, model: Recommender, config: Config, catalog: Catalog, weights: Weights, widths: Widths
    ) -> None:
        self.model, self.config = model, config
        self.adversary = Adversary(config, catalog) if config.has_adversary else None
        self.losses = ExampleLosses(model, config, catalog, widths)
        self.weighted = WeightedLoss(config, weights, self.adversary, BatchSum())
        optimizer = make_optimizer(config.optimizer, model.trainable_params(), config.l2_reg)
        objective = MinObjective(config, self.losses, self.weighted)
        self.min_step = GroupStep(objective, optimizer, MINIMISE, config.clip)
        if self.adversary is not None:
            self.forward = Forward(self.losses)
            optimizer = Adam(self.adversary.trainable_params())
            self.max_step = GroupStep(MaxObjective(config, self.weighted), optimizer, MAXIMISE)
        self.imputation = self.losses.imputation
        if self.imputation is not None:
            fit = ImputationObjective(config, self.imputation, BatchSum())
            self.imputation_step = GroupStep(fit, Adam(self.imputation.trainable_params()), MINIMISE)

    def play(self, arrays: Examples, lr: float, max_lr: float) -> dict[str, np.ndarray]:
        """The max steps and the min step on one batch. Returns what they report."""
        batch, config, report = to_tensors(arrays), self.config, {}
        turns = config.alternate_num if self.adversary is not None else 0
        before, after = (0, turns) if config.reuse_forward else (turns, 0)  # max steps around the min step
        for turn in range(before):  # the paper's order
            report = self.take_max_step(max_lr, batch, self.fixed_losses(_redrawn(arrays, turn)))
        if after and not config.weight_gradient:
            moved = self.both_steps(Tensor(lr, float32), Tensor(max_lr, float32), batch)
            report = dict(zip(self.both_steps.reports, moved, strict=True))
            after -= 1
        else:
            loss, parts = self.min_step.take(lr, batch)
            report |= {"loss": loss} | parts
        fixed, residual = {name: report.pop(name) for name in HELD_FIXED}, report.pop("residual")
        if self.imputation is not None:
            report |= self.imputation_step.take(lr, batch, residual, report["rating_weight"])[1]
        for _ in range(after):
            report |= self.take_max_step(max_lr, batch, fixed)
        return {name: value.asnumpy() for name, value in report.items()}

    @cached_property
    def both_steps(self) -> "BothSteps":
        """Made at the first move, as a subclass may put in its own min step."""
        return BothSteps(self.min_step, self.max_step)

    def take_max_step(self, rate: float, batch: Batch, fixed: Tensors) -> Tensors:
        value, report = self.max_step.take(rate, batch, mutable(fixed))
        return {"max_objective": value} | report

    def fixed_losses(self, arrays: Examples) -> Tensors:
        return dict(zip(HELD_FIXED, self.forward(to_tensors(arrays)), strict=True))

    def opponents(self) -> dict[str, Parameter]:
        """The weights that play against the model. They are saved with it, for a training that goes on."""
        return {} if self.adversary is None else {p.name: p for p in self.adversary.get_parameters()}

    def state(self) -> dict[str, Parameter]:
        """Everything that a resumed run needs."""
        state = self.model.named_weights() | self.min_step.state("min_step") | self.opponents()
        if self.imputation is not None:
            state |= {p.name: p for p in self.imputation.get_parameters()}
            state |= self.imputation_step.state("imputation_step")
        return state if self.adversary is None else state | self.max_step.state("max_step")


class BothSteps(nn.Cell):
    """The min step, and a max step on its losses and weights, which saves a pass over the adversary."""

    def __init__(self, min_step: GroupStep, max_step: GroupStep) -> None:
        super().__init__(auto_prefix=False)
        for name, own in max_step.state("max_step").items():
            own.name = name  # at a name that both optimisers have, MindSpore would rename every weight
        self.min_step, self.max_step, self.count = min_step, max_step, len(min_step.weights)
        self.reports = ("loss", *min_step.reports, "max_objective", *max_step.reports)
        weights = ParameterTuple((*min_step.weights, *max_step.weights))
        self.differentiate = value_and_grad(self.signed, None, weights, has_aux=True)

    def signed(self, batch: Batch) -> tuple[Tensor, tuple[Tensor, ...]]:
        """Each objective holds the other's weights fixed, so their difference has the gradients of both."""
        low, parts = self.min_step.network(batch)
        high, rest = self.max_step.network.under(batch, held(parts, HELD_FIXED), parts["propensities"], parts)
        lowered = (low,) + in_order(parts, self.min_step.reports)
        return low - high, lowered + (high,) + in_order(rest, self.max_step.reports)

    def construct(self, lr: Tensor, max_lr: Tensor, batch: Batch) -> tuple[Tensor, ...]:
        (_, report), gradients = self.differentiate(batch)
        report = ops.depend(report, self.min_step.move(lr, gradients[: self.count]))
        return ops.depend(report, self.max_step.move(max_lr, gradients[self.count :]))


class Forward(nn.Cell):
    """A pass over the model for the max step alone."""

    def __init__(self, losses: ExampleLosses) -> None:
        super().__init__(auto_prefix=False)
        self.losses = losses

    def construct(self, batch: Batch) -> tuple[Tensor, ...]:
        return in_order(self.losses(batch), HELD_FIXED)


def _redrawn(arrays: Examples, turn: int) -> Examples:
    """The same batch under other dropout masks."""
    return arrays | {name: (arrays[name] + 101 * (turn + 1)) % MASK_POOL for name in ("noise", "word_noise")}
