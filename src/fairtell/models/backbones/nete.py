"""NETE (Li, Zhang and Chen, CIKM 2020): two GRUs, on the last word and on the feature, fused by a gate."""

from mindspore import Tensor, nn, ops

from fairtell.data.packing import Widths
from fairtell.models.backbones.base import Blueprint, State
from fairtell.models.backbones.fusion import Fusion, Group, joined, side_by_side
from fairtell.models.backbones.recurrent import Recurrent
from fairtell.models.layers import Gru, Linear, RatingMlp, Rng, Tensors, lookup


class Gate(nn.Cell):
    """γ = σ(w·[tanh(W_w h_w), tanh(W_f h_f)]), stretched over [low, high]."""

    def __init__(self, width: int, low: float, high: float, rng: Rng) -> None:
        super().__init__()
        self.low, self.span = low, high - low
        self.word = Linear(width, width, rng)
        self.feature = Linear(width, width, rng)
        self.out = Linear(2 * width, 1, rng)

    def construct(self, by_word: Tensor, by_feature: Tensor) -> Tensor:
        """(B, H), (B, H) -> (B, 1)."""
        inner = ops.tanh(ops.cat((self.word(by_word), self.feature(by_feature)), 1))
        return self.low + self.span * ops.sigmoid(self.out(inner))


class Nete(Recurrent):
    has_gate = True

    def __init__(self, plan: Blueprint, rng: Rng) -> None:
        super().__init__(plan, rng)
        config, ids = plan.config, 2 * plan.config.id_width
        self.word_gru = Gru(config.emsize, config.rnn_dim, rng)
        self.feature_gru = Gru(config.emsize, config.rnn_dim, rng)
        self.gate = Gate(config.rnn_dim, config.gate_min, config.gate_max, rng)
        self.fusion = Fusion(config.rnn_dim, config.gate_min, config.gate_max)
        self.first_state = Linear(ids + self.tone_width + plan.text_context, config.rnn_dim, rng)
        if self.builds_rating:
            inputs = ids + plan.rating_context
            self.rating = RatingMlp(inputs, config.hidden_size, config.nlayers, config.dropout_prob, rng)

    def rate(self, pair: Tensors, context: tuple[Tensor, ...], noise: Tensor | None) -> Tensor:
        return self.rating((pair["user"], pair["item"]) + context, noise)

    def first(self, prompt: Tensors) -> State:
        parts = (prompt["user"], prompt["item"]) + self.conditions(prompt)
        # The feature is the same at every step, so its product is taken once.
        feature = self.feature_gru.input(self.gain * prompt["topic"])
        return ops.tanh(self.first_state(ops.cat(parts, 1))), feature

    def project(self, inputs: Tensor) -> Tensor:
        return self.word_gru.input(inputs)

    def step(self, state: State, projected: Tensor) -> State:
        """h_w = GRU_w(word, h), h_f = GRU_f(feature, h), and the next h = (1 - γ)·h_w + γ·h_f."""
        hidden, feature = state  # (B, H), (B, 3H)
        by_word, by_feature = self.word_gru(projected, hidden), self.feature_gru(feature, hidden)
        return by_word + self.gate(by_word, by_feature) * (by_feature - by_word), feature

    def decoding_weights(self) -> Group:
        return joined(self.word_gru.state, self.feature_gru.state, self.gate)

    def fused_step(self, weights: Group, state: State, projected: Tensor) -> State:
        return self.fusion.step(side_by_side(projected, state[1]), state[0], weights)[0], state[1]

    def advance_with(
        self, weights: Group, state: State, inputs: Tensor, position: int
    ) -> tuple[Tensor, State]:
        return self.advance_by(ops.partial(self.fused_step, weights), state, inputs)

    def unroll(self, state: State, projected: Tensor, text: Tensors, widths: Widths) -> Tensors:
        """`step` over whole sentences, by the fused kernel. A test holds it to the plain loop."""
        inputs = side_by_side(projected, lookup(state[1], text["row"]))
        hidden, opening = self.fusion(inputs, state[0], self.decoding_weights(), widths)[:2]
        return {"hidden": hidden, "gate": self.fusion.gate(opening).reshape(-1)}
