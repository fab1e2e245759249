"""PETER (Li, Zhang and Chen, ACL 2021): a transformer over [user, item, feature, <bos>, words].

The paper calls that PETER+. Its plain PETER, --use_feature false, has no feature in the sequence.
"""

import numpy as np
from mindspore import Tensor, int32, nn, ops

from fairtell.data.batches import MASK_POOL
from fairtell.data.packing import Widths
from fairtell.models.backbones.base import Backbone, Blueprint, State
from fairtell.models.backbones.transformer import Layer, sinusoids
from fairtell.models.layers import Dropout, Linear, Rng, Tensors, lookup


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
        self.positions = Tensor(sinusoids(longest, width))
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
        rows = None if noise is None else noise.reshape(-1)
        x = self.dropout(x, rows)
        cache: State = ()
        for layer in self.layers:
            queries, keys, values = layer.split_heads(layer.qkv(x), length)
            x = layer.finish(x, layer.attend(queries, keys, values, self.mask[:length, :length], noise), rows)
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
        x = inputs * self.scale + self.positions[self.lead + position]
        cache: State = ()
        for index in range(self.depth):
            layer = self.layers[index]
            query, key, value = layer.split_heads(layer.qkv(x), 1)
            keys, values = ops.cat((state[2 * index], key), 2), ops.cat((state[2 * index + 1], value), 2)
            x = layer.finish(x, layer.attend(query, keys, values, None, None), None)
            cache += (keys, values)
        return x, cache

    def teacher_force(self, prompt: Tensors, inputs: Tensor, text: Tensors, widths: Widths) -> Tensors:
        """Rows stay packed, the prefixes first; only attention sees the padded (B, L) grid."""
        batch, length = widths[0], self.lead + len(widths)
        examples = ops.arange(batch, dtype=int32).reshape(-1, 1)
        offsets = ops.arange(self.lead, dtype=int32).reshape(1, -1)
        to_grid = ops.cat((examples * self.lead + offsets, text["slot"] + batch * self.lead), 1)  # (B, L)
        word_cells = text["row"] * length + text["position"] + self.lead
        from_grid = ops.cat(((examples * length + offsets).reshape(-1), word_cells), 0)  # (lead·B + P,)

        words = inputs * self.scale + lookup(self.positions, text["position"] + self.lead)
        noise, grid_noise = None, None
        if text["noise"] is not None:
            noise = ops.cat((spread(text["noise"][:batch], self.lead).reshape(-1), text["noise"]), 0)
            grid_noise = lookup(noise, to_grid)
        x = self.dropout(ops.cat((self.prefix(prompt), words), 0), noise)
        for layer in self.layers:
            queries, keys, values = layer.split_heads(lookup(layer.qkv(x), to_grid), length)
            attended = layer.attend(queries, keys, values, self.mask[:length, :length], grid_noise)
            x = layer.finish(x, lookup(attended, from_grid), noise)
        prefixes, hidden = ops.split(x, (batch * self.lead, inputs.shape[0]), 0)
        return {"hidden": hidden, "summary": prefixes.reshape(batch, self.lead, -1)[:, 1]}


def spread(noise: Tensor, count: int) -> Tensor:
    """(B,) dropout noise to `count` other masks for each row: (B, count)."""
    return (noise.reshape(-1, 1) + ops.arange(1, count + 1, dtype=int32).reshape(1, -1)) % MASK_POOL
