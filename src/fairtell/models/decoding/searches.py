"""Greedy search, sampling and beam search. Each is unrolled, so it compiles to one graph.

Each takes a prompt and returns (B, seq_max_len) tokens: words, <eos> if there is room, then padding.
"""

import numpy as np
from mindspore import Tensor, float32, int32, nn, ops

from fairtell.config import Config
from fairtell.data.catalog import PAD
from fairtell.models.backbones.base import State
from fairtell.models.decoding.rules import BANNED, Stepper
from fairtell.models.layers import Tensors, block, lookup, pick, row_numbers


class Greedy(nn.Cell):
    def __init__(self, stepper: Stepper, config: Config) -> None:
        super().__init__(auto_prefix=False)
        self.stepper = stepper
        self.argmax = ops.Argmax(1, int32)

    def choose(self, logits: Tensor, draws: Tensor | None, position: int) -> Tensor:
        return self.argmax(logits)

    def construct(self, prompt: Tensors, draws: Tensor | None) -> Tensor:
        stepper = self.stepper
        guide = stepper.guide(prompt["feature_word"])
        state, draft = stepper.backbone.begin(prompt), stepper.start(guide)
        for position in range(stepper.length):
            logits, state = stepper(guide, state, draft, position)
            draft = stepper.extend(guide, draft, self.choose(logits, draws, position), position)
        return stepper.finish(draft)


class Sampling(Greedy):
    """Top-k, then top-p. `draws` is (B, seq_max_len), uniform in [0, 1), so a caller can share them."""

    def __init__(self, stepper: Stepper, config: Config) -> None:
        super().__init__(stepper, config)
        self.top_k = min(config.top_k, stepper.size)
        self.top_p, self.temperature = config.top_p, config.temperature

    def choose(self, logits: Tensor, draws: Tensor, position: int) -> Tensor:
        scores, words = ops.topk(logits, self.top_k)
        chances = ops.softmax(scores / self.temperature, -1)
        if self.top_p < 1:
            chances = chances * (ops.cumsum(chances, 1) - chances < self.top_p).astype(float32)
        running = ops.cumsum(chances, 1)
        passed = running < block(draws, (0, position), (-1, 1)) * block(running, (0, self.top_k - 1), (-1, 1))
        return pick(words, passed.astype(int32).sum(1).astype(int32))


class Beam(nn.Cell):
    """Keeps the K likeliest sentences, and returns the best by log-probability / length^penalty."""

    def __init__(self, stepper: Stepper, config: Config) -> None:
        super().__init__(auto_prefix=False)
        self.stepper, self.penalty = stepper, config.length_penalty
        self.size = min(config.beam_size, stepper.size)
        self.first_only = Tensor(np.array([[0] + [BANNED] * (self.size - 1)], dtype=np.float32))
        self.across = Tensor(np.zeros((1, self.size), dtype=np.int32))
        self.argmax = ops.Argmax(1, int32)

    def construct(self, prompt: Tensors, draws: Tensor | None) -> Tensor:
        stepper, size = self.stepper, self.size
        example = row_numbers(prompt["feature_word"]).reshape(-1, 1)  # (B, 1)
        copies = (example + self.across).reshape(-1)  # (B·K,)
        guide = stepper.guide(lookup(prompt["feature_word"], copies), copies * size)
        state, draft = rows_of(stepper.backbone.begin(prompt), copies), stepper.start(guide)
        scores = example.astype(float32) * 0.0 + self.first_only  # (B, K)
        for position in range(stepper.length):
            logits, state = stepper(guide, state, draft, position)
            gains, words = ops.topk(ops.log_softmax(logits, -1), size)  # (B·K, K)
            if position > 0:  # a finished sentence has one way on, at no cost
                ended = stepper.ended(draft)
                gains = gains * (1 - ended) + ended * self.first_only
            scores, best = ops.topk((scores.reshape(-1, 1) + gains).reshape(-1, size * size), size)
            parents = (example * size + best // size).reshape(-1)
            choice = ops.gather_elements(words.reshape(-1, size * size), 1, best).reshape(-1)
            state = rows_of(state, parents)
            draft = {name: lookup(part, parents) for name, part in draft.items()}
            draft = stepper.extend(guide, draft, choice, position)
        tokens = stepper.finish(draft)
        lengths = (tokens != PAD).astype(float32).sum(1).reshape(-1, size)
        winner = self.argmax(scores / lengths**self.penalty)
        return lookup(tokens, example.reshape(-1) * size + winner)


def rows_of(state: State, rows: Tensor) -> State:
    taken: State = ()
    for part in state:
        taken += (lookup(part, rows),)
    return taken


SEARCHES: dict[str, type[nn.Cell]] = {"greedy": Greedy, "sample": Sampling, "beam": Beam}
