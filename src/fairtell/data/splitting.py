"""Ways to divide reviews into training, validation and test, what each means for the scores, and k-cores."""

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.errors import FairtellError

TRAIN, VALID, TEST, UNUSED = range(4)
SIDES = ("train", "valid", "test", "unused")
# Diversity metrics compare sentences with each other, so they need two.
MIN_HELD_OUT = 2
_SMALL_SHARE, _SMALL_AT_MOST = 0.05, 2_000
_STEADY_HELD_OUT = 100
_SPARSE_SHARE = 0.5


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


def inseparable(reviews: pd.DataFrame) -> np.ndarray:
    """A number shared by reviews that must lie on one side: those of one (user, item) pair, and copies."""
    pair = _pair_numbers(reviews)
    copied = np.flatnonzero(reviews["original"] != reviews["review"])
    if not copied.size:
        return pair
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    originals = np.searchsorted(reviews["review"], reviews["original"].iloc[copied])
    links = coo_array((np.ones(len(copied)), (pair[copied], pair[originals])), shape=(len(pair), len(pair)))
    return connected_components(links, directed=False)[1][pair]


def split_log(
    reviews: pd.DataFrame,
    scored: np.ndarray,
    features: pd.Series | None,
    config: Config,
    rng: np.random.Generator,
) -> tuple[str, np.ndarray, list[str]]:
    """The method used, the side of each review, and notes for the user."""
    keys = reviews[[name for name in ("user", "item", "time", "split", "original") if name in reviews]]
    keys = keys.assign(group=inseparable(reviews))
    drawn = keys.iloc[scored].reset_index(drop=True)
    if features is not None:
        drawn["feature"] = features.array
    # Apart from `rng`, so that reviews without an example never move those with one.
    other_rng = np.random.default_rng([config.split_seed, 1])
    automatic, notes = config.split_method == "auto", []
    if automatic and (reviews["split"] != "").all():
        sides = _source_split(keys, scored, other_rng)
        if not (drawn["split"] == "valid").any():
            notes.append("The source names no validation reviews, so a tenth of its training reviews are.")
        return "source", sides, notes + _check_split(drawn, sides[scored], "source")
    method: str = "paper" if automatic else config.split_method
    sides = split_reviews(drawn, method, config.holdout_share, rng)
    if automatic and _holds_out_too_few(sides):
        method = "random"
        sides = split_reviews(drawn, method, config.holdout_share, rng)
        notes.append(
            "The paper's split holds out only reviews of users who wrote several, which leaves too few to "
            "score here. Used --split_method random instead: its test set is as biased as the training set."
        )
    notes += _check_split(drawn, sides, method)
    return method, _place_the_rest(keys, scored, sides, method, other_rng), notes


def split_reviews(
    reviews: pd.DataFrame, method: str, holdout_share: float, rng: np.random.Generator
) -> np.ndarray:
    """The side of each row of `reviews` (one row per review, with `user`, `item` and perhaps `feature`).

    What is divided is the values of the column `group`, or else (user, item) pairs.
    """
    group = _group_numbers(reviews)
    groups = reviews.iloc[np.unique(group, return_index=True)[1]]
    if method == "paper":
        sides = _paper_split(groups, holdout_share, rng)
    elif method == "random":
        sides = _eight_one_one(rng.permutation(len(groups)))
    elif method == "all":
        sides = _small_validation(np.bincount(group), rng)
    else:
        sides = _eight_one_one(_order_by_time(reviews, group))
    return sides[group]


def _place_the_rest(
    reviews: pd.DataFrame, placed: np.ndarray, sides: np.ndarray, method: str, rng: np.random.Generator
) -> np.ndarray:
    """The sides of all `reviews`, given the `sides` of those at the positions `placed`."""
    group = _group_numbers(reviews)
    of_group = np.full(group.max() + 1, -1)
    of_group[group[placed]] = sides
    free = np.flatnonzero(of_group < 0)
    if method == "random":
        of_group[free] = _eight_one_one(rng.permutation(len(free)))
    elif method == "time":
        latest = _latest(reviews, group)
        ends = [latest[group[placed][sides <= side]].max(initial=-np.inf) for side in (TRAIN, VALID)]
        of_group[free] = np.searchsorted(ends, latest[free])
    else:
        of_group[free] = TRAIN
    return of_group[group]


