import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shop import many, shop

from fairtell.config import make_config
from fairtell.data.catalog import build_catalog, rating_scale
from fairtell.errors import FairtellError
from fairtell.evidence.building import build_evidence, changed_at, with_ratings
from fairtell.evidence.choosing import RECOMMENDATION, STRENGTH, WEAKNESS, about, choose, pros_and_cons
from fairtell.evidence.grouping import LOOSE, is_loose
from fairtell.evidence.points import Evidence

DAY = 86_400


def evidence_of(*reviews, days=None):
    data = shop(*reviews)
    rows = data.reviews if days is None else data.reviews.assign(time=1.5e9 + DAY * np.array(days, float))
    return build_evidence(rows, data.claims)


def said(*remarks, rating=3):
    return [(f"u{number}", "inn", rating, remark) for number, remark in enumerate(remarks)]


def counts(evidence, item="inn"):
    return {point.phrase: (point.support, point.against) for point in evidence.points(item)}


def chosen(evidence, user, item="inn", lead=STRENGTH, used=()):
    return choose(evidence, user, item, evidence.points(item), lead, used)


def test_other_words_for_the_same_count_together_and_opposites_against():
    remarks = ["room: spotless"] * 2 + ["rooms: clean", "room: filthy", "room: not clean", "room: small"]
    found = counts(evidence_of(*said(*remarks)))
    assert (found["the room is spotless"], found["the room is small"]) == ((3, 2), (1, 0))


def test_friendly_staff_and_great_service_are_one_point_and_small_and_worn_rooms_are_two():
    remarks = ["staff: friendly; rooms: small"] * 3 + ["service: great; rooms: worn"] * 2
    assert counts(evidence_of(*said(*remarks))) == {
        "the staff is friendly": (5, 0),
        "the rooms are small": (3, 0),
        "the rooms are worn": (2, 0),
    }


def test_a_reviewer_counts_once_by_their_latest_review_and_so_do_copies():
    evidence = evidence_of(
        ("ann", "inn", 1, "bar: awful"),
        ("ann", "inn", 5, "pool: lovely, great"),
        ("bot", "inn", 5, "pool: lovely, great", "train", 1),
    )
    assert list(counts(evidence).values()) == [(1, 0)] and evidence.reviewers == {"inn": 1}


@pytest.mark.parametrize(("others", "found"), [(8, 2), (9, 1)])
def test_a_point_needs_two_reviewers_once_the_item_has_ten(others, found):
    evidence = evidence_of(*many(others, "inn", 5, "pool: lovely"), ("x", "inn", 5, "bed: soft"))
    assert len(evidence.points("inn")) == found


def test_praise_that_is_found_mostly_in_one_star_reviews_is_a_misreading():
    reviews = many(3, "inn", 1, "noise: incredible; bed: hard") + many(2, "inn", 2, "bar: great", first=3)
    assert set(counts(evidence_of(*reviews))) == {"the bed is hard", "the bar is great"}


def test_a_trait_takes_its_side_from_the_stars():
    data = shop(*many(2, "stout", 5, "finish: bitter"), *many(2, "lager", 2, "finish: bitter", first=2))
    evidence = build_evidence(data.reviews, data.claims.assign(kind="trait", polarity=0))
    assert [evidence.points(item)[0].polarity for item in ("stout", "lager")] == [1, -1]


def test_without_stars_a_reviews_own_opinions_stand_in_for_them():
    rant = "noise: incredible; bed: hard, small, worn, dirty"
    found = evidence_of(*many(3, "inn", np.nan, rant), *many(2, "inn", np.nan, "bar: great", first=3))
    assert [point.phrase for point in found.points("inn") if point.polarity > 0] == ["the bar is great"]
    assert {rating for point in found.points("inn") for _, rating, _ in point.quotes} == {None}

    stout, lager = "finish: bitter; head: lovely", "finish: bitter; head: awful"
    data = shop(*many(2, "stout", np.nan, stout), *many(2, "lager", np.nan, lager, first=2))
    data.claims.loc[data.claims["feature"] == "finish", ["kind", "polarity"]] = "trait", 0
    found = build_evidence(data.reviews, data.claims)
    assert [[point.polarity for point in found.points(item)] for item in found.items] == [[-1, -1], [1, 1]]

    silent = many(5, "inn", np.nan, "", first=50)
    reviews = silent + many(30, "inn", np.nan, "texture: creamy")
    changed = evidence_of(
        *reviews, *many(12, "inn", np.nan, "taste: awful", first=30), days=10 * np.arange(47)
    )
    assert counts(changed) == {"the taste is awful": (12, 0)}


