"""An optimisation of `Nete.step` for speed: one cell, with the backward pass through time written out.

On CPU a kernel's launch costs more than its work at these sizes. Side by side the GRUs take half the
launches, and by hand the backward pass takes its local slopes and weight gradients once, not at each word.

Columns hold the word's GRU, then the feature's: (N, 2H). Gates come in PyTorch's order: (N, 6H).
"""

import numpy as np
from mindspore import Tensor, float32, nn, ops

from fairtell.data.packing import Widths
from fairtell.models.layers import (
    Linear,
    add_bias,
    block,
    gru_update,
    over_rows,
    product,
    product_transposed,
    thirds,
)

Group = tuple[Tensor, ...]

halves = ops.Split(1, 2)


def side_by_side(word: Tensor, feature: Tensor) -> Tensor:
    """Two GRUs' (N, 3H) gate inputs as one (N, 6H)."""
    word, feature = thirds(word), thirds(feature)
    return ops.cat((word[0], feature[0], word[1], feature[1], word[2], feature[2]), 1)


def joined(word: Linear, feature: Linear, gate: nn.Cell) -> Group:
    """The matrix and the bias of the GRUs' state layers (6H, H), of the gate's layers and of its output."""
    rows = side_by_side(word.weight.reshape(1, -1), feature.weight.reshape(1, -1))
    bias = side_by_side(word.bias.reshape(1, -1), feature.bias.reshape(1, -1))
    state = (rows.reshape(-1, word.weight.shape[1]), bias.reshape(-1))
    nothing = ops.zeros_like(gate.word.weight)
    blocks = (ops.cat((gate.word.weight, nothing), 1), ops.cat((nothing, gate.feature.weight), 1))
    inner = (ops.cat(blocks, 0), ops.cat((gate.word.bias, gate.feature.bias), 0))
    return state + inner + (gate.out.weight * 1.0, gate.out.bias * 1.0)  # `bprop` takes no parameters


class Fusion(nn.Cell):
    """`weights` come from `joined`."""

    def __init__(self, width: int, low: float, high: float) -> None:
        super().__init__()
        self.low, self.span = low, high - low
        self.signs = Tensor(np.repeat([[-1, 1]], width, 1), float32)
        self.add_halves = Tensor(np.tile(np.eye(width), (2, 1)), float32)
        self.across = Tensor(np.ones((width, 1)), float32)
        self.word_side = Tensor(np.repeat([1, 0], width), float32)

    def step(self, inputs: Tensor, state: Tensor, weights: Group) -> Group:
        """The next state and the gate's sigmoid, then what the backward pass needs."""
        state_matrix, state_bias, inner_matrix, inner_bias, out_matrix, out_bias = weights
        of_state = add_bias(product_transposed(state, state_matrix), state_bias)
        both, state_new, reset, update, new, kept = gru_update(inputs, of_state, ops.cat((state, state), 1))
        inner = ops.tanh(add_bias(product_transposed(both, inner_matrix), inner_bias))
        opening = ops.sigmoid(add_bias(product_transposed(inner, out_matrix), out_bias))  # (B, 1)
        by_word, by_feature = halves(both)
        apart = by_feature - by_word
        following = by_word + self.gate(opening) * apart
        return following, opening, state, state_new, reset, update, new, kept, both, inner, apart

    def gate(self, opening: Tensor) -> Tensor:
        return self.low + self.span * opening

    def construct(self, inputs: Tensor, first: Tensor, weights: Group, widths: Widths) -> Group:
        """What `step` gives, for all P packed words. Only the states carry a gradient."""
        state, start = first, 0
        steps: tuple[Group, ...] = ()
        for width in widths:
            steps += (self.step(_rows(inputs, start, width), _rows(state, 0, width), weights),)
            state, start = steps[-1][0], start + width
        packed: Group = ()
        for parts in zip(*steps):  # noqa: B905, graph mode has no `strict`
            packed += (ops.cat(parts, 0),)
        return packed

    def bprop(
        self, inputs: Tensor, first: Tensor, weights: Group, widths: Widths, out: Group, gradients: Group
    ) -> tuple[Tensor, Tensor, Group, Widths]:
        _, opening, state, state_new, reset, update, new, kept, both, inner, apart = out
        state_matrix, _, inner_matrix, _, out_matrix, _ = weights
        # The slopes of the gate, by its sigmoid's input, its layer's and `both`.
        gate_by_sum = self.span * opening * (1 - opening)
        gate_by_inner = product(gate_by_sum, out_matrix) * (1 - inner * inner)
        gate_by_both = product(gate_by_inner, inner_matrix)
        # The slopes of `both`, by the new value's input and by the three parts of the state's product.
        replaced = 1 - update
        by_new = replaced * (1 - new * new)
        by_state_new = by_new * reset
        by_reset, by_update = by_state_new * state_new * (1 - reset), kept * replaced
        # A fourth part takes the state's own way past the product, so that one product gives its gradient.
        by_product = ops.cat((by_reset, by_update, by_state_new, update), 1)
        to_state = ops.cat((state_matrix, self.add_halves), 0)
        mix = add_bias(product(self.gate(opening), self.signs), self.word_side)  # 1 - γ, then γ

        # Gradients, gathered from the last word back to the first.
        gates: Group = ()
        boths: Group = ()
        of_state, end = None, state.shape[0]
        for width in widths[::-1]:
            start = end - width
            of_following = _rows(gradients[0], start, width)
            if of_state is not None:
                of_following = of_following + _filled(of_state, width)
            of_gate = product(of_following * _rows(apart, start, width), self.across)
            of_both = ops.cat((of_following, of_following), 1) * _rows(mix, start, width)
            of_both = of_both + of_gate * _rows(gate_by_both, start, width)
            of_product = ops.cat((of_both, of_both, of_both, of_both), 1) * _rows(by_product, start, width)
            of_state, end = product(of_product, to_state), start
            gates, boths = (of_gate,) + gates, (of_both,) + boths

        of_gate, of_both = ops.cat(gates, 0), ops.cat(boths, 0)
        of_sum = of_gate * gate_by_sum
        of_reset, of_update = of_both * by_reset, of_both * by_update
        of_product = ops.cat((of_reset, of_update, of_both * by_state_new), 1)
        of_weights = (
            over_rows(of_product, state),
            over_rows(ops.ones_like(of_gate), of_product).reshape(-1),
            over_rows(of_gate * gate_by_inner, both),
            over_rows(of_gate, gate_by_inner).reshape(-1),
            over_rows(of_sum, inner),
            of_sum.sum(0),
        )
        return ops.cat((of_reset, of_update, of_both * by_new), 1), of_state, of_weights, widths


def _rows(packed: Tensor, start: int, count: int) -> Tensor:
    if count == packed.shape[0]:
        return packed
    return block(packed, (start, 0), (count, -1))


def _filled(rows: Tensor, count: int) -> Tensor:
    """With zeros below, for the sentences that ended a word earlier."""
    if rows.shape[0] == count:
        return rows
    return ops.cat((rows, ops.zeros((count - rows.shape[0], rows.shape[1]), float32)), 0)
