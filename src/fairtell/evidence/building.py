"""From a log to its evidence: which reviews count, for how much, and what the whole log tells of a claim."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
import pandas as pd

from fairtell.data.catalog import rating_scale
from fairtell.data.copies import latest_reviews
from fairtell.devices.blas import one_blas_thread
from fairtell.evidence import assurances, discretion
from fairtell.evidence.cutting import uncut
from fairtell.evidence.grouping import ItemClaims, Made, vectors_of
from fairtell.evidence.objections import with_objections
from fairtell.evidence.points import Evidence, clearly, day_of, packed
from fairtell.evidence.wording import FRAME_WORDS
from fairtell.opinions.meaning import Phrase, spelt_words
from fairtell.opinions.reviews import JUDGEMENT, TRAIT, VERDICT
from fairtell.opinions.words import fold, lexicon

LUKEWARM = 0.08  # this near the scale's middle, stars take no side
VERDICT_VOTES, STARS_PER_LEAD = 2, 0.75  # without stars, one opinion alone makes a review HAPPY or angry
NAMES_ITEM, LEAST_USES = 0.25, 5  # a noun whose claims are verdicts this often is no aspect: "this game"
KEPT_INTERESTS = 100
CLAIMS_AT_ONCE = 20_000
HALF_LIFE = 3 * 365.25 * 86_400  # seconds
FEWEST = 8  # reviews on each side of a change
LEAST_SHIFT = 0.25  # of the rating scale
LEAST_T = 4.0  # the best of many splits is taken, so the usual 2 would find changes in noise
CAMPAIGN = 30 * 86_400  # angry reviews within so short a time are no sign of a new product
_FAINT_PRAISE = (
    "ok",
    "okay",
    "alright",
    "passable",
    "adequate",
    "acceptable",
    "tolerable",
    "average",
    "so-so",
)
_UNWANTED = ("gum", "thickener", "filler", "additive", "preservative", "stabilizer")  # nobody misses them
_UNSURPASSED = re.compile(
    r"\b(?:could|can)(?: ?not|n?['’]?t) (?:have )?(?:be|been|do|done|ask(?:ed)? for) (?:an?y? )?"
    r"(?:more|better|enough|\w+(?:ier|cer)\b)",
    re.I,
)
_OWNED = re.compile(r"\b([A-Z]\w+)['’]s (.+)")
_WORD = re.compile(r"\w+(?:['-]\w+)*")


def counted_once(reviews: pd.DataFrame) -> pd.DataFrame:
    """Each reviewer's latest, with a column `reviewer`. Copies are one voice, under any name."""
    reviews = reviews.assign(reviewer=reviews.groupby("original")["user"].transform("first"))
    return latest_reviews(reviews).drop_duplicates(["item", "original"])


