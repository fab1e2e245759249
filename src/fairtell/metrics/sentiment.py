"""Whether a sentence praises or criticises, and whether that agrees with the predicted rating."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fairtell.metrics.intervals import check_rows, finite

_TOKEN = re.compile(r"[\w'-]+|[,.;:!?]")
_NEGATIONS = frozenset({"no", "not", "never", "hardly", "barely", "nothing", "neither", "nor", "cannot"})
_CLAUSE_ENDS = frozenset({"but", "and", "though", "although", "yet", *",.;:!?"})
_NEGATION_REACH = 3  # words: "not at all good"
_NEGATED = -0.5  # as in TextBlob: "not good" is mildly bad, "not bad" mildly good


class _Entry(NamedTuple):
    polarity: float
    intensity: float
    is_adverb: bool


@cache
def _lexicon() -> dict[str, _Entry]:
    from textblob.en import sentiment

    return {word: _Entry(tags[None][0], tags[None][2], "RB" in tags) for word, tags in sentiment.items()}


# TextBlob's own scorer is several times slower, and reads "wasn't good" and "not the best" as praise.
@lru_cache(maxsize=1 << 17)
def _sentence_polarity(sentence: str) -> float:
    lexicon = _lexicon()
    opinions: list[float] = []
    negated_until, sign, adverb = -1, 1.0, None
    for at, word in enumerate(_TOKEN.findall(sentence.lower().replace("’", "'"))):
        entry = lexicon.get(word)
        if word in _NEGATIONS or word.endswith("n't"):
            negated_until, entry = at + _NEGATION_REACH, None
        elif word in _CLAUSE_ENDS or (word == "only" and negated_until == at - 1 + _NEGATION_REACH):
            negated_until, entry = -1, None
        elif entry and adverb:  # "very good" is one opinion, not two
            strength = adverb.intensity if sign > 0 else 1 / adverb.intensity
            opinions[-1] = sign * max(-1.0, min(1.0, entry.polarity * strength))
        elif entry:
            sign = _NEGATED if at <= negated_until else 1.0
            opinions.append(sign * entry.polarity)
        adverb = entry if entry and entry.is_adverb else None
    return sum(opinions) / len(opinions) if opinions else 0.0


def polarity(sentences: Iterable[str]) -> np.ndarray:
    """From -1 (critical) to 1 (praising) for each English sentence; 0 where it has no opinion word."""
    return np.array([_sentence_polarity(sentence) for sentence in sentences], dtype=np.float64)


def sentiment_scores(
    generated: Sequence[str], predicted_ratings: ArrayLike, threshold: float
) -> dict[str, float]:
    """Do ratings below `threshold` get critical sentences, and no others? Undefined keys are left out."""
    from scipy.stats import spearmanr

    ratings = finite(predicted_ratings, "the predicted ratings")
    check_rows(generated=generated, predicted_ratings=ratings)
    tone = polarity(generated)
    critical, low = tone < 0, ratings < threshold
    scores = {}
    if low.any():
        scores["critical_when_low"] = float(critical[low].mean())
        if not low.all():
            # Balanced, so that praising everything scores 0.5 however rare low ratings are.
            scores["sentiment_agreement"] = float(critical[low].mean() + 1 - critical[~low].mean()) / 2
    if np.ptp(tone) > 0 and np.ptp(ratings) > 0:
        scores["sentiment_correlation"] = float(spearmanr(tone, ratings).statistic)
    return scores
