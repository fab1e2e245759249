"""Ways to divide reviews into training, validation and test, and k-core filtering."""

import numpy as np
import pandas as pd

from fairtell.errors import FairtellError

TRAIN, VALID, TEST, UNUSED = range(4)


def k_core(reviews: pd.DataFrame, k: int) -> np.ndarray:
    """Mask of the largest subset in which every user has k items and every item has k users."""
    pair = _pair_numbers(reviews)
    first = np.unique(pair, return_index=True)[1]
    users, items = (pd.factorize(reviews[name])[0][first] for name in ("user", "item"))
    alive = np.arange(len(first))
    while True:
        user, item = users[alive], items[alive]
        enough = (np.bincount(user)[user] >= k) & (np.bincount(item)[item] >= k)
        if enough.all():
            return np.isin(pair, alive)
        alive = alive[enough]


def split_reviews(
    reviews: pd.DataFrame, method: str, holdout_share: float, rng: np.random.Generator
) -> np.ndarray:
    """The side of each row of `reviews` (one row per review, with `user`, `item` and `feature`).

    What is divided is (user, item) pairs, so a user's repeated reviews of an item stay together.
    """
    pair = _pair_numbers(reviews)
    pairs = reviews.iloc[np.unique(pair, return_index=True)[1]]
    if method == "paper":
        sides = _paper_split(pairs, holdout_share, rng)
    elif method == "random":
        sides = _eight_one_one(rng.permutation(len(pairs)))
    else:
        sides = _eight_one_one(_order_by_time(reviews, pair))
    return sides[pair]


def _pair_numbers(reviews: pd.DataFrame) -> np.ndarray:
    return reviews.groupby(["user", "item"], sort=False).ngroup().to_numpy()


def _paper_split(pairs: pd.DataFrame, holdout_share: float, rng: np.random.Generator) -> np.ndarray:
    """Half of each user's reviews train; the held-out draw favours rare items and rare features."""
    users, items, features = (pd.factorize(pairs[name])[0] for name in ("user", "item", "feature"))
    shuffled = rng.permutation(len(pairs))
    rank = np.empty(len(pairs), dtype=np.int64)
    rank[shuffled] = pd.Series(shuffled).groupby(users[shuffled]).cumcount().to_numpy()
    sides = np.where(2 * rank < np.bincount(users)[users], TRAIN, UNUSED)

    pool = np.flatnonzero(sides == UNUSED)
    popularity = np.bincount(items)[items[pool]] * np.bincount(features)[features[pool]]
    # The smallest of Exp(1) / weight are a weighted draw without replacement.
    by_draw = pool[np.argsort(rng.exponential(size=len(pool)) * popularity, kind="stable")]
    # Early draws are the rarest, so shuffle before halving.
    drawn = rng.permutation(by_draw[: round(holdout_share * len(pool))])
    sides[drawn[: len(drawn) // 2]] = VALID
    sides[drawn[len(drawn) // 2 :]] = TEST
    return sides


def _order_by_time(reviews: pd.DataFrame, pair: np.ndarray) -> np.ndarray:
    if "time" not in reviews or reviews["time"].isna().all():
        raise FairtellError(
            "--split_method time needs the time of each review, and the data has none. "
            "Name the column with --time_column, or use --split_method random"
        )
    # A pair counts from its last review, so nothing from the future trains. Undated reviews train.
    latest = reviews["time"].groupby(pair).max().fillna(-np.inf)
    return np.argsort(latest.to_numpy(), kind="stable")


def _eight_one_one(order: np.ndarray) -> np.ndarray:
    tenth = round(len(order) / 10)
    sides = np.empty(len(order), dtype=np.int64)
    sides[order] = np.repeat([TRAIN, VALID, TEST], [len(order) - 2 * tenth, tenth, tenth])
    return sides