class Corpus:
    """The claims of `reviews`, with all that only the whole log can tell of them."""

    def __init__(self, reviews: pd.DataFrame, claims: pd.DataFrame) -> None:
        whole, reviews = reviews, counted_once(reviews)
        claims, reviews = (
            with_objections(reviews, uncut(reviews, claims), whole),
            reviews.drop(columns="text"),
        )
        reviews = reviews.assign(stars=_stars(reviews, claims), time=reviews.get("time", np.nan))
        self.since = self._weigh(reviews)
        self.reviewers = reviews[reviews["current"]].groupby("item")["reviewer"].nunique().to_dict()
        kept = ["review", "original", "item", "reviewer", "rating", "stars", "time", "weight", "current"]
        self.stated = stated = _settled(_mended(claims.merge(reviews[kept], on="review")))
        # Other ratings do not show that an allergen or a hazard has gone.
        stated["weight"] *= stated["current"] | (stated["warning"] & ~stated["sensitive"].isin(["", "free"]))
        self.aspects = set(stated["feature"].unique()) - {""}
        self.described = stated[stated["kind"] != VERDICT].drop_duplicates(["original", "subject"])
        voices = discretion.voices(whole, stated)
        written = stated["quote"].where(stated["quote"] != "", stated["named"]) + " " + stated["opinion"]
        self.shared = discretion.shared_words(voices, written)
        self.rare_in = discretion.judge_of_rarity(self.shared)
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
        """Adds `weight`, and `current`, which is false before an item changed. Returns those days."""
        times, stars = (reviews[name].to_numpy(float, copy=True) for name in ("time", "stars"))
        weights, current = np.ones(len(reviews)), np.ones(len(reviews), bool)
        if (is_rated := reviews["rating"].notna().to_numpy()).any():  # a guess and a rating do not compare
            stars[~is_rated] = np.nan
        since = {}
        for item, rows in reviews.groupby("item").indices.items() if np.isfinite(times).any() else ():
            weights[rows] = _recency(times[rows])
            if (change := changed_at(times[rows], stars[rows])) is not None:
                current[rows[times[rows] < change]], since[item] = False, day_of(change) or ""
        reviews["weight"], reviews["current"] = weights, current
        return since

    def items(self) -> Iterator[tuple[str, list[Made]]]:
        """Each item's points, the weightiest first."""
        stated = self.stated[self.stated["weight"] > 0]
        batch_of = stated.groupby("item").size().cumsum() // CLAIMS_AT_ONCE
        for _, batch in stated.groupby(stated["item"].map(batch_of)):
            columns = {name: batch[name].to_numpy() for name in batch}
            phrases = map(Phrase._make, zip(*(batch[name].tolist() for name in Phrase._fields), strict=True))
            vectors = vectors_of(list(phrases), self.rarity)
            for item, rows in sorted(batch.groupby("item").indices.items()):
                claims = {name: column[rows] for name, column in columns.items()}
                yield item, ItemClaims(claims, vectors.of(rows), self.reviewers[item], self.shared).points()


def changed_at(times: np.ndarray, stars: np.ndarray) -> float | None:
    """When the item's ratings, from 0 to 1 or NaN, last moved far and for good. None if they never did."""
    times = np.where(np.isnan(stars), np.nan, times)
    order = np.argsort(times)[: np.isfinite(times).sum()]
    times, stars, count = times[order], stars[order], len(order)
    splits = np.arange(FEWEST, count - FEWEST + 1)
    splits = splits[times[splits] > times[splits - 1]]
    if not len(splits):
        return None
    sums = stars.cumsum()[splits - 1]
    shift = (stars.sum() - sums) / (count - splits) - sums / splits
    explained = shift**2 * splits * (count - splits) / count
    best = explained.argmax()
    left = max(stars.var() * count - explained[best], 1e-9) / (count - 2)
    if explained[best] < LEAST_T**2 * left:
        return None
    at = splits[best]
    later = changed_at(times[at:], stars[at:])
    if later is not None or abs(shift[best]) < LEAST_SHIFT:
        return later
    before, after = np.split(stars * np.sign(shift[best]), [at])
    lasts = _lasts(times[at:], after - before.mean()) and _lasts(times[:at], after.mean() - before)
    return float(times[at]) if lasts else None


def _lasts(times: np.ndarray, moved: np.ndarray) -> bool:
    """Whether one side's ratings still differ from the other's without the month that differs most."""
    ends, sums = np.searchsorted(times, times + CAMPAIGN), np.append(0, moved.cumsum())
    start = (sums[ends] - sums[:-1]).argmax()
    rest = np.delete(moved, slice(start, ends[start]))
    return len(rest) >= FEWEST // 2 and rest.mean() >= LEAST_SHIFT / 2


def _recency(times: np.ndarray) -> np.ndarray:
    """1 for the item's latest review. One without a date counts as the middle one does."""
    if not np.isfinite(times).any():
        return np.ones(len(times))
    return 0.5 ** ((np.nanmax(times) - np.nan_to_num(times, nan=np.nanmedian(times))) / HALF_LIFE)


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


