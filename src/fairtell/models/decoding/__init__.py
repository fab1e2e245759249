"""From ids to a rating and a whole sentence, in one graph."""

from mindspore import Tensor, nn, ops
from mindspore.train.mind_ir_pb2 import ModelProto

from fairtell.config import Config
from fairtell.data.catalog import EOS, Catalog
from fairtell.models.decoding.rules import Stepper
from fairtell.models.decoding.searches import SEARCHES
from fairtell.models.layers import lookup, row_numbers
from fairtell.models.recommender import Recommender

INPUT_NAMES = ("user", "item", "feature", "attributes")


class Generator(nn.Cell):
    """(user, item, feature_word[, attributes][, draws]) -> (rating, tokens).

    `user` and `item` are (B,). The other inputs may have fewer rows, M: then all B pairs are rated,
    and the first M are explained, which lets a caller rank a catalogue cheaply. `attributes` (M, A)
    is for a model that reads them, and `draws` (M, seq_max_len) is for sampling.
    """

    def __init__(self, model: Recommender, config: Config, catalog: Catalog) -> None:
        super().__init__(auto_prefix=False)
        self.model = model
        self.samples = config.decoding == "sample"
        self.low, self.high = catalog.rating_low, catalog.rating_high
        if model.writes:
            self.search = SEARCHES[config.decoding](Stepper(model.backbone, config, catalog), config)

    def construct(
        self, user: Tensor, item: Tensor, feature_word: Tensor, *extras: Tensor
    ) -> tuple[Tensor, Tensor]:
        model = self.model
        rows = row_numbers(feature_word)
        rating = model.rate(model.rating_pair(user, item), None)
        clipped = ops.minimum(ops.maximum(rating, self.low), self.high)
        if not model.writes:
            return clipped, ops.zeros_like(feature_word).reshape(-1, 1) + EOS
        attributes = extras[0] if model.has_attributes else None
        tone = model.tone(lookup(rating, rows))
        prompt = model.prompt(lookup(user, rows), lookup(item, rows), feature_word, tone, attributes, None)
        return clipped, self.search(prompt, extras[-1] if self.samples else None)


def name_inputs(mindir: ModelProto) -> None:
    """Other runtimes address inputs by name, and MindSpore's own names differ from one export to the next."""
    names = {given.name: name for given, name in zip(mindir.graph.input, INPUT_NAMES, strict=False)}
    for given in mindir.graph.input:
        given.name = names[given.name]
    for node in mindir.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
