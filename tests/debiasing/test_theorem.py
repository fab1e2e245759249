"""Theorem 2 of the USER paper by Monte Carlo, and the claims about the draws that it rests on."""

import numpy as np
import pytest
from scipy import stats

from fairtell.data.sample import draw_held_out, draw_training, make_world
from fairtell.data.sample.draws import RATING_NOISE

LOGS = 600
WORLD = make_world(300)
USERS, ITEMS = WORLD.item_propensity.shape
FEATURES = WORLD.feature_quality.shape[1]
ALL_PAIRS = np.indices((USERS, ITEMS)).reshape(2, -1)
FEATURE_PROPENSITY = WORLD.feature_propensity(*ALL_PAIRS).reshape(USERS, ITEMS, FEATURES)

# The losses of a fixed model that has learnt the bias: it predicts 4 stars and expects common features.
PREDICTED_RATING = 4
TEXT_LOSS = -np.log(FEATURE_PROPENSITY.mean(axis=(0, 1))) + (WORLD.feature_quality < 0)  # (items, features)


@pytest.fixture(scope="module")
def logs():
    rng = np.random.default_rng(0)
    return [draw_training(WORLD, rng) for _ in range(LOGS)]


def ideal_rating_loss():
    edges = [-np.inf, 1.5, 2.5, 3.5, 4.5, np.inf]
    chances = np.diff(stats.norm.cdf(edges, WORLD.latent_rating[..., None], RATING_NOISE))
    return (chances @ (np.arange(1, 6) - PREDICTED_RATING) ** 2).mean()


def observed_loss(log, losses, weights):
    """The paper's mean over users, then over their items, then over the review's features."""
    return (weights * losses / log.sentence_counts / WORLD.review_counts[log.users]).sum() / USERS


def item_weights(log):
    return 1 / ITEMS / log.item_propensity


def feature_weights(log):
    return 1 / FEATURES / log.feature_propensity


def standard_errors_off(estimates, ideal):
    error = stats.sem(estimates)
    assert error < 0.01 * ideal, "too few logs to show a bias"
    return abs(np.mean(estimates) - ideal) / error


def test_the_weighted_rating_loss_is_unbiased_and_the_naive_one_is_not(logs):
    def bias(weigh):
        estimates = [observed_loss(log, (log.ratings - PREDICTED_RATING) ** 2, weigh(log)) for log in logs]
        return standard_errors_off(estimates, ideal_rating_loss())

    assert bias(item_weights) < 3
    assert bias(lambda log: 1) > 20


def test_the_text_loss_is_unbiased_only_with_feature_weights(logs):
    def bias(weigh):
        estimates = [observed_loss(log, TEXT_LOSS[log.items, log.features], weigh(log)) for log in logs]
        return standard_errors_off(estimates, TEXT_LOSS.mean())

    assert bias(lambda log: item_weights(log) * feature_weights(log)) < 3
    assert bias(item_weights) > 20
    assert bias(lambda log: 1) > 20


def test_the_propensities_are_distributions():
    for table in (WORLD.item_propensity, FEATURE_PROPENSITY):
        assert table.min() > 0
        np.testing.assert_allclose(table.sum(axis=-1), 1)


def test_each_pair_is_reviewed_as_often_as_its_propensity_says(logs):
    seen = np.zeros((USERS, ITEMS))
    for log in logs:
        reviewed = np.zeros((USERS, ITEMS), dtype=bool)
        reviewed[log.users, log.items] = True
        np.testing.assert_array_equal(reviewed.sum(axis=1), WORLD.review_counts)
        seen += reviewed
    chance = WORLD.review_counts[:, None] * WORLD.item_propensity
    squared_z = (seen - LOGS * chance) ** 2 / (LOGS * chance * (1 - chance))
    assert squared_z.mean() == pytest.approx(1, abs=0.15)


def test_held_out_reviews_are_uniform_although_they_avoid_training_pairs(logs):
    rng = np.random.default_rng(1)
    draws = [draw_held_out(WORLD, log, 100, rng) for log in logs]
    pairs = np.concatenate([draw.users * ITEMS + draw.items for draw in draws])
    features = np.concatenate([draw.features for draw in draws])
    for ids, size in ((pairs, USERS * ITEMS), (pairs % ITEMS, ITEMS), (features, FEATURES)):
        assert stats.chisquare(np.bincount(ids, minlength=size)).pvalue > 0.01
