"""The served task's measures, for any system's sentences. docs/reference/metrics.md defines them.

A sentence is judged by its words alone, against reviews that neither the model nor the evidence saw.
"""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.extraction import claims_of_sentences
from fairtell.data.extraction.tagging import fold
from fairtell.data.prepared import Prepared
from fairtell.evidence import frames
from fairtell.evidence.building import claims_of, counted_once
from fairtell.evidence.polarity import Polarity
from fairtell.metrics.features import named_features
from fairtell.metrics.specificity import WordCounts, specificity, words_of

logger = logging.getLogger("fairtell")

ENOUGH_REVIEWS = 5
FILLERS = frozenset(("the", "was", "were", "are", "and", "very", "really", "has", "had", "not"))

# A sentence and the reviews that might entail it, the likeliest first -> whether one does.
Entailment = Callable[[list[tuple[str, list[str]]]], float | None]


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
        self.stated = claims_of(self.seen, data.claims)
        self.polarity = Polarity(self.stated)
        self.texts = self.seen.groupby("item")["text"].agg(list).to_dict()
        self.words: dict[str, list[set[str]]] = {}
        self.held: dict[tuple[str, str], bool] = {}
        self.counts, self.of_item = WordCounts(held_out["text"]), held_out.groupby("item").indices
        self.own = {
            pair: row for row, pair in enumerate(zip(held_out["user"], held_out["item"], strict=True))
        }
        votes = claims_of(held_out, data.claims)
        votes = (
            votes.assign(vote=self.polarity.of(votes)).groupby(["item", "feature", "reviewer"])["vote"].sum()
        )
        self.votes: dict[tuple[str, str], dict[str, int]] = {}
        for (item, feature, reviewer), vote in votes[votes != 0].items():
            self.votes.setdefault((item, feature), {})[reviewer] = int(np.sign(vote))
        tables = (data.claims, *data.tables.values())
        self.forms = {
            form: feature
            for rows in tables
            for form, feature in zip(rows["mention"], rows["feature"], strict=True)
        }

    def commonest_claim(self) -> tuple[str, str]:
        """The mention and the sentence of the commonest praise or complaint."""
        plain = self.stated[(self.stated["kind"] == "adjective") & ~self.stated["negated"]]
        plain = plain[self.polarity.of(plain) != 0]
        if plain.empty:
            return "", ""
        mention, opinion, plural = plain.value_counts(["mention", "opinion", "plural"]).index[0]
        return mention, frames.plain(mention, (opinion,), plural)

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
        rows["feature"] = [self.forms.get(mention, mention) for mention in rows["mention"]]
        answered = (rows["sentence"] != "").to_numpy()
        enough = np.array([len(self.texts.get(item, ())) >= ENOUGH_REVIEWS for item in rows["item"]], bool)
        rows = rows[answered].reset_index(drop=True)
        items, said = rows["item"].tolist(), rows["sentence"].tolist()
        own = [self.own.get(pair, -1) for pair in zip(rows["user"], items, strict=True)]
        scores = {
            "answered": _mean(answered),
            "answered_five_reviews": _mean(answered[enough]),
            "supported": _mean([self._holds(*pair) for pair in zip(items, said, strict=True)]),
            "specificity": specificity(said, items, self.counts, self.of_item, own),
            "confirmed": self._confirmed(rows),
            "distinct": len(set(said)) / len(said) if said else None,
            "unnamed_feature": _mean(
                [not self._holds(i, m) for i, m in zip(items, rows["mention"], strict=True) if words_of(m)]
            ),
        }
        if self.entailment and entail:
            scores["entailed"] = self.entailment(
                [(one, self._likeliest(item, one)) for item, one in zip(items, said, strict=True)]
            )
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

    def _confirmed(self, rows: pd.DataFrame) -> float | None:
        about = rows.assign(row=rows.index)[rows["feature"] != ""]
        claims = claims_of_sentences(about)
        claims = claims[
            claims["feature"].to_numpy() == rows["feature"].to_numpy()[claims["row"].to_numpy(int)]
        ]
        signs = np.sign(np.bincount(claims["row"].to_numpy(int), self.polarity.of(claims), len(rows)))
        agreed = []
        for user, item, feature, sign in zip(rows["user"], rows["item"], rows["feature"], signs, strict=True):
            votes = [
                vote for reviewer, vote in self.votes.get((item, feature), {}).items() if reviewer != user
            ]
            if sign and votes:
                agreed.append(sign * sum(votes) > 0)
        return _mean(agreed)


def _mean(values: Any) -> float | None:
    return float(np.mean(values)) if len(values) else None
