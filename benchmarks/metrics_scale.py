"""Time every metric at growing sizes: `PYTHONPATH=src python benchmarks/metrics_scale.py`.

The rows are the hard case for the caches: 15 words each, and no sentence twice.
"""

import time

import numpy as np

from fairtell.data.sample.sentences import features as sample_features
from fairtell.data.sample.sentences import phrases
from fairtell.metrics import polarity, rating_scores, sentiment_scores, text_scores
from fairtell.metrics.intervals import bootstrap_intervals, rating_rows, text_rows

OPINIONS = [word for topic in phrases()["topics"].values() for word in topic["good"] + topic["bad"]]
WORDS = np.array(["the", "was", "not", "very", *OPINIONS, *(f"word{n}" for n in range(20_000))], dtype=object)
FEATURES = [feature.name for feature in sample_features()] + [f"word{n}" for n in range(8_000)]
rng = np.random.default_rng(0)


def sentences(rows: int) -> list[str]:
    zipf = 1 / np.arange(1, len(WORDS) + 1)
    return [" ".join(words) for words in rng.choice(WORDS, size=(rows, 15), p=zipf / zipf.sum())]


def measure(rows: int) -> tuple[float, float]:
    """Seconds for all the metrics, and for their bootstrap intervals."""
    text = sentences(rows), sentences(rows), rng.choice(FEATURES, rows).tolist()
    ratings = rng.integers(1, 6, rows), rng.uniform(1, 5, rows), 1, 5
    start = time.perf_counter()
    text_scores(*text)
    rating_scores(*ratings)
    sentiment_scores(text[1], ratings[1], 3)
    scored = time.perf_counter()
    bootstrap_intervals(text_rows(*text) | rating_rows(*ratings))
    return scored - start, time.perf_counter() - scored


if __name__ == "__main__":
    measure(100)  # loads the libraries and the lexicon
    for size in (25_000, 50_000, 100_000):
        metrics, intervals = measure(size)
        print(f"{size:>7,} rows: all metrics {metrics:.1f} s, intervals {intervals:.1f} s")
    training = sentences(500_000)
    started = time.perf_counter()
    polarity(training)
    print(f"500,000 rows: polarity {time.perf_counter() - started:.1f} s")
