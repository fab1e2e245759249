"""How good the top ten is, among all items that a user has not reviewed."""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from fairtell.ranking import Ranker, Rate

K = 10
LONG_TAILS = (0.0, 0.25, 0.5, 0.75, 1.0)
# The most reviewed fifth of the items, the next three tenths, and the other half.
GROUPS = {"head": 0.2, "middle": 0.5, "tail": 1.0}
_MOST_USERS, _LEAST_USERS, _MOST_CELLS = 10_000, 1_000, 100_000_000


def ranking_scores(
    ranker: Ranker, held_out: dict[str, np.ndarray], rate: Rate, positive_from: float
) -> dict[str, Any]:
    """Means over the known users who rated an unseen catalog item `positive_from` or more in `held_out`.

    Coverage is over all users. Where there are very many, both are sampled; `listed_users` says how many.
    """
    seen, counts = ranker.signals.seen, ranker.signals.counts
    relevant = relevant_items(seen, held_out, positive_from)
    if not relevant.nnz:
        return {}
    # Users who can be scored come first in the sample.
    users = np.random.default_rng(0).permutation(ranker.users)
    users = users[np.argsort(relevant.getnnz(axis=1)[users] == 0, kind="stable")]
    users = users[: np.clip(_MOST_CELLS // ranker.items, _LEAST_USERS, _MOST_USERS)]
    relevant = relevant[users]

    by_rank = np.argsort(-counts, kind="stable")
    ours, popular = ranker.lists(users, K, rate, LONG_TAILS), _most_popular(by_rank, seen[users])
    curve = [list_scores(lists, relevant) for lists in ours]
    group_of = np.searchsorted(list(GROUPS.values()), np.argsort(by_rank) / ranker.items, side="right")
    by_popularity = {}
    for number, group in enumerate(GROUPS):
        if (within := csr_matrix(relevant.multiply(group_of == number))).count_nonzero():
            by_popularity[group] = {
                "recall_10": list_scores(ours[0], within)["recall_10"],
                "popularity_recall_10": list_scores(popular, within)["recall_10"],
            }
    return {
        **curve[0],
        "users": int(np.count_nonzero(relevant.getnnz(axis=1))),
        "listed_users": len(users),
        "popularity": list_scores(popular, relevant),
        "by_popularity": by_popularity,
        "long_tail": [{"long_tail": dial, **scores} for dial, scores in zip(LONG_TAILS, curve, strict=True)],
    }


def relevant_items(seen: csr_matrix, held_out: dict[str, np.ndarray], positive_from: float) -> csr_matrix:
    """True for the held-out pairs that count as hits. The last row of `seen` is the unknown user."""
    user, item, rating = (np.asarray(held_out[name]) for name in ("user", "item", "rating"))
    kept = (rating >= positive_from) & (user < seen.shape[0] - 1) & (item < seen.shape[1])
    return csr_matrix((np.ones(kept.sum(), dtype=bool), (user[kept], item[kept])), seen.shape) > (seen > 0)


def list_scores(lists: np.ndarray, relevant: csr_matrix) -> dict[str, float]:
    """`lists` is (users, K) item ids, -1 for none; `relevant` has the same rows."""
    wanted = np.asarray(relevant.sum(axis=1)).ravel()
    scored = np.flatnonzero(wanted)
    hits = (relevant[scored[:, None], lists[scored]].toarray() > 0) & (lists[scored] >= 0)
    discounts = 1 / np.log2(np.arange(K) + 2)
    ideal = discounts.cumsum()[np.minimum(wanted[scored], K) - 1]
    return {
        "ndcg_10": float(np.mean(hits @ discounts / ideal)),
        "recall_10": float(np.mean(hits.sum(axis=1) / wanted[scored])),
        "coverage": len(np.unique(lists[lists >= 0])) / relevant.shape[1],
    }


def _most_popular(by_rank: np.ndarray, seen: csr_matrix) -> np.ndarray:
    lists = np.full((seen.shape[0], K), -1)
    for row, reviewed in enumerate(np.split(seen.indices, seen.indptr[1:-1])):
        best = by_rank[: K + len(reviewed)]
        best = best[~np.isin(best, reviewed)][:K]
        lists[row, : len(best)] = best
    return lists
