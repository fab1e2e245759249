import json
from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairtell.evaluation.ranking import ranking_scores
from fairtell.ranking import Ranker, fit_ranker, served_ranker
from fairtell.ranking.ranker import SHORTLIST, People
from fairtell.ranking.signals import Signals, cosine_neighbours, ease_neighbours


def rows(triples):
    return dict(zip(("user", "item", "rating"), np.array(triples).reshape(-1, 3).T, strict=True))


def flat(users, items):
    return np.full(len(items), 3.0)


def top(ranker, user, k, rate, items=None, exclude=(), long_tail=0, history=()):
    people, everything = ranker.people([user], [history]), np.arange(ranker.items)
    allowed = people.histories.toarray() == 0 if items is None else np.isin(everything, items)[None]
    ids, scores = ranker.top(people, k, rate, allowed & ~np.isin(everything, exclude), long_tail)
    return ids[ids >= 0], scores[ids >= 0]


@pytest.fixture(scope="module")
def small():
    pairs = np.argwhere(np.random.default_rng(0).random((9, 6)) < 0.5)
    return Signals.fit(rows([(user, item, 3) for user, item in pairs]), 9, 6)


def test_ease_is_a_ridge_regression_of_each_item_on_the_others(small):
    seen, weights = small.seen.toarray(), ease_neighbours(small.seen).toarray()
    for item in range(6):
        others = np.delete(seen, item, axis=1)
        ridge = 2 * seen.sum(axis=0).mean() * np.eye(5)
        solved = np.linalg.solve(others.T @ others + ridge, others.T @ seen[:, item])
        assert weights[:, item] == pytest.approx(np.insert(solved, item, 0), abs=1e-5)


def test_neighbours_are_the_closest_by_cosine(small, monkeypatch):
    monkeypatch.setattr("fairtell.ranking.signals._PER_ITEM", 2)
    monkeypatch.setattr("fairtell.ranking.signals._CELLS_AT_ONCE", 24)
    fans = [set(np.flatnonzero(column)) for column in small.seen.toarray().T]
    for mine, row in zip(fans, cosine_neighbours(small.seen).toarray(), strict=True):
        squares = sorted(
            len(mine & other) ** 2 / len(mine) / len(other) for other in fans if other is not mine
        )
        assert sorted(row) == pytest.approx([0] * 4 + squares[-2:])


def test_walks_add_up_the_paths(small):
    seen, step = small.seen.toarray(), np.zeros((6, 6))
    for user, start, end in product(range(9), range(6), range(6)):
        if start != end and seen[user, start] and seen[user, end]:
            step[start, end] += 1 / seen[:, start].sum() / seen[user].sum()
    for length, found in enumerate(small._walks(small.seen), 1):
        assert found == pytest.approx(seen @ np.linalg.matrix_power(step, length), abs=1e-5)


def test_users_get_unseen_well_rated_items_of_their_niche(ranker, niches, rate):
    lists = ranker.lists(np.arange(40), 5, rate)[0]
    assert (lists % 5 == np.arange(40)[:, None] % 5).mean() > 0.95 and (lists % 4 == 3).mean() < 0.02
    for user, listed in enumerate(lists):
        ids, scores = top(ranker, user, 5, rate)
        assert ids.tolist() == listed.tolist() and (np.diff(scores) <= 0).all()
        assert not set(ids) & set(niches[0]["item"][niches[0]["user"] == user])
    scores = ranking_scores(ranker, niches[2], rate, 4)
    assert scores["ndcg_10"] > 2 * scores["popularity"]["ndcg_10"]
    assert scores["long_tail"][-1]["coverage"] > scores["coverage"] >= 1 / 3


def test_items_and_exclude(ranker, rate):
    best, own = top(ranker, 0, 6, rate)[0].tolist(), ranker.signals.seen[0].indices[0]
    assert top(ranker, 0, 4, rate, exclude=best[:2])[0].tolist() == best[2:]
    ids, scores = top(ranker, 0, 9, rate, items=[1, own, own, best[0], 2], exclude=[2])
    assert sorted(ids) == sorted([1, own, best[0]])
    assert scores == pytest.approx(ranker.scores(ranker.people([0]), ids, rate)[0], abs=1e-5)
    assert not len(top(ranker, 0, 3, None, items=[])[0])
    assert len(top(ranker, 0, 999, rate)[0]) == ranker.items - len(ranker.signals.seen[0].indices)


def test_scores_are_about_standard(ranker, rate):
    scores = ranker.scores(ranker.people([0]), np.arange(ranker.items), rate)
    assert abs(scores.mean()) < 0.5 and 0.7 < scores.std() < 1.4


