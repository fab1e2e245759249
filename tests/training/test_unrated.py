"""Logs without ratings, from training to an update."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from shop import shop
from tiny import eager as eager_mode
from tiny import tiny_config

from fairtell.cli import main
from fairtell.config import make_config
from fairtell.data.arrivals import read_arrivals
from fairtell.data.copies import first_copies
from fairtell.data.preparing import prepare
from fairtell.data.tones import tones_of_claims
from fairtell.errors import FairtellError
from fairtell.evaluation.job import describe, score_run
from fairtell.storage.runs import open_run
from fairtell.training import run_train
from fairtell.training.update import run_update

pytestmark = pytest.mark.usefixtures("eager")

CASES = Path(__file__).parent.parent / "reading" / "cases"
# Each customer buys five of the ten items of one aisle, and one of them twice.
ORDERS = pd.DataFrame(
    [
        (f"u{user}", f"aisle{user % 6}-{item}")
        for user in range(120)
        for item in np.random.default_rng(user).permutation(10)[[0, 1, 2, 3, 4, 0]]
    ],
    columns=["user", "item"],
)


@pytest.fixture(scope="module")
def orders_run(tmp_path_factory):
    with eager_mode():
        return run_train(make_config(output_path=tmp_path_factory.mktemp("orders") / "run"), ORDERS)


def scored_without_ratings(folder):
    metrics = score_run(make_config(ckpt=folder))[0]
    assert pd.read_csv(folder / "predictions.csv")[["rating", "predicted_rating"]].isna().all(axis=None)
    assert (
        main(["compare", str(folder), "--output_path", str(folder.parent / f"{folder.name}-compared")]) == 0
    )
    files = [*folder.glob("*.json*"), folder / "report.html", folder / "data" / "stats.json"]
    for text in (describe(metrics, "nete"), *(path.read_text("utf-8") for path in files)):
        assert not [word for word in ("NaN", ">nan<", "MAE", '"mae"', '"mse"', ">Rating<") if word in text]
    return metrics


def test_orders_train_the_ranker_in_no_epochs_and_every_purchase_is_a_hit(orders_run):
    run, ranking = open_run(orders_run, make_config()), scored_without_ratings(orders_run)["ranking"]
    assert not (run.catalog.rated or run.history() or run.load_model().named_weights())
    bought = run.load_data().reviews.query("split == 'test' and item in @run.catalog.items")
    assert ranking["users"] == bought["user"].nunique()
    assert ranking["recall_10"] > 0.9 > 0.3 > ranking["popularity"]["recall_10"]


def test_an_update_knows_its_orders_again(orders_run, tmp_path, said):
    new = pd.concat([ORDERS, pd.DataFrame({"user": ["new"], "item": ["aisle0-0"]})])
    folder = run_update(make_config(ckpt=orders_run, output_path=tmp_path / "b", remove_users="u0"), new)
    reviews = open_run(folder, make_config()).load_data().reviews
    assert "Reviews added: 1 " in said.text
    assert len(reviews) == len(ORDERS) + 1 - 6 and reviews["rating"].isna().all()


def test_a_rated_run_takes_orders_but_refuses_ratings_that_it_cannot_find():
    config = make_config()
    data = prepare(config, ORDERS.assign(rating=np.arange(720) % 5 + 1))
    assert read_arrivals(data, config, ORDERS).reviews["rating"].notna().all()
    with pytest.raises(FairtellError, match=r"if 'Note' is the rating, name it with --rating_column"):
        read_arrivals(data, config, ORDERS.assign(Note=4))


def test_settings_that_need_ratings_or_text_do_not_pass_silently(tmp_path, capsys):
    with pytest.raises(FairtellError, match="--model mf predicts ratings"):
        run_train(make_config(output_path=tmp_path / "run", model="mf"), ORDERS)
    ORDERS.to_csv(tmp_path / "orders.csv", index=False)
    assert (
        main(["train", str(tmp_path / "orders.csv"), "--output_path", str(tmp_path / "run"), "--lr", "1"])
        == 1
    )
    assert "these have no effect: --lr. Leave them out" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
    assert main(["train", str(tmp_path / "orders.csv"), f"--output_path={tmp_path}/run", "--epochs=3"]) == 1
    assert "these have no effect: --epochs. Leave them out" in capsys.readouterr().err


def test_text_without_stars_gives_reasons(tmp_path, said):
    source = CASES / "text_without_stars.csv"
    folder = run_train(
        tiny_config(dataset_path=source, output_path=tmp_path / "run", epochs=1, logged_rows=0)
    )
    assert "rating" not in said.text[said.text.index("Epoch 1/1") :].replace(str(tmp_path), "")
    assert scored_without_ratings(folder)["served"]["answered"] == 1
    points = open_run(folder, make_config()).load_evidence().points("ferry-a")
    sides = {point.phrase: point.polarity for point in points}
    assert (sides["the cabin is cramped"], sides["the crew is helpful"]) == (-1, 1)
    assert {rating for point in points for _, rating, _ in point.quotes} == {None}


def test_a_sentence_takes_its_tone_from_its_own_opinions():
    data = shop(("ann", "inn", np.nan, "room: tiny; room: lovely; bed: not hard"))
    unread = data.train[:1].assign(feature="bar", sentence="the bar was terrible")
    assert tones_of_claims(pd.concat([data.train, unread]), data.claims).tolist() == [0, 1, 1, 0]


def test_copies_need_no_stars_to_agree():
    rows = pd.DataFrame({"user": "ann", "rating": np.nan, "time": [1, 1, 2], "text": "A lovely pool"})
    assert first_copies(rows).tolist() == [0, 0, 2]
