"""Which claims of an item make one point, and which speak against it."""

import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from fairtell.opinions.meaning import Phrase, bag_matrix, meanings, spelt_words
from fairtell.opinions.vectors import static_vectors, unit

# Chosen on the tuning half of benchmarks/main_points.json. All but the first line are cosines.
BY_TOPIC, BY_WORDS = 0.2, 0.3  # shares of likeness. The words themselves keep unseen things apart
ALIKE = 0.38  # between a group's claims, on the mean
REPEATS = 0.62  # between two groups' centres
LOOSE = 0.55  # the same as ALIKE. Most misreadings are in groups below it
BELONGS = 0.55  # between a claim and the centre of the rest of its group
SAME_TOPIC, OPPOSES = 0.65, 0.4  # between a group and a claim against it: their topics; and once it is denied
RELATED = 0.25  # between two features that one point may be about
CONTEXT = 0.5  # the weight of a clause's other words
MOST_LINKED = 1_500  # claims that found an item's groups on one side. The rest join them
CLEARLY_NEARER = 0.05  # to the rarer end of a scale, for a claim that names neither

# The vectors put "runs small" beside "runs large", and both are complaints, so the side cannot part them.
_SCALES = (
    ("small tiny cramped tight snug narrow", "large big huge oversized loose baggy roomy spacious wide"),
    ("short", "long"),
    ("thin", "thick"),
    ("low", "high"),
    ("cold chilly cool freezing", "hot warm"),
    ("soft", "hard firm"),
    ("weak light mild faint subtle", "strong heavy intense"),
    ("slow", "fast quick"),
    ("easy", "difficult challenging"),
    ("cheap inexpensive", "expensive pricey overpriced"),
)
_ENDS = {
    form: sign * scale
    for scale, ends in enumerate(_SCALES, 1)
    for sign, words in zip((-1, 1), ends, strict=True)
    for word in words.split()
    for form in (word, f"{word}r", f"{word}er", f"{word}{word[-1]}er")
}


class Vectors(NamedTuple):
    """(claims, D) each, of unit length, but for `end`."""

    point: np.ndarray
    topic: np.ndarray
    said: np.ndarray  # the meaning alone
    denied: np.ndarray  # and that of its denial
    feature: np.ndarray  # of the bare feature; zero where none is named
    end: np.ndarray  # (claims,) the number of its scale, negative at the low end

    def of(self, rows: slice) -> "Vectors":
        return Vectors(*(part[rows] for part in self))


def vectors_of(phrases: Sequence[Phrase], rarity: Mapping[str, float]) -> Vectors:
    """`rarity` weights each word by how few of the corpus's claims use it."""
    said, topic = meanings(phrases)
    denied = meanings([Phrase(*one[:2], not one.negated, -one.polarity) for one in phrases]).point
    matrix, words = bag_matrix(phrases)
    weights = np.array([rarity.get(word, 0.0) for word in words], np.float32)
    bags = matrix @ (static_vectors(words) * weights[:, None])
    spelt = unit(bags[0::3] + bags[1::3] + CONTEXT * bags[2::3])
    shares = (1 - BY_TOPIC - BY_WORDS, said), (BY_TOPIC, topic), (BY_WORDS, spelt)
    ends = np.array([scale_end(one.opinion) * (-1 if one.negated else 1) for one in phrases], np.int64)
    names, named = np.unique([one.mention for one in phrases], return_inverse=True)
    features = meanings([Phrase(name) for name in names.tolist()]).point * (names != "")[:, None]
    points = np.hstack([share**0.5 * part for share, part in shares])
    return Vectors(points, topic, said, denied, features[named], ends)


@lru_cache(1 << 16)
def scale_end(opinion: str) -> int:
    """Any other opinion is a scale of its own, whose low end is its denial: "sweet", "not too sweet"."""
    words = [word for word in spelt_words(opinion) if word not in ("too", "enough")]
    own = len(_SCALES) + 1 + zlib.crc32(" ".join(words).encode(errors="replace"))
    return next((_ENDS[word] for word in reversed(words) if word in _ENDS), own)


