"""Putting questions to a model: a point from the evidence, or free text from the graph."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, TypedDict

import numpy as np

from fairtell.data.catalog import EOS, UNK
from fairtell.data.encoding import encode_attributes
from fairtell.errors import FairtellError
from fairtell.evidence import choosing
from fairtell.evidence.naming import meant
from fairtell.models.inference import call, call_rater
from fairtell.ranking.ranker import Rate
from fairtell.serving import reasons
from fairtell.serving.bundle import Bundle
from fairtell.serving.questions import Question, QuestionReader, as_count
from fairtell.serving.reasons import Reason
from fairtell.serving.recommending import best_items, leading_items

RATED_AT_ONCE = (512, 16_384)
ONLY_RATES = "This model rates items, and writes no sentences."
DECIMALS = 4  # the later ones change with the batch size


class Because(TypedDict):
    items: list[str]  # the user's own, without which this item would score lower
    feature: str | None  # which the user writes about, and which so raised this reason's score


class Answer(Reason):
    user: str
    item: str
    rating: float
    cold_start: bool
    unknown: list[str]
    reason: str  # why there is no sentence; empty if there is one
    score: float | None  # the ranking's, in a recommendation
    because: Because | None


class Description(TypedDict):
    item: str
    reviewers: int
    since: str | None  # if the item has changed, the day from which its reviews count
    pros: list[Reason]
    cons: list[Reason]
    reason: str  # why both are empty


class Answerer:
    """MindSpore prepares kernels for each new batch size, and keeps them: about a second and 20 MB each.

    So batches are padded to a power of two, and ratings are asked for in batches of two sizes.
    """

    def __init__(self, model: Bundle, batch_size: int) -> None:
        self.model, self.catalog, self.batch_size = model, model.catalog, batch_size
        self.run_graph = partial(call, model.graph)
        self.reader = QuestionReader(model.catalog, model.habits, model.evidence)

    def warm_up(self) -> None:
        """Do now all that would make a first call slow."""
        question = self.reader.question(self.catalog.users[0], self.catalog.items[0], "warm-ups")
        sizes = {self._padded(count) for count in range(1, self.batch_size + 1)}
        for size in sizes if self.model.evidence is None and self.writes else [1]:
            self.explain([question] * size)
        if self.model.evidence:
            meant("warm-ups", self.model.evidence.feature_shares)
        self.recommend(question.user, 1)

    @cached_property
    def writes(self) -> bool:
        if self.model.writes is not None:
            return self.model.writes
        tokens = self.run_graph([*np.zeros((2, 1), np.int32), *self._one_sentence()])[1]
        return bool(tokens.shape[1] > 1 or (tokens != EOS).any())  # a rating model gives <eos> alone

    def explain(
        self, questions: Sequence[Question], lead: choosing.Lead | None = None, rate: Rate | None = None
    ) -> list[Answer]:
        """With evidence, a sentence names a strength, or a weakness if the predicted rating is low.

        A `lead` is for one user's list: it holds whatever the rating, and the reasons vary.
        """
        users = self.catalog.user_ids(question.user for question in questions)
        items = self.catalog.item_ids(question.item for question in questions)
        said: list[tuple[Reason, str, bool]] = []  # each with why it is silent, and whether it is personal
        if self.model.evidence is None and self.writes:
            parts = [slice(at, at + self.batch_size) for at in range(0, len(questions), self.batch_size)]
            written = [row for part in parts for row in self._free(questions[part], users[part], items[part])]
            ratings, said = [rating for rating, _ in written], [(one, "", False) for _, one in written]
        else:
            ratings, used = (rate or self.rate)(users, items).tolist(), set[str]()
            for question, rating in zip(questions, ratings, strict=True):
                usual = choosing.WEAKNESS if rating < self.catalog.positive_from else choosing.STRENGTH
                said.append(self._grounded(question, lead or usual, used if lead else set()))
        led = leading_items(self.model, [(question.user, question.item) for question in questions])
        answers = []
        for question, rating, (reason, why, is_personal), own in zip(
            questions, ratings, said, led, strict=True
        ):
            unknown = [name for name in question.unknown if self.writes or name in ("user", "item")]
            because = Because(items=own, feature=reason["feature"] if is_personal else None)
            answers.append(
                Answer(
                    user=question.user,
                    item=question.item,
                    rating=round(float(rating), DECIMALS),
                    **reason,
                    cold_start=bool(unknown),
                    unknown=unknown,
                    reason=why,
                    score=None,
                    because=because if own or is_personal else None,
                )
            )
        return answers

    def recommend(
        self,
        user: Any,
        k: Any,
        attribute: Any = None,
        *,
        feature: Any = None,
        items: Any = None,
        exclude: Any = None,
        long_tail: Any = 0.0,
    ) -> list[Answer]:
        request = self.reader.request(user, k, attribute, feature, items, exclude, long_tail)
        rated: dict[int, float] = {}

        def rate(users: np.ndarray, ids: np.ndarray) -> np.ndarray:
            """There is one user, and the ranking has mostly rated the list's items already."""
            if not all(map(rated.__contains__, listed := ids.tolist())):
                rated.update(zip(listed, self.rate(users, ids).tolist(), strict=True))
            return np.array([rated[item] for item in listed], np.float32)

        ranked = best_items(self.model, request, rate)
        questions = [
            self.reader.question(request.user, item, request.feature, request.attributes) for item in ranked
        ]
        answers = self.explain(questions, choosing.RECOMMENDATION, rate)
        for answer, score in zip(answers, ranked.values(), strict=True):
            answer["score"] = round(score, DECIMALS)
        return answers

    def describe(self, item: Any, k: Any = 10) -> Description:
        item, most, evidence = self.reader.id("item", item), as_count(k), self.model.evidence
        if evidence is None:
            raise FairtellError(
                "this model holds no evidence to describe an item from. Give --grounding claims with a run "
                "folder that has review text, or export with it"
            )
        points = evidence.points(item)
        pros, cons = (list(map(reasons.grounded, side)) for side in choosing.pros_and_cons(points, most))
        return Description(
            item=item,
            reviewers=evidence.reviewers.get(item, 0),
            since=evidence.since.get(item),
            pros=pros,
            cons=cons,
            reason="" if pros or cons else choosing.why_silent(evidence, item, [], ""),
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

    def _one_sentence(self) -> list[np.ndarray]:
        """The graph rates every pair, and writes a sentence for each feature. It needs one at least."""
        return [
            np.array([UNK], np.int32),
            *self._attribute_input([dict.fromkeys(self.catalog.attributes, "")]),
        ]

    def _grounded(self, question: Question, lead: choosing.Lead, used: set[str]) -> tuple[Reason, str, bool]:
        evidence, item, feature = self.model.evidence, question.item, question.feature
        if evidence is None or not self.writes:
            return reasons.silence(""), ONLY_RATES, False
        points = choosing.about(evidence.points(item), feature)
        if not (choice := choosing.choose(evidence, question.user, item, points, lead, used)):
            return reasons.silence(feature), choosing.why_silent(evidence, item, points, feature), False
        used.add(choice.point.phrase)
        values = (f"{name}={value}" for name, value in question.attributes.items())
        slots = [evidence.slots.index(value) for value in values if value in evidence.slots]
        return reasons.grounded(choice.point, slots), "", choice.is_personal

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
