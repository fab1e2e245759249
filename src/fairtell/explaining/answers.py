"""Putting questions to a model's graph."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, TypedDict

import numpy as np

from fairtell.bundle import Bundle
from fairtell.data.catalog import EOS, UNK
from fairtell.data.encoding import encode_attributes
from fairtell.explaining.questions import BadField, Question, QuestionReader, as_text
from fairtell.inference import call

RATED_AT_ONCE = 16_384
DECIMALS = 4  # the later ones change with the batch size


class Answer(TypedDict):
    user: str
    item: str
    rating: float
    feature: str
    explanation: str
    cold_start: bool
    unknown: list[str]


class Answerer:
    def __init__(self, bundle: Bundle, batch_size: int) -> None:
        self.graph, self.catalog, self.habits = bundle.graph, bundle.catalog, bundle.habits
        self.batch_size = batch_size
        self.reader = QuestionReader(self.catalog, self.habits)

    def explain(self, questions: Sequence[Question]) -> list[Answer]:
        starts = range(0, len(questions), self.batch_size)
        return [answer for at in starts for answer in self._batch(questions[at : at + self.batch_size])]

    def recommend(self, user: Any, k: Any, attribute: Any = None) -> list[Answer]:
        if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
            raise BadField("k", f"must be a whole number above 0, not {k!r}")
        user, attributes = as_text("user", user, required=True), self.reader.attributes(attribute)
        (number,) = self.catalog.user_ids([user])
        reviewed = self.habits.reviewed[number] if user in self.catalog.user_ids else []
        items = np.delete(np.arange(len(self.catalog.items), dtype=np.int32), reviewed)
        if not len(items):
            return []
        # The graph rates every pair, but writes only as many sentences as it is given features.
        one_sentence = [np.array([UNK], dtype=np.int32), *self._attribute_input([attributes])]
        ratings = [
            call(self.graph, [np.full_like(part, number), part, *one_sentence])[0]
            for part in np.split(items, range(RATED_AT_ONCE, len(items), RATED_AT_ONCE))
        ]
        best = items[np.argsort(-np.concatenate(ratings), kind="stable")[: int(k)]]
        return self.explain([self.reader.question(user, self.catalog.items[i], "", attributes) for i in best])

    def _batch(self, questions: Sequence[Question]) -> list[Answer]:
        catalog = self.catalog
        users = catalog.user_ids(question.user for question in questions)
        items = catalog.item_ids(question.item for question in questions)
        features = [
            question.feature or self.habits.likeliest([user], [item])[0]
            for question, user, item in zip(questions, users, items, strict=True)
        ]
        attributes = self._attribute_input([question.attributes for question in questions])
        ratings, tokens = call(self.graph, [users, items, catalog.word_ids(features), *attributes])
        writes = tokens.shape[1] > 1 or (tokens != EOS).any()  # a rating model gives <eos> alone
        answers = []
        for question, feature, rating, words in zip(questions, features, ratings, tokens, strict=True):
            unknown = [name for name in question.unknown if writes or name in ("user", "item")]
            answers.append(
                Answer(
                    user=question.user,
                    item=question.item,
                    rating=round(float(rating), DECIMALS),
                    feature=feature if writes else "",
                    explanation=catalog.sentence(words, feature),
                    cold_start=bool(unknown),
                    unknown=unknown,
                )
            )
        return answers

    def _attribute_input(self, rows: Sequence[dict[str, str]]) -> list[np.ndarray]:
        columns = {name: [row[name] for row in rows] for name in self.catalog.attributes}
        return [encode_attributes(columns, self.catalog)] if columns else []