@pytest.mark.parametrize(
    ("ratings", "scale"),
    [([4, 5], (1, 5)), ([2, 3], (1, 5)), ([2, 3] * 50, (1, 3)), ([0, 1], (0, 1)), ([-2, 2], (-2, 2))],
)
def test_the_scale_of_ratings(ratings, scale):
    assert rating_scale(np.array(ratings)) == scale


def test_a_verdict_is_no_pro_but_is_a_con_where_the_angry_say_no_more():
    data = shop(*many(6, "inn", 5, "hotel: great"), *many(6, "inn", 1, "hotel: awful", first=6))
    evidence = build_evidence(data.reviews, data.claims.assign(kind="verdict"))
    pros, cons = pros_and_cons(evidence.points("inn"), 5)
    assert (pros, [point.support for point in cons]) == ([], [6])


@pytest.mark.parametrize("remark", ["crust: gluten free", "parking: free", "toy: safe", "bar: healthy"])
def test_a_sensitive_statement_needs_three_reviewers_and_none_against(remark):
    denied = remark.replace(": ", ": not ")
    reviews = many(2, "few", 3, remark) + many(3, "enough", 3, remark) + many(5, "disputed", 3, remark)
    evidence = evidence_of(*reviews, ("x", "disputed", 3, denied))
    assert [item for item in evidence.items if evidence.points(item)] == ["enough"]


def test_recent_reviews_count_for_more():
    reviews = said(*["pool: lovely"] * 4, *["bed: soft"] * 3, rating=5)
    pros = pros_and_cons(evidence_of(*reviews, days=[0] * 4 + [2000] * 3).points("inn"), 5)[0]
    assert [(point.feature, point.support) for point in pros] == [("bed", 3), ("pool", 4)]
    assert pros[1].weight == pytest.approx(4 * 0.5 ** (2000 / 365.25 / 3), abs=0.01)
    assert pros[0].quotes[0][2] == "2023-01-04"


def test_an_item_that_has_changed_is_described_as_it_is_now():
    reviews = many(30, "inn", 5, "texture: creamy") + many(12, "inn", 1, "taste: awful", first=30)
    evidence = evidence_of(*reviews, days=10 * np.arange(42))
    assert counts(evidence) == {"the taste is awful": (12, 0)}
    assert (evidence.since, evidence.reviewers) == ({"inn": "2018-05-10"}, {"inn": 12})


def test_a_warning_outlasts_a_change_of_the_ratings():
    reviews = many(30, "inn", 5, "texture: creamy") + many(3, "inn", 5, "toy: not safe", first=30)
    reviews += many(12, "inn", 1, "taste: awful", first=33) + many(3, "inn", 1, "toy: safe", first=45)
    evidence = evidence_of(*reviews, days=10 * np.arange(48))
    assert evidence.since and set(counts(evidence)) == {"the taste is awful", "the toy is not safe"}


def test_ratings_that_only_scatter_show_no_change():
    rng = np.random.default_rng(0)
    found = [changed_at(30.0 * DAY * np.arange(60), rng.integers(5, size=60) / 4) for _ in range(300)]
    assert sum(time is not None for time in found) <= 3


@pytest.mark.parametrize("later", [0, 2, 5, 20])
@pytest.mark.parametrize("spread", [0, 0.5, 2])
def test_a_burst_of_angry_reviews_is_no_change(later, spread):
    days = np.concatenate([10 * np.arange(60), 600 + spread * np.arange(10), 640 + 5 * np.arange(later)])
    assert changed_at(days * DAY, np.repeat([1.0, 0.0, 1.0], [60, 10, later])) is None


def test_a_user_hears_of_what_they_write_about():
    pairs = ("ann", "gym"), ("bob", "bar")
    habits = [(user, f"h{n}", 5, f"{feature}: great") for n in range(9) for user, feature in pairs]
    evidence = evidence_of(*habits, *many(3, "inn", 5, "gym: great; bar: great"))
    found = [chosen(evidence, user) for user in ("ann", "bob", "new")]
    assert [(one.point.feature, one.is_personal) for one in found[:2]] == [("gym", True), ("bar", True)]
    assert not found[2].is_personal


def test_variety_never_outranks_praise_that_two_reviewers_give():
    evidence = evidence_of(*many(2, "inn", 5, "pool: lovely"), ("x", "inn", 5, "bed: soft"))
    assert chosen(evidence, "x", lead=RECOMMENDATION, used={"the pool is lovely"}).point.feature == "pool"


