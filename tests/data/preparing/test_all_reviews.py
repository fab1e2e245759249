"""Reviews that give no example, copies, and logs without text."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairtell.config import make_config
from fairtell.data.assembling import assemble
from fairtell.data.copies import first_copies
from fairtell.data.prepared import load_prepared
from fairtell.data.preparing import obtain, prepare, run_prepare
from fairtell.data.splitting import VALID, split_reviews
from fairtell.reading import ReviewLog

METHODS = ["paper", "random", "time", "all"]
OWN = "The handle is flimsy for its price."
LONG = "The lid is loose and it came off twice in the first week, so we sent it back and got another one."


def ratings(count, users=20):
    rows = {"user": [f"u{n % users}" for n in range(count)], "item": [f"i{n}" for n in range(count)]}
    return pd.DataFrame(rows).assign(rating=np.arange(count) % 5 + 1.0, text="", time=np.arange(count) * 1.0)


def without_text(rows, **flags):
    return assemble(ReviewLog(rows, has_text=False), make_config(**flags))


@pytest.mark.parametrize(
    ("texts", "users", "times", "expected"),
    [
        ([OWN, "other", OWN.upper().replace(" ", "\n")], "aaa", [1, 2, 3], [0, 1, 0]),
        ([OWN, OWN, OWN], "abb", [1, 1, 1], [0, 1, 1]),
        ([LONG, LONG, LONG], "abb", [1, 2, 3], [0, 0, 0]),
        (["Great game", "Great game", "", ""], "aaaa", [1, 1, 1, 1], [0, 1, 2, 3]),
        (["The lid is loose."] * 5, "aaaaa", [1, 1, 2, np.nan, np.nan], [0, 0, 2, 3, 4]),
    ],
)
def test_what_counts_as_a_copy(texts, users, times, expected):
    reviews = pd.DataFrame({"text": texts, "user": list(users), "time": times, "rating": 3.0})
    assert first_copies(reviews).tolist() == expected


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.lists(
        st.tuples(st.integers(0, 4), st.integers(0, 9), st.sampled_from([OWN, LONG, "ok"])), max_size=25
    ),
    st.sampled_from([*METHODS, "auto"]),
    st.integers(0, 99),
)
def test_copies_never_lie_on_two_sides(written, method, seed):
    rng = np.random.default_rng(seed)
    extra = pd.DataFrame([(f"u{user}", f"i{item}", text) for user, item, text in written])
    extra = extra.reindex(columns=range(3)).set_axis(["user", "item", "text"], axis=1).assign(rating=3.0)
    rows = pd.concat([ratings(150), extra], ignore_index=True)
    rows = rows.assign(time=rng.random(len(rows)), split=rng.choice(["train", "test"], len(rows)))
    reviews = without_text(rows, split_method=method, split_seed=seed).reviews
    assert reviews["split"][reviews["text"] == LONG].nunique() <= 1
    assert (reviews[reviews["text"] == OWN].groupby("user")["split"].nunique() == 1).all()
    if method != "auto":  # a source may part the reviews of one pair
        assert reviews.groupby(["user", "item"])["split"].nunique().max() == 1


def test_a_review_listed_under_each_size(review_rows, config_for):
    rows = [{**row, "item": f"{row['item']}-{size}"} for row in review_rows for size in "SML"]
    prepared = prepare(config_for(rows, split_method="random"))
    assert prepared.reviews["original"].tolist() == [n - n % 3 for n in range(len(rows))]
    assert not set(prepared.test["review"] // 3) & set(prepared.train["review"] // 3)
    assert "copy an earlier one: 192" in prepared.stats["notes"][0]


@pytest.mark.parametrize("method", METHODS)
def test_reviews_without_an_example_are_kept_and_move_no_other(review_rows, config_for, method):
    rows = [{**row, "time": 1_600_000_000 + n} for n, row in enumerate(review_rows)]
    same_pair = [{**row, "text": "We went there."} for row in rows]
    new_pair = [{**row, "item": f"new{row['item']}", "text": ""} for row in rows]
    before, after = (
        prepare(config_for(log, split_method=method)) for log in (rows, rows + same_pair + new_pair)
    )
    for split, table in before.tables.items():
        pd.testing.assert_frame_equal(after.tables[split], table)
    own, followers, others = after.reviews["split"].to_numpy().reshape(3, -1).tolist()
    assert own == followers == before.reviews["split"].tolist()
    if method == "random":
        assert [others.count(side) for side in ("train", "valid", "test")] == [76, 10, 10]
    else:
        assert others == (own if method == "time" else ["train"] * 96)
    assert after.reviews["text"].tolist() == [row["text"] for row in rows + same_pair + new_pair]


def test_rows_with_a_feature_each_are_one_review(review_rows, config_for):
    said = [("lid", "The lid is loose"), ("motor", "The motor is loud!"), ("motor", "The motor is loud!")]
    rows = [
        {**row, "text": f"{text} {n}" if feature == "lid" else text, "feature": feature}
        for n, row in enumerate(review_rows)
        for feature, text in said
    ]
    prepared = prepare(config_for(rows))
    assert prepared.reviews["text"].tolist() == [
        f"The lid is loose {n}. The motor is loud!" for n in range(96)
    ]
    assert not prepared.claims.duplicated().any()


def test_auto_gives_sparse_data_a_test_set():
    rows = ratings(304, users=292)
    assert without_text(rows, split_method="paper").stats["split_reviews"]["test"] == 3
    assert without_text(rows).stats["split_reviews"]["test"] == 30


@pytest.mark.parametrize(("count", "validated"), [(10, 2), (1000, 50), (50_000, 2000)])
def test_all_keeps_a_small_validation_share(count, validated):
    sides = split_reviews(ratings(count), "all", 0.4, np.random.default_rng(0))
    assert np.bincount(sides).tolist() == [count - validated, validated] and sides.max() == VALID


def test_a_source_without_validation_takes_it_from_training(review_rows, config_for):
    rows = [{**row, "split": "test" if n < 16 else "train"} for n, row in enumerate(review_rows)]
    prepared = prepare(config_for(rows))
    assert prepared.test["review"].tolist() == list(range(16))
    assert prepared.stats["split_reviews"] == {"train": 72, "valid": 8, "test": 16, "unused": 0}


def test_propensities_may_be_missing_only_outside_training():
    rows = ratings(100).assign(
        split=["train"] * 80 + ["test"] * 20, item_propensity=[0.5] * 80 + [np.nan] * 20
    )
    assert without_text(rows).reviews["item_propensity"].count() == 80
    mixed = without_text(rows, split_method="random")
    assert "item_propensity" not in mixed.reviews and "no item_propensity" in mixed.stats["notes"][0]


def test_ratings_alone(review_rows, config_for, capsys):
    frame = pd.DataFrame(review_rows).drop(columns="text")
    config = config_for(frame.to_dict("records"))
    run_prepare(config)
    assert "no review text" in capsys.readouterr().out
    prepared = load_prepared(config.output_path)
    assert not prepared.has_text and len(prepared.reviews) == 96
    assert not any(map(len, [*prepared.tables.values(), prepared.claims]))
    assert prepared.reviews["split"].value_counts()["train"] == 48
    assert obtain(replace(config, dataset_path=""), frame).fingerprint == prepared.fingerprint
