"""Explanations that need no model. A score means little until it is read beside theirs."""

from collections import Counter

import numpy as np
import pandas as pd

COMMON_WORDS = 4


def common_words(train: pd.DataFrame, rows: pd.DataFrame) -> list[str]:
    """The feature and the commonest training words: word salad, which ROUGE-1 rewards."""
    counts = Counter(word for sentence in train["sentence"] for word in sentence.split())
    salad = " ".join(word for word, _ in counts.most_common(COMMON_WORDS))
    return [f"{mention} {salad}" for mention in rows["mention"]]


def template(train: pd.DataFrame, rows: pd.DataFrame) -> list[str]:
    return [f"the {mention} is very good" for mention in rows["mention"]]


def retrieval(train: pd.DataFrame, rows: pd.DataFrame) -> list[str]:
    """A training sentence on the same feature: about the same item, else by the same user, else any."""
    found = pd.Series(np.nan, index=range(len(rows)), dtype=object)
    for keys in (["mention", "item"], ["mention", "user"], ["mention"]):
        candidates = train.drop_duplicates(keys)[[*keys, "sentence"]]
        matched = rows[keys].merge(candidates, on=keys, how="left")["sentence"].astype(object)
        found = found.where(found.notna(), matched)
    return [s if isinstance(s, str) else t for s, t in zip(found, template(train, rows), strict=True)]


MODEL_FREE = {"common_words": common_words, "template": template, "retrieval": retrieval}
