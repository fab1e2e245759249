"""What an update does to a run's data. No model is needed."""

import random
from dataclasses import replace
from itertools import product

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import FIXTURES

from fairtell.config import make_config
from fairtell.data.arrivals import read_arrivals
from fairtell.data.copies import latest_reviews
from fairtell.data.merging import as_test_set, is_own_log
from fairtell.data.prepared import load_prepared, save_prepared
from fairtell.data.preparing import prepare
from fairtell.data.sample import raw_reviews
from fairtell.errors import FairtellError
from fairtell.reading import is_stranger
from fairtell.training.changes import add_reviews, remove_named

COLUMNS = ["user", "item", "rating", "text"]
ODD = [
    ("Smith, J", "a:b", 4, "The bed was soft."),
    ("Smith, J:a", "b", 2, "The bed was hard."),
    ("Anonymous", "hotel1", 5, "Fine"),
    ("Anonymous", "hotel1", 5, "Fine"),
    ("twin", "size-s", 5, "The towels were soft and very thick."),
    ("twin", "size-m", 5, "The towels were soft and very thick."),
]


def frame(*rows):
    return pd.DataFrame(rows, columns=COLUMNS)


@pytest.fixture(scope="module")
def log():
    rows = pd.concat([raw_reviews(200)[:40], frame(*ODD)], ignore_index=True)
    return rows.assign(
        split=[{5: "test", 6: "valid"}.get(at % 10, "train") for at in range(len(rows) - 6)] + ["train"] * 6
    )


@pytest.fixture(scope="module")
def data(log, tmp_path_factory):
    save_prepared(prepare(make_config(), log), folder := tmp_path_factory.mktemp("data"))
    return load_prepared(folder)


def added(data, rows, **flags):
    return add_reviews(data, read_arrivals(data, make_config(**flags), rows))


def first(data, side):
    return data.reviews[data.reviews["split"] == side].iloc[0]


def test_one_review_adds_its_examples_and_claims_and_can_be_stored(data, tmp_path):
    new = frame(("ann", "hut", 4.5, "The hammock was comfortable."))
    after = added(data, new)
    assert after.reviews.iloc[-1][[*COLUMNS, "split"]].tolist() == [*new.iloc[0], "train"]
    assert after.train.iloc[-1][["feature", "rating"]].tolist() == ["hammock", 4.5]
    assert after.claims.iloc[-1][["review", "opinion"]].tolist() == [
        after.reviews["review"].max(),
        "comfortable",
    ]
    assert after.test.values.tolist() == data.test.values.tolist()
    save_prepared(after, tmp_path)
    stored = load_prepared(tmp_path)
    assert stored.matches(after.fingerprint)
    assert added(stored, new) is stored


@pytest.mark.parametrize("text", ["", "👍", "Zimmer sauber, Frühstück lecker", "ok"])
def test_a_review_without_a_sentence_adds_its_rating(data, text):
    after = added(data, frame(("ann", "hut", 4, text)))
    assert (len(after.reviews), len(after.train)) == (len(data.reviews) + 1, len(data.train))


def test_the_runs_own_log_adds_nothing_with_or_without_its_text(data, log):
    assert added(data, log) is data
    plain = log[log["user"] != "Anonymous"].drop_duplicates(["user", "item"], keep=False)
    assert added(data, plain[["user", "item", "rating"]]) is data


@pytest.mark.parametrize("side", ["train", "valid", "test"])
def test_a_later_review_joins_the_earlier_one_on_its_side(data, side):
    old = first(data, side)
    after = added(data, frame((old["user"], old["item"], 1, "The hammock was filthy.")))
    assert after.reviews[COLUMNS][:-1].values.tolist() == data.reviews[COLUMNS].values.tolist()
    assert old["review"] in set(after.claims["review"]) - set(latest_reviews(after.reviews)["review"])
    assert [name for name, rows in after.tables.items() if "hammock" in set(rows["feature"])] == [side]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1), st.none() | st.integers(0, 3)), max_size=8))
