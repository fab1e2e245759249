from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairtell.config import make_config
from fairtell.data.preparing import prepare
from fairtell.opinions.extraction import claims_of_sentences, extract
from fairtell.opinions.prose import prose

CASES = Path(__file__).parent / "cases"
CONFIG = make_config(language_check=False, min_feature_count=1)


def run(*texts, features=frozenset(), config=CONFIG):
    return extract(pd.DataFrame({"text": texts}), config, features)


def spelt(claims):
    """Claims as "room clean" or "room not clean"."""
    return "; ".join(
        f"{one.feature} {'not ' * one.negated}{one.opinion}".strip() for one in claims.itertuples()
    )


def table(lines):
    return [tuple(part.strip() for part in line.split("=>")) for line in lines.strip().splitlines()]


ASSERTED = """
Great location, friendly staff => location great; staff friendly
The staff was friendly and the rooms clean. => staff friendly; room clean
Good food and service. => food good; service good
The room was small and smelled bad. => room small; room: smells bad
The staff, however, were rude. => staff rude
The bathroom was a good size. => bathroom a good size
The room was on the small side. => room small
The room was no good. => room not good
Staff - friendly. => staff friendly
The breakfast was included and tasty. => breakfast tasty
The room is well laid out. => room well laid out
The router is easy to set up. => router easy to set up
The flat screen tv was great. => tv great
The color is a deep amber. => color deep amber
Rooms clean, staff rude. => room clean; staff rude
The food was good, quiet room too. => food good; room quiet
The bed and the pillows were soft. => bed soft; pillow soft
We liked the bar and the staff were rude. => bar: like; staff rude
I must say I liked the bar. => bar: like
The view from the room was lovely. => view lovely
Most of the rooms are dark. => room dark
The room was small but very clean. => room small; room clean
The suite is well appointed. => suite well appointed
The lobby is beautifully decorated. => lobby beautifully decorated
The bath was a bit too small. => bath too small
The menu is easy to use. => menu easy to use
The room was not very clean. => room not clean
The room wasn't clean or quiet. => room not clean; room not quiet
The room was neither clean nor quiet. => room not clean; room not quiet
The room was not big but clean. => room not big; room clean
The street is never quiet. => street not quiet
The room was far from clean. => room not clean
The room was anything but clean. => room not clean
The finish is not too sweet. => finish not too sweet
The room was not only clean but also quiet. => room clean; room quiet
The bed was not big enough. => bed not big enough
Not a great view. => view not great
Not Very Clean Rooms => room not clean
The staff couldn't be nicer. => staff: couldn't be nicer
The pool was bigger. => pool: bigger
The best breakfast in town. => breakfast: best
I love the fabric and the color. => fabric: love; color: love
I didn't like the fabric. => fabric: not like
This dress runs small. => dress: runs small
The zipper works well. => zipper: works well
The shower didn't work. => shower: not works
The breakfast was a letdown. => breakfast: a letdown
Pours a hazy gold with a thin head. => pour: hazy; pour: gold; head thin
Aroma: sweet and spicy. => aroma sweet; aroma spicy
We found the staff very helpful. => staff helpful
We stayed three nights in a lovely room with a great view. => room lovely; view great
It has a pool, which is tiny. => pool tiny
The front desk was helpful. => front desk helpful
I must say the room was clean. => room clean
As expected, the room was clean. => room clean
No pool, friendly staff. => staff friendly
I wish it was cheaper, but the fabric is soft. => fabric soft
They said it was warm, but the pool was cold. => pool cold
Unlike the Ritz, whose pool is warm, the pool here is cold. => pool cold
On our first night the bar was noisy. => bar noisy
[strike]The pool is great.[/strike] The pool is awful. => pool awful
The pool is <del>great</del> awful. => pool awful
"""

