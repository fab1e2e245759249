"""NETE (Li, Zhang and Chen, CIKM 2020): two GRUs, on the last word and on the feature, fused by a gate.

    h_w = GRU_w(word, h)    h_f = GRU_f(feature, h)
    γ = σ(w·[tanh(W_w h_w), tanh(W_f h_f)]), stretched over [gate_min, gate_max]
    the next h = (1 - γ)·h_w + γ·h_f

On CPU a kernel's launch costs more than its work at these sizes, so the GRUs run side by side: the columns
of an (N, 2H) array hold the word's GRU, then the feature's. A step starts from four such arrays: the sums
for the reset gate and for the update gate, and the state's and the input's terms of the new value.
"""

import numpy as np
from mindspore import Tensor, float32, nn, ops
from mindspore.ops.auto_generate import SigmoidGrad, TanhGrad

from fairtell.data.packing import Widths
from fairtell.models.backbones.base import Blueprint, State
from fairtell.models.backbones.recurrent import Recurrent
from fairtell.models.layers import (
    Gru,
    Linear,
    RatingMlp,
    Rng,
    Tensors,
    add_bias,
    block,
    column_sums,
    halves,
    lookup,
    over_rows,
    product,
    product_transposed,
    thirds,
)

Group = tuple[Tensor, ...]

STEP_PARTS = 12  # that `Fusion.step` gives
sixths = ops.Split(1, 6)
through_sigmoid, through_tanh = SigmoidGrad(), TanhGrad()  # (its output, x) -> x times its slope


def side_by_side(word: Tensor, feature: Tensor) -> Tensor:
    """Two GRUs' weights, each of 3H rows, as those of one layer of 6H."""
    return ops.cat((word.reshape(3, -1), feature.reshape(3, -1)), 1).reshape((-1,) + word.shape[1:])


def input_terms(word: Tensor, feature: Tensor) -> tuple[Tensor, Tensor]:
    """The inputs' (N, 3H) products as what they add to the state's (N, 6H) product, and the (N, 2H) rest."""
    word, feature = thirds(word), thirds(feature)
    nothing = ops.zeros_like(word[0])
    added = ops.cat((word[0], feature[0], word[1], feature[1], nothing, nothing), 1)
    return added, ops.cat((word[2], feature[2]), 1)


class Gate(nn.Cell):
    def __init__(self, width: int, rng: Rng) -> None:
        super().__init__()
        self.word = Linear(width, width, rng)
        self.feature = Linear(width, width, rng)
        self.out = Linear(2 * width, 1, rng)

    def joined(self) -> Group:
        """The matrix and the bias of both inner layers as one, and those of the output."""
        word, feature, nothing = self.word, self.feature, ops.zeros_like(self.word.weight)
        blocks = (ops.cat((word.weight, nothing), 1), ops.cat((nothing, feature.weight), 1))
        inner = (ops.cat(blocks, 0), ops.cat((word.bias, feature.bias), 0))
        return inner + (self.out.weight * 1.0, self.out.bias * 1.0)  # `bprop` takes no parameters


class Fusion(nn.Cell):
    """The steps through a sentence. By hand, the backward pass takes its slopes once, not at each word."""

    def __init__(self, width: int, low: float, high: float) -> None:
        super().__init__()
        self.low, self.span = low, high - low
        self.add_halves = Tensor(np.tile(np.eye(width), (2, 1)), float32)
        self.across = Tensor(np.ones((width, 1)), float32)

    def step(self, terms: Group, state: Tensor, gate_weights: Group) -> Group:
        """The next state and γ, then what the backward pass needs."""
        inner_matrix, inner_bias, out_matrix, out_bias = gate_weights
        reset, update, state_new = ops.sigmoid(terms[0]), ops.sigmoid(terms[1]), terms[2]
        new = ops.tanh(terms[3] + reset * state_new)
        kept = update * (ops.cat((state, state), 1) - new)
        both = new + kept
        inner = ops.tanh(add_bias(product_transposed(both, inner_matrix), inner_bias))
        opening = ops.sigmoid(add_bias(product_transposed(inner, out_matrix), out_bias))  # (B, 1)
        by_word, by_feature = halves(both)
        gate, apart = self.low + self.span * opening, by_feature - by_word
        following = by_word + gate * apart
        return following, gate, apart, opening, state, state_new, reset, update, new, kept, both, inner

    def construct(self, added: Tensor, rest: Tensor, first: Tensor, weights: Group, widths: Widths) -> Group:
        """From `input_terms`: the states of all P packed words, then all that each `step` gave."""
        added, state, start = add_bias(added, weights[1]), first, 0
        states: Group = ()
        steps: Group = ()
        for width in widths:
            state = _rows(state, 0, width)
            terms = thirds(product_transposed(state, weights[0]) + _rows(added, start, width))
            step = self.step(terms + (_rows(rest, start, width),), state, weights[2:])
            state, start, states, steps = step[0], start + width, states + step[:1], steps + step
        return (ops.cat(states, 0),) + steps

    def bprop(
        self,
        added: Tensor,
        rest: Tensor,
        first: Tensor,
        weights: Group,
        widths: Widths,
        out: Group,
        gradients: Group,
    ) -> tuple[Tensor, Tensor, Tensor, Group, Widths]:
        packed: Group = ()
        for part in range(3, STEP_PARTS):
            packed += (ops.cat(_of_each_step(out, part), 0),)
        opening, state, state_new, reset, update, new, kept, both, inner = packed
        state_matrix, _, inner_matrix, _, out_matrix, _ = weights
        # The slopes of γ, by its sigmoid's input, its layer's and `both`.
        gate_by_sum = self.span * opening * (1 - opening)
        gate_by_inner = through_tanh(inner, product(gate_by_sum, out_matrix))
        gate_by_both = product(gate_by_inner, inner_matrix)
        # The slopes of `both`, by the new value's input and by the three parts of the state's product.
        replaced = 1 - update
        by_new = through_tanh(new, replaced)
        by_reset = through_sigmoid(reset, by_new * state_new)
        # A fourth part takes the state's own way past the product, so that one product gives its gradient.
        by_product = ops.cat((by_reset, kept * replaced, by_new * reset, update), 1)
        to_state = ops.cat((state_matrix, self.add_halves), 0)

        # Gradients, gathered from the last word back to the first.
        gates: Group = ()
        boths: Group = ()
        products: Group = ()
        of_state, end = None, state.shape[0]
        for position in range(len(widths) - 1, -1, -1):
            gate, apart = out[2 + position * STEP_PARTS], out[3 + position * STEP_PARTS]  # parts 1 and 2
            width, start = widths[position], end - widths[position]
            of_following = _rows(gradients[0], start, width)
            if of_state is not None:
                of_following = of_following + _filled(of_state, width)
            of_gate, of_feature = product(of_following * apart, self.across), of_following * gate
            of_both = ops.cat((of_following - of_feature, of_feature), 1)
            of_both = of_both + of_gate * _rows(gate_by_both, start, width)
            of_product = ops.cat((of_both, of_both, of_both, of_both), 1) * _rows(by_product, start, width)
            of_state, end = product(of_product, to_state), start
            gates, boths, products = (of_gate,) + gates, (of_both,) + boths, (of_product,) + products

        of_gate = ops.cat(gates, 0)
        of_sum = of_gate * gate_by_sum
        of_product = block(ops.cat(products, 0), (0, 0), (-1, state_matrix.shape[0]))
        of_weights = (
            over_rows(of_product, state),
            column_sums(of_product),
            over_rows(of_gate * gate_by_inner, both),
            over_rows(of_gate, gate_by_inner).reshape(-1),
            over_rows(of_sum, inner),
            of_sum.sum(0),
        )
        return of_product, ops.cat(boths, 0) * by_new, of_state, of_weights, widths


