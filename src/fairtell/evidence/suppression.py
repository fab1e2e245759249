"""The suppress list: which items and which reasons a shop has chosen to hide."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from fairtell.evidence.naming import terms_of
from fairtell.evidence.points import Point

# These say no more than their noun does, unlike "creamy" or "helpful".
_NOUNS = {
    **dict.fromkeys(("pricey", "pricy", "priced", "overpriced"), "price"),
    **dict.fromkeys(("flavorful", "flavourful", "flavorless", "flavourless", "tasty", "tasteless"), "taste"),
    **{
        f"{noun.removesuffix('e')}y": noun
        for noun in ("noise", "smell", "dirt", "dust", "mold", "smoke", "salt", "sugar")
    },
}
_IDLE = ("the", "a", "an", "is", "are", "no", "non", "without")


class Suppressed:
    def __init__(self, rules: Iterable[Sequence[str]] = ()) -> None:
        """Each rule is an item and a feature. A blank one stands for all."""
        self.items: set[str] = set()
        self.items_by_feature: dict[frozenset[str], set[str]] = defaultdict(set)
        self.features: dict[str, set[frozenset[str]]] = defaultdict(set)
        for item, feature in rules:
            if words := [word for word in _terms(feature) if word not in _IDLE]:
                for terms in map(frozenset, (words, terms_of("".join(words)))):  # "mini bar", "minibar"
                    self.items_by_feature[terms].add(item)
                    self.features[item].add(terms)
            elif not feature:
                self.items.add(item)

    def shows(self, item: str, text: str) -> bool:
        """Whether the text lacks a word of each hidden feature, in any order, number, spelling or synonym."""
        hidden = [*self.features.get("", ()), *self.features.get(item, ())]
        return item not in self.items and not (hidden and any(map(_spellings(text).issuperset, hidden)))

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


def _spellings(text: str) -> set[str]:
    """With "checkin" for "check in", and "noise" for "noisy"."""
    terms = _terms(text)
    parts = (term for word in text.split("-") for term in terms_of(word)) if "-" in text else ()
    return {*terms, *map("".join, pairwise(terms)), *parts, *(_NOUNS.get(term, term) for term in terms)}


def _terms(text: str) -> list[str]:
    """Hiding "gluten free" also hides "no gluten"."""
    terms = terms_of(text)
    return terms + ["free"] * (not {*terms}.isdisjoint(("no", "non", "without", "complimentary")))
