"""The names behind a model's ids, and the scale of its ratings."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fairtell.config import Config
from fairtell.data.copies import latest_reviews
from fairtell.reading.values import uncased

if TYPE_CHECKING:
    import pandas as pd

    from fairtell.data.prepared import Prepared

BOS, EOS, PAD, UNK = range(4)
SPECIAL_WORDS = ("<bos>", "<eos>", "<pad>", "<unk>")
COPY_WORD = "<feature>"
OPINION_WORDS = ("<opinion1>", "<opinion2>")  # in catalogs up to format 3. No decoder writes them
BOUGHT = 1.0  # stands in the sums for the rating that a log without stars lacks. It is never shown
_SHOW_THEIR_TOP = 100  # so many ratings reach the top of their scale


def tokens_of(sentence: str, mention: str) -> list[str]:
    """Split on spaces, but keep a mention of several words as one token."""
    if " " not in mention:
        return sentence.split()
    before, found, after = f" {sentence} ".partition(f" {mention} ")
    return before.split() + ([mention] if found else []) + after.split()


class Index:
    """Names to ids. A name that is not listed gets `unknown`: by default, one past the last id."""

    def __init__(self, names: Sequence[str], unknown: int | None = None) -> None:
        self.ids = {name: position for position, name in enumerate(names)}
        self.unknown = len(names) if unknown is None else unknown

    def __call__(self, names: Iterable[str]) -> np.ndarray:
        return np.array([self.ids.get(name, self.unknown) for name in names], dtype=np.int32)

    def __contains__(self, name: str) -> bool:
        return name in self.ids


class UserIndex(Index):
    """It finds an email address in any case."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(names)
        self.ids = {uncased(name): at for name, at in self.ids.items() if "@" in name} | self.ids

    def __call__(self, names: Iterable[str]) -> np.ndarray:
        return super().__call__(name if name in self.ids else uncased(name) for name in names)

    def __contains__(self, name: str) -> bool:
        return name in self.ids or uncased(name) in self.ids


@dataclass(frozen=True)
class Catalog:
    words: list[str]  # the special words, the vocabulary, then any copy token
    users: list[str]
    items: list[str]
    features: list[str]
    forms: dict[str, str]  # each way of writing a feature ("rooms") to the feature ("room")
    attributes: dict[str, list[str]]  # the values of each attribute that the model reads
    rating_low: float
    rating_high: float
    rating_mean: float
    rating_spread: float
    positive_from: float  # the resolved `mean_rating`
    synthetic: bool
    rated: bool = True  # if not, the log had no ratings, and the five numbers above are placeholders

    @cached_property
    def word_ids(self) -> Index:
        return Index(self.words, UNK)

    @cached_property
    def user_ids(self) -> Index:
        return UserIndex(self.users)

    @cached_property
    def item_ids(self) -> Index:
        return Index(self.items)

    @cached_property
    def feature_ids(self) -> Index:
        return Index(self.features)

    @property
    def copy_id(self) -> int | None:
        return len(self.words) - 1 if self.words[-1] == COPY_WORD else None

    def sentence(self, tokens: Iterable[int], feature: str = "") -> str:
        return " ".join(self.spelt(tokens, feature))

    def spelt(self, tokens: Iterable[int], feature: str = "") -> list[str]:
        """The words up to <eos>. A copied feature from outside the vocabulary comes back as <unk>."""
        copied = bool(feature) and self.copy_id is not None and feature not in self.word_ids
        words = []
        for token in tokens:
            if token == EOS:
                break
            words.append(feature if copied and token == UNK else self.words[token])
        return words

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def rated_reviews(data: "Prepared", config: Config, split: str) -> "pd.DataFrame":
    """One row for each review of a split whose rating counts. The release counts all that have a sentence."""
    if config.all_ratings or not data.has_text:
        return latest_reviews(data.reviews[data.reviews["split"] == split])
    return data.tables[split].drop_duplicates("review")


def rating_scale(ratings: "np.ndarray | pd.Series") -> tuple[float, float]:
    """The ends of their scale. Fours and fives are still on one from 1, and a few threes on one up to 5."""
    low, high = float(ratings.min()), float(ratings.max())
    if len(ratings) < _SHOW_THEIR_TOP and (low > 1 or low == high == 1):
        high = max(high, 5)
    return (min(low, 0), 1) if high <= 1 else (min(low, 1), high)


def build_catalog(data: "Prepared", config: Config) -> Catalog:
    """Users, items, words and the rating scale come from training reviews; features from every split.

    With --split_method all, the validation reviews' users and items are known too.
    """
    train = data.train
    counts: Counter[str] = Counter()
    for sentence, mention in zip(train["sentence"], train["mention"], strict=True):
        counts.update(tokens_of(sentence, mention))
    reserved = (*SPECIAL_WORDS, *OPINION_WORDS, COPY_WORD)
    common = [word for word, _ in counts.most_common() if word not in reserved][: config.vocab_size]
    forms: dict[str, str] = {}
    for rows in (train, data.valid, data.test):
        forms.update(zip(rows["mention"], rows["feature"], strict=True))
    features = list(dict.fromkeys(f for rows in (train, data.valid, data.test) for f in rows["feature"]))
    rated = rated_reviews(data, config, "train")
    named = [train, rated]
    if config.all_ratings and data.stats.get("split_method") == "all":
        named.append(data.reviews)
    ratings, positive_from = np.array([BOUGHT]), BOUGHT / 2
    if data.has_ratings:
        ratings = rated["rating"].to_numpy(dtype=float)
        positive_from = sum(rating_scale(ratings)) / 2 if config.mean_rating is None else config.mean_rating
    return Catalog(
        words=[*SPECIAL_WORDS, *common, *[COPY_WORD] * config.copy_token],
        users=list(dict.fromkeys(user for rows in named for user in rows["user"])),
        items=list(dict.fromkeys(item for rows in named for item in rows["item"])),
        features=features,
        forms=forms | {feature: feature for feature in features},
        attributes={name: sorted(set(train[name]) - {""}) for name in config.attribute_inputs},
        rating_low=float(ratings.min()),
        rating_high=float(ratings.max()),
        rating_mean=float(ratings.mean()),
        rating_spread=float(ratings.std()) or 1.0,
        positive_from=positive_from,
        synthetic=data.synthetic,
        rated=data.has_ratings,
    )
