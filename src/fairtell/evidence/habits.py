"""What each user and item was written about in training, to choose a feature when none is given."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairtell.data.catalog import Catalog

KEPT = 30  # features remembered for a user or an item
PRIOR = 30.0  # mentions' worth of plain popularity mixed into each one's counts


@dataclass(frozen=True)
class Habits:
    """Lists are indexed by the catalog's ids."""

    mentions: list[str]  # each feature's commonest form
    feature_counts: list[int]
    of_user: list[list[list[int]]]  # [feature, count] pairs
    of_item: list[list[list[int]]]
    reviewed: list[list[int]]  # each user's items

    @cached_property
    def popularity(self) -> np.ndarray:
        counts = np.array(self.feature_counts) + 1e-3
        return counts / counts.sum()

    def likeliest(self, users: Iterable[int], items: Iterable[int]) -> list[str]:
        """For each pair, the feature with the highest smoothed p(f|u) + p(f|i), if any may be named."""
        chosen = []
        for user, item in zip(users, items, strict=True):
            score = self._smoothed(self.of_user, user) + self._smoothed(self.of_item, item)
            chosen.append(self.mentions[int(score.argmax())] if self.mentions else "")
        return chosen

    def _smoothed(self, table: list[list[list[int]]], index: int) -> np.ndarray:
        counts = PRIOR * self.popularity
        for feature, count in table[index] if index < len(table) else ():
            counts[feature] += count
        return counts / counts.sum()

    def to_json(self) -> dict[str, Any]:
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}


def learn_habits(train: pd.DataFrame, catalog: Catalog, reviews: pd.DataFrame | None = None) -> Habits:
    """From training examples. `reviews` says who reviewed what, where some gave no example."""
    user, item = catalog.user_ids(train["user"]), catalog.item_ids(train["item"])
    feature = catalog.feature_ids(train["feature"])
    commonest = train.groupby(["feature", "mention"]).size().sort_values(kind="stable").index
    forms = dict(commonest.tolist())  # the last, and so the commonest, wins
    reviewer, reviewed = user, item
    if reviews is not None:
        reviews = reviews[reviews["user"].isin(catalog.users) & reviews["item"].isin(catalog.items)]
        reviewer, reviewed = catalog.user_ids(reviews["user"]), catalog.item_ids(reviews["item"])
    return Habits(
        mentions=[forms.get(name, name) for name in catalog.features],
        feature_counts=np.bincount(feature, minlength=len(catalog.features)).tolist(),
        of_user=[pairs[:KEPT] for pairs in _counted(user, feature, len(catalog.users))],
        of_item=[pairs[:KEPT] for pairs in _counted(item, feature, len(catalog.items))],
        reviewed=[[pair[0] for pair in pairs] for pairs in _counted(reviewer, reviewed, len(catalog.users))],
    )


def _counted(owner: np.ndarray, value: np.ndarray, owners: int) -> list[list[list[int]]]:
    """Each owner's [value, count] pairs, commonest first."""
    base = int(value.max(initial=0)) + 1
    keys, counts = np.unique(owner.astype(np.int64) * base + value, return_counts=True)
    order = np.lexsort((-counts, keys // base))
    pairs = np.stack([keys % base, counts], 1)[order]
    return [part.tolist() for part in np.split(pairs, np.searchsorted(keys // base, np.arange(1, owners)))]
