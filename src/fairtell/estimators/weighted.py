"""Weighted means of the observed losses."""

from collections.abc import Callable

from mindspore import Tensor

from fairtell.layers import Tensors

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
