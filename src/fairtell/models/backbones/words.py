"""Word embeddings, and the layer that scores the vocabulary."""

import numpy as np
from mindspore import Tensor, float32, nn, ops

from fairtell.config import Config
from fairtell.data.catalog import PAD, Catalog
from fairtell.data.encoding import Examples
from fairtell.models.layers import (
    Linear,
    Rng,
    Tensors,
    cross_entropy,
    lookup,
    parameter,
    product,
    product_transposed,
    uniform,
    with_bias,
)


class Words(nn.Cell):
    def __init__(self, config: Config, catalog: Catalog, state_width: int, rng: Rng) -> None:
        super().__init__()
        count = len(catalog.words)
        self.tied = config.tie_embeddings
        self.copies = catalog.copy_id is not None
        self.copy_id = count - 1
        self.embedding = uniform(rng, count, config.emsize)
        self.output = None if self.tied else uniform(rng, count, state_width)
        self.bias = parameter(np.zeros(count))
        self.fit = nn.Identity()
        if self.tied and state_width != config.emsize:
            self.fit = Linear(state_width, config.emsize, rng)
        # Marks an input word as the feature, which the decoder could not tell for a rare one.
        self.feature_mark = uniform(rng, 1, config.emsize) if self.copies else None

    def start_at_frequencies(self, train: Examples) -> None:
        """A bias moves too slowly to learn them, so the decoder would saturate its state to do it."""
        targets = train["tokens"][:, 1:]
        if self.copies:
            targets = np.where(targets == train["feature_word"][:, None], self.copy_id, targets)
        counts = np.bincount(targets[targets != PAD], minlength=self.bias.size) + 0.5
        self.bias.set_data(Tensor(np.log(counts / counts.sum()), float32))

    def embed(self, words: Tensor, feature_words: Tensor) -> Tensor:
        """The decoder's inputs: (N,), (N,) -> (N, E)."""
        vectors = lookup(self.embedding, words)
        if self.copies:
            is_feature = (words == feature_words).astype(float32).reshape(-1, 1)
            vectors = vectors + product(is_feature, self.feature_mark)
        return vectors

    def table(self) -> Tensor:
        if self.tied:
            return self.embedding
        return self.output

    def scorer(
        self, hidden: Tensor, offsets: Tensor | float = 0.0, among: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Two matrices whose product is the logits of all words, or of those `among`, plus (V,) `offsets`."""
        table, bias = self.table(), self.bias
        if among is not None:
            table, bias = lookup(table, among), lookup(bias, among)
        return with_bias(self.fit(hidden), table, bias + offsets)

    def logits(self, hidden: Tensor) -> Tensor:
        """(N, H) -> (N, V)."""
        hidden, table = self.scorer(hidden)
        return product_transposed(hidden, table)

    def losses(self, hidden: Tensor, targets: Tensor) -> Tensor:
        """Cross-entropy of each row: (N, H), (N,) -> (N,)."""
        hidden, table = self.scorer(hidden)
        return cross_entropy(hidden, table, targets)

    def bag_losses(self, summary: Tensor, text: Tensors) -> Tensor:
        """Mean cross-entropy of a sentence's words, in any order, from one vector: (B, H) -> (B,)."""
        targets = lookup(text["targets"], text["slot"][:, :-1])
        is_word = text["mask"][:, 1:]  # a target is a word, not <eos>, if another follows it
        shares = (is_word / ops.maximum(is_word.sum(1, keepdims=True), 1.0)).expand_dims(1)  # (B, 1, T)
        summary, table = with_bias(self.fit(summary), self.table(), self.bias)
        # The words share a softmax, so their losses differ from the first one's by their logits alone.
        first, mean_word = targets[:, 0], ops.bmm(shares, lookup(table, targets)).squeeze(1)
        apart = (summary * (lookup(table, first) - mean_word)).sum(1)
        return is_word[:, 0] * (cross_entropy(summary, table, first) + apart)