def test_the_latest_review_is_by_time_and_else_by_order(drawn):
    latest = {}
    for row, (user, item, time) in enumerate(drawn):
        _, newest = latest.get((user, item), (None, -1))
        if time is None or time >= newest:
            latest[user, item] = row, newest if time is None else time
    rows = pd.DataFrame(drawn, columns=["user", "item", "time"], dtype=float)
    assert latest_reviews(rows).index.tolist() == sorted(row for row, _ in latest.values())
    assert latest_reviews(rows[["user", "item"]]).index.tolist() == sorted(
        {(user, item): row for row, (user, item, _) in enumerate(drawn)}.values()
    )


@pytest.mark.parametrize("dated", [False, True])
def test_the_whole_log_leaves_its_last_review_the_latest_whatever_the_run_had(data, dated):
    """Each user is one case: up to four ratings of an item, of which the run has any."""
    cases = [case for count in range(1, 5) for case in product(product([1, 5], [False, True]), repeat=count)]
    rows = [
        (f"ann{user}", "hut", rating, f"202{year}-01-01", stored)
        for user, case in enumerate(cases)
        for year, (rating, stored) in enumerate(case)
    ]
    whole = pd.DataFrame(rows, columns=["user", "item", "rating", "time", "stored"])
    stored, whole = whole.pop("stored"), whole.drop(columns=[] if dated else "time")
    after = added(added(data, whole[stored]), whole)
    latest = latest_reviews(after.reviews).query("item == 'hut'").set_index("user")["rating"]
    assert latest.to_dict() == {f"ann{user}": case[-1][0] for user, case in enumerate(cases)}
    assert not dated or len(after.reviews) == len(data.reviews) + len(whole)
    assert added(after, whole) is after


def test_titles_come_and_go_and_no_review_counts_twice(data, log):
    titled = log.assign(text=[f"Stay {n}\n{text}" for n, text in enumerate(log["text"])])
    assert is_own_log(data, read_arrivals(data, make_config(), titled), complete=True)
    after = added(data, titled)
    assert after.reviews[["user", "split"]].values.tolist() == data.reviews[["user", "split"]].values.tolist()
    assert added(after, titled) is after and added(after, log) is after


def test_a_removed_review_stays_out_in_any_form_but_a_later_one_is_taken(log):
    dated = log.assign(time="2024-01-01")
    data = prepare(make_config(), dated)
    stranger = next(filter(is_stranger, data.reviews["user"]))
    gone = remove_named(data, make_config(remove_reviews="twin:size-s", remove_users=stranger))
    twin = dated[dated["user"] == "twin"][:1]
    assert len(added(gone, dated.assign(text="A title\n" + dated["text"])).reviews) == len(gone.reviews)
    for form in ({"text": "Edited."}, {"item": "size-xl"}, {"time": "2025-01-01"}):
        assert added(gone, twin.assign(**form)) is gone
    assert added(gone, twin.drop(columns=["text", "time"])) is gone
    later = added(gone, twin.assign(text="The new towels were rough.", time="2025-01-01"))
    assert later.reviews["user"].iloc[-1] == "twin"


def test_an_older_file_does_not_undo_an_edit(log):
    dated = log.assign(time="2024-01-01")
    edit = dated[:1].assign(text="The hammock was filthy.", time="2024-02-01")
    after = added(prepare(make_config(), dated), edit)
    assert added(after, dated) is after


