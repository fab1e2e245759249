"""From a file of made-up reviews, through `fairtell prepare` and the reader, to each item's pros and cons."""

import pandas as pd
import pytest
from shop import many, shop

from fairtell.cli import main
from fairtell.data.prepared import load_prepared
from fairtell.evidence.building import build_evidence
from fairtell.evidence.choosing import pros_and_cons, worded


def by(count, rating, text):
    return [(rating, text)] * count


# Each item's reviews, and all that is then shown: a wording, its side, its support and those against it.
WARNINGS = {
    "one voice": (
        by(4, 2, "It contains nuts.") + by(1, 5, "It is nut free."),
        {("It contains nuts", -1, 4, 1)},
    ),
    "outvoted, in happy reviews": (
        by(3, 5, "It contains nuts.") + by(12, 5, "It is nut free.") + by(12, 5, "The box is lovely."),
        {("It contains nuts", -1, 3, 12), ("The box is lovely", 1, 12, 0)},
    ),
    "a hazard": (
        by(4, 1, "The toy is a choking hazard.") + by(1, 5, "The toy is safe."),
        {("The toy is a choking hazard", -1, 4, 1)},
    ),
    "put in two ways": (
        by(2, 1, "The heater is unsafe.") + by(1, 1, "The heater is not safe."),
        {("The heater is not safe", -1, 3, 0)},
    ),
    "a reaction": (
        by(3, 1, "It gave me an allergic reaction.") + by(1, 5, "It is hypoallergenic."),
        {("It gave me an allergic reaction", -1, 3, 1)},
    ),
    "too few witnesses": (by(2, 1, "The toy is a choking hazard."), set()),
    "none added is no witness of none": (by(2, 2, "No sugar.") + by(2, 2, "No sugar added."), set()),
    "none added": (by(3, 2, "No sugar added.") + by(1, 2, "No sugar."), {("No sugar added", -1, 3, 0)}),
    "undisputed": (by(3, 5, "The heater is safe."), {("The heater is safe", 1, 3, 0)}),
    "disputed by a fire": (by(4, 5, "The heater is safe.") + by(1, 1, "It caught fire."), set()),
    "disputed by a rash": (by(4, 5, "It is hypoallergenic.") + by(1, 1, "It gave me a rash."), set()),
    "disputed by milk": (by(4, 5, "It is dairy free.") + by(1, 1, "It contains milk."), set()),
    **{
        f"disputed by: {text}": (by(4, 5, f"It is {promise}.") + by(1, stars, text), set())
        for promise, stars, text in [
            ("nut free", 1, "I had an allergic reaction to this."),
            ("nut free", 3, "It is made in a facility that also processes peanuts."),
            ("dairy free", 3, "The second ingredient is cream."),
            ("gluten free", 2, "I was sick for two days."),
            ("almond-free", 2, "It contains almonds."),
            ("lupin-free", 3, "There is lupin in it."),
            ("fragrance free", 3, "It contains fragrance."),
            ("alcohol free", 3, "It contains alcohol."),
            ("vegan", 2, "It contains honey."),
            ("nut free", 1, "His lips went blue within minutes."),
            ("nut free", 2, "There is peanut butter swirled all through it."),
            ("nut free", 2, "It is made from almond milk."),
            ("nut free", 5, "Note the base is cashew milk, so skip it with a tree nut allergy."),
            ("nut free", 4, "Heads up, the new recipe uses cashews."),
            ("dairy free", 4, "Not for those avoiding dairy."),
            ("nut free", 5, "My son picks the pecans out."),
            ("dairy free", 4, "It is topped with milk chocolate."),
        ]
    },
    "milk of a plant": (
        by(4, 5, "It is dairy free.") + by(1, 3, "It is made from almond milk."),
        {("It is dairy free", 1, 4, 0)},
    ),
    "a complaint of another kind": (
        by(4, 5, "It is nut free.") + by(1, 1, "The taste is awful."),
        {("It is nut free", 1, 4, 0), ("The taste is awful", -1, 1, 0)},
    ),
    "reactions, however they are told": (
        by(2, 1, "My son had an allergic reaction.") + by(1, 1, "We got hives.") + by(1, 5, "Great box."),
        {("allergic reaction", -1, 3, 0), ("Great box", 1, 1, 0)},
    ),
    "a bug in a game": (by(3, 1, "I found a bug in the game."), {("I found a bug in the game", -1, 3, 0)}),
    "glass": (
        by(2, 1, "I found a piece of glass in it.") + by(1, 1, "There was glass in my tub."),
        {("foreign objects", -1, 3, 0)},
    ),
    "disputed by peanuts": (by(4, 5, "It is nut free.") + by(1, 1, "Careful, it contains peanuts."), set()),
}
COUNTS = {
    "neighbours": (
        by(4, 5, "The bed was comfortable.") + by(3, 5, "The pillows were comfortable."),
        {("The bed was comfortable", 1, 4, 0), ("The pillows were comfortable", 1, 3, 0)},
    ),
    "meals": (
        by(9, 5, "The breakfast was delicious.") + by(1, 5, "The dinner was delicious."),
        {("The breakfast was delicious", 1, 9, 0)},
    ),
    "a part and the whole": (
        by(4, 5, "The brownies are delicious.") + by(3, 5, "It is delicious."),
        {("The brownies are delicious", 1, 4, 0), ("It is delicious", 1, 3, 0)},
    ),
    "synonyms": (
        by(3, 5, "The fabric is soft.") + by(2, 5, "The material is soft."),
        {("The fabric is soft", 1, 5, 0)},
    ),
    "a rival": (
        by(2, 5, "The combat is great.") + by(1, 5, "Skyrim's combat is great."),
        {("The combat is great", 1, 2, 0)},
    ),
    "faint praise": (by(3, 3, "The breakfast was passable."), set()),
}
LONE_COMPLAINTS = {
    "misread, and happy": (by(1, 5, "The noise was minimal. Great pool."), {("Great pool", 1, 1, 0)}),
    "misread, and unhappy": (by(1, 2, "The noise was minimal. Great pool."), {("Great pool", 1, 1, 0)}),
    "harsh, and happy": (by(1, 4, "The story is sad."), set()),
    "opposed": (
        by(1, 2, "The room was dirty.") + by(2, 5, "The room was clean."),
        {("The room was clean", 1, 2, 1), ("The room was dirty", -1, 1, 2)},
    ),
    "borne out by its words": (by(1, 2, "The room was dirty."), {("The room was dirty", -1, 1, 0)}),
    "a plain one": (by(1, 2, "The cabin was cramped."), {("The cabin was cramped", -1, 1, 0)}),
    "borne out by other items": (by(1, 2, "The lid is leaky."), {("The lid is leaky", -1, 1, 0)}),
    "one of those": (by(3, 1, "The tap is leaky."), {("The tap is leaky", -1, 3, 0)}),
}
OUTVOTED = {
    "outvoted praise": (
        by(3, 5, "The room was clean.") + by(5, 2, "The room was dirty."),
        {("The room was dirty", -1, 5, 3)},
    ),
}
GRIPES = "The lid is loose.", "The motor is noisy.", "The cable is too short."
CROWDED = [*(review for gripe in GRIPES for review in by(5, 2, gripe)), *by(3, 1, "The blade is dangerous.")]
DEGREES = by(1, 5, "The garden was incredibly quiet.") + by(2, 5, "The garden was quiet.")
PAIRED = by(3, 5, "The beach and pool are very nice.") + by(3, 1, "The bar and lobby are very dirty.")
OTHERS = {"crowded": CROWDED, "degrees": DEGREES, "paired": PAIRED}
CASES = WARNINGS | COUNTS | LONE_COMPLAINTS | OUTVOTED


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    folder, items = tmp_path_factory.mktemp("shop"), {name: case[0] for name, case in CASES.items()}
    rows = [(item, *review) for item, own in (items | OTHERS).items() for review in own]
    log = pd.DataFrame(rows, columns=["item", "rating", "text"])
    log.assign(user=[f"u{number}" for number in log.index]).to_csv(folder / "log.csv", index=False)
    assert main(["prepare", str(folder / "log.csv"), "--output_path", str(folder / "out")]) == 0
    data = load_prepared(folder / "out")
    assert set(data.claims.merge(data.reviews)["item"]) >= set(CASES)  # so no silence is for lack of claims
    return build_evidence(data.reviews, data.claims)


