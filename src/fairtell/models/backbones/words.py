"""Word embeddings, and the layer that scores the vocabulary."""

import numpy as np
from mindspore import Tensor, float32, int32, nn, ops

from fairtell.config import Config
from fairtell.data.catalog import PAD, UNK, Catalog
from fairtell.data.encoding import Examples
from fairtell.models.backbones.word_list import listed_words, places_in, rarity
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
    """It reads all V words and scores the L `listed` ones, among which <unk> stands for the others."""

    def __init__(self, config: Config, catalog: Catalog, state_width: int, rng: Rng) -> None:
        super().__init__()
        count = len(catalog.words)
        self.tied = config.tie_embeddings
        self.copies = catalog.copy_id is not None
        self.copy_id = count - 1
        self.embedding = uniform(rng, count, config.emsize)
        self.output = None if self.tied else uniform(rng, count, state_width)
        self.bias = parameter(np.zeros(count))
        self.listed = listed_words(catalog, config.output_words)
        self.lists_all = len(self.listed) == count
        self.listed_ids = Tensor(self.listed, int32)
        self.places = Tensor(places_in(self.listed, count, UNK), int32)
        self.rarity = Tensor(rarity(self.listed, count), float32)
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
        shares = counts / counts.sum()
        shares[UNK] += np.delete(shares, self.listed).sum()
        self.bias.set_data(Tensor(np.log(shares), float32))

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

    def rows(self, among: Tensor) -> Tensor:
        """The output layer's weights for these words, with their bias as the last column."""
        return ops.cat((lookup(self.table(), among), lookup(self.bias, among).reshape(-1, 1)), 1)

    def scorer(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Two matrices whose product is the logits of the listed words."""
        table, bias = self.table(), self.bias
        if not self.lists_all:
            table, bias = lookup(table, self.listed_ids), lookup(bias, self.listed_ids)
        return with_bias(self.fit(hidden), table, bias)

    def logits(self, hidden: Tensor) -> Tensor:
        """(N, H) -> (N, L)."""
        hidden, table = self.scorer(hidden)
        return product_transposed(hidden, table)

    def losses(self, hidden: Tensor, targets: Tensor) -> Tensor:
        """Each row's negative log-likelihood, out of all V words: (N, H), (N,) -> (N,)."""
        hidden, table = self.scorer(hidden)
        if self.lists_all:
            return cross_entropy(hidden, table, targets)
        return cross_entropy(hidden, table, lookup(self.places, targets)) + lookup(self.rarity, targets)

    def bag_losses(self, summary: Tensor, text: Tensors) -> Tensor:
        """Mean cross-entropy of a sentence's words, in any order, from one vector: (B, H) -> (B,)."""
        targets = lookup(self.places, lookup(text["targets"], text["slot"][:, :-1]))
        is_word = text["mask"][:, 1:]  # a target is a word, not <eos>, if another follows it
        shares = (is_word / ops.maximum(is_word.sum(1, keepdims=True), 1.0)).expand_dims(1)  # (B, 1, T)
        summary, table = self.scorer(summary)
        # The words share a softmax, so their losses differ from the first one's by their logits alone.
        first, mean_word = targets[:, 0], ops.bmm(shares, lookup(table, targets)).squeeze(1)
        apart = (summary * (lookup(table, first) - mean_word)).sum(1)
        return is_word[:, 0] * (cross_entropy(summary, table, first) + apart)
