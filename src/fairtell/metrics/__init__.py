"""Scores for sentences and ratings, in plain Python. docs/reference/metrics.md has the definitions."""

from fairtell.metrics.scores import quick_scores, rating_scores, text_scores
from fairtell.metrics.sentiment import polarity, sentiment_scores

__all__ = ["polarity", "quick_scores", "rating_scores", "sentiment_scores", "text_scores"]
