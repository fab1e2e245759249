"""PETER (Li, Zhang and Chen, ACL 2021): a transformer over [user, item, feature, <bos>, words].

The paper calls that PETER+. Its plain PETER, --use_feature false, has no feature in the sequence.
"""

import numpy as np
from mindspore import Tensor, int32, nn, ops

from fairtell.data.batches import MASK_POOL
from fairtell.data.packing import Widths
from fairtell.models.backbones.base import Backbone, Blueprint, State
from fairtell.models.layers import (
    Dropout,
    Linear,
    Rng,
    Tensors,
    add_bias,
    column_sums,
    lookup,
    over_rows,
    product,
    product_transposed,
    thirds,
)

NORM_EPSILON = 1e-5


def sinusoids(positions: int, width: int) -> np.ndarray:
    angles = np.arange(positions)[:, None] / 10000 ** (np.arange(width) // 2 * 2 / width)
    return np.where(np.arange(width) % 2 == 0, np.sin(angles), np.cos(angles)).astype(np.float32)


class AddBias(nn.Cell):
    """Over a row for each token of a batch, the stock gradient of a bias is slow on CPU."""

    def construct(self, x: Tensor, bias: Tensor) -> Tensor:
        return add_bias(x, bias)

    def bprop(self, x: Tensor, bias: Tensor, out: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
        return gradient, column_sums(gradient)


class TokenLinear(Linear):
    def __init__(self, inputs: int, outputs: int, rng: Rng, bound: float) -> None:
        super().__init__(inputs, outputs, rng, bound)
        self.add_bias = AddBias()

    def construct(self, x: Tensor) -> Tensor:
        return self.add_bias(product_transposed(x, self.weight), self.bias * 1.0)  # no bare Parameter


class SpeltNorm(nn.Cell):
    """A layer norm in matrix products, with its backward pass. On CPU the stock kernel's gradient is slow."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width, self.averaging = width, Tensor(np.full((width, 1), 1 / width, np.float32))

    def construct(self, x: Tensor, gamma: Tensor, beta: Tensor) -> tuple[Tensor, ...]:
        """The result, then what the backward pass needs. `gamma` is (1, E)."""
        centred = x - product(x, self.averaging)
        scale = ops.rsqrt(product(centred * centred, self.averaging) + NORM_EPSILON)  # (N, 1)
        gain = product(scale, gamma)
        return add_bias(centred * gain, beta), centred, scale, gain

    def bprop(
        self, x: Tensor, gamma: Tensor, beta: Tensor, out: tuple[Tensor, ...], gradients: tuple[Tensor, ...]
    ) -> tuple[Tensor, Tensor, Tensor]:
        _, centred, scale, gain = out
        of_centred, of_gain = gradients[0] * gain, gradients[0] * centred
        through_scale = product_transposed(of_gain, gamma) * (scale * scale * scale / self.width)
        of_x = of_centred - product(of_centred, self.averaging) - centred * through_scale
        return of_x, over_rows(scale, of_gain), column_sums(gradients[0])


class Norm(nn.LayerNorm):
    """The stock kernel, except in training."""

    def __init__(self, width: int) -> None:
        super().__init__((width,), epsilon=NORM_EPSILON)
        self.spelt = SpeltNorm(width)

    def construct(self, x: Tensor, noise: Tensor | None) -> Tensor:
        if noise is None:
            return self.layer_norm(x, self.gamma, self.beta)[0]
        return self.spelt(x, self.gamma.reshape(1, -1), self.beta * 1.0)[0]


class ToGrid(nn.Cell):
    """Packed (R·3·heads, d) queries, keys and values to three (B, heads, L, d) grids.

    `sources` says which query each cell takes, and `cells` (R, heads) is its inverse. No real row reads the
    cells of padding, so the gradient is a look-up too.
    """

    def construct(self, qkv: Tensor, sources: Tensor, cells: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        heads = cells.shape[1]
        return lookup(qkv, sources), lookup(qkv, sources + heads), lookup(qkv, sources + 2 * heads)

    def bprop(
        self, qkv: Tensor, sources: Tensor, cells: Tensor, out: State, gradients: State
    ) -> tuple[Tensor, Tensor, Tensor]:
        places = ops.cat((cells, cells + sources.size, cells + 2 * sources.size), 1).reshape(-1)
        of_qkv = lookup(ops.cat(gradients, 0).reshape(-1, qkv.shape[1]), places)
        return of_qkv, ops.zeros_like(sources), ops.zeros_like(cells)


class Layer(nn.Cell):
    """A post-norm transformer layer, in parts, so that packed training and cached decoding share it."""

    def __init__(self, width: int, heads: int, ffn: int, longest: int, dropout: float, rng: Rng) -> None:
        super().__init__()
        self.width, self.heads, self.head_width = width, heads, width // heads
        self.scale = self.head_width**-0.5
        # The bounds are those of PyTorch's layer, which PETER builds on.
        self.qkv = TokenLinear(width, 3 * width, rng, (1.5 / width) ** 0.5)
        self.merge = TokenLinear(width, width, rng, width**-0.5)
        self.expand = TokenLinear(width, ffn, rng, width**-0.5)
        self.contract = TokenLinear(ffn, width, rng, ffn**-0.5)
        self.attention_norm, self.output_norm = Norm(width), Norm(width)
        self.weight_dropout = Dropout(dropout, heads * longest, rng)
        self.attention_dropout = Dropout(dropout, width, rng)
        self.inner_dropout = Dropout(dropout, ffn, rng)
        self.output_dropout = Dropout(dropout, width, rng)
        self.to_grid = ToGrid()
        self.product = ops.BatchMatMul()
        self.product_transposed = ops.BatchMatMul(transpose_b=True)

    def read(self, x: Tensor, length: int, past: State, mask: Tensor | None, noise: Tensor | None) -> State:
        """(B·L, E) rows, after the `past` keys and values: the output, and all keys and values so far."""
        qkv, shape = self.qkv(x), (-1, length, 3 * self.heads, self.head_width)
        if length == 1:  # no transpose is needed
            queries, keys, values = thirds(qkv.reshape(-1, 3 * self.heads, 1, self.head_width))
        else:
            queries, keys, values = thirds(qkv.reshape(shape).transpose(0, 2, 1, 3))
        if len(past) > 0:
            keys, values = ops.cat((past[0], keys), 2), ops.cat((past[1], values), 2)
        attended = self.attend(queries, keys, values, mask, noise)
        if length > 1:
            attended = attended.transpose(0, 2, 1, 3)
        rows = None if noise is None else noise.reshape(-1)
        return self.finish(x, attended.reshape(-1, self.width), rows), keys, values

    def attend(
        self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, noise: Tensor | None
    ) -> Tensor:
        """Each (B, heads, L, d). `mask` (L, L) is added to the scores; `noise` is (B, L)."""
        length = queries.shape[2]
        scores = self.product_transposed(queries, keys) * self.scale
        weights = ops.softmax(scores if mask is None else scores + mask, -1)
        if noise is not None and self.weight_dropout.active:
            pool = self.weight_dropout.masks
            if pool.shape[1] > self.heads * length:  # even a slice of everything is slow on CPU
                pool = pool[:, : self.heads * length]
            masks = lookup(pool, noise)
            weights = weights * masks.reshape(-1, length, self.heads, length).transpose(0, 2, 1, 3)
        return self.product(weights, values)

    def finish(self, x: Tensor, attended: Tensor, noise: Tensor | None) -> Tensor:
        """The residuals, norms and feed-forward part, which treat each row alone: (N, E)."""
        x = self.attention_norm(x + self.attention_dropout(self.merge(attended), noise), noise)
        inner = self.inner_dropout(ops.relu(self.expand(x)), noise)
        return self.output_norm(x + self.output_dropout(self.contract(inner), noise), noise)


def attention_mask(length: int) -> np.ndarray:
    """Causal, except that the user may see the item."""
    hidden = np.triu(np.ones((length, length), dtype=np.float32), 1)
    hidden[0, 1] = 0
    return -1e9 * hidden


class Peter(Backbone):
    def __init__(self, plan: Blueprint, rng: Rng) -> None:
        config, width = plan.config, plan.config.emsize
        super().__init__(plan, width, rng)
        steering = self.tone_width + plan.text_context
        self.steered, self.reads_feature = steering > 0, config.use_feature
        self.lead = 3 if self.reads_feature or self.steered else 2  # the positions before <bos>
        longest = self.lead + config.seq_max_len + 1
        self.width, self.scale, self.depth = width, width**0.5, config.peter_layers
        self.heads, self.summarises = config.peter_heads, config.context_reg > 0
        positions = sinusoids(longest, width)
        self.positions, self.each_position = Tensor(positions), tuple(map(Tensor, positions))
        self.mask = Tensor(attention_mask(longest))
        narrow = config.id_width != width
        keeps_scale = (3 / config.id_width) ** 0.5
        self.widen_user = Linear(config.id_width, width, rng, keeps_scale) if narrow else nn.Identity()
        self.widen_item = Linear(config.id_width, width, rng, keeps_scale) if narrow else nn.Identity()
        if self.steered:
            self.steer = Linear(steering, width, rng, steering**-0.5)
        self.dropout = Dropout(config.dropout_prob, width, rng)
        sizes = (width, config.peter_heads, config.peter_ffn, longest)
        self.layers = nn.CellList([Layer(*sizes, config.dropout_prob, rng) for _ in range(self.depth)])
        if self.builds_rating:
            self.rating_hidden = Linear(width + plan.rating_context, width, rng)
            self.rating_out = Linear(width, 1, rng)

    def prefix(self, prompt: Tensors) -> Tensor:
        """(B·lead, E). Context joins the feature's position, which the user and the item cannot see."""
        third: tuple[Tensor, ...] = (prompt["topic"],) if self.reads_feature else ()
        if self.steered:
            context = self.steer(ops.cat(self.conditions(prompt), 1))
            third = (third[0] + context,) if self.reads_feature else (context,)
        return self.place((self.widen_user(prompt["user"]), self.widen_item(prompt["item"])) + third)

    def place(self, vectors: tuple[Tensor, ...]) -> Tensor:
        """L vectors (B, E) at the first L positions: (B·L, E)."""
        placed = ops.cat(vectors, 1) * self.scale + self.positions[: len(vectors)].reshape(1, -1)
        return placed.reshape(-1, self.width)

    def read(self, x: Tensor, length: int, noise: Tensor | None) -> tuple[Tensor, State]:
        """Run (B·L, E) through the layers. Also returns each layer's keys and values."""
        x = self.dropout(x, None if noise is None else noise.reshape(-1))
        cache: State = ()
        for layer in self.layers:
            x, keys, values = layer.read(x, length, (), self.mask[:length, :length], noise)
            cache += (keys, values)
        return x, cache

    def rate(self, pair: Tensors, context: tuple[Tensor, ...], noise: Tensor | None) -> Tensor:
        # Position 0 sees only the user and the item, so the rest of the sequence is not needed.
        x = self.place((self.widen_user(pair["user"]), self.widen_item(pair["item"])))
        x, _ = self.read(x, 2, None if noise is None else spread(noise, 2))
        first = x.reshape(-1, 2 * self.width)[:, : self.width]
        return self.rating_out(ops.sigmoid(self.rating_hidden(ops.cat((first,) + context, 1)))).reshape(-1)

    def begin(self, prompt: Tensors) -> State:
        return self.read(self.prefix(prompt), self.lead, None)[1]

    def advance(self, state: State, inputs: Tensor, position: int) -> tuple[Tensor, State]:
        x = add_bias(inputs * self.scale, self.each_position[self.lead + position])
        cache: State = ()
        for index in range(self.depth):
            x, keys, values = self.layers[index].read(x, 1, state[2 * index : 2 * index + 2], None, None)
            cache += (keys, values)
        return x, cache

    def teacher_force(self, prompt: Tensors, inputs: Tensor, text: Tensors, widths: Widths) -> Tensors:
        """Rows stay packed, the prefixes first; only attention sees the padded (B, L) grid."""
        batch, length, heads = widths[0], self.lead + len(widths), ops.arange(self.heads, dtype=int32)
        examples = ops.arange(batch, dtype=int32).reshape(-1, 1)
        offsets = ops.arange(self.lead, dtype=int32).reshape(1, -1)
        to_grid = ops.cat((examples * self.lead + offsets, text["slot"] + batch * self.lead), 1)  # (B, L)
        sources = to_grid.expand_dims(1) * (3 * self.heads) + heads.reshape(1, -1, 1)
        area, positions = self.heads * length, text["position"] + self.lead
        first_cells = ops.cat(((examples * area + offsets).reshape(-1), text["row"] * area + positions), 0)
        cells = first_cells.reshape(-1, 1) + heads.reshape(1, -1) * length  # (lead·B + P, heads)

        words = inputs * self.scale + lookup(self.positions, positions)
        noise, grid_noise = None, None
        if text["noise"] is not None:
            noise = ops.cat((spread(text["noise"][:batch], self.lead).reshape(-1), text["noise"]), 0)
            grid_noise = lookup(noise, to_grid)
        x = self.dropout(ops.cat((self.prefix(prompt), words), 0), noise)
        sizes = (batch * self.lead, inputs.shape[0])
        for index in range(self.depth):
            layer = self.layers[index]
            queries, keys, values = layer.to_grid(layer.qkv(x).reshape(-1, layer.head_width), sources, cells)
            attended = layer.attend(queries, keys, values, self.mask[:length, :length], grid_noise)
            if index == self.depth - 1 and not self.summarises:  # nothing reads the prefixes' last states
                x, cells, noise = ops.split(x, sizes, 0)[1], ops.split(cells, sizes, 0)[1], text["noise"]
            attended = lookup(attended.reshape(-1, layer.head_width), cells.reshape(-1))
            x = layer.finish(x, attended.reshape(-1, self.width), noise)
        if not self.summarises:
            return {"hidden": x}
        prefixes, hidden = ops.split(x, sizes, 0)
        return {"hidden": hidden, "summary": prefixes.reshape(batch, self.lead, -1)[:, 1]}


def spread(noise: Tensor, count: int) -> Tensor:
    """(B,) dropout noise to `count` other masks for each row: (B, count)."""
    return (noise.reshape(-1, 1) + ops.arange(1, count + 1, dtype=int32).reshape(1, -1)) % MASK_POOL
