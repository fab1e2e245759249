"""Batches, through `mindspore.dataset`. All randomness is a function of (seed, epoch, step).

A batch is a dict, since graph mode traces no other record. Its parts are (B,) unless a shape is given.

The example
    user, item, feature     positions in the catalog; feature_word is the feature's place in the vocabulary
    rating, tone            the tone is 0 for a critical sentence and 1 for any other
    attributes              (B, A), for a model that reads them
    number, present         the example's row in its table; present is 0 on a filler row
Its sentence, packed into P slots as in `data.packing`
    inputs, targets         (P,) word ids
    row, position           (P,) where each slot belongs
    slot, mask              (B, T) each word's slot, and 1 where there is a word
For USER's weights
    item_propensity, feature_propensity     p̂(i|u) and p̂(f|u,i)
    user_count, item_count                  training reviews: |I_u|, and the same for the item
    share                                   1 / the review's examples, so that its rating counts once
Drawn anew at each training step
    noise, word_noise       (B, 3) and (P,): which dropout masks to use
    shown_user, shown_item, shown_feature, shown_attributes    what the text is written from, some dropped
    uniform_user, uniform_item        a pair drawn uniformly, for the doubly robust estimator
    imputed_rating, uniform_rating    with --imputation fixed, its ratings of both pairs
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from mindspore import Tensor, mutable
from mindspore.dataset import GeneratorDataset

from fairtell.config import Config
from fairtell.data.catalog import PAD, UNK, Catalog
from fairtell.data.encoding import Examples, select
from fairtell.data.packing import (
    ABSENT,
    Widths,
    dealt_batches,
    pack,
    packed_widths,
    shuffled_batches,
    shuffled_widths,
    target_counts,
)
from fairtell.devices.cluster import cluster

Batch = Mapping[str, Any]
Imputer = Callable[[np.ndarray, np.ndarray], np.ndarray]  # users and items to ratings

MASK_POOL = 2048  # dropout masks that noise chooses among
NOISE_DRAWS = 3  # dropout masks per example: for the model, the treatment heads and the propensities
FEATURE_DROPOUT_RATIO = 0.1  # of --id_dropout: teaches the copy token to carry a feature never seen
ATTRIBUTE_DROPOUT = 0.15  # teaches the answer for a request that gives no attribute


def to_tensors(arrays: Examples) -> dict[str, Any]:
    # Without `mutable`, graph mode takes a dict for a constant and compiles again for every batch.
    return mutable({name: Tensor.from_numpy(np.ascontiguousarray(array)) for name, array in arrays.items()})


def pack_sentences(
    tokens: np.ndarray, feature_word: np.ndarray, catalog: Catalog, widths: Widths
) -> Examples:
    """Pack rows of <bos>, words, <eos>. In the targets, the copy token stands for the feature."""
    targets = tokens[:, 1:]
    if catalog.copy_id is not None:
        targets = np.where(targets == feature_word[:, None], catalog.copy_id, targets).astype(np.int32)
    return pack(tokens[:, :-1], targets, widths)


def packed_text(batch: Batch, noise: Tensor | None) -> dict[str, Any]:
    """A batch's sentences, as a backbone reads them."""
    return {
        "row": batch["row"],
        "position": batch["position"],
        "slot": batch["slot"],
        "inputs": batch["inputs"],
        "targets": batch["targets"],
        "mask": batch["mask"],
        "noise": noise,
    }


