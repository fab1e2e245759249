"""Learn from held-out rows how much each signal and the predicted rating count."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix

from fairtell.data.catalog import BOUGHT, Catalog
from fairtell.data.copies import latest_reviews
from fairtell.devices.blas import one_blas_thread
from fairtell.ranking.ranker import Names, Ranker, Rate, batches
from fairtell.ranking.signals import NAMES, Signals

Rows = dict[str, np.ndarray]
_KINDS = {"user": int, "item": int, "rating": float}  # of their columns

_FOLDS = 8
_ENOUGH_USERS, _USERS_PER_FOLD = 6_000, 2_000
_LIKELY, _DRAWN = 80, 40
# What a log too small to learn from gets, and what the weights are pulled towards.
_PRIOR = np.array([{"walk_1_strong": 1, "walk_2_strong": 1, "popularity": 0.1}.get(n, 0) for n in NAMES])
_PULL = 5.0
_PRIOR_SLOPE, _LEAST_SLOPE = 2.0, 0.1  # log-odds per standard deviation of the ratings
_MOST_RATED = 50_000
_DISCOUNTS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)  # beyond a half, accuracy falls fast
_VARIETY = 0.35
_NEARLY_ALL = 1 - 1 / _FOLDS  # weights are fitted to this share of any log, and so carry over from it


def fit_ranker(train: Rows, valid: Rows, users: int, items: int, rate: Rate, seed: int) -> Ranker:
    train, valid = _typed(train), _typed(valid)
    rows = np.random.default_rng(seed).permutation(len(valid["user"]))[:_MOST_RATED]
    predicted = rate(valid["user"][rows], valid["item"][rows]) if len(rows) else ()
    curve = _liking_curve(train["rating"], valid["rating"][rows], predicted)
    ranker = Ranker(Signals.fit(train, users, items), curve)
    _weigh(ranker, train, rate, seed)
    return ranker


@one_blas_thread()
def served_ranker(trained: Ranker | None, reviews: pd.DataFrame, catalog: Catalog, seed: int) -> Ranker:
    """A ranker over all `reviews`, with the liking curve of the `trained` one, which saw only some.

    Weights that were fitted to half of each history rank whole ones badly, so it has weights of its own.
    Training stores them as "served_weights", and for an older run they are fitted here.
    """
    reviews = latest_reviews(reviews)
    # Sorted, as the order of a file may follow protected groups.
    users, items = (
        [*known, *sorted(set(reviews[side].unique()).difference(known))]
        for side, known in (("user", catalog.users), ("item", catalog.items))
    )
    names = Names(users, items)
    ids = {"user": names.user_ids(reviews["user"]), "item": names.item_ids(reviews["item"])}
    rows = _typed(ids | {"rating": _filled(reviews)})
    settings: dict[str, Any] = dict(trained.settings if trained else _liking_curve(rows["rating"], (), ()))
    ranker = Ranker(signals := Signals.fit(rows, len(users), len(items)), settings, names)
    if "served_weights" in settings:
        settings["weights"] = settings.pop("served_weights")
    elif not trained or trained.signals.seen.nnz < _NEARLY_ALL * signals.seen.nnz:
        _weigh(ranker, rows, lambda user, item: signals.user_level[user] + signals.quality[item], seed)
    return ranker


def _filled(reviews: pd.DataFrame) -> pd.Series:
    """A review without a rating gets the item's usual one."""
    ratings = reviews["rating"]
    usual = ratings.groupby(reviews["item"]).transform("mean")
    return ratings.fillna(usual).fillna(ratings.mean()).fillna(BOUGHT)


def _weigh(ranker: Ranker, rows: Rows, rate: Rate, seed: int) -> None:
    rng = np.random.default_rng(seed)
    weights = _choice_weights(rows, ranker.users, ranker.items, rng)
    ranker.settings["weights"] = dict(zip(NAMES, weights.tolist(), strict=True))
    ranker.settings["weights"]["popularity"] -= _discount_for_variety(ranker, rate, rng)


def _typed(rows: Rows) -> Rows:
    return {name: np.asarray(rows[name], kind) for name, kind in _KINDS.items()}


def _choice_weights(train: Rows, users: int, items: int, rng: np.random.Generator) -> np.ndarray:
    """A multinomial logit over unseen items, fitted to random folds of `train`.

    The validation rows would mislead: the paper's split draws them in favour of rare items.
    """
    from scipy.optimize import minimize
    from scipy.special import logsumexp

    cases = _cases(train, users, items, rng)
    if not cases:
        return _PRIOR
    chosen, rivals, log_shares = map(np.concatenate, zip(*cases, strict=True))
    flat, target = rivals.reshape(-1, len(NAMES)), chosen.sum(axis=0, dtype=float)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = (flat @ weights).reshape(log_shares.shape) + log_shares
        totals = logsumexp(scores, axis=1, keepdims=True)
        away = weights - _PRIOR
        value = totals.sum() - target @ weights + _PULL / 2 * away @ away
        return value, np.exp(scores - totals).ravel() @ flat - target + _PULL * away

    return minimize(loss, _PRIOR, jac=True, method="L-BFGS-B", options={"maxcor": 30, "ftol": 1e-7}).x


