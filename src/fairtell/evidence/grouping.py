"""From an item's claims to its points: which claims make one, and which speak against it."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from fairtell.evidence import assurances, discretion, wording
from fairtell.evidence.points import FEW_REVIEWERS, Point
from fairtell.evidence.wording import Said
from fairtell.opinions.meaning import Phrase, bag_matrix, meanings, spelt_words
from fairtell.opinions.reviews import VERDICT
from fairtell.opinions.words import sentiment, static_vectors, unit

MANY = 6  # reviewers that a loose group needs, with fewer against it
LOWEST, HAPPY = 0.2, 0.85  # of the rating scale: one star in five, and most of five
GLOOM, HARSH = 0.1, -0.2  # that bear out a lone complaint: of the rating scale, and of `sentiment`
NAME_SHARE = 0.15  # of a point's reviewers, who call its feature by one name

# Chosen on the tuning half of benchmarks/main_points.json. All but the first line are cosines.
BY_TOPIC, BY_WORDS = 0.2, 0.3  # shares of likeness. The words themselves keep unseen things apart
ALIKE = 0.38  # between a group's claims, on the mean
REPEATS = 0.62  # between two groups' centres
LOOSE = 0.55  # the same as ALIKE. Most misreadings are in groups below it
BELONGS = 0.55  # between a claim and the centre of the rest of its group
SAME_TOPIC, OPPOSES = 0.65, 0.4  # between a group and a claim against it: their topics; and once it is denied
SAME_FEATURE = 0.65  # between two names for one feature: staff and service, but not bed and pillows
IMPLIED = 0.35  # between the topics of a feature and of a claim that need not name it: taste, and "delicious"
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
    feature: np.ndarray  # the bare feature's meaning
    question: np.ndarray  # and its topic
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
    bare = meanings([Phrase(name) for name in names.tolist()])
    points = np.hstack([share**0.5 * part for share, part in shares])
    return Vectors(points, topic, said, denied, bare.point[named], bare.topic[named], ends)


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


def is_loose(points: np.ndarray) -> bool:
    """Whether a group's claims are, on the mean, little more alike than it takes to be grouped."""
    count = len(points)
    return count > 1 and (np.square(points.sum(0)).sum() - count) / (count * (count - 1)) < LOOSE


