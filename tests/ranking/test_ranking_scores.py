from math import log2

import numpy as np
import pytest
from scipy.sparse import csr_matrix

from fairtell.evaluation.ranking import list_scores, ranking_scores
from fairtell.ranking import fit_ranker


def rows(triples):
    return dict(zip(("user", "item", "rating"), np.array(triples).T, strict=True))


def test_ndcg_recall_and_coverage_by_hand():
    lists = np.array([range(10), range(10), [20, *[-1] * 9], range(10, 20)])
    relevant = np.zeros((4, 40), dtype=bool)
    relevant[0, [0, 2, 30]] = relevant[1, :12] = relevant[2, 39] = True
    first = (1 + 1 / 2) / (1 + 1 / log2(3) + 1 / 2)
    assert list_scores(lists, csr_matrix(relevant)) == pytest.approx(
        {"ndcg_10": (first + 1 + 0) / 3, "recall_10": (2 / 3 + 10 / 12 + 0) / 3, "coverage": 21 / 40}
    )


def test_what_counts_as_a_hit():
    def rate(users, items):
        return np.where(items == 0, -50.0, 3.0)

    # Item i has 20 - i reviewers, who review nothing else. So all get items 1 to 10, and popularity 0 to 9.
    items = np.repeat(range(20), range(20, 0, -1))
    train = rows([(user, item, 3) for user, item in enumerate(items)])
    ranker = fit_ranker(train, rows([(0, 1, 3)]), 210, 20, rate, seed=0)
    hits = [(209, 2, 4), (209, 2, 5), (209, 10, 4), (208, 15, 4)]
    others = [(209, 1, 3), (209, 19, 5), (210, 1, 5), (5, 20, 5)]  # disliked, seen, unknown user and item
    scores = ranking_scores(ranker, rows(hits + others), rate, 4)
    ideal = 1 + 1 / log2(3)
    assert (scores["users"], scores["recall_10"], scores["coverage"]) == (2, 0.5, 11 / 20)
    assert scores["ndcg_10"] == pytest.approx((1 / log2(3) + 1 / log2(11)) / ideal / 2)
    assert scores["popularity"] == pytest.approx(
        {"ndcg_10": 1 / 2 / ideal / 2, "recall_10": 0.25, "coverage": 11 / 20}
    )
    assert scores["by_popularity"] == {
        "head": {"recall_10": 1.0, "popularity_recall_10": 1.0},
        "tail": {"recall_10": 0.5, "popularity_recall_10": 0.0},
    }
    assert ranking_scores(ranker, rows(others), rate, 4) == {}