class Batches:
    """Examples as they are, in batches of one shape. A filler row has "present" 0."""

    def __init__(self, examples: Examples, catalog: Catalog, config: Config, packed: bool = True) -> None:
        self.examples, self.catalog, self.config, self.packed = examples, catalog, config, packed
        self.lengths = target_counts(examples["tokens"])
        self.steps = -(-len(self.lengths) // config.batch_size)
        self.widths = self.whole_widths = (packed_widths if packed else shuffled_widths)(
            self.lengths, config.batch_size
        )

    def plan(self, epoch: int) -> np.ndarray:
        """(steps, batch_size) example numbers."""
        rng = np.random.default_rng([self.config.seed, 3, epoch])
        if self.packed:
            return dealt_batches(self.lengths, self.config.batch_size, rng)
        return shuffled_batches(self.lengths, self.whole_widths, rng)

    def rows(self, numbers: np.ndarray) -> Examples:
        batch = select(self.examples, numbers)
        batch["number"] = numbers.astype(np.int32)
        batch["present"] = (numbers != ABSENT).astype(np.float32)
        batch["tokens"][numbers == ABSENT, 1:] = PAD
        return batch

    def collate(self, numbers: np.ndarray, epoch: int, step: int) -> Examples:
        batch = self.rows(numbers)
        return batch | pack_sentences(batch.pop("tokens"), batch["feature_word"], self.catalog, self.widths)

    def epoch(self, epoch: int = 0, first_step: int = 0) -> Iterator[Examples]:
        plan = self.plan(epoch)
        names = list(self.collate(plan[0], epoch, 0))

        def source() -> Iterator[tuple[np.ndarray, ...]]:
            for step in range(first_step, self.steps):
                yield tuple(self.collate(plan[step], epoch, step).values())

        dataset = GeneratorDataset(source, names, shuffle=False, python_multiprocessing=False)
        return dataset.create_dict_iterator(num_epochs=1, output_numpy=True)


class TrainingBatches(Batches):
    """Adds what is random in a step: dropout noise, dropped ids and the doubly robust draws."""

    def __init__(
        self, examples: Examples, catalog: Catalog, config: Config, imputer: Imputer | None = None
    ) -> None:
        super().__init__(examples, catalog, config, config.pack_batches)
        self.imputer = imputer
        workers = cluster()
        self.shard = slice(workers.rank, None, workers.size)
        self.widths = tuple(-(-width // workers.size) for width in self.widths)

    def collate(self, numbers: np.ndarray, epoch: int, step: int) -> Examples:
        rng = np.random.default_rng([self.config.seed, 4, epoch, step])
        batch = self.rows(numbers)
        size = len(numbers)
        batch["noise"] = rng.integers(MASK_POOL, size=(size, NOISE_DRAWS), dtype=np.int32)
        batch["word_noise"] = rng.integers(MASK_POOL, size=batch["tokens"].shape, dtype=np.int32)
        self._drop_ids(batch, rng)
        if self.config.estimator_name == "dr":
            self._impute(batch, rng)
        batch = select(batch, self.shard)  # after the draws, so that any number of workers see the same
        text = pack_sentences(batch.pop("tokens"), batch["shown_feature"], self.catalog, self.widths)
        return batch | text | {"word_noise": batch["word_noise"][text["row"], text["position"]]}

    def _drop_ids(self, batch: Examples, rng: np.random.Generator) -> None:
        """The text is written from the "shown" ids; ratings and propensities keep the true ones."""
        catalog, share = self.catalog, self.config.id_dropout

        def dropped(ids: np.ndarray, chance: float, unknown: int | np.ndarray) -> np.ndarray:
            return np.where(rng.random(ids.shape) < chance, unknown, ids).astype(np.int32)

        batch["shown_user"] = dropped(batch["user"], share, len(catalog.users))
        batch["shown_item"] = dropped(batch["item"], share, len(catalog.items))
        feature = batch["feature_word"]
        batch["shown_feature"] = dropped(feature, FEATURE_DROPOUT_RATIO * share * self.config.copy_token, UNK)
        is_feature = batch["tokens"] == feature[:, None]
        batch["tokens"] = np.where(is_feature, batch["shown_feature"][:, None], batch["tokens"])
        if catalog.attributes:
            missing = np.array([len(values) for values in catalog.attributes.values()])
            batch["shown_attributes"] = dropped(batch["attributes"], ATTRIBUTE_DROPOUT, missing)

    def _impute(self, batch: Examples, rng: np.random.Generator) -> None:
        size = len(batch["user"])
        batch["uniform_user"] = rng.integers(len(self.catalog.users), size=size, dtype=np.int32)
        batch["uniform_item"] = rng.integers(len(self.catalog.items), size=size, dtype=np.int32)
        if self.imputer is not None:
            batch["imputed_rating"] = self.imputer(batch["user"], batch["item"])
            batch["uniform_rating"] = self.imputer(batch["uniform_user"], batch["uniform_item"])
