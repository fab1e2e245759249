"""Every claim that may be shown, kept apart from its point, as a wish asks for finer things than a point."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from fairtell.evidence import assurances, discretion
from fairtell.evidence.building import Corpus
from fairtell.evidence.grouping import LOWEST
from fairtell.evidence.wording import as_written
from fairtell.files import packed_arrays, unpacked_arrays

_SAYING = ["mention", "opinion", "negated", "polarity", "mute"]
_DENIALS = ("no", "not", "non", "too")
_USUAL_NOUN, _MOST_ITEMS = 0.02, 0.45
_LISTS = ("said", "items", "item_nouns", "kinds")


@dataclass(eq=False)
class Sayings:
    """A saying is a claim's words. A row is one use of it, and a voice is one reviewer of one item."""

    said: list[list[Any]]  # each saying's mention, opinion, denial and polarity
    items: list[str]
    item_nouns: list[str]  # which name the item itself: "hotel"
    kinds: list[str]  # those of them that name only some of the items: "sweater"
    uses: np.ndarray  # (sayings,) rows, which lie in the order of the sayings
    mute: np.ndarray  # (sayings,) an objection cut to the words that may be shown. It only counts against
    voice: np.ndarray  # (rows,)
    alone: np.ndarray  # (rows,) the reader's belief that the quote can be shown as it is
    quote_sizes: np.ndarray  # (rows,) bytes of `quotes`; 0 where the clause may not be shown
    quotes: np.ndarray  # UTF-8
    item: np.ndarray  # (voices,) rising
    rating: np.ndarray  # (voices,)
    time: np.ndarray  # (voices,)
    # (sayings,) whether it has a word that few use. Its uses may all be one reviewer's, of several items.
    rare: np.ndarray = field(default_factory=lambda: np.zeros(1, bool))

    def without_quotes(self) -> "Sayings":
        """A saying that few use is a quote too."""
        common = (self.uses >= discretion.SHARED_BY) & ~self.rare
        used = {word for at in np.flatnonzero(common) for text in self.said[at][:2] for word in text.split()}
        kept = common | np.array([negated or side < 0 for _, _, negated, side in self.said], bool)
        said = [[*_cut(one[0], one[1], used.__contains__), *one[2:]] for one in compress(self.said, kept)]
        voice, unknown = self.voice[np.repeat(kept, self.uses)], np.full(len(self.item), np.nan)
        return replace(
            self,
            said=said,
            uses=self.uses[kept],
            mute=(self.mute | ~common)[kept],
            voice=voice,
            alone=np.zeros(len(voice), np.float16),
            quote_sizes=np.zeros_like(voice),
            quotes=self.quotes[:0],
            rating=unknown,
            time=unknown,
            rare=np.zeros(len(said), bool),
        )

    def to_json(self) -> str:
        arrays = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        lists = json.dumps([arrays.pop(name) for name in _LISTS]).encode()
        return packed_arrays(arrays | {"lists": np.frombuffer(lists, np.uint8)})

    @classmethod
    def from_json(cls, text: str) -> "Sayings":
        """Raises ValueError, KeyError or TypeError if `text` is damaged."""
        arrays = unpacked_arrays(text)
        return cls(*json.loads(arrays.pop("lists").tobytes()), **arrays)


