"""The players of a training run, and the order in which they move on a batch."""

import numpy as np
from mindspore import Parameter, Tensor, mutable, nn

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
        batch, report = to_tensors(arrays), {}
        turns = range(self.config.alternate_num if self.adversary is not None else 0)
        if not self.config.reuse_forward:  # the paper's order
            for turn in turns:
                report = self.take_max_step(max_lr, batch, self.fixed_losses(_redrawn(arrays, turn)))
        loss, parts = self.min_step.take(lr, batch)
        fixed = {name: parts.pop(name) for name in HELD_FIXED}
        residual = parts.pop("residual")
        if self.imputation is not None:
            parts |= self.imputation_step.take(lr, batch, residual, parts["rating_weight"])[1]
        if self.config.reuse_forward:
            for _ in turns:
                report = self.take_max_step(max_lr, batch, fixed)
        return {name: value.asnumpy() for name, value in (report | {"loss": loss} | parts).items()}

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