def test_each_lead_and_the_pros_and_cons():
    evidence = evidence_of(*many(2, "inn", 3, "pool: lovely; wifi: awful"), *many(1, "dump", 1, "bed: awful"))
    assert [chosen(evidence, "x", lead=lead).point.feature for lead in (STRENGTH, WEAKNESS)] == [
        "pool",
        "wifi",
    ]
    assert chosen(evidence, "x", "dump", RECOMMENDATION) is None
    sides = pros_and_cons(evidence.points("inn"), 5)
    assert [[point.feature for point in side] for side in sides] == [["pool"], ["wifi"]]


def test_a_large_minority_is_described_too_but_gives_no_reason():
    evidence = evidence_of(*said(*["staff: friendly"] * 8, *["staff: rude"] * 3))
    assert [(one.support, one.against) for one in pros_and_cons(evidence.points("inn"), 5)[1]] == [(3, 8)]
    assert chosen(evidence, "x", lead=WEAKNESS).point.polarity == 1


def test_without_quotes_no_review_text_is_stored():
    stored = json.dumps(evidence_of(*many(3, "inn", 5, "pool: lovely")).without_quotes().to_json())
    assert "pool was" not in stored
    assert counts(Evidence(**json.loads(stored))) == {"the pool is lovely": (3, 0)}


@pytest.mark.parametrize("private", ["alcoholic: friendly", "pool: alcoholic"])
@pytest.mark.parametrize("is_noted", [True, False])
def test_without_quotes_one_reviewers_everyday_word_is_not_stored(private, is_noted):
    lone = ("ann", "hut", 5, "pool: lovely")
    evidence = evidence_of(
        *many(3, "inn", 5, "pool: lovely; staff: friendly"), lone, ("bob", "pub", 5, private)
    )
    assert "alcoholic" in evidence.items["pub"]
    assert "alcoholic" not in f"{evidence.interests}{evidence.feature_shares}"
    bare = (evidence if is_noted else replace(evidence, rare=None)).without_quotes()
    assert "alcoholic" not in json.dumps(bare.to_json()) and len(bare.points("inn")) == 2
    assert len(bare.points("hut")) == 1 and set(bare.praised["pool"]) == {"inn", "hut"}


def test_without_quotes_a_warning_loses_only_its_rare_words():
    data = shop(*said("heater: a bad hazard", "it: a bad hazard", "it: a bad hazard", rating=1))
    claims = data.claims.assign(feature=["heater", "", ""], mention=["heater", "", ""])
    evidence = build_evidence(data.reviews, claims)
    evidence = evidence.changed(lambda _, point: point._replace(phrase="the heater is a bad hazard"))
    assert counts(replace(evidence, rare=["heater", "hazard"]).without_quotes()) == {"a bad hazard": (3, 0)}


OPINIONS = st.sampled_from(["clean", "dirty", "not clean", "great", "awful", "small", "large, quiet"])
REVIEW = st.tuples(st.sampled_from("abcde"), st.integers(1, 5), OPINIONS.map("room: {}".format))


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.lists(st.lists(REVIEW, min_size=1, max_size=8), min_size=10, max_size=10))
def test_a_point_counts_and_quotes_only_its_own_items_reviewers(items):
    reviews = [(user, f"i{at}", *rest) for at, own in enumerate(items) for user, *rest in own]
    data = shop(*reviews, ("a", "inn", 5, "pool: lovely"))
    evidence = build_evidence(data.reviews, data.claims)
    assert evidence.points("inn")
    for item, own in data.reviews.groupby("item"):
        for point in evidence.points(item):
            assert 1 <= len(point.quotes) <= point.support <= own["user"].nunique() - point.against
            assert all(
                any(words in text for text in own["text"]) for words, *_ in point.quotes + point.wordings
            )


def test_swearing_is_counted_and_never_shown():
    evidence = evidence_of(*many(2, "inn", 1, "bed: shitty; bar: fucking awful"), ("x", "inn", 1, "bed: bad"))
    assert counts(evidence) == {"the bed is bad": (3, 0)}
    assert not any(word in json.dumps(evidence.to_json()) for word in ("shit", "fuck"))


@pytest.fixture(scope="module")
def on_many_features():
    features = ("pool", "internet connection", "color", "minibar", "elevator", "roof terrace", "beach towel")
    evidence = evidence_of(*((user, name, 5, f"{name}: great") for name in features for user in "abc"))
    return [point for name in features for point in evidence.points(name)]


