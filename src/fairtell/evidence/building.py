"""From the claims of single reviews to each item's points."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairtell.data.catalog import rating_scale
from fairtell.data.copies import latest_reviews
from fairtell.data.prepared import CLAIM_TYPES
from fairtell.devices.blas import one_blas_thread
from fairtell.evidence import discretion, recency, wording
from fairtell.evidence.grouping import (
    Vectors,
    at_other_end,
    by_feature,
    contrary,
    grouped,
    is_loose,
    parted,
    vectors_of,
)
from fairtell.evidence.points import FEW_REVIEWERS, Evidence, Point, clearly, packed
from fairtell.evidence.wording import Said
from fairtell.opinions.meaning import Phrase, spelt_words
from fairtell.opinions.reviews import JUDGEMENT, TRAIT, VERDICT
from fairtell.opinions.vectors import unit
from fairtell.opinions.words import fold

WITNESSES = 3  # that a sensitive statement needs
MANY = 6  # reviewers that a loose group needs, with fewer against it
LOWEST, HAPPY = 0.2, 0.85  # of the rating scale: one star in five, and most of five
LUKEWARM = 0.08  # this near the scale's middle, stars take no side
VERDICT_VOTES, STARS_PER_LEAD = 2, 0.75  # without stars, one opinion alone makes a review HAPPY or angry
NAMES_ITEM, LEAST_USES = 0.25, 5  # a noun whose claims are verdicts this often is no aspect: "this game"
NAME_SHARE = 0.15  # of a point's reviewers, who call its feature by one name
KEPT_INTERESTS = 100
CLAIMS_AT_ONCE = 20_000
_WORD = re.compile(r"\w+(?:['-]\w+)*")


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


def counted_once(reviews: pd.DataFrame) -> pd.DataFrame:
    """Each reviewer's latest, with a column `reviewer`. Copies are one voice, under any name."""
    reviews = reviews.assign(reviewer=reviews.groupby("original")["user"].transform("first"))
    return latest_reviews(reviews).drop_duplicates(["item", "original"])


class Corpus:
    """The claims of `reviews`, with all that only the whole log can tell of them."""

    def __init__(self, reviews: pd.DataFrame, claims: pd.DataFrame) -> None:
        reviews = counted_once(reviews)
        claims, reviews = _with_denials(reviews, claims), reviews.drop(columns="text")
        reviews = reviews.assign(stars=_stars(reviews, claims), time=reviews.get("time", np.nan), weight=1.0)
        self.since = self._weigh(reviews)
        self.reviewers = reviews[reviews["weight"] > 0].groupby("item")["reviewer"].nunique().to_dict()
        kept = ["review", "original", "item", "reviewer", "rating", "stars", "time", "weight"]
        self.stated = stated = _settled(claims.merge(reviews[kept], on="review"))
        self.aspects = set(stated["feature"].unique()) - {""}
        self.described = stated[stated["kind"] != VERDICT].drop_duplicates(["original", "subject"])
        self.shared = discretion.shared_words(stated["reviewer"], stated["quote"] + " " + stated["opinion"])
        clauses = stated.drop_duplicates(["original", "quote"]).groupby("original")["quote"].agg(" ".join)
        self.quoted = Counter(
            word for text in clauses for word in set(map(fold, _WORD.findall(text.lower())))
        )
        uses: Counter[str] = Counter()
        for column in ("mention", "opinion"):
            for words, count in stated[column].value_counts().items():
                uses.update(dict.fromkeys(spelt_words(words), count))
        self.rarity = {word: math.log(1 + (len(stated) + 100) / count) for word, count in uses.items()}

    def share_of(self, name: str) -> float:
        """p(f): how often the opinions' clauses name it, for each feature that a review describes."""
        naming = min((self.quoted[fold(word)] for word in spelt_words(name)), default=0)
        return round(naming / max(len(self.described), 1), 7)

    @staticmethod
    def _weigh(reviews: pd.DataFrame) -> dict[str, str]:
        """Fills in `weight`, which is 0 before an item changed. Returns the days of those changes."""
        times, stars, weights = (
            reviews[name].to_numpy(float, copy=True) for name in ("time", "stars", "weight")
        )
        if (is_rated := reviews["rating"].notna().to_numpy()).any():  # a guess and a rating do not compare
            stars[~is_rated] = np.nan
        since = {}
        for item, rows in reviews.groupby("item").indices.items() if np.isfinite(times).any() else ():
            weights[rows] = recency.weights(times[rows])
            if (change := recency.changed_at(times[rows], stars[rows])) is not None:
                weights[rows[times[rows] < change]], since[item] = 0, day_of(change) or ""
        reviews["weight"] = weights
        return since

    def items(self) -> Iterator[tuple[str, list[Made]]]:
        """Each item's points, the weightiest first."""
        stated = self.stated[self.stated["weight"] > 0]
        for batch in _batches(stated.groupby("item").indices):
            part = stated.iloc[np.concatenate(list(batch.values()))]
            columns = {name: part[name].to_numpy() for name in part}
            phrases = map(Phrase._make, zip(*(part[name].tolist() for name in Phrase._fields), strict=True))
            vectors, end = vectors_of(list(phrases), self.rarity), 0
            for item, rows in batch.items():
                own, end = slice(end, end + len(rows)), end + len(rows)
                claims = {name: column[own] for name, column in columns.items()}
                yield item, _Item(claims, vectors.of(own), self.reviewers[item], self.shared).points()


