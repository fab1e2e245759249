"""Claims as a reader may cut them, checked against their reviews."""

import pandas as pd
import pytest

from fairtell.data.prepared import CLAIM_TYPES
from fairtell.evidence.cutting import uncut


def checked(text, quote, mention, opinion):
    said = (
        mention,
        mention,
        opinion.removeprefix("not "),
        opinion.startswith("not "),
        1,
        "judgement",
        1,
        quote,
    )
    claims = pd.DataFrame([(0, *said)], columns=list(CLAIM_TYPES)).astype(CLAIM_TYPES)
    found = uncut(pd.DataFrame({"review": [0], "text": [text]}), claims)
    assert found.dtypes.equals(claims.dtypes)
    return [(one.quote, one.mention, "not " * one.negated + one.opinion) for one in found.itertuples()]


@pytest.mark.parametrize(
    ("text", "cut", "whole"),
    [
        ("No sugar added!", ("No sugar", "sugar", "no"), ("No sugar added", "", "no sugar added")),
        ("No  sugar <b>added</b>", ("No sugar", "", "not sugar"), ("No sugar added", "", "no sugar added")),
        ("No salt added.", ("No salt added", "salt", "no"), ("No salt added", "", "no salt added")),
        ("No alcohol burn", ("No alcohol", "alcohol", "no"), ("No alcohol burn", "", "no alcohol burn")),
        ("Melts like dairy", ("Melts like dairy", "", "dairy"), ("Melts like dairy", "", "like dairy")),
        ("It is gluten free", ("It is gluten", "", "gluten"), ("It is gluten free", "", "gluten free")),
        (
            "A non dairy base, so smooth",
            ("dairy base, so smooth", "dairy base", "smooth"),
            ("non dairy base, so smooth", "non dairy base", "smooth"),
        ),
    ],
)
def test_a_statement_on_diet_is_made_whole(text, cut, whole):
    assert checked(text, *cut) == [whole]


@pytest.mark.parametrize(
    ("text", "cut"),
    [
        ("It isn't very clean.", ("very clean", "", "clean")),
        ("It was creamy until May.", ("It was creamy", "", "creamy")),
        ("It is almost sugar free.", ("It is almost sugar free", "", "sugar free")),
        ("The menu is vegan, except for the soup.", ("The menu is vegan", "menu", "vegan")),
        ("The wifi is free only in the lobby.", ("The wifi is free", "wifi", "free")),
        ("Parking is free for the first hour.", ("Parking is free", "parking", "free")),
        ("The toy is safe if you remove the lid.", ("The toy is safe", "toy", "safe")),
    ],
)
def test_a_claim_that_lost_its_denial_or_its_limit_goes(text, cut):
    assert checked(text, *cut) == []


@pytest.mark.parametrize(
    ("text", "cut"),
    [
        ("It has no nuts. Added to my list.", ("It has no nuts", "nuts", "no")),
        ("It is not sugar free.", ("It is not sugar free", "", "not sugar free")),
        ("Why not\nGreat pool", ("Great pool", "pool", "great")),
        ("The bar is not good, but the pool is good.", ("good", "", "good")),
        ("The only vegan soup in town.", ("vegan soup", "soup", "vegan")),
        ("It is not vegan, unless you ask.", ("It is not vegan", "", "not vegan")),
        ("It has only 90 calories.", ("only 90 calories", "calories", "only 90")),
        ("None the less it was clean.", ("it was clean", "", "clean")),
        ("A fine pool", ("", "pool", "fine")),
    ],
)
def test_other_claims_stay_as_they_are(text, cut):
    assert checked(text, *cut) == [cut]


@pytest.mark.parametrize(
    ("quote", "opinion"),
    [
        *((quote, "safe") for quote in ("The room had a safe", "in room safe", "safe inside", "TV and safe")),
        *((quote, "safe") for quote in ("safe deposit box", "a safe bet", "we played it safe")),
        ("Tastes vegan", "vegan"),
        ("It tastes like it is sugar free", "sugar free"),
    ],
)
def test_a_word_in_another_sense_is_no_assurance(quote, opinion):
    assert checked(quote + ".", quote, "", opinion) == []


@pytest.mark.parametrize(
    "quote", ["a safe, clean hotel", "a safe and central area", "We found the area safe"]
)
def test_safety_stays(quote):
    assert checked(quote + ".", quote, "", "safe") == [(quote, "", "safe")]
