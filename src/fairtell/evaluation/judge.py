"""The served task's measures, for any system's sentences. docs/evaluation.md defines them.

A sentence is judged by its words alone, against reviews that neither the model nor the evidence saw.
The judge uses whole words, a sentiment lexicon and the stars, and nothing that the reader found.
"""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.catalog import rating_scale
from fairtell.data.prepared import Prepared
from fairtell.errors import FairtellError
from fairtell.evidence.building import counted_once
from fairtell.evidence.points import FEW_REVIEWERS
from fairtell.metrics import polarity
from fairtell.metrics.features import named_features
from fairtell.opinions.words import fold

logger = logging.getLogger("fairtell")

ENOUGH_REVIEWS, TRIED_PASSAGES = 5, 3
SMOOTHING = 20
OTHERS = 20  # other rows' items that a sentence's specificity is tried on
WORD = re.compile(r"[^\W\d_]{3,}")
SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")
FILLERS = frozenset(("the", "was", "were", "are", "and", "very", "really", "has", "had", "not"))

# Sentences, each with its item's reviews -> whether one entails it, for some rows.
Entailment = Callable[[list[tuple[str, list[str]]]], list[bool]]


def words_of(text: str) -> set[str]:
    return set(WORD.findall(text.lower()))


def content_words(text: str) -> set[str]:
    return set(map(fold, words_of(text) - FILLERS))


def scored_split(data: Prepared, config: Config) -> str:
    if config.split == "test" and not (data.reviews["split"] == "test").any():
        logger.warning("This run has no test reviews, so its validation reviews are scored.")
        return "valid"
    return config.split


class WordCounts:
    """How many of some reviews hold each word: of all, and of each item's."""

    def __init__(self, items: Sequence[str], texts: Sequence[str]) -> None:
        self.sizes, self.of_item = Counter(items), defaultdict[str, Counter[str]](Counter)
        everywhere = Counter[str]()
        for item, words in zip(items, map(words_of, texts), strict=True):
            everywhere.update(words)
            self.of_item[item].update(words)
        self.shares = {word: count / len(texts) for word, count in everywhere.items()}

    def fit(self, words: set[str], item: str, without: set[str] | None = None) -> float:
        """Σ log((c/p + 20) / (n + 20)) over words, held by c of the item's n reviews and a share p of all.

        `without` holds the words of one of those reviews, which is left out.
        """
        total, size = 0.0, self.sizes[item] - (without is not None) + SMOOTHING
        for word in sorted(self.shares.keys() & words):
            count = self.of_item[item][word] - (word in (without or ()))
            total += math.log((count / self.shares[word] + SMOOTHING) / size)
        return total

    def specificity(
        self, sentences: Sequence[str], items: Sequence[str], own: Sequence[str | None]
    ) -> float | None:
        """How often, in 100, a sentence fits its own item better than another row's; a tie counts half.

        `own` holds each row's own review, if it is among those counted. That review is no judge of it.
        The other row loses its own too, or one sentence for all would beat chance.
        """
        places = list(zip(items, (None if text is None else words_of(text) for text in own), strict=True))
        rng, wins = np.random.default_rng(0), []
        for row, words in enumerate(map(words_of, sentences)):
            home, others = self.fit(words, *places[row]), rng.integers(len(items), size=OTHERS)
            wins += [np.sign(home - self.fit(words, *places[at])) for at in others if items[at] != items[row]]
        return float(50 + 50 * np.mean(wins)) if wins else None