@pytest.mark.parametrize(
    ("asked", "found"),
    [
        ("The Pools", "pool"),
        ("swimming pool", "pool"),
        ("Wi-Fi", "internet connection"),
        ("colours", "color"),
        ("mini-bar", "minibar"),
        ("lifts", "elevator"),
        ("terrace", "roof terrace"),
        ("beach", None),
        ("access road", None),
        ("helipad", None),
    ],
)
def test_a_feature_is_found_under_its_other_names(on_many_features, asked, found):
    assert [point.feature for point in about(on_many_features, asked)] == [found] * bool(found)


@pytest.mark.parametrize("stored", ["[[", "{}", '[["pool"]]', '[["a",[],1,1,0,1.0,1,"a",[],[]]]'])
def test_damaged_points_are_named(stored):
    with pytest.raises(FairtellError, match="item 'inn' is damaged"):
        Evidence({"inn": stored}, {}, {}, {}, {}).points("inn")


def test_an_opinion_of_marks_alone_makes_no_point():
    data = shop(*many(3, "inn", 5, "pool: lovely"))
    assert build_evidence(data.reviews, data.claims.assign(opinion="")).items == {}


def test_no_claims_or_no_reviews_give_empty_evidence():
    assert evidence_of(("a", "inn", 5, "")).items == {}
    data = shop(("a", "inn", 5, "pool: lovely"))
    assert build_evidence(pd.DataFrame(data.reviews[:0]), data.claims).items == {}


@pytest.mark.parametrize(
    ("feature", "low", "high"),
    [
        ("size", "too small", "too large"),
        ("sleeves", "too short", "too long"),
        ("bed", "too soft", "too hard"),
    ],
)
def test_opposite_complaints_are_two_points_that_count_against_each_other(feature, low, high):
    found = evidence_of(*said(*[f"{feature}: {low}"] * 4, *[f"{feature}: {high}"] * 3, rating=2)).points(
        "inn"
    )
    assert [(one.phrase.split(maxsplit=3)[-1], one.polarity, one.support, one.against) for one in found] == [
        (low, -1, 4, 3),
        (high, -1, 3, 4),
    ]


def test_a_group_is_loose_by_the_mean_cosine_of_its_pairs():
    def pair(cosine):
        return np.array([[1, 0], [cosine, (1 - cosine**2) ** 0.5]])

    assert is_loose(pair(LOOSE - 0.01)) and not is_loose(pair(LOOSE + 0.01)) and not is_loose(pair(0)[:1])


@pytest.mark.parametrize("opinion", ["kind to little Rose", "kind to our boy max", "good for my back pain"])
@pytest.mark.parametrize("others", [0, 2])
def test_one_reviewers_private_words_make_no_plain_phrase_either(opinion, others):
    data = shop(("ann", "inn", 5, f"staff: {opinion}"), *many(others, "inn", 5, "staff: kind"))
    claims = data.claims.assign(opinion=data.claims["opinion"].str.lower())
    stored = json.dumps(build_evidence(data.reviews, claims).to_json()).lower()
    assert opinion.split()[-1] not in stored and ("kind" in stored) == bool(others)


@pytest.mark.parametrize(("ratings", "middle"), [((4, 5), 3), ((1, 3), 2), ((7, 10), 5.5), ((0, 1), 0.5)])
def test_high_ratings_alone_are_not_half_of_them_low(ratings, middle):
    data = shop(*((f"u{rating}", "inn", rating, "pool: warm") for rating in ratings))
    assert build_catalog(data, make_config()).positive_from == middle


def test_one_opinion_of_unrelated_features_is_two_points():
    found = counts(evidence_of(*said(*["pool: very small"] * 4, *["rooms: very small"] * 3)))
    assert found == {"the pool is small": (4, 0), "the rooms are small": (3, 0)}


def test_a_features_popularity_is_how_often_it_is_described():
    evidence = evidence_of(
        *said(*["staff: friendly"] * 3, "staff: rude; hotel staff: rude", *["pool: warm"] * 3)
    )
    assert [evidence.times_described()[name] for name in ("staff", "pool")] == [4, 3]


def test_a_review_without_stars_is_rated_by_its_opinions_and_shows_no_change():
    data = shop(
        *many(14, "inn", "nan", "pool: lovely, warm"),
        *many(14, "inn", 3, "pool: lovely", first=20),
        *many(2, "pit", "nan", "pool: filthy; staff: rude"),
        ("x", "hut", 1, ""),
        ("y", "hut", 5, ""),
    )
    reviews = data.reviews.assign(time=86_400.0 * 30 * data.reviews.index)
    assert not build_evidence(reviews, data.claims).since
    guessed = with_ratings(reviews, data.claims).groupby("item")["rating"].first()
    assert guessed["pit"] < 2 and guessed["inn"] > 4