def _of_each_step(out: Group, part: int) -> Group:
    return out[1 + part :: STEP_PARTS]


def _rows(packed: Tensor, start: int, count: int) -> Tensor:
    if count == packed.shape[0]:
        return packed
    return block(packed, (start, 0), (count, -1))


def _filled(rows: Tensor, count: int) -> Tensor:
    """With zeros below, for the sentences that ended a word earlier."""
    if rows.shape[0] == count:
        return rows
    return ops.cat((rows, ops.zeros((count - rows.shape[0], rows.shape[1]), float32)), 0)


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

    def rate(self, pair: Tensors, context: Group, noise: Tensor | None) -> Tensor:
        return self.rating((pair["user"], pair["item"]) + context, noise)

    def first(self, prompt: Tensors) -> State:
        parts = (prompt["user"], prompt["item"]) + self.conditions(prompt)
        # The feature is the same at every step, so its product is taken once.
        feature = self.feature_gru.input(self.gain * prompt["topic"])
        return ops.tanh(self.first_state(ops.cat(parts, 1))), feature

    def project(self, inputs: Tensor) -> Tensor:
        return self.word_gru.input(inputs)

    def state_layer(self) -> tuple[Tensor, Tensor]:
        """The (6H, H) matrix and the bias that give both GRUs' products of the state."""
        word, feature = self.word_gru.state, self.feature_gru.state
        return side_by_side(word.weight, feature.weight), side_by_side(word.bias, feature.bias)

    def unroll(self, state: State, projected: Tensor, text: Tensors, widths: Widths) -> Tensors:
        added, rest = input_terms(projected, lookup(state[1], text["row"]))
        out = self.fusion(added, rest, state[0], self.state_layer() + self.gate.joined(), widths)
        return {"hidden": out[0], "gate": ops.cat(_of_each_step(out, 1), 0).reshape(-1)}

    def begin(self, prompt: Tensors) -> State:
        """The hidden state, the reminder, then what no step changes: the feature's terms and the biases."""
        hidden, feature = self.first(prompt)
        added, rest = input_terms(add_bias(ops.zeros_like(feature), self.word_gru.input.bias), feature)
        sums, new = sixths(add_bias(added, self.state_layer()[1])), halves(rest)
        reminder = self.reminder(prompt) if self.steady else ops.zeros_like(prompt["topic"])
        return (hidden, reminder, ops.cat((sums[0], sums[2], new[0]), 1), new[1], sums[1]) + sums[3:]

    def decoding_weights(self) -> Group:
        return (self.gain * self.word_gru.input.weight, self.state_layer()[0]) + self.gate.joined()

    def advance(self, state: State, inputs: Tensor, position: int) -> tuple[Tensor, State]:
        return self.advance_with(self.decoding_weights(), state, inputs, position)

    def advance_with(
        self, weights: Group, state: State, inputs: Tensor, position: int
    ) -> tuple[Tensor, State]:
        hidden, reminder, word_biases, feature_new, feature_reset = state[:5]
        word = thirds(product_transposed(inputs + reminder, weights[0]) + word_biases)
        added = ops.cat((word[0], feature_reset, word[1]) + state[5:], 1)
        terms = thirds(product_transposed(hidden, weights[1]) + added) + (ops.cat((word[2], feature_new), 1),)
        hidden = self.fusion.step(terms, hidden, weights[2:])[0]
        return hidden, (hidden,) + state[1:]
