"""The chooser learns which of an item's points a user goes on to write about, under USER's weights."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from mindspore import mutable, nn, ops

from fairtell.config import Config
from fairtell.data.batches import Batch, to_tensors
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples, select
from fairtell.data.prepared import Prepared
from fairtell.debiasing.losses import no_losses
from fairtell.debiasing.objective import HELD_FIXED, MaxObjective, MinObjective, WeightedLoss
from fairtell.debiasing.propensities import initial_propensities
from fairtell.debiasing.step import MAXIMISE, MINIMISE, Adam, GroupStep
from fairtell.debiasing.weights import Adversary, Weights
from fairtell.evidence import choosing
from fairtell.evidence.building import Corpus, Made, counted_once, evidence_of
from fairtell.evidence.choosing import CANDIDATES, RECOMMENDATION, UNTRAINED
from fairtell.evidence.points import Evidence
from fairtell.models.layers import Tensors, parameter
from fairtell.opinions.meaning import spelt_words
from fairtell.opinions.prose import words_in
from fairtell.opinions.reviews import TRAIT, VERDICT
from fairtell.opinions.words import fold

logger = logging.getLogger("fairtell")

HIDDEN, BATCH, STEPS, RATE = 16, 512, 250, 0.02
FEWEST_EXAMPLES, MOST_REVIEWS = 500, 30_000
POWERS = (0.15, 0.3, 0.45)  # of the weights
LEAST_HITS = 0.9  # of the most said point's: a stronger power may not fall below this
ABSENT = -1e4


class Choices(NamedTuple):
    """A row for each review, with its item's candidates as they would be without that review."""

    reviews: pd.DataFrame
    inputs: np.ndarray  # (N, CANDIDATES, inputs)
    features: np.ndarray  # (N, CANDIDATES) names, empty where there is no candidate
    described: np.ndarray  # (N, CANDIDATES) whether the review names that feature
    shares: np.ndarray  # (N, CANDIDATES) of these reviews, which name it

    def hits(self, weights: Mapping[str, Any] | None) -> tuple[float, float]:
        """The share of choices that the review names, plain and weighted by 1/√frequency.

        Without `weights`, the choice is the most said point.
        """
        scores = self.inputs[..., 0] if weights is None else choosing.scores(weights, self.inputs)
        chosen = np.arange(len(scores)), np.where(self.features == "", ABSENT, scores).argmax(1)
        hits = self.described[chosen]
        return float(hits.mean()), float((hits * self.shares[chosen] ** -0.5).mean())


def choices(
    evidence: Evidence,
    made: Mapping[str, list[Made]],
    reviews: pd.DataFrame,
    subjects: Mapping[int, set[str]],
) -> Choices:
    """`subjects` holds what each review describes. A review counts in `evidence` if its split is train."""
    reviews = reviews[reviews["review"].isin(subjects.keys()) & reviews["item"].isin(made.keys())]
    reviews = reviews.sample(min(len(reviews), MOST_REVIEWS), random_state=0)
    inputs = np.zeros((len(reviews), CANDIDATES, len(UNTRAINED)), np.float32)
    features, described = np.full(inputs.shape[:2], "", object), np.zeros(inputs.shape[:2], bool)
    words = [set(map(fold, words_in(text))) for text in reviews["text"]]
    uses, shares = Counter(word for own in words for word in own), np.ones(inputs.shape[:2])
    praise = {
        item: [one for one in own if one.point.polarity > 0][: 3 * CANDIDATES] for item, own in made.items()
    }
    columns = (reviews[name].tolist() for name in ("review", "user", "item", "split"))
    for row, (review, user, item, split) in enumerate(zip(*columns, strict=True)):
        own = subjects[review] if split == "train" else set()
        points = [one.without(user, own) for one in praise[item]]
        least = 2 if evidence.needs_two(item) else 1
        points = sorted((one for one in points if one.support >= least), key=lambda one: -one.weight)
        if among := choosing.candidates(points, RECOMMENDATION):
            interests = {
                name: count - (name in own) for name, count in evidence.interests.get(user, {}).items()
            }
            others = evidence.reviewers[item] - bool(own)
            inputs[row, : len(among)] = choosing.inputs(among, others, interests, evidence.feature_shares)
            for at, point in enumerate(among):
                named = set(map(fold, spelt_words(point.feature)))
                features[row, at], described[row, at] = point.names[0], named <= words[row]
                shares[row, at] = max(min((uses[word] for word in named), default=0), 1) / len(words)
    kept = features[:, 1] != ""  # there is a choice
    return Choices(reviews[kept], inputs[kept], features[kept], described[kept], shares[kept])


def lessons(data: Prepared) -> tuple[Evidence, Choices, Choices]:
    """The evidence of the training reviews alone, as `eval` uses the chooser too, and the rows to learn."""
    train, valid = (counted_once(data.reviews[data.reviews["split"] == side]) for side in ("train", "valid"))
    corpus = Corpus(train, data.claims)
    made = dict(corpus.items())
    evidence, said = evidence_of(corpus, made.items()), data.claims[data.claims["kind"] != VERDICT]
    named = said["feature"].isin(corpus.aspects) & (said["kind"] != TRAIT)
    subjects: dict[int, set[str]] = {}
    for review, subject in zip(said["review"], said["feature"].where(named, said["opinion"]), strict=True):
        subjects.setdefault(review, set()).add(subject)
    return evidence, choices(evidence, made, train, subjects), choices(evidence, made, valid, subjects)


