"""Putting questions to a model: a point from the evidence, or free text from the graph."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from fairtell.data.catalog import EOS, UNK
from fairtell.data.encoding import encode_attributes
from fairtell.errors import FairtellError
from fairtell.evidence import choosing
from fairtell.evidence.choosing import Lead
from fairtell.evidence.naming import meant, terms_of
from fairtell.evidence.suppression import Suppressed
from fairtell.models.inference import call, call_rater
from fairtell.ranking.ranker import Rate, batches
from fairtell.ranking.shop import Shop, SuppressList
from fairtell.reading import is_stranger
from fairtell.serving import reasons
from fairtell.serving.bundle import Bundle
from fairtell.serving.questions import Person, Question, QuestionReader
from fairtell.serving.recommending import Points, Selection, Stock
from fairtell.serving.schema import (
    Answer,
    Because,
    Description,
    Item,
    Like,
    Match,
    Named,
    Query,
    Reason,
    Results,
    Similar,
    as_id,
    as_ids,
)

RATED_AT_ONCE = (512, 16_384)
LISTED_AT_ONCE = 1_000  # people
ONLY_RATES = "This model ranks items, and writes no sentences."
HIDDEN, NO_REVIEWS = "This item is not shown.", "This item has no reviews yet."
NO_EVIDENCE = "This model holds no evidence to compare items by."
NOTHING_ALIKE = "No other item has anything in common with it."
DECIMALS = 4  # the later ones change with the batch size

Said = tuple[Reason, str, bool]  # with why it is silent, and whether it is personal


class Answerer:
    """MindSpore prepares kernels for each new batch size, and keeps them: about a second and 20 MB each.

    So batches are padded to a power of two, and ratings are asked for in batches of two sizes.
    """

    def __init__(self, model: Bundle, batch_size: int, suppress_path: str = "") -> None:
        self.model, self.catalog, self.batch_size = model, model.catalog, batch_size
        self.run_graph, self.stock = partial(call, model.graph), Stock(model)
        self.reader = QuestionReader(model.catalog, model.habits, model.evidence)
        self.suppress_list = SuppressList(model.shop, suppress_path, self.stock.ids.ids)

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
        self.similar(Like(item=item, k=1, query="warm-ups" if model.evidence and model.sayings else ""))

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
        alone = [[question] for question in questions]
        ratings, said = self._say(alone, None, self._remembering_rater(), hidden, self.stock.points(hidden))
        return [self._answer(*row, hidden) for row in zip(questions, ratings, said, led, strict=True)]

    def recommend(self, query: Query) -> Results[Answer]:
        return next(self.lists([self.person(query)], query))

    def person(self, query: Query) -> Person:
        return Person(query.user, query.history, self.reader.attributes(query.attribute))

    def persons(self, query: Query, users: Iterable[Any] | None) -> list[Person]:
        """With no `users`, all but the authors of reviews without a user, whose ids no site knows."""
        like, everyone = self.person(query), (user for user in self.stock.users if not is_stranger(user))
        chosen = everyone if users is None else (as_id("users", user) for user in users)
        return [like._replace(user=user) for user in chosen]

    def lists(self, persons: Sequence[Person], query: Query) -> Iterator[Results[Answer]]:
        """Each one's recommendations. They are made many at a time, which is far quicker."""
        query = query.model_copy(update={"feature": self.reader.feature(query.feature)[0]})
        hidden = self.suppress_list.now()
        selection = self.stock.select(query, hidden, query.feature)
        matches = cache(partial(self._matches, selection=selection, hidden=hidden))
        for part in batches(len(persons), max(self.stock.reviewed, LISTED_AT_ONCE)):
            some, rate = persons[part], self._remembering_rater()
            people = self.stock.people(some)
            ranked = self.stock.best(some, people, query, selection, rate)
            asked = [
                self.reader.questions(person, items, query.feature, self.stock.ids.ids)
                for person, items in zip(some, ranked, strict=True)
            ]
            said = self._say(asked, choosing.RECOMMENDATION, rate, hidden, selection.points)
            rows = zip(*said, self.stock.leading(some, people, ranked), strict=True)
            for questions, scores in zip(asked, ranked, strict=True):
                found = Results[Answer](reason=selection.shortage * (len(scores) < query.k))
                for question, (rating, one, own) in zip(questions, rows, strict=False):
                    met = matches(question.item)
                    if met and not query.feature:
                        one = reasons.of_match(max(met, key=lambda match: match["support"] or 0)), "", False
                    answer = self._answer(question, rating, one, own, hidden)
                    found.append(answer | {"score": round(scores[question.item], DECIMALS), "matches": met})
                yield found

    def similar(self, query: Like) -> Results[Similar]:
        item, hidden, evidence = query.item, self.suppress_list.now(), self.model.evidence
        selection, found = self.stock.select(query, hidden), Results[Similar]()
        ranked = {} if item in hidden.items else self.stock.alike(item, query.k, selection)
        own, ours = selection.points(item), set(terms_of(self.model.shop.name(item) or ""))
        for other, score in ranked.items():
            points, theirs = selection.points(other), set(terms_of(self.model.shop.name(other) or ""))
            shared, apart = choosing.compared(evidence, points, own, theirs - ours) if evidence else ([], [])
            why = choosing.why_silent(evidence, other, points, "") if evidence else NO_EVIDENCE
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
        elif len(found) < query.k:
            found.reason = selection.shortage if selection.allowed.sum() <= len(found) else NOTHING_ALIKE
        return found

    def describe(self, asked: Item) -> Description:
        item, hidden, evidence = asked.item, self.suppress_list.now(), self.model.evidence
        if evidence is None:
            raise FairtellError(
                "this model holds no evidence to describe an item from. Give --grounding claims with a run "
                "folder that has review text, or export with it"
            )
        if item in hidden.items:
            return Description(**self._named(item), reviewers=0, since=None, pros=[], cons=[], reason=HIDDEN)
        sides = choosing.pros_and_cons(hidden.points(item, evidence.points(item)), asked.k)
        pros, cons = (list(map(reasons.grounded, side)) for side in sides)
        return Description(
            **self._named(item),
            reviewers=evidence.reviewers.get(item, 0),
            since=evidence.since.get(item),
            pros=pros,
            cons=cons,
            reason="" if pros or cons else choosing.why_silent(evidence, item, [], ""),
        )

    def descriptions(self, items: Iterable[Any] | None, k: Any) -> Iterator[Description]:
        """Of `items`, or of all."""
        chosen = self.stock.items if items is None else as_ids("items", items)
        return (self.describe(Item.of({"item": item, "k": k})) for item in chosen)

    def _rate(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Of catalog ids."""
        small, large = RATED_AT_ONCE
        size, rater = small if len(items) <= 4 * small else large, self.model.rater
        pairs = (np.resize(ids, (-(-len(items) // size), size)).astype(np.int32) for ids in (users, items))
        ratings = [
            call_rater(rater, *pair) if rater else self.run_graph([*pair, *self._one_sentence()])[0]
            for pair in zip(*pairs, strict=True)
        ]
        return np.array(ratings, np.float32).reshape(-1)[: len(items)]

    def _remembering_rater(self) -> Rate:
        """Of the stock's ids. A list's items were mostly rated as it was ranked, and need no call."""
        keys, ratings, catalog = np.zeros(0, np.int64), np.zeros(0, np.float32), self.catalog

        def remembered(users: np.ndarray, items: np.ndarray) -> np.ndarray:
            nonlocal keys, ratings
            asked = users.clip(max=len(catalog.users)).astype(np.int64) << 32 | items.clip(
                max=len(catalog.items)
            )
            if not np.isin(asked, keys).all():
                keys = np.unique(asked)
                ratings = self._rate(keys >> 32, keys & 0xFFFFFFFF)
            found = ratings[np.searchsorted(keys, asked)] + self.stock.untrained_biases(users, items)
            return found.clip(catalog.rating_low, catalog.rating_high)

        return remembered

    def _say(
        self, lists: list[list[Question]], lead: Lead | None, rate: Rate, hidden: Suppressed, points: Points
    ) -> tuple[list[float], list[Said]]:
        """A `lead` holds whatever the rating. Within a list, the reasons vary."""
        questions = [question for one in lists for question in one]
        users, items = [one.user or "" for one in questions], [one.item for one in questions]
        if self.model.evidence is None and self.writes:
            return self._free(questions, self.catalog.user_ids(users), self.catalog.item_ids(items), hidden)
        ratings, said = rate(self.stock.user_ids(users), self.stock.ids(items)).tolist(), list[Said]()
        for one in lists:
            used: set[str] = set()
            for question in one:
                is_low = self.catalog.rated and ratings[len(said)] < self.catalog.positive_from
                usual = choosing.WEAKNESS if is_low else choosing.STRENGTH
                said.append(self._grounded(question, points, lead or usual, used))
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

    def _matches(self, item: str, selection: Selection, hidden: Suppressed) -> list[Match]:
        points = (self.stock.matcher.point(met, item, partial(hidden.shows, item)) for met in selection.wish)
        return [
            Match(wish=met.part.text, **reasons.grounded(point))
            for met, point in zip(selection.wish, points, strict=True)
        ]

    def _one_sentence(self) -> list[np.ndarray]:
        """The graph rates every pair, and writes a sentence for each feature. It needs one at least."""
        missing = dict.fromkeys(self.catalog.attributes, "")
        return [np.array([UNK], np.int32), *self._attribute_input([missing])]

    def _grounded(self, question: Question, points: Points, lead: Lead, used: set[str]) -> Said:
        evidence, item, feature = self.model.evidence, question.item, question.feature
        if evidence is None or not self.writes:
            return reasons.silence(""), ONLY_RATES, False
        among = choosing.about(points(item), feature)
        if not (choice := choosing.choose(evidence, question.user or "", item, among, lead, used)):
            return reasons.silence(feature), choosing.why_silent(evidence, item, among, feature), False
        used.add(choice.point.phrase)
        values = (f"{name}={value}" for name, value in question.attributes.items())
        slots = [evidence.slots.index(value) for value in values if value in evidence.slots]
        return reasons.grounded(choice.point, slots), "", choice.is_personal

    def _free(
        self, questions: Sequence[Question], users: np.ndarray, items: np.ndarray, hidden: Suppressed
    ) -> tuple[list[float], list[Said]]:
        features = [
            question.feature or self.model.habits.likeliest([user], [item])[0]
            for question, user, item in zip(questions, users, items, strict=True)
        ]
        attributes = self._attribute_input([question.attributes for question in questions])
        columns = users, items, self.catalog.word_ids(features), *attributes
        ratings, said = list[float](), list[Said]()
        for start in range(0, len(questions), self.batch_size):
            rows = range(len(questions))[start : start + self.batch_size]
            padded = np.resize(rows, self._padded(len(rows)))
            rated, tokens = self.run_graph([column[padded] for column in columns])
            ratings += rated[: len(rows)].tolist()
            for at, row in zip(rows, tokens.tolist(), strict=False):
                sentence = self.catalog.sentence(row, features[at])
                if hidden.shows(questions[at].item, f"{features[at]} , {sentence}"):
                    said.append((reasons.free(features[at], sentence), "", False))
                else:
                    said.append((reasons.silence(""), "The sentence is not shown.", False))
        return ratings, said

    def _padded(self, count: int) -> int:
        return min(1 << (count - 1).bit_length(), self.batch_size)

    def _attribute_input(self, rows: Sequence[dict[str, str]]) -> list[np.ndarray]:
        columns = {name: [row[name] for row in rows] for name in self.catalog.attributes}
        return [encode_attributes(columns, self.catalog)] if columns else []
