"""The adversary that removes attributes from the user and item embeddings that the text is written from."""

from collections.abc import Sequence

import numpy as np
from mindspore import Parameter, Tensor, nn, ops

from fairtell.config import Config
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples
from fairtell.fairness.attributes import Attribute
from fairtell.models.layers import INIT_RANGE, Rng, Tensors, TwoLayer, lookup, pick
from fairtell.models.recommender import Recommender

HIDDEN = 32
OWNERS_PER_STEP = 4096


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

    def __init__(
        self, model: Recommender, attribute: Attribute, catalog: Catalog, rng: Rng, key: str
    ) -> None:
        super().__init__(auto_prefix=False)
        self.table, self.key = embeddings_of(model, attribute), key
        _, groups, sizes = np.unique(
            attribute.catalog_groups(catalog), return_inverse=True, return_counts=True
        )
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

    def __init__(
        self, model: Recommender, attributes: Sequence[Attribute], catalog: Catalog, config: Config
    ) -> None:
        super().__init__(auto_prefix=False)
        rng = np.random.default_rng([config.seed, 7])
        self.each = nn.CellList(
            [
                Discriminator(model, attribute, catalog, rng, f"discriminator{at}")
                for at, attribute in enumerate(attributes)
            ],
            auto_prefix=False,
        )

    def own_weights(self) -> list[Parameter]:
        return [weights for one in self.each for weights in one.guess.trainable_params()]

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
