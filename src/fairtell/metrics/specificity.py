"""Whether a sentence fits its own item's reviews better than another item's."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from scipy.sparse import csr_matrix

SMOOTHING = 20
DOUBT = 10  # pairs of reviews
OTHERS = 20  # other rows' items that each sentence is tried on
_WORD = re.compile(r"[^\W\d_]{3,}")


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


class WordCounts:
    """Which of some reviews hold each word."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.columns: dict[str, int] = {}
        rows = [
            np.array([self.columns.setdefault(w, len(self.columns)) for w in words_of(t)], np.int32)
            for t in texts
        ]
        held, ends = np.concatenate([np.zeros(0, np.int32), *rows]), np.cumsum([0, *map(len, rows)])
        self.holds = csr_matrix((np.ones(len(held), bool), held, ends), (len(rows), len(self.columns)))
        self.shares = (np.bincount(held, minlength=len(self.columns)) / max(len(rows), 1)).tolist()

    def fit_to(self, reviews: np.ndarray) -> Callable[..., float]:
        """Σ log((c/p + 20) / (n + 20)) over words, held by c of these n reviews and a share p of all."""
        counts = dict(
            zip(
                *(part.tolist() for part in np.unique(self.holds[reviews].indices, return_counts=True)),
                strict=True,
            )
        )

        def fit(words: Iterable[str], without: int = 0, own: Iterable[str] = ()) -> float:
            """Leaves out `without` reviews, which hold the words `own`."""
            total, size = 0.0, len(reviews) - without + SMOOTHING
            for word in sorted(words):
                if (column := self.columns.get(word)) is not None:
                    count = max(counts.get(column, 0) - without * (word in own), 0)
                    total += math.log((count / self.shares[column] + SMOOTHING) / size)
            return total

        return fit


def specificity(
    sentences: Sequence[str],
    items: Sequence[str],
    counts: WordCounts,
    of_item: Mapping[str, np.ndarray],
    own: Sequence[int],
) -> float | None:
    """In per cent; a tie counts half.

    `of_item` gives an item's rows in `counts`, and `own` the row of each sentence's own review, or -1. That
    review is no judge of it. The other row loses its own too, or one sentence for all would beat chance.
    """
    if len(set(items)) < 2:
        return None
    fits = {item: counts.fit_to(of_item.get(item, np.zeros(0, int))) for item in set(items)}
    held = [set(counts.holds[review].indices.tolist()) if review >= 0 else set() for review in own]

    def fit(words: set[str], row: int) -> float:
        in_own_review = {word for word in words if counts.columns.get(word) in held[row]}
        return fits[items[row]](words, int(own[row] >= 0), in_own_review)

    rng, wins = np.random.default_rng(0), []
    for row, words in enumerate(map(words_of, sentences)):
        home, others = fit(words, row), rng.integers(len(items), size=OTHERS)
        wins += [np.sign(home - fit(words, other)) for other in others if items[other] != items[row]]
    return float(50 + 50 * np.mean(wins)) if wins else None
