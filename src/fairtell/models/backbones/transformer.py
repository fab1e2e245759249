"""A post-norm transformer layer, in parts, so that packed training and cached decoding share it."""

import numpy as np
from mindspore import Tensor, nn, ops

from fairtell.models.layers import Dropout, Linear, Rng, add_bias, lookup, product


def sinusoids(positions: int, width: int) -> np.ndarray:
    angles = np.arange(positions)[:, None] / 10000 ** (np.arange(width) // 2 * 2 / width)
    return np.where(np.arange(width) % 2 == 0, np.sin(angles), np.cos(angles)).astype(np.float32)


class Norm(nn.LayerNorm):
    """On CPU the stock kernel's gradient is slow, so training spells the norm out in matrix products."""

    def __init__(self, width: int) -> None:
        super().__init__((width,), epsilon=1e-5)
        self.averaging = Tensor(np.full((width, 1), 1 / width, np.float32))
        self.across = Tensor(np.ones((1, width), np.float32))

    def construct(self, x: Tensor, noise: Tensor | None) -> Tensor:
        if noise is None:
            return self.layer_norm(x, self.gamma, self.beta)[0]
        centred = x - product(product(x, self.averaging), self.across)
        scale = ops.rsqrt(product(centred * centred, self.averaging) + self.epsilon)  # (N, 1)
        return add_bias(centred * product(scale, self.gamma.reshape(1, -1)), self.beta)


class Layer(nn.Cell):
    def __init__(self, width: int, heads: int, ffn: int, longest: int, dropout: float, rng: Rng) -> None:
        super().__init__()
        self.width, self.heads, self.head_width = width, heads, width // heads
        self.scale = self.head_width**-0.5
        # The bounds are those of PyTorch's layer, which PETER builds on.
        self.qkv = Linear(width, 3 * width, rng, (1.5 / width) ** 0.5)
        self.merge = Linear(width, width, rng, width**-0.5)
        self.expand = Linear(width, ffn, rng, width**-0.5)
        self.contract = Linear(ffn, width, rng, ffn**-0.5)
        self.attention_norm, self.output_norm = Norm(width), Norm(width)
        self.weight_dropout = Dropout(dropout, heads * longest, rng)
        self.attention_dropout = Dropout(dropout, width, rng)
        self.inner_dropout = Dropout(dropout, ffn, rng)
        self.output_dropout = Dropout(dropout, width, rng)
        self.thirds = ops.Split(1, 3)
        self.product = ops.BatchMatMul()
        self.product_transposed = ops.BatchMatMul(transpose_b=True)

    def split_heads(self, qkv: Tensor, length: int) -> tuple[Tensor, Tensor, Tensor]:
        """(B·L, 3E) -> queries, keys and values, each (B, heads, L, d)."""
        if length == 1:
            return self.thirds(qkv.reshape(-1, 3 * self.heads, 1, self.head_width))
        return self.thirds(qkv.reshape(-1, length, 3 * self.heads, self.head_width).transpose(0, 2, 1, 3))

    def attend(
        self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, noise: Tensor | None
    ) -> Tensor:
        """-> (B·L, E). `mask` (L, L) is added to the scores; `noise` is (B, L)."""
        length = queries.shape[2]
        scores = self.product_transposed(queries, keys) * self.scale
        weights = ops.softmax(scores if mask is None else scores + mask, -1)
        if noise is not None and self.weight_dropout.active:
            pool = self.weight_dropout.masks
            if pool.shape[1] > self.heads * length:  # even a slice of everything is slow on CPU
                pool = pool[:, : self.heads * length]
            masks = lookup(pool, noise)
            weights = weights * masks.reshape(-1, length, self.heads, length).transpose(0, 2, 1, 3)
        attended = self.product(weights, values)
        if length > 1:
            attended = attended.transpose(0, 2, 1, 3)
        return attended.reshape(-1, self.width)

    def finish(self, x: Tensor, attended: Tensor, noise: Tensor | None) -> Tensor:
        """The residuals, norms and feed-forward part, which treat each row alone: (N, E)."""
        x = self.attention_norm(x + self.attention_dropout(self.merge(attended), noise), noise)
        inner = self.inner_dropout(ops.relu(self.expand(x)), noise)
        return self.output_norm(x + self.output_dropout(self.contract(inner), noise), noise)
