"""COFFEE on what is served: every value of an attribute gets wordings of the same expected quality.

The served policy is finite, so nothing is sampled. Of the policies with a given expected quality, the nearest
to the backbone's in KL divergence adds λ·Q to each wording's log-likelihood. Each value gets the least λ ≥ 0
that lifts it to the best served value, before or after fine-tuning, so no group is worse off.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from fairtell.evidence.points import Evidence, Point

TILTS = np.append(0, np.geomspace(1e-3, 30, 400))  # in nats for each standard deviation of Q

Quality = Callable[[list[str]], np.ndarray]


def evened(
    evidence: Evidence, served: Sequence[Point], quality: Quality, before: Sequence[Point] = ()
) -> Evidence:
    """`served` holds the point of each of a sample of requests, and `before` the same before fine-tuning."""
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
