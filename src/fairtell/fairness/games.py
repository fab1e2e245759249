"""The training game with COFFEE's players: the discriminators, and in fine-tuning the policy gradient."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mindspore import Parameter, Tensor, nn

from fairtell.config import Config
from fairtell.data.batches import to_tensors
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples
from fairtell.data.packing import Widths
from fairtell.debiasing.game import Game
from fairtell.debiasing.step import MAXIMISE, MINIMISE, Adam, GroupStep
from fairtell.debiasing.weights import Weights
from fairtell.fairness.attributes import Attribute
from fairtell.fairness.policy import RECORDED, SampleLikelihood, Sampler
from fairtell.fairness.quality import Quality
from fairtell.fairness.removal import Discriminators
from fairtell.fairness.rewards import Leads, rewards, swapped
from fairtell.models.layers import Rng, Tensors
from fairtell.models.recommender import Recommender

DISCRIMINATOR_LR = 0.01
# Without it the discriminator learns each owner's group by heart, and fooling it writes the group in.
DISCRIMINATOR_DECAY = 0.03
DRAWN = "drawn_"  # marks the sampled sentences' columns in a batch


class WithRemoval(nn.Cell):
    def __init__(self, objective: nn.Cell, discriminators: Discriminators, weight: float) -> None:
        super().__init__(auto_prefix=False)
        self.objective, self.discriminators, self.weight = objective, discriminators, weight
        self.reports = objective.reports

    def construct(self, batch: Tensors) -> tuple[Tensor, Tensors]:
        loss, report = self.objective(batch)
        return loss + self.weight * self.discriminators(batch)[1]["certainty"], report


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


class RemovalGame(Game):
    """The discriminators move first on each batch, and the min step works against them."""

    def __init__(
        self,
        model: Recommender,
        config: Config,
        catalog: Catalog,
        weights: Weights,
        widths: Widths,
        attributes: Sequence[Attribute],
    ) -> None:
        super().__init__(model, config, catalog, weights, widths)
        self.catalog = catalog
        self.discriminators = Discriminators(model, attributes, catalog, config)
        optimizer = Adam(self.discriminators.own_weights(), DISCRIMINATOR_DECAY)
        self.guess_step = GroupStep(self.discriminators, optimizer, MAXIMISE)
        objective = WithRemoval(self.min_step.network, self.discriminators, config.removal_weight)
        self.min_step = GroupStep(objective, self.min_step.optimizer, MINIMISE, config.clip)

    def opponents(self) -> dict[str, Parameter]:
        return super().opponents() | {weights.name: weights for weights in self.discriminators.own_weights()}

    def state(self) -> dict[str, Parameter]:
        return super().state() | self.guess_step.state("guess_step")

    def play(self, arrays: Examples, lr: float, max_lr: float) -> dict[str, np.ndarray]:
        owners = self.discriminators.owners(_rng_of(arrays, 0))
        likelihood, _ = self.guess_step.take(DISCRIMINATOR_LR, to_tensors(owners))
        return super().play(arrays | owners, lr, max_lr) | {"discriminator_loss": -likelihood.asnumpy()}


class FineTuningGame(RemovalGame):
    """Lowers λ|Δ| beside the generation loss. `unit` is the spread of Q, in which Δ is counted."""

    def __init__(self, *players: Any, attributes: Sequence[Attribute], quality: Quality, unit: float) -> None:
        super().__init__(*players, attributes=attributes)  # type: ignore[misc]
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
        rng, swaps, samples = _rng_of(arrays, 1), self.config.fairness_batch, self.config.fairness_samples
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


def _rng_of(arrays: Examples, use: int) -> Rng:
    """Seeded by the batch's dropout noise, and so by (seed, epoch, step): a resumed run draws the same."""
    return np.random.default_rng([use, *arrays["noise"].reshape(-1).tolist()])
