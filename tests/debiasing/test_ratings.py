"""Every rating counts: the rater's solution, logged propensities, and logs with no text."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from mindspore import Tensor
from tiny import tiny_config, tiny_data, tiny_game

from fairtell.cli import main
from fairtell.config.former import FORMAT_1_SETTINGS
from fairtell.data.batches import to_tensors
from fairtell.data.catalog import build_catalog
from fairtell.data.preparing import obtain
from fairtell.data.sample import raw_reviews
from fairtell.debiasing.propensities import check_meaning, is_per_pair
from fairtell.debiasing.setup import set_up, training_ratings, validation_ratings
from fairtell.models import factors
from fairtell.models.biases import fit_biases
from fairtell.storage import checkpoint

USERS, ITEMS = 60, 40
TRUE = np.clip(3 + np.outer(np.resize([-1, 1], USERS), np.linspace(-2, 2, ITEMS)), 1, 5).round()
CHANCE = 0.12 * TRUE  # of being observed: people review what they like


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    user, item = np.nonzero(np.random.default_rng(0).random(TRUE.shape) < CHANCE)
    path = tmp_path_factory.mktemp("ratings") / "log.csv"
    columns = {"user": user, "item": item, "rating": TRUE[user, item], "propensity": CHANCE[user, item]}
    pd.DataFrame(columns).to_csv(path, index=False)
    return obtain(tiny_config(dataset_path=str(path), split_method="random"))


def game_on(data, **settings):
    config = tiny_config(dropout_prob=0, **settings)
    catalog = build_catalog(data, config)
    game, batches, valid = set_up(data, catalog, config)
    return game, batches.collate(batches.plan(1)[0], 1, 0), valid, catalog


def rated(model, users, items):
    return model.rate(model.rating_pair(Tensor(users), Tensor(items)), None).asnumpy()


def test_the_factors_end_where_their_objective_is_flat(log, monkeypatch):
    monkeypatch.setattr(factors, "SWEEPS", 1500)
    catalog = build_catalog(log, tiny_config())
    train = training_ratings(log, catalog, tiny_config())
    train["rating_weight"] = w = 1 / train["item_propensity"].astype(float)
    traits, u, i = factors.graph_traits(train, catalog), train["user"], train["item"]
    fit = factors.fit_factors(train, catalog, fit_biases(train, catalog, 2, 3, True), traits, 1, 4, 0)

    def objective(mean, p, q):
        errors = (train["rating"] - mean) / fit.spread - p[u, 0] - q[i, 0] - p[u, 1] * q[i, 1]
        total = (w / w.mean() * errors**2).sum()
        for values, x, ridges in ((p, traits[0], (2, 4)), (q, traits[1], (3, 4))):
            for column, ridge, held in zip(values.T, ridges, (10, 50), strict=True):
                # The least |column - x·β|² + held·|β|² over β, in closed form.
                total += ridge * column @ np.linalg.solve(np.eye(len(x)) + x @ x.T / held, column)
        return total

    rng, point = np.random.default_rng(0), (fit.mean, fit.users.values, fit.items.values)
    for _ in range(5):
        step = [1e-4 * rng.standard_normal(np.shape(part)) for part in point]
        up, down = (objective(*(a + sign * b for a, b in zip(point, step, strict=True))) for sign in (1, -1))
        assert abs(up - down) / 2e-4 < 0.05
    assert objective(fit.mean, 0.9 * point[1], point[2]) > objective(*point) + 0.5
    assert np.abs(fit.users.values[:, 1]).max() > 0.1
    assert not fit.users.values[-1].any() and not fit.items.values[-1].any()


def test_a_logged_propensity_gives_the_same_weights_per_pair_and_per_choice(log):
    reviews, config = log.reviews, tiny_config()
    counts = reviews["user"].map(reviews[reviews["split"] == "train"]["user"].value_counts())
    per_choice = replace(
        log, stored_reviews=reviews.assign(item_propensity=reviews["item_propensity"] / counts)
    )
    catalog = build_catalog(log, config)
    for data in (log, per_choice):
        assert is_per_pair(data.reviews[reviews["split"] == "train"], config) == (data is log)
        check_meaning(data.reviews, catalog, config)
        train, valid = training_ratings(data, catalog, config), validation_ratings(data, catalog, config)
        assert train["item_propensity"] * train["user_count"] == pytest.approx(0.12 * train["rating"])
        assert valid["rating_weight"] == pytest.approx(1 / (0.12 * valid["rating"]))


@pytest.mark.parametrize(
    ("items", "chances"),
    [(40, [0.02]), (2000, [0.002, 0.003]), (20, [0.01, 0.01, 0.01, 0.9])],
    ids=["all equal", "most items have no review", "a user's sum is over 1"],
)
def test_propensities_that_fit_both_meanings_need_the_flag(items, chances, tmp_path, capsys):
    rng = np.random.default_rng(0)
    pairs = [(user, item) for user in range(30) for item in rng.choice(items, 6, replace=False)]
    rows = pd.DataFrame(pairs, columns=["user", "item"])
    rows.assign(rating=rng.integers(1, 6, 180), propensity=rng.choice(chances, 180)).to_csv(
        tmp_path / "log.csv", index=False
    )
    assert main(["train", str(tmp_path / "log.csv"), "--output_path", str(tmp_path / "run")]) == 1
    assert "--propensity_of pair" in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "run").exists()


def test_a_log_with_no_text_is_debiased_with_no_flags(log, eager):
    errors = {}
    for debias in ("none", "user"):
        game, batch, _, catalog = game_on(log, debias=debias, rating_factors=0)
        assert not game.model.writes
        users, items = np.indices((len(catalog.users), len(catalog.items)), np.int32).reshape(2, -1)
        errors[debias] = abs(rated(game.model, users, items).mean() - TRUE.mean())
    assert errors["user"] < errors["none"] / 2
    weights = game.weighted.weights.at_start(batch)["rating_weight"]
    assert weights == pytest.approx(1 / (0.12 * batch["rating"]), rel=1e-4)


def test_the_joint_imputation_follows_wang_et_al(log, eager):
    game, batch, _, catalog = game_on(log, debias="dr")
    for table in game.imputation.get_parameters():
        table.set_data(Tensor(np.random.default_rng(0).normal(0, 0.3, table.shape).astype("f")))
    state, weights = checkpoint.snapshot(game.state()), 1 / batch["rating"] * batch["present"]

    def imputed(user, item):
        p, q = state["imputation.user"][user], state["imputation.item"][item]
        return p[:, 0] + q[:, 0] + (p[:, 1:] * q[:, 1:]).sum(1)

    seen, drawn = imputed(batch["user"], batch["item"]), imputed(batch["uniform_user"], batch["uniform_item"])
    residual = (batch["rating"] - rated(game.model, batch["user"], batch["item"])) / catalog.rating_spread
    report = game.play(batch, 1e-3, 1e-3)
    correction = np.average(residual**2 - seen**2, weights=weights)
    assert report["rating_loss"] == pytest.approx(
        np.average(drawn**2, weights=batch["present"]) + correction, rel=1e-3
    )
    assert report["imputation_loss"] == pytest.approx(
        np.average((seen - residual) ** 2, weights=weights), 1e-3
    )
    held = (Tensor((residual * catalog.rating_spread).astype("f")), Tensor(weights))
    _, after = game.imputation_step.network(to_tensors(batch), *held)
    assert float(after["imputation_loss"]) < report["imputation_loss"]


def test_reviews_with_no_sentence_train_the_rater_and_text_steps_keep_them(eager):
    data = tiny_data()
    silent = data.reviews[data.reviews["split"] == "train"].head(30)
    silent = silent.assign(user="silent", rating=-5.0, review=silent["review"] + 10_000)
    data = replace(data, stored_reviews=pd.concat([data.reviews, silent], ignore_index=True))
    game, _, valid, catalog = game_on(data)
    assert catalog.rating_low == -5
    assert rated(game.model, catalog.user_ids(["silent"] * 20), valid["item"][:20]).mean() < -1
    assert not [p.name for p in game.model.trainable_params() if "_bias" in p.name or "tastes" in p.name]
    assert "silent" not in build_catalog(data, tiny_config(all_ratings=False)).users


def test_under_split_method_all_every_reviewer_is_known(log):
    reviews = log.reviews.assign(user=log.reviews["user"].where(log.reviews["split"] != "valid", "late"))
    for method in ("random", "all"):
        data = replace(log, stored_reviews=reviews, stats=log.stats | {"split_method": method})
        assert ("late" in build_catalog(data, tiny_config()).users) == (method == "all")


def test_format_1_has_no_new_weights(eager):
    game = tiny_game(debias="dr", **FORMAT_1_SETTINGS).game
    assert not [name for name in game.state() if "tastes" in name or "imputation" in name]
    assert {"rater.ridges", "min_step.moment1.rater.user_bias"} <= set(game.state())


def test_a_rewritten_reviews_sentences_train_with_the_latest_rating(eager):
    config, log = tiny_config(), raw_reviews(200)
    log["split"] = np.resize(["train", "train", "train", "valid", "test"], len(log))
    both = log[:2].assign(user="fickle", item="hut", rating=[5, 1], text="The bed was soft.")
    data = obtain(config, pd.concat([log, both]))
    catalog = build_catalog(data, config)
    train = set_up(data, catalog, config)[1].examples
    own = train["user"] == catalog.user_ids(["fickle"])
    assert own.sum() >= 2 and set(train["rating"][own]) == {1}
