"""Scores for sentences and ratings, in plain Python. docs/reference/metrics.md has the definitions."""

from fairtell.metrics.ratings import rating_scores
from fairtell.metrics.sentiment import polarity, sentiment_scores
from fairtell.metrics.text import quick_scores, text_scores

__all__ = ["polarity", "quick_scores", "rating_scores", "sentiment_scores", "text_scores"]
