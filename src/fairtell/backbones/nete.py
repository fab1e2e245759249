"""NETE (Li, Zhang and Chen, CIKM 2020): two GRUs, on the last word and on the feature, fused by a gate."""

from mindspore import Tensor, nn, ops

from fairtell.backbones.base import Blueprint, State
from fairtell.backbones.recurrent import Recurrent
from fairtell.layers import Gru, Linear, RatingMlp, Rng, Tensors


class Gate(nn.Cell):
    """γ = σ(w·[tanh(W_w h_w), tanh(W_f h_f)]), stretched over [low, high]."""

    def __init__(self, width: int, low: float, high: float, rng: Rng) -> None:
        super().__init__()
        self.word = Linear(width, width, rng)
        self.feature = Linear(width, width, rng)
        self.out = Linear(2 * width, 1, rng)
        self.low, self.span = low, high - low

    def construct(self, by_word: Tensor, by_feature: Tensor) -> Tensor:
        both = ops.tanh(ops.cat((self.word(by_word), self.feature(by_feature)), 1))
        return self.low + self.span * ops.sigmoid(self.out(both))  # (B, 1)


class Nete(Recurrent):
    has_gate = True

    def __init__(self, plan: Blueprint, rng: Rng) -> None:
        super().__init__(plan, rng)
        config, ids = plan.config, 2 * plan.config.id_width
        self.word_gru = Gru(config.emsize, config.rnn_dim, rng)
        self.feature_gru = Gru(config.emsize, config.rnn_dim, rng)
        self.gate = Gate(config.rnn_dim, config.gate_min, config.gate_max, rng)
        self.first_state = Linear(ids + self.tone_width + plan.text_context, config.rnn_dim, rng)
        if self.builds_rating:
            inputs = ids + plan.rating_context
            self.rating = RatingMlp(inputs, config.hidden_size, config.nlayers, config.dropout_prob, rng)

    def rate(self, pair: Tensors, context: tuple[Tensor, ...], noise: Tensor | None) -> Tensor:
        return self.rating((pair["user"], pair["item"]) + context, noise)

    def first(self, prompt: Tensors) -> State:
        parts = (prompt["user"], prompt["item"]) + self.conditions(prompt)
        # The feature is the same at every step, so its product is taken once.
        feature = self.feature_gru.input(self.gain * prompt["feature"])
        return ops.tanh(self.first_state(ops.cat(parts, 1))), feature

    def project(self, inputs: Tensor) -> Tensor:
        return self.word_gru.input(inputs)

    def step(self, state: State, projected: Tensor) -> tuple[State, Tensor | None]:
        hidden, feature = state  # (B, H), (B, 3H)
        by_word = self.word_gru(projected, hidden)
        by_feature = self.feature_gru(feature, hidden)
        gate = self.gate(by_word, by_feature)
        return (by_word + gate * (by_feature - by_word), feature), gate
