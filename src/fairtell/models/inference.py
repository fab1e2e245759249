"""Running a model over many rows, a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import RLock

import mindspore
import numpy as np
from mindspore import Tensor, nn, ops

from fairtell.config import Config
from fairtell.data.batches import Batch, Batches, packed_text, to_tensors
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples
from fairtell.data.packing import ABSENT, Widths, coarse
from fairtell.devices.runtime import before_running
from fairtell.models.recommender import Recommender

RATED_AT_ONCE = 1024
_RUNNING = RLock()  # MindSpore compiles and runs one graph at a time in a process

Graph = Callable[..., tuple[Tensor, Tensor]]
Rater = Callable[[Tensor, Tensor], Tensor]


def graph_inputs(examples: Examples, config: Config) -> list[np.ndarray]:
    """What `decoding.Generator` takes for these rows."""
    inputs = [examples[name] for name in ("user", "item", "feature_word", "attributes") if name in examples]
    if config.decoding == "sample":
        shape = (len(inputs[0]), config.seq_max_len)
        inputs.append(np.random.default_rng([config.seed, 5]).random(shape, dtype=np.float32))
    return inputs


def call(graph: Graph, inputs: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Ratings and tokens."""
    before_running()
    with _RUNNING:
        ratings, tokens = graph(*(Tensor.from_numpy(np.ascontiguousarray(column)) for column in inputs))
        return np.array(ratings.asnumpy()), np.array(tokens.asnumpy())


def call_rater(rater: Rater, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    before_running()
    with _RUNNING:
        return np.array(rater(Tensor.from_numpy(users), Tensor.from_numpy(items)).asnumpy())


@contextmanager
def uncompiled() -> Iterator[None]:
    """Cells run an operator at a time. For a single batch, that is quicker than compiling them."""
    with _RUNNING:
        mode = mindspore.get_context("mode")
        mindspore.set_context(mode=mindspore.PYNATIVE_MODE)
        try:
            yield
        finally:
            mindspore.set_context(mode=mode)


def in_batches(rows: np.ndarray, size: int) -> np.ndarray:
    """(batches, size). The last wraps round, so that a graph of one shape serves."""
    return np.resize(rows, (-(-len(rows) // size), size))


def generate(graph: Graph, inputs: Sequence[np.ndarray], batch_size: int) -> tuple[np.ndarray, np.ndarray]:
    """`call` in batches."""
    count, batches = len(inputs[0]), in_batches(np.arange(len(inputs[0])), batch_size)
    parts = (call(graph, [column[rows] for column in inputs]) for rows in batches)
    ratings, tokens = zip(*parts, strict=True)
    return np.concatenate(ratings)[:count], np.concatenate(tokens)[:count]


class Ratings(nn.Cell):
    """A model's clipped ratings alone. It compiles in a moment, where a `Generator` takes seconds."""

    def __init__(self, model: Recommender, catalog: Catalog) -> None:
        super().__init__(auto_prefix=False)
        self.model, self.scale = model, (catalog.rating_low, catalog.rating_high)

    def construct(self, user: Tensor, item: Tensor) -> Tensor:
        return self.model.rate(self.model.rating_pair(user, item), None)

    def of(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        batches = (in_batches(ids, RATED_AT_ONCE).astype(np.int32) for ids in (users, items))
        rated = [self(Tensor(user), Tensor(item)).asnumpy() for user, item in zip(*batches, strict=True)]
        return np.array(rated, np.float32).reshape(-1)[: len(users)].clip(*self.scale)


class HeldOutLosses(nn.Cell):
    """(B,) ratings and (B,) sentence log-losses as in use: no dropout, the tone from the rating."""

    def __init__(self, model: Recommender, widths: Widths, own_tone: bool = False) -> None:
        super().__init__(auto_prefix=False)
        self.model, self.widths, self.own_tone = model, widths, own_tone

    def construct(self, batch: Batch) -> tuple[Tensor, Tensor]:
        model = self.model
        rating = model.rate(model.rating_pair(batch["user"], batch["item"]), None)
        if not model.writes:
            return rating, ops.zeros_like(rating)
        attributes = batch["attributes"] if model.has_attributes else None
        tone = batch["tone"] if self.own_tone else model.tone(rating)
        prompt = model.prompt(batch["user"], batch["item"], batch["feature_word"], tone, attributes, None)
        return rating, model.backbone.token_losses(prompt, packed_text(batch, None), self.widths)[0].sum(1)


class HeldOut:
    """A model's losses on a fixed set of rows. With `own_tone`, the rows' tones are not predicted."""

    def __init__(
        self, model: Recommender, examples: Examples, catalog: Catalog, config: Config, own_tone: bool = False
    ) -> None:
        self.batches = Batches(examples, catalog, config)
        self.batches.widths = coarse(self.batches.widths)
        self.cell = HeldOutLosses(model, self.batches.widths, own_tone)

    @property
    def lengths(self) -> np.ndarray:
        return self.batches.lengths

    def __call__(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's unclipped rating, and its sentence's negative log-likelihood."""
        ratings, text = np.zeros((2, len(self.lengths)))
        for batch in self.batches.epoch():
            real = batch["number"] != ABSENT
            for result, values in zip((ratings, text), self.cell(to_tensors(batch)), strict=True):
                result[batch["number"][real]] = values.asnumpy()[real]
        return ratings, text


def perplexity(text_losses: np.ndarray, lengths: np.ndarray) -> float:
    return float(np.exp(min(text_losses.sum() / lengths.sum(), 700)))
