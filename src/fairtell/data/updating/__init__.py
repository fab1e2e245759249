"""A run's prepared data with reviews added, removed, or set apart to be scored."""

from fairtell.data.updating.arrivals import READING_KEYS, Arrivals, read_arrivals
from fairtell.data.updating.merging import add_reviews, as_test_set, is_own_log
from fairtell.data.updating.removal import remove_named

__all__ = [
    "READING_KEYS",
    "Arrivals",
    "add_reviews",
    "as_test_set",
    "is_own_log",
    "read_arrivals",
    "remove_named",
]