def _batches(rows_of: dict[str, np.ndarray]) -> Iterator[dict[str, np.ndarray]]:
    batch, size = {}, 0
    for item, rows in rows_of.items():
        batch[item], size = rows, size + len(rows)
        if size >= CLAIMS_AT_ONCE:
            yield batch
            batch, size = {}, 0
    yield from [batch] * bool(batch)


def _with_denials(reviews: pd.DataFrame, claims: pd.DataFrame) -> pd.DataFrame:
    """With a claim for each "no longer vegan" or the like that the reader did not find."""
    denies = discretion.DIET_DENIED.finditer
    pairs = zip(reviews["review"], reviews["text"], strict=True)
    found = {(review, (one[1] or one[2]).lower()) for review, text in pairs for one in denies(text)}
    found -= set(claims.loc[claims["negated"], ["review", "opinion"]].itertuples(index=False, name=None))
    rows = [(review, "", "", opinion, True, -1, JUDGEMENT, 0.0, "") for review, opinion in sorted(found)]
    return (
        pd.concat(
            [claims, pd.DataFrame(rows, columns=list(CLAIM_TYPES)).astype(CLAIM_TYPES)], ignore_index=True
        )
        if rows
        else claims
    )


def _stars(reviews: pd.DataFrame, claims: pd.DataFrame) -> pd.Series:
    """From 0 to 1. Without a rating, by a review's lead of praise over blame, and NaN if it has neither."""
    if (stars := reviews["rating"]).notna().any():
        low, high = rating_scale(stars.dropna())
        stars = (stars - low) / (high - low)
    if stars.notna().all():
        return stars
    sided = claims[(claims["kind"] != TRAIT) & (claims["polarity"] != 0)]
    votes = sided["polarity"] * np.where(sided["kind"] == VERDICT, VERDICT_VOTES, 1)
    lead = votes.groupby(sided["review"]).sum() / (votes.abs().groupby(sided["review"]).sum() + 1)
    return stars.fillna((0.5 + STARS_PER_LEAD * reviews["review"].map(lead)).clip(0, 1))


def with_ratings(reviews: pd.DataFrame, claims: pd.DataFrame) -> pd.DataFrame:
    """Where only some reviews have one, the others get the rating that their opinions suggest, if any."""
    if (ratings := reviews["rating"]).isna().all() or ratings.notna().all():
        return reviews
    low, high = rating_scale(ratings.dropna())
    return reviews.assign(rating=ratings.fillna(low + (high - low) * _stars(reviews, claims)))


