"""Softmax matrix factorisation for the initial propensities. The release loads these but ships no trainer."""

import numpy as np
from mindspore import Tensor, nn

from fairtell.config import Config
from fairtell.models.layers import Rng, cross_entropy, lookup, parameter, uniform, with_bias

BATCH = 512
LEARNING_RATE = 0.01
MOST_EPOCHS = 20
HELD_OUT_SHARE = 0.1


class SoftmaxFactors(nn.Cell):
    """p(target | ids) = softmax(E · Σ e_id + b), starting from plain popularity."""

    def __init__(self, sources: int, popular: np.ndarray, width: int, rng: Rng) -> None:
        super().__init__()
        self.sources = uniform(rng, sources, width)
        self.targets = uniform(rng, len(popular), width)
        self.bias = parameter(np.log(popular), trainable=False)

    def construct(self, given: Tensor, target: Tensor) -> Tensor:
        """(B, ids), (B,) -> (B,) negative log-probabilities."""
        query, table = with_bias(lookup(self.sources, given).sum(1), self.targets, self.bias)
        return cross_entropy(query, table, target)


class MeanLoss(nn.Cell):
    def __init__(self, factors: SoftmaxFactors) -> None:
        super().__init__(auto_prefix=False)
        self.factors = factors

    def construct(self, given: Tensor, target: Tensor, mass: Tensor) -> Tensor:
        return (self.factors(given, target) * mass).sum() / mass.sum()


def fit_softmax(
    given: list[np.ndarray],
    target: np.ndarray,
    mass: np.ndarray,
    reviews: np.ndarray,
    popular: np.ndarray,
    config: Config,
) -> np.ndarray:
    """Each row's probability of its target, from the epoch that best predicts held-out training reviews."""
    rng = np.random.default_rng([config.seed, 2])
    offsets = np.cumsum([0, *(ids.max() + 1 for ids in given)])
    sources = (np.stack(given, 1) + offsets[:-1]).astype(np.int32)
    factors = SoftmaxFactors(int(offsets[-1]), popular, config.emsize_mf, rng)
    step = nn.TrainOneStepCell(MeanLoss(factors), nn.Adam(factors.trainable_params(), LEARNING_RATE))
    distinct = rng.permutation(np.unique(reviews))
    held_out = np.isin(reviews, distinct[: max(1, int(HELD_OUT_SHARE * len(distinct)))])

    def in_batches(rows: np.ndarray) -> np.ndarray:
        return np.resize(rows, (-(-len(rows) // BATCH), BATCH))  # the last batch wraps round

    best_loss, best = np.inf, popular[target]
    for _ in range(MOST_EPOCHS):
        batches = in_batches(np.arange(len(target)))
        losses = np.concatenate([factors(Tensor(sources[b]), Tensor(target[b])).asnumpy() for b in batches])
        losses = losses[: len(target)]
        loss = np.average(losses[held_out], weights=mass[held_out])
        if loss >= best_loss:
            break
        best_loss, best = loss, np.exp(-losses)
        for rows in in_batches(rng.permutation(np.flatnonzero(~held_out))):
            step(Tensor(sources[rows]), Tensor(target[rows]), Tensor(mass[rows].astype(np.float32)))
    return best
