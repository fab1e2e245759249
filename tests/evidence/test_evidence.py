import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shop import many, shop

from fairtell.errors import FairtellError
from fairtell.evidence.building import build_evidence, served_reviews
from fairtell.evidence.choosing import RECOMMENDATION, STRENGTH, WEAKNESS, about, choose, pros_and_cons
from fairtell.evidence.claims import Evidence
from fairtell.evidence.decency import fit_to_show
from fairtell.evidence.frames import Form


def evidence_of(*reviews, **options):
    data = shop(*reviews)
    return build_evidence(served_reviews(data), data.claims, **options)


def counts(evidence, item="inn"):
    return {(c.mention, *c.opinions): (c.support, c.against) for c in evidence.claims(item)}


def test_synonyms_count_together_and_opposites_against():
    said = [
        "room: spotless",
        "room: immaculate",
        "room: spotless",
        "room: filthy",
        "room: not spotless",
        "room: small",
    ]
    found = counts(evidence_of(*((f"u{n}", "inn", 3, words) for n, words in enumerate(said))))
    assert found[("room", "spotless")] == (3, 2)
    assert found[("room", "small")] == (1, 0)


def test_a_verdict_is_opposed_by_any_opinion_of_the_other_sign():
    found = counts(evidence_of(*many(3, "inn", 5, "staff: great"), ("x", "inn", 1, "staff: rude")))
    assert found == {("staff", "great"): (3, 1), ("staff", "rude"): (1, 3)}


def test_a_reviewer_and_the_copies_of_a_review_count_once():
    evidence = evidence_of(
        ("ann", "inn", 5, "pool: lovely"),
        ("ann", "inn", 4, "pool: lovely; bar: good"),
        ("bot", "inn", 5, "pool: lovely", "train", 0),
    )
    assert counts(evidence)[("pool", "lovely")] == (1, 0)
    assert evidence.reviewers == {"inn": 1}


@pytest.mark.parametrize(
    ("said", "joined"),
    [
        (["room: clean, quiet"], True),
        (["room: clean", "room: quiet"], False),
        (["room: clean, noisy"], False),
        (["room: perfect, red"], False),
        (["room: clean but modern"], False),
        (["room: clean, not quiet"], False),
    ],
)
def test_two_opinions_are_joined_only_as_one_reviewer_joined_them(said, joined):
    found = counts(evidence_of(*((f"u{n}", "inn", 4, words) for n, words in enumerate(said))))
    assert any(len(key) == 3 for key in found) == joined


@pytest.mark.parametrize(("emphatic", "allowed"), [(1, False), (2, True)])
def test_very_needs_half_of_the_reviewers(emphatic, allowed):
    reviews = many(emphatic, "inn", 5, "bed: very comfortable") + many(
        3 - emphatic, "inn", 5, "bed: comfortable", first=5
    )
    (claim,) = evidence_of(*reviews).claims("inn")
    assert bool(claim.form & Form.VERY) == allowed


def test_held_out_reviews_are_no_evidence_unless_all_are_served():
    data = shop(("a", "inn", 5, "pool: lovely"), ("b", "inn", 5, "spa: great", "valid"))
    assert list(counts(build_evidence(served_reviews(data), data.claims))) == [("pool", "lovely")]
    data.stats["split_method"] = "all"
    assert len(counts(build_evidence(served_reviews(data), data.claims))) == 2


def test_the_ratings_say_whether_small_is_a_fault():
    reviews = many(30, "inn", 2, "room: small") + many(30, "inn", 5, "bill: small", first=30)
    assert {c.feature: c.polarity for c in evidence_of(*reviews).claims("inn")} == {"room": -1, "bill": 1}


def test_what_tells_an_item_from_others_beats_what_all_have():
    everywhere = [review for item in range(20) for review in many(4, f"h{item}", 5, "staff: friendly")]
    evidence = evidence_of(*everywhere, *many(4, "inn", 5, "staff: friendly; garden: beautiful"))
    assert choose(evidence, "new", evidence.claims("inn"), STRENGTH).feature == "garden"


def test_a_title_is_no_feature_and_the_reviewers_verbs_settle_a_plural():
    others = [(f"v{n}", f"h{n}", 5, "story: good") for n in range(60)]
    data = shop(*others, *many(2, "inn", 5, "nimbus: good; sprout: cute; tights: warm"))
    claims = data.claims.assign(plural=False, quote=data.claims["quote"].str.replace("The nimbus", "Nimbus"))
    found = build_evidence(data.reviews, claims).claims("inn")
    assert {claim.mention: claim.plural for claim in found} == {"sprout": False, "tights": True}


def test_a_user_hears_of_what_they_write_about():
    habits = [
        (user, f"h{n}", 5, f"{feature}: great")
        for n in range(9)
        for user, feature in (("ann", "gym"), ("bob", "bar"))
    ]
    evidence = evidence_of(*habits, *many(3, "inn", 5, "gym: great; bar: great"))
    assert [choose(evidence, user, evidence.claims("inn"), STRENGTH).feature for user in ("ann", "bob")] == [
        "gym",
        "bar",
    ]