class Chooser(nn.Cell):
    """`evidence.choosing.scores`, with each example's loss in the place of a sentence's."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        rng = np.random.default_rng([seed, 11])
        self.direct = parameter(UNTRAINED[:, None])
        self.hidden = parameter(rng.normal(0, 0.3, (len(UNTRAINED), HIDDEN)))
        self.bias, self.output = parameter(np.zeros(HIDDEN)), parameter(np.zeros((HIDDEN, 1)))

    def construct(self, batch: Batch) -> Tensors:
        """The `Losses`: -log of the chance of the points on the example's feature."""
        rows = batch["inputs"].reshape(-1, self.hidden.shape[0])
        hidden = ops.tanh(ops.matmul(rows, self.hidden) + self.bias)
        scores = (ops.matmul(rows, self.direct) + ops.matmul(hidden, self.output)).reshape(-1, CANDIDATES)
        loss = -ops.log((ops.softmax(scores + batch["absent"], -1) * batch["target"]).sum(1) + 1e-9)
        losses = no_losses(ops.zeros_like(loss), ops.ones_like(loss).reshape(-1, 1))
        losses["text"] = loss
        return losses

    def arrays(self) -> dict[str, np.ndarray]:
        names = ("direct", "hidden", "bias", "output")
        return {name: getattr(self, name).asnumpy().squeeze().astype(float).round(5) for name in names}


def examples_of(train: Choices, catalog: Catalog, config: Config) -> tuple[Examples, Catalog]:
    """One for each review and candidate feature that it describes, as USER has one for each (u, i, f)."""
    row, place = np.nonzero(train.described)
    first = ~pd.DataFrame({"row": row, "name": train.features[row, place]}).duplicated().to_numpy()
    row, names = row[first], train.features[row, place][first]
    rows = train.reviews.iloc[row].drop(columns="feature_propensity", errors="ignore")
    lists = {"users": rows["user"], "items": rows["item"], "features": names}
    catalog = replace(catalog, **{name: sorted(set(column)) for name, column in lists.items()})  # type: ignore[arg-type]
    ones = np.ones(len(row), np.float32)
    examples = {
        "user": catalog.user_ids(rows["user"]),
        "item": catalog.item_ids(rows["item"]),
        "feature": catalog.feature_ids(names),
        "inputs": train.inputs[row],
        "absent": (ABSENT * (train.features[row] == "")).astype(np.float32),
        "target": (train.features[row] == names[:, None]).astype(np.float32),
        "share": ones / np.bincount(row)[row].astype(np.float32),
        "user_count": rows.groupby("user")["review"].transform("nunique").to_numpy(np.float32),
        "present": ones,
    }
    if len(row):
        examples |= initial_propensities(rows, examples, catalog, config, ("item_propensity",))
    # Counted over all reviews, as a feature that is seldom a candidate may still be on everyone's lips.
    return examples | {"feature_propensity": train.shares[row, place[first]].astype(np.float32)}, catalog


def fitted(examples: Examples, catalog: Catalog, config: Config) -> dict[str, np.ndarray]:
    """The same game as the backbone's, with no rating and no confounders."""
    config = replace(config, rating_reg=0.0, text_reg=1.0, text_average="positions", seq_max_len=0)
    cell, rng = Chooser(config.seed), np.random.default_rng([config.seed, 12])
    adversary = Adversary(config, catalog) if config.has_adversary else None
    weighted = WeightedLoss(config, Weights(config, catalog, examples), adversary, ops.sum)
    steps = [GroupStep(MinObjective(config, cell, weighted), Adam(cell.trainable_params()), MINIMISE)]
    if adversary is not None:
        steps.append(GroupStep(MaxObjective(config, weighted), Adam(adversary.trainable_params()), MAXIMISE))
    for step in steps:
        step.grad_reducer = nn.Identity()  # the leader of a cluster trains this alone
    for number in range(STEPS):
        batch = to_tensors(select(examples, rng.integers(len(examples["user"]), size=BATCH)))
        _, parts = steps[0].take(RATE * (1 - number / STEPS), batch)
        for step in steps[1:]:
            step.take(config.max_lr, batch, mutable({name: parts[name] for name in HELD_FIXED}))
    return cell.arrays()


def train_chooser(train: Choices, valid: Choices, catalog: Catalog, config: Config) -> dict[str, list[Any]]:
    """Its weights, or none where there is too little to learn from. `valid` chooses the power."""
    examples, catalog = examples_of(train, catalog, config)
    if len(examples["user"]) < FEWEST_EXAMPLES:
        return {}
    logger.info(f"Training the chooser on {len(examples['user']):,} examples")
    is_free = config.debias != "none" and config.weight_power is None and valid.described.any()
    powers: Iterable[float | None] = POWERS if is_free else [config.weight_power]
    tried = [fitted(examples, catalog, replace(config, weight_power=power)) for power in powers]
    if is_free:
        floor, hits = LEAST_HITS * valid.hits(None)[0], [valid.hits(one) for one in tried]
        best = max(range(len(tried)), key=lambda at: (min(hits[at][0], floor), hits[at][1]))
        logger.info(f"The validation rows chose the power {POWERS[best]:g} for its weights")
        tried = [tried[best]]
    return {name: array.tolist() for name, array in tried[0].items()}
