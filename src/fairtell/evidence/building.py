"""From the claims of single reviews to the evidence on each item."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairtell.data.prepared import Prepared
from fairtell.evidence.claims import Claim, Evidence
from fairtell.evidence.decency import fit_to_show
from fairtell.evidence.frames import LIKE_REALLY, LIKE_VERY, Form, phrase
from fairtell.evidence.merit import Merit
from fairtell.evidence.polarity import COLOURS, Polarity
from fairtell.evidence.screening import screened
from fairtell.evidence.senses import sense_of

QUOTES = 3
KEPT_PER_SIDE = 3  # claims of one feature and polarity
MOST_PAIRED = 4  # opinions of one reviewer on one feature
MOST_APART = 4  # words between two opinions that are joined
CONTRASTS = frozenset(("but", "yet", "though", "although", "if", "or", "to"))
KEPT_INTERESTS = 30
IDEAL_QUOTE = 60  # characters


class Statement(NamedTuple):
    """One reviewer's opinion of one feature."""

    reviewer: str
    rating: float
    feature: str
    mention: str
    opinion: str
    negated: bool
    kind: str
    plural: bool
    quote: str
    polarity: int
    sense: str
    showable: bool


Key = tuple[tuple[str, bool], ...]  # a claim's senses, and whether each is negated
Voice = tuple[Statement, ...]  # a reviewer's statements of those senses


def served_reviews(data: Prepared) -> pd.DataFrame:
    """The reviews that answers rest on: those that trained, and under --split_method all, every one."""
    reviews = data.reviews
    return reviews if data.stats.get("split_method") == "all" else reviews[reviews["split"] == "train"]


def counted_once(reviews: pd.DataFrame) -> pd.DataFrame:
    """With a column `reviewer`. Copies of a review are one voice, whoever they are listed under."""
    reviews = reviews.assign(reviewer=reviews.groupby("original")["user"].transform("first"))
    return reviews.drop_duplicates(["item", "original"])


def claims_of(reviews: pd.DataFrame, claims: pd.DataFrame) -> pd.DataFrame:
    """The claims of `counted_once` reviews, each with its review's columns."""
    return claims.merge(reviews[["review", "original", "item", "reviewer", "rating"]], on="review")


def build_evidence(reviews: pd.DataFrame, claims: pd.DataFrame, quotes: bool = True) -> Evidence:
    """From some of a `Prepared`'s reviews, and its claims."""
    reviews = counted_once(reviews)
    stated = screened(claims_of(reviews, claims))
    stated["polarity"] = Polarity(stated).of(stated)
    stated["sense"] = stated["opinion"].map(
        {word: sense_of(word).name for word in stated["opinion"].unique()}
    )
    wordings = stated[["quote", "opinion", "mention"]]
    unfit = [words for words in pd.unique(wordings.to_numpy().ravel()) if not fit_to_show(words)]
    stated["showable"] = ~wordings.isin(unfit).any(axis=1)
    reviewers = reviews.groupby("item")["reviewer"].nunique().to_dict()
    merit, texts = Merit(reviews, stated), reviews.groupby("item")["text"].indices
    columns = [stated[name].to_numpy() for name in Statement._fields]
    items: dict[str, str] = {}
    praised: dict[str, dict[str, float]] = defaultdict(dict)
    for item, rows in stated.groupby("item").indices.items():
        by_feature = defaultdict(list)
        for statement in map(
            Statement._make, zip(*(column[rows].tolist() for column in columns), strict=True)
        ):
            by_feature[statement.feature].append(statement)
        merit.turn_to(texts[item])
        found = []
        for feature, statements in by_feature.items():
            praise, blame = ({s.reviewer for s in statements if s.polarity == sign} for sign in (1, -1))
            of_feature = [
                claim._replace(
                    merit=merit(claim, len(praise), len(blame)), quotes=claim.quotes if quotes else []
                )
                for claim in _claims(statements)
                if quotes or claim.adjectival
            ]
            found += _best(of_feature)
            if len(praise) > len(blame) and any(claim.polarity > 0 and claim.stands for claim in of_feature):
                praised[feature][item] = _clearly(len(praise), len(blame), reviewers[item])
        items[item] = json.dumps(
            sorted(found, key=lambda claim: -claim.merit), ensure_ascii=False, separators=(",", ":")
        )
    described = stated.drop_duplicates(["original", "feature"])
    interests: dict[str, dict[str, int]] = defaultdict(dict)
    for (user, feature), count in described.value_counts(["reviewer", "feature"]).items():
        if len(interests[user]) < KEPT_INTERESTS:
            interests[user][feature] = int(count)
    shares = described["feature"].value_counts(normalize=True).to_dict()
    return Evidence(items, reviewers, shares, dict(interests), dict(praised))


def _clearly(praise: int, blame: int, reviewers: int) -> float:
    """Rises with the lead of praise over blame, and with the share of reviewers who bring it up."""
    lead = (praise - blame) / (praise + blame + 2)
    return round(lead * math.sqrt(praise / (reviewers + 10)), 4)


