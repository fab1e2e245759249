"""Who reviews what, and about which features: a biased training log and uniform held-out reviews."""

from dataclasses import dataclass

import numpy as np

from fairtell.data.sample.world import World

RATING_NOISE = 0.5
SENTENCE_CHANCES = (0.4, 0.37, 0.23)  # of a review with 1, 2 or 3 sentences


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
