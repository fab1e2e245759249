"""Att2Seq (Dong et al., EACL 2017): a two-layer LSTM that starts from, and attends to, its attributes."""

from mindspore import Tensor, nn, ops

from fairtell.models.backbones.base import Blueprint, State
from fairtell.models.backbones.recurrent import Recurrent
from fairtell.models.layers import Linear, Rng, Tensors


class Lstm(nn.Cell):
    def __init__(self, inputs: int, width: int, rng: Rng) -> None:
        super().__init__()
        self.input = Linear(inputs, 4 * width, rng, 0.08)
        self.state = Linear(width, 4 * width, rng, 0.08)
        self.quarters = ops.Split(1, 4)

    def construct(self, projected: Tensor, hidden: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        write, keep, new, show = self.quarters(projected + self.state(hidden))
        memory = ops.sigmoid(keep) * memory + ops.sigmoid(write) * ops.tanh(new)
        return ops.sigmoid(show) * ops.tanh(memory), memory


class Att2Seq(Recurrent):
    """The attributes are the user and the item. It predicts no rating."""

    rates = False

    def __init__(self, plan: Blueprint, rng: Rng) -> None:
        super().__init__(plan, rng)
        config, width = plan.config, plan.config.rnn_dim
        self.encoder = Linear(2 * config.id_width + self.tone_width + plan.text_context, 2 * width, rng)
        self.lower = Lstm(config.emsize, width, rng)
        self.upper = Lstm(width, width, rng)
        self.score = Linear(width + config.id_width, 1, rng)
        self.combine = Linear(width + config.id_width, width, rng)
        self.halves = ops.Split(1, 2)

    def first(self, prompt: Tensors) -> State:
        ids = (prompt["user"], prompt["item"])
        lower, upper = self.halves(ops.tanh(self.encoder(ops.cat(ids + self.conditions(prompt), 1))))
        empty = ops.zeros_like(lower)
        return (upper, lower, empty, upper, empty) + ids

    def project(self, inputs: Tensor) -> Tensor:
        return self.lower.input(inputs)

    def step(self, state: State, projected: Tensor) -> State:
        _, lower, lower_memory, upper, upper_memory, user, item = state
        lower, lower_memory = self.lower(projected, lower, lower_memory)
        upper, upper_memory = self.upper(self.upper.input(lower), upper, upper_memory)
        # A softmax over two scores is the sigmoid of their difference.
        to_user = ops.sigmoid(
            ops.tanh(self.score(ops.cat((upper, user), 1))) - ops.tanh(self.score(ops.cat((upper, item), 1)))
        )
        hidden = ops.tanh(self.combine(ops.cat((upper, item + to_user * (user - item)), 1)))
        return hidden, lower, lower_memory, upper, upper_memory, user, item