# Nothing here is praise of a feature, or a training sentence.
UNASSERTED = """
Not all rooms are clean.
Not every room is clean.
None of the rooms were clean.
No room was clean.
Hardly any rooms are clean.
I never found the staff friendly.
It's hard to believe the rooms are clean.
I thought the pool was warm, but it was freezing.
I was under the impression that the breakfast was free.
We were led to believe the room was large.
They advertise free parking.
The hotel boasts that the rooms are quiet.
Give me a clean room and I am happy.
A clean room is all I ask.
When the pool is clean, it is nice.
In case the room is noisy, bring earplugs.
So much for the friendly staff.
Forget about a quiet room.
Great service... said no one ever.
The Ritz down the road has friendly staff.
The hotel we stayed at last year had a great pool.
Last year's model had a great screen.
I have stayed in hotels with clean rooms.
The sequel has great combat.
Go to the Ritz instead, the rooms are clean.
The pool was great before the renovation.
Neither the pool nor the bar was clean.
I would not say that the room is clean.
I can't say the staff were friendly.
I don't think the bed is soft and the room is quiet.
That does not mean that the staff are rude.
It's not that the staff are rude.
It is not true that the pool is warm.
It is not as if the room was clean.
It would be a lie to say that the room was clean.
Nobody could claim that the room is clean.
I wish that the pool was warmer.
I wish the bed was soft and the room was quiet.
I wish the bed was soft but firm and the room was quiet.
If only the bed was soft and the room was quiet.
I hope that the staff are friendly next year.
Hopefully the pool is clean now.
We expected that the room was large and the view was lovely.
We were hoping for a quiet room, a soft bed and a great view.
We wanted a quiet room.
We asked for a quiet room with a nice view.
It needs a good soundtrack.
It lacks a good story.
A warm pool would be nice.
It could have had a great story.
The room should be clean.
The room would have been nice.
Make sure that the room is clean.
If the pool is warm and the bar is cheap, we will return.
If you book early, the rooms are cheap.
The pool is great if you like ice.
The room is quiet, unless there is a party.
The room is quiet as long as the bar is shut.
Had the bed been soft, the room was perfect.
Is the pool warm?
Is the pool warm and the room clean
The pool is warm, and the room is clean?
Who says that the room is clean?
We were told that the pool was warm, but it was freezing.
Some reviewers say that the staff are friendly, but I disagree.
Many people think the story is great.
I heard that the breakfast is good.
I had read that the rooms were large.
The website promised a lovely pool.
The brochure shows a lovely pool.
According to the website, the pool is warm.
The pool is warm, they say.
The pool is warm, or so we were told.
Apparently the spa is great.
The spa is supposedly great.
The spa is said to be great.
The spa is supposed to be great.
The room looked great in the photos.
On paper the story is great.
I doubt that the sheets were clean.
I am not sure that the sheets were clean.
Maybe the pool is warm.
Perhaps, in summer, the pool is warm.
I wonder whether the pool is warm.
[strike]The pool is great.[/strike]
<s>The pool is great.</s>
~~The pool is great~~
[quote=Ann]The pool is great.[/quote]
The room was (not) clean.
The room was clean (not).
The room was clean. (Not!)
The room was clean... NOT!
The room was clean. Yeah, right.
The staff were so helpful /s
The room was "clean".
Our previous hotel had a lovely pool. This one has a puddle.
Our last hotel was better. It had a lovely pool.
At our previous hotel, the pool was lovely.
The pool at the other hotel was lovely.
The first game's combat was great.
The combat in the first game was great.
In the original, the combat was great.
My old phone had a great screen.
Its predecessor had a great story.
Other hotels have friendly staff.
The hotel next door has a lovely pool.
Unlike the Ritz, whose pool is lovely, this has a puddle.
We moved to the Ritz, where the staff were friendly.
"""

# The users case1, case2, ... of each file: the features that they praise, and those that they must fault.
PROBES = {
    "turned_around": {1: "+crust", 2: "+dessert"},
    "no_longer_true": {3: "-coffee"},
    "asked_for": {},
    "tick_boxes": {1: "-crust", 2: "-service", 3: "+coffee", 6: "+sauce", 7: "+sauce -crust"},
    "reply_in_text": {1: "-crust", 3: "-salad"},
    "apostrophes_stripped": {5: "-dough"},
    "full_stops_stripped": {1: "-crust", 2: "+service", 3: "-salad +dessert", 4: "-dough +sauce +service"},
    "cut_short": {5: "-service"},
    "spoilers": {1: "+music", 3: "+map"},
}


def test_opinions_go_to_their_features_with_their_negations():
    """A scored set, as the reader is learnt."""
    texts, expected = zip(*table(ASSERTED), strict=True)
    claims, found = run(*texts).claims, []
    for row, line in enumerate(expected):
        ours = [set(spelt(claims[at : at + 1]).split()) for at in claims.index[claims["row"] == row]]
        for first, *_, last in (words := [one.replace(":", "").split() for one in line.split("; ")]):
            denied = "not" in next(one for one in words if (one[0], one[-1]) == (first, last))
            alike = [one for one in ours if first in one and any(word.startswith(last[:4]) for word in one)]
            found.append(any(("not" in one) == denied for one in alike))
    assert sum(found) >= 0.85 * len(found)


def test_what_is_not_asserted_gives_nothing():
    texts = [*UNASSERTED.strip().splitlines(), "The pool is warm."]
    found = run(*texts)
    rows = {*found.claims.query("polarity >= 0 or feature != ''")["row"], *found.examples["row"]}
    assert [texts[row] for row in rows] == ["The pool is warm."]


@pytest.mark.parametrize("name", PROBES)
def test_what_a_review_does_not_say_stays_out_and_the_rest_survives(name):
    data = prepare(make_config(dataset_path=CASES / f"{name}.csv"))
    cases = data.reviews[data.reviews["user"].str.startswith("case")]
    assert len(cases) >= max(PROBES[name], default=1)
    for review in cases.itertuples():
        own = data.claims[data.claims["review"] == review.review]
        true = PROBES[name].get(int(review.user[4:]), "").split()
        praised, faulted = (
            set(own["feature"].str.split().str[-1][own["polarity"] == side]) for side in (1, -1)
        )
        assert praised <= {one[1:] for one in true if one[0] == "+"}, review.text
        assert faulted >= {one[1:] for one in true if one[0] == "-"}, review.text
        assert "free" not in set(own["opinion"]) and (len(own) or not true), review.text


