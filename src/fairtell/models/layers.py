"""Small cells that the models share. Each draws its weights from a NumPy generator that it is given."""

from typing import Any

import numpy as np
from mindspore import Parameter, Tensor, int32, nn, ops

from fairtell.data.batches import MASK_POOL

# Graph mode traces dicts but not dataclasses, so groups of tensors travel as dicts.
Tensors = dict[str, Any]
Rng = np.random.Generator

INIT_RANGE = 0.1
SMALLEST_PROBABILITY = 1e-35

product, product_transposed = ops.MatMul(), ops.MatMul(transpose_b=True)
over_rows = ops.MatMul(transpose_a=True)  # Σ over rows of their outer products
halves, thirds, quarters = ops.Split(1, 2), ops.Split(1, 3), ops.Split(1, 4)
block = ops.Slice()  # (x, start, size). Indexing takes several times as long to compile and to run
add_bias = ops.BiasAdd()  # its gradient is far cheaper than a broadcast add's


def parameter(values: np.ndarray, trainable: bool = True) -> Parameter:
    return Parameter(Tensor(values.astype(np.float32)), requires_grad=trainable)


def uniform(rng: Rng, *shape: int, bound: float = INIT_RANGE) -> Parameter:
    return parameter(rng.uniform(-bound, bound, shape))


def lookup(table: Tensor, ids: Tensor) -> Tensor:
    return ops.gather(table, ids, 0)


def row_numbers(ids: Tensor) -> Tensor:
    """0 to B - 1, for a (B,) tensor whose length may be known only at run time."""
    return ops.cumsum(ops.ones_like(ids), 0).astype(int32) - 1


def in_order(parts: Tensors, names: tuple[str, ...]) -> tuple[Tensor, ...]:
    values: tuple[Tensor, ...] = ()
    for name in names:
        values += (parts[name],)
    return values


def pick(scores: Tensor, ids: Tensor) -> Tensor:
    """scores[n, ids[n]]: (N, classes), (N,) -> (N,)."""
    return ops.gather_elements(scores, 1, ids.reshape(-1, 1)).reshape(-1)


def column_sums(x: Tensor) -> Tensor:
    """As a product, which on CPU is several times as fast as a reduction."""
    return over_rows(ops.ones((x.shape[0], 1), x.dtype), x).reshape(-1)


def negative_log(x: Tensor) -> Tensor:
    """-log x, the same in every process.

    On CPU, MindSpore times its first calls to decide how to split a kernel between threads, and the last
    digit of `Log` and `Pow` depends on that split. A resumed run would drift from an unbroken one.
    """
    return ops.log1p(1 / x) - ops.log1p(x)


