"""Which of an item's points to give a user as the reason, or why there is none.

`debiasing/chooser.py` trains the chooser, and this runs it.
"""

from collections.abc import Container, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from fairtell.evidence.assurances import WITNESSES, is_of_harm
from fairtell.evidence.naming import meant, terms_of
from fairtell.evidence.points import Evidence, Point
from fairtell.opinions.meaning import Phrase, meanings

CANDIDATES = 12
MAIN_SHARE = 0.15  # of the weightiest point's weight: less is trivia, whoever cares about it
VARIETY_SHARE = 0.3  # the same, for a point that stands in so that a list does not repeat itself
PRIOR_INTEREST = 10.0  # mentions' worth of everyone's interests, mixed into a user's own
# Where there is too little to learn from: the most said point, leaning to what the user writes about.
UNTRAINED = np.array([1, 0, 0, 0, 0, 0.5, 0], np.float32)
SHOWN_SHARE = 0.3  # of those against it: the least support of a con
# Beside a point with so much support, a smaller one is trivia or a misreading, the more so if outvoted.
MUCH_SAID, LEAST_SHOWN = 10, {True: 3, False: 5}
COMPARED = 3  # points that two items share, and that set one apart
SAME, BY_NAME = 0.7, 0.15  # the cosine at which two items' points are one, and what a shared name adds

# The polarities that may be given, in order of preference.
Lead = tuple[int, ...]
STRENGTH: Lead = (1, 0, -1)
WEAKNESS: Lead = (-1, 0, 1)
RECOMMENDATION: Lead = (1,)


class Choice(NamedTuple):
    point: Point
    is_personal: bool  # whether the user's own reviews of its feature raised its score


def inputs(
    points: Sequence[Point], reviewers: int, interests: Mapping[str, int], shares: Mapping[str, float]
) -> np.ndarray:
    """(points, inputs), each of about unit size. `interests` counts the user's reviews of each feature."""
    weight, support, against, raised = np.array(
        [(p.weight, p.support, p.against, p.raised) for p in points]
    ).T
    own = np.array([interests.get(point.names[0], 0) for point in points])
    share = np.array([shares.get(point.names[0], 0.0) for point in points]) + 1e-5
    written = sum(interests.values()) + PRIOR_INTEREST
    columns = (
        np.log((weight + 0.01) / (weight.max() + 0.01)),
        np.log(support) - 1,
        4 * ((support + 1) / (support + against + 2) - 0.75),
        np.log((raised + 0.5) / (reviewers + 5)) + 2,
        np.log1p(own),
        np.log((own / share + PRIOR_INTEREST) / written),
        (np.log(share) + 5) / 2,
    )
    return np.stack(columns, 1).astype(np.float32)


def scores(weights: Mapping[str, Any], rows: np.ndarray) -> np.ndarray:
    if not weights:
        return rows @ UNTRAINED
    return rows @ weights["direct"] + np.tanh(rows @ weights["hidden"] + weights["bias"]) @ weights["output"]


def candidates(points: Sequence[Point], lead: Lead) -> list[Point]:
    """The main points of the first polarity that has any. One reviewer's come only where no two agree."""
    for polarity in lead:
        if side := [point for point in points if point.polarity == polarity and point.stands]:
            side = [point for point in side if point.support > 1] or side
            least = MAIN_SHARE * max(point.weight for point in side)
            return [point for point in side if point.weight >= least][:CANDIDATES]
    return []


def choose(
    evidence: Evidence, user: str, item: str, points: Sequence[Point], lead: Lead, used: Container[str] = ()
) -> Choice | None:
    """A point whose `phrase` is `used` is repeated only if the item has no other main one."""
    if not (among := candidates(points, lead)):
        return None
    interests, least = evidence.interests.get(user, {}), VARIETY_SHARE * max(point.weight for point in among)

    def scored(interests: Mapping[str, int]) -> np.ndarray:
        rows = inputs(among, evidence.reviewers.get(item, 0), interests, evidence.feature_shares)
        return scores(evidence.chooser_weights, rows)

    best = int((found := scored(interests)).argmax())
    if among[best].phrase in used:
        fresh = [at for at, point in enumerate(among) if point.phrase not in used and point.weight >= least]
        best = max(fresh, key=found.__getitem__, default=best)
    name = among[best].names[0]
    return Choice(among[best], name in interests and bool(scored(interests | {name: 0})[best] < found[best]))


