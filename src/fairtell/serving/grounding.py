"""A run's evidence: the points of its reviews, worded by its backbone and chosen by its chooser."""

from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairtell.data.catalog import UNK
from fairtell.data.encoding import encode_sentences
from fairtell.data.prepared import Prepared
from fairtell.debiasing.chooser import lessons, train_chooser
from fairtell.evidence import choosing
from fairtell.evidence.building import build_evidence
from fairtell.evidence.points import Evidence, Point
from fairtell.fairness.quality import Quality, evened
from fairtell.models.inference import HeldOut, uncompiled
from fairtell.models.recommender import Recommender
from fairtell.opinions.meaning import spelt_words
from fairtell.storage.runs import PRETRAINED, Run

SCORED_AT_ONCE, WORTH_COMPILING = 512, 4_000
UNKNOWN_COST = 5.0  # nats. <unk> stands for very many words, and is no reason to prefer a clause
SAMPLED_REQUESTS = 5_000


def learnt_chooser(run: Run, data: Prepared) -> dict[str, list[Any]]:
    return train_chooser(*lessons(data)[1:], run.catalog, run.config)


def grounded(
    run: Run, model: Recommender, data: Prepared, reviews: pd.DataFrame, chooser: dict[str, list[Any]]
) -> Evidence:
    """The evidence of `reviews`, ready to serve."""
    evidence = replace(build_evidence(reviews, data.claims), chooser=chooser)
    if not model.writes:
        return evidence
    config = run.config
    evens = config.fairness == "coffee" and config.fairness_steps != 0 and run.weights_path.name != PRETRAINED
    # A Q of the user's own is run only if it is named again. Without it, all groups get the same wordings.
    is_blind = evens and ":" in config.quality and "quality" not in config.given
    scored = _scored(evidence, run, model, is_blind)
    if evens and not is_blind:
        asked, before = reviews.sample(min(len(reviews), SAMPLED_REQUESTS), random_state=0), []
        if (earlier := replace(run, weights_path=run.folder / PRETRAINED)).weights_path.exists():
            before = _served(_scored(evidence, earlier, earlier.load_model(quiet=True), False), asked)
        quality = Quality(config.quality, run.catalog.forms)
        scored = evened(scored, _served(scored, asked), lambda said: quality([*map(tokenised, said)]), before)
    return scored.changed(_winners)


def _served(evidence: Evidence, asked: pd.DataFrame) -> list[Point]:
    chosen = (
        choosing.choose(evidence, user, item, evidence.points(item), choosing.STRENGTH)
        for user, item in zip(asked["user"], asked["item"], strict=True)
    )
    return [choice.point for choice in chosen if choice]


def tokenised(text: str) -> str:
    """As the backbone's training sentences are."""
    return " ".join(spelt_words(text))


def _scored(evidence: Evidence, run: Run, model: Recommender, is_blind: bool) -> Evidence:
    """Each wording's mean log-likelihood for a stranger, with no attribute and then with each value."""
    catalog, config = run.catalog, run.config
    rows = pd.DataFrame(
        [
            (item, tokenised(text), point.feature, point.polarity)
            for item in evidence.items
            for point in evidence.points(item)
            for text, _ in point.wordings * (len(point.wordings) > 1)
        ],
        columns=["item", "sentence", "mention", "polarity"],
    )
    if rows.empty:
        return evidence
    missing = [len(values) for values in catalog.attributes.values()]
    slots, given = [""], [missing]
    for at, (name, values) in enumerate(() if is_blind else catalog.attributes.items()):
        slots += [f"{name}={value}" for value in values]
        given += [[*missing[:at], value, *missing[at + 1 :]] for value in range(len(values))]
    tokens = encode_sentences(rows["sentence"], rows["mention"], catalog, config.seq_max_len)
    feature = catalog.word_ids(rows["mention"])
    unknown = ((tokens == UNK).sum(1) - (feature == UNK)).clip(0)
    examples = {
        "user": np.full(len(rows), len(catalog.users), np.int32),
        "item": catalog.item_ids(rows["item"]),
        "feature_word": feature,
        "tone": (rows["polarity"] >= 0).to_numpy(np.int32),
        "tokens": tokens,
    }
    examples = {name: np.concatenate([column] * len(slots)) for name, column in examples.items()}
    if catalog.attributes:
        examples["attributes"] = np.array(given, np.int32).repeat(len(rows), 0)
    held_out = HeldOut(model, examples, catalog, replace(config, batch_size=SCORED_AT_ONCE), own_tone=True)
    with uncompiled() if len(rows) * len(slots) < WORTH_COMPILING else nullcontext():
        losses = held_out()[1].reshape(len(slots), -1) + UNKNOWN_COST * unknown
    scores = iter((-losses / held_out.lengths[: len(rows)]).T.round(4).tolist())

    def with_scores(_: str, point: Point) -> Point:
        if len(point.wordings) < 2:
            return point
        return point._replace(wordings=[(text, next(scores)) for text, _ in point.wordings])

    return replace(evidence.changed(with_scores), slots=slots)


def _winners(_: str, point: Point) -> Point:
    """The wordings that some value of an attribute would get, and the most central, which `eval` compares."""
    best = {choosing.worded(point, [slot]) for _, scores in point.wordings[:1] for slot in range(len(scores))}
    return point._replace(wordings=[one for at, one in enumerate(point.wordings) if not at or one[0] in best])