def at_other_end(group: np.ndarray, vectors: Vectors) -> np.ndarray:
    """Mask of the claims that speak against the `group` from its own side: "too long" against "too short"."""
    ((usual, count),) = Counter(vectors.end[group].tolist()).most_common(1)
    found = (vectors.end == -usual) & (2 * count >= len(group))
    found[found] = vectors.point[found] @ unit(vectors.point[group].sum(0)) >= REPEATS
    return found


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
        self.shows = discretion.judge_of_item(self.by, claims["quote"], claims["mention"], shared)
        self.is_verdict = claims["kind"] == VERDICT
        self.raised = Counter(subject for _, subject in set(zip(self.by, claims["subject"], strict=True)))

    def points(self) -> list[Made]:
        made = self._made(~self.is_verdict)
        if not any(one.point.polarity < 0 for one in made):  # the angry may say no more than that they are
            made += self._made(self.is_verdict & (self.claims["side"] < 0))
        distinct: dict[tuple[str, int], Made] = {}
        for one in sorted(made, key=lambda one: (-one.point.weight, -one.point.support, one.point.phrase)):
            distinct.setdefault((one.point.phrase, one.point.polarity), one)
        return list(distinct.values())

    def _groups(self, among: np.ndarray) -> Iterator[np.ndarray]:
        apart = defaultdict(list)
        for row in np.flatnonzero(among):
            apart[tuple(self.claims[name][row] for name in ("side", "sensitive", "warning"))].append(row)
        for alike in map(np.array, apart.values()):
            for group in grouped(self.vectors.point[alike]):
                yield from parted(alike[group], self.vectors)

    def _made(self, among: np.ndarray) -> list[Made]:
        groups, made = list(self._groups(among)), []
        mixed = self._mixed(groups)
        while groups:
            rows = groups.pop()
            matter, makers = self.claims["sensitive"][rows[0]], set(self.by[rows])
            if len(makers) < (assurances.WITNESSES if matter else self.least):
                continue
            if len(makers) == 1 and not any(map(self._needs_no_witness, rows)):
                continue
            row_of, shows = self._said(rows, mixed), partial(self._shows_quote, matter)
            if not (words := wording.worded(list(row_of), shows, self.shows)):
                continue
            if (others := self._neighbours(rows, row_of[words.usual])).any():
                groups += rows[~others], rows[others]
                continue
            opponents = self._opponents(rows, makers)
            if self._holds(rows, len(makers), len(opponents)):
                point = self._point(rows, words, wording.quotes(list(row_of), shows), len(opponents))
                made.append(Made(point, makers, opponents))
        return made

    def _mixed(self, groups: list[np.ndarray]) -> set[int]:
        """The rows whose quotes hold another group's opinion too."""
        opinions, quotes, of_reviewer = self.claims["opinion"], self.claims["quote"], defaultdict(list)
        for label, rows in enumerate(groups):
            for row in rows:
                of_reviewer[self.by[row]].append((label, row))
        return {
            row
            for own in of_reviewer.values()
            for (label, row), (theirs, other) in permutations(own, 2)
            if label != theirs and quotes[other] in quotes[row] and opinions[other] not in opinions[row]
        }

    def _said(self, rows: np.ndarray, mixed: set[int]) -> dict[Said, int]:
        """The claims and their rows, the most central first. Mostly one-star praise gives none."""
        claims = self.claims
        trusted = rows[~(claims["stars"][rows] < LOWEST) | (claims["side"][rows] <= 0)]
        if 2 * len(set(self.by[trusted])) < len(set(self.by[rows])):
            return {}
        points = self.vectors.point[trusted]
        ranked = sorted(
            zip((points @ unit(points.sum(0))).tolist(), trusted, strict=True), key=lambda one: -one[0]
        )
        return {
            Said._make([*(claims[name][row] for name in Said._fields[:-2]), central, row in mixed]): row
            for central, row in ranked
        }

    def _shows_quote(self, matter: str, quote: str) -> bool:
        return assurances.sensitive(quote) in ("", matter) and self.shows(quote)

    def _neighbours(self, rows: np.ndarray, usual: int) -> np.ndarray:
        """Mask of the `rows` on something else than the claim `usual`, which words their point."""
        vectors, is_named = self.vectors, self.claims["mention"][rows] != ""
        if len(rows) == 1 or self.claims["trait"][rows].mean() > 0.5:  # citrus is one note, in nose or taste
            return np.zeros(len(rows), bool)
        needs_name = not self.claims["warning"][usual]  # "it is unsafe" bears out "the blade is unsafe"
        if not self.claims["mention"][usual]:
            is_implied = vectors.question[rows] @ unit(vectors.topic[rows[~is_named]].sum(0)) >= IMPLIED
            return is_named & ~is_implied & needs_name
        is_implied = vectors.topic[rows] @ vectors.question[usual] >= IMPLIED
        is_same = vectors.feature[rows] @ vectors.feature[usual] >= SAME_FEATURE
        return np.where(is_named, ~is_same, ~is_implied & needs_name)

    def _holds(self, rows: np.ndarray, support: int, against: int) -> bool:
        """Whether the group is neither vetoed nor likely to be a misreading. Nobody can veto a warning."""
        claims, is_complaint = self.claims, self.claims["side"][rows[0]] < 0
        if is_complaint and claims["warning"][rows[0]]:
            return True
        if against and claims["sensitive"][rows[0]]:
            return False
        if is_complaint and against >= support and claims["stars"][rows].mean() >= HAPPY:
            return False
        return support >= max(MANY, against + 1) or not is_loose(self.vectors.point[rows])

    def _needs_no_witness(self, row: int) -> bool:
        """A lone complaint must be one by its stars and by its words, and not by the reader alone."""
        if self.claims["side"][row] >= 0:
            return True
        one = {name: column[row] for name, column in self.claims.items()}
        tone = sentiment(one["opinion"])
        is_harsh = (-tone if one["negated"] else tone) <= HARSH or one["gloom"] >= GLOOM
        return one["stars"] <= 0.5 and is_harsh and not one["trait"]

    def _opponents(self, rows: np.ndarray, makers: set[str]) -> set[str]:
        claims, matter = self.claims, self.claims["sensitive"][rows[0]]
        about = contrary(rows, self.vectors) & (self.is_verdict == self.is_verdict[rows[0]])
        other_side = claims["side"] * claims["side"][rows[0]] < 0
        found = set(self.by[about & other_side | at_other_end(rows, self.vectors)]) - makers
        if matter:
            same = np.isin(claims["feature"], claims["feature"][rows]) if matter == "free" else True
            found |= set(self.by[same & (claims["sensitive"] == matter) & other_side]) - makers
            if not (claims["warning"][rows[0]] and claims["side"][rows[0]] < 0):
                # Whoever warns of it vetoes it, whatever else they say.
                disputes = np.isin(claims["sensitive"], assurances.disputing(matter)) & claims["warning"]
                found |= set(self.by[same & disputes])
        return found

    def _point(self, rows: np.ndarray, words: wording.Wording, quoted: list[Said], against: int) -> Point:
        claims, usual = self.claims, words.usual
        weights = dict(zip(self.by[rows], claims["weight"][rows].tolist(), strict=True))
        by_opinion = usual.trait or not usual.feature  # "citrus" tells beers apart, and "aroma" does not
        subject = usual.opinion if by_opinion else usual.feature
        naming = sorted(set(zip(self.by[rows], claims["named"][rows], strict=True)))
        least = max(self.least, NAME_SHARE * len(weights))
        common = (name for name, count in Counter(name for _, name in naming).most_common() if count >= least)
        return Point(
            feature=usual.opinion if by_opinion else usual.mention,
            names=list(dict.fromkeys([subject, *(name for name in common if name and self.shows(name))])),
            polarity=int(usual.side),
            support=len(weights),
            against=against,
            weight=round(sum(weights.values()), 2),
            raised=self.raised[subject],
            phrase=words.phrase,
            wordings=[(one.quote, [round(one.central, 3)]) for one in words.clauses],
            quotes=[one.cited for one in quoted],
        )
