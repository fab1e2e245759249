"""The MindSpore half of the policy gradient: sampling sentences, and the log-probability of what was drawn.

A word is drawn from the top k that the decoding rules allow, not from the whole softmax. The sampler
records those candidates, so that the gradient is that of the distribution really sampled from.
"""

from dataclasses import replace

import numpy as np
from mindspore import Tensor, nn, ops

from fairtell.config import Config
from fairtell.data.catalog import BOS, EOS, Catalog
from fairtell.data.encoding import Examples
from fairtell.data.packing import pack
from fairtell.models.decoding import Generator
from fairtell.models.decoding.rules import BANNED
from fairtell.models.decoding.searches import Sampling
from fairtell.models.layers import Tensors, lookup, pick
from fairtell.models.recommender import Recommender

INPUTS = ("user", "item", "feature_word", "attributes", "draws")
RECORDED = (
    *INPUTS[:-1],
    "tone",
    "row",
    "position",
    "slot",
    "inputs",
    "mask",
    "candidates",
    "bans",
    "chosen",
)


class RecordedSampling(Sampling):
    def construct(self, prompt: Tensors, draws: Tensor | None) -> tuple[Tensor, ...]:
        """Tokens (B, T), tones (B,), the candidates' scores and words (T·B, k), and the choices (T·B,)."""
        stepper = self.stepper
        guide = stepper.guide(prompt["feature_word"])
        state, draft = stepper.backbone.begin(prompt), stepper.start(guide)
        scores: tuple[Tensor, ...] = ()
        words: tuple[Tensor, ...] = ()
        choices: tuple[Tensor, ...] = ()
        for position in range(stepper.length):
            logits, state = stepper(guide, state, draft, position)
            best, candidates = ops.topk(logits, self.top_k)
            choice = pick(candidates, self.choose(best, draws, position))
            scores, words, choices = scores + (best,), words + (candidates,), choices + (choice,)
            draft = stepper.extend(guide, draft, choice, position)
        candidates = lookup(stepper.listed, ops.cat(words, 0))
        chosen = lookup(stepper.listed, ops.cat(choices, 0))
        return stepper.finish(draft), prompt["tone"], ops.cat(scores, 0), candidates, chosen


class Sampler:
    def __init__(self, model: Recommender, config: Config, catalog: Catalog) -> None:
        config = replace(config, decoding="sample", top_p=1.0, shortlist=0)
        self.generator = Generator(model, config, catalog)
        self.generator.search = RecordedSampling(self.generator.search.stepper, config)

    def graph(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        """As `Generator`, without compiling another."""
        rating, recorded = self.generator(*inputs)
        return rating, recorded[0]

    def __call__(self, prompts: Examples) -> tuple[np.ndarray, Examples]:
        """(B, T) tokens for the columns INPUTS, and what `SampleLikelihood` needs to score them."""
        columns = [prompts[name] for name in INPUTS]
        _, recorded = self.generator(*(Tensor.from_numpy(np.ascontiguousarray(column)) for column in columns))
        tokens, tone, scores, words, choices = (np.array(part.asnumpy()) for part in recorded)
        inputs = np.concatenate([np.full_like(tokens[:, :1], BOS), tokens[:, :-1]], 1)
        text = pack(inputs, tokens, (len(tokens),) * tokens.shape[1])
        return tokens, {name: prompts[name] for name in INPUTS[:-1]} | text | {
            "tone": tone,
            "mask": (np.cumsum(inputs == EOS, 1) == 0).astype(np.float32),
            "candidates": words,
            "bans": np.where(scores < BANNED / 2, BANNED, 0).astype(np.float32),
            "chosen": (words == choices[:, None]).argmax(1).astype(np.int32),
        }


class SampleLikelihood(nn.Cell):
    """(B,) log-probabilities with which `Sampler` drew its sentences."""

    def __init__(self, model: Recommender, config: Config) -> None:
        super().__init__(auto_prefix=False)
        self.model, self.temperature = model, config.temperature

    def construct(self, drawn: Tensors) -> Tensor:
        backbone, words = self.model.backbone, self.model.backbone.words
        feature, candidates = drawn["feature_word"], drawn["candidates"]
        prompt = self.model.prompt(
            drawn["user"], drawn["item"], feature, drawn["tone"], drawn["attributes"], None
        )
        text = {"row": drawn["row"], "position": drawn["position"], "slot": drawn["slot"], "noise": None}
        rows, length = drawn["slot"].shape
        inputs = words.embed(drawn["inputs"], lookup(feature, drawn["row"]))
        hidden = words.fit(backbone.teacher_force(prompt, inputs, text, (rows,) * length)["hidden"])  # (P, E)
        # Only the k candidates are scored, so the cost does not grow with the vocabulary.
        products = ops.bmm(lookup(words.table(), candidates), hidden.reshape(rows * length, -1, 1))
        logits = products.reshape(candidates.shape) + lookup(words.bias, candidates) + drawn["bans"]  # (P, k)
        chosen = pick(ops.log_softmax(logits / self.temperature, -1), drawn["chosen"])
        return (lookup(chosen, drawn["slot"]) * drawn["mask"]).sum(1)