def _claims(statements: list[Statement]) -> Iterator[Claim]:
    """Every claim on one feature of one item. Two opinions are joined only where one reviewer gave both."""
    said: dict[str, dict[tuple[str, bool], Statement]] = defaultdict(dict)
    for statement in statements:
        said[statement.reviewer].setdefault((statement.sense, statement.negated), statement)
    voices: dict[Key, list[Voice]] = defaultdict(list)
    for own in said.values():
        for sense, statement in own.items():
            voices[(sense,)].append((statement,))
        for (one, first), (other, second) in combinations(list(own.items())[:MOST_PAIRED], 2):
            if _go_together(first, second):
                voices[min((one, other), (other, one))].append((first, second))
    # Statements of one sense and sign oppose the same claims, so one of them stands for all.
    camps: dict[tuple[str, bool, int], tuple[Statement, set[str]]] = {}
    for each in statements:
        camps.setdefault((each.sense, each.negated, each.polarity), (each, set()))[1].add(each.reviewer)
    opponents = {
        key[0]: set().union(*(camp for other, camp in camps.values() if _opposes(made[0][0], other)))
        for key, made in voices.items()
        if len(key) == 1
    }
    for key, made in voices.items():
        # A reviewer who swears is counted, but lends the claim neither its words nor a quote.
        if shown := [voice for voice in made if voice[0].showable]:
            yield _claim(shown, len(made), len(set().union(*(opponents[sense] for sense in key))))


def _go_together(first: Statement, second: Statement) -> bool:
    """Said in one breath, and no contrast that "and" would hide."""
    plain = all(
        one.kind == "adjective" and not one.negated and " " not in one.opinion for one in (first, second)
    )
    both_verdicts = sense_of(first.opinion).verdict and sense_of(second.opinion).verdict
    # "A perfect red colour" praises the shade, and does not say that the colour is perfect and red.
    shade = any(a.opinion in COLOURS and sense_of(b.opinion).sign for a, b in permutations((first, second)))
    return (
        plain
        and not shade
        and first.quote == second.quote
        and _listed_together(first.opinion, second.opinion, first.quote)
        and not (both_verdicts or _opposes(first, second) or first.polarity * second.polarity < 0)
    )


def _listed_together(one: str, other: str, quote: str) -> bool:
    words = re.findall(r"[\w'-]+", quote.lower())
    if one not in words or other not in words:
        return False
    start, end = sorted(map(words.index, (one, other)))
    return end - start <= MOST_APART and CONTRASTS.isdisjoint(words[start:end])


def _opposes(claim: Statement, other: Statement) -> bool:
    ours, theirs = sense_of(claim.opinion), sense_of(other.opinion)
    if ours.name == theirs.name:
        return claim.negated != other.negated
    if claim.negated != other.negated and ours.sign and ours.opposites and ours.opposites == theirs.opposites:
        return ours.sign == theirs.sign  # "not clean" and "spotless"
    if not (claim.negated or other.negated) and (
        theirs.name in ours.opposites or ours.name in theirs.opposites
    ):
        return True
    return (ours.verdict or theirs.verdict) and claim.polarity * other.polarity < 0


def _claim(voices: list[Voice], support: int, against: int) -> Claim:
    def wording(voice: Voice) -> tuple[bool, tuple[str, ...], str, bool]:
        phrases = tuple(phrase(one.opinion, one.negated) for one in voice)
        return all(one.kind == "adjective" for one in voice), phrases, voice[0].mention, voice[0].plural

    wordings = Counter(map(wording, voices))
    chosen = adjectival, opinions, mention, plural = max(wordings, key=lambda one: (one[0], wordings[one]))
    quoted = sorted(
        voices, key=lambda voice: (wording(voice) != chosen, abs(len(voice[0].quote) - IDEAL_QUOTE))
    )
    return Claim(
        feature=voices[0][0].feature,
        mention=mention,
        opinions=list(opinions),
        adjectival=adjectival,
        plural=plural,
        stress=_stress(voices),
        polarity=int(np.sign(sum(one.polarity for one in quoted[0]))),
        support=support,
        against=against,
        merit=0.0,
        quotes=[(voice[0].quote, voice[0].rating) for voice in quoted[:QUOTES]],
    )


def _stress(voices: list[Voice]) -> int:
    """An intensifier is warranted if at least half of the reviewers put one before every opinion."""
    before = [[_word_before(one.opinion, one.quote) for one in voice] for voice in voices]
    really, very = (
        2 * sum(all(word in stresses for word in words) for words in before) >= len(voices)
        for stresses in (LIKE_VERY + LIKE_REALLY, LIKE_VERY)
    )
    return int(Form.REALLY * really | Form.VERY * very)


def _word_before(opinion: str, quote: str) -> str:
    head, found, _ = quote.lower().partition(f" {opinion}")
    return re.split(r"\W", head)[-1] if found else ""


def _best(claims: list[Claim]) -> list[Claim]:
    """Of each polarity: the best reasons that stand, and the best supported claim."""
    kept = []
    for polarity in (1, 0, -1):
        side = [claim for claim in claims if claim.polarity == polarity]
        best = sorted((claim for claim in side if claim.stands), key=lambda claim: -claim.merit)[
            :KEPT_PER_SIDE
        ]
        commonest = max(side, key=lambda claim: (claim.stands, claim.adjectival, claim.support), default=None)
        kept += best + ([commonest] if commonest and commonest not in best else [])
    return kept