def _settled(stated: pd.DataFrame) -> pd.DataFrame:
    """With each claim's `side`, its `subject` and what is `sensitive` in it. The corpus corrects `kind`."""
    warns = stated["quote"].map(cache(discretion.warns)).astype(bool)
    stated = stated.assign(
        polarity=stated["polarity"].mask(warns, -1), kind=stated["kind"].mask(warns, JUDGEMENT)
    )
    verdict = stated["kind"] == VERDICT
    of_feature = verdict.groupby(stated["feature"])
    names_item = (of_feature.transform("mean") >= NAMES_ITEM) & (of_feature.transform("size") >= LEAST_USES)
    whole = names_item | (stated["feature"] == "")
    # "Great" is a verdict if most who say it of the whole item mean one. Of an aspect, it never is.
    usually = verdict.groupby([stated["opinion"], whole]).transform("mean") >= 0.5
    of_aspect = ~whole & (of_feature.transform("mean") < NAMES_ITEM)
    verdict = (verdict & ~of_aspect).where(~whole, usually)
    # A trait, such as a note of coffee, is a strength of an item that is liked, and else a weakness.
    liked = stated["stars"].where(stated["kind"] == TRAIT).groupby(stated["item"]).transform("mean") - 0.5
    by_stars = (liked >= LUKEWARM).astype(int) - (liked <= -LUKEWARM)
    feature, mention = (stated[name].where(~whole, "") for name in ("feature", "mention"))
    return stated.assign(
        kind=np.where(verdict, VERDICT, ""),
        side=stated["polarity"].where(stated["kind"] != TRAIT, by_stars),
        trait=stated["kind"] == TRAIT,
        named=stated["feature"],
        feature=feature,
        mention=mention,
        subject=feature.where(~whole & (stated["kind"] != TRAIT), stated["opinion"]),
        sensitive=(mention + " " + stated["opinion"] + " " + mention).map(cache(discretion.sensitive)),
    )


def day_of(time: float) -> str | None:
    return None if math.isnan(time) else datetime.fromtimestamp(time, timezone.utc).date().isoformat()


class _Item:
    def __init__(
        self, claims: dict[str, np.ndarray], vectors: Vectors, reviewers: int, shared: frozenset[str]
    ) -> None:
        self.claims, self.vectors = claims, vectors
        self.least = 1 if reviewers < FEW_REVIEWERS else 2
        self.by = claims["reviewer"]
        of_item = discretion.shared_words(self.by, claims["quote"])
        self.shows = cache(partial(discretion.may_show, shared=shared, of_item=of_item))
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
        if len(makers) < (WITNESSES if matter else self.least) or 2 * len(set(self.by[trusted])) < len(
            makers
        ):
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
            quotes=[
                (one.quote, None if math.isnan(one.rating) else float(one.rating), day_of(one.time))
                for one in wording.quotes(said, shows)
            ],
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


def build_evidence(reviews: pd.DataFrame, claims: pd.DataFrame) -> Evidence:
    """From some of a `Prepared`'s reviews, and its claims."""
    corpus = Corpus(reviews, claims)
    return evidence_of(corpus, corpus.items())


@one_blas_thread()
def evidence_of(corpus: Corpus, made: Iterable[tuple[str, list[Made]]]) -> Evidence:
    items, names = {}, set()
    praised: dict[str, dict[str, float]] = defaultdict(dict)
    for item, own in made:
        points = [one.point for one in own]
        items[item] = packed(points)
        for point in points:
            names.update(point.names)
            for name in point.names if point.polarity > 0 and point.stands else ():
                strength = clearly(point.support, point.against, corpus.reviewers[item])
                praised[name].setdefault(item, round(strength, 4))
    # Other subjects could never be chosen, and may be one reviewer's private words.
    described = corpus.described[corpus.described["subject"].isin(names)]
    interests: dict[str, dict[str, int]] = defaultdict(dict)
    for (user, subject), count in described.value_counts(["reviewer", "subject"]).items():
        if len(interests[user]) < KEPT_INTERESTS:
            interests[user][subject] = int(count)
    shares = {name: corpus.share_of(name) for name in sorted(names)}
    return Evidence(items, corpus.reviewers, shares, dict(interests), dict(praised), corpus.since)
