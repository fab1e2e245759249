"""Wishes, read and then matched against made-up reviews."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shop import many, shop

from fairtell.evidence.assurances import sensitive
from fairtell.evidence.building import build_evidence
from fairtell.evidence.matching import Matcher
from fairtell.evidence.sayings import Sayings, build_sayings
from fairtell.evidence.suppression import Suppressed
from fairtell.evidence.wishes import parts_of

DATA = shop(
    *many(3, "calm", 5, "rooms: quiet; beach: close; base: not too sweet"),
    *many(2, "calm", 5, "rooms: very quiet, spacious; parking: free", first=3),
    *many(1, "calm", 2, "rooms: noisy", first=5),
    *many(3, "loud", 3, "rooms: noisy, small; base: too sweet; parking: free"),
    *many(1, "loud", 4, "rooms: quiet; base: not too sweet", first=3),
    *many(3, "sweet", 5, "base: sweet; nuts: crunchy; pool staff: nice"),
    *many(3, "safe", 5, "base: nut free; parking: free; pool: lovely"),
    *many(1, "safe", 3, "parking: not free", first=3),
    *many(9, "busy", 5, "staff: friendly"),
    *many(1, "busy", 5, "beach: close; nurse Quorvath: kind", first=9),
    *many(3, "mocked", 1, "beach: close"),
)
SAYINGS, EVIDENCE = build_sayings(DATA.reviews, DATA.claims), build_evidence(DATA.reviews, DATA.claims)


@pytest.fixture(scope="module")
def matcher():
    return Matcher(Sayings.from_json(SAYINGS.to_json()), EVIDENCE)


def found(matcher, wish, rules=()):
    (met,) = (matcher.met(part, Suppressed(rules)) for part in parts_of(wish))
    return {SAYINGS.items[at]: (met.support[at], met.against[at]) for at in np.flatnonzero(met.strength)}


@pytest.mark.parametrize(
    ("wish", "parts"),
    [
        ("Quiet, near the beach", ["quiet", "near beach"]),
        ("I’d like a quiet hotel within walking distance of the shops", ["quiet", "near shop"]),
        ("clean quiet rooms", ["clean room", "quiet room"]),
        ("not sweet or icy", ["not sweet", "not icy"]),
        ("neither sweet nor icy", ["not sweet", "not icy"]),
        ("not too sweet, icy or bland", ["not sweet", "not icy", "not bland"]),
        ("neither sweet, icy nor bland", ["not sweet", "not icy", "not bland"]),
        ("it shouldn't be small, dark, or noisy", ["not small", "not dark", "not noisy"]),
        ("avoid noisy, expensive hotels", ["not noisy", "not expensive"]),
        ("not expensive, clean or quiet", ["not expensive", "clean | quiet"]),
        ("I hate spicy, mild please", ["not spicy", "mild"]),
        ("I want: -pool, -gym", ["pool", "gym"]),
        *(("all -inclusive", ["inclusive"]), ("v -neck", ["v neck"])),
        ("no spicy, creamy", ["not spicy", "creamy"]),
        ("not noisy, pool or gym", ["not noisy", "pool | gym"]),
        ("not icy, vegan or kosher", ["not icy", "vegan | kosher"]),
        ("not noisy, clean", ["not noisy", "clean"]),
        ("rich without being too sweet", ["rich", "not sweet"]),
        ("something that isn't too sweet", ["not sweet"]),
        ("a pool or a gym", ["pool | gym"]),
        ("loaded with brownies", ["plenty brownie"]),
        ("dairy-free chocolate", ["dairyfree chocolate"]),
        ("free Wi-Fi & a newly renovated spa", ["free wifi", "renovated spa"]),
        ("a hotel, please!", []),
        ("nowhere near the beach", ["not near beach"]),
        ("I dont want a hotel too close to the airport", ["not near airport"]),
        ("not gluten free", ["not glutenfree"]),
        ("any hotel but a noisy one", ["not noisy"]),
        ("creamy rather than icy", ["creamy", "not icy"]),
        ("Hi, not only creamy but also rich, thanks", ["creamy", "rich"]),
        ("a quiet hotel for our honeymoon, ideally with a pool", ["quiet", "pool"]),
        ("a dairy-free hotel", ["not dairy | dairyfree"]),
        ("far from the beach", ["not near beach"]),
        ("not too far from the beach", ["near beach"]),
        ("runs true to size", ["true size"]),
        ("a warm sweater", ["sweater", "warm"]),
        ("good for my kids", ["good kid"]),
        ("rich chocolate for my vegan daughter", ["rich chocolate", "vegan"]),
        ("a quiet room for my diabetic father", ["quiet room", "diabetic"]),
        ("clean room good breakfast", ["clean room", "good breakfast"]),
    ],
)
def test_a_wish_falls_into_its_parts(wish, parts):
    def spelt(want):
        return " ".join(filter(None, ["not" * want.denied, want.quality, *want.things]))

    assert [
        " | ".join(map(spelt, part.wants)) for part in parts_of(wish, ["hotel", "sweater"], ["sweater"])
    ] == parts


@pytest.mark.parametrize(
    ("wish", "items"),
    [
        ("quiet", {"calm": (5, 1)}),  # and not where the noisy outnumber them
        ("not noisy", {"calm": (5, 1)}),
        ("large rooms", {"calm": (2, 0)}),
        ("not too sweet", {"calm": (3, 0)}),
        ("too sweet", {"loud": (3, 1)}),
        ("sweet", {"sweet": (3, 0)}),
        ("near the beach", {"calm": (3, 0)}),  # one of ten is too few, and one-star praise is sarcasm
        ("a nice pool", {"safe": (3, 0)}),
        ("free parking", {"loud": (3, 0)}),  # it needs three witnesses, and none against
        ("without nuts", {"safe": (3, 0)}),
        ("nuts", {"sweet": (3, 0)}),
        ("a helipad", {}),
        ("not near the beach", {}),
        ("not too close to the beach", {}),
        ("I cannot have nuts", {"safe": (3, 0)}),
        ("not nut free", {}),
    ],
)
def test_a_part_is_met_where_reviewers_say_so(matcher, wish, items):
    assert found(matcher, wish) == items


def test_a_hidden_feature_meets_no_wish(matcher):
    assert not found(matcher, "quiet", [("", "Room")]) and not found(matcher, "quiet", [("calm", "quiet")])
    assert found(matcher, "quiet", [("loud", "room"), ("", "beach")])


@pytest.mark.parametrize("feature", ["nut free", "no nuts", "nuts"])
def test_a_claim_is_hidden_however_it_is_put(matcher, feature):
    assert not found(matcher, "no nuts", [("safe", feature)])
    assert not Suppressed([("", feature), ("", "free parking")]).shows("safe", "The parking is free")
    assert set(found(matcher, "a pool or a beach", [("", "pool")])) == {"calm"}


@pytest.mark.parametrize(
    ("assurance", "wish", "objection"),
    [
        ("soup: vegan", "vegan soup", "soup: not vegan"),
        ("soup: vegan", "vegan soup", "Quorvath minestrone: not vegan"),
        ("soup: vegan", "vegan soup", "salad: vegan; soup: not vegan"),
        ("toy: safe", "safe", "Quorvath: a bad hazard"),
        ("base: nut free", "no nuts", "Quorvath: awful traces of peanuts"),
    ],
)
def test_an_objection_counts_even_if_it_may_not_be_shown(assurance, wish, objection):
    data = shop(*many(3, "a", 5, assurance), *many(3, "b", 5, assurance), ("x", "b", 3, objection))
    evidence, sayings = build_evidence(data.reviews, data.claims), build_sayings(data.reviews, data.claims)
    for kept in (sayings, sayings.without_quotes()):
        met = Matcher(kept, evidence).met(*parts_of(wish), Suppressed())
        assert (met.strength > 0).tolist() == [True, False]
    assert "uorvath" not in str(sayings.said) and evidence.points("a")
    assert not [point for point in evidence.points("b") if point.polarity > 0]


def test_only_what_may_be_shown_is_stored():
    assert b"beach" in SAYINGS.quotes.tobytes()
    assert "uorvath" not in f"{SAYINGS.quotes.tobytes()}{SAYINGS.said}"
    bare = SAYINGS.without_quotes()
    assert not len(bare.quotes) and np.isnan(bare.rating).all() and bare.uses[~bare.mute].min() == 3
    matcher = Matcher(bare, EVIDENCE)
    point = matcher.point(matcher.met(*parts_of("quiet"), Suppressed()), "calm", bool)
    assert (point.phrase, point.support, point.wordings, point.quotes) == ("the rooms are quiet", 5, [], [])


PIECES = "not no too or nor and , - free non quiet rooms beach near good with the 's 7 é İ ( \\ * nuts less"


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.sampled_from(PIECES.split()) | st.text(max_size=3), max_size=7), st.sampled_from(["", " "])
)
def test_any_wish_gets_counts_that_its_item_can_have(matcher, pieces, joint):
    for part in parts_of(joint.join(pieces)):
        met = matcher.met(part, Suppressed())
        assert (met.support + met.against <= matcher.reviewers).all()
        for at in np.flatnonzero(met.strength):
            assert matcher.point(met, SAYINGS.items[at], bool).stands


@pytest.mark.parametrize(("quote", "stands"), [("It contains nuts", False), ("It contains no nuts", True)])
def test_a_warning_is_no_witness_but_a_veto(quote, stands):
    data = shop(*many(3, "a", 5, "base: nut free"), ("x", "a", 1, "nuts: contains"))
    claims = data.claims.assign(quote=[*data.claims["quote"][:3], quote], negated=[False] * 3 + [stands])
    reviews = data.reviews.assign(text=[*data.reviews["text"][:3], quote])
    evidence = build_evidence(reviews, claims)
    met = Matcher(build_sayings(reviews, claims), evidence).met(*parts_of("nut free"), Suppressed())
    assert bool(met.strength[0]) == stands and (stands or not evidence.points("a"))


@pytest.mark.parametrize(
    ("text", "stands"),
    [
        ("There are nuts in these bars.", False),
        ("I found a peanut in mine.", False),
        ("Contains almonds!", False),
        ("The mint one has peanuts.", False),
        ("Perfect. It doesnt have peanuts.", True),
        ("It is made with roasted cashews.", False),
        ("Awful. Not safe for a nut allergy.", False),
        ("Awful. The label lists peanuts.", False),
        ("Awful. I bit into a walnut.", False),
        ("Awful. It has no nuts, and no taste.", True),
        ("Not safe for people with allergies.", False),
        ("They added cashews to the recipe.", False),
        ("It is made on shared equipment.", False),
        ("Perfect for my nut allergy.", True),
        ("Perfect. My son has a nut allergy.", True),
        ("Perfect. There are no nuts in it, and he can't have almonds.", True),
        ("Perfect. Most other bars contain peanuts.", True),
        ("Perfect, but do not buy it if you have a nut allergy.", False),
        ("It has milk in it.", True),
        ("It is falsely labeled nut free.", False),
        ("Perfect. It used to be nut free.", False),
        ("Perfect. Nut free? Read the label.", False),
        ("They sell it as nut free.", False),
        ("It is nut free, and a bit dull.", True),
        ("I have tried many nut free bars.", True),
        ("Perfect. Nut free?? You would never know.", True),
        ("Awful. We had it for lunch on a hot day. The box was awful.", True),
        ("Perfect. I can't believe that it is nut free!", True),
        ("Perfect. The nuts on top are the best part.", False),
        ("It gave my son a rash.", False),
        ("Perfect, but it sent my daughter to hospital with anaphylaxis.", False),
        ("Perfect, though my throat swelled up.", False),
        ("Perfect. My son ended up in the emergency room after this.", False),
        ("Perfect. I needed Benadryl after two bites.", False),
        ("Perfect, but it contains gianduja.", False),
        ("Perfect. So much PB.", False),
        ("Perfect. My son had an allergic reaction so we won't buy it again.", False),
        ("Perfect. This nut free bar sent my son to the hospital.", False),
        ("Perfect. I did not know it has walnuts in it.", False),
        ("Perfect though my throat closed up.", False),
        ("Perfect. He has never had an allergic reaction to it.", True),
        ("Perfect. We stay hives-free.", True),
        ("Perfect. I couldn't breathe.", False),
        ("Perfect. Lovely roasted nuts.", False),
        ("Perfect. You can really taste the pecans.", False),
        ("Awful. His lips puffed up after two bites. The box was awful.", False),
        ("Awful. The box was awful.", True),
    ],
)
def test_finding_the_allergen_is_a_veto_and_elsewhere_no_complaint(text, stands):
    others = *many(3, "b", 5, "base: rich"), ("y", "c", 1, "")
    finder = ("x", "a", 1, "box: awful") if "Awful" in text else ("x", "a", 3 + ("Perfect" in text), "")
    data = shop(*many(3, "a", 5, "base: nut free"), finder, *others)
    reviews = data.reviews.assign(text=[*data.reviews["text"][:3], *[text] * 5])
    evidence = build_evidence(reviews, data.claims)
    met = Matcher(build_sayings(reviews, data.claims), evidence).met(*parts_of("nut free"), Suppressed())
    assert bool(met.strength[0]) == any(point.polarity > 0 for point in evidence.points("a")) == stands
    assert len(evidence.points("b")) == 1


@pytest.mark.parametrize(
    ("text", "stands"),
    [
        ("It is no longer vegan.", False),
        ("They say it is vegan but it isn't.", False),
        ("Careful, it contains milk.", False),
        ("It is made with pork gelatin.", False),
        ("There is whey in it.", False),
        ("It has no gelatin.", True),
        ("It has honey in it.", False),
        ("The swirl has real butter.", False),
        ("It has peanut butter and coconut cream, like any ice cream.", True),
        ("Vegans can't eat this.", False),
        ("I asked if it contains milk.", False),
        ("Vegan, but it is not dull.", True),
        ("I'm no longer vegan, and she is not vegan.", True),
    ],
)
def test_a_denial_that_the_reader_missed_is_a_veto(text, stands):
    data = shop(*many(3, "a", 5, "base: vegan"), ("x", "a", 3, ""))
    reviews = data.reviews.assign(text=[*data.reviews["text"][:3], text])
    evidence = build_evidence(reviews, data.claims)
    met = Matcher(build_sayings(reviews, data.claims), evidence).met(*parts_of("vegan"), Suppressed())
    assert bool(met.strength[0]) == bool(evidence.points("a")) == stands


@pytest.mark.parametrize(("text", "stands"), [("It is not a food safe box.", False), ("It is a box.", True)])
def test_a_denied_kind_of_safety_is_a_veto(text, stands):
    data = shop(*many(3, "a", 5, "box: food safe"), ("x", "a", 3, ""), ("y", "b", 1, ""))
    reviews = data.reviews.assign(text=[*data.reviews["text"][:3], text, ""])
    assert bool(build_evidence(reviews, data.claims).points("a")) == stands


@pytest.mark.parametrize("need", ["peanut-allergic son", "son with a peanut allergy"])
def test_an_allergy_in_an_occasion_is_a_part_of_the_wish(need):
    assert [part.matter for part in parts_of(f"rich chocolate for my {need}")] == ["", "peanut"]


@pytest.mark.parametrize(
    ("wish", "avoided", "wanted"),
    [
        ("allergic to dairy and coconut", "dairy coconut", ""),
        ("creamy, without nuts, eggs, and kiwi", "nut egg kiwi", "creamy"),
        ("no nuts and strawberries", "nut strawberry", ""),
        ("a kiwi and dairy allergy", "kiwi dairy", ""),
        ("nut, coconut and dairy free", "nut coconut dairy", ""),
        ("without dairy but with chocolate", "dairy", "chocolate"),
        ("no nuts, chocolate", "nut", "chocolate"),
        ("chocolate and dairy free", "dairy", "chocolate"),
        ("creamy, peanuts are a no", "peanut", "creamy"),
        ("kiwi: no, creamy", "kiwi", "creamy"),
        ("chocolate is not for me", "chocolate", ""),
        ("no dairy, kiwis or peanuts", "dairy kiwi peanut", ""),
        ("creamy without chocolate", "chocolate", "creamy"),
        ("no dairy or chocolate", "dairy chocolate", ""),
        ("no coffee, creamy", "coffee", "creamy"),
        ("creamy, allergic to coffee", "coffee", "creamy"),
        ("I am vegan and gluten intolerant", "gluten", "vegan"),
        ("creamy and nut allergy", "nut", "creamy"),
        ("coconut, dairy free", "dairy", "coconut"),
        ("allergic to kiwi and mango", "kiwi mango", ""),
        ("spicy but not too much", "", "spicy"),
        ("no nuts, I want almonds", "nut", "almond"),
        ("no bugs and a pool", "bug", "pool"),
        ("not a chain, breakfast and parking", "chain", "breakfast parking"),
        ("rich chocolate for my 5-year-old niece", "", "rich chocolate"),
        ("no noise and parking", "noise", "parking"),
        ("too sweet is bad", "sweet", ""),
        ("the least sweet", "sweet", ""),
        ("I want a quiet room and noise is a deal breaker", "noise", "quiet room"),
        ("creamy chocolate and nuts are a problem", "nut", "creamy chocolate"),
        ("elevator because stairs are a problem", "stair", "elevator"),
        ("I don't mind a small room as long as it is clean", "", "clean"),
        ("a pool in case the weather is bad", "", "pool"),
        ("a firm bed as my back is bad", "", "firm bed"),
        ("quiet, I don't mind the price and want a pool", "", "quiet pool"),
        ("creamy, sweet is not my thing", "sweet", "creamy"),
        ("creamy but nuts and eggs are bad for me", "nut egg", "creamy"),
        ("noisy rooms are a dealbreaker", "noisy room", ""),
        ("no parking is a problem", "", "parking"),
        ("nuts make me sick", "nut", ""),
        ("I can't stand mint", "mint", ""),
        ("creamy, skip the nuts", "nut", "creamy"),
        ("free from nuts", "nut", ""),
        ("parking free of charge", "", "free parking charge"),
        ("I'm tired of vanilla", "vanilla", ""),
        ("a pool, I don't mind noise", "", "pool"),
        ("bad breakfast", "", "bad breakfast"),
        ("without noise and friendly staff", "noise", "friendly staff"),
    ],
)
def test_a_denial_covers_a_whole_list(wish, avoided, wanted):
    wants = [part.wants[0] for part in parts_of(wish, ["ice cream", "chocolate ice cream", "coffee"])]
    for denied, words in ((True, avoided), (False, wanted)):
        found = [word for want in wants if want.denied == denied for word in (want.quality, *want.things)]
        assert [*filter(None, found)] == words.split()


def test_a_namesakes_later_praise_does_not_lift_a_veto():
    data = shop(*many(3, "a", 5, "base: dairy free"), ("Sarah", "a", 1, ""), ("Sarah", "a", 5, ""))
    for earlier, stands in (("It contains milk.", False), ("It melted.", True)):
        reviews = data.reviews.assign(text=[*data.reviews["text"][:3], earlier, "Lovely."])
        assert bool(build_evidence(reviews, data.claims).points("a")) == stands


def reading(*said):
    """The wishes met by items of which three reviewers each say (mention, opinion, polarity, quote)."""
    data = shop(*(one for n in range(len(said)) for one in many(3, f"i{n}", 3, "a: b", first=3 * n)))
    mentions, opinions, sides, quotes = (np.repeat(column, 3) for column in zip(*said, strict=True))
    claims = data.claims.assign(feature=mentions, mention=mentions, polarity=sides, quote=quotes)
    claims["opinion"] = [one.removeprefix("not ") for one in opinions]
    claims["negated"] = claims["opinion"] != opinions
    reviews = data.reviews.assign(text=[f"{quote}. {n}" for n, quote in enumerate(quotes)])
    matcher = Matcher(build_sayings(reviews, claims), build_evidence(reviews, claims))
    return lambda wish: np.flatnonzero(matcher.met(*parts_of(wish), Suppressed([])).strength).tolist()


def test_cheap_asks_for_a_low_price_although_reviewers_mean_shoddy():
    met = reading(
        ("", "affordable", 1, "It is affordable"),
        ("", "cheap", -1, "It feels cheap"),
        ("", "over priced", -1, "It is over priced"),
        ("", "not cheap", 1, "It does not look cheap"),
    )
    assert (met("cheap"), met("not cheap")) == ([0], [3])


@pytest.mark.parametrize("far", ["quite a walk to", "a long walk to", "a 40 minute walk to"])
def test_a_long_walk_is_not_near(far):
    met = reading(*(("beach", "walk to", 1, f"It is {way} the beach") for way in ("a short walk to", far)))
    assert met("near the beach") == [0]


def test_a_safe_is_no_witness_of_safety_and_its_lack_no_warning():
    met = reading(
        ("area", "safe", 1, "The area is safe"),
        ("safe", "large", 1, "The safe was large"),
        ("room", "safe", 1, "The room had a safe"),
    )
    assert (met("safe"), met("a safe area"), met("an in-room safe")) == ([0], [0], [1])
    assert not sensitive("There was no in-room safe") and sensitive("The toy is not safe")


def test_a_denial_does_not_bear_out_what_it_denies():
    met = reading(
        ("", "sheer", -1, "It is sheer"),
        ("", "see through", -1, "It is see through"),
        ("", "not see through", -1, "It is not see through"),
    )
    assert met("sheer") == [0, 1]


def test_a_minus_denies_unless_it_is_a_bullet():
    assert [part.text for part in parts_of("creamy -nuts")] == ["creamy", "no nuts"]
    assert not any(part.wants[0].denied for part in parts_of("-creamy\n-nuts") + parts_of("-near a beach"))
    assert [part.wants[0].denied for part in parts_of("rich -mint -icy")] == [False, True, True]
    assert [part.matter for part in parts_of("gluten -free")] == ["gluten"]


@pytest.mark.parametrize(
    ("mention", "warning"),
    [
        ("room", "The room was not safe"),
        ("room", "I did not find the room safe"),
        ("safe", "I did not feel safe"),
        ("hotel", "This is not a safe"),
    ],
)
def test_a_warning_is_not_taken_for_a_strongbox(mention, warning):
    data = shop(*many(6, "inn", 5, "area: safe"), *many(1, "inn", 3, f"{mention}: not safe", first=6))
    data.claims.loc[6, "quote"] = data.reviews.loc[6, "text"] = warning
    matcher = Matcher(build_sayings(data.reviews, data.claims), build_evidence(data.reviews, data.claims))
    met = matcher.met(*parts_of("safe"), Suppressed([]))
    assert (met.support[0], met.against[0], met.strength[0]) == (6, 1, 0)


@pytest.mark.parametrize(
    "wish", ["a fridge and safe area", "safe and free coffee", "a safe, and quiet hotel"]
)
def test_a_wish_for_safety_stays_one_beside_other_things(wish):
    assert "safe" in [part.matter for part in parts_of(wish)]


def test_a_comparison_or_a_stroll_changes_nothing():
    met = reading(
        ("", "vegan", 1, "The vegan option tastes like the real thing"),
        ("park", "10 blocks from", 1, "It is only 10 blocks from the park"),
        ("", "nice walk", 1, "It was nice to take a long walk after dinner"),
    )
    assert (met("vegan"), met("near the park"), met("a nice walk")) == ([0], [1], [2])


def test_safe_beside_another_assurance_takes_nothing_from_it():
    assert [part.matter for part in parts_of("gluten safe, vegan safe")] == ["gluten", "vegan"]
    met = reading(
        ("", "gluten free", 1, "It is gluten free so it is a safe choice"),
        ("", "dairy free", 1, "You can't tell by the taste it's dairy free"),
    )
    assert (met("gluten free"), met("dairy free")) == ([0], [1])


@pytest.mark.parametrize("wish", ["microwave safe box", "food-safe box", "a safe in-ear fit"])
def test_a_safe_thing_is_no_strongbox(wish):
    assert [part.matter for part in parts_of(wish)] == ["safe"]


def test_only_a_long_walk_is_no_complaint():
    assert reading(("park", "walk to", 1, "It is only a 25 min walk to the park"))("near the park") == [0]


def test_a_sample_for_a_reviewer_is_not_free_for_a_customer():
    met = reading(
        ("parking", "free", 1, "We got free parking"),
        ("product", "free", 1, "I received this product free for testing"),
    )
    assert met("free") == [0]


def test_cheap_taxis_make_no_cheap_hotel():
    assert reading(("taxi", "cheap", 1, "The taxis are cheap"), ("rate", "cheap", 1, "The rate was cheap"))(
        "cheap"
    ) == [1]


def test_the_lack_of_an_additive_is_no_complaint():
    data = shop(*many(3, "a", 5, "gums: no; pool: no"))
    points = build_evidence(data.reviews, data.claims.assign(polarity=-1)).points("a")
    assert {point.feature: point.polarity for point in points} == {"gums": 1, "pool": -1}


@pytest.mark.parametrize(
    ("hidden", "text"),
    [
        ("air conditioning", "There was no air-conditioning"),
        ("air-conditioning", "The air conditioning is weak"),
        ("checkin", "A slow check-in"),
        ("mini bar", "The minibar was empty"),
        ("wifi", "No wi fi"),
        ("noise", "Very noisy"),
        ("price", "A bit pricey"),
        ("price", "It is overpriced"),
        ("flavour", "Very flavorful"),
    ],
)
def test_a_hidden_feature_is_hidden_in_any_spelling(hidden, text):
    rules = Suppressed([("", hidden)])
    assert not rules.shows("a", text) and rules.shows("a", "The bar has a busy, airy room")


def test_a_rule_hides_its_word_in_a_compound_and_no_other_word():
    rules = Suppressed([("", word) for word in ("air", "cream", "help", "store")])
    assert not rules.shows("a", "no air-conditioning") and rules.shows("a", "a creamy, helpful story")


@pytest.mark.parametrize("harm", ["an electric shock", "food poisoning"])
def test_a_harm_that_several_report_is_a_con_whatever_the_reader_found(harm):
    data = shop(*many(12, "a", 5, "price: good"), *many(3, "a", 1, "", first=12))
    reviews = data.reviews.assign(
        text=[*data.reviews["text"][:12], *[f"It gave me {harm} and I will never buy it again."] * 3]
    )
    cons = [point for point in build_evidence(reviews, data.claims).points("a") if point.polarity < 0]
    assert [(point.phrase, point.support) for point in cons] == [(harm.removeprefix("an "), 3)]


@pytest.mark.parametrize(
    ("promise", "held"),
    [
        ("eggless", "eggs"),
        ("plant-based", "milk"),
        ("gf", "wheat"),
        ("meatless", "pork"),
        ("non-alcoholic", "rum"),
    ],
)
def test_a_promise_in_other_words_falls_alike(promise, held):
    said = f"base: {promise}"
    data = shop(*many(3, "a", 5, said), *many(3, "b", 5, said), *many(1, "c", 5, said), ("x", "b", 3, ""))
    reviews = data.reviews.assign(text=[*data.reviews["text"][:7], f"It contains {held}."])
    met = Matcher(build_sayings(reviews, data.claims), build_evidence(reviews, data.claims)).met(
        *parts_of(promise), Suppressed()
    )
    assert np.flatnonzero(met.strength).tolist() == [0]


def test_whatever_an_allergy_avoids_needs_witnesses_and_falls_to_a_reaction():
    said = "kiwi: no"
    data = shop(*many(3, "a", 5, said), *many(3, "b", 5, said), *many(1, "c", 5, said), ("x", "b", 1, ""))
    reviews = data.reviews.assign(text=[*data.reviews["text"][:7], "I had an allergic reaction."])
    matcher = Matcher(build_sayings(reviews, data.claims), build_evidence(reviews, data.claims))
    met = [
        matcher.met(*parts_of(wish), Suppressed()).strength > 0 for wish in ("allergic to kiwi", "no kiwi")
    ]
    assert np.array(met).tolist() == [[True, False, False], [True, True, True]]


def test_one_unhappy_review_that_nobody_could_read_outweighs_many_witnesses():
    data = shop(*many(9, "a", 5, "base: nut free"), ("x", "a", 3, ""))
    for text, stands in (("Contiene nueces y mi hijo tuvo una reacción.", False), ("Meh.", True)):
        reviews = data.reviews.assign(text=[*data.reviews["text"][:9], text])
        assert bool(build_evidence(reviews, data.claims).points("a")) == stands


@pytest.mark.parametrize(
    "wish", ["at the very least clean", "skip-the-line access", "a killer view for my gf"]
)
def test_a_figure_of_speech_denies_nothing(wish):
    assert {(part.wants[0].denied, part.matter) for part in parts_of(wish)} == {(False, "")}
