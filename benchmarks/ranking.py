"""The ranker beside popularity and tuned EASE, and its speed on a large made-up log.

python benchmarks/ranking.py ratebeer.csv hotels.csv steam.csv
python benchmarks/ranking.py --scale
"""

import argparse
import json
import resource
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fairtell.config import make_config
from fairtell.evaluation.ranking import LONG_TAILS, K, list_scores, ranking_scores, relevant_items
from fairtell.ranking import Ranker, fit_ranker
from fairtell.ranking.signals import Signals
from fairtell.reading import read_reviews

EASE_RIDGES = (5, 10, 20, 50, 100, 200, 500, 1000, 5000)


def take(rows, positions):
    return {name: column[positions] for name, column in rows.items()}


def bias_rater(signals):
    """Ridge biases: the mean, the user's bias and the item's."""
    return lambda users, items: signals.user_level[users] + signals.quality[items]


def ease_scores(seen, ridge, held_out, positive_from):
    """Plain, dense EASE, with ties going to the more popular item."""
    gram = (seen.T @ seen).toarray().astype(float)
    inverse = np.linalg.inv(gram + ridge * np.eye(len(gram)))
    scores = seen[:-1] @ (-inverse / inverse.diagonal()) + 1e-12 * gram.diagonal()
    scores[seen[:-1].nonzero()] = -np.inf
    best = np.argpartition(-scores, K, axis=1)[:, :K]
    best = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1), axis=1), 1)
    return list_scores(best, relevant_items(seen, held_out, positive_from)[:-1])


def visitor_scores(ranker, train, held_out, positive_from, most=None, folds=10):
    """Each user as a visitor, with their history or `most` random items of it.

    With `most`, the matrices are made without that user, or the rest of their history would show through.
    """
    seen, rng = ranker.signals.seen, np.random.default_rng(0)
    relevant = relevant_items(seen, held_out, positive_from)[:-1]
    lists = np.full((ranker.users, K), -1)
    for users in np.array_split(rng.permutation(ranker.users), folds):
        others = take(train, ~np.isin(train["user"], users))
        own = replace(ranker, signals=Signals.fit(others, ranker.users, ranker.items)) if most else ranker
        histories = [rng.permutation(seen[user].indices)[:most] for user in users]
        people = own.people([-1] * len(users), histories)
        lists[users] = own.top(people, K, bias_rater(own.signals), seen[users].toarray() == 0)[0]
    return list_scores(lists, relevant)


def one_split(rows, users, items, seed):
    """Both methods choose their settings on rows held out of the 80%, and are then fitted to all of it."""
    order = np.random.default_rng(seed).permutation(len(rows["user"]))
    seven, eight = len(order) * 7 // 10, len(order) * 8 // 10
    train, valid, both, test = (
        take(rows, part) for part in (order[:seven], order[seven:eight], order[:eight], order[eight:])
    )
    median = np.median(both["rating"])

    inner, started = Signals.fit(train, users, items), time.process_time()
    ranker = fit_ranker(both, valid, users, items, bias_rater(inner), seed)  # this rater has not seen `valid`
    seconds = time.process_time() - started
    ridge = max(EASE_RIDGES, key=lambda ridge: ease_scores(inner.seen, ridge, valid, median)["ndcg_10"])

    ours = ranking_scores(ranker, test, bias_rater(ranker.signals), median)
    methods = {
        "popularity": ours["popularity"],
        "EASE": ease_scores(ranker.signals.seen, ridge, test, median),
        "a visitor with the history": visitor_scores(ranker, both, test, median),
        "a visitor with three items": visitor_scores(ranker, both, test, median, 3),
        **{f"ranker, long_tail {dial:g}": at for dial, at in zip(LONG_TAILS, ours["long_tail"], strict=True)},
    }
    rival = f"EASE {methods['EASE']['ndcg_10']:.4f} at λ = {ridge}"
    print(f"  seed {seed}: ranker {ours['ndcg_10']:.4f} in {seconds:.1f} s of CPU, {rival}", flush=True)
    return pd.DataFrame(methods).T[["ndcg_10", "recall_10", "coverage"]]


def accuracy(path, seeds):
    log = read_reviews(path, make_config()).rows
    rows = {name: pd.factorize(log[name])[0] for name in ("user", "item")} | {
        "rating": log["rating"].to_numpy()
    }
    print(path)
    tables = [one_split(rows, rows["user"].max() + 1, rows["item"].max() + 1, seed) for seed in range(seeds)]
    print((sum(tables) / seeds).round(4).to_markdown(), "\n", flush=True)


def made_up_log(users, items, reviews):
    """Long-tailed users and items. Half of a user's choices fall in one of 200 niches."""
    rng = np.random.default_rng(0)
    user, item = (
        (rng.random(reviews) ** power * count).astype(int) for power, count in ((2, users), (3, items))
    )
    item = np.where(rng.random(reviews) < 0.5, item - item % 200 + user % 200, item)
    rating = np.clip(np.round(3.5 + rng.normal(0, 0.5, items)[item] + rng.normal(0, 1, reviews)), 1, 5)
    return {"user": user, "item": item, "rating": rating}


def scale(users=100_000, items=100_000, reviews=1_000_000):
    rows = made_up_log(users, items, reviews)
    train, valid = take(rows, slice(2000, None)), take(rows, slice(2000))
    rate = bias_rater(Signals.fit(train, users, items))

    def timed(name, job, repeats=1):
        started = time.process_time()
        results = [job(turn) for turn in range(repeats)]
        print(f"{name}: {(time.process_time() - started) / repeats:.4f} s of CPU", flush=True)
        return results[-1]

    fitted = timed("fit", lambda _: fit_ranker(train, valid, users, items, rate, seed=0))
    text = json.dumps(fitted.to_json())
    ranker = timed(f"load {len(text) / 1e6:.0f} MB", lambda _: Ranker.from_json(json.loads(text)))
    timed("top ten", lambda turn: ranker.top(ranker.people([turn * 499]), K, rate), repeats=200)
    timed("evaluation", lambda _: ranking_scores(ranker, valid, rate, 4))
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", type=Path, nargs="*", help="review files")
    parser.add_argument("--seeds", type=int, default=3, help="random splits per corpus")
    parser.add_argument("--scale", action="store_true", help="time 100,000 items and a million reviews")
    arguments = parser.parse_args()
    for path in arguments.corpora:
        accuracy(path, arguments.seeds)
    if arguments.scale:
        scale()


if __name__ == "__main__":
    main()
