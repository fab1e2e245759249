"""Random prepared data of a stated size. Only the shapes matter to a benchmark."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fairtell.data.prepared import Prepared


class Size(NamedTuple):
    examples: int
    users: int
    items: int
    features: int
    words: int


SIZES = {
    "ratebeer": Size(13_641, 1_155, 1_458, 225, 4_071),
    "ta-hk": Size(84_695, 9_765, 6_280, 2_825, 20_000),
    "yelp": Size(676_433, 27_147, 20_265, 8_548, 20_000),
}
# How many of 128 RateBeer training sentences have 3, 4, ... 15 words. Packing gains less on longer ones.
LENGTH_COUNTS = np.array([12, 16, 16, 14, 12, 11, 10, 10, 7, 6, 6, 4, 4])
HELD_OUT = 256


def made_up(size: Size) -> Prepared:
    rng, count = np.random.default_rng(0), size.examples + HELD_OUT

    def names(prefix: str, distinct: int, length: int) -> np.ndarray:
        return np.array([f"{prefix}{n}" for n in range(distinct)], dtype=object)[
            rng.permutation(length) % distinct
        ]

    lengths = rng.choice(np.arange(3, 16), count, p=LENGTH_COUNTS / LENGTH_COUNTS.sum())
    features = names("w", size.features, count)
    words = np.split(names("w", size.words, int(lengths.sum()) - count), np.cumsum(lengths - 1)[:-1])
    rows = pd.DataFrame(
        {
            "review": np.arange(count),
            "user": names("u", size.users, count),
            "item": names("i", size.items, count),
            "rating": rng.integers(1, 6, count).astype(float),
            "feature": features,
            "mention": features,
            "sentence": [" ".join([feature, *rest]) for feature, rest in zip(features, words, strict=True)],
        }
    )
    return Prepared(rows[HELD_OUT:], rows[:HELD_OUT], rows[:HELD_OUT], {"synthetic": True})
