"""USER's latent confounders, and the heads that make them explain what was observed."""

from mindspore import Tensor, nn, ops

from fairtell.config import Config
from fairtell.data.batches import NOISE_DRAWS
from fairtell.data.catalog import Catalog
from fairtell.models.backbones.base import Blueprint
from fairtell.models.layers import Rng, Tensors, TwoLayer, in_order
from fairtell.models.recommender import Recommender

by_use = ops.Split(0, NOISE_DRAWS)


class Confounder(nn.Cell):
    """z = g(`causes`), with a head that predicts the last cause, one of `classes`, from the others and z."""

    def __init__(self, config: Config, causes: tuple[str, ...], classes: int, rng: Rng) -> None:
        super().__init__()
        self.causes, ids = causes, config.id_width
        inputs = sum(config.emsize if name == "topic" else ids for name in causes)
        self.g = TwoLayer(inputs, config.hidden_size, ids, config.dropout_prob, rng)
        self.head = TwoLayer(len(causes) * ids, config.hidden_size, classes, config.dropout_prob, rng)

    def construct(self, vectors: Tensors) -> Tensor:
        return self.g(in_order(vectors, self.causes), None)

    def drawn(self, vectors: Tensors, observed: Tensor, noise: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """In training: z for the model, the head's (B,) cross-entropies, and z for the propensities.

        As in the release, dropout is drawn again for each of these uses: `noise` is (3·B,).
        """
        causes = in_order(vectors, self.causes)
        z = self.g.drawn(causes, noise, NOISE_DRAWS)
        return z[0], self.head.losses(causes[:-1] + (z[1],), observed, by_use(noise)[1]), z[2]


class ConfoundedRecommender(Recommender):
    """z1 = g(u, i) joins the rating; z2 = g(u, i) and z3 = g(u, i, f) join the text."""

    def add_latents(self, plan: Blueprint, rng: Rng) -> None:
        config, catalog = plan.config, plan.catalog
        if catalog.rated:
            self.z1 = Confounder(config, ("user", "item"), len(catalog.items), rng)
        if self.writes:
            features = catalog.words if config.feature_head == "vocabulary" else catalog.features
            self.z2 = Confounder(config, ("user", "item"), len(catalog.items), rng)
            self.z3 = Confounder(config, ("user", "item", "topic"), len(features), rng)

    def rating_context(self, pair: Tensors) -> tuple[Tensor, ...]:
        return (self.z1(pair),)

    def text_context(self, subject: Tensors) -> tuple[Tensor, ...]:
        return self.z2(subject), self.z3(subject)


def make_model(config: Config, catalog: Catalog) -> Recommender:
    if config.has_confounders:
        return ConfoundedRecommender(config, catalog, config.id_width)
    return Recommender(config, catalog)
