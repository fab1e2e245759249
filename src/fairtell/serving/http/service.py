"""What the routes ask of one model. It runs in the model's process, and gives plain data."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

from fairtell.errors import FairtellError
from fairtell.serving.answers import ONLY_RATES, Answer, Answerer, Description
from fairtell.serving.bundle import Bundle
from fairtell.serving.http.refusals import INVALID, Refused, field_at
from fairtell.serving.http.search import Names
from fairtell.serving.http.worker import About
from fairtell.serving.questions import BadField, Question, as_text


class Service:
    def __init__(self, answerer: Answerer) -> None:
        self.answerer, self.reader = answerer, answerer.reader
        self.names = {kind: Names(weights) for kind, weights in _weights(answerer.model).items()}

    def explain(self, rows: list[tuple[str, dict[str, Any]]]) -> list[Answer | Refused]:
        """Each row comes with its place in its request. Requests share a batch, so a bad row fails alone."""
        read: list[Question | Refused] = []
        for place, fields in rows:
            try:
                with _refusing(place):
                    read.append(self.reader.question(**fields))
            except Refused as refusal:
                read.append(refusal)
        answers = iter(self.answerer.explain([row for row in read if isinstance(row, Question)]))
        return [row if isinstance(row, Refused) else next(answers) for row in read]

    def recommend(self, fields: dict[str, Any]) -> list[Answer]:
        with _refusing():
            return self.answerer.recommend(**fields)

    def describe(self, fields: dict[str, Any]) -> Description:
        with _refusing():
            return self.answerer.describe(**fields)

    def search(self, fields: dict[str, Any]) -> dict[str, Any]:
        kind, text, catalog = fields["kind"], as_text("q", fields["q"]), self.answerer.catalog
        asked = {"user": catalog.users[0], "item": catalog.items[0], kind: text}
        try:
            known = bool(text) and kind not in self.reader.question(**asked).unknown
        except BadField:
            known = False
        nearest = [] if known or not text else self.names[kind].nearest(text)
        return {"known": known, "matches": self.names[kind].matches(text, fields["k"]), "nearest": nearest}

    def about(self) -> About:
        model, catalog = self.answerer.model, self.answerer.catalog
        pair = {"user": catalog.users[0], "item": self.names["item"].names[0]}
        requests: dict[str, dict[str, Any]] = {
            "/recommend": {"user": pair["user"], "k": 2},
            "/describe": {"item": pair["item"], "k": 2},
            "/search": {"kind": "item", "q": pair["item"][:3], "k": 3},
        }
        (answer,) = self.answerer.explain([self.reader.question(**pair)])
        if model.evidence is None:
            del requests["/describe"]
        examples = {route: (body, getattr(self, route[1:])(body)) for route, body in requests.items()}
        health = {
            "model_id": model.id,
            "model_created": model.created,
            **{name: len(getattr(catalog, name)) for name in ("users", "items", "features")},
            "attributes": catalog.attributes,
            "synthetic": catalog.synthetic,
            "example": pair,
            "scale": [catalog.rating_low, catalog.rating_high],
            "writes": answer["reason"] != ONLY_RATES,
            "evidence": model.evidence is not None,
            "ranker": model.ranker is not None,
        }
        longest_id = max(map(len, chain(catalog.users, catalog.items)))
        return About(health, {"/explain": (pair, answer), **examples}, longest_id)


@contextmanager
def _refusing(place: str = "") -> Iterator[None]:
    try:
        yield
    except BadField as error:
        raise Refused(INVALID, field_at(place, error.field), error.problem) from None
    except FairtellError as error:
        raise Refused(INVALID, place or "body", f"cannot be answered: {error}") from None


def _weights(model: Bundle) -> dict[str, dict[str, float]]:
    """How often each user, item and feature occurs in the reviews."""
    catalog, habits, evidence = model.catalog, model.habits, model.evidence
    reviews = Counter(chain.from_iterable(habits.reviewed))
    features = dict(zip(catalog.features, map(float, habits.feature_counts), strict=True))
    return {
        "user": dict(zip(catalog.users, map(len, habits.reviewed), strict=True)),
        "item": {item: reviews[at] for at, item in enumerate(catalog.items)},
        "feature": evidence.feature_shares if evidence else features,
    }
