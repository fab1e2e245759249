"""Which items to recommend, in which order."""

from itertools import islice

import numpy as np

from fairtell.evidence.choosing import about
from fairtell.evidence.naming import meant
from fairtell.ranking import Rate
from fairtell.serving.bundle import Bundle
from fairtell.serving.questions import Request

BY_EVIDENCE = 500  # items most praised for a feature, which the user's taste then reorders
TASTE = 0.25  # of the evidence's weight


def best_items(model: Bundle, request: Request, rate: Rate) -> dict[str, float]:
    """Items and their scores, best first. Listed items that the model has never seen come last."""
    catalog, banned = model.catalog, set(request.exclude)
    (user,) = catalog.user_ids([request.user]).tolist()
    listed = None if request.items is None else [item for item in request.items if item not in banned]
    among = None if listed is None else catalog.item_ids(item for item in listed if item in catalog.item_ids)
    exclude = catalog.item_ids(item for item in banned if item in catalog.item_ids)
    if model.evidence is not None and request.feature:
        return _by_evidence(model, request, user, among, exclude, rate)
    if among is not None and not len(among):
        ids, scores = among, np.zeros(0)
    elif model.ranker is None:  # format 1 has none, and ranks by the predicted rating
        ids = _candidates(model, user, np.arange(len(catalog.items)), among, exclude)
        scores = rate(np.full_like(ids, user), ids)
    else:
        ids, scores = model.ranker.top(user, request.k, rate, among, exclude, request.long_tail)
    ranked = _first(model, ids, scores, request.k)
    new = [item for item in listed or () if item not in catalog.item_ids][: request.k - len(ranked)]
    return ranked | dict.fromkeys(new, min(ranked.values(), default=0.0))


def _by_evidence(
    model: Bundle, request: Request, user: int, among: np.ndarray | None, exclude: np.ndarray, rate: Rate
) -> dict[str, float]:
    """Only items whose reviewers praise the feature, the most clearly praised first."""
    assert model.evidence is not None
    evidence = model.evidence
    named, alike, kinds = meant(request.feature, evidence.praised)
    praised: dict[str, float] = {}
    for feature in named + alike or kinds:
        for item, clearly in evidence.praised[feature].items():
            praised[item] = max(clearly, praised.get(item, 0.0))
    known = sorted(
        (item for item in praised if item in model.catalog.item_ids), key=lambda item: -praised[item]
    )
    ids = _candidates(model, user, model.catalog.item_ids(known), among, exclude)
    ids = ids[: max(BY_EVIDENCE, request.k)]
    if not len(ids):
        return {}
    praise = np.array([praised[model.catalog.items[item]] for item in ids])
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
        item
        for item in ranked
        if any(claim.stands and claim.polarity > 0 for claim in about(evidence.claims(item), request.feature))
    )
    return {item: ranked[item] for item in islice(borne_out, min(request.k, len(ranked)))}


def _candidates(
    model: Bundle, user: int, ids: np.ndarray, among: np.ndarray | None, exclude: np.ndarray
) -> np.ndarray:
    """Those of `ids` that may be recommended. A caller's own list may hold what the user has reviewed."""
    reviewed = model.habits.reviewed[user] if user < len(model.habits.reviewed) else []
    allowed = ~np.isin(ids, reviewed) if among is None else np.isin(ids, among)
    return ids[allowed & ~np.isin(ids, exclude)]


def _first(model: Bundle, ids: np.ndarray, scores: np.ndarray, k: int) -> dict[str, float]:
    return {model.catalog.items[ids[at]]: float(scores[at]) for at in np.argsort(-scores, kind="stable")[:k]}