def build_sayings(reviews: pd.DataFrame, claims: pd.DataFrame) -> Sayings:
    """From the reviews that the evidence counts, under its rules of what may be shown."""
    corpus = Corpus(reviews, claims)
    stated = corpus.stated
    is_sarcasm = (stated["polarity"] > 0) & (stated["stars"] < LOWEST)
    rows = stated[(stated["weight"] > 0) & ~is_sarcasm].sort_values("item", kind="stable")
    rows = rows.assign(mention=rows["mention"].where(rows["feature"] != "", rows["named"]))
    # Numbered by their words, since any other order would lead back to the reviewers' ids.
    lots = pd.util.hash_pandas_object(rows.groupby(["item", "reviewer"])["quote"].transform("first"), False)
    rows = rows.assign(
        voice=rows.assign(lot=lots).groupby(["item", "lot", "reviewer"]).ngroup(),
        quote=pd.Series(list(_shown(rows, corpus.shared)), rows.index, object),
    )
    voices = rows.drop_duplicates("voice").sort_values("voice")
    item, items = pd.factorize(voices["item"])

    def is_shared(word: str) -> bool:
        return discretion.is_shared(word, corpus.shared) and discretion.is_decent(word)

    mute = rows["quote"].isna()
    claimed = zip(rows["mention"], rows["opinion"], mute, strict=True)
    words = [_cut(name, said, is_shared) if is_mute else [name, said] for name, said, is_mute in claimed]
    rows[["mention", "opinion"]] = np.array(words, object).reshape(-1, 2)
    objects = rows["negated"] | (rows["polarity"] < 0)
    rows = rows.assign(mute=mute, quote=rows["quote"].fillna(""))[~mute | objects]
    rows = rows.drop_duplicates([*_SAYING, "voice"]).sort_values([*_SAYING, "voice"])
    uses, quotes = rows.groupby(_SAYING).size(), [text.encode() for text in rows["quote"]]
    return Sayings(
        [[mention, opinion, bool(negated), int(side)] for mention, opinion, negated, side, _ in uses.index],
        items.tolist(),
        *_item_nouns(corpus),
        uses.to_numpy(np.int32),
        uses.index.get_level_values("mute").to_numpy(bool),
        rows["voice"].to_numpy(np.int32),
        rows["alone"].to_numpy(np.float16),
        np.array(list(map(len, quotes)), np.int32),
        np.frombuffer(b"".join(quotes), np.uint8),
        item.astype(np.int32),
        voices["rating"].to_numpy(float),
        voices["time"].to_numpy(float) // 86_400 * 86_400,
        np.array([bool(corpus.rare_in(f"{mention} {opinion}")) for mention, opinion, *_ in uses.index], bool),
    )


def _item_nouns(corpus: Corpus) -> tuple[list[str], list[str]]:
    stated = corpus.stated
    named = stated.loc[(stated["feature"] == "") & (stated["named"] != ""), ["item", "named"]]
    uses, of_item = named["named"].value_counts(normalize=True), named["item"].value_counts()
    nouns = [noun for noun in uses.index[uses >= _USUAL_NOUN] if corpus.shared.issuperset(noun.split())]

    def spread(noun: str) -> float:
        """The share of the uses of all nouns that falls to items which this one is used for."""
        own = named.loc[named["named"] == noun, "item"].value_counts()
        return float(of_item[own.index][own >= uses[noun] / 3 * of_item[own.index]].sum() / len(named))

    return nouns, [noun for noun in nouns if spread(noun) < _MOST_ITEMS]


def _cut(mention: str, opinion: str, keeps: Callable[[str], bool]) -> list[str]:
    """An objection's words that may be stored. Those that make it a warning stay, so that it still vetoes."""
    mention, opinion = (text.replace("allergic", "allergy") for text in (mention, opinion))  # nobody's own
    warning = assurances.sensitive_words(f"{mention} {opinion} {mention}")
    needed = (*_DENIALS, *filter(discretion.is_decent, warning))
    return [
        " ".join(word for word in text.split() if word in needed or keeps(word))
        for text in (mention, opinion)
    ]


def _shown(rows: pd.DataFrame, shared: frozenset[str]) -> Iterator[str | None]:
    """Each row's quote; empty if only its saying may be shown, and None if not even that."""
    columns = [rows[name].to_numpy() for name in ("reviewer", "mention", "opinion", "quote")]
    for own in rows.groupby("item").indices.values():
        reviewers, *claims = (column[own] for column in columns)
        shows = discretion.judge_of_item(reviewers, claims[-1], claims[0], shared)
        for mention, opinion, quote in zip(*claims, strict=True):
            if quote and shows(quote):
                yield quote
            else:
                yield "" if shows(as_written(mention, opinion, quote)) else None