def _source_split(reviews: pd.DataFrame, scored: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The sides in the column `split`, with copies on the earliest of theirs.

    If none of the reviews at the positions `scored` validates, a tenth of the training reviews do.
    """
    given = reviews["split"].map(SIDES.index).astype("int64")
    sides = given.groupby(reviews["original"]).transform("min").to_numpy(copy=True)
    if not (sides[scored] == VALID).any():
        group, trains = _group_numbers(reviews), sides == TRAIN
        with_examples = np.unique(group[scored][trains[scored]])
        without = np.setdiff1d(group[trains], with_examples)
        for groups, at_least in ((with_examples, MIN_HELD_OUT), (without, 0)):
            drawn = rng.permutation(groups)[: max(round(len(groups) / 10), at_least)]
            sides[trains & np.isin(group, drawn)] = VALID
    return sides


def _group_numbers(reviews: pd.DataFrame) -> np.ndarray:
    return pd.factorize(reviews["group"])[0] if "group" in reviews else _pair_numbers(reviews)


def _pair_numbers(reviews: pd.DataFrame) -> np.ndarray:
    return reviews.groupby(["user", "item"], sort=False).ngroup().to_numpy()


def _paper_split(pairs: pd.DataFrame, holdout_share: float, rng: np.random.Generator) -> np.ndarray:
    """Half of each user's reviews train; the held-out draw favours rare items and rare features."""
    users = pd.factorize(pairs["user"])[0]
    shuffled = rng.permutation(len(pairs))
    rank = np.empty(len(pairs), dtype=np.int64)
    rank[shuffled] = pd.Series(shuffled).groupby(users[shuffled]).cumcount().to_numpy()
    sides = np.where(2 * rank < np.bincount(users)[users], TRAIN, UNUSED)

    pool = np.flatnonzero(sides == UNUSED)
    kinds = [pd.factorize(pairs[name])[0] for name in ("item", "feature") if name in pairs]
    popularity = np.prod([np.bincount(ids)[ids[pool]] for ids in kinds], axis=0)
    # The smallest of Exp(1) / weight are a weighted draw without replacement.
    by_draw = pool[np.argsort(rng.exponential(size=len(pool)) * popularity, kind="stable")]
    # Early draws are the rarest, so shuffle before halving.
    drawn = rng.permutation(by_draw[: round(holdout_share * len(pool))])
    sides[drawn[: len(drawn) // 2]] = VALID
    sides[drawn[len(drawn) // 2 :]] = TEST
    return sides


def _small_validation(sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    wanted = np.clip(round(_SMALL_SHARE * sizes.sum()), MIN_HELD_OUT, _SMALL_AT_MOST)
    order = rng.permutation(len(sizes))
    # A group that alone exceeds the share comes last.
    order = order[np.argsort(sizes[order] > wanted, kind="stable")]
    sides = np.full(len(sizes), TRAIN)
    sides[order[: max(MIN_HELD_OUT, (sizes[order].cumsum() <= wanted).sum())]] = VALID
    return sides


def _order_by_time(reviews: pd.DataFrame, group: np.ndarray) -> np.ndarray:
    if "time" not in reviews or reviews["time"].isna().all():
        raise FairtellError(
            "--split_method time needs the time of each review, and the data has none. "
            "Name the column with --time_column, or use --split_method random"
        )
    return np.argsort(_latest(reviews, group), kind="stable")


def _latest(reviews: pd.DataFrame, group: np.ndarray) -> np.ndarray:
    """A group counts from its last review, so nothing from the future trains. Undated reviews train."""
    return reviews["time"].groupby(group).max().fillna(-np.inf).to_numpy()


def _eight_one_one(order: np.ndarray) -> np.ndarray:
    tenth = round(len(order) / 10)
    sides = np.empty(len(order), dtype=np.int64)
    sides[order] = np.repeat([TRAIN, VALID, TEST], [len(order) - 2 * tenth, tenth, tenth])
    return sides


def _can_be_scored(sides: np.ndarray) -> bool:
    return bool((sides == TRAIN).any() and min((sides == VALID).sum(), (sides == TEST).sum()) >= MIN_HELD_OUT)


def _holds_out_too_few(sides: np.ndarray) -> bool:
    """Whether the test set is small, and under a third of the tenth that a random split would give."""
    return not _can_be_scored(sides) or bool((sides == TEST).sum() < min(_STEADY_HELD_OUT, len(sides) / 30))


def _check_split(reviews: pd.DataFrame, sides: np.ndarray, method: str) -> list[str]:
    """Refuse a split that cannot be scored; return notes on one that is weak."""
    train, valid, test = (int((sides == side).sum()) for side in (TRAIN, VALID, TEST))
    items_per_user = reviews.groupby("user")["item"].nunique()
    single, users = int((items_per_user == 1).sum()), len(items_per_user)
    sparse = single >= _SPARSE_SHARE * users
    sizes = f"{train:,} training, {valid:,} validation and {test:,} test reviews"
    cause = f"data is sparse: {single:,} of {users:,} users have only one usable review"
    if method == "paper":
        cause += ", and the paper's split can hold out nothing of theirs"
        cure = "Use --split_method random, raise --holdout_share, or add reviews"
    elif method == "source":
        cure = "Use --split_method random, or add reviews"
    else:
        cure = "Add reviews"

    if method == "all":
        if not train or valid < MIN_HELD_OUT:
            raise FairtellError(f"there are too few reviews to train and validate ({sizes}). {cure}")
        return []
    if not _can_be_scored(sides):
        raise FairtellError(
            f"the split is too small to score ({sizes}){f'; the {cause}' if sparse else ''}. {cure}"
        )
    notes = []
    if sparse and method == "paper":
        notes.append(
            f"The {cause}, so scores describe the few users with more. "
            "--split_method random tests on all users, most of them unseen in training."
        )
    elif sparse:
        unseen = ~reviews["user"][sides == TEST].isin(reviews["user"][sides == TRAIN])
        notes.append(
            f"The {cause}. {unseen.mean():.0%} of test reviews are by users unseen in training, so "
            "scores say little about personalisation. Add more reviews per user."
        )
    if min(valid, test) < _STEADY_HELD_OUT:
        notes.append(f"The split is small ({sizes}), so scores will be noisy. {cure}.")
    return notes
