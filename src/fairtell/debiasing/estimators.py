"""Estimators turn per-example losses and weights into one number.

Each is a pure function of `terms` and of `total`, which sums over the whole batch, on all workers.
Every term is (B,): "losses" ℓ; "weights" w; and "share" s, how much the example counts (0 on padding).
"""

from collections.abc import Callable

from mindspore import Tensor

from fairtell.models.layers import Tensors

Total = Callable[[Tensor], Tensor]


def mean(values: Tensor, share: Tensor, total: Total) -> Tensor:
    """Σ s·x / Σ s"""
    return total(share * values) / total(share)


def unweighted(terms: Tensors, total: Total) -> Tensor:
    """Σ s·ℓ / Σ s"""
    return mean(terms["losses"], terms["share"], total)


def inverse_propensity(terms: Tensors, total: Total) -> Tensor:
    """Σ s·w·ℓ / Σ s"""
    return mean(terms["weights"] * terms["losses"], terms["share"], total)


def self_normalised(terms: Tensors, total: Total) -> Tensor:
    """Σ s·w·ℓ / Σ s·w"""
    return mean(terms["losses"], terms["weights"] * terms["share"], total)


def doubly_robust(terms: Tensors, total: Total) -> Tensor:
    """Σ s·ê' / Σ s + Σ s·w·(ℓ - ê) / Σ s·w

    ê is the "imputed" loss of the observed pair, and ê' that of a pair drawn uniformly
    ("imputed_uniform"). A sentence that nobody wrote cannot be imputed, so text has neither, and
    this is then the self-normalised estimate.
    """
    observed = self_normalised(terms, total)
    if "imputed" not in terms:
        return observed
    correction = mean(terms["imputed"], terms["weights"] * terms["share"], total)
    return mean(terms["imputed_uniform"], terms["share"], total) + observed - correction


ESTIMATORS: dict[str, Callable[[Tensors, Total], Tensor]] = {
    "none": unweighted,
    "ips": inverse_propensity,
    "snips": self_normalised,
    "dr": doubly_robust,
}
