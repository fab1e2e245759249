"""Q, the quality of a sentence: a black box that is only queried. And evening it out without a gradient."""

import os
import runpy
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from importlib import import_module
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from fairtell.errors import FairtellError
from fairtell.evidence.points import Evidence, Point
from fairtell.metrics.features import named_features

Measure = Callable[[list[str]], Any]

BUILT_IN = ("length", "coverage", "sum")
SENTENCES_PER_CALL = 512
CACHED_SENTENCES = 500_000
SPREAD_SENTENCES = 2048
ROUNDS = 20  # over several attributes, each of which unsettles the others a little
STEEPEST = 5.0  # per standard deviation of Q: a group that cannot reach the mean stops short of it
TILTS = np.append(0, np.geomspace(1e-3, 30, 400))  # in nats for each standard deviation of Q


class QualityError(FairtellError):
    """The user's measure failed."""


class Quality:
    """Sentences to numbers. The measure sees each distinct sentence once, in lists of a bounded size."""

    def __init__(self, name: str, feature_forms: Mapping[str, str]) -> None:
        self.name = name
        self.measure = _built_in(name, feature_forms) if name in BUILT_IN else _plugged_in(name)
        self.known: dict[str, float] = {}

    def __call__(self, sentences: Sequence[str]) -> np.ndarray:
        if len(self.known) > CACHED_SENTENCES:
            self.known.clear()
        new = [sentence for sentence in dict.fromkeys(sentences) if sentence not in self.known]
        for start in range(0, len(new), SENTENCES_PER_CALL):
            asked = new[start : start + SENTENCES_PER_CALL]
            self.known.update(zip(asked, self._ask(asked), strict=True))
        return np.array([self.known[sentence] for sentence in sentences], dtype=float)

    def spread(self, sentences: Sequence[str]) -> float:
        """Q's standard deviation on some of the sentences: the unit that lets one λ serve any Q."""
        return float(self(sentences[:: -(-len(sentences) // SPREAD_SENTENCES)]).std()) or 1.0

    def _ask(self, sentences: list[str]) -> list[float]:
        flag = f"--quality {self.name}"
        try:
            answer = self.measure(list(sentences))
            if hasattr(answer, "__next__"):
                answer = list(answer)
        except (Exception, SystemExit) as error:
            raise QualityError(
                f"{flag} raised {_described(error)}. It must take a list of sentences and return their scores"
            ) from error
        scores = None
        with suppress(TypeError, ValueError, OverflowError):
            scores = np.asarray(answer, dtype=float)
        if scores is None or scores.shape != (len(sentences),):
            raise QualityError(
                f"{flag} must return one number for each sentence of a list. "
                f"Given {len(sentences)}, it returned {' '.join(repr(answer).split()):.60}"
            )
        for sentence, score in zip(sentences, scores, strict=True):
            if not np.isfinite(score):
                raise QualityError(f"{flag} returned {score} for {sentence!r}. Make every score finite")
        return scores.tolist()


def _built_in(name: str, feature_forms: Mapping[str, str]) -> Measure:
    def length(sentences: list[str]) -> np.ndarray:
        return np.array([len(sentence.split()) for sentence in sentences])

    def coverage(sentences: list[str]) -> np.ndarray:
        features = named_features(sentences, feature_forms)
        return np.array([len(features[sentence]) for sentence in sentences])

    return {"length": length, "coverage": coverage, "sum": lambda text: length(text) + coverage(text)}[name]


def _plugged_in(name: str) -> Measure:
    source, _, path = name.rpartition(":")
    if not source or not path:
        raise QualityError(f"--quality must be {', '.join(BUILT_IN)} or module:function, not {name!r}")
    first, *rest = path.split(".")
    if os.getcwd() not in sys.path:  # as under `python -m`, but behind what is installed
        sys.path.append(os.getcwd())
    try:
        names = runpy.run_path(source) if source.endswith(".py") else vars(import_module(source))
    except (Exception, SystemExit) as error:
        raise QualityError(
            f"--quality {name}: loading {source} raised {_described(error)}. "
            "Name a module that imports from this folder or PYTHONPATH, or a .py file"
        ) from error
    measure = reduce(lambda found, part: getattr(found, part, None), rest, names.get(first))
    if not callable(measure):
        raise QualityError(f"--quality {name}: {source} has no function {path}")
    return measure


def _described(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split()):.200}"


def balanced_rows(quality: np.ndarray, groupings: Sequence[np.ndarray], seed: int) -> np.ndarray:
    """As many row numbers as there are rows, drawn so that every group's mean Q is the overall mean."""
    weights = balancing_weights(quality, groupings)
    rng = np.random.default_rng([seed, 6])
    # Systematic draws along rows sorted by group and Q repeat the weights almost without noise.
    order = np.lexsort((rng.random(len(quality)), quality, *groupings))
    edges = np.cumsum(weights[order])
    points = (np.arange(len(order)) + rng.random()) * edges[-1] / len(order)
    return np.sort(order[np.searchsorted(edges, points).clip(max=len(order) - 1)])


def balancing_weights(quality: np.ndarray, groupings: Sequence[np.ndarray]) -> np.ndarray:
    """Weights ∝ exp(θ·Q) in each group: the least change, by KL divergence, that moves its mean."""
    scores = (quality - quality.mean()) / (quality.std() or 1.0)
    log_weights = np.zeros(len(scores))
    for _ in range(ROUNDS if len(groupings) > 1 else 1):
        for groups in groupings:
            for group in np.unique(groups):
                rows = groups == group
                log_weights[rows] = _tilted(log_weights[rows], scores[rows])
    return np.exp(log_weights)


def _tilted(log_weights: np.ndarray, scores: np.ndarray) -> np.ndarray:
    def mean(slope: float) -> float:
        return float(softmax(log_weights + slope * scores) @ scores)

    if mean(-STEEPEST) >= 0:
        slope = -STEEPEST
    elif mean(STEEPEST) <= 0:
        slope = STEEPEST
    else:
        slope = brentq(mean, -STEEPEST, STEEPEST)
    return np.log(len(scores) * softmax(log_weights + slope * scores) + 1e-300)


def evened(
    evidence: Evidence, served: Sequence[Point], quality: Measure, before: Sequence[Point] = ()
) -> Evidence:
    """COFFEE on what is served: every value of an attribute gets wordings of the same expected quality.

    The served policy is finite, so nothing is sampled. Of the policies with a given expected quality, the
    nearest to the backbone's in KL divergence adds λ·Q to each wording's log-likelihood. Each value gets
    the least λ ≥ 0 that lifts it to the best served value, before or after fine-tuning, so no group is
    worse off.

    `served` holds the point of each of a sample of requests, and `before` the same before fine-tuning.
    """
    served, before = ([point for point in side if len(point.wordings) > 1] for side in (served, before))
    if not served:
        return evidence
    texts = sorted(
        {text for item in evidence.items for one in evidence.points(item) for text, _ in one.wordings}
    )
    values = quality(texts)
    of_text = dict(zip(texts, (values - values.mean()) / (values.std() or 1), strict=True))
    expected = _expected(served, of_text, TILTS)
    best = max(expected[0].max(), _expected(before or served, of_text, TILTS[:1]).max())
    reached = expected >= min(best, expected[-1].min()) - 1e-9
    tilts = TILTS[reached.argmax(0)]  # (slots,)

    def tilted(_: str, point: Point) -> Point:
        if len(point.wordings) < 2:
            return point
        moved = [(text, (own + tilts * of_text[text]).round(4).tolist()) for text, own in point.wordings]
        return point._replace(wordings=moved)

    return evidence.changed(tilted)


def _expected(points: Sequence[Point], of_text: Mapping[str, float], tilts: np.ndarray) -> np.ndarray:
    """(tilts, slots): the mean Q of the wordings that win."""
    shape = len(points), max(len(point.wordings) for point in points)
    scores, qualities = np.full((len(points[0].wordings[0][1]), *shape), -np.inf), np.zeros(shape)
    for row, point in enumerate(points):
        for place, (text, own) in enumerate(point.wordings):
            scores[:, row, place], qualities[row, place] = own, of_text[text]
    rows = np.arange(len(points))
    return np.array([qualities[rows, (scores + tilt * qualities).argmax(2)].mean(1) for tilt in tilts])
