"""What a split means for the scores that will be computed on it."""

import numpy as np
import pandas as pd

from fairtell.data.splitting import TEST, TRAIN, VALID
from fairtell.errors import FairtellError

# Diversity metrics compare sentences with each other, so they need two.
MIN_HELD_OUT = 2
_STEADY_HELD_OUT = 100
_SPARSE_SHARE = 0.5


def check_split(reviews: pd.DataFrame, sides: np.ndarray, method: str) -> list[str]:
    """Refuse a split that cannot be scored; return notes on one that is weak."""
    train, valid, test = (int((sides == side).sum()) for side in (TRAIN, VALID, TEST))
    single = float((reviews.groupby("user")["item"].nunique() == 1).mean())
    sparse = single >= _SPARSE_SHARE
    sizes = f"{train:,} training, {valid:,} validation and {test:,} test reviews"
    cause = f"the data is sparse: {single:.0%} of users have only one usable review"
    if method == "paper":
        cause += ", and the paper's split can hold out nothing of theirs"
        cure = "Use --split_method random, raise --holdout_share, or add reviews"
    elif method == "source":
        cure = "Use --split_method random, or add reviews"
    else:
        cure = "Add reviews"

    if not train or min(valid, test) < MIN_HELD_OUT:
        raise FairtellError(
            f"the split is too small to score ({sizes}){f'; {cause}' if sparse else ''}. {cure}"
        )
    notes = []
    if sparse and method == "paper":
        notes.append(
            f"Note that {cause}, so scores describe the few users with more. "
            "--split_method random tests on all users, most of them unseen in training."
        )
    elif sparse:
        unseen = ~reviews["user"][sides == TEST].isin(reviews["user"][sides == TRAIN])
        notes.append(
            f"Note that {cause}. {unseen.mean():.0%} of test reviews are by users unseen in training, so "
            "scores say little about personalisation. --k_core 2 keeps the users and items with more."
        )
    if min(valid, test) < _STEADY_HELD_OUT:
        notes.append(f"The split is small ({sizes}), so scores will be noisy. {cure}.")
    return notes
