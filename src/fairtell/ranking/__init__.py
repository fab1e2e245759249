"""Which items to recommend: those that a user is likely to choose and then to like. NumPy and SciPy only."""

from fairtell.ranking.fitting import fit_ranker
from fairtell.ranking.ranker import Ranker, Rate

__all__ = ["Ranker", "Rate", "fit_ranker"]
