"""What a backbone is. It knows nothing of propensities or protected attributes."""

from dataclasses import dataclass

from mindspore import Tensor, nn, ops

from fairtell.config import Config
from fairtell.data.batches import Batch
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples
from fairtell.data.packing import Widths
from fairtell.models.backbones.words import Words
from fairtell.models.layers import INIT_RANGE, Rng, Tensors, lookup, parameter, uniform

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


class Backbone(IdModel):
    """A model that writes.

    A prompt is a `pair` with "feature_word" (B,), "topic" (B, E), which is the feature's vector,
    "tone" (B,) and "context", a tuple of (B, *) vectors.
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
        vectors = prompt["context"]
        if self.has_tone:
            vectors = (lookup(self.tones, prompt["tone"]),) + vectors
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
