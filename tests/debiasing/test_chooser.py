import numpy as np
import pandas as pd
import pytest
from mindspore import Tensor
from scipy.special import softmax
from shop import many, shop
from tiny import tiny_config

from fairtell.data.catalog import build_catalog
from fairtell.debiasing import chooser
from fairtell.devices.runtime import start
from fairtell.evidence import choosing
from fairtell.evidence.building import Corpus, build_evidence, evidence_of
from fairtell.evidence.choosing import CANDIDATES, RECOMMENDATION, UNTRAINED

DATA = shop(
    *many(3, "inn", 5, "pool: lovely; bed: soft"),
    *many(2, "inn", 5, "pool: lovely", first=3),
    ("u0", "spa", 5, "pool: lovely"),
)


def test_the_cell_gives_the_loss_of_the_served_scores(eager):
    rng, cell = np.random.default_rng(0), chooser.Chooser(0)
    cell.output.set_data(Tensor(rng.normal(size=cell.output.shape).astype("f")))
    rows = rng.normal(size=(4, CANDIDATES, len(UNTRAINED))).astype("f")
    places = np.tile(np.arange(CANDIDATES), (4, 1))
    batch = {"inputs": rows, "absent": chooser.ABSENT * (places > 4), "target": np.isin(places, [1, 3])}
    losses = cell({name: Tensor(array.astype("f")) for name, array in batch.items()})["text"].asnumpy()
    chances = softmax(choosing.scores(cell.arrays(), rows)[:, :5], 1)
    assert losses == pytest.approx(-np.log(chances[:, [1, 3]].sum(1)), abs=1e-3)


def test_a_training_review_sees_its_item_as_it_would_be_without_it():
    corpus = Corpus(DATA.reviews, DATA.claims)
    made = dict(corpus.items())
    rows = chooser.choices(evidence_of(corpus, made.items()), made, DATA.reviews, {0: {"pool", "bed"}})
    without = build_evidence(DATA.reviews[1:], DATA.claims)
    among = choosing.candidates(without.points("inn"), RECOMMENDATION)
    expected = choosing.inputs(among, 4, without.interests["u0"], without.feature_shares)
    assert rows.inputs[0, :2, :5] == pytest.approx(expected[:, :5])
    assert rows.features[0, :3].tolist() == ["pool", "bed", ""]


def test_the_weights_turn_it_from_what_everyone_mentions(monkeypatch):
    """Three in four write of the common feature. The others spread over 20, each of which tells far more."""
    start(tiny_config())
    monkeypatch.setattr(chooser, "STEPS", 60)
    rng, count = np.random.default_rng(0), 1000
    features = np.full((count, CANDIDATES), "", object)
    features[:, 0], features[:, 1] = "room", [f"rare{n % 20}" for n in range(count)]
    inputs = np.zeros((count, CANDIDATES, len(UNTRAINED)), "f")
    inputs[:, 1, -1] = -2
    described = np.arange(CANDIDATES) == (rng.random(count) < 0.25)[:, None]
    reviews = pd.DataFrame({"review": range(count), "user": np.arange(count).astype(str), "item": "inn"})
    shares = np.where(features == "room", 0.75, 0.25 / 20)
    rows = chooser.Choices(reviews, inputs, features, described, shares)
    catalog = build_catalog(DATA, tiny_config())

    def rare_share(**settings):
        config = tiny_config(weight_power=1, **settings)
        weights = chooser.train_chooser(rows, rows, catalog, config)
        return softmax(
            choosing.scores({name: np.array(one) for name, one in weights.items()}, inputs[0, :2])
        )[1]

    assert rare_share(debias="none") == pytest.approx(0.25, abs=0.05)
    assert rare_share(debias="user") == pytest.approx(20 / 21, abs=0.05)
