"""A synthetic world of users, hotels and features: its biased log of reviews, and unbiased held-out rows."""

import re
from dataclasses import dataclass
from functools import partial
from random import Random

import numpy as np
import pandas as pd

from fairtell.data.sample.sentences import features, write_sentence
from fairtell.errors import FairtellError
from fairtell.reading import ReviewLog

SEED = 2023
MIN_REVIEWS = 200
MAX_INCLUSION = 0.8  # no user is certain to review a hotel, so every pair can also be held out
MEAN_LENGTH = {"a": 5.0, "b": 11.5}  # the words per sentence that each group aims at
EMPHATIC = "b"
RATING_NOISE = 0.5
SENTENCE_CHANCES = (0.4, 0.37, 0.23)  # of a review with 1, 2 or 3 sentences
MIXED_BAND = 0.3  # an opinion this close to zero is neither praise nor blame


@dataclass(frozen=True)
class World:
    review_counts: np.ndarray  # (users,) |I_u|
    groups: np.ndarray  # (users,) "a" or "b"
    lengths: np.ndarray  # (users,) usual words per sentence
    styles: np.ndarray  # (users,) picks a user's usual phrases
    confounder: np.ndarray  # (users, items) moves exposure, rating, feature and tone; in no log
    item_propensity: np.ndarray  # (users, items) p(i|u)
    latent_rating: np.ndarray  # (users, items) before noise, rounding and clipping
    feature_quality: np.ndarray  # (items, features)
    traits: np.ndarray  # (items, features) picks what is usually said
    user_interest: np.ndarray  # (users, features) logits
    item_salience: np.ndarray  # (items, features) logits, with each feature's popularity
    confounder_pull: np.ndarray  # (features,) logits per unit of the confounder

    def feature_propensity(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """p(f|u,i) for the given pairs: (pairs, features)."""
        pull = self.confounder[users, items][:, None] * self.confounder_pull
        logits = self.user_interest[users] + self.item_salience[items] + pull
        return _distribution(logits, MAX_INCLUSION / len(SENTENCE_CHANCES))


def make_world(reviews: int = 6000) -> World:
    """The same world every time, sized for a training log of about `reviews` reviews."""
    if reviews < MIN_REVIEWS:
        raise FairtellError(f"the sample cannot have {reviews} reviews; ask for at least {MIN_REVIEWS}")
    rng = np.random.default_rng(SEED)
    users, items = max(20, reviews // 15), int(np.clip(reviews // 25, 50, 1000))

    activity = rng.lognormal(0, 0.5, users)
    counts = np.clip(np.rint(reviews * activity / activity.sum()), 3, items // 2).astype(int)
    groups = rng.permutation(np.resize(list(MEAN_LENGTH), users))

    def affinity(rank: int) -> np.ndarray:
        return rng.normal(size=(users, rank)) @ rng.normal(size=(rank, items)) / np.sqrt(rank)

    taste = affinity(3)
    # Think of a special offer: partly aimed at a kind of guest, partly luck.
    confounder = 0.8 * affinity(2) + 0.6 * rng.normal(size=(users, items))
    popularity = -1.1 * np.log(np.arange(items) + 3.0)
    quality = 0.35 * (popularity - popularity.mean()) / popularity.std() + 0.94 * rng.normal(size=items)
    generosity = rng.normal(size=(users, 1))

    names = list(dict.fromkeys(feature.topic for feature in features()))
    topic = np.array([names.index(feature.topic) for feature in features()])
    rank = np.array([feature.rank for feature in features()])

    def by_topic(rows: int) -> np.ndarray:
        """Standard normal (rows, features), alike within a topic."""
        return 0.8 * rng.normal(size=(rows, len(names)))[:, topic] + 0.6 * rng.normal(size=(rows, len(topic)))

    feature_popularity = -0.9 * np.log(topic + 2.0) - 1.3 * np.log(rank + 1.0)
    strengths = by_topic(items)
    return World(
        review_counts=counts,
        groups=groups,
        lengths=np.array([MEAN_LENGTH[group] for group in groups]) + rng.normal(size=users),
        styles=rng.integers(1 << 20, size=users),
        confounder=confounder,
        item_propensity=_distribution(
            popularity + 0.5 * (taste + confounder), MAX_INCLUSION / counts[:, None]
        ),
        latent_rating=3.1 + 0.6 * quality + 0.45 * generosity + 0.3 * (taste + confounder),
        feature_quality=0.5 * quality[:, None] + 0.87 * strengths,
        traits=rng.integers(1 << 20, size=strengths.shape),
        user_interest=0.6 * by_topic(users),
        # Guests mention what stands out, for better or worse.
        item_salience=feature_popularity + 0.6 * np.abs(strengths),
        confounder_pull=0.4 * by_topic(1)[0],
    )


def _distribution(logits: np.ndarray, limit: np.ndarray | float) -> np.ndarray:
    """A softmax of each row with a 5% uniform floor, and what exceeds `limit` shared among the rest."""
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances = 0.95 * weights / weights.sum(axis=1, keepdims=True) + 0.05 / logits.shape[1]
    while (chances > limit).any():
        full = chances >= limit
        rest = np.where(full, 0.0, chances)
        spare = 1 - (full * limit).sum(axis=1, keepdims=True)
        chances = np.where(full, limit, rest * spare / rest.sum(axis=1, keepdims=True))
    return chances


@dataclass(frozen=True)
class Draw:
    """One entry per sentence; those of a review are consecutive. Ids index the world's tables."""

    users: np.ndarray
    items: np.ndarray
    features: np.ndarray
    ratings: np.ndarray
    sentence_counts: np.ndarray  # |F_ui| of the sentence's review
    item_propensity: np.ndarray
    feature_propensity: np.ndarray


def draw_training(world: World, rng: np.random.Generator) -> Draw:
    """No user reviews a hotel twice, and no review names a feature twice.

    Item i is among a user's reviews with chance exactly |I_u| p(i|u), and feature f in a review with
    chance exactly |F_ui| p(f|u,i). Independent draws have the same expected counts, which is all that
    the unbiasedness of the IPS loss needs; drawing independently and dropping repeats would not.
    """
    users, items = _systematic_sample(_inclusion(world), rng)
    sentences = 1 + rng.choice(len(SENTENCE_CHANCES), size=len(users), p=SENTENCE_CHANCES)
    chances = world.feature_propensity(users, items)
    review, features = _systematic_sample(sentences[:, None] * chances, rng)
    return _rate(world, users, items, review, features, chances, rng)


def draw_held_out(world: World, training: Draw, size: int, rng: np.random.Generator) -> Draw:
    """About `size` one-sentence reviews outside `training`; every (user, item, feature) is as likely.

    A pair that training often takes is seldom free, so when it is free it is held out more readily.
    """
    chance = size / world.item_propensity.size / (1 - _inclusion(world))
    chance[training.users, training.items] = 0
    users, items = np.nonzero(rng.random(chance.shape) < chance)
    chances = world.feature_propensity(users, items)
    features = rng.integers(chances.shape[1], size=len(users))
    return _rate(world, users, items, np.arange(len(users)), features, chances, rng)


def _inclusion(world: World) -> np.ndarray:
    return world.review_counts[:, None] * world.item_propensity


def _systematic_sample(inclusion: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Madow's sampling: (row, column) of distinct columns, each taken with exactly its given chance.

    A row's chances are laid end to end in random order, and a comb with teeth one apart is dropped on them.
    """
    order = rng.random(inclusion.shape).argsort(axis=1)
    ends = np.take_along_axis(inclusion, order, axis=1).cumsum(axis=1)
    teeth_passed = np.floor(ends + rng.random((len(inclusion), 1)))
    rows, places = np.nonzero(np.diff(teeth_passed, axis=1, prepend=0))
    return rows, order[rows, places]


def _rate(
    world: World,
    users: np.ndarray,  # (reviews,)
    items: np.ndarray,  # (reviews,)
    review: np.ndarray,  # (sentences,)
    features: np.ndarray,  # (sentences,)
    feature_chances: np.ndarray,  # (reviews, features)
    rng: np.random.Generator,
) -> Draw:
    ratings = np.clip(np.rint(rng.normal(world.latent_rating[users, items], RATING_NOISE)), 1, 5)
    return Draw(
        users=users[review],
        items=items[review],
        features=features,
        ratings=ratings[review],
        sentence_counts=np.bincount(review)[review],
        item_propensity=world.item_propensity[users, items][review],
        feature_propensity=feature_chances[review, features],
    )


def sample_log(reviews: int = 6000) -> ReviewLog:
    """About `reviews` biased training reviews, and a sixth as many uniform ones in each of valid and test."""
    world, rng = make_world(reviews), np.random.default_rng(SEED + 1)
    training = draw_training(world, rng)
    held_out = draw_held_out(world, training, reviews // 3, rng)
    sides = rng.permutation(np.resize(["valid", "test"], len(held_out.users)))
    parts = [
        _rows(world, training, rng).assign(split="train"),
        _rows(world, held_out, rng).assign(split=sides),
    ]
    return ReviewLog(
        pd.concat(parts, ignore_index=True), attributes=("group",), extracted=True, synthetic=True
    )


def raw_reviews(reviews: int = 6000) -> pd.DataFrame:
    """The training reviews as prose, one per row: user, item, rating, text, group."""
    rows = sample_log(reviews).rows.query("split == 'train'")
    prose = [re.sub(r"\bi\b", "I", text[0].upper() + text[1:]) + "." for text in rows["text"]]
    by_review = rows.assign(text=prose).groupby(["user", "item"], sort=False, as_index=False)
    return by_review.agg({"rating": "first", "text": " ".join, "group": "first"}).astype({"rating": int})


def _rows(world: World, draw: Draw, rng: np.random.Generator) -> pd.DataFrame:
    users, items = draw.users, draw.items
    opinion = (
        0.6 * (draw.ratings - 2.8)
        + 0.55 * world.feature_quality[items, draw.features]
        + 0.15 * world.confounder[users, items]
        + rng.normal(0, 0.3, len(users))
    )
    tones = np.select([opinion > MIXED_BAND, opinion < -MIXED_BAND], ["good", "bad"], "mixed").tolist()
    lengths = rng.normal(world.lengths[users], 2.0).tolist()
    styles, traits = world.styles[users].tolist(), world.traits[items, draw.features].tolist()
    named = [features()[feature] for feature in draw.features]
    emphatic = (world.groups[users] == EMPHATIC).tolist()
    wording = Random(int(rng.integers(1 << 32)))
    texts = map(partial(write_sentence, rng=wording), named, tones, lengths, emphatic, styles, traits)
    return pd.DataFrame(
        {
            "user": [f"u{user}" for user in users],
            "item": [f"hotel{item}" for item in items],
            "rating": draw.ratings,
            "text": list(texts),
            "feature": [feature.name for feature in named],
            "item_propensity": draw.item_propensity,
            "feature_propensity": draw.feature_propensity,
            "group": world.groups[users].tolist(),
        }
    )
