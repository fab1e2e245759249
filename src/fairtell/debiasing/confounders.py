"""USER's latent confounders, and the heads that make them explain what was observed."""

from mindspore import Tensor, nn

from fairtell.config import Config
from fairtell.data.batches import Batch
from fairtell.data.catalog import Catalog
from fairtell.models.backbones.base import Blueprint
from fairtell.models.layers import Rng, Tensors, TwoLayer
from fairtell.models.recommender import Recommender


def _network(config: Config, inputs: int, outputs: int, rng: Rng) -> TwoLayer:
    return TwoLayer(inputs, config.hidden_size, outputs, config.dropout_prob, rng)


class ItemConfounder(nn.Cell):
    """z = g(u, i), with a head that predicts the item from [e_u, z]. This is z1, and again z2."""

    def __init__(self, config: Config, catalog: Catalog, rng: Rng) -> None:
        super().__init__()
        self.g = _network(config, 2 * config.id_width, config.id_width, rng)
        self.head = _network(config, 2 * config.id_width, len(catalog.items), rng)

    def construct(self, pair: Tensors, noise: Tensor | None) -> Tensor:
        return self.g((pair["user"], pair["item"]), noise)

    def head_inputs(self, pair: Tensors, noise: Tensor | None) -> tuple[Tensor, ...]:
        return pair["user"], self.construct(pair, noise)

    def losses(self, pair: Tensors, batch: Batch, noise: Tensor | None) -> Tensor:
        return self.head.losses(self.head_inputs(pair, noise), batch["item"], noise)


class FeatureConfounder(nn.Cell):
    """z3 = g(u, i, f), with a head that predicts the feature from [e_u, e_i, z3]."""

    def __init__(self, config: Config, catalog: Catalog, rng: Rng) -> None:
        super().__init__()
        over_words = config.feature_head == "vocabulary"
        self.target = "feature_word" if over_words else "feature"
        self.g = _network(config, 2 * config.id_width + config.emsize, config.id_width, rng)
        classes = len(catalog.words if over_words else catalog.features)
        self.head = _network(config, 3 * config.id_width, classes, rng)

    def construct(self, prompt: Tensors, noise: Tensor | None) -> Tensor:
        return self.g((prompt["user"], prompt["item"], prompt["feature_vector"]), noise)

    def head_inputs(self, prompt: Tensors, noise: Tensor | None) -> tuple[Tensor, ...]:
        return prompt["user"], prompt["item"], self.construct(prompt, noise)

    def losses(self, prompt: Tensors, batch: Batch, noise: Tensor | None) -> Tensor:
        return self.head.losses(self.head_inputs(prompt, noise), batch[self.target], noise)


class ConfoundedRecommender(Recommender):
    """z1 joins the rating; z2 and z3 join the text."""

    def add_latents(self, plan: Blueprint, rng: Rng) -> None:
        if plan.catalog.rated:
            self.z1 = ItemConfounder(plan.config, plan.catalog, rng)
        if self.writes:
            self.z2 = ItemConfounder(plan.config, plan.catalog, rng)
            self.z3 = FeatureConfounder(plan.config, plan.catalog, rng)

    def rating_context(self, pair: Tensors, noise: Tensor | None) -> tuple[Tensor, ...]:
        return (self.z1(pair, noise),)

    def text_context(self, prompt: Tensors, noise: Tensor | None) -> tuple[Tensor, ...]:
        return self.z2(prompt, noise), self.z3(prompt, noise)


def make_model(config: Config, catalog: Catalog) -> Recommender:
    if config.has_confounders:
        return ConfoundedRecommender(config, catalog, config.id_width)
    return Recommender(config, catalog)