class Judge:
    """Training reviews say what is supported. Those of `split`, and the unused ones, say what holds up."""

    def __init__(self, data: Prepared, split: str) -> None:
        reviews = data.reviews
        seen = counted_once(reviews[reviews["split"] == "train"])
        self.texts = seen.groupby("item")["text"].agg(list).to_dict()
        self.held_out = held_out = counted_once(reviews[reviews["split"].isin((split, "unused"))])
        self.counts = WordCounts(held_out["item"].tolist(), held_out["text"].tolist())
        self.of_item, self.middle = held_out.groupby("item").indices, sum(rating_scale(reviews["rating"])) / 2
        self.voters = held_out[["reviewer", "text", "rating"]].to_numpy()
        self.own = held_out.set_index(["user", "item"])["text"].to_dict()
        self.later = {text: content_words(text) for text in held_out["text"]}
        self.uses = Counter(word for text in held_out["text"] for word in self.later[text])
        self.forms = {form: form for rows in data.tables.values() for form in rows["mention"]}
        # A much-reviewed item gets the same sentence many times.
        self.words = cache(lambda item: list(map(content_words, self.texts.get(item, ()))))
        self.holds, self.votes = cache(self._holds), cache(self._votes)

    def __call__(
        self,
        pairs: pd.DataFrame,
        sentences: Sequence[str],
        mentions: Sequence[str] | None = None,
        entails: Entailment | None = None,
    ) -> dict[str, Any]:
        """`pairs` has `user` and `item`. An empty sentence is no answer. `mentions` can be left out."""
        rows = pairs[["user", "item"]].assign(sentence=list(sentences))
        rows["mention"] = self._mentions(sentences) if mentions is None else list(mentions)
        answered = (rows["sentence"] != "").to_numpy()
        sizes = np.array([len(self.texts.get(item, ())) for item in rows["item"]], int)
        relevant, balanced = self.relevant(rows[sizes >= FEW_REVIEWERS])
        users, items, said, named = (column.tolist() for _, column in rows[answered].items())
        agreed, features = map(self._confirmed, users, items, said, named), zip(items, named, strict=True)
        each = {
            "answered": answered,
            "answered_five_reviews": answered[sizes >= ENOUGH_REVIEWS],
            "supported": list(map(self.holds, items, said)),
            "confirmed": [one for one in agreed if one is not None],
            "relevant": relevant,
            "relevant_balanced": balanced,
            "unnamed_feature": [not self.holds(item, words) for item, words in features if words_of(words)],
        }
        if entails:
            reviews = [self.texts.get(item, []) for item in items]
            each["entailed"] = entails(list(zip(said, reviews, strict=True)))
        scores, own = means(each), [self.own.get(pair) for pair in zip(users, items, strict=True)]
        scores["specificity"] = self.counts.specificity(said, items, own)
        scores["distinct"] = len(set(said)) / len(said) if said else None
        scores["rows"] |= dict.fromkeys(("specificity", "distinct"), len(said))
        return scores

    def _mentions(self, sentences: Sequence[str]) -> list[str]:
        """The first feature that each sentence names, the longer of two that start together."""
        spaced = [" ".join(re.findall(r"(?:[^\W_]|['-])+", sentence.lower())) for sentence in sentences]
        named = named_features(spaced, self.forms)
        return [
            min(named[one], key=lambda form: (f" {one} ".find(f" {form} "), -len(form)), default="")
            for one in spaced
        ]

    def _holds(self, item: str, text: str) -> bool:
        """Whether one training review of the item has all of its content words."""
        return any(map(content_words(text).issubset, self.words(item)))

    def relevant(self, rows: pd.DataFrame) -> tuple[list[bool], list[float]]:
        """Whether the user's held-out review names the feature; and that over the root of its frequency."""
        hits, balanced = [], []
        for user, item, mention in zip(rows["user"], rows["item"], rows["mention"], strict=True):
            if (text := self.own.get((user, item))) is not None:
                words = content_words(mention)
                hits.append(hit := bool(words) and words <= self.later[text])
                share = min(self.uses[word] for word in words) / len(self.held_out) if hit else 1
                balanced.append(hit / share**0.5)
        return hits, balanced

    def _confirmed(self, user: str, item: str, sentence: str, mention: str) -> bool | None:
        """None for a sentence that takes no side, and for a feature that nobody else names."""
        side = np.sign(polarity([sentence])[0])
        votes = [vote for by, vote in self.votes(item, mention).items() if by != user] if side else []
        return side * sum(votes) > 0 if votes else None

    def _votes(self, item: str, mention: str) -> dict[str, float]:
        """Of the held-out reviewers who name it: by their sentences on it, or else by any stars."""
        words, votes = content_words(mention), {}
        for reviewer, text, rating in self.voters[self.of_item.get(item, [])]:
            if words and words <= self.later[text]:
                tone = polarity(one for one in SENTENCE.findall(text) if words <= content_words(one))
                votes[reviewer] = np.sign(tone.sum() or np.nan_to_num(rating - self.middle))
        return votes


def means(values: Mapping[str, Any]) -> dict[str, Any]:
    """Each measure's mean, and under "rows" the number of rows that it rests on."""
    found = {key: float(np.mean(rows)) if len(rows) else None for key, rows in values.items()}
    return found | {"rows": {key: len(rows) for key, rows in values.items()}}


def passages(sentence: str, reviews: list[str]) -> list[str]:
    """The likeliest places to find it: a review's sentence that shares most words, with the one before it."""
    words, found = content_words(sentence), []
    for review in reviews:
        parts = SENTENCE.findall(review)
        for at, part in enumerate(parts):
            if shared := len(words & content_words(part)):
                found.append((-shared, len(part), "".join(parts[max(at - 1, 0) : at + 1]).strip()))
    return [passage for *_, passage in sorted(found)[:TRIED_PASSAGES]]


def entailment(config: Config) -> Entailment | None:
    """For `--nli_rows` drawn sentences, whether the likeliest label, given some passage, is entailment."""
    if not (name := config.nli_model):
        return None
    try:
        from transformers import pipeline
    except ImportError:
        raise FairtellError('--nli_model needs the nli extra: pip install ".[nli]" in the checkout') from None
    try:
        classify = pipeline("text-classification", name, device="cpu")
    except (OSError, ValueError) as error:
        raise FairtellError(f"cannot load --nli_model {name}: {str(error).splitlines()[0]}") from None
    if not any(label.lower() == "entailment" for label in classify.model.config.label2id):
        raise FairtellError(f"--nli_model {name} has no label 'entailment'. Try facebook/bart-large-mnli")

    def entails(passage: str, sentence: str) -> bool:
        pair = {"text": passage, "text_pair": sentence[:1].upper() + sentence[1:].rstrip(".") + "."}
        return classify([pair], truncation=True)[0]["label"].lower() == "entailment"

    def judged(rows: list[tuple[str, list[str]]]) -> list[bool]:
        drawn = (rows[at] for at in np.random.default_rng(0).permutation(len(rows))[: config.nli_rows])
        return [any(entails(passage, row[0]) for passage in passages(*row)) for row in drawn]

    return judged
