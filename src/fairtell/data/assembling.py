"""Turn a log of reviews into the three tables, accounting for every row."""

from collections import Counter

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.extraction import extract_examples
from fairtell.data.prepared import COLUMNS, FORMAT_VERSION, OPTIONAL_COLUMNS, SPLITS, Prepared
from fairtell.data.reviews import ReviewLog
from fairtell.data.split_advice import can_be_scored, check_split
from fairtell.data.splitting import TRAIN, UNUSED, k_core, split_reviews
from fairtell.data.summary import count_table
from fairtell.errors import FairtellError


def assemble(log: ReviewLog, config: Config) -> Prepared:
    rows = log.rows
    examples, unusable = (
        _as_given(rows, config.seq_max_len) if log.extracted else extract_examples(rows, config)
    )
    dropped = log.dropped + unusable
    examples = _join_rows(examples, rows, log)
    examples = _filter(examples, config, dropped)

    rng = np.random.default_rng(config.split_seed)
    examples = _random_one_first(examples, rng)
    first = ~examples["review"].duplicated().to_numpy()
    reviews = examples[first]
    method, review_sides, advice = _split(reviews, config, rng)

    sides = review_sides[np.cumsum(first) - 1]
    stored = examples.drop(columns=["row", "split"], errors="ignore")
    train, valid, test = (
        stored[(sides == side) & (first | (side == TRAIN))].reset_index(drop=True)
        for side in range(len(SPLITS))
    )
    stats = {
        "format_version": FORMAT_VERSION,
        "synthetic": log.synthetic,
        "rows_read": len(rows) + log.dropped.total(),
        **count_table(examples),
        "dropped": dict((+dropped).most_common()),
        "split_method": method,
        "split_seed": config.split_seed,
        "seq_max_len": config.seq_max_len,
        "split_reviews": dict(
            zip((*SPLITS, "unused"), np.bincount(review_sides, minlength=UNUSED + 1).tolist(), strict=True)
        ),
        "split_tuples": {"train": len(train), "valid": len(valid), "test": len(test)},
        "notes": [*log.notes, *advice],
    }
    return Prepared(train, valid, test, stats)


def _split(
    reviews: pd.DataFrame, config: Config, rng: np.random.Generator
) -> tuple[str, np.ndarray, list[str]]:
    """The method used, the side of each review, and notes for the user."""
    automatic = config.split_method == "auto"
    if automatic and "split" in reviews:
        sides = reviews["split"].map(SPLITS.index).to_numpy(dtype=np.int64)
        return "source", sides, check_split(reviews, sides, "source")
    method, notes = "paper" if automatic else config.split_method, []
    sides = split_reviews(reviews, method, config.holdout_share, rng)
    if automatic and not can_be_scored(sides):
        method = "random"
        sides = split_reviews(reviews, method, config.holdout_share, rng)
        notes.append(
            "The paper's split holds out only reviews of users who wrote several, which leaves too few to "
            "score here. Used --split_method random instead: its test set is as biased as the training set."
        )
    return method, sides, notes + check_split(reviews, sides, method)


def _as_given(rows: pd.DataFrame, max_tokens: int) -> tuple[pd.DataFrame, Counter[str]]:
    """Sentences that were extracted elsewhere, word for word, cut as the release cuts them."""
    features = rows["feature"].tolist()
    sentences = [
        _cut(text, feature, max_tokens) for text, feature in zip(rows["text"], features, strict=True)
    ]
    examples = pd.DataFrame(
        {"row": range(len(rows)), "feature": features, "mention": features, "sentence": sentences}
    )
    usable = (examples["feature"] != "") & (examples["sentence"] != "")
    return examples[usable], Counter({"no feature or no sentence": int((~usable).sum())})


def _cut(text: str, feature: str, max_tokens: int) -> str:
    words = text.split()
    with_whole_feature = " ".join(words[: max_tokens + feature.count(" ")])
    return with_whole_feature if f" {feature} " in f" {with_whole_feature} " else " ".join(words[:max_tokens])


def _join_rows(examples: pd.DataFrame, rows: pd.DataFrame, log: ReviewLog) -> pd.DataFrame:
    """Give each example its review's number and columns, in the order and types that are stored."""
    carried = [name for name in ("user", "item", "rating", *OPTIONAL_COLUMNS, "split") if name in rows]
    row = examples["row"].to_numpy()
    joined = rows[carried].iloc[row].reset_index(drop=True)
    joined["row"], joined["review"] = row, _review_numbers(rows, log)[row]
    for name in ("feature", "mention", "sentence"):
        joined[name] = pd.Series(examples[name].to_numpy(), dtype=str)
    joined = joined.astype({name: "float64" for name in ("rating", *OPTIONAL_COLUMNS) if name in joined})
    joined = joined[[*COLUMNS, *(name for name in joined if name not in COLUMNS)]].copy()
    for name in log.attributes:
        taken = name in (*COLUMNS, "row", "predicted_rating")
        joined[f"{name}_attribute" if taken else name] = rows[name].iloc[row].reset_index(drop=True)
    text = [name for name in joined if not pd.api.types.is_numeric_dtype(joined[name])]
    return joined.astype(dict.fromkeys(text, str))


def _review_numbers(rows: pd.DataFrame, log: ReviewLog) -> np.ndarray:
    """A row is a review, except where a source gives a review's features on consecutive rows."""
    if not (log.synthetic or ("feature" in rows and not log.extracted)):
        return np.arange(len(rows))
    identity = rows[[name for name in ("user", "item", "rating", "split") if name in rows]]
    return (identity != identity.shift()).any(axis=1).to_numpy(dtype=bool).cumsum() - 1


def _filter(examples: pd.DataFrame, config: Config, dropped: Counter[str]) -> pd.DataFrame:
    def keep(mask: np.ndarray, reason: str, flag: str) -> pd.DataFrame:
        kept = examples[mask]
        if kept.empty:
            raise FairtellError(f"no review is left: every one is {reason}. Lower --{flag}")
        dropped[reason] += examples["row"].nunique() - kept["row"].nunique()
        return kept

    if examples.empty:
        raise FairtellError("no row has both a feature and a sentence. Check --dataset_path")
    if config.min_feature_count or config.max_features:
        counts = examples["feature"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
        common = counts[counts >= config.min_feature_count].index[: config.max_features or None]
        examples = keep(
            examples["feature"].isin(common).to_numpy(), "only about rare features", "min_feature_count"
        )
    if config.k_core:
        examples = keep(k_core(examples, config.k_core), f"outside the {config.k_core}-core", "k_core")
    return examples


def _random_one_first(examples: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Move a random example of each review to its front: the one that stands for the review."""
    review = examples["review"].to_numpy()
    _, starts, sizes = np.unique(review, return_index=True, return_counts=True)
    others = np.ones(len(review), dtype=bool)
    others[starts + rng.integers(sizes)] = False
    return examples.iloc[np.lexsort((others, review))].reset_index(drop=True)