def test_only_a_shortlist_is_rated_and_it_counts(ranker, rate):
    best, asked = top(ranker, 0, 1, rate)[0][0], []

    def spoiled(users, items):
        asked.append(len(items))
        return np.where(items == best, 1.0, rate(users, items))

    assert best not in top(ranker, 0, 5, spoiled)[0] and asked == [SHORTLIST]


def test_an_unknown_user_gets_well_liked_popular_items(ranker, rate):
    ids, counts = top(ranker, ranker.users, 10, rate)[0], ranker.signals.counts
    assert counts[ids].tolist() == sorted(counts[np.arange(ranker.items) % 4 != 3], reverse=True)[:10]
    assert (ids % 4 != 3).all()


def test_ties_do_not_follow_the_catalog():
    tied = fit_ranker(rows([(n, n, 3) for n in range(300)]), rows([]), 300, 300, flat, seed=0)
    lists = tied.lists(np.arange(300), 10, flat)[0]
    assert len(np.unique(lists)) > 280 and abs(lists.mean() - 150) < 10
    assert top(tied, 7, 10, flat)[0].tolist() == lists[7].tolist()


def test_a_stored_ranker_answers_alike(ranker, rate):
    stored = json.loads(json.dumps(ranker.to_json()))
    assert np.array_equal(top(Ranker.from_json(stored), 3, 20, rate), top(ranker, 3, 20, rate))
    with pytest.raises(ValueError, match="cannot be read"):
        Ranker.from_json({**stored, "arrays": stored["arrays"][:4000]})
    with pytest.raises(ValueError, match="names do not fit"):
        Ranker.from_json({**stored, "users": ["ann"], "items": ["hut"]})


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4), st.integers(1, 5)), min_size=1, max_size=14))
def test_any_tiny_log_can_be_ranked(triples):
    tiny = fit_ranker(rows(triples), rows([(4, 5, 3)]), 4, 5, flat, seed=0)
    for user in range(5):
        ids, scores = top(tiny, user, 10, flat)
        assert set(ids) == set(range(5)) - {item for who, item, _ in triples if who == user}
        assert np.isfinite(scores).all()


def test_the_served_ranker_has_the_weights_of_all_reviews_and_their_latest_ratings(niches, rate):
    log = pd.DataFrame(niches[0])
    catalog = SimpleNamespace(users=[*map(str, range(240))], items=list(range(160)))
    half = fit_ranker(log[::2].to_dict("list"), niches[1], 240, 160, rate, seed=0)
    log["user"] = log["user"].astype(str)
    rewritten = pd.concat([log.assign(rating=1.0), log])
    served = served_ranker(half, rewritten, catalog, seed=0)
    biases = Signals.fit(niches[0], 240, 160)
    whole = served_ranker(None, log, catalog, seed=0)
    assert served.signals.quality == pytest.approx(biases.quality, abs=1e-6)
    assert (
        served.settings["weights"]["cosine_strong"]
        == whole.settings["weights"]["cosine_strong"]
        != half.settings["weights"]["cosine_strong"]
    )
    half.settings["served_weights"] = stored = dict.fromkeys(half.settings["weights"], 0.5)
    assert served_ranker(Ranker.from_json(half.to_json()), log, catalog, seed=0).settings["weights"] == stored


def test_a_visitor_gets_the_niche_of_their_items(ranker, rate):
    for niche in range(5):
        own = [niche, niche + 5, niche + 10]
        ids = top(ranker, -1, 5, rate, history=own)[0]
        assert (ids % 5 == niche).all() and not set(ids) & set(own)


@pytest.mark.parametrize("is_large", [False, True])
def test_taking_a_named_item_out_of_the_history_lowers_the_score(ranker, rate, monkeypatch, is_large):
    monkeypatch.setattr("fairtell.ranking.ranker._CELLS_AT_ONCE", 7 * ranker.items)
    if is_large:
        monkeypatch.setattr("fairtell.ranking.ranker.RESCORED_ITEMS", 0)
    people, lowered = ranker.people([*range(20), -1]), []
    ids, scores = ranker.top(people, 5, rate)
    named = ranker.because(people, np.arange(21).repeat(5), ids.ravel())
    for at, own in enumerate(named):
        for source in own:
            history = people.histories[at // 5].copy()
            assert history[0, source] == 1
            history[0, source] = 0
            history.eliminate_zeros()
            without = People(people.users[[at // 5]], history)
            lowered.append(ranker.scores(without, ids.ravel()[[at]], rate)[0, 0] < scores.flat[at])
    assert len(lowered) > 100 and np.mean(lowered) >= (0.8 if is_large else 1) and named[-5:] == [[]] * 5
