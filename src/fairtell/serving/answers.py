"""Putting questions to a model's graph."""

from collections.abc import Callable, Sequence
from numbers import Integral
from threading import Lock
from typing import Any, TypedDict

import numpy as np

from fairtell.data.catalog import EOS, UNK, Catalog
from fairtell.data.encoding import encode_attributes
from fairtell.evidence.habits import Habits
from fairtell.serving.questions import BadField, Question, QuestionReader, as_text

RATED_AT_ONCE = 16_384
DECIMALS = 4  # the later ones change with the batch size

RunGraph = Callable[[Sequence[np.ndarray]], tuple[np.ndarray, np.ndarray]]


class Answer(TypedDict):
    user: str
    item: str
    rating: float
    feature: str
    explanation: str
    cold_start: bool
    unknown: list[str]


class Answerer:
    """MindSpore prepares kernels for each new batch size, and keeps them: about a second and 20 MB each.

    So batches are padded to a power of two, and a ranking always rates the whole catalogue.
    """

    def __init__(self, run_graph: RunGraph, catalog: Catalog, habits: Habits, batch_size: int) -> None:
        self.run_graph, self.catalog, self.habits, self.batch_size = run_graph, catalog, habits, batch_size
        self.reader = QuestionReader(catalog, habits)
        self.lock = Lock()  # a graph has one set of buffers

    def warm_up(self) -> None:
        """Do now all that would make a first call slow."""
        question = self.reader.question(self.catalog.users[0], self.catalog.items[0], "warm-ups")
        for size in {self._padded(count) for count in range(1, self.batch_size + 1)}:
            self.explain([question] * size)
        self.recommend(question.user, 1)

    def explain(self, questions: Sequence[Question]) -> list[Answer]:
        starts = range(0, len(questions), self.batch_size)
        return [answer for at in starts for answer in self._batch(questions[at : at + self.batch_size])]

    def recommend(self, user: Any, k: Any, attribute: Any = None) -> list[Answer]:
        if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
            raise BadField("k", f"must be a whole number above 0, not {k!r}")
        user, attributes = as_text("user", user, required=True), self.reader.attributes(attribute)
        (number,) = self.catalog.user_ids([user])
        reviewed = self.habits.reviewed[number] if user in self.catalog.user_ids else []
        items = np.arange(len(self.catalog.items), dtype=np.int32)
        # The graph rates every pair, but writes only as many sentences as it is given features.
        one_sentence = [np.array([UNK], dtype=np.int32), *self._attribute_input([attributes])]
        ratings = [
            self._call([np.full_like(part, number), part, *one_sentence])[0]
            for part in np.split(items, range(RATED_AT_ONCE, len(items), RATED_AT_ONCE))
        ]
        best = np.argsort(-np.concatenate(ratings), kind="stable")
        best = best[~np.isin(best, reviewed)][: int(k)]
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
        rows = np.arange(self._padded(len(questions))) % len(questions)
        inputs = [users, items, catalog.word_ids(features), *attributes]
        ratings, tokens = self._call([column[rows] for column in inputs])
        writes = tokens.shape[1] > 1 or (tokens != EOS).any()  # a rating model gives <eos> alone
        answers = []
        for question, feature, rating, words in zip(questions, features, ratings, tokens, strict=False):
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

    def _padded(self, count: int) -> int:
        return min(1 << (count - 1).bit_length(), self.batch_size)

    def _call(self, inputs: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        with self.lock:
            return self.run_graph(inputs)

    def _attribute_input(self, rows: Sequence[dict[str, str]]) -> list[np.ndarray]:
        columns = {name: [row[name] for row in rows] for name in self.catalog.attributes}
        return [encode_attributes(columns, self.catalog)] if columns else []
