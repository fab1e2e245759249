"""The sample as the rest of the package reads it, and as a person would have written it."""

import re
from functools import partial
from random import Random

import numpy as np
import pandas as pd

from fairtell.data.sample.draws import Draw, draw_held_out, draw_training
from fairtell.data.sample.sentences import features, write_sentence
from fairtell.data.sample.world import EMPHATIC, SEED, World, make_world
from fairtell.reading import ReviewLog

MIXED_BAND = 0.3  # an opinion this close to zero is neither praise nor blame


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
