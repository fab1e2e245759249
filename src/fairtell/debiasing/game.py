"""The players of a training run, and the order in which they move on a batch."""

import numpy as np
from mindspore import Parameter, Tensor, mutable

from fairtell.config import Config
from fairtell.data.batches import to_tensors
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples
from fairtell.data.packing import Widths
from fairtell.debiasing.adversary import Adversary
from fairtell.debiasing.losses import ExampleLosses
from fairtell.debiasing.objective import (
    PASSED_ON,
    PER_EXAMPLE,
    REPORTED,
    Forward,
    MaxObjective,
    MinObjective,
    WeightedLoss,
)
from fairtell.debiasing.step import MAXIMISE, MINIMISE, Adam, GroupStep, make_optimizer
from fairtell.debiasing.weights import Weights
from fairtell.devices.cluster import BatchSum
from fairtell.models.layers import MASK_POOL, Tensors
from fairtell.models.recommender import Recommender


class Game:
    def __init__(
        self, model: Recommender, config: Config, catalog: Catalog, train: Examples, widths: Widths
    ) -> None:
        self.model, self.config = model, config
        self.adversary = Adversary(config, catalog) if config.has_adversary else None
        self.losses = ExampleLosses(model, config, catalog, widths)
        self.weighted = WeightedLoss(config, Weights(config, catalog, train), self.adversary, BatchSum())
        optimizer = make_optimizer(config.optimizer, model.trainable_params(), config.l2_reg)
        self.min_step = GroupStep(
            MinObjective(config, self.losses, self.weighted), optimizer, MINIMISE, config.clip
        )
        if self.adversary is not None:
            self.forward = Forward(self.losses)
            optimizer = Adam(self.adversary.trainable_params())
            self.max_step = GroupStep(MaxObjective(config, self.weighted), optimizer, MAXIMISE)

    def state(self) -> dict[str, Parameter]:
        """Everything that a resumed run needs."""
        state = self.model.named_weights() | self.min_step.state("min_step")
        if self.adversary is not None:
            state |= {p.name: p for p in self.adversary.get_parameters()} | self.max_step.state("max_step")
        return state

    def play(self, arrays: Examples, lr: float, max_lr: float) -> dict[str, np.ndarray]:
        """The max steps and the min step on one batch. Returns what they report."""
        batch = to_tensors(arrays)
        rounds = range(self.config.alternate_num if self.adversary is not None else 0)
        report: dict[str, Tensor] = {}
        if not self.config.reuse_forward:
            for turn in rounds:
                report = self._raise(batch, self.forward(to_tensors(_redrawn(arrays, turn))), max_lr)
        loss, values = self.min_step.take(lr, batch)
        if self.config.reuse_forward:
            for _ in rounds:
                report = self._raise(batch, values[-len(PASSED_ON) :], max_lr)
        report |= {"loss": loss, **dict(zip(REPORTED + PER_EXAMPLE, values, strict=False))}
        return {name: value.asnumpy() for name, value in report.items()}

    def _raise(self, batch: Tensors, losses: tuple[Tensor, ...], max_lr: float) -> dict[str, Tensor]:
        value, (penalty,) = self.max_step.take(
            max_lr, batch, mutable(dict(zip(PASSED_ON, losses, strict=True)))
        )
        return {"max_objective": value, "propensity_distance": penalty}


def _redrawn(arrays: Examples, turn: int) -> Examples:
    """The same batch under other dropout masks."""
    return arrays | {name: (arrays[name] + 101 * (turn + 1)) % MASK_POOL for name in ("noise", "word_noise")}
