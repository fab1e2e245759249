"""How the cells fit together: a rater, a backbone that writes, and the protected attributes."""

import numpy as np
from mindspore import Parameter, Tensor, float32, int32, nn, ops

from fairtell.config import Config
from fairtell.data.catalog import Catalog
from fairtell.models.backbones import RATING_MODELS, backbone_class
from fairtell.models.backbones.base import Blueprint
from fairtell.models.layers import Rng, Tensors, lookup, parameter
from fairtell.models.raters import biased_rating


class AttributeEmbedding(nn.Cell):
    """A vector for each value of each protected attribute, and one for a missing value."""

    def __init__(self, catalog: Catalog, width: int, rng: Rng) -> None:
        super().__init__()
        sizes = [len(values) + 1 for values in catalog.attributes.values()]
        self.width = width * len(sizes)
        self.offsets = Tensor(np.cumsum([0, *sizes[:-1]]).astype(np.int32).reshape(1, -1))
        self.table = parameter(rng.standard_normal((sum(sizes), width)))

    def construct(self, values: Tensor) -> Tensor:
        return lookup(self.table, values + self.offsets).reshape(-1, self.width)  # (B, A) -> (B, A·D)


class Recommender(nn.Cell):
    """`latent` is the width of each extra vector of a subclass: one to the rating, two to the text."""

    def __init__(self, config: Config, catalog: Catalog, latent: int = 0) -> None:
        super().__init__()
        # A generator for each part, so that the embeddings start alike with and without the others.
        text_rng, rating_rng, latent_rng, attribute_rng = np.random.default_rng(config.seed).spawn(4)
        self.writes = config.model not in RATING_MODELS and bool(catalog.features)
        self.has_attributes = self.writes and bool(catalog.attributes)
        plan = Blueprint(config, catalog, latent, 2 * latent + config.id_width * len(catalog.attributes))
        self.rates_apart = catalog.rated and (not self.writes or config.rating_head == "biased")
        if self.writes:
            self.backbone = backbone_class(config.model)(plan, text_rng)
        if self.rates_apart:
            self.rater = RATING_MODELS.get(config.model, biased_rating)(plan, rating_rng)
        self.rates = catalog.rated and (self.rates_apart or self.backbone.rates)
        self.add_latents(plan, latent_rng)
        if self.has_attributes:
            self.attributes = AttributeEmbedding(catalog, config.id_width, attribute_rng)
        self.rating_mean, self.positive_from = catalog.rating_mean, catalog.positive_from
        for name, weights in self.parameters_and_names():
            weights.name = name

    def add_latents(self, plan: Blueprint, rng: Rng) -> None:
        """Build the cells behind `rating_context` and `text_context`."""

    def rating_context(self, pair: Tensors) -> tuple[Tensor, ...]:
        return ()

    def text_context(self, subject: Tensors) -> tuple[Tensor, ...]:
        return ()

    def named_weights(self) -> dict[str, Parameter]:
        return dict(self.parameters_and_names())

    def rating_names(self) -> set[str]:
        """The weights that the rating depends on and the text, its tone aside, does not."""
        return {
            name for name in self.named_weights() if self.rates_apart and name.startswith(("rater.", "z1."))
        }

    def rating_pair(self, user: Tensor, item: Tensor) -> Tensors:
        if self.rates_apart:
            return self.rater.pair(user, item)
        if self.writes:
            return self.backbone.pair(user, item)
        return {"user": ops.cast(user, float32).reshape(-1, 1)}  # a model of orders has no weights

    def rate(self, pair: Tensors, noise: Tensor | None, context: tuple[Tensor, ...] | None = None) -> Tensor:
        """(B,) ratings. A model that predicts none gives the catalog's mean. Training draws the `context`."""
        if not self.rates:
            return pair["user"][:, 0] * 0.0 + self.rating_mean
        if context is None:
            context = self.rating_context(pair)
        if self.rates_apart:
            return self.rater.rate(pair, context, noise)
        return self.backbone.rate(pair, context, noise)

    def tone(self, rating: Tensor) -> Tensor:
        return (ops.stop_gradient(rating) >= self.positive_from).astype(int32)

    def subject(self, user: Tensor, item: Tensor, feature_word: Tensor) -> Tensors:
        """The backbone's `pair`, with the feature. Ids are (B,)."""
        subject = self.backbone.pair(user, item)
        subject["feature_word"] = feature_word
        subject["topic"] = lookup(self.backbone.words.embedding, feature_word)
        return subject

    def prompt(
        self,
        user: Tensor,
        item: Tensor,
        feature_word: Tensor,
        tone: Tensor,
        attributes: Tensor | None,
        context: tuple[Tensor, ...] | None,
    ) -> Tensors:
        """All that the backbone writes from. `attributes` is (B, A). Training draws the `context`."""
        return self.prompt_on(self.subject(user, item, feature_word), tone, attributes, context)

    def prompt_on(
        self, subject: Tensors, tone: Tensor, attributes: Tensor | None, context: tuple[Tensor, ...] | None
    ) -> Tensors:
        if context is None:
            context = self.text_context(subject)
        if self.has_attributes:
            context += (self.attributes(attributes),)
        # Not `update`, which counts as a side effect, and makes the graph copy the word embeddings.
        subject["tone"] = tone
        subject["context"] = context
        subject["conditions"] = self.backbone.steering(tone, context)
        return subject
