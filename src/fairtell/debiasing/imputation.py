"""The doubly robust estimator's imputation, learnt jointly with the rater (Wang et al., ICML 2019)."""

import numpy as np
from mindspore import Tensor, nn, ops

from fairtell.config import Config
from fairtell.data.batches import Batch
from fairtell.data.catalog import Catalog
from fairtell.debiasing.estimators import mean
from fairtell.models.layers import Tensors, lookup, parameter

WIDTH = 8
START_SPREAD = 0.03


class Imputation(nn.Cell):
    """g(u, i): how far the true rating lies above the predicted one, in units of the ratings' spread."""

    def __init__(self, config: Config, catalog: Catalog) -> None:
        super().__init__()
        rng = np.random.default_rng([config.seed, 7])
        # A row is a bias and then factors.
        self.user, self.item = (
            parameter(np.c_[np.zeros(len(ids)), rng.normal(0, START_SPREAD, (len(ids), WIDTH))])
            for ids in (catalog.users, catalog.items)
        )
        self.update_parameters_name("imputation.")
        self.spread = catalog.rating_spread

    def construct(self, user: Tensor, item: Tensor) -> Tensor:
        p, q = lookup(self.user, user), lookup(self.item, item)
        return p[:, 0] + q[:, 0] + (p[:, 1:] * q[:, 1:]).sum(1)

    def rating(self, predicted: Tensor, user: Tensor, item: Tensor) -> Tensor:
        """The rating to learn from in place of one that nobody gave."""
        return ops.stop_gradient(predicted + self.spread * self.construct(user, item))


class ImputationObjective(nn.Cell):
    """Σ w·(g - residual)² / Σ w and a ridge, with the rater's residuals and the weights held fixed."""

    reports = ("imputation_loss",)

    def __init__(self, config: Config, imputation: Imputation, total: nn.Cell) -> None:
        super().__init__(auto_prefix=False)
        self.imputation, self.total, self.ridge = imputation, total, config.imputation_reg

    def construct(self, batch: Batch, residual: Tensor, weights: Tensor) -> tuple[Tensor, Tensors]:
        g, share = self.imputation, batch["present"] * batch["share"]
        missed = g(batch["user"], batch["item"]) - residual / g.spread
        loss = mean(ops.square(missed), share * weights, self.total)
        of_user = ops.square(lookup(g.user, batch["user"])).sum(1) / batch["user_count"]
        of_item = ops.square(lookup(g.item, batch["item"])).sum(1) / batch["item_count"]
        return loss + self.ridge * mean(of_user + of_item, share, self.total), {"imputation_loss": loss}
