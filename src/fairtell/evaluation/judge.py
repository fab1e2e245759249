"""The served task's measures, for any system's sentences. docs/reference/metrics.md defines them.

A sentence is judged by its words alone, against reviews that neither the model nor the evidence saw.
The judge uses whole words, a sentiment lexicon and the stars, and nothing that the reader found.
"""

import logging
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.catalog import rating_scale
from fairtell.data.prepared import Prepared
from fairtell.evidence.building import counted_once
from fairtell.evidence.points import FEW_REVIEWERS
from fairtell.metrics import polarity
from fairtell.metrics.features import named_features
from fairtell.metrics.specificity import WordCounts, specificity, words_of
from fairtell.opinions.words import fold

logger = logging.getLogger("fairtell")

ENOUGH_REVIEWS = 5
SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")
FILLERS = frozenset(("the", "was", "were", "are", "and", "very", "really", "has", "had", "not"))

# A sentence and the reviews that might entail it, the likeliest first -> whether one does, for some rows.
Entailment = Callable[[list[tuple[str, list[str]]]], list[bool]]


def content_words(text: str) -> set[str]:
    return set(map(fold, words_of(text) - FILLERS))


def scored_split(data: Prepared, config: Config) -> str:
    if config.split == "test" and not (data.reviews["split"] == "test").any():
        logger.warning("This run has no test reviews, so its validation reviews are scored.")
        return "valid"
    return config.split