def _mended(stated: pd.DataFrame) -> pd.DataFrame:
    """Without the reader's usual slips: a warning or faint praise taken for praise, and a rival's feature."""
    # "Could not have been friendlier" is no complaint.
    is_pleased = (stated["polarity"] < 0) & (stated["stars"] > 0.5)
    stated = stated.drop(stated.index[is_pleased][[*map(_is_unsurpassed, stated["quote"][is_pleased])]])
    warns = stated["quote"].map(cache(assurances.names_allergen)).astype(bool)
    polarity = stated["polarity"].mask(stated["opinion"].isin(_FAINT_PRAISE) & (stated["polarity"] > 0), 0)
    polarity = polarity.mask((stated["opinion"] == "no") & stated["feature"].isin(_UNWANTED), 1)
    stated = stated.assign(polarity=polarity.mask(warns, -1), kind=stated["kind"].mask(warns, JUDGEMENT))
    owners = np.array(list(map(_owner, stated["mention"], stated["quote"])), object)
    owned = stated.assign(owner=owners)[(owners != "") & ~warns]
    naming = owned.groupby(["item", "owner"])["reviewer"].transform("nunique")
    return stated.drop(owned.index[naming < discretion.SHARED_BY])  # many use the item's own name


def _is_unsurpassed(quote: str) -> bool:
    return bool(_UNSURPASSED.search(quote))


def _owner(mention: str, quote: str) -> str:
    """The name in "Skyrim's combat is great"."""
    found = mention and _OWNED.search(quote)
    if not found or found[1].lower() in lexicon():
        return ""
    return found[1] if found[2].lower().startswith(mention.rpartition("'s ")[2]) else ""


def _settled(stated: pd.DataFrame) -> pd.DataFrame:
    """With each claim's `side`, its `subject` and what is `sensitive` in it. The corpus corrects `kind`."""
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
    words = mention + " " + stated["opinion"] + " " + mention
    matters = words.map(cache(assurances.sensitive))
    warns = map(cache(assurances.is_warning), words, stated["negated"], stated["polarity"])
    # How much less happy than most the others are who hold this opinion, of any item.
    alike = stated.groupby(["opinion", "negated"])["stars"]
    others = alike.transform("count").where(lambda count: count >= assurances.WITNESSES) - 1
    gloom = stated["stars"].mean() - (alike.transform("sum") - stated["stars"]) / others
    return stated.assign(
        kind=np.where(verdict, VERDICT, ""),
        side=stated["polarity"].where(stated["kind"] != TRAIT, by_stars),
        trait=stated["kind"] == TRAIT,
        named=stated["feature"],
        feature=feature,
        mention=mention,
        subject=feature.where(~whole & (stated["kind"] != TRAIT), stated["opinion"]),
        sensitive=matters,
        warning=(matters != "") & np.fromiter(warns, bool),
        gloom=gloom,
    )


def build_evidence(reviews: pd.DataFrame, claims: pd.DataFrame) -> Evidence:
    """From some of a `Prepared`'s reviews, and its claims."""
    corpus = Corpus(reviews, claims)
    return evidence_of(corpus, corpus.items())


@one_blas_thread()
def evidence_of(corpus: Corpus, made: Iterable[tuple[str, list[Made]]]) -> Evidence:
    items, names, rare = {}, set[str](), set[str]()
    praised: dict[str, dict[str, float]] = defaultdict(dict)
    for item, own in made:
        points = [one.point for one in own]
        items[item] = packed(points)
        for point in points:
            # The list of features, and who wrote of which, hold nothing that could give one reviewer away.
            names.update(name for name in point.names if not corpus.rare_in(name))
            rare.update(*map(corpus.rare_in, (point.feature, *point.names, point.phrase)))
            for name in point.names if point.polarity > 0 and point.stands else ():
                strength = clearly(point.support, point.against, corpus.reviewers[item])
                praised[name].setdefault(item, round(strength, 4))
    described = corpus.described[corpus.described["subject"].isin(names)]
    interests: dict[str, dict[str, int]] = defaultdict(dict)
    for (user, subject), count in described.value_counts(["reviewer", "subject"]).items():
        if len(interests[user]) < KEPT_INTERESTS:
            interests[user][subject] = int(count)
    shares = {name: corpus.share_of(name) for name in sorted(names)}
    parts = items, corpus.reviewers, shares, dict(interests), dict(praised), corpus.since
    return Evidence(*parts, rare=sorted(rare - FRAME_WORDS))
