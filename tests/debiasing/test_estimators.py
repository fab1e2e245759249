"""The contract that every estimator keeps, and the initial propensities."""

from dataclasses import replace

import numpy as np
import pytest
from tiny import tiny_config, tiny_data, tiny_game

from fairtell.data.catalog import build_catalog
from fairtell.data.encoding import encode
from fairtell.debiasing.objective import ESTIMATORS
from fairtell.debiasing.propensities import (
    by_period,
    check_columns,
    fit_softmax,
    frequencies,
    initial_propensities,
)
from fairtell.errors import FairtellError

RNG = np.random.default_rng(0)
LOSSES, CHANCES = np.array([1.0, 2.0, 9.0]), np.array([0.7, 0.2, 0.1])
SEEN, UNIFORM = RNG.choice(3, 200_000, p=CHANCES), RNG.choice(3, 200_000)


def terms(propensities=CHANCES, imputed=LOSSES * 0):
    weights = 1 / (3 * propensities[SEEN])
    observed = {"losses": LOSSES[SEEN], "weights": weights, "share": np.ones(len(SEEN))}
    return observed | {"imputed": imputed[SEEN], "imputed_uniform": imputed[UNIFORM]}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_true_propensities_give_the_uniform_mean(name):
    expected = LOSSES @ CHANCES if name == "none" else LOSSES.mean()
    assert ESTIMATORS[name](terms(), np.sum) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_rows_without_a_share_do_not_count(name):
    padded = {key: np.append(values, 0 if key == "share" else 1e6) for key, values in terms().items()}
    assert ESTIMATORS[name](padded, np.sum) == pytest.approx(ESTIMATORS[name](terms(), np.sum))


def test_doubly_robust_needs_only_one_of_its_models_to_be_right():
    wrong = np.full(3, 1 / 3)
    assert ESTIMATORS["dr"](terms(wrong, LOSSES), np.sum) == pytest.approx(LOSSES.mean(), rel=0.02)
    assert ESTIMATORS["dr"](terms(CHANCES, LOSSES[::-1]), np.sum) == pytest.approx(LOSSES.mean(), rel=0.02)
    assert ESTIMATORS["snips"](terms(wrong), np.sum) < 0.6 * LOSSES.mean()


def test_a_doubly_robust_game_adds_the_error_on_uniform_pairs(eager):
    biases_alone = {"imputation": "fixed", "rating_factors": 0, "all_ratings": False, "seq_max_len": 2}
    robust, plain = (tiny_game(debias=name, **biases_alone) for name in ("dr", "snips"))
    robust.batch["uniform_rating"] += robust.catalog.rating_spread
    losses = [float(tiny.game.play(tiny.batch, 1e-3, 0)["rating_loss"]) for tiny in (robust, plain)]
    # The rater starts at the imputation, so only the shift of one spread is left.
    assert losses[0] - losses[1] == pytest.approx(1, abs=0.02)


def test_propensities_follow_the_period():
    ids, times = np.repeat([0, 1, 0], [40, 40, 1]), np.append(np.arange(80.0), np.nan)
    popular = frequencies(ids, np.ones(81), 2)
    estimate = by_period(ids, np.ones(81), popular, times, 2)
    assert popular == pytest.approx([42 / 83, 41 / 83])
    assert estimate[[0, 79, 80]] == pytest.approx(
        [(40 + 2 * popular[0]) / 42, (40 + 2 * popular[1]) / 42, popular[0]]
    )


def test_the_factorisation_learns_who_sees_what(eager):
    user = np.arange(4000) % 2
    item = np.where(np.random.default_rng(1).random(4000) < 0.9, user, 1 - user).astype(np.int32)
    found = fit_softmax([user], item, np.ones(4000), np.arange(4000), np.full(2, 0.5), tiny_config())
    assert found[item == user].mean() == pytest.approx(0.9, abs=0.04)
    assert found[item != user].mean() == pytest.approx(0.1, abs=0.04)


def test_logged_propensities_are_used_for_real_data_but_not_peeked_at_in_the_sample():
    rows, catalog = tiny_data().train, build_catalog(tiny_data(), tiny_config())
    train, true = encode(rows, catalog, 4), rows["item_propensity"].to_numpy("f")

    def estimate(catalog, **settings):
        return initial_propensities(rows, train, catalog, tiny_config(**settings))["item_propensity"]

    assert not np.allclose(estimate(catalog), true)
    assert np.allclose(estimate(catalog, propensity="logged"), true)
    assert np.allclose(estimate(replace(catalog, synthetic=False)), true)
    with pytest.raises(FairtellError, match="--time_column"):
        check_columns(rows, tiny_config(propensity="time"))
