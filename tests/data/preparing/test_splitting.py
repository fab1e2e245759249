import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairtell.data.splitting import TEST, TRAIN, UNUSED, VALID, k_core, split_reviews
from fairtell.errors import FairtellError

LOGS = st.lists(st.tuples(st.integers(0, 6), st.integers(0, 8), st.integers(0, 3)), min_size=1, max_size=70)
quick = settings(derandomize=True, deadline=None, max_examples=40)


def table(rows):
    frame = pd.DataFrame(rows, columns=["user", "item", "feature"]).astype(str)
    return frame.assign(time=np.arange(len(frame), dtype=float))


def split(reviews, method, seed=0, share=0.4):
    return split_reviews(reviews, method, share, np.random.default_rng(seed))


@quick
@given(LOGS, st.sampled_from(["paper", "random", "time"]))
def test_repeated_reviews_of_an_item_stay_on_one_side(rows, method):
    reviews = table(rows)
    assert reviews.assign(side=split(reviews, method)).groupby(["user", "item"])["side"].nunique().max() == 1


@quick
@given(LOGS)
def test_paper_split_sizes(rows):
    reviews = table(rows).drop_duplicates(["user", "item"])
    sides = split(reviews, "paper")
    for user, count in reviews["user"].value_counts().items():
        assert (sides[reviews["user"] == user] == TRAIN).sum() == np.ceil(count / 2)
    _, valid, test, unused = np.bincount(sides, minlength=UNUSED + 1)
    assert valid + test == round(0.4 * (valid + test + unused))
    assert test - valid in (0, 1)


def test_paper_split_draws_by_inverse_item_and_feature_frequency():
    # Two users with two reviews each, so the pool has two and one is drawn. The first user's items and
    # feature occur twice (weight 1/4); the second user's items once and feature six times (weight 1/6).
    others = [("c", 1, "y"), ("d", 2, "y"), ("e", 5, "y"), ("f", 6, "y")]
    reviews = table([("a", 1, "x"), ("a", 2, "x"), ("b", 3, "y"), ("b", 4, "y"), *others])
    first_user = [TEST in split(reviews, "paper", seed, share=0.5)[:2] for seed in range(500)]
    assert np.mean(first_user) == pytest.approx((1 / 4) / (1 / 4 + 1 / 6), abs=0.05)


def test_random_and_time_splits_are_eight_one_one():
    reviews = table([(n % 7, n, "x") for n in range(100)])
    assert np.bincount(split(reviews, "random")).tolist() == [80, 10, 10]
    assert (split(reviews, "random", seed=1) != split(reviews, "random")).any()
    newest_first = reviews.assign(time=-reviews["time"])
    assert split(newest_first, "time").tolist() == [TEST] * 10 + [VALID] * 10 + [TRAIN] * 80
    with pytest.raises(FairtellError, match="--time_column"):
        split(reviews.drop(columns="time"), "time")


@quick
@given(LOGS, st.integers(1, 4))
def test_k_core_equals_removing_one_pair_at_a_time(rows, k):
    core = {row[:2] for row in rows}
    while weak := [p for p in core if min(sum(q[side] == p[side] for q in core) for side in (0, 1)) < k]:
        core.remove(weak[0])
    assert k_core(table(rows), k).tolist() == [row[:2] in core for row in rows]