class Judge:
    """Training reviews say what is supported. Those of `split`, and the unused ones, say what holds up."""

    def __init__(self, data: Prepared, split: str, entailment: Entailment | None = None) -> None:
        reviews, self.entailment = data.reviews, entailment
        self.seen = counted_once(reviews[reviews["split"] == "train"])
        held_out = counted_once(reviews[reviews["split"].isin((split, "unused"))])
        self.texts = self.seen.groupby("item")["text"].agg(list).to_dict()
        self.words: dict[str, list[set[str]]] = {}
        self.held: dict[tuple[str, str], bool] = {}
        self.counts, self.of_item = WordCounts(held_out["text"]), held_out.groupby("item").indices
        self.own = {
            pair: row for row, pair in enumerate(zip(held_out["user"], held_out["item"], strict=True))
        }
        self.held_out, self.middle = held_out, sum(rating_scale(reviews["rating"])) / 2
        self.later = list(map(content_words, held_out["text"]))
        self.uses = Counter(word for words in self.later for word in words)
        self.votes: dict[tuple[str, str], dict[str, float]] = {}
        self.forms = {
            form: feature
            for rows in data.tables.values()
            for form, feature in zip(rows["mention"], rows["feature"], strict=True)
        }
        self.commonest = next(iter(data.train.value_counts(["mention", "sentence"]).index), ("", ""))

    def __call__(
        self,
        pairs: pd.DataFrame,
        sentences: Sequence[str],
        mentions: Sequence[str] | None = None,
        entail: bool = True,
    ) -> dict[str, Any]:
        """`pairs` has `user` and `item`. An empty sentence is no answer. `mentions` can be left out."""
        rows = pairs[["user", "item"]].reset_index(drop=True).assign(sentence=list(sentences))
        rows["mention"] = self._mentions(rows["sentence"].tolist()) if mentions is None else list(mentions)
        answered = (rows["sentence"] != "").to_numpy()
        sizes = np.array([len(self.texts.get(item, ())) for item in rows["item"]], int)
        relevant, balanced = self.relevant(rows[sizes >= FEW_REVIEWERS])
        rows = rows[answered].reset_index(drop=True)
        items, said = rows["item"].tolist(), rows["sentence"].tolist()
        own = [self.own.get(pair, -1) for pair in zip(rows["user"], items, strict=True)]
        named = zip(items, rows["mention"], strict=True)
        scores = means(
            {
                "answered": answered,
                "answered_five_reviews": answered[sizes >= ENOUGH_REVIEWS],
                "supported": [self._holds(*pair) for pair in zip(items, said, strict=True)],
                "confirmed": self._confirmed(rows),
                "relevant": relevant,
                "relevant_balanced": balanced,
                "unnamed_feature": [not self._holds(item, words) for item, words in named if words_of(words)],
            }
        )
        scores["specificity"] = specificity(said, items, self.counts, self.of_item, own)
        scores["distinct"] = len(set(said)) / len(said) if said else None
        scores["rows"] |= dict.fromkeys(("specificity", "distinct"), len(said))
        if self.entailment and entail:
            found = self.entailment(
                [(one, self._likeliest(item, one)) for item, one in zip(items, said, strict=True)]
            )
            scores["entailed"], scores["rows"]["entailed"] = means({"": found})[""], len(found)
        return scores

    def _mentions(self, sentences: list[str]) -> list[str]:
        """The first feature that each sentence names, the longer of two that start together."""
        spaced = [
            " ".join("".join(c if c.isalnum() or c in "'-" else " " for c in one.lower()).split())
            for one in sentences
        ]
        named = named_features(spaced, {form: form for form in self.forms})
        return [
            min(named[one], key=lambda form: (f" {one} ".find(f" {form} "), -len(form)), default="")
            for one in spaced
        ]

    def _words(self, item: str) -> list[set[str]]:
        if item not in self.words:
            self.words[item] = list(map(content_words, self.texts.get(item, ())))
        return self.words[item]

    def _holds(self, item: str, text: str) -> bool:
        """Whether one training review of the item has all of its content words."""
        if (item, text) not in self.held:  # a much-reviewed item gets the same sentence many times
            self.held[item, text] = any(map(content_words(text).issubset, self._words(item)))
        return self.held[item, text]

    def _likeliest(self, item: str, sentence: str) -> list[str]:
        words = content_words(sentence)
        shared = [len(words & review) for review in self._words(item)]
        return [self.texts[item][at] for at in np.argsort(shared, kind="stable")[::-1] if shared[at]]

    def relevant(self, rows: pd.DataFrame) -> tuple[list[bool], list[float]]:
        """Whether the user's held-out review names the feature; and that over the root of its frequency."""
        hits, balanced = [], []
        for user, item, mention in zip(rows["user"], rows["item"], rows["mention"], strict=True):
            if (row := self.own.get((user, item))) is not None:
                words = content_words(mention)
                hits.append(hit := bool(words) and words <= self.later[row])
                share = min(self.uses[word] for word in words) / len(self.later) if hit else 1
                balanced.append(hit / share**0.5)
        return hits, balanced

    def _confirmed(self, rows: pd.DataFrame) -> list[bool]:
        agreed = []
        sides = {sentence: np.sign(polarity([sentence])[0]) for sentence in rows["sentence"].unique()}
        for user, item, sentence, mention in rows[["user", "item", "sentence", "mention"]].to_numpy():
            if sides[sentence] and (
                votes := [vote for by, vote in self._votes(item, mention).items() if by != user]
            ):
                agreed.append(sides[sentence] * sum(votes) > 0)
        return agreed

    def _votes(self, item: str, mention: str) -> dict[str, float]:
        """Of the held-out reviewers who name it: by their sentences on it, or else by any stars."""
        if (item, mention) not in self.votes:
            words, votes = content_words(mention), self.votes.setdefault((item, mention), {})
            for row in (row for row in self.of_item.get(item, ()) if words and words <= self.later[row]):
                text, rating, reviewer = (
                    self.held_out[name].iat[row] for name in ("text", "rating", "reviewer")
                )
                about = [one for one in SENTENCE.findall(text) if words <= content_words(one)]
                votes[reviewer] = np.sign(polarity(about).sum() or np.nan_to_num(rating - self.middle))
        return self.votes[item, mention]


def means(values: Mapping[str, Any]) -> dict[str, Any]:
    """Each measure's mean, and under "rows" the number of rows that it rests on."""
    found = {key: float(np.mean(rows)) if len(rows) else None for key, rows in values.items()}
    return found | {"rows": {key: len(rows) for key, rows in values.items()}}
