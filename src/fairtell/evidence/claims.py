"""The evidence: each item's claims, with who made them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

from pydantic import Field, TypeAdapter, ValidationError

from fairtell.errors import FairtellError
from fairtell.evidence.frames import form_of


class Claim(NamedTuple):
    feature: str
    mention: str  # the feature as this item's reviewers write it
    # One or two, which each supporter gave together: "small", "not clean".
    opinions: Annotated[list[str], Field(min_length=1, max_length=2)]
    adjectival: bool  # fits "the FEATURE is OPINION". Any other claim can only be quoted
    plural: bool
    stress: int  # the intensifiers that the reviews warrant, as `Form` bits
    polarity: Annotated[int, Field(ge=-1, le=1)]
    support: int  # distinct reviewers
    against: int
    merit: float  # how well it serves as a reason, for any user; a logarithm
    quotes: list[tuple[str, float]]  # reviewers' own words, and their ratings

    @property
    def form(self) -> int:
        return form_of(tuple(self.opinions), self.plural, self.stress)

    @property
    def stands(self) -> bool:
        return self.support > self.against


# The items asked about most have the most claims, and would be the slowest to parse again.
_parsed = lru_cache(maxsize=256)(TypeAdapter(list[Claim]).validate_json)


@dataclass(frozen=True)
class Evidence:
    """Keyed by the users' and items' own ids, so it does not depend on a model's catalog."""

    # Each item's claims, the best first, as JSON text: parsed all at once, millions would take gigabytes.
    items: dict[str, str]
    reviewers: dict[str, int]  # of each item
    feature_shares: dict[str, float]  # p(f)
    interests: dict[str, dict[str, int]]  # how many of a user's reviews describe each feature
    praised: dict[
        str, dict[str, float]
    ]  # for each feature, the items that it is a strength of, and how clearly

    def claims(self, item: str) -> list[Claim]:
        try:
            return list(_parsed(self.items.get(item, "[]")))
        except ValidationError:
            raise FairtellError(f"the model's evidence on item {item!r} is damaged. Export again") from None

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))
