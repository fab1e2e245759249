"""Which items to recommend: those that a user is likely to choose and then to like."""

from fairtell.ranking.fitting import fit_ranker, served_ranker
from fairtell.ranking.ranker import Ranker, Rate

__all__ = ["Ranker", "Rate", "fit_ranker", "served_ranker"]
