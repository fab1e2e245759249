"""NRT (Li, Wang, Ren, Bing and Lam, SIGIR 2017): sigmoid MLPs for the rating and the words, and a GRU."""

from mindspore import Tensor, nn, ops

from fairtell.models.backbones.base import Blueprint, State
from fairtell.models.backbones.recurrent import Recurrent
from fairtell.models.layers import Gru, Linear, Rng, Tensors


def sigmoid_mlp(inputs: int, width: int, depth: int, rng: Rng) -> nn.SequentialCell:
    layers = [Linear(width if layer else inputs, width, rng) for layer in range(depth + 1)]
    return nn.SequentialCell([cell for layer in layers for cell in (layer, nn.Sigmoid())])


class Nrt(Recurrent):
    """The paper feeds the decoder its one-hot predicted rating; here that is the two-valued tone."""

    def __init__(self, plan: Blueprint, rng: Rng) -> None:
        super().__init__(plan, rng)
        config, ids = plan.config, 2 * plan.config.id_width
        self.review = sigmoid_mlp(ids, config.rnn_dim, 0, rng)
        self.first_state = Linear(
            ids + config.rnn_dim + self.tone_width + plan.text_context, config.rnn_dim, rng
        )
        self.gru = Gru(config.emsize, config.rnn_dim, rng)
        if self.builds_rating:
            self.rating = sigmoid_mlp(ids + plan.rating_context, config.hidden_size, config.nlayers, rng)
            self.rating_out = Linear(config.hidden_size, 1, rng)

    def rate(self, pair: Tensors, context: tuple[Tensor, ...], noise: Tensor | None) -> Tensor:
        return self.rating_out(self.rating(ops.cat((pair["user"], pair["item"]) + context, 1))).reshape(-1)

    def summarise(self, prompt: Tensors, first: Tensor) -> Tensor:
        return self.review(ops.cat((prompt["user"], prompt["item"]), 1))

    def first(self, prompt: Tensors) -> State:
        ids = (prompt["user"], prompt["item"])
        parts = ids + (self.review(ops.cat(ids, 1)),) + self.conditions(prompt)
        return (ops.tanh(self.first_state(ops.cat(parts, 1))),)

    def project(self, inputs: Tensor) -> Tensor:
        return self.gru.input(inputs)

    def step(self, state: State, projected: Tensor) -> State:
        return (self.gru(projected, state[0]),)
