"""The adversary that removes attributes from the user and item embeddings that the text is written from."""

from typing import Any

import numpy as np
from mindspore import Parameter, Tensor, nn, ops

from fairtell.config import Config
from fairtell.data.batches import to_tensors
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples
from fairtell.debiasing.game import Game
from fairtell.debiasing.step import MAXIMISE, MINIMISE, Adam, GroupStep
from fairtell.fairness.attributes import Attribute
from fairtell.models.layers import INIT_RANGE, Rng, Tensors, TwoLayer, lookup, pick
from fairtell.models.recommender import Recommender

HIDDEN = 32
OWNERS_PER_STEP = 4096
DISCRIMINATOR_LR = 0.01
# Without it the discriminator learns each owner's group by heart, and fooling it writes the group in.
DISCRIMINATOR_DECAY = 0.03


def embeddings_of(model: Recommender, attribute: Attribute) -> Parameter:
    return model.backbone.users if attribute.side == "user" else model.backbone.items


def centre_groups(model: Recommender, attribute: Attribute, catalog: Catalog) -> None:
    """Move each group's mean embedding to the common one, which the adversary would take many steps to do."""
    table, groups = embeddings_of(model, attribute), attribute.catalog_groups(catalog)
    vectors = np.array(table.asnumpy())
    owners = vectors[:-1]
    common = owners.mean(0)
    for group in np.unique(groups):
        owners[groups == group] += common - owners[groups == group].mean(0)
    table.set_data(Tensor(vectors))


class Discriminator(nn.Cell):
    """Guesses one attribute from its owners' embeddings. Each group counts the same, whatever its size."""

    def __init__(self, table: Parameter, groups: np.ndarray, rng: Rng, key: str) -> None:
        super().__init__(auto_prefix=False)
        self.table, self.key = table, key
        _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        self.groups = Tensor(groups.astype(np.int32))
        self.shares = Tensor((1 / sizes[groups]).astype(np.float32))
        self.guess = TwoLayer(self.table.shape[1], HIDDEN, len(sizes), 0.0, rng)
        for part in ("hidden", "out"):
            layer = getattr(self.guess, part)
            layer.weight.name, layer.bias.name = f"{key}.{part}.weight", f"{key}.{part}.bias"

    def construct(self, batch: Tensors) -> tuple[Tensor, Tensor]:
        """The true groups' log-likelihood, and the guesses' cross-entropy with an even guess."""
        owners = batch[self.key]
        guesses = ops.log_softmax(self.guess((lookup(self.table, owners) / INIT_RANGE,), None), -1)
        shares = lookup(self.shares, owners)
        shares = shares / shares.sum()
        return (shares * pick(guesses, lookup(self.groups, owners))).sum(), -(shares * guesses.mean(1)).sum()


class Discriminators(nn.Cell):
    """The log-likelihood that they raise; and, reported beside it, the certainty that the model lowers."""

    reports = ("certainty",)

    def __init__(self, each: list[Discriminator]) -> None:
        super().__init__(auto_prefix=False)
        self.each = nn.CellList(each, auto_prefix=False)

    def owners(self, rng: Rng) -> Examples:
        """The rows of the embedding tables that this step looks at."""
        return {
            one.key: rng.permutation(one.groups.shape[0])[:OWNERS_PER_STEP].astype(np.int32)
            for one in self.each
        }

    def construct(self, batch: Tensors) -> tuple[Tensor, Tensors]:
        likelihood, certainty = 0.0, 0.0
        for one in self.each:
            own = one(batch)
            likelihood, certainty = likelihood + own[0], certainty + own[1]
        return likelihood, {"certainty": certainty}


class WithRemoval(nn.Cell):
    def __init__(self, objective: nn.Cell, discriminators: Discriminators, weight: float) -> None:
        super().__init__(auto_prefix=False)
        self.objective, self.discriminators, self.weight = objective, discriminators, weight
        self.reports = objective.reports

    def construct(self, batch: Tensors) -> tuple[Tensor, Tensors]:
        loss, report = self.objective(batch)
        return loss + self.weight * self.discriminators(batch)[1]["certainty"], report


class RemovalGame(Game):
    """The discriminators move first on each batch, and the min step works against them."""

    def __init__(
        self, model: Recommender, config: Config, catalog: Catalog, *rest: Any, attributes: list[Attribute]
    ) -> None:
        super().__init__(model, config, catalog, *rest)
        self.catalog, rng = catalog, np.random.default_rng([config.seed, 7])
        each = [
            Discriminator(embeddings_of(model, one), one.catalog_groups(catalog), rng, f"discriminator{at}")
            for at, one in enumerate(attributes)
        ]
        self.discriminators = Discriminators(each)
        self.guessing = [weights for one in each for weights in one.guess.trainable_params()]
        self.guess_step = GroupStep(self.discriminators, Adam(self.guessing, DISCRIMINATOR_DECAY), MAXIMISE)
        objective = WithRemoval(self.min_step.network, self.discriminators, config.removal_weight)
        self.min_step = GroupStep(objective, self.min_step.optimizer, MINIMISE, config.clip)

    def opponents(self) -> dict[str, Parameter]:
        return super().opponents() | {weights.name: weights for weights in self.guessing}

    def state(self) -> dict[str, Parameter]:
        return super().state() | self.guess_step.state("guess_step")

    def play(self, arrays: Examples, lr: float, max_lr: float) -> dict[str, np.ndarray]:
        owners = self.discriminators.owners(rng_of(arrays, 0))
        likelihood, _ = self.guess_step.take(DISCRIMINATOR_LR, to_tensors(owners))
        return super().play(arrays | owners, lr, max_lr) | {"discriminator_loss": -likelihood.asnumpy()}


def rng_of(arrays: Examples, use: int) -> Rng:
    """Seeded by the batch's dropout noise, and so by (seed, epoch, step): a resumed run draws the same."""
    return np.random.default_rng([use, *arrays["noise"].reshape(-1).tolist()])
