"""A synthetic log of hotel reviews whose bias is known. docs/data.md describes it."""

from fairtell.data.sample.log import draw_held_out, draw_training, make_world, raw_reviews, sample_log

__all__ = ["draw_held_out", "draw_training", "make_world", "raw_reviews", "sample_log"]
