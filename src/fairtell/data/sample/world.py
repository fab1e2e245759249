"""The users, hotels and features behind the sample, and the true chance of observing each."""

from dataclasses import dataclass

import numpy as np

from fairtell.data.sample.sentences import features
from fairtell.errors import FairtellError

SEED = 2023
MIN_REVIEWS = 200
MAX_SENTENCES = 3
MAX_INCLUSION = 0.8  # no user is certain to review a hotel, so every pair can also be held out
MEAN_LENGTH = {"a": 5.0, "b": 11.5}  # the words per sentence that each group aims at
EMPHATIC = "b"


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
        return _distribution(logits, MAX_INCLUSION / MAX_SENTENCES)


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
