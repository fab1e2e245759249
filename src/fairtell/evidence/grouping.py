"""From an item's claims to its points: which claims make one, and which speak against it."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from fairtell.evidence import discretion, wording
from fairtell.evidence.points import FEW_REVIEWERS, Point
from fairtell.evidence.wording import Said
from fairtell.opinions.meaning import Phrase, bag_matrix, meanings, spelt_words
from fairtell.opinions.reviews import VERDICT
from fairtell.opinions.words import static_vectors, unit

MANY = 6  # reviewers that a loose group needs, with fewer against it
LOWEST, HAPPY = 0.2, 0.85  # of the rating scale: one star in five, and most of five
NAME_SHARE = 0.15  # of a point's reviewers, who call its feature by one name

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

    def of(self, rows: np.ndarray) -> "Vectors":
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


class Made(NamedTuple):
    """A point, and the reviewers on each side of it."""

    point: Point
    makers: set[str]
    opponents: set[str]

    def without(self, reviewer: str, subjects: set[str]) -> Point:
        """As it would be without one review, which describes `subjects`."""
        point = self.point
        if not subjects:
            return point
        support = point.support - (reviewer in self.makers)
        return point._replace(
            support=support,
            against=point.against - (reviewer in self.opponents),
            weight=point.weight * support / point.support,
            raised=point.raised - (point.names[0] in subjects),
        )


class ItemClaims:
    """One item's rows of `Corpus.stated`, by column."""

    def __init__(
        self, claims: dict[str, np.ndarray], vectors: Vectors, reviewers: int, shared: frozenset[str]
    ) -> None:
        self.claims, self.vectors = claims, vectors
        self.least = 1 if reviewers < FEW_REVIEWERS else 2
        self.by = claims["reviewer"]
        self.shows = discretion.judge_of_item(self.by, claims["quote"], shared)
        self.is_verdict = claims["kind"] == VERDICT
        self.raised = Counter(subject for _, subject in set(zip(self.by, claims["subject"], strict=True)))

    def points(self) -> list[Made]:
        groups = self._groups(~self.is_verdict)
        made = self._made(groups)
        if not any(one.point.polarity < 0 for one in made):  # the angry may say no more than that they are
            made += self._made(self._groups(self.is_verdict & (self.claims["side"] < 0)))
        distinct: dict[tuple[str, int], Made] = {}
        for one in sorted(made, key=lambda one: (-one.point.weight, -one.point.support, one.point.phrase)):
            distinct.setdefault((one.point.phrase, one.point.polarity), one)
        return list(distinct.values())

    def _groups(self, among: np.ndarray) -> list[np.ndarray]:
        apart = defaultdict(list)
        for row in np.flatnonzero(among):
            apart[self.claims["side"][row], self.claims["sensitive"][row]].append(row)
        alike = (
            rows[one] for rows in map(np.array, apart.values()) for one in grouped(self.vectors.point[rows])
        )
        found: list[np.ndarray] = []
        for rows in (part for group in alike for part in parted(group, self.vectors)):
            is_trait = self.claims["trait"][rows].mean() > 0.5  # citrus is one note, in the nose or the taste
            found += [rows] if is_trait or len(rows) == 1 else by_feature(rows, self.vectors)
        return found

    def _made(self, groups: list[np.ndarray]) -> list[Made]:
        claims, labels = self.claims, defaultdict(list)
        for label, rows in enumerate(groups):
            for row in rows:
                labels[self.by[row]].append((label, claims["opinion"][row], claims["quote"][row]))
        made = (
            self._point(rows, label, labels) for label, rows in enumerate(groups) if len(rows) >= self.least
        )
        return [one for one in made if one]

    def _point(
        self, rows: np.ndarray, label: int, labels: dict[str, list[tuple[int, str, str]]]
    ) -> Made | None:
        claims = self.claims
        side, matter = int(claims["side"][rows[0]]), claims["sensitive"][rows[0]]
        weights = dict(zip(self.by[rows], claims["weight"][rows].tolist(), strict=True))
        makers = set(weights)
        trusted = rows[~(claims["stars"][rows] < LOWEST) | (side <= 0)]
        if len(makers) < (discretion.WITNESSES if matter else self.least) or 2 * len(
            set(self.by[trusted])
        ) < len(makers):
            return None
        opponents = self._opponents(rows, side, matter, makers)
        is_quibble = side < 0 and len(opponents) >= len(makers) and claims["stars"][rows].mean() >= HAPPY
        is_clear = len(makers) >= max(MANY, len(opponents) + 1)
        if (matter and opponents) or is_quibble or (not is_clear and is_loose(self.vectors.point[rows])):
            return None
        points = self.vectors.point[trusted]
        said = []
        for row, central in zip(trusted, (points @ unit(points.sum(0))).tolist(), strict=True):
            one = Said._make([*(claims[name][row] for name in Said._fields[:-2]), central, False])
            others = (
                words for other, words, quote in labels[one.reviewer] if other != label and quote in one.quote
            )
            said.append(one._replace(mixed=any(words not in one.opinion for words in others)))
        said.sort(key=lambda one: -one.central)

        def shows(quote: str) -> bool:
            return discretion.sensitive(quote) in ("", matter) and self.shows(quote)

        if not (words := wording.worded(said, shows, self.shows)):
            return None
        usual = words.usual
        by_opinion = usual.trait or not usual.feature  # "citrus" tells beers apart, and "aroma" does not
        subject = usual.opinion if by_opinion else usual.feature
        named = Counter(
            name for _, name in sorted(set(zip(self.by[rows], claims["named"][rows], strict=True)))
        )
        common = (
            name for name, count in named.most_common() if count >= max(self.least, NAME_SHARE * len(makers))
        )
        point = Point(
            feature=usual.opinion if by_opinion else usual.mention,
            names=list(dict.fromkeys([subject, *(name for name in common if name and self.shows(name))])),
            polarity=side,
            support=len(makers),
            against=len(opponents),
            weight=round(sum(weights.values()), 2),
            raised=self.raised[subject],
            phrase=words.phrase,
            wordings=[(one.quote, [round(one.central, 3)]) for one in words.clauses],
            quotes=[one.cited for one in wording.quotes(said, shows)],
        )
        return Made(point, makers, opponents)

    def _opponents(self, rows: np.ndarray, side: int, matter: str, makers: set[str]) -> set[str]:
        claims = self.claims
        about = contrary(rows, self.vectors) & (self.is_verdict == self.is_verdict[rows[0]])
        opposed = about & (claims["side"] * side < 0) | at_other_end(rows, self.vectors)
        found = set(self.by[opposed]) - makers
        if matter:  # whoever denies it vetoes it, whatever else they say
            denies = claims["negated"] != (claims["negated"][rows].mean() > 0.5)
            same = claims["sensitive"] == matter
            if matter == "free":  # of the same thing
                same &= np.isin(claims["feature"], claims["feature"][rows])
            found |= set(self.by[same & (claims["side"] * side < 0)]) - makers
            found |= set(self.by[same & denies]) - (makers if side < 0 else set())
        return found