def grouped(points: np.ndarray) -> list[np.ndarray]:
    """The rows of each group, the most central first. Average linkage finds them, and repeats are merged."""
    if len(points) == 1:
        return [np.zeros(1, int)]
    some = points[:: -(-len(points) // MOST_LINKED)]
    apart = squareform((1 - some @ some.T).clip(0), checks=False)
    labels = fcluster(linkage(apart, "average"), 1 - ALIKE, "distance") - 1
    sums = np.zeros((labels.max() + 1, points.shape[1]), np.float32)
    np.add.at(sums, labels, some)
    order = np.argsort(-np.bincount(labels), kind="stable")
    centres, kept = unit(sums), [order[0]]
    for group in order[1:]:
        likeness = centres[kept] @ centres[group]
        if likeness.max() >= REPEATS:
            sums[kept[likeness.argmax()]] += sums[group]
        else:
            kept.append(group)
    labels = (points @ unit(sums[kept]).T).argmax(1)
    found = []
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        while len(rows) > 1:  # without itself, as any two claims are near the centre of the two
            central = (points[rows] * unit(points[rows].sum(0) - points[rows])).sum(1)
            order = np.argsort(-central, kind="stable")
            strays = min((central < BELONGS).sum(), -(-len(rows) // 4))
            found += list(rows[order[len(rows) - strays :], None])
            rows = rows[order[: len(rows) - strays]]
            if not strays:
                break
        found.append(rows)
    return found


def parted(rows: np.ndarray, vectors: Vectors) -> Iterator[np.ndarray]:
    """A group, or its parts if it holds both ends of a scale."""
    ends = vectors.end[rows]
    usual = next((end for end, _ in Counter(ends.tolist()).most_common() if -end in ends), None)
    if usual is None:
        yield rows
        return
    points = vectors.point[rows]
    nearer = points @ (unit(points[ends == -usual].sum(0)) - unit(points[ends == usual].sum(0)))
    other = (ends == -usual) | ((ends != usual) & (nearer >= CLEARLY_NEARER))
    yield from parted(rows[~other], vectors)
    yield from parted(rows[other], vectors)


def by_feature(rows: np.ndarray, vectors: Vectors) -> Iterator[np.ndarray]:
    """A group, or its parts if one opinion has joined unrelated features: a small pool and small rooms."""
    features = vectors.feature[rows]
    is_named = features.any(1)
    other = is_named & (features @ features[(features @ features.sum(0)).argmax()] < RELATED)
    if not other.any() or 2 * is_named.sum() <= len(rows):
        yield rows
        return
    yield rows[~other]
    yield from by_feature(rows[other], vectors)


def is_loose(points: np.ndarray) -> bool:
    """Whether a group's claims are, on the mean, little more alike than it takes to be grouped."""
    count = len(points)
    return count > 1 and (np.square(points.sum(0)).sum() - count) / (count * (count - 1)) < LOOSE


def at_other_end(group: np.ndarray, vectors: Vectors) -> np.ndarray:
    """Mask of the claims that speak against the `group` from its own side: "too long" against "too short"."""
    ((usual, count),) = Counter(vectors.end[group].tolist()).most_common(1)
    near = vectors.point @ unit(vectors.point[group].sum(0)) >= REPEATS
    return (vectors.end == -usual) & near & (2 * count >= len(group))


def contrary(group: np.ndarray, vectors: Vectors) -> np.ndarray:
    """Mask of the claims that, on the other side, would speak against the `group`."""
    topic, said, denied = (unit(part[group].sum(0)) for part in vectors[1:4])
    opposite = np.maximum(vectors.denied @ said, vectors.said @ denied)
    return (vectors.topic @ topic >= SAME_TOPIC) & (opposite >= OPPOSES)