def test_each_lead_and_the_pros_and_cons():
    evidence = evidence_of(*many(2, "inn", 3, "pool: lovely; wifi: awful"), *many(1, "dump", 1, "bed: awful"))
    claims = evidence.claims("inn")
    assert [choose(evidence, "x", claims, lead).feature for lead in (STRENGTH, WEAKNESS)] == ["pool", "wifi"]
    assert choose(evidence, "x", evidence.claims("dump"), RECOMMENDATION) is None
    assert [[claim.feature for claim in side] for side in pros_and_cons(claims, 5)] == [["pool"], ["wifi"]]


def test_without_quotes_no_review_text_is_stored():
    stored = json.dumps(evidence_of(*many(2, "inn", 5, "pool: lovely"), quotes=False).to_json())
    assert "The pool was" not in stored
    assert counts(Evidence(**json.loads(stored))) == {("pool", "lovely"): (2, 0)}


OPINIONS = st.sampled_from(["clean", "dirty", "not clean", "great", "awful", "small", "large, quiet"])
REVIEW = st.tuples(
    st.sampled_from("abcde"), st.sampled_from("xy"), st.integers(1, 5), OPINIONS.map("room: {}".format)
)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(REVIEW, min_size=1, max_size=12))
def test_every_claim_is_quoted_from_its_own_items_reviews(reviews):
    data = shop(*reviews)
    evidence = build_evidence(data.reviews, data.claims)
    for item, own in data.reviews.groupby("item"):
        for claim in evidence.claims(item):
            holding = own[[all(words in text for words in claim.opinions) for text in own["text"]]]
            assert 1 <= claim.support <= holding["user"].nunique()
            assert all(any(quote in text for text in holding["text"]) for quote, _ in claim.quotes)


def test_swearing_is_counted_and_never_shown():
    evidence = evidence_of(
        *many(2, "inn", 1, "bed: shitty; bar: fucking awful"),
        ("x", "inn", 1, "bed: bad"),
        ("y", "inn", 5, "bed: great"),
    )
    assert counts(evidence) == {("bed", "bad"): (3, 1), ("bed", "great"): (1, 3)}
    assert "shit" not in evidence.items["inn"] and "fuck" not in evidence.items["inn"]


@pytest.mark.parametrize(
    "text",
    ["A F***ing mess", "sh*t bed", "♥♥♥♥ing good", "Kick-ass bar", "see www.x.example", "ask me@x.example"],
)
def test_what_is_unfit_to_show(text):
    assert not fit_to_show(text)


def test_innocent_words_are_fit_to_show():
    assert fit_to_show(
        "A classy 4* cocktail bar in Scunthorpe, with shiitake scraps, a cockpit and a *great* bass"
    )


def test_a_negation_opposes_a_stronger_word_for_the_same():
    found = counts(evidence_of(("a", "inn", 5, "room: spotless"), *many(2, "inn", 2, "room: not clean")))
    assert found[("room", "spotless")] == (1, 2)


@pytest.mark.parametrize(
    ("said", "rating", "polarity"),
    [
        ("concept: cool", 1, 0),
        ("head: black", 1, 0),
        ("price: high", 5, -1),
        ("rates: low", 1, 1),
        ("top: too cute", 5, 0),
        ("top: too short", 5, -1),
    ],
)
def test_ratings_do_not_overrule_what_a_word_means(said, rating, polarity):
    evidence = evidence_of(
        *many(40, "inn", rating, said), *many(40, "inn", 6 - rating, "bar: open", first=40)
    )
    assert [claim.polarity for claim in evidence.claims("inn") if claim.feature != "bar"] == [polarity]


def test_a_word_takes_no_side_from_other_features_alone():
    reviews = many(90, "inn", 5, "bar: open")
    found = {
        c.feature: c.polarity
        for c in evidence_of(
            *reviews, ("x", "inn", 5, "beer: small"), *many(90, "inn", 1, "bed: small", first=200)
        ).claims("inn")
    }
    assert (found["bed"], found["beer"]) == (-1, 0)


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
    ],
)
def test_a_feature_is_found_under_its_other_names(asked, found):
    features = ("pool", "internet connection", "color", "minibar", "elevator", "roof terrace", "beach towel")
    claims = evidence_of(("a", "inn", 5, "; ".join(f"{name}: great" for name in features))).claims("inn")
    assert [claim.mention for claim in about(claims, asked)] == [found] * bool(found)


@pytest.mark.parametrize("stored", ["[[", "{}", '[["pool"]]', '[["a","a",[],true,true,0,1,1,0,0.0,[]]]'])
def test_damaged_claims_are_named(stored):
    with pytest.raises(FairtellError, match="item 'inn' is damaged"):
        Evidence({"inn": stored}, {}, {}, {}, {}).claims("inn")


@pytest.mark.parametrize("review", [("a", "inn", 5, ""), ("a", "inn", 5, "pool: lovely", "valid")])
def test_no_claims_or_no_reviews_give_empty_evidence(review):
    assert evidence_of(review).items == {}


def test_pros_name_a_feature_once_under_its_best_supported_name():
    evidence = evidence_of(*many(2, "inn", 5, "fabric: great"), ("x", "inn", 5, "material: great"))
    assert [claim.feature for claim in pros_and_cons(evidence.claims("inn"), 5)[0]] == ["fabric"]
