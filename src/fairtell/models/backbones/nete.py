"""NETE (Li, Zhang and Chen, CIKM 2020): two GRUs, on the last word and on the feature, fused by a gate."""

from mindspore import Tensor, nn, ops

from fairtell.data.packing import Widths
from fairtell.models.backbones.base import Blueprint, State
from fairtell.models.backbones.fusion import Fusion, Group, side_by_side
from fairtell.models.backbones.recurrent import Recurrent
from fairtell.models.layers import Gru, Linear, RatingMlp, Rng, Tensors, lookup


class Gate(nn.Cell):
    """The weights of γ = σ(w·[tanh(W_w h_w), tanh(W_f h_f)]), stretched over [gate_min, gate_max]."""

    def __init__(self, width: int, rng: Rng) -> None:
        super().__init__()
        self.word = Linear(width, width, rng)
        self.feature = Linear(width, width, rng)
        self.out = Linear(2 * width, 1, rng)


class Nete(Recurrent):
    has_gate = True

    def __init__(self, plan: Blueprint, rng: Rng) -> None:
        super().__init__(plan, rng)
        config, ids = plan.config, 2 * plan.config.id_width
        self.word_gru = Gru(config.emsize, config.rnn_dim, rng)
        self.feature_gru = Gru(config.emsize, config.rnn_dim, rng)
        self.gate = Gate(config.rnn_dim, rng)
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
        feature = self.feature_gru.input(self.gain * prompt["feature"])
        return ops.tanh(self.first_state(ops.cat(parts, 1))), feature

    def project(self, inputs: Tensor) -> Tensor:
        return self.word_gru.input(inputs)

    def joined(self) -> Group:
        """The weights as `Fusion` takes them: side by side, and as tensors, not parameters."""
        word, feature, gate = self.word_gru.state, self.feature_gru.state, self.gate
        rows = side_by_side(word.weight.reshape(1, -1), feature.weight.reshape(1, -1))
        bias = side_by_side(word.bias.reshape(1, -1), feature.bias.reshape(1, -1))
        state = (rows.reshape(-1, word.weight.shape[1]), bias.reshape(-1))
        nothing = ops.zeros_like(gate.word.weight)
        blocks = (ops.cat((gate.word.weight, nothing), 1), ops.cat((nothing, gate.feature.weight), 1))
        inner = (ops.cat(blocks, 0), ops.cat((gate.word.bias, gate.feature.bias), 0))
        return state + inner + (gate.out.weight * 1.0, gate.out.bias * 1.0)

    def step(self, state: State, projected: Tensor) -> State:
        hidden, feature = state  # (B, H), (B, 3H)
        return self.fusion.step(side_by_side(projected, feature), hidden, self.joined())[0], feature

    def unroll(self, state: State, projected: Tensor, text: Tensors, widths: Widths) -> Tensors:
        inputs = side_by_side(projected, lookup(state[1], text["row"]))
        hidden, opening = self.fusion(inputs, state[0], self.joined(), widths)[:2]
        return {"hidden": hidden, "gate": self.fusion.gate(opening).reshape(-1)}