@pytest.mark.parametrize(
    ("text", "polarity"), [("Too salty.", -1), ("It runs small.", -1), ("So creamy!", 1)]
)
def test_an_opinion_needs_no_feature(text, polarity):
    assert run(text).claims[["feature", "polarity", "kind"]].to_numpy().tolist() == [
        ["", polarity, "judgement"]
    ]


def test_columns_and_rows():
    claims = run(
        "", "We came by train.<br>The Rooms weren’t  very clean! We left.", "I love this dress."
    ).claims
    assert claims.drop(columns="alone").to_numpy().tolist() == [
        [1, "rooms", "clean", True, -1, "judgement", "The Rooms weren’t very clean", "room"],
        [2, "dress", "love", False, 1, "verdict", "I love this dress", "dress"],
    ]
    assert run("").claims.dtypes.equals(claims.dtypes)


def test_given_features_count_besides_mined_ones():
    texts, strict = ["The sauna was lovely.", *["The bed was soft."] * 5], make_config(min_feature_count=3)
    assert set(run(*texts, config=strict).examples["feature"]) == {"bed"}
    assert set(run(*texts, config=strict, features=frozenset(["sauna"])).examples["feature"]) == {
        "bed",
        "sauna",
    }


def test_listed_features_limit_claims(tmp_path):
    (tmp_path / "own.txt").write_text("check in\nview\n")
    config = make_config(features_path=str(tmp_path / "own.txt"))
    assert spelt(run("Check in was slow. The bed was soft.", config=config).claims) == "check in slow"
    assert run("I wish that the view was nice.", config=config).claims.empty
    rows = pd.DataFrame({"text": ["the view was fine and the bed was soft"], "feature": ["beds"]})
    assert spelt(extract(rows, CONFIG).claims).startswith("bed ")


def test_listed_features_that_share_a_last_word(tmp_path):
    (tmp_path / "own.txt").write_text("quality\nsound quality\nbuild quality\nsurround sound quality\n")
    config = make_config(features_path=str(tmp_path / "own.txt"))
    texts = [f"The {kind} quality is good." for kind in ("surround sound", "sound", "build", "print")]
    expected = ["surround sound quality", "sound quality", "build quality", "quality"]
    examples, _, claims, _ = run(*texts, config=config)
    assert examples["feature"].tolist() == claims["feature"].tolist() == expected


def test_claims_of_sentences():
    examples = pd.DataFrame(
        [
            (4, "rooms", "rooms", "the rooms were n't clean and the bar was loud", "clean"),
            (5, "pool", "pool", "what a pool , so relaxing", "relaxing"),
            (6, "pool", "pool", "i wish the pool was warm", "warm"),
        ],
        columns=["row", "feature", "mention", "sentence", "opinion"],
    )
    claims = claims_of_sentences(examples)
    assert spelt(claims) == "rooms not clean; pool relaxing"
    assert claims["row"].tolist() == [4, 5]
    assert claims_of_sentences(examples[:0]).dtypes.equals(claims.dtypes)


PIECES = """the a it is was not very too good thin room rooms view and but with , . ? ! we love ( ) <br> <b>
[b] [strike] [/strike] wasn’t é ﬁne İ &amp; &#39; … " : w/ www.a.b runs pours far from if The"""
SOUP = st.lists(st.sampled_from(PIECES.split()), max_size=30).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=16)
@given(st.lists(st.tuples(SOUP | st.text(), SOUP), min_size=10, max_size=10))
def test_a_quote_is_a_run_of_the_reviews_words(pairs):
    texts = [*(f"{before} . The bed was soft . {after}" for before, after in pairs), "The bed was soft."]
    claims = run(*texts).claims
    assert len(claims)
    for claim in claims.itertuples():
        assert claim.quote in " ".join(prose(texts[claim.row]).split())


@pytest.mark.parametrize(
    ("name", "user", "said"),
    [
        ("opinion_in_title", "shopper01", {("cushion", -1), ("cover", 1), ("assembly", 1)}),
        ("liked_disliked", "passenger01", {("cabin", 1), ("crew", -1), ("deck", -1)}),
    ],
)
def test_titles_and_columns_of_pros_and_cons_are_read(name, user, said):
    data = prepare(make_config(dataset_path=CASES / f"{name}.csv"))
    own = data.claims[data.claims["review"].isin(data.reviews["review"][data.reviews["user"] == user])]
    assert set(zip(own["feature"], own["polarity"], strict=True)) >= said


def test_a_long_feature_is_not_cut_at_a_joint():
    claims = run("The peanut butter and chocolate combination is hearty.").claims
    assert len(claims) and not claims["mention"].str.startswith("and").any()
