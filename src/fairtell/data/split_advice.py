"""What a split means for the scores that will be computed on it."""

import numpy as np
import pandas as pd

from fairtell.data.splitting import MIN_HELD_OUT, TEST, TRAIN, VALID
from fairtell.errors import FairtellError

_STEADY_HELD_OUT = 100
_SPARSE_SHARE = 0.5


def can_be_scored(sides: np.ndarray) -> bool:
    return bool((sides == TRAIN).any() and min((sides == VALID).sum(), (sides == TEST).sum()) >= MIN_HELD_OUT)


def holds_out_too_few(sides: np.ndarray) -> bool:
    """Whether the test set is small, and under a third of the tenth that a random split would give."""
    return not can_be_scored(sides) or bool((sides == TEST).sum() < min(_STEADY_HELD_OUT, len(sides) / 30))


def check_split(reviews: pd.DataFrame, sides: np.ndarray, method: str) -> list[str]:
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
    if not can_be_scored(sides):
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