def test_no_pair_or_copy_ever_lies_across_the_split(data):
    """Sixty random cases at once, each with users and long texts of its own."""
    draw, stored, new = random.Random(0), [], []
    for case in range(60):
        pairs = [(f"ann{case}", f"hut{n}") for n in range(6)]
        texts = [f"{'a b c d e ' * 4}{case} {kind}" for kind in ("train", "valid", "test", "new")]
        stored += [(*pair, 2, text, text.split()[-1]) for pair, text in zip(pairs, texts[:3], strict=False)]
        for _ in range(draw.randint(1, 5)):
            new.append((*draw.choice(pairs), 3, draw.choice([*texts, ""]), draw.choice(["train", "test"])))
    stored, new = (pd.DataFrame(rows, columns=[*COLUMNS, "split"]) for rows in (stored, new))
    after = added(added(data, stored), new)
    drawn = after.reviews[len(data.reviews) :]
    assert drawn["split"][: len(stored)].tolist() == stored["split"].tolist()
    assert set(drawn["split"][len(stored) :]) == {"train", "valid", "test", "unused"}
    used = drawn[drawn["split"] != "unused"]
    for same in (used.groupby(["user", "item"]), used[used["text"] != ""].groupby("text")):
        assert set(same["split"].nunique()) == {1}
    assert added(after, new) is after


def test_a_new_stranger_is_not_taken_for_an_earlier_one(data):
    new = frame(
        ("Anonymous", "hotel1", 1, "The bed was dirty."), ("Anonymous", "hotel1", 2, "The bar was loud.")
    )
    after = added(data, new)
    assert after.reviews["user"].str.startswith("Anonymous").sum() == 4
    assert added(after, new) is after


def renamed(data, *names):
    """As a release that numbered its strangers, or took a guest's code for one user, stored them."""
    ids = dict(zip(filter(is_stranger, data.reviews["user"]), names, strict=True))
    train, reviews = (rows.assign(user=rows["user"].replace(ids)) for rows in (data.train, data.reviews))
    return replace(data, train=train, stored_reviews=reviews)


@pytest.mark.parametrize("text", ["Fine", "The hammock was filthy."])
@pytest.mark.parametrize(
    "names", [("Anonymous #1", "Anonymous #2"), ("Amazon Customer #7", "Guest"), ("0", "NULL")]
)
def test_strangers_under_older_names_count_once_and_stay_removed(log, names, text):
    whole = log.copy()
    whole.loc[whole.index[whole["user"] == "Anonymous"][0], "text"] = text
    old = renamed(prepare(make_config(), whole), *names)
    assert added(old, whole) is old and added(old, whole[::-1][whole["user"][::-1] == "Anonymous"]) is old
    gone = remove_named(old, make_config(remove_users=names[0]))
    assert len(gone.reviews) == len(old.reviews) - 1 and added(gone, whole) is gone
    after = added(gone, pd.concat([frame(("Guest", "hotel1", 5, "The lift was quick.")), whole[COLUMNS]]))
    assert after.reviews["text"][len(gone.reviews) :].tolist() == ["The lift was quick."]
    assert is_stranger(after.reviews["user"].iloc[-1])


def test_the_numbered_strangers_of_other_prepared_data_are_not_the_runs(data, log, tmp_path):
    names = "Anonymous #1", "Anonymous #2"
    old, other = renamed(data, *names), log.copy()
    other.loc[other.index[other["user"] == "Anonymous"][0], "text"] = "The lift was quick."
    save_prepared(renamed(prepare(make_config(), other), *names), tmp_path)
    after = added(old, None, dataset_path=tmp_path)
    assert after.reviews["text"][len(old.reviews) :].tolist() == ["The lift was quick."]
    assert is_stranger(after.reviews["user"].iloc[-1])
    assert added(after, None, dataset_path=tmp_path) is after


def test_a_file_may_lack_some_of_the_runs_text_columns(log):
    config = make_config(text_column="lead, story")
    data = prepare(config, log.rename(columns={"text": "story"}).assign(lead="Our stay"))
    new = frame(("ann", "hut", 4, "The bed was soft."))
    for rows in (new, new.rename(columns={"text": "story"})):
        after = add_reviews(data, read_arrivals(data, config.__class__(**config.values()), rows))
        assert after.reviews["text"].iloc[-1] == "The bed was soft."
    with pytest.raises(FairtellError, match="no column 'story'"):
        added(data, new, text_column="story")