def _cases(train: Rows, users: int, items: int, rng: np.random.Generator) -> list[tuple[np.ndarray, ...]]:
    pair = np.unique(train["user"] * items + train["item"], return_inverse=True)[1]
    fold = rng.permutation(len(pair))[pair] % _FOLDS
    cases, found = [], 0
    for held in (fold == turn for turn in range(_FOLDS)):
        asked = np.intersect1d(train["user"][held], train["user"][~held])
        if found >= _ENOUGH_USERS or not len(asked):
            continue
        signals = Signals.fit({name: column[~held] for name, column in train.items()}, users, items)
        asked = rng.permutation(asked[signals.linked(signals.seen[asked])])[:_USERS_PER_FOLD]
        pairs = (train["user"][held], train["item"][held])
        chose = csr_matrix((np.ones(held.sum(), dtype=bool), pairs), shape=(users, items))
        for batch in (asked[rows] for rows in batches(len(asked), items)):
            cases.append(_case(signals, batch, chose[batch].toarray(), rng))
        found += len(asked)
    return cases


def _case(
    signals: Signals, users: np.ndarray, chose: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Per user: the mean signals of the held-out items, those of rival items, and how many each stands for.

    The rivals are the likeliest items, one held-out item, and a sample that stands for all others.
    """
    values = [np.broadcast_to(signal, chose.shape) for signal in signals.of(signals.seen[users])]
    seen = signals.seen[users].toarray() > 0
    rows, items = np.arange(len(users))[:, None], chose.shape[1]
    lots = rng.random(chose.shape, dtype=np.float32)
    one = np.argmax(chose * (1 + lots), axis=1)[:, None]
    guess = sum(weight * value for weight, value in zip(_PRIOR.tolist(), values, strict=True) if weight)
    guess = np.where(seen, -np.inf, guess)
    guess[rows, one] = np.inf
    sure, drawn = min(_LIKELY, items), min(_DRAWN, max(items - _LIKELY, 0))
    order = np.argpartition(-guess, sure - 1, axis=1)
    rivals = order[:, np.r_[:sure, sure + rng.choice(items - sure, drawn, replace=False)]]
    stands_for = np.repeat([1, (items - sure) / max(drawn, 1)], [sure, drawn])
    return (
        np.hstack([value[rows, one] for value in values]),
        np.stack([value[rows, rivals] for value in values], axis=2, dtype=float),
        np.where(seen[rows, rivals], -np.inf, np.log(stands_for)),
    )


def _liking_curve(ratings: np.ndarray, true: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    """Logistic regression of "rated at the median or above" on the predicted rating.

    `true` and `predicted` are those of validation rows, since the rater has seen the `ratings` of the others.
    """
    from scipy.optimize import minimize

    above_lowest = ratings[ratings > ratings.min()]
    threshold = max(np.median(ratings), above_lowest.min() if len(above_lowest) else -np.inf)
    mean, spread = ratings.mean(), ratings.std() or 1.0
    prior = curve = np.array([_PRIOR_SLOPE, 0.0])
    if len(standard := (np.asarray(predicted, float) - mean) / spread):
        sign = np.where(np.asarray(true) >= threshold, 1, -1)

        def loss(curve: np.ndarray) -> float:
            misfit = np.logaddexp(0, -sign * (curve[0] * standard + curve[1])).sum()
            return misfit + np.square(curve - prior).sum() / 2

        curve = minimize(loss, prior, bounds=[(_LEAST_SLOPE, None), (None, None)]).x
    return {"slope": float(curve[0] / spread), "intercept": float(curve[1] - curve[0] * mean / spread)}


def _discount_for_variety(ranker: Ranker, rate: Rate, rng: np.random.Generator) -> float:
    """The least discount of popular items that makes the top tens span 35% of the catalog, if any."""
    users = np.flatnonzero(ranker.signals.linked(ranker.signals.seen[: ranker.users]))
    users, wanted = rng.permutation(users)[:_USERS_PER_FOLD], _VARIETY * ranker.items
    if 10 * len(users) < wanted:
        return 0.0
    for discount, lists in zip(_DISCOUNTS, ranker.lists(users, 10, rate, _DISCOUNTS), strict=True):
        if len(np.unique(lists[lists >= 0])) >= wanted:
            return discount
    return 0.0
