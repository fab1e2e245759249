"""COFFEE's policy gradient: sampling sentences under a swap, what each earns, and the game that learns it.

A word is drawn from the top k that the decoding rules allow, not from the whole softmax. The sampler
records those candidates, so that the gradient is that of the distribution really sampled from.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from mindspore import Tensor, nn, ops

from fairtell.config import Config
from fairtell.data.catalog import BOS, EOS, Catalog
from fairtell.data.encoding import Examples
from fairtell.data.packing import pack
from fairtell.debiasing.step import MINIMISE, Adam, GroupStep
from fairtell.fairness.attributes import Attribute
from fairtell.fairness.quality import Quality
from fairtell.fairness.removal import RemovalGame, rng_of
from fairtell.models.decoding import Generator
from fairtell.models.decoding.rules import BANNED
from fairtell.models.decoding.searches import Sampling
from fairtell.models.layers import Tensors, lookup, pick
from fairtell.models.recommender import Recommender

PROMPT = ("user", "item", "feature_word", "attributes")
RECORDED = (*PROMPT, "tone", "row", "position", "slot", "inputs", "mask", "candidates", "bans", "chosen")
DRAWN = "drawn_"  # marks the sampled sentences' columns in a batch
KEPT_PER_STEP = 0.6  # a longer memory lags, and the gap then swings round zero
RIDGE = 1.0
CLEAR_LEAD = 0.1  # in standard deviations of Q


class FineTuningGame(RemovalGame):
    """Lowers λ|Δ| beside the generation loss. `unit` is the spread of Q, in which Δ is counted."""

    def __init__(self, *players: Any, attributes: list[Attribute], quality: Quality, unit: float) -> None:
        super().__init__(*players, attributes=attributes)
        self.quality, self.unit = quality, unit
        self.sizes = [len(values) for values in self.catalog.attributes.values()]
        self.leads = Leads(self.sizes)
        self.sampler = Sampler(self.model, self.config, self.catalog)
        objective = WithPolicyGradient(self.min_step.network, SampleLikelihood(self.model, self.config))
        rating = self.model.rating_names()
        moved = [weights for weights in self.model.trainable_params() if weights.name not in rating]
        self.min_step = GroupStep(objective, Adam(moved), MINIMISE, self.config.clip)

    def play(self, arrays: Examples, lr: float, max_lr: float) -> dict[str, np.ndarray]:
        """Q is asked before anything moves, so a Q that fails leaves the state as it was."""
        config, prompts = self.config, self._prompts(arrays)
        tokens, drawn = self.sampler(prompts)
        sentences = [self.catalog.sentence(row) for row in tokens.tolist()]
        quality = self.quality(sentences).reshape(2, -1, config.fairness_samples) / self.unit
        own, other = np.split(prompts["attributes"][:: config.fairness_samples], 2)
        reward = config.fairness_reg * rewards(quality, config.raise_share, self.leads(own, other))
        self.leads.learn(own, other, (quality[0] - quality[1]).mean(1))
        sampled = {DRAWN + name: drawn[name] for name in RECORDED}
        sampled["reward"] = reward.reshape(-1).astype(np.float32)
        table = self.model.attributes.table
        before = np.array(table.asnumpy())
        report = super().play(arrays | sampled, lr, max_lr)
        # Adam's step is linear in its rate, so stretching it gives the attributes a rate of their own.
        table.set_data(
            Tensor(before + (table.asnumpy() - before) * (config.attribute_lr / config.fairness_lr))
        )
        return report

    def _prompts(self, arrays: Examples) -> Examples:
        """2·M·N rows: M examples N times as they are, then the same, draws included, under a swap."""
        rng, swaps, samples = rng_of(arrays, 1), self.config.fairness_batch, self.config.fairness_samples
        rows = np.resize(rng.permutation(np.flatnonzero(arrays["present"])), swaps)
        own = arrays["shown_attributes"][rows]  # sometimes dropped, so that the missing case is made fair too
        other = swapped(own, self.sizes, rng)
        draws = rng.random((swaps * samples, self.config.seq_max_len), dtype=np.float32)
        repeated = np.tile(rows.repeat(samples), 2)
        return {
            "user": arrays["shown_user"][repeated],
            "item": arrays["shown_item"][repeated],
            "feature_word": arrays["feature_word"][repeated],
            "attributes": np.concatenate([own, other]).repeat(samples, 0),
            "draws": np.concatenate([draws, draws]),
        }


def swapped(attributes: np.ndarray, sizes: Sequence[int], rng: np.random.Generator) -> np.ndarray:
    """(M, A) values, with one attribute of each row set to another of its `sizes` real values."""
    rows, column = np.arange(len(attributes)), rng.integers(len(sizes), size=len(attributes))
    size, own = np.asarray(sizes)[column], attributes[rows, column]
    is_missing = own == size
    result = attributes.copy()
    result[rows, column] = (own + 1 + rng.integers(size - 1 + is_missing)) % size
    return result


def rewards(quality: np.ndarray, raise_share: float, leads: np.ndarray) -> np.ndarray:
    """(2, M, N) Q of N samples on each side of M swaps -> r, such that Σ r·∇log p climbs towards fairness.

    Where a gap is clear, its expectation is 2η·∇E[Q of the worse side] - 2(1 - η)·∇E[Q of the better],
    which at η = 1/2 is -∇|Δ|. Half of the direction is the swap's own, and half is `leads`, (M,) from -1
    to 1. A sample's baseline and direction are judged from the other samples: judged with the sample
    itself, luck would count as unfairness.
    """
    _, swaps, samples = quality.shape
    tie = 1e-9 * np.abs(quality).max()
    others = (quality.sum(2, keepdims=True) - quality) / (samples - 1)
    closing = (_sign(others[::-1] - others, tie) + np.stack([-leads, leads])[..., None]) / 2
    lifting = (2 * raise_share - 1) * _agreement(_sign(quality[0] - quality[1], tie))
    return (closing + lifting) * (quality - others) / (swaps * samples)


def _sign(values: np.ndarray, tie: float) -> np.ndarray:
    return np.sign(values) * (np.abs(values) > tie)


def _agreement(signs: np.ndarray) -> np.ndarray:
    """(M, N): the mean product of two other samples' signs. 1 for a clear gap; on average 0 for noise.

    Without this factor, η > 1/2 would go on lifting both sides after they have met.
    """
    others = signs.shape[1] - 1
    total, squares = (values.sum(1, keepdims=True) - values for values in (signs, signs**2))
    return (total**2 - squares) / (others * (others - 1)) if others > 1 else squares


class Leads:
    """A running ridge regression of a swap's gap on the values swapped: gap ≈ effect[own] - effect[other].

    A row's few samples cannot tell the sign of a small gap. Those of the last few batches together can.
    """

    def __init__(self, sizes: Sequence[int], sums: Sequence[Sequence[float]] = ()) -> None:
        *self.offsets, count = np.cumsum([0, *(size + 1 for size in sizes)])
        self.sums = np.array(sums) if sums else np.zeros((count, count + 1))  # XᵀX beside Xᵀy

    def __call__(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        """(M, A) values before and after the swaps -> (M,) from -1 to 1, positive where `own` leads."""
        effects = np.linalg.solve(self.sums[:, :-1] + RIDGE * np.eye(len(self.sums)), self.sums[:, -1])
        return np.clip(self._contrasts(own, other) @ effects / CLEAR_LEAD, -1, 1)

    def learn(self, own: np.ndarray, other: np.ndarray, gaps: np.ndarray) -> None:
        contrasts = self._contrasts(own, other)
        self.sums = KEPT_PER_STEP * self.sums + contrasts.T @ np.column_stack([contrasts, gaps])

    def _contrasts(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        one_hot = np.eye(len(self.sums))
        return (one_hot[own + self.offsets] - one_hot[other + self.offsets]).sum(1)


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
        """(B, T) tokens for PROMPT and "draws", and what `SampleLikelihood` needs to score them."""
        columns = [prompts[name] for name in (*PROMPT, "draws")]
        _, recorded = self.generator(*(Tensor.from_numpy(np.ascontiguousarray(column)) for column in columns))
        tokens, tone, scores, words, choices = (np.array(part.asnumpy()) for part in recorded)
        inputs = np.concatenate([np.full_like(tokens[:, :1], BOS), tokens[:, :-1]], 1)
        text = pack(inputs, tokens, (len(tokens),) * tokens.shape[1])
        return tokens, {name: prompts[name] for name in PROMPT} | text | {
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


class WithPolicyGradient(nn.Cell):
    """Adds -Σ reward × log p. It stands outside the objective, so propensity weights do not touch it."""

    def __init__(self, objective: nn.Cell, likelihood: SampleLikelihood) -> None:
        super().__init__(auto_prefix=False)
        self.objective, self.likelihood, self.reports = objective, likelihood, objective.reports

    def construct(self, batch: Tensors) -> tuple[Tensor, Tensors]:
        loss, report = self.objective(batch)
        drawn = {}
        for name in RECORDED:
            drawn[name] = batch[DRAWN + name]
        return loss - (batch["reward"] * self.likelihood(drawn)).sum(), report
