"""A synthetic log of hotel reviews whose bias is known. docs/reference/sample.md describes it."""

from fairtell.data.sample.log import Draw, draw_held_out, draw_training, raw_reviews, sample_log
from fairtell.data.sample.world import World, make_world

__all__ = ["Draw", "World", "draw_held_out", "draw_training", "make_world", "raw_reviews", "sample_log"]
