import hashlib
import re
from itertools import groupby

import numpy as np
import pytest

from fairtell import FairtellError
from fairtell.data.sample import make_world, raw_reviews, sample_log
from fairtell.data.sample.sentences import features
from fairtell.metrics import polarity

LOG = sample_log()
ROWS = LOG.rows
TRAIN = ROWS[ROWS.split == "train"]


def test_the_sample_never_changes():
    """Published figures were measured on exactly these rows."""
    lines = ROWS[["user", "item", "rating", "text", "feature", "group", "split"]].to_csv(lineterminator="\n")
    assert hashlib.sha256(lines.encode()).hexdigest()[:16] == "d5731b580c1b0d2f"


def test_it_is_labelled():
    assert (LOG.synthetic, LOG.extracted, LOG.attributes) == (True, True, ("group",))


@pytest.mark.parametrize("size", [200, 777, 6000])
def test_reviews_are_whole_and_on_one_side(size):
    rows = ROWS if size == 6000 else sample_log(size).rows
    reviews = rows.groupby(["user", "item"]).agg(
        sides=("split", "nunique"),
        ratings=("rating", "nunique"),
        split=("split", "first"),
        n=("text", "size"),
    )
    assert (reviews.sides == 1).all() and (reviews.ratings == 1).all()
    assert len(list(groupby(zip(rows.user, rows.item, strict=True)))) == len(reviews)
    assert not rows.duplicated(["user", "item", "feature"]).any()
    sizes = reviews.groupby("split").n
    assert sizes.max().to_dict() == {"train": 3, "valid": 1, "test": 1}
    expected = {"train": size, "valid": size / 6, "test": size / 6}
    assert sizes.size().to_dict() == pytest.approx(expected, rel=0.2)


def test_each_sentence_names_its_feature_and_no_other():
    any_feature = re.compile("|".join(rf"\b{feature.name}\b" for feature in features()))
    for text, feature in zip(ROWS.text, ROWS.feature, strict=True):
        assert re.fullmatch(r"[a-z-]+( [a-z-]+){3,14}", text)
        assert any_feature.findall(text) == [feature]


def test_verbs_agree_in_number():
    text = "\n".join(ROWS.text)
    assert "towels were" in text and "towels was" not in text
    assert "room was" in text and "room were" not in text


def test_the_stated_propensities_are_the_worlds():
    world, names = make_world(), [feature.name for feature in features()]
    users, items = ROWS.user.str[1:].astype(int).to_numpy(), ROWS.item.str[5:].astype(int).to_numpy()
    chances = world.feature_propensity(users, items)[np.arange(len(ROWS)), ROWS.feature.map(names.index)]
    np.testing.assert_allclose(ROWS.item_propensity, world.item_propensity[users, items])
    np.testing.assert_allclose(ROWS.feature_propensity, chances)


@pytest.mark.parametrize("column", ["item", "feature"])
def test_training_has_a_long_tail(column):
    shares = TRAIN[column].value_counts(normalize=True)
    assert shares.iloc[: len(shares) // 5].sum() > 0.5


def test_the_confounder_raises_exposure_and_rating():
    world = make_world()
    for effect in (np.log(world.item_propensity), world.latent_rating):
        assert np.corrcoef(world.confounder.ravel(), effect.ravel())[0, 1] > 0.25


def test_tone_follows_the_rating():
    tone = TRAIN.assign(tone=polarity(TRAIN.text)).groupby("rating").tone.mean()
    assert tone.index.tolist() == [1, 2, 3, 4, 5]
    assert tone.is_monotonic_increasing and tone[2] < 0 < tone[4]


def test_one_group_writes_more_but_they_overlap():
    assert ROWS.groupby("user").group.nunique().max() == 1
    short, long = (ROWS.text[ROWS.group == group].str.split().str.len() for group in "ab")
    assert (short.mean(), long.mean()) == pytest.approx((6, 11), abs=0.6)
    assert short.quantile(0.95) >= long.quantile(0.05)


def test_raw_reviews_are_the_training_rows_as_prose():
    raw, rows = raw_reviews(200), sample_log(200).rows.query("split == 'train'")
    assert list(raw.columns) == ["user", "item", "rating", "text", "group"]
    assert raw.text.str.fullmatch(r"([A-Z][a-zI -]+\. ?){1,3}").all()
    assert " ".join(raw.text).lower() == ". ".join(rows.text) + "."


def test_too_small_a_sample_is_refused():
    with pytest.raises(FairtellError, match="at least 200"):
        sample_log(10)
