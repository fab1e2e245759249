"""Which items to list, in which order, and which of a person's own led there."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from fairtell.data.catalog import Index
from fairtell.errors import BadField
from fairtell.evidence.choosing import RECOMMENDATION, about, candidates
from fairtell.evidence.matching import Matcher, Met
from fairtell.evidence.naming import meant
from fairtell.evidence.points import Point
from fairtell.evidence.suppression import Suppressed
from fairtell.evidence.wishes import parts_of
from fairtell.ranking import Rate
from fairtell.ranking.likeness import Likeness
from fairtell.ranking.ranker import NAMED, Ids, People
from fairtell.serving.bundle import Bundle
from fairtell.serving.questions import Person
from fairtell.serving.schema import Narrowing, Query

BY_EVIDENCE = 500  # items most praised for what was asked, which a person's taste then reorders
TASTE = 0.25  # of the evidence's weight
# A history leans to the items most like it, by these log-odds, or half where so many reviewers link it on.
LEANING, LINKS = 8.0, 10
LEAST_LEANING = 0.5  # that `because` names
MOST_PARTS = 8

Ranked = dict[str, float]  # items and their scores, the best first
Points = Callable[[str], list[Point]]  # of an item, those that may be shown


class Selection(NamedTuple):
    """What a request leaves of the items, whoever asks."""

    allowed: np.ndarray  # (items,)
    praise: np.ndarray | None  # (items,) for the wish and the feature; None if neither is given
    wish: list[Met]
    unlisted: list[str]  # ids that the caller gave, and the model has never seen
    shortage: str  # what leaves so few, should the list run short
    points: Points


class Stock:
    """All that can be listed: the reviewed items, and after them those that only the catalogue has."""

    def __init__(self, model: Bundle) -> None:
        self.model, names = model, (model.ranker and model.ranker.names) or model.catalog
        self.users, self.user_ids, self.reviewed = names.users, names.user_ids, len(names.items)
        self.items = [*names.items, *(item for item in model.shop.rows if item not in names.item_ids)]
        self.ids = Index(self.items)
        self.catalogued = self.ids(model.shop.rows)
        self.praised = model.evidence.praised if model.evidence else {}
        self.praise = {name: (self.ids(own), np.array([*own.values()])) for name, own in self.praised.items()}

    @cached_property
    def matcher(self) -> Matcher:
        model = self.model
        if not (model.evidence and model.sayings):
            cure = "Export it again" if model.evidence else "It needs review text, and --grounding claims"
            raise BadField("query", f"cannot be answered, as this model holds nothing to search. {cure}")
        return Matcher(model.sayings(), model.evidence)

    @cached_property
    def _of_sayings(self) -> np.ndarray:
        return self.ids(self.matcher.sayings.items)

    @cached_property
    def likeness(self) -> Likeness:
        names, ranker = (self.model.shop.name(item) or "" for item in self.items), self.model.ranker
        return Likeness(self.items, self.praised, names, ranker.signals if ranker else None)

    def untrained_biases(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """The rater takes ids that only held-out reviews name for unknown ones. The ranker knows them."""
        ranker, catalog = self.model.ranker, self.model.catalog
        if not (ranker and ranker.names and catalog.rated):
            return np.zeros(len(items), np.float32)
        level, quality = ranker.signals.user_level, ranker.signals.quality
        lenience = level.take(users, mode="clip") - level[-1]  # the last is the unknown user's
        is_untrained = (items >= len(catalog.items)) & (items < self.reviewed)
        return lenience * (users >= len(catalog.users)) + quality.take(items, mode="clip") * is_untrained

    def points(self, hidden: Suppressed) -> Points:
        evidence = self.model.evidence
        return cache(lambda item: hidden.points(item, evidence.points(item)) if evidence else [])

    def select(self, asked: Narrowing, hidden: Suppressed, feature: str = "") -> Selection:
        shown, points = ~self._mask(hidden.items), self.points(hidden)
        allowed, shortage = shown & ~self._mask(asked.exclude), "No other item is left."
        if asked.items is not None:
            allowed, shortage = allowed & self._mask(asked.items), "No other item was listed."
        if where := self.model.shop.titled(asked.where):
            # Were a hidden item counted, the reason would tell what its cells hold.
            passes = shown & (self._spread(self.catalogued, self.model.shop.matching(where)) > 0)
            allowed &= passes
            shortage = f"No {'other ' * bool(passes.any())}item passes the filter on {', '.join(where)}."
        wish = self._wish(asked.query, hidden)
        if asked.query and not wish:
            nothing = f'The wish "{asked.query}" names nothing that reviewers could say of an item.'
            return Selection(np.zeros_like(allowed), None, [], [], nothing, points)
        strengths = {met.part.text: self._spread(self._of_sayings, met.strength) for met in wish}
        if feature and self.model.evidence:
            strengths[feature] = self._praise(feature)
        if not strengths:
            gone = {*asked.exclude, *hidden.items}
            unlisted = [item for item in asked.items or () if item not in self.ids and item not in gone]
            return Selection(allowed, None, [], [] if where else unlisted, shortage, points)
        praise = np.prod(list(strengths.values()), axis=0) ** (1 / len(strengths))
        if allowed.any():
            shortage = _unmet({text: one > 0 for text, one in strengths.items()}, allowed)
        slips = (self.matcher.misspelling(met.part) for met in wish if not met.strength.any())
        if slip := next(filter(None, slips), None):
            shortage = 'No review says "{}". Did you mean "{}"?'.format(*slip)
        return Selection(allowed & (praise > 0), praise, wish, [], shortage, points)

    def best(
        self, persons: Sequence[Person], people: People, asked: Query, selection: Selection, rate: Rate
    ) -> list[Ranked]:
        """A caller's own list may hold what a person has already. Items with no reviews come last."""
        ranker, k = self.model.ranker, asked.k
        allowed = np.tile(selection.allowed, (len(persons), 1))
        if asked.items is None:
            for row, person, user in zip(allowed, persons, people.users, strict=True):
                row[self._known(person.history)] = row[self.reviewed_by(user)] = False
        if selection.praise is None and ranker:
            ids, scores = ranker.top(people, k, rate, allowed[:, : self.reviewed], asked.long_tail)
            lists = [self._named(own[own >= 0], row) for own, row in zip(ids, scores, strict=True)]
        else:
            lists = self._by_praise(people, allowed, asked, selection, rate)
        for ranked, row in zip(lists, allowed, strict=True):
            if len(ranked) < k:
                new = [self.items[at] for at in self.reviewed + np.flatnonzero(row[self.reviewed :])[:k]]
                last = min(ranked.values(), default=0.0)
                ranked |= dict.fromkeys([*new, *selection.unlisted][: k - len(ranked)], last)
        return lists

    def alike(self, item: str, k: int, selection: Selection) -> Ranked:
        scores = self.likeness.to_all(self._known([item])) * selection.allowed
        ids = np.flatnonzero(scores > 0)
        ids = ids[_greatest(scores[ids], k)]
        return self._named(ids, scores[ids])

    def leading(
        self, persons: Sequence[Person], people: People, lists: Sequence[Iterable[str]]
    ) -> list[list[str]]:
        """For each item of each person's list in turn, their own items that raise its score the most."""
        ids = [self.ids(items) for items in lists]
        person, item = np.repeat(np.arange(len(ids)), list(map(len, ids))), np.concatenate(ids)
        found: list[Ids] = [[] for _ in item]
        if ranker := self.model.ranker:
            rows = np.flatnonzero(item < self.reviewed)
            leanings = np.broadcast_to(people.leanings, people.histories.shape)[person[rows], item[rows]]
            for row, own in zip(rows, ranker.because(people, person[rows], item[rows]), strict=True):
                found[row] = own
            by_likeness = [row for row in rows[leanings >= LEAST_LEANING] if not found[row]]
            for at, some in groupby(by_likeness, lambda row: int(person[row])):
                history, listed = self._known(persons[at].history), list(some)
                for row, gains in zip(listed, self.likeness.between(history, item[listed]).T, strict=True):
                    most = _greatest(gains, NAMED)
                    found[row] = history[most[2 * gains[most] > gains.max()]]
        return [[self.items[at] for at in own] for own in found]

    def _by_praise(
        self, people: People, allowed: np.ndarray, asked: Query, selection: Selection, rate: Rate
    ) -> list[Ranked]:
        """The most clearly praised first. A bundle of format 1 has only the predicted rating to go by."""
        ranker, praise = self.model.ranker, selection.praise
        if not len(ids := np.flatnonzero(allowed[:, : self.reviewed].any(0))):
            return [{} for _ in allowed]
        if praise is not None:
            ids = ids[_greatest(praise[ids], max(BY_EVIDENCE, 2 * asked.k))]
        if ranker:
            scores = ranker.scores(people, ids, rate, asked.long_tail)
        else:
            scores = rate(people.users.repeat(len(ids)), np.tile(ids, len(allowed))).reshape(len(allowed), -1)

        def is_borne_out(at: int) -> bool:
            """Praise under another name does not count where reviews fault the feature under its own."""
            if praise is None or not asked.feature:
                return True
            return bool(
                candidates(about(selection.points(self.items[ids[at]]), asked.feature), RECOMMENDATION)
            )

        lists = []
        for taste, row in zip(scores, allowed, strict=True):
            own = np.flatnonzero(row[ids])
            if praise is not None and len(own):
                # Bounded, so that no taste lifts an item that one reviewer praised above those that many did.
                leaning = 1 + TASTE * np.tanh(taste - np.median(taste[own]))
                taste = praise[ids] / praise[ids[own]].max() * leaning
            order = own[np.argsort(-taste[own], kind="stable")]
            best = list(islice(filter(is_borne_out, order), min(asked.k, len(order))))
            lists.append(self._named(ids[best], taste[best]))
        return lists

    def _wish(self, query: str, suppressed: Suppressed) -> list[Met]:
        if not query:
            return []
        parts = parts_of(query, self.matcher.sayings.item_nouns, self.matcher.sayings.kinds)
        if len(parts) > MOST_PARTS or sum(len(part.wants) for part in parts) > 2 * MOST_PARTS:
            raise BadField("query", f"asks for over {MOST_PARTS} things; ask for fewer")
        return [self.matcher.met(part, suppressed) for part in parts]

    def _praise(self, feature: str) -> np.ndarray:
        found, (named, alike, kinds) = np.zeros(len(self.items)), meant(feature, self.praised)
        for name in named + alike or kinds:
            found = np.maximum(found, self._spread(*self.praise[name]))
        return found

    def people(self, persons: Sequence[Person]) -> People:
        """The persons as the ranker takes them, for `best` and `leading`."""
        users = self.user_ids(person.user or "" for person in persons)
        histories = [self._known(person.history) for person in persons]
        if not (ranker := self.model.ranker):
            if any(person.history for person in persons):
                raise BadField("history", "needs a ranker, which this model is too old to have. Export again")
            return People(users, None)
        people = ranker.people(users, [ids[ids < self.reviewed] for ids in histories])
        if not any(map(len, histories)):
            return people
        leanings = np.zeros(people.histories.shape, np.float32)
        for row, history, links in zip(leanings, histories, people.histories @ self._links, strict=True):
            alike = self.likeness.to_all(history)[: self.reviewed]
            row[:] = LEANING * LINKS / (LINKS + links) * alike / (alike.max() or 1)
        return people._replace(leanings=leanings)

    @cached_property
    def _links(self) -> np.ndarray:
        """Each item's reviewers who reviewed another too."""
        assert self.model.ranker is not None
        seen = self.model.ranker.signals.seen
        return seen.T @ (seen.getnnz(axis=1) > 1)

    def reviewed_by(self, user: int) -> Sequence[int]:
        if ranker := self.model.ranker:
            seen = ranker.signals.seen
            return seen.indices[seen.indptr[user] : seen.indptr[user + 1]]
        return self.model.habits.reviewed[user] if user < len(self.users) else []

    def _known(self, items: Iterable[str]) -> np.ndarray:
        return self.ids(item for item in items if item in self.ids)

    def _mask(self, items: Iterable[str]) -> np.ndarray:
        return self._spread(self._known(items), 1) > 0

    def _spread(self, ids: np.ndarray, values: object) -> np.ndarray:
        spread = np.zeros(len(self.items) + 1)
        spread[ids] = values
        return spread[:-1]

    def _named(self, ids: np.ndarray, scores: np.ndarray) -> Ranked:
        return {self.items[at]: score for at, score in zip(ids.tolist(), scores.tolist(), strict=False)}


def _greatest(values: np.ndarray, k: int) -> np.ndarray:
    """The positions of the greatest `k`, in order."""
    some = np.sort(np.argpartition(-values, k)[:k]) if k < len(values) else np.arange(len(values))
    return some[np.argsort(-values[some], kind="stable")]


def _unmet(met: dict[str, np.ndarray], allowed: np.ndarray) -> str:
    """`met` has the items that meet each part."""
    counts = {text: int((items & allowed).sum()) for text, items in met.items()}
    if unmet := [text for text, items in met.items() if not items.any()]:
        return f'No item\'s reviews bear out "{unmet[0]}".'
    if unmet := [text for text, count in counts.items() if not count]:
        return f'Only items that the request leaves out have reviews that bear out "{unmet[0]}".'
    if (np.all(list(met.values()), axis=0) & allowed).any():
        return "No other item has reviews that bear out " + " and ".join(f'"{text}"' for text in met) + "."
    each = ", ".join(f'{count:,} for "{text}"' for text, count in counts.items())
    return f"No item's reviews bear out all of this at once. There are {each}."
