"""What a backbone is. It knows nothing of propensities or protected attributes."""

from dataclasses import dataclass

import numpy as np
from mindspore import Tensor, float32, int32, nn, ops

from fairtell.config import Config
from fairtell.data.batches import Batch
from fairtell.data.catalog import PAD, UNK, Catalog
from fairtell.data.encoding import Examples
from fairtell.data.packing import Widths
from fairtell.models.backbones.word_list import listed_words, places_in, rarity
from fairtell.models.layers import (
    INIT_RANGE,
    Linear,
    Rng,
    Tensors,
    cross_entropy,
    lookup,
    parameter,
    product,
    uniform,
    with_bias,
)

State = tuple[Tensor, ...]  # every tensor has the batch as its first axis


@dataclass(frozen=True)
class Blueprint:
    config: Config
    catalog: Catalog
    rating_context: int  # total width of the extra vectors that `rate` is given
    text_context: int  # total width of prompt["context"]


class IdModel(nn.Cell):
    """User and item embeddings, each with a last row for the unknown, and a rating head on them."""

    def __init__(self, plan: Blueprint, rng: Rng) -> None:
        super().__init__()
        self.users = uniform(rng, len(plan.catalog.users) + 1, plan.config.id_width)
        self.items = uniform(rng, len(plan.catalog.items) + 1, plan.config.id_width)

    def prime(self, train: Examples, valid: Examples) -> None:
        """Set whatever is read off the data, once, before training."""

    def pair(self, user: Tensor, item: Tensor) -> Tensors:
        """Ids (B,) and their embeddings (B, D)."""
        return {
            "user_id": user,
            "item_id": item,
            "user": lookup(self.users, user),
            "item": lookup(self.items, item),
        }

    def rate(self, pair: Tensors, context: tuple[Tensor, ...], noise: Tensor | None) -> Tensor:
        """(B,) ratings."""
        raise NotImplementedError

    def penalties(self, pair: Tensors, batch: Batch) -> Tensor:
        """(B,) regularisation, in the units of a squared error."""
        return ops.zeros_like(batch["rating"])


class Words(nn.Cell):
    """Embeddings of all V words, and an output layer for the L `listed`, where <unk> stands for the rest."""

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


class Backbone(IdModel):
    """A model that writes.

    A prompt is a `pair` with "feature_word" (B,), "topic" (B, E), which is the feature's vector,
    "tone" (B,) and "context", a tuple of (B, *) vectors. `conditions` gives the last two together.
    `teacher_force` must give the hidden states that `begin` and `advance` give.
    """

    rates = True  # has a rating head of its own
    has_gate = False

    def __init__(self, plan: Blueprint, state_width: int, rng: Rng) -> None:
        super().__init__(plan, rng)
        self.words = Words(plan.config, plan.catalog, state_width, rng)
        # With --rating_head biased the backbone's own head would never be used, so it is not built.
        self.builds_rating = plan.config.rating_head == "backbone"
        self.unigram_start = plan.config.unigram_start
        self.steady = plan.config.steady_context
        self.has_tone = plan.config.sentiment_source != "none"
        self.tone_width = plan.config.id_width if self.has_tone else 0
        self.tones = parameter(rng.standard_normal((2, self.tone_width))) if self.has_tone else None

    def prime(self, train: Examples, valid: Examples) -> None:
        if self.unigram_start:
            self.words.start_at_frequencies(train)

    def conditions(self, prompt: Tensors) -> tuple[Tensor, ...]:
        """What steers the text besides the ids and the feature: `tone_width + text_context` wide."""
        return prompt["conditions"]

    def steering(self, tone: Tensor, vectors: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        """The `conditions` that a tone and a context make."""
        if self.has_tone:
            vectors = (lookup(self.tones, tone),) + vectors
        if self.steady and len(vectors) > 0:
            # The confounders grow without limit to please their heads, and would drown out the words.
            return (INIT_RANGE * ops.tanh(ops.cat(vectors, 1)),)
        return vectors

    def teacher_force(self, prompt: Tensors, inputs: Tensor, text: Tensors, widths: Widths) -> Tensors:
        """Read whole sentences, packed as in `data.packing`. `inputs` is (P, E).

        text["noise"] is (P,) or None. Returns "hidden" (P, H); "summary" (B, H) for the bag-of-words
        task; and "gate" (P,) if `has_gate`.
        """
        raise NotImplementedError

    def begin(self, prompt: Tensors) -> State:
        raise NotImplementedError

    def advance(self, state: State, inputs: Tensor, position: int) -> tuple[Tensor, State]:
        """One step of decoding: the last word's (B, E) to the next hidden state (B, H)."""
        raise NotImplementedError

    def decoding_weights(self) -> tuple[Tensor, ...]:
        """Tensors that are worked out from the weights once for a sentence, and given to `advance_with`."""
        return ()

    def advance_with(
        self, weights: tuple[Tensor, ...], state: State, inputs: Tensor, position: int
    ) -> tuple[Tensor, State]:
        """What decoding calls: `advance`, or a faster way to the same result."""
        return self.advance(state, inputs, position)

    def token_losses(self, prompt: Tensors, text: Tensors, widths: Widths) -> tuple[Tensor, Tensors]:
        """(B, T) negative log-likelihoods, 0 on padding, and what `teacher_force` returned."""
        inputs = self.words.embed(text["inputs"], lookup(prompt["feature_word"], text["row"]))
        forced = self.teacher_force(prompt, inputs, text, widths)
        losses = self.words.losses(forced["hidden"], text["targets"])
        return lookup(losses, text["slot"]) * text["mask"], forced