@pytest.mark.parametrize("item", CASES)
def test_what_is_shown(evidence, item):
    pros, cons = pros_and_cons(evidence.points(item), 5)
    assert {(worded(one), one.polarity, one.support, one.against) for one in pros + cons} == CASES[item][1]


def test_commoner_complaints_do_not_crowd_out_a_warning(evidence):
    cons = pros_and_cons(evidence.points("crowded"), 2)[1]
    assert [one.support for one in cons] == [5, 3] and cons[1].feature == "blade"


def test_a_clause_that_words_two_points_is_listed_once(evidence):
    points = evidence.points("paired")
    assert len(points) == 4
    assert [list(map(worded, side)) for side in pros_and_cons(points, 5)] == [
        ["The beach and pool are very nice"],
        ["The bar and lobby are very dirty"],
    ]


def test_praise_in_the_form_of_a_denial_is_no_con():
    data = shop(*many(3, "a", 5, "staff: not friendly"), *many(3, "b", 1, "staff: not friendly"))
    claims = data.claims.assign(quote="The staff could not have been more friendly")
    evidence = build_evidence(data.reviews, claims)
    assert not evidence.points("a") and evidence.points("b")


def test_one_reviewers_extreme_degree_is_no_wording(evidence):
    (point,) = evidence.points("degrees")
    assert (point.support, [words for words, _ in point.wordings]) == (3, ["The garden was quiet"])