def test_columns_are_found_by_the_runs_names_or_the_usual_ones(log):
    config = make_config(user_column="who", split_column="part", attribute_columns="tier")
    named = {"user": "who", "split": "part"}
    data = prepare(config, log.assign(tier="gold").rename(columns=named))
    inherited = config.__class__(**config.values())
    new = frame(("ann", "hut", 4, "The bed was soft."))
    for rows, tier in ((new, ""), (new.assign(tier="tin").rename(columns=named), "tin")):
        after = add_reviews(data, read_arrivals(data, inherited, rows))
        assert after.train.iloc[-1][["user", "tier"]].tolist() == ["ann", tier]


@pytest.mark.parametrize(
    ("rating", "cause"),
    [(80, "on the run's scale"), (7, "on the run's scale"), ("4/10", "out of 10"), ("true", "bad rating")],
)
def test_ratings_on_another_scale_are_refused(data, rating, cause):
    with pytest.raises(FairtellError, match=cause):
        added(data, frame(("ann", "hut", rating, "The bed was soft.")))


@pytest.mark.parametrize(
    ("flag", "value", "content", "gone"),
    [
        ("remove_users", "Smith, J", None, ["a:b"]),
        ("remove_users", '"Smith, J", twin', None, ["a:b", "size-s", "size-m"]),
        ("remove_users", "ids.txt", "\ufeffSmith, J\r\n\r\n", ["a:b"]),
        ("remove_users", "ids.csv", 'user_id,why\n"Smith, J",asked\n', ["a:b"]),
        ("remove_reviews", "twin:size-s", None, ["size-s", "size-m"]),
        ("remove_reviews", "pairs.csv", 'user,item\n"Smith, J:a",b\n', ["b"]),
    ],
)
def test_removal_takes_what_is_named_out_of_every_table(data, tmp_path, flag, value, content, gone):
    if content:
        (value := tmp_path / value).write_text(content, encoding="utf-8")
    after = remove_named(data, make_config(**{flag: value}))
    numbers = data.reviews["review"][data.reviews["item"].isin(gone)]
    assert len(after.reviews) == len(data.reviews) - len(gone)
    assert not any(rows["review"].isin(numbers).any() for rows in (after.reviews, after.claims, after.train))


@pytest.mark.parametrize(
    ("flag", "value", "cause"),
    [
        ("remove_users", "twin,nobody", "no user 'nobody'"),
        ("remove_users", ",", "names nothing"),
        ("remove_reviews", "twin:size-l", "no review 'twin:size-l'"),
        ("remove_reviews", "Smith, J:a:b", "could name two"),
    ],
)
def test_a_name_must_match_exactly_one_thing(data, flag, value, cause):
    with pytest.raises(FairtellError, match=cause):
        remove_named(data, make_config(**{flag: value}))


def test_only_unseen_reviews_become_a_test_set(data, log):
    config, seen = make_config(), [tuple(first(data, side)[COLUMNS]) for side in ("train", "valid")]
    new = frame(*seen, ("twin", "size-l", *ODD[-1][2:]), ("ann", "hut", 4, "The bed was soft."))
    assert is_own_log(data, read_arrivals(data, config, log), complete=True)
    assert not is_own_log(data, read_arrivals(data, config, pd.concat([log[COLUMNS], new])), complete=True)
    scored, left_out = as_test_set(data, read_arrivals(data, config, new))
    assert (scored.test["user"].tolist(), left_out) == (["ann"], 3)
    assert len(scored.train) == len(data.train)
    with pytest.raises(FairtellError, match="on all 2 of these"):
        as_test_set(data, read_arrivals(data, config, frame(*seen)))


def test_prepared_data_of_format_1_is_its_own_log():
    data = load_prepared(folder := FIXTURES / "prepared_v1")
    arrivals = read_arrivals(data, make_config(dataset_path=folder))
    assert is_own_log(data, arrivals, complete=False)
    assert add_reviews(data, arrivals) is data
