"""Putting questions to a model: choose a claim from the evidence, then have the graph write it."""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypedDict

import numpy as np

from fairtell.data.catalog import EOS, UNK
from fairtell.data.encoding import encode_attributes, encode_claims
from fairtell.errors import FairtellError
from fairtell.evidence import choosing
from fairtell.evidence.claims import Claim
from fairtell.models.inference import call
from fairtell.serving import reasons
from fairtell.serving.bundle import Bundle
from fairtell.serving.questions import Question, QuestionReader, as_count
from fairtell.serving.reasons import Reason
from fairtell.serving.recommending import best_items

RATED_AT_ONCE = (512, 16_384)
ONLY_RATES = "This model rates items, and writes no sentences."
DECIMALS = 4  # the later ones change with the batch size


class Answer(Reason):
    user: str
    item: str
    rating: float
    cold_start: bool
    unknown: list[str]
    reason: str  # why there is no sentence; empty if there is one
    score: float | None  # the ranking's, in a recommendation


class Description(TypedDict):
    item: str
    reviewers: int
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
        for size in {self._padded(count) for count in range(1, self.batch_size + 1)}:
            self.explain([question] * size)
        self.recommend(question.user, 1)

    def explain(self, questions: Sequence[Question]) -> list[Answer]:
        """With evidence, a sentence names a strength, or a weakness if the predicted rating is low."""
        claims = [self._choose(question, choosing.STRENGTH) for question in questions]
        answers = self.answer(questions, claims)
        # The rating comes with the sentence. Low ones are rare, so writing those twice beats rating first.
        low = [at for at, answer in enumerate(answers) if answer["rating"] < self.catalog.positive_from]
        other = {
            at: claim for at in low if (claim := self._choose(questions[at], choosing.WEAKNESS)) != claims[at]
        }
        for at, answer in zip(
            other, self.answer([questions[at] for at in other], list(other.values())), strict=True
        ):
            answers[at] = answer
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
        ranked = best_items(self.model, request, partial(self.rate, attributes=request.attributes))
        questions = [
            self.reader.question(request.user, item, request.feature, request.attributes) for item in ranked
        ]
        claims: list[Claim | None] = []
        used: set[tuple[str, ...]] = set()
        for question in questions:
            claims.append(claim := self._choose(question, choosing.RECOMMENDATION, used))
            used.add(choosing.identity(claim) if claim else ())
        answers = self.answer(questions, claims)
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
        claims = evidence.claims(item)
        pros, cons = (
            [reasons.summarised(claim) for claim in side] for side in choosing.pros_and_cons(claims, most)
        )
        reason = "" if pros or cons else choosing.why_silent(evidence, item, claims, "")
        return Description(
            item=item, reviewers=evidence.reviewers.get(item, 0), pros=pros, cons=cons, reason=reason
        )

    def rate(
        self, users: np.ndarray, items: np.ndarray, attributes: dict[str, str] | None = None
    ) -> np.ndarray:
        """Of catalog ids. The graph rates every pair, but writes one sentence for each feature given."""
        small, large = RATED_AT_ONCE
        size = small if len(items) <= 4 * small else large
        values = attributes or dict.fromkeys(self.catalog.attributes, "")
        one_sentence = [np.array([UNK], dtype=np.int32), *self._attribute_input([values])]
        pairs = (np.resize(ids, (-(-len(items) // size), size)).astype(np.int32) for ids in (users, items))
        ratings = [self.run_graph([*pair, *one_sentence])[0] for pair in zip(*pairs, strict=True)]
        return np.array(ratings, np.float32).reshape(-1)[: len(items)]

    def answer(self, questions: Sequence[Question], claims: Sequence[Claim | None]) -> list[Answer]:
        """Each question, answered with its claim."""
        parts = (slice(at, at + self.batch_size) for at in range(0, len(questions), self.batch_size))
        return [answer for part in parts for answer in self._batch(questions[part], claims[part])]

    def _claims(self, question: Question) -> list[Claim]:
        claims = self.model.evidence.claims(question.item) if self.model.evidence else []
        return choosing.about(claims, question.feature)

    def _choose(self, question: Question, lead: choosing.Lead, used: Any = ()) -> Claim | None:
        if self.model.evidence is None:
            return None
        return choosing.choose(self.model.evidence, question.user, self._claims(question), lead, used)

    def _batch(self, questions: Sequence[Question], claims: Sequence[Claim | None]) -> list[Answer]:
        catalog, evidence = self.catalog, self.model.evidence
        users = catalog.user_ids(question.user for question in questions)
        items = catalog.item_ids(question.item for question in questions)
        features = [
            claim.mention if claim else question.feature
            for question, claim in zip(questions, claims, strict=True)
        ]
        if evidence is None and catalog.features:
            features = [
                feature or self.model.habits.likeliest([user], [item])[0]
                for feature, user, item in zip(features, users, items, strict=True)
            ]
        attributes = self._attribute_input([question.attributes for question in questions])
        rows = np.arange(self._padded(len(questions))) % len(questions)
        inputs = [column[rows] for column in (users, items, catalog.word_ids(features), *attributes)]
        given = self._claim_input(claims)[rows] if evidence and catalog.takes_claims else None
        ratings, tokens = self.run_graph(inputs, given)
        writes = tokens.shape[1] > 1 or (tokens != EOS).any()  # a rating model gives <eos> alone
        answers = []
        for question, claim, feature, rating, row in zip(
            questions, claims, features, ratings, tokens.tolist(), strict=False
        ):
            why = ""
            if not writes:
                said, why = reasons.silence(""), ONLY_RATES
            elif evidence is None:
                said = reasons.free(feature, catalog.sentence(row, feature))
            elif claim:
                said = reasons.grounded(claim, catalog.spelt(row, feature))
            else:
                said = reasons.silence(feature)
                why = choosing.why_silent(evidence, question.item, self._claims(question), feature)
            unknown = [name for name in question.unknown if writes or name in ("user", "item")]
            answers.append(
                Answer(
                    user=question.user,
                    item=question.item,
                    rating=round(float(rating), DECIMALS),
                    **said,
                    cold_start=bool(unknown),
                    unknown=unknown,
                    reason=why,
                    score=None,
                )
            )
        return answers

    def _padded(self, count: int) -> int:
        return min(1 << (count - 1).bit_length(), self.batch_size)

    def _claim_input(self, claims: Sequence[Claim | None]) -> np.ndarray:
        parts = [
            (claim.form, claim.opinions[0], claim.opinions[-1]) if claim else (0, "", "") for claim in claims
        ]
        forms, first, second = zip(*parts, strict=True)
        return encode_claims(forms, first, second, self.catalog)

    def _attribute_input(self, rows: Sequence[dict[str, str]]) -> list[np.ndarray]:
        columns = {name: [row[name] for row in rows] for name in self.catalog.attributes}
        return [encode_attributes(columns, self.catalog)] if columns else []
