"""Estimators turn per-example losses and weights into one number.

Each is a pure function of `terms` and of `total`, which sums over the whole batch, on all workers.
Every term is (B,): "losses" ℓ; "weights" w; and "share" s, how much the example counts (0 on padding).
"""

from collections.abc import Callable

from mindspore import Tensor

from fairtell.estimators.doubly_robust import doubly_robust
from fairtell.estimators.weighted import Total, inverse_propensity, self_normalised, unweighted
from fairtell.layers import Tensors

ESTIMATORS: dict[str, Callable[[Tensors, Total], Tensor]] = {
    "none": unweighted,
    "ips": inverse_propensity,
    "snips": self_normalised,
    "dr": doubly_robust,
}
