"""Prepared rows as arrays of ids."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.catalog import BOS, BOUGHT, EOS, PAD, UNK, Catalog, Index, tokens_of

# Columns of equal length, one row per example.
Examples = dict[str, np.ndarray]


def training_rows(train: pd.DataFrame, config: Config) -> pd.DataFrame:
    return train if config.all_sentences else train.drop_duplicates("review")


def encode(rows: pd.DataFrame, catalog: Catalog, seq_max_len: int) -> Examples:
    examples = {
        "user": catalog.user_ids(rows["user"]),
        "item": catalog.item_ids(rows["item"]),
        "feature": catalog.feature_ids(rows["feature"]),
        "feature_word": catalog.word_ids(rows["mention"]),
        "rating": rows["rating"].fillna(BOUGHT).to_numpy(np.float32),
        "tokens": encode_sentences(rows["sentence"], rows["mention"], catalog, seq_max_len),
        # 1 / |F_ui|, so that a review's rating counts once however many sentences it has
        "share": 1 / rows.groupby("review")["review"].transform("size").to_numpy(np.float32),
        "user_count": rows.groupby("user")["review"].transform("nunique").to_numpy(np.float32),
        "item_count": rows.groupby("item")["review"].transform("nunique").to_numpy(np.float32),
    }
    if catalog.attributes:
        examples["attributes"] = encode_attributes(rows, catalog)
    return examples


def encode_ratings(reviews: pd.DataFrame, catalog: Catalog) -> Examples:
    """One example for each review, with an empty sentence."""
    examples = interactions(reviews, catalog)
    ones = np.ones(len(reviews), np.int32)
    for side in ("user", "item"):
        examples[f"{side}_count"] = np.bincount(examples[side])[examples[side]].astype(np.float32)
    tokens = np.tile(np.array([BOS, EOS], np.int32), (len(reviews), 1))
    blank = {"feature": 0 * ones, "feature_word": UNK * ones, "tone": ones, "tokens": tokens}
    return examples | blank | {"share": ones.astype(np.float32)}


def encode_sentences(
    sentences: pd.Series, mentions: pd.Series, catalog: Catalog, seq_max_len: int
) -> np.ndarray:
    """Rows of <bos>, words, <eos>, padding."""
    tokens = np.full((len(sentences), seq_max_len + 2), PAD, dtype=np.int32)
    for row, sentence, mention in zip(tokens, sentences, mentions, strict=True):
        words = catalog.word_ids(tokens_of(sentence, mention)[:seq_max_len])
        row[: len(words) + 2] = (BOS, *words, EOS)
    return tokens


def encode_attributes(columns: Mapping[str, Sequence[str]] | pd.DataFrame, catalog: Catalog) -> np.ndarray:
    """(rows, attributes). A missing or unknown value takes the id after the attribute's last."""
    return np.stack([Index(values)(columns[name]) for name, values in catalog.attributes.items()], axis=1)


def references(rows: pd.DataFrame, catalog: Catalog, config: Config) -> list[str]:
    """Cut and <unk>-mapped, as the authors score them. The row's own feature stays a word."""
    known = catalog.word_ids
    return [
        " ".join(
            w if w in known or w == mention else "<unk>"
            for w in tokens_of(text, mention)[: config.seq_max_len]
        )
        for text, mention in zip(rows["sentence"], rows["mention"], strict=True)
    ]


def interactions(reviews: pd.DataFrame, catalog: Catalog) -> Examples:
    ids = {"user": catalog.user_ids(reviews["user"]), "item": catalog.item_ids(reviews["item"])}
    return ids | {"rating": reviews["rating"].fillna(BOUGHT).to_numpy(np.float32)}


def select(examples: Examples, rows: np.ndarray | slice) -> Examples:
    return {name: column[rows] for name, column in examples.items()}
