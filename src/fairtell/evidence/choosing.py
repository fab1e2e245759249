"""Which of an item's claims to give a user as the reason, or why there is none."""

import math
from collections.abc import Container, Sequence

from fairtell.evidence.claims import Claim, Evidence
from fairtell.evidence.naming import meaning_of, meant

PRIOR_INTEREST = 10.0  # mentions' worth of everyone's interests, mixed into a user's own
INTEREST = 0.5

# The polarities that may be given, in order of preference.
Lead = tuple[int, ...]
STRENGTH: Lead = (1, 0, -1)
WEAKNESS: Lead = (-1, 0, 1)
RECOMMENDATION: Lead = (1, 0)


def about(claims: Sequence[Claim], feature: str) -> list[Claim]:
    """The claims on a feature as a caller wrote it; failing that, on the nearest one that `meant` finds."""
    if not feature:
        return list(claims)
    nearest = next(filter(None, meant(feature, {claim.feature for claim in claims})), [])
    return [claim for claim in claims if claim.feature in nearest]


def identity(claim: Claim) -> tuple[str, ...]:
    return (claim.feature, *sorted(claim.opinions))


def choose(
    evidence: Evidence, user: str, claims: Sequence[Claim], lead: Lead, used: Container[tuple[str, ...]] = ()
) -> Claim | None:
    """A claim whose `identity` is `used` is repeated only if no other can be given."""
    interests = evidence.interests.get(user, {})

    def rank(claim: Claim) -> tuple[bool, int, float]:
        # p(f|u) / p(f), up to a constant: what everyone mentions is not what this user needs to hear.
        interest = 1 + interests.get(claim.feature, 0) / (
            PRIOR_INTEREST * (evidence.feature_shares.get(claim.feature) or 1.0)
        )
        return (
            identity(claim) in used,
            lead.index(claim.polarity),
            -claim.merit - INTEREST * math.log(interest),
        )

    return min((claim for claim in claims if claim.stands and claim.polarity in lead), key=rank, default=None)


def why_silent(evidence: Evidence, item: str, claims: Sequence[Claim], feature: str) -> str:
    """`claims` are those that `choose` found nothing among."""
    subject = f"its {feature}" if feature else "any of its features"
    if item not in evidence.reviewers:
        return "This item has no reviews yet."
    if not claims:
        return f"No review of this item clearly describes {subject}."
    if not any(claim.stands for claim in claims):
        return f"This item's reviewers disagree about {subject if feature else 'it'}."
    return f"No review of this item praises {subject}."


def pros_and_cons(claims: Sequence[Claim], most: int) -> tuple[list[Claim], list[Claim]]:
    """Each feature's best supported claim on either side, the most widely made first."""
    sides: dict[int, dict[str, Claim]] = {1: {}, 0: {}, -1: {}}
    for claim in sorted(
        claims, key=lambda claim: (not claim.adjectival, claim.against - claim.support, -claim.merit)
    ):
        if claim.stands:
            sides[claim.polarity].setdefault(meaning_of(claim.feature), claim)
    pros, cons = (
        sorted(list(sides[sign].values())[:most], key=lambda claim: -claim.support) for sign in (1, -1)
    )
    return pros, cons