def with_bias(x: Tensor, table: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    """(N, H + 1) and (C, H + 1), whose product is x·tableᵀ + bias. It saves a pass over the (N, C) result."""
    return ops.cat((x, ops.ones_like(block(x, (0, 0), (-1, 1)))), 1), ops.cat((table, bias.reshape(-1, 1)), 1)


class CrossEntropy(nn.Cell):
    """With the backward pass written out, three products and a softmax are the only work on (N, C) arrays."""

    def construct(self, x: Tensor, table: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        probabilities = ops.softmax(product_transposed(x, table), -1)
        return negative_log(pick(probabilities, targets) + SMALLEST_PROBABILITY), probabilities

    def bprop(
        self,
        x: Tensor,
        table: Tensor,
        targets: Tensor,
        out: tuple[Tensor, ...],
        gradients: tuple[Tensor, ...],
    ) -> tuple[Tensor, Tensor, Tensor]:
        probabilities, scale = out[1], gradients[0].reshape(-1, 1)
        scaled = x * scale
        of_x = (product(probabilities, table) - lookup(table, targets)) * scale
        of_table = over_rows(probabilities, scaled) - ops.unsorted_segment_sum(
            scaled, targets, table.shape[0]
        )
        return of_x, of_table, ops.zeros_like(targets)


_cross_entropy = CrossEntropy()


def cross_entropy(x: Tensor, table: Tensor, targets: Tensor) -> Tensor:
    """Of softmax(x·tableᵀ), per row: (N, H), (C, H), (N,) -> (N,). `table` is no bare Parameter."""
    return _cross_entropy(x, table, targets)[0]


class Linear(nn.Cell):
    """(N, inputs) -> (N, outputs)."""

    def __init__(self, inputs: int, outputs: int, rng: Rng, bound: float = INIT_RANGE) -> None:
        super().__init__()
        self.weight = uniform(rng, outputs, inputs, bound=bound)
        self.bias = parameter(np.zeros(outputs))

    def construct(self, x: Tensor) -> Tensor:
        return add_bias(product_transposed(x, self.weight), self.bias)


class Dropout(nn.Cell):
    """Dropout that a seed repeats, which nn.Dropout on CPU does not.

    Each row takes the mask that its noise, a random integer from the batch, picks from a fixed pool.
    """

    def __init__(self, share: float, width: int, rng: Rng) -> None:
        super().__init__()
        self.active = share > 0
        kept = rng.random((MASK_POOL if self.active else 1, width), dtype=np.float32) >= share
        self.masks = Tensor((kept / (1 - share)).astype(np.float32))

    def construct(self, x: Tensor, noise: Tensor | None) -> Tensor:
        if noise is None or not self.active:
            return x
        return x * lookup(self.masks, noise)


class TwoLayer(nn.Cell):
    """Dense, ReLU, dropout, dense, over the concatenated parts."""

    def __init__(self, inputs: int, hidden: int, outputs: int, dropout: float, rng: Rng) -> None:
        super().__init__()
        self.hidden = Linear(inputs, hidden, rng)
        self.dropout = Dropout(dropout, hidden, rng)
        self.out = Linear(hidden, outputs, rng)

    def construct(self, parts: tuple[Tensor, ...], noise: Tensor | None) -> Tensor:
        return self.out(self.dropout(self._inner(parts), noise))

    def drawn(self, parts: tuple[Tensor, ...], noise: Tensor, count: int) -> tuple[Tensor, ...]:
        """`count` outputs, each under its own dropout, in one pass. `noise` is (count·N,)."""
        inner = self.dropout(ops.cat((self._inner(parts),) * count), noise)
        return ops.Split(0, count)(self.out(inner))

    def losses(self, parts: tuple[Tensor, ...], targets: Tensor, noise: Tensor | None) -> Tensor:
        """(N,) cross-entropies, with the outputs as the logits of classes."""
        x, table = with_bias(self.dropout(self._inner(parts), noise), self.out.weight, self.out.bias)
        return cross_entropy(x, table, targets)

    def _inner(self, parts: tuple[Tensor, ...]) -> Tensor:
        return ops.relu(self.hidden(ops.cat(parts, 1)))


class RatingMlp(nn.Cell):
    """A ReLU input layer, `depth` more with dropout after each, and a scalar."""

    def __init__(self, inputs: int, hidden: int, depth: int, dropout: float, rng: Rng) -> None:
        super().__init__()
        self.first = Linear(inputs, hidden, rng)
        self.depth = depth
        self.hidden = nn.CellList([Linear(hidden, hidden, rng) for _ in range(depth)])
        self.dropout = nn.CellList([Dropout(dropout, hidden, rng) for _ in range(depth)])
        self.out = Linear(hidden, 1, rng)

    def construct(self, parts: tuple[Tensor, ...], noise: Tensor | None) -> Tensor:
        x = ops.relu(self.first(ops.cat(parts, 1)))
        for layer in range(self.depth):
            x = self.dropout[layer](ops.relu(self.hidden[layer](x)), noise)
        return self.out(x).reshape(-1)


class Gru(nn.Cell):
    """PyTorch's GRU cell (rows: reset, update, new), with the input's product apart so it can be batched."""

    def __init__(self, inputs: int, width: int, rng: Rng) -> None:
        super().__init__()
        bound = width**-0.5
        self.input = Linear(inputs, 3 * width, rng, bound)
        self.state = Linear(width, 3 * width, rng, bound)
        self.input.bias = uniform(rng, 3 * width, bound=bound)
        self.state.bias = uniform(rng, 3 * width, bound=bound)

    def construct(self, projected: Tensor, state: Tensor) -> Tensor:
        """`projected` is self.input(x): (B, 3H). `state` is (B, H)."""
        of_input, of_state = thirds(projected), thirds(self.state(state))
        reset, update = ops.sigmoid(of_input[0] + of_state[0]), ops.sigmoid(of_input[1] + of_state[1])
        new = ops.tanh(of_input[2] + reset * of_state[2])
        return new + update * (state - new)
