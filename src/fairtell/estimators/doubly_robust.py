"""The doubly robust estimator (Wang et al., ICML 2019), self-normalised."""

from mindspore import Tensor

from fairtell.estimators.weighted import Total, mean, self_normalised
from fairtell.layers import Tensors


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
