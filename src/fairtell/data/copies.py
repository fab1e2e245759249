"""Copies of one review, as when a shop lists it under every size of a product."""

import hashlib

import numpy as np
import pandas as pd

# Equal texts are copies if they have this many words and agree in these columns. The less else
# agrees, the longer the text must be: many people write "Great game", and one person may do so twice.
_RULES = ((3, ("user", "rating", "time")), (5, ("user",)), (20, ()))


def first_copies(reviews: pd.DataFrame) -> np.ndarray:
    """For each review, the position of the first of its copies: its own if it has none."""
    keys = reviews[[name for name in ("user", "rating", "time") if name in reviews]].reset_index(drop=True)
    digests = np.fromiter(map(_digest, reviews["text"]), dtype=(np.int64, 2), count=len(reviews))
    keys["text"], words = digests.T
    repeated = keys["text"].duplicated(keep=False).to_numpy()
    first = np.arange(len(reviews))
    # Each rule's groups are unions of the groups of the rule before.
    for min_words, columns in _RULES:
        if set(columns) <= set(keys):
            alike = keys.loc[repeated & (words >= min_words), ["text", *columns]].dropna()
            by_text = alike.assign(position=alike.index).groupby(["text", *columns], sort=False)
            first[alike.index] = by_text["position"].transform("min")
    return first


def _digest(text: str) -> tuple[int, int]:
    """A hash that ignores case and spacing, and the number of words."""
    words = text.casefold().split()
    digest = hashlib.blake2b(" ".join(words).encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True), len(words)
