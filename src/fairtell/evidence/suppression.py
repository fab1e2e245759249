"""The suppress list: which items and which reasons a shop has chosen to hide."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from fairtell.evidence.naming import terms_of
from fairtell.evidence.points import Point


class Suppressed:
    def __init__(self, rules: Iterable[Sequence[str]] = ()) -> None:
        """Each rule is an item and a feature. A blank one stands for all."""
        self.items: set[str] = set()
        self.items_by_feature: dict[tuple[str, ...], set[str]] = defaultdict(set)
        self.features: dict[str, set[str]] = defaultdict(set)
        for item, feature in rules:
            if terms := tuple(terms_of(feature.lower().removeprefix("the "))):
                self.items_by_feature[terms].add(item)
                self.features[item].add(f" {' '.join(terms)} ")
            elif not feature:
                self.items.add(item)

    def shows(self, item: str, text: str) -> bool:
        """Whether the text is free of the item's hidden features, in any number and under their synonyms."""
        if not (hidden := [*self.features.get("", ()), *self.features.get(item, ())]):
            return item not in self.items
        spelt = f" {' '.join(terms_of(text))} "
        return item not in self.items and not any(feature in spelt for feature in hidden)

    def points(self, item: str, points: list[Point]) -> list[Point]:
        if item in self.items:
            return []
        return list(self._cleared(item, points)) if "" in self.features or item in self.features else points

    def _cleared(self, item: str, points: list[Point]) -> Iterator[Point]:
        """A point on another feature stays, without the clauses that bring up a hidden one."""
        for point in points:
            own = point.feature, point.names[0], point.phrase
            clauses = [one[0] for one in point.wordings] + [one[0] for one in point.quotes]
            if self.shows(item, " ".join({*own, *point.names, *clauses})):  # as most do, and it is quick
                yield point
            elif all(self.shows(item, text) for text in own):
                yield point._replace(
                    names=[name for name in point.names if self.shows(item, name)],
                    wordings=[one for one in point.wordings if self.shows(item, one[0])],
                    quotes=[one for one in point.quotes if self.shows(item, one[0])],
                )
