"""The evidence: each item's points, with how many reviewers make them."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from datetime import datetime, timezone
from functools import cached_property, lru_cache
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from fairtell.errors import FairtellError
from fairtell.evidence.assurances import is_of_harm, sensitive_words
from fairtell.evidence.discretion import SHARED_BY, words_of

FEW_REVIEWERS = 10  # of an item: below this, one reviewer may make a point


class Point(NamedTuple):
    """What several reviewers of an item say in different words."""

    feature: str  # as most of them write it. Where they name none, their opinion: "too sweet"
    names: Annotated[list[str], Field(min_length=1)]  # the standard forms that it is found by, its own first
    polarity: Annotated[int, Field(ge=-1, le=1)]
    support: int  # distinct reviewers
    against: int
    weight: float  # the support, with older reviews counting for less
    raised: int  # reviewers who bring up its feature, on any side
    phrase: str  # in words that its reviewers share
    wordings: list[tuple[str, list[float]]]  # reviewers' clauses, with a score for each of `Evidence.slots`
    quotes: list[tuple[str, float | None, str | None]]  # with their reviews' ratings and dates

    @property
    def stands(self) -> bool:
        return self.support > self.against


# The items asked about most have the most points, and would be the slowest to parse again.
_parsed = lru_cache(maxsize=4096)(TypeAdapter(list[Point]).validate_json)


@dataclass(frozen=True)
class Evidence:
    """Keyed by the users' and items' own ids, so it does not depend on a model's catalog."""

    # Each item's points, the weightiest first, as JSON text: all parsed, millions would take gigabytes.
    items: dict[str, str]
    reviewers: dict[str, int]  # of each item
    feature_shares: dict[str, float]  # p(f)
    interests: dict[str, dict[str, int]]  # how many of a user's reviews describe each feature
    praised: dict[str, dict[str, float]]  # the items that each feature is a strength of, and how clearly
    since: dict[str, str] = field(default_factory=dict)  # the day from which a changed item's reviews count
    slots: list[str] = field(default_factory=lambda: [""])  # no attribute, and then each "name=value"
    chooser: dict[str, list[Any]] = field(default_factory=dict)  # its weights; empty if it was not trained
    rare: list[str] | None = None  # words of the phrases and names that few use; None if they were not noted

    def points(self, item: str) -> list[Point]:
        try:
            return list(_parsed(self.items.get(item, "[]")))
        except ValidationError:
            raise FairtellError(f"the model's evidence on item {item!r} is damaged. Export again") from None

    def needs_two(self, item: str) -> bool:
        return self.reviewers.get(item, 0) >= FEW_REVIEWERS

    @cached_property
    def chooser_weights(self) -> dict[str, np.ndarray]:
        return {name: np.array(weights, np.float32) for name, weights in self.chooser.items()}

    def times_described(self) -> dict[str, int]:
        """Of each feature, by all users."""
        counts = Counter(dict.fromkeys(self.feature_shares, 0))
        for own in self.interests.values():
            counts.update(own)
        return {name: counts[name] for name in self.feature_shares}

    def changed(self, change: Callable[[str, Point], Point]) -> "Evidence":
        items = {item: packed(change(item, point) for point in self.points(item)) for item in self.items}
        return replace(self, items=items)

    def without_quotes(self) -> "Evidence":
        """A phrase or a name with a rare word is a quote too."""
        rare = self._seldom_said() if self.rare is None else set(self.rare)
        items, praised, names = {}, defaultdict[str, dict[str, float]](dict), set[str]()
        for item in self.items:
            points = (_without_words(point, rare) for point in self.points(item))
            items[item] = packed(kept := list(filter(None, points)))
            for name in (name for point in kept for name in point.names):
                names.add(name)
                if item in self.praised.get(name, ()):
                    praised[name][item] = self.praised[name][item]

        def named(table: dict[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in table.items() if name in names}

        interests = {user: named(own) for user, own in self.interests.items()}
        lists = replace(self, feature_shares=named(self.feature_shares), interests=interests, rare=[])
        return replace(lists, items=items, praised=dict(praised))

    def _seldom_said(self) -> set[str]:
        """For older evidence: the words whose points, all together, have few reviewers."""
        uses = Counter[str]()
        for point in (point for item in self.items for point in self.points(item)):
            uses.update(dict.fromkeys(words_of(" ".join((point.phrase, *point.names))), point.support))
        return {word for word, count in uses.items() if count < SHARED_BY}

    def to_json(self) -> dict[str, Any]:
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}


def _without_words(point: Point, rare: set[str]) -> Point | None:
    """With no quotes and no `rare` words. A warning of harm is cut to the rest, as it must still be given."""
    names = [name for name in point.names if rare.isdisjoint(words_of(name))]
    point = point._replace(wordings=[], quotes=[])
    if rare.isdisjoint(words_of(f"{point.feature} {point.names[0]} {point.phrase}")):
        return point._replace(names=names)
    if point.polarity >= 0 or not is_of_harm(point.phrase):
        return None
    needed = sensitive_words(point.phrase)
    kept = " ".join(
        word for word in point.phrase.split() if word in needed or rare.isdisjoint(words_of(word))
    )
    phrase = re.sub("^the (?:is|are) ", "", kept)
    return point._replace(feature=phrase, names=names or [phrase], phrase=phrase)


def clearly(support: Any, against: Any, reviewers: Any) -> Any:
    """Rises with the lead of praise over blame, and with the share of reviewers who bring it up."""
    return (support - against) / (support + against + 2) * (support / (reviewers + 10)) ** 0.5


def day_of(time: float) -> str | None:
    return None if math.isnan(time) else datetime.fromtimestamp(time, timezone.utc).date().isoformat()


def packed(points: Iterable[Point]) -> str:
    return json.dumps(list(points), ensure_ascii=False, separators=(",", ":"))


def of_format_2(evidence: Evidence, shows: Callable[[str], bool]) -> Evidence:
    """Such a bundle has claims. Each is a point, unless a better supported one repeats it."""

    def points(claims: list[list[Any]]) -> Iterable[Point]:
        said: set[tuple[str, str]] = set()
        for claim in sorted(claims, key=lambda claim: (-claim[7], -claim[9])):
            feature, mention, opinions, adjectival, plural, _, polarity, support, against, _, quotes = claim
            if said.isdisjoint(own := {(feature, opinion) for opinion in opinions}):
                said |= own
                quotes = [(" ".join(quote.split()), rating, None) for quote, rating in quotes if shows(quote)]
                words = " and ".join(opinions)
                phrase = f"the {mention} {'are' if plural else 'is'} {words}" if adjectival else ""
                wordings = [(quote, [0.0]) for quote, *_ in quotes[: not adjectival]]
                counts = support, against, support, support + against
                yield Point(
                    mention, [feature], polarity, *counts, phrase or f"{mention}: {words}", wordings, quotes
                )

    return replace(
        evidence, items={item: packed(points(json.loads(c))) for item, c in evidence.items.items()}
    )
