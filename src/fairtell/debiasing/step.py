"""One step cell for every player, and the optimisers that it drives."""

from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise
from typing import Any

from mindspore import Parameter, Tensor, float32, nn, ops, value_and_grad

from fairtell.devices.cluster import GradientMean, cluster
from fairtell.models.layers import in_order

MINIMISE, MAXIMISE = 1.0, -1.0
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
SMALL = 50_000  # numbers, which take about as long to copy as a kernel takes to launch


class Adam(nn.Adam):
    """Takes PyTorch's steps. MindSpore adds eps before the bias correction, so eps is corrected too."""

    def __init__(self, weights: Sequence[Parameter], weight_decay: float = 0.0) -> None:
        super().__init__(sorted(weights, key=_stack), 1.0, BETA1, BETA2, weight_decay=weight_decay)
        self.each = ops.HyperMap()

    def update(
        self, rates: tuple[Tensor, ...], weights: Tensor, first: Tensor, second: Tensor, gradient: Tensor
    ) -> Any:
        power1, power2, rate, epsilon = rates
        return self.opt(
            weights, first, second, power1, power2, rate, self.beta1, self.beta2, epsilon, gradient
        )

    def construct(self, gradients: tuple[Tensor, ...]) -> Any:
        power1, power2 = self.beta1_power * self.beta1, self.beta2_power * self.beta2
        ops.assign(self.beta1_power, power1)
        ops.assign(self.beta2_power, power2)
        update = ops.partial(self.update, (power1, power2, self.get_lr(), EPSILON * ops.sqrt(1 - power2)))
        return self.each(update, self.parameters, self.moment1, self.moment2, self.decay_weight(gradients))


def make_optimizer(name: str, weights: Sequence[Parameter], weight_decay: float = 0.0) -> nn.Optimizer:
    if name == "sgd":
        return nn.SGD(list(weights), 1.0, weight_decay=weight_decay)
    return Adam(weights, weight_decay)


def _stack(weights: Parameter) -> tuple[int | str, ...]:
    """Small arrays that can be joined have the same key, and one kernel measures their gradients together."""
    return (0, *weights.shape[1:]) if weights.size < SMALL else (1, weights.name)


def _scaled(factor: Tensor, gradient: Tensor) -> Tensor:
    return gradient * factor


class GroupStep(nn.TrainOneStepCell):
    """Moves one group of parameters, the optimiser's, down (`MINIMISE`) or up (`MAXIMISE`) an objective.

    The objective returns its value and a dict of tensors, whose keys it lists in `reports`. The clipping
    norm covers this group alone.
    """

    def __init__(
        self, objective: nn.Cell, optimizer: nn.Optimizer, sign: float, clip: float | None = None
    ) -> None:
        super().__init__(objective, optimizer)
        self.sign, self.clip, self.reports = sign, clip, objective.reports
        self.differentiate = value_and_grad(self.signed, None, self.weights, has_aux=True)
        self.each = ops.HyperMap()
        self.half_square = ops.L2Loss()
        sizes = (len(list(group)) for _, group in groupby(self.weights, _stack))
        self.stacks = tuple(pairwise(accumulate(sizes, initial=0)))
        if cluster().size > 1:
            self.grad_reducer = GradientMean(self.weights)

    def signed(self, *inputs: Any) -> tuple[Tensor, tuple[Tensor, ...]]:
        value, report = self.network(*inputs)
        return self.sign * value, in_order(report, self.reports)  # a graph cannot return a dict

    def norm(self, gradients: tuple[Tensor, ...]) -> Tensor:
        halves: tuple[Tensor, ...] = ()
        for start, end in self.stacks:
            together = gradients[start] if end == start + 1 else ops.cat(gradients[start:end])
            halves += (self.half_square(together),)
        return ops.sqrt(2 * ops.addn(halves))

    def construct(self, rate: Tensor, *inputs: Any) -> tuple[Tensor, tuple[Tensor, ...]]:
        (value, report), gradients = self.differentiate(*inputs)
        return ops.depend(self.sign * value, self.move(rate, gradients)), report

    def move(self, rate: Tensor, gradients: tuple[Tensor, ...]) -> Any:
        gradients = self.grad_reducer(gradients)
        if self.clip is not None:
            factor = ops.minimum(self.clip / (self.norm(gradients) + 1e-6), 1.0)
            gradients = self.each(ops.partial(_scaled, factor), gradients)
        ops.assign(self.optimizer.learning_rate, rate)
        return self.optimizer(gradients)

    def take(self, rate: float, *inputs: Any) -> tuple[Tensor, dict[str, Tensor]]:
        """One step. Returns the objective's value and report from before it."""
        value, report = self(Tensor(rate, float32), *inputs)
        return value, dict(zip(self.reports, report, strict=True))

    def state(self, prefix: str) -> dict[str, Parameter]:
        """The optimiser's own parameters, to save and restore."""
        moved = {id(weights) for weights in self.weights}
        own = (p for p in self.optimizer.get_parameters() if id(p) not in moved)
        return {f"{prefix}.{p.name.removeprefix(f'{prefix}.')}": p for p in own}
