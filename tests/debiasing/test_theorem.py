"""Theorem 2 of the USER paper by Monte Carlo, and the claims about the draws that it rests on."""

from types import SimpleNamespace

import numpy as np
import pytest
from mindspore import Tensor, float32
from scipy import stats
from tiny import eager

from fairtell.config import make_config
from fairtell.data.sample import RATING_NOISE, draw_held_out, draw_training, make_world
from fairtell.debiasing.objective import inverse_propensity, unweighted
from fairtell.debiasing.weights import Weights, initial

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


def estimates(logs, part, losses, **settings):
    """Each log's loss under our weights and estimator, with the true propensities, on the paper's scale."""
    config = make_config(config_path="paper", protect_num=0, **settings)
    catalog = SimpleNamespace(users=range(USERS), items=range(ITEMS), features=range(FEATURES))
    batch = {
        "user_count": np.concatenate([WORLD.review_counts[log.users] for log in logs]),
        "item_propensity": np.concatenate([log.item_propensity for log in logs]),
        "feature_propensity": np.concatenate([log.feature_propensity for log in logs]),
    }
    batch = {name: Tensor(column, float32) for name, column in batch.items()}
    with eager():
        weights = Weights(config, catalog, {})(batch, initial(batch))[f"{part}_weight"].asnumpy()
    found = []
    for log, own in zip(logs, np.split(weights, np.cumsum([len(log.users) for log in logs])), strict=False):
        terms = {"losses": losses(log), "weights": own, "share": 1 / log.sentence_counts}
        found.append(inverse_propensity(terms, np.sum) * terms["share"].sum())  # the paper sums over reviews
    return np.array(found)


def naive(logs, losses):
    terms = ({"losses": losses(log), "share": 1 / log.sentence_counts} for log in logs)
    return [unweighted(one, np.sum) for one in terms]


def standard_errors_off(estimates, ideal):
    error = stats.sem(estimates)
    assert error < 0.01 * ideal, "too few logs to show a bias"
    return abs(np.mean(estimates) - ideal) / error


def test_the_weighted_rating_loss_is_unbiased_and_the_naive_one_is_not(logs):
    def losses(log):
        return (log.ratings - PREDICTED_RATING) ** 2

    assert standard_errors_off(estimates(logs, "rating", losses), ideal_rating_loss()) < 3
    assert standard_errors_off(naive(logs, losses), ideal_rating_loss()) > 20


def test_the_text_loss_is_unbiased_only_with_feature_weights(logs):
    def losses(log):
        return TEXT_LOSS[log.items, log.features]

    assert standard_errors_off(estimates(logs, "text", losses), TEXT_LOSS.mean()) < 3
    by_item_alone = FEATURES * estimates(logs, "text", losses, ablate="F")
    assert standard_errors_off(by_item_alone, TEXT_LOSS.mean()) > 20
    assert standard_errors_off(naive(logs, losses), TEXT_LOSS.mean()) > 20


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
