"""Putting questions to a model: a point from the evidence, or free text from the graph."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from fairtell.data.catalog import EOS, UNK
from fairtell.data.encoding import encode_attributes
from fairtell.errors import FairtellError
from fairtell.evidence import choosing
from fairtell.evidence.naming import meant, terms_of
from fairtell.evidence.points import Point
from fairtell.evidence.suppression import Suppressed
from fairtell.models.inference import call, call_rater
from fairtell.ranking.ranker import Rate, batches
from fairtell.ranking.shop import Shop
from fairtell.serving import reasons
from fairtell.serving.bundle import Bundle
from fairtell.serving.control import SuppressList
from fairtell.serving.questions import Person, Question, QuestionReader, Request, as_count
from fairtell.serving.recommending import Selection, Stock
from fairtell.serving.schema import (
    Answer,
    Because,
    Description,
    Like,
    Match,
    Named,
    Query,
    Reason,
    Results,
    Similar,
)

RATED_AT_ONCE = (512, 16_384)
LISTED_AT_ONCE = 1_000  # people
ONLY_RATES = "This model ranks items, and writes no sentences."
HIDDEN, NO_REVIEWS = "This item is not shown.", "This item has no reviews yet."
DECIMALS = 4  # the later ones change with the batch size

Said = tuple[Reason, str, bool]  # with why it is silent, and whether it is personal


class Answerer:
    """MindSpore prepares kernels for each new batch size, and keeps them: about a second and 20 MB each.

    So batches are padded to a power of two, and ratings are asked for in batches of two sizes.
    """

    def __init__(self, model: Bundle, batch_size: int, suppress_path: str = "") -> None:
        self.model, self.catalog, self.batch_size = model, model.catalog, batch_size
        self.run_graph, self.stock = partial(call, model.graph), Stock(model)
        self.reader = QuestionReader(model.catalog, model.habits, model.evidence, model.shop)
        self.suppress_list = SuppressList(model.shop.hidden, suppress_path, self.stock.ids.ids)

    def warm_up(self) -> None:
        """Do now all that would make a first call slow."""
        model, item = self.model, self.catalog.items[0]
        question = self.reader.question(self.catalog.users[0], item, "warm-ups")
        sizes = {self._padded(count) for count in range(1, self.batch_size + 1)}
        for size in sizes if model.evidence is None and self.writes else [1]:
            self.explain([question] * size)
        if model.evidence:
            meant("warm-ups", model.evidence.feature_shares)
        for title in model.shop.columns:
            model.shop.coded(title)
        self.recommend(Query(user=question.user, k=1))
        self.similar(Like(item=item, k=1, query="warm-ups" if model.evidence and model.sayings else None))

    @cached_property
    def writes(self) -> bool:
        if self.model.writes is not None:
            return self.model.writes
        tokens = self.run_graph([*np.zeros((2, 1), np.int32), *self._one_sentence()])[1]
        return bool(tokens.shape[1] > 1 or (tokens != EOS).any())  # a rating model gives <eos> alone

    def explain(self, questions: Sequence[Question]) -> list[Answer]:
        """With evidence, a sentence names a strength, or a weakness if the predicted rating is low."""
        hidden, led = self.suppress_list.now(), []
        for part in batches(len(questions), self.stock.reviewed):
            asked = questions[part]
            persons = [Person(one.user, [], {}) for one in asked]
            led += self.stock.leading(persons, self.stock.people(persons), [[one.item] for one in asked])
        ratings, said = self._say(
            [[question] for question in questions],
            None,
            self.rate,
            hidden,
            cache(partial(self._points, hidden=hidden)),
        )
        return [self._answer(*row, hidden) for row in zip(questions, ratings, said, led, strict=True)]

    def recommend(self, query: Query) -> Results[Answer]:
        return next(self.lists([self.reader.person(query)], self.reader.request(query)))

    def lists(self, persons: Sequence[Person], request: Request) -> Iterator[Results[Answer]]:
        """Each one's recommendations. They are made many at a time, which is far quicker."""
        hidden = self.suppress_list.now()
        selection, points = self.stock.select(request, hidden), cache(partial(self._points, hidden=hidden))
        matches = cache(partial(self._matches, selection=selection, hidden=hidden))
        for part in batches(len(persons), max(self.stock.reviewed, LISTED_AT_ONCE)):
            some, rate = persons[part], _remembering(self.rate)
            people = self.stock.people(some)
            ranked = self.stock.best(some, people, request, selection, rate, points)
            asked = [
                self.reader.questions(person, items, request.feature, self.stock.ids.ids)
                for person, items in zip(some, ranked, strict=True)
            ]
            said = self._say(asked, choosing.RECOMMENDATION, rate, hidden, points)
            rows = zip(*said, self.stock.leading(some, people, ranked), strict=True)
            for questions, scores in zip(asked, ranked, strict=True):
                found = Results[Answer](reason=selection.shortage * (len(scores) < request.k))
                for question, (rating, one, own) in zip(questions, rows, strict=False):
                    met = matches(question.item)
                    if met and not request.feature:
                        one = reasons.of_match(max(met, key=lambda match: match["support"] or 0)), "", False
                    answer = self._answer(question, rating, one, own, hidden)
                    found.append(answer | {"score": round(scores[question.item], DECIMALS), "matches": met})
                yield found

    def similar(self, query: Like) -> Results[Similar]:
        item, request, hidden = (
            self.reader.id("item", query.item),
            self.reader.request(query),
            self.suppress_list.now(),
        )
        selection, found = self.stock.select(request, hidden), Results[Similar]()
        ranked = {} if item in hidden.items else self.stock.alike(item, request.k, selection)
        own, evidence = self._points(item, hidden), self.model.evidence
        ours = set(terms_of(self.model.shop.name(item) or ""))
        for other, score in ranked.items():
            points = self._points(other, hidden)
            theirs = set(terms_of(self.model.shop.name(other) or ""))
            shared, apart = choosing.compared(evidence, points, own, theirs - ours) if evidence else ([], [])
            why = "This model holds no evidence to compare items by."
            if evidence:
                why = choosing.why_silent(evidence, other, points, "")
            found.append(
                Similar(
                    **self._named(other),
                    score=round(score, DECIMALS),
                    shared=list(map(reasons.grounded, shared)),
                    apart=list(map(reasons.grounded, apart)),
                    matches=self._matches(other, selection, hidden),
                    reason="" if shared or apart else why,
                )
            )
        if item in hidden.items or item not in self.stock.ids:
            found.reason = HIDDEN if item in hidden.items else "This model does not know the item."
        elif len(found) < request.k:
            is_narrowed = selection.allowed.sum() <= len(found)
            found.reason = (
                selection.shortage if is_narrowed else "No other item has anything in common with it."
            )
        return found

    def describe(self, item: Any, k: Any = 10) -> Description:
        item, most, evidence = self.reader.id("item", item), as_count(k), self.model.evidence
        if evidence is None:
            raise FairtellError(
                "this model holds no evidence to describe an item from. Give --grounding claims with a run "
                "folder that has review text, or export with it"
            )
        hidden = self.suppress_list.now()
        sides = choosing.pros_and_cons(self._points(item, hidden), most)
        pros, cons = (list(map(reasons.grounded, side)) for side in sides)
        why = HIDDEN if item in hidden.items else choosing.why_silent(evidence, item, [], "")
        return Description(
            **self._named(item),
            reviewers=evidence.reviewers.get(item, 0),
            since=evidence.since.get(item),
            pros=pros,
            cons=cons,
            reason="" if pros or cons else why,
        )

    def rate(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Of catalog ids."""
        small, large = RATED_AT_ONCE
        size, rater = small if len(items) <= 4 * small else large, self.model.rater
        pairs = (np.resize(ids, (-(-len(items) // size), size)).astype(np.int32) for ids in (users, items))
        ratings = [
            call_rater(rater, *pair) if rater else self.run_graph([*pair, *self._one_sentence()])[0]
            for pair in zip(*pairs, strict=True)
        ]
        scale = self.catalog.rating_low, self.catalog.rating_high
        return np.array(ratings, np.float32).reshape(-1)[: len(items)].clip(*scale)

    def _say(
        self,
        lists: Sequence[Sequence[Question]],
        lead: choosing.Lead | None,
        rate: Rate,
        hidden: Suppressed,
        points: Callable[[str], list[Point]],
    ) -> tuple[list[float], list[Said]]:
        """A `lead` holds whatever the rating. Within a list, the reasons vary."""
        questions = [question for one in lists for question in one]
        users = self.catalog.user_ids(question.user or "" for question in questions)
        items = self.catalog.item_ids(question.item for question in questions)
        if self.model.evidence is None and self.writes:
            parts = [slice(at, at + self.batch_size) for at in range(0, len(questions), self.batch_size)]
            written = [row for part in parts for row in self._free(questions[part], users[part], items[part])]
            said = [
                self._unless_hidden(one.item, row[1], hidden)
                for one, row in zip(questions, written, strict=True)
            ]
            return [rating for rating, _ in written], said
        ratings, said = rate(users, items).tolist(), []
        for one in lists:
            used: set[str] = set()
            for question in one:
                is_low = self.catalog.rated and ratings[len(said)] < self.catalog.positive_from
                usual = choosing.WEAKNESS if is_low else choosing.STRENGTH
                said.append(self._grounded(question, points(question.item), lead or usual, used))
        return ratings, said

    def _answer(
        self, question: Question, rating: float, said: Said, own: list[str], hidden: Suppressed
    ) -> Answer:
        (reason, why, is_personal), item = said, question.item
        unknown = [name for name in question.unknown if self.writes or name not in ("feature", "attribute")]
        own = [other for other in own if other not in hidden.items]
        names = list(map(self.model.shop.name, own))
        because = Because(items=own, names=names, feature=reason["feature"] if is_personal else None)
        if self.stock.reviewed <= self.stock.ids.ids.get(item, -1):
            reason, why = reasons.silence(question.feature), NO_REVIEWS
        return Answer(
            user=question.user,
            **self._named(item),
            rating=round(float(rating), DECIMALS) if self.catalog.rated else None,
            **reason,
            cold_start=bool(unknown),
            unknown=unknown,
            reason=HIDDEN if item in hidden.items else why,
            score=None,
            because=because if own or is_personal else None,
            matches=[],
        )

    def _named(self, item: str) -> Named:
        shop = Shop() if item in self.suppress_list.rules.items else self.model.shop
        return {"item": item, "name": shop.name(item), "details": shop.details(item)}

    def _points(self, item: str, hidden: Suppressed) -> list[Point]:
        return hidden.points(item, self.model.evidence.points(item)) if self.model.evidence else []

    def _matches(self, item: str, selection: Selection, hidden: Suppressed) -> list[Match]:
        points = (self.stock.matcher.point(met, item, partial(hidden.shows, item)) for met in selection.wish)
        return [
            Match(wish=met.part.text, **reasons.grounded(point))
            for met, point in zip(selection.wish, points, strict=True)
        ]

    def _one_sentence(self) -> list[np.ndarray]:
        """The graph rates every pair, and writes a sentence for each feature. It needs one at least."""
        return [
            np.array([UNK], np.int32),
            *self._attribute_input([dict.fromkeys(self.catalog.attributes, "")]),
        ]

    def _grounded(self, question: Question, points: list[Point], lead: choosing.Lead, used: set[str]) -> Said:
        evidence, item, feature = self.model.evidence, question.item, question.feature
        if evidence is None or not self.writes:
            return reasons.silence(""), ONLY_RATES, False
        points = choosing.about(points, feature)
        if not (choice := choosing.choose(evidence, question.user or "", item, points, lead, used)):
            return reasons.silence(feature), choosing.why_silent(evidence, item, points, feature), False
        used.add(choice.point.phrase)
        values = (f"{name}={value}" for name, value in question.attributes.items())
        slots = [evidence.slots.index(value) for value in values if value in evidence.slots]
        return reasons.grounded(choice.point, slots), "", choice.is_personal

    @staticmethod
    def _unless_hidden(item: str, written: Reason, hidden: Suppressed) -> Said:
        if hidden.shows(item, f"{written['feature']} , {written['explanation']}"):
            return written, "", False
        return reasons.silence(""), "The sentence is not shown.", False

    def _free(
        self, questions: Sequence[Question], users: np.ndarray, items: np.ndarray
    ) -> list[tuple[float, Reason]]:
        features = [
            question.feature or self.model.habits.likeliest([user], [item])[0]
            for question, user, item in zip(questions, users, items, strict=True)
        ]
        attributes = self._attribute_input([question.attributes for question in questions])
        rows = np.arange(self._padded(len(questions))) % len(questions)
        columns = users, items, self.catalog.word_ids(features), *attributes
        ratings, tokens = self.run_graph([column[rows] for column in columns])
        return [
            (rating, reasons.free(feature, self.catalog.sentence(row, feature)))
            for feature, rating, row in zip(features, ratings, tokens.tolist(), strict=False)
        ]

    def _padded(self, count: int) -> int:
        return min(1 << (count - 1).bit_length(), self.batch_size)

    def _attribute_input(self, rows: Sequence[dict[str, str]]) -> list[np.ndarray]:
        columns = {name: [row[name] for row in rows] for name in self.catalog.attributes}
        return [encode_attributes(columns, self.catalog)] if columns else []


def _remembering(rate: Rate) -> Rate:
    """A list's items were mostly rated as it was ranked, and a call of the graph takes milliseconds."""
    keys, ratings = np.zeros(0, np.int64), np.zeros(0, np.float32)

    def remembered(users: np.ndarray, items: np.ndarray) -> np.ndarray:
        nonlocal keys, ratings
        asked = users.astype(np.int64) << 32 | items
        if not np.isin(asked, keys).all():
            keys = np.unique(asked)
            ratings = rate(keys >> 32, keys & 0xFFFFFFFF)
        return ratings[np.searchsorted(keys, asked)]

    return remembered
