"""Which items to recommend, in which order, and which of the user's own led there."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import numpy as np

from fairtell.data.catalog import Catalog
from fairtell.evidence.choosing import RECOMMENDATION, about, candidates
from fairtell.evidence.naming import meant
from fairtell.ranking import Rate
from fairtell.ranking.ranker import Names
from fairtell.serving.bundle import Bundle
from fairtell.serving.questions import Request

BY_EVIDENCE = 500  # items most praised for a feature, which the user's taste then reorders
TASTE = 0.25  # of the evidence's weight


def best_items(model: Bundle, request: Request, rate: Rate) -> dict[str, float]:
    """Items and their scores, best first. Listed items that the model has never seen come last."""
    names, banned, rate = _names(model), set(request.exclude), _for_every_name(model, rate)
    (user,) = names.user_ids([request.user]).tolist()
    listed = None if request.items is None else [item for item in request.items if item not in banned]
    among = None if listed is None else names.item_ids(item for item in listed if item in names.item_ids)
    exclude = names.item_ids(item for item in banned if item in names.item_ids)
    if model.evidence is not None and request.feature:
        return _by_evidence(model, request, user, among, exclude, rate)
    if among is not None and not len(among):
        ids, scores = among, np.zeros(0)
    elif model.ranker is None:  # a bundle of format 1 has none, and ranks by the predicted rating
        ids = _candidates(model, user, np.arange(len(names.items)), among, exclude)
        scores = rate(np.full_like(ids, user), ids)
    else:
        ids, scores = model.ranker.top(user, request.k, rate, among, exclude, request.long_tail)
    ranked = _first(model, ids, scores, request.k)
    new = [item for item in listed or () if item not in names.item_ids][: request.k - len(ranked)]
    return ranked | dict.fromkeys(new, min(ranked.values(), default=0.0))


def leading_items(model: Bundle, pairs: Sequence[tuple[str, str]]) -> list[list[str]]:
    """For each user and item, the user's own items that raise its score the most."""
    names = _names(model)
    asked: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for user, item in pairs if model.ranker else ():
        if user in names.user_ids and item in names.item_ids:
            asked[user][item] = []
    for user, own in asked.items():
        assert model.ranker is not None
        found = model.ranker.because(int(names.user_ids([user])[0]), names.item_ids(own))
        own.update(zip(list(own), ([names.items[at] for at in ids] for ids in found), strict=True))
    return [asked[user].get(item, []) for user, item in pairs]


def _names(model: Bundle) -> Names | Catalog:
    return (model.ranker and model.ranker.names) or model.catalog


def _for_every_name(model: Bundle, rate: Rate) -> Rate:
    """The graph rates an id beyond the catalog as the unknown one. Such an item's own reviews add to that."""
    users, items = len(model.catalog.users), len(model.catalog.items)

    def rated(user: np.ndarray, item: np.ndarray) -> np.ndarray:
        own = model.ranker.signals.quality[item] * (item >= items) if model.ranker else 0
        return rate(np.minimum(user, users), np.minimum(item, items)) + own

    return rated


def _by_evidence(
    model: Bundle, request: Request, user: int, among: np.ndarray | None, exclude: np.ndarray, rate: Rate
) -> dict[str, float]:
    """Only items whose reviewers praise the feature, the most clearly praised first."""
    assert model.evidence is not None
    evidence, names = model.evidence, _names(model)
    named, alike, kinds = meant(request.feature, evidence.praised)
    praised: dict[str, float] = {}
    for feature in named + alike or kinds:
        for item, clearly in evidence.praised[feature].items():
            praised[item] = max(clearly, praised.get(item, 0.0))
    known = sorted((item for item in praised if item in names.item_ids), key=lambda item: -praised[item])
    ids = _candidates(model, user, names.item_ids(known), among, exclude)
    ids = ids[: max(BY_EVIDENCE, request.k)]
    if not len(ids):
        return {}
    praise = np.array([praised[names.items[item]] for item in ids])
    taste = (
        model.ranker.scores(user, ids, rate, request.long_tail)
        if model.ranker
        else rate(np.full_like(ids, user), ids)
    )
    # Bounded, so that no taste lifts an item that one reviewer praised above those that many did.
    ranked = _first(
        model, ids, praise / praise.max() * (1 + TASTE * np.tanh(taste - np.median(taste))), len(ids)
    )
    # Praise under another name does not count where the reviews fault the feature under the name asked for.
    borne_out = (
        item for item in ranked if candidates(about(evidence.points(item), request.feature), RECOMMENDATION)
    )
    return {item: ranked[item] for item in islice(borne_out, min(request.k, len(ranked)))}


def _candidates(
    model: Bundle, user: int, ids: np.ndarray, among: np.ndarray | None, exclude: np.ndarray
) -> np.ndarray:
    """Those of `ids` that may be recommended. A caller's own list may hold what the user has reviewed."""
    listed = model.habits.reviewed[user] if user < len(model.habits.reviewed) else []
    reviewed = model.ranker.reviewed(user) if model.ranker else listed
    allowed = ~np.isin(ids, reviewed) if among is None else np.isin(ids, among)
    return ids[allowed & ~np.isin(ids, exclude)]


def _first(model: Bundle, ids: np.ndarray, scores: np.ndarray, k: int) -> dict[str, float]:
    return {_names(model).items[ids[at]]: float(scores[at]) for at in np.argsort(-scores, kind="stable")[:k]}
