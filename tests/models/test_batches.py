"""Packing, encoding and the small models that are read off the training rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import tiny_config, tiny_data, tiny_game

from fairtell.data.catalog import PAD, UNK, build_catalog, tokens_of
from fairtell.data.encoding import encode
from fairtell.data.packing import (
    ABSENT,
    coarse,
    dealt_batches,
    packed_widths,
    shuffled_batches,
    shuffled_widths,
)
from fairtell.data.prepared import Prepared
from fairtell.data.tones import training_tones
from fairtell.evaluation.model_free import retrieval
from fairtell.evidence.habits import learn_habits
from fairtell.models.biases import best_biases, fit_biases


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.integers(1, 16), min_size=1, max_size=300), st.integers(1, 40), st.integers(0, 99))
@pytest.mark.parametrize("dealt", [True, False])
def test_batches_hold_every_example_once_and_fit_their_widths(dealt, lengths, batch_size, seed):
    lengths, rng = np.array(lengths), np.random.default_rng(seed)
    widths = (packed_widths if dealt else shuffled_widths)(lengths, batch_size)
    batches = dealt_batches(lengths, batch_size, rng) if dealt else shuffled_batches(lengths, widths, rng)
    assert list(widths) == sorted(widths, reverse=True)
    assert sorted(batches[batches != ABSENT]) == list(range(len(lengths)))
    room = (np.arange(batch_size)[:, None] < np.array(widths)).sum(1)
    assert (np.where(batches == ABSENT, 0, lengths[batches]) <= room).all()
    fewer = coarse(widths)
    assert len(set(fewer)) <= 2 and fewer[0] == batch_size and (np.array(fewer) >= widths).all()


def test_a_plain_shuffle_is_hardly_ever_drawn_again_and_still_saves_padding():
    lengths = np.random.default_rng(0).integers(3, 17, 50 * 128)
    widths, as_drawn = shuffled_widths(lengths, 128), 0
    for seed in range(200):
        plain = np.random.default_rng(seed).permutation(len(lengths)).reshape(-1, 128)
        batches = shuffled_batches(lengths, widths, np.random.default_rng(seed))
        as_drawn += np.array_equal(np.sort(batches, 1), np.sort(plain, 1))
    assert as_drawn >= 196
    assert sum(widths) < 0.75 * 128 * 16


def test_an_epoch_gives_every_token_once_and_can_start_anywhere():
    batches = tiny_game(seq_max_len=7).batches
    whole = list(batches.epoch(2))
    assert sum((batch["targets"] != PAD).sum() for batch in whole) == batches.lengths.sum()
    assert sum(batch["mask"].sum() for batch in whole) == batches.lengths.sum()
    for resumed, original in zip(batches.epoch(2, first_step=5), whole[5:], strict=True):
        assert all(np.array_equal(resumed[name], original[name]) for name in original)
    assert not np.array_equal(batches.plan(2), batches.plan(3))


def rows(*tuples):
    return pd.DataFrame(
        tuples, columns=["review", "user", "item", "rating", "feature", "mention", "sentence"]
    )


TRAIN = rows(
    (0, "a", "x", 5.0, "room", "rooms", "clean rooms"),
    (0, "a", "x", 5.0, "battery life", "battery life", "long battery life"),
    (1, "a", "y", 1.0, "room", "rooms", "dark rooms"),
    (2, "b", "y", 3.0, "room", "room", "fine room"),
)
HELD_OUT = rows(
    (3, "b", "new", 9.0, "spa", "spa", "secret spa"), (4, "c", "y", 2.0, "room", "rooms", "dark rooms")
)
CATALOG = build_catalog(Prepared(TRAIN, HELD_OUT, HELD_OUT, {}), tiny_config())


def test_only_training_rows_shape_the_catalog():
    assert (CATALOG.items, CATALOG.rating_high, CATALOG.rating_mean, CATALOG.positive_from) == (
        ["x", "y"],
        5,
        3,
        3,
    )
    assert "secret" not in CATALOG.words
    encoded = encode(HELD_OUT, CATALOG, 4)
    assert (encoded["item"].tolist(), encoded["feature_word"][0]) == ([2, 1], UNK)


def test_a_review_counts_once_and_a_two_word_feature_is_one_token():
    encoded = encode(TRAIN, CATALOG, 4)
    assert (encoded["share"].tolist(), encoded["user_count"].tolist()) == ([0.5, 0.5, 1, 1], [2, 2, 2, 1])
    assert tokens_of("long battery life", "battery life") == ["long", "battery life"]
    assert CATALOG.sentence(encoded["tokens"][1, 1:]) == "long battery life"


def test_retrieval_prefers_the_item_and_falls_back_to_the_template():
    assert retrieval(TRAIN, HELD_OUT) == ["the spa is very good", "dark rooms"]


def test_the_predicted_feature_follows_the_item_and_else_popularity():
    gadget = rows(*[(9, "c", "z", 3.0, "battery life", "battery life", "battery life")] * 40)
    train = pd.concat([TRAIN] * 20 + [gadget])
    habits = learn_habits(train, build_catalog(Prepared(train, HELD_OUT, HELD_OUT, {}), tiny_config()))
    assert habits.likeliest([3, 3], [2, 1]) == ["battery life", "rooms"]
    assert [sorted(items) for items in habits.reviewed] == [[0, 1], [1], [2]]


@pytest.mark.parametrize("weighted", [False, True])
def test_the_biases_solve_the_ridge_regression(monkeypatch, weighted):
    monkeypatch.setattr("fairtell.ranking.signals.SWEEPS", 300)
    catalog = build_catalog(tiny_data(), tiny_config())
    reviews = encode(tiny_data().train.drop_duplicates("review"), catalog, 4)
    users, items = len(catalog.users), len(catalog.items)
    design = np.hstack(
        [np.eye(users)[reviews["user"]], np.eye(items)[reviews["item"]], reviews["share"][:, None]]
    )
    weights = 1.0 + weighted * reviews["item"]
    left = design.T * weights / weights.mean()
    solved = np.linalg.solve(
        left @ design + np.diag([2] * users + [5] * items + [0]), left @ reviews["rating"]
    )
    train = encode(tiny_data().train, catalog, 4)
    biases = fit_biases(train | {"rating_weight": 1.0 + train["item"]}, catalog, 2, 5, weighted)
    assert [*biases.user[:-1], *biases.item[:-1], biases.mean] == pytest.approx(solved, abs=1e-4)


def test_the_biases_take_the_weights_only_if_validation_rows_gain():
    catalog = build_catalog(tiny_data(), tiny_config())
    train, valid = (encode(rows, catalog, 4) for rows in (tiny_data().train, tiny_data().valid))
    unweighted = best_biases(train, valid, catalog)
    # The sample's log over-represents good stays, so leaning on poor ones helps, and the reverse harms.
    helped, harmed = (
        best_biases(train | {"rating_weight": train["rating"] ** power}, valid, catalog)
        for power in (-0.5, 2)
    )
    assert helped.mean < unweighted.mean == harmed.mean


def test_the_critical_tone_goes_to_complaints_that_low_ratings_make():
    said = [(1.0, "weak aroma"), (1.0, "dark aroma"), (3.0, "weak aroma"), (4.0, "weak aroma")]
    said += [(5.0, "dark aroma")] * 3
    train = rows(*((n, "a", str(n), rating, "aroma", "aroma", text) for n, (rating, text) in enumerate(said)))
    catalog = build_catalog(Prepared(train, train, train, {}), tiny_config())

    def tones(source):
        return training_tones(train, encode(train, catalog, 4), catalog, tiny_config(sentiment_source=source))

    assert tones("words").tolist() == [0, 1, 0, 1, 1, 1, 1]
    assert tones("sentence").tolist() == tones("rating").tolist() == [0, 0, 1, 1, 1, 1, 1]
