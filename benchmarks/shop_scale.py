"""The time of each kind of request, with reasons, in a made-up shop of 100,000 items and a million reviews.

    python benchmarks/shop_scale.py RUN

The items take their points and sayings from those of a trained run, in turn, and its rater rates them.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
from ranking import made_up_log

from fairtell import Explainer
from fairtell.ranking import Ranker
from fairtell.ranking.ranker import Names
from fairtell.ranking.shop import Shop
from fairtell.ranking.signals import Signals
from fairtell.serving.answers import Answerer
from fairtell.serving.http.service import Service


def repeated(sayings, items, reviews):
    """Whole copies of the run's sayings, as many as `reviews` would give."""
    copies = -(-reviews // len(sayings.item))
    rows, voices = (np.repeat(np.arange(len(one)), copies) for one in (sayings.voice, sayings.item))
    ends = sayings.quote_sizes.cumsum()
    quotes = (
        sayings.quotes[end - size : end].tobytes() * copies
        for end, size in zip(ends, sayings.quote_sizes, strict=True)
    )
    return replace(
        sayings,
        items=items,
        uses=sayings.uses * copies,
        voice=(sayings.voice[:, None] + len(sayings.item) * np.arange(copies, dtype=np.int32)).ravel(),
        alone=sayings.alone[rows],
        quote_sizes=sayings.quote_sizes[rows],
        quotes=np.frombuffer(b"".join(quotes), np.uint8),
        item=(np.arange(len(voices)) * len(items) // len(voices)).astype(np.int32),
        rating=np.tile(sayings.rating, copies),
        time=np.tile(sayings.time, copies),
    )


def large_shop(model, size, reviews):
    items, users = ([f"{kind}{number}" for number in range(size)] for kind in ("item", "user"))
    evidence, sources = model.evidence, list(model.evidence.items)
    source, place = (
        dict(zip(items, np.resize(sources, size), strict=True)),
        {one: at for at, one in enumerate(sources)},
    )
    praised = {
        feature: {item: value for one, value in own.items() for item in items[place[one] :: len(sources)]}
        for feature, own in evidence.praised.items()
    }
    evidence = replace(
        evidence,
        items={item: evidence.items[source[item]] for item in items},
        reviewers=dict.fromkeys(items, reviews // size),
        praised=praised,
    )
    signals, sayings = (
        Signals.fit(made_up_log(size, size, reviews), size, size),
        repeated(model.sayings(), items, reviews),
    )
    columns = {
        "item": items,
        "name": [f"Name {number % 977} of line {number % 31}" for number in range(size)],
        "brand": [f"b{number % 20}" for number in range(size)],
        "price": [str(number % 300) for number in range(size)],
    }
    ranker = Ranker(signals, model.ranker.settings, Names(users, items))
    return replace(
        model, evidence=evidence, ranker=ranker, sayings=lambda: sayings, shop=Shop(columns, [("", "bar")])
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("run", help="a run or a bundle of hotel reviews")
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=20)
    arguments = parser.parse_args()
    model = Explainer.load(arguments.run)._answerer.model
    answerer = Answerer(large_shop(model, arguments.items, 10 * arguments.items), 8)
    answerer.warm_up()
    shop, service, rng = Explainer(answerer), Service(answerer), np.random.default_rng(0)
    wishes = [
        "quiet, near the beach",
        "clean rooms and friendly staff",
        "good",
        "good water pressure in the shower",
    ]
    where = {"brand": ["b1", "b2"], "price": {"max": 150}}

    def some(kind, count=1):
        return [f"{kind}{int(arguments.items * draw**3)}" for draw in rng.random(count)]

    requests = {
        "a user": lambda _: shop.recommend(*some("user")),
        "a visitor": lambda _: shop.recommend(history=some("item", 5)),
        "a filter": lambda _: shop.recommend(*some("user"), where=where),
        "a feature": lambda _: shop.recommend(*some("user"), feature="location"),
        "a wish": lambda turn: shop.recommend(query=wishes[turn % 4]),
        "a visitor, a wish and a filter": lambda turn: shop.recommend(
            history=some("item", 5), query=wishes[turn % 4], where=where
        ),
        "similar items": lambda _: shop.similar(*some("item")),
        "pros and cons": lambda _: shop.describe(*some("item")),
        "a search of names": lambda turn: service.search({"kind": "item", "q": f"name {turn}", "k": 10}),
    }
    for name, request in requests.items():
        times = []
        for turn in range(arguments.repeats):
            started = time.process_time()
            assert request(turn)
            times.append(1000 * (time.process_time() - started))
        print(f"{name}: median {np.median(times):.0f} ms of CPU, slowest {max(times):.0f}", flush=True)


if __name__ == "__main__":
    main()
