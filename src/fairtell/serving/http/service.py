"""What the routes ask of one model. It runs in the model's process, and gives plain data."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import SequenceMatcher
from itertools import chain
from typing import Any

import numpy as np
from scipy.sparse import csc_matrix

from fairtell.errors import FairtellError
from fairtell.serving.answers import ONLY_RATES, Answer, Answerer, Description
from fairtell.serving.bundle import Bundle
from fairtell.serving.http.schema import INVALID, About, Refused, field_at
from fairtell.serving.questions import BadField, Question, as_text

EXAMPLE_USER = "newcomer"  # examples reach monitors and logs, so they name no real user
BUCKETS = 65_521
CANDIDATES = 100  # chosen by shared pairs of letters, and then compared properly
COMPARED_CHARS = 100
LEAST_LIKENESS = 0.6
SUGGESTIONS = 3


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
        user = EXAMPLE_USER
        while user in catalog.user_ids:
            user += "_"
        pair = {"user": user, "item": self.names["item"].names[0]}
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


def _weights(model: Bundle) -> dict[str, Mapping[str, float]]:
    """How often each user, item and feature occurs in the reviews."""
    catalog, habits, evidence = model.catalog, model.habits, model.evidence
    reviews = Counter(chain.from_iterable(habits.reviewed))
    features = dict(zip(catalog.features, map(float, habits.feature_counts), strict=True))
    return {
        "user": dict(zip(catalog.users, map(len, habits.reviewed), strict=True)),
        "item": {item: reviews[at] for at, item in enumerate(catalog.items)},
        "feature": evidence.times_described() if evidence else features,
    }


class Names:
    """Finds a name from a part or a misspelling. Among equally good ones, the greater weight comes first."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        self.names = sorted(weights, key=lambda name: -weights[name])
        self.folded = [name.casefold() for name in self.names]
        self.pairs = _letter_pairs(self.folded)
        self.sizes = self.pairs.getnnz(axis=1)

    def matches(self, text: str, most: int) -> list[str]:
        if not (text := text.casefold()):
            return self.names[:most]
        folded = self.folded
        found = [at for at, name in enumerate(folded) if text in name]
        found.sort(key=lambda at: (folded[at] != text) + (not folded[at].startswith(text)))
        return [self.names[at] for at in found[:most]]

    def nearest(self, text: str) -> list[str]:
        text = text.casefold()
        pairs = _letter_pairs([text]).nonzero()[1]
        dice = self.pairs[:, pairs].getnnz(axis=1) / (self.sizes + len(pairs))
        matcher, likeness = SequenceMatcher(b=text[-COMPARED_CHARS:]), {}
        for at in np.argsort(-dice, kind="stable")[:CANDIDATES]:
            matcher.set_seq1(self.folded[at][-COMPARED_CHARS:])
            if matcher.ratio() >= LEAST_LIKENESS:
                # The second ignores the order of letters, so swapping two costs little.
                likeness[self.names[at]] = matcher.ratio() + matcher.quick_ratio()
        return sorted(likeness, key=lambda name: -likeness[name])[:SUGGESTIONS]


def _letter_pairs(names: Sequence[str]) -> csc_matrix:
    """(names, BUCKETS): the hashed pairs of neighbouring letters in each name, its two ends included."""
    letters = np.frombuffer("\n".join(["", *names, ""]).encode("utf-32-le", "replace"), np.uint32)
    pairs = (letters[:-1] * 257 + letters[1:]) % BUCKETS
    rows = np.repeat(np.arange(len(names)), [len(name) + 1 for name in names])
    return csc_matrix((np.ones(len(rows), bool), (rows, pairs[: len(rows)])), (len(names), BUCKETS))