def worded(point: Point, slots: Sequence[int] = ()) -> str:
    """Its likeliest wording. Each of the attributes' `slots` adds what it changes in a score."""

    def score(wording: tuple[str, list[float]]) -> float:
        own = wording[1]
        return own[0] + sum(own[slot] - own[0] for slot in slots if slot < len(own))

    return max(point.wordings, key=score)[0] if point.wordings else point.phrase


def about(points: Sequence[Point], feature: str) -> list[Point]:
    """The points on a feature as a caller wrote it; failing that, on the nearest one that `meant` finds."""
    if not feature:
        return list(points)
    nearest = next(filter(None, meant(feature, {name for point in points for name in point.names})), [])
    named = [point for point in points if point.names[0] in nearest]
    heaviest = max((point.weight for point in named), default=0.0)
    others = [
        point for point in points if point.weight > heaviest and not set(point.names).isdisjoint(nearest)
    ]
    return [point for point in points if point in named or point in others]


def why_silent(evidence: Evidence, item: str, points: Sequence[Point], feature: str) -> str:
    """`points` are those that `choose` found nothing among."""
    subject = f"its {feature}" if feature else "any of its features"
    if item not in evidence.reviewers:
        return "This item has no reviews yet."
    if not points:  # or too few make it, or it may not be shown
        return f"This item's reviews give too little evidence on {subject}."
    if not any(point.stands for point in points):
        return f"This item's reviewers disagree about {subject if feature else 'it'}."
    if item in evidence.since or any(point.polarity > 0 for point in points):
        lately = f" since it changed, on {evidence.since[item]}" if item in evidence.since else ""
        return f"Too few of this item's reviewers praise {subject}{lately}."
    return f"No review of this item praises {subject}."


def pros_and_cons(points: Sequence[Point], most: int) -> tuple[list[Point], list[Point]]:
    """The weightiest first. A minority's complaint is listed too, and no warning of harm is crowded out."""
    is_rich = any(point.support >= MUCH_SAID for point in points)

    def is_shown(point: Point) -> bool:
        least = max(is_rich * LEAST_SHOWN[point.stands], SHOWN_SHARE * point.against)
        return point.support >= least

    pros = [point for point in points if point.polarity > 0 and point.stands and is_shown(point)]
    cons = [point for point in points if point.polarity < 0]
    warnings = [point for point in cons if point.support >= WITNESSES and is_of_harm(point.phrase)]
    kept = _said_once([*warnings, *filter(is_shown, cons)])[:most]
    return _said_once(pros)[:most], [point for point in cons if point in kept]


def _said_once(points: Sequence[Point]) -> list[Point]:
    """One clause may word two points: "the beach and pool are nice"."""
    first: dict[str, Point] = {}
    for point in points:
        first.setdefault(worded(point).lower(), point)
    return list(first.values())


def compared(
    evidence: Evidence, points: Sequence[Point], others: Sequence[Point], peculiar: set[str]
) -> tuple[list[Point], ...]:
    """The main pros among `points` that `others` hold too, and those that they do not. The rarer lead.

    `peculiar` are the words of the item's name that the other's lacks: "the best vanilla" is not shared.
    """
    own = pros_and_cons(points, CANDIDATES)[0]
    theirs = [point for point in others if point.polarity > 0 and point.stands]
    if not own:
        return [], []
    vectors = meanings([_meaning(point) for point in (*own, *theirs)]).point
    named = np.array([[one.names[0] in other.names for other in theirs] for one in own], bool)
    nearest = (vectors[: len(own)] @ vectors[len(own) :].T + BY_NAME * named).max(1, initial=0)

    def telling(kept: np.ndarray) -> list[Point]:
        def worth(point: Point) -> float:
            items = len(evidence.praised.get(point.names[0], ()))
            return point.weight**0.5 * np.log((len(evidence.items) + 1) / (items + 0.5))

        return sorted(compress(own, kept), key=worth, reverse=True)[:COMPARED]

    is_own = np.array([not peculiar.isdisjoint(terms_of(worded(point))) for point in own])
    is_shared = (nearest >= SAME) & ~is_own
    return telling(is_shared), telling(~is_shared)


def _meaning(point: Point) -> Phrase:
    opinion = point.phrase.replace(point.feature, "") if point.feature != point.phrase else ""
    return Phrase(*((point.feature, opinion) if opinion else ("", point.phrase)), polarity=1)
