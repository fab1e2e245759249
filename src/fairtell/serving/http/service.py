"""What the routes ask of one model. It runs in the model's process, and gives plain data."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import chain, islice
from typing import Any

import numpy as np
from scipy.sparse import csc_matrix

from fairtell.errors import BadField
from fairtell.reading import is_stranger
from fairtell.reading.text import folded
from fairtell.serving.answers import Answerer
from fairtell.serving.questions import MAX_FEATURE_CHARS, Question
from fairtell.serving.schema import Answer, Found, Pair

EXAMPLE_USER = "newcomer"  # examples reach monitors and logs, so they name no real user
MAX_ID_CHARS = 256  # a reply repeats the user in each of its rows
BUCKETS = 65_521
CANDIDATES = 100  # chosen by shared pairs of letters, and then compared properly
COMPARED_CHARS = 100
LEAST_LIKENESS = 0.6
SUGGESTIONS = 3


class Service:
    def __init__(self, answerer: Answerer) -> None:
        self.answerer, self.reader = answerer, answerer.reader
        self.recommend, self.similar, self.describe = answerer.recommend, answerer.similar, answerer.describe
        shop, weights = answerer.model.shop, _weights(answerer)
        self.filters = shop.choices(answerer.suppress_list.now().items)

        def label(item: str) -> str:
            """The brand, and other such columns, tell one "Vanilla" from another."""
            more = (value for title, value in shop.details(item).items() if title in self.filters)
            return "\t".join([shop.name(item) or item, *more, item]) if item in shop.rows else item

        self.names = {kind: Names(weights[kind], label if kind == "item" else str) for kind in weights}

    def explain(self, pairs: list[Pair]) -> list[Answer | BadField]:
        """Requests share a batch, so a bad row fails alone."""
        read: list[Question | BadField] = []
        for pair in pairs:
            try:
                read.append(self.reader.question(**dict(pair)))
            except BadField as fault:
                read.append(fault)
        answers = iter(self.answerer.explain([row for row in read if isinstance(row, Question)]))
        return [row if isinstance(row, BadField) else next(answers) for row in read]

    def search(self, fields: dict[str, Any]) -> Found:
        kind, text, answerer = fields["kind"], fields["q"], self.answerer
        hidden, shop, stock = answerer.suppress_list.now(), answerer.model.shop, answerer.stock

        def shows(name: str) -> bool:
            return kind == "user" or (hidden.shows(name, "") if kind == "item" else hidden.shows("", name))

        known = text in (stock.user_ids if kind == "user" else stock.ids)
        if kind == "feature":
            known = 0 < len(text) <= MAX_FEATURE_CHARS and self.reader.feature(text)[1] and shows(text)
        matches = self.names[kind].matches(text, fields["k"], shows)
        nearest = [] if known or not text else list(filter(shows, self.names[kind].nearest(text)))
        named = [item for item in matches + nearest if kind == "item" and item in shop.rows]
        names = {item: name for item in named if (name := shop.name(item))}
        details = {item: shop.details(item) for item in named}
        return Found(known=known, matches=matches, nearest=nearest, names=names, details=details)

    def about(self) -> dict[str, Any]:
        """For /healthz."""
        model, catalog, stock = self.answerer.model, self.answerer.catalog, self.answerer.stock
        user = EXAMPLE_USER
        while user in stock.user_ids:
            user += "_"
        shown = self.search({"kind": "item", "q": "", "k": 1})["matches"]
        ids = chain(catalog.users, catalog.items, stock.users, stock.items)
        return {
            "model_id": model.id,
            "model_created": model.created,
            "users": len(stock.users),
            "items": len(stock.items),
            "features": len(catalog.features),
            "attributes": catalog.attributes,
            "synthetic": catalog.synthetic,
            "example": {"user": user, "item": (shown or catalog.items)[0]},
            "longest_id": max(MAX_ID_CHARS, *map(len, ids)),
            "scale": [catalog.rating_low, catalog.rating_high] if catalog.rated else None,
            "writes": self.answerer.writes,
            "evidence": model.evidence is not None,
            "ranker": model.ranker is not None,
            "wishes": bool(model.evidence and model.sayings),
            "filters": self.filters,
        }


def _weights(answerer: Answerer) -> dict[str, Mapping[str, float]]:
    """How often each user, item and feature occurs in the reviews."""
    model, stock = answerer.model, answerer.stock
    reviewed = [stock.reviewed_by(user) for user in range(len(stock.users))]
    reviews = Counter(chain.from_iterable(reviewed))
    features = dict(zip(model.catalog.features, map(float, model.habits.feature_counts), strict=True))
    return {
        "user": {user: len(reviewed[at]) for at, user in enumerate(stock.users) if not is_stranger(user)},
        "item": {item: reviews[at] for at, item in enumerate(stock.items)},
        "feature": model.evidence.times_described() if model.evidence else features,
    }


class Names:
    """Finds a name from a part or a misspelling. Among equally good ones, the greater weight comes first."""

    def __init__(self, weights: Mapping[str, float], label: Callable[[str], str] = str) -> None:
        """A name's `label` is what is searched. Its first cell, up to a tab, is what people would type."""
        self.names = sorted(weights, key=lambda name: -weights[name])
        self.labels = [folded(label(name)) for name in self.names]
        self.typed = [label.partition("\t")[0] for label in self.labels]
        self.pairs = _letter_pairs(self.typed)
        self.sizes = self.pairs.getnnz(axis=1)

    def matches(self, text: str, most: int, shows: Callable[[str], bool] = bool) -> list[str]:
        text, names, typed, labels = folded(text), self.names, self.typed, self.labels
        found: Sequence[int] = range(len(labels))
        for word in dict.fromkeys(text.split()):
            found = [at for at in found if word in labels[at]]
        if text:
            found = sorted(
                found, key=lambda at: (names[at] != text != typed[at]) - typed[at].startswith(text)
            )
        return list(islice(filter(shows, (names[at] for at in found)), most))

    def nearest(self, text: str) -> list[str]:
        text = folded(text)
        pairs = _letter_pairs([text]).nonzero()[1]
        dice = self.pairs[:, pairs].getnnz(axis=1) / (self.sizes + len(pairs))
        matcher, likeness = SequenceMatcher(b=text[-COMPARED_CHARS:]), dict[str, float]()
        for at in np.argsort(-dice, kind="stable")[:CANDIDATES]:
            words, size = self.typed[at][-COMPARED_CHARS:].split(" "), text.count(" ") + 1
            runs = (" ".join(words[start : start + size]) for start in range(len(words)))
            for run in {" ".join(words), *runs}:
                matcher.set_seq1(run)
                if matcher.ratio() >= LEAST_LIKENESS:
                    # The second ignores the order of letters, so swapping two costs little.
                    score = matcher.ratio() + matcher.quick_ratio()
                    likeness[self.names[at]] = max(score, likeness.get(self.names[at], 0))
        return sorted(likeness, key=lambda name: -likeness[name])[:SUGGESTIONS]


def _letter_pairs(names: Sequence[str]) -> csc_matrix:
    """(names, BUCKETS): the hashed pairs of neighbouring letters in each name, its two ends included."""
    letters = np.frombuffer("\n".join(["", *names, ""]).encode("utf-32-le", "replace"), np.uint32)
    pairs = (letters[:-1] * 257 + letters[1:]) % BUCKETS
    rows = np.repeat(np.arange(len(names)), [len(name) + 1 for name in names])
    return csc_matrix((np.ones(len(rows), bool), (rows, pairs[: len(rows)])), (len(names), BUCKETS))
