"""Turn a log of reviews into prepared data, accounting for every row."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.copies import PAIR, first_copies
from fairtell.data.prepared import (
    CLAIM_TYPES,
    COLUMNS,
    FORMAT_VERSION,
    OPTIONAL_COLUMNS,
    PROPENSITIES,
    REVIEW_COLUMNS,
    SPLITS,
    Prepared,
    claims_by_review,
    joined_texts,
)
from fairtell.data.removed import Awaited, Withheld
from fairtell.data.splitting import SIDES, TRAIN, UNUSED, k_core, split_log
from fairtell.errors import FairtellError
from fairtell.opinions.extraction import FOREIGN, Extraction, claims_of_sentences, extract
from fairtell.reading import ReviewLog

_EXAMPLE_TEXT = ("feature", "mention", "sentence")
_FEWEST_RATED = 10  # reviews with a sentence: fewer cannot be split, nor teach a model to write
_RESERVED = (*COLUMNS, *REVIEW_COLUMNS, "row", "predicted_rating")


def assemble(log: ReviewLog, config: Config) -> Prepared:
    rows, dropped = stored_columns(log), log.dropped.copy()
    ids = numbered_ids(rows, log) if log.is_moderated else {}  # no other log is likely to need them
    examples, no_example, claims, notes = extracted(log, config)
    notes = log.notes + notes
    if log.has_ratings and (starless := rows["rating"].isna().to_numpy()[examples["row"]]).any():
        unrated, rated = (examples["row"][side].nunique() for side in (starless, ~starless))
        if rated < min(unrated, _FEWEST_RATED):
            raise FairtellError(
                f"{rated:,} reviews have both a rating and a usable sentence, and {unrated:,} only the "
                "sentence. Remove the column of ratings to get reasons, or that of text to train ratings"
            )
        no_example["no rating"] += unrated
        examples = examples[~starless]
    if log.has_text and examples.empty:
        notes.append(
            f"reviews that are not in English: {no_example[FOREIGN]:,}, so only "
            f"{'ratings and ' * log.has_ratings}rankings are trained. Translate the text, or give your own "
            "features with --features_path and --language_check false"
        )
        log, rows, claims = replace(log, has_text=False), rows.assign(text=""), claims[:0]
    claims = claims_by_review(claims, rows["review"].to_numpy())
    if log.has_text and (config.min_feature_count or config.max_features):
        examples = _with_common_features(examples, config, no_example)
    outside = rows[:0]
    if config.k_core:
        kept = _in_core(rows, rows.loc[examples["row"]] if log.has_text else rows, config.k_core)
        outside = rows[~kept].drop_duplicates("user")  # they may be most of the log
        rows, examples = rows[kept], examples[kept[examples["row"]]]
        claims = claims[claims["review"].isin(rows["review"])].reset_index(drop=True)
        dropped[f"outside the {config.k_core}-core"] += int((~kept).sum())
        if log.has_text and (left := len(rows) - examples["row"].nunique()) != no_example.total():
            no_example = Counter({"no usable sentence": left})  # the reasons were counted before the cut

    rng = np.random.default_rng(config.split_seed)
    examples = random_one_first(with_review_columns(examples, rows), rng)
    first = ~examples["review"].duplicated().to_numpy()
    reviews = review_table(rows, log)
    if copies := int((reviews["original"] != reviews["review"]).sum()):
        notes.append(
            f"reviews that copy an earlier one: {copies:,}. "
            "Copies stay on one side of the split, and count once as evidence."
        )
    review_of_example = np.searchsorted(reviews["review"], examples["review"])
    starless = reviews["rating"].isna().to_numpy() & log.has_ratings
    # The reviews that the split is drawn over and scored on.
    scored = review_of_example[first] if log.has_text else np.flatnonzero(~starless)
    lead_features = examples["feature"][first] if log.has_text else None
    method, sides, advice = split_log(reviews, scored, lead_features, config, rng)
    sides[starless] = UNUSED
    reviews["split"] = pd.Series(np.array(SIDES, dtype=object)[sides], dtype=str)
    train, valid, test = (
        examples[(sides[review_of_example] == side) & (first | (side == TRAIN))].reset_index(drop=True)
        for side in range(len(SPLITS))
    )
    stats = {
        "synthetic": log.synthetic,
        "has_text": log.has_text,
        "has_ratings": log.has_ratings,
        "columns": log.chosen,
        "verdicts": log.verdicts,
        "members": members_among(log.members, reviews),
        "review_ids": {str(number): ids[number] for number in reviews["review"] if number in ids},
        "rows_read": len(log.rows) + log.dropped.total(),
        "dropped": dict((+dropped).most_common()),
        "without_example": dict((+no_example).most_common()),
        "split_method": method,
        "split_seed": config.split_seed,
        "seq_max_len": config.seq_max_len,
    }
    data = Prepared(train, valid, test, stats, reviews, claims).with_whole_propensities()
    for name in PROPENSITIES:
        if name in rows and name not in data.train:
            notes.append(f"some training reviews have no {name}, so the column is ignored")
    stats |= sizes(data, examples) | {"notes": notes + advice}
    data = Awaited.of(data).noted(log.aside).kept_in(data)
    aside = pd.concat([log.aside, outside[PAIR].assign(reason="k-core")])
    return Withheld.of(data).after(aside, reviews[:0], reviews[:0])[0].kept_in(data) if len(aside) else data


def numbered_ids(rows: pd.DataFrame, log: ReviewLog) -> dict[int, str]:
    return {number: one for number, one in zip(rows["review"], log.ids, strict=False) if one}


def members_among(members: dict[str, str], reviews: pd.DataFrame) -> dict[str, str]:
    users = {*reviews["user"]}
    return {address: user for address, user in members.items() if user in users}


def sizes(data: Prepared, examples: pd.DataFrame) -> dict[str, Any]:
    """The counts of the paper's Table 1, which are of the `examples` or else the ratings, and the split's."""
    reviews = data.reviews
    rows = examples if data.has_text else reviews[reviews["rating"].notna() | (not data.has_ratings)]
    scored = reviews[reviews["review"].isin(rows["review"])]
    users, items, ratings = rows["user"].nunique(), rows["item"].nunique(), rows["rating"].dropna()
    return {
        "format_version": FORMAT_VERSION,
        "reviews": len(scored),
        "tuples": len(examples),
        "users": users,
        "items": items,
        "features": examples["feature"].nunique(),
        "density": rows.groupby(PAIR, sort=False).ngroups / max(users * items, 1),
        "words_per_sentence": sum(text.count(" ") + 1 for text in examples["sentence"])
        / max(len(examples), 1),
        "rating_range": [float(ratings.min()), float(ratings.max())] if len(ratings) else None,
        "kept_reviews": len(reviews),
        "claims": len(data.claims),
        "copies": int((reviews["original"] != reviews["review"]).sum()),
        "split_reviews": {side: int((scored["split"] == side).sum()) for side in SIDES},
        "split_kept_reviews": {side: int((reviews["split"] == side).sum()) for side in SIDES},
        "split_tuples": {name: len(table) for name, table in data.tables.items()},
    }


def extracted(log: ReviewLog, config: Config, features: frozenset[str] | None = None) -> Extraction:
    """`features` count besides those that are mined from the log."""
    if config.opinions_path and (log.extracted or not log.has_text):
        raise FairtellError("--opinions_path needs a log with the reviews' whole text, to check its quotes")
    if not log.has_text:
        nothing = pd.DataFrame(columns=["row", "sentence", *CLAIM_TYPES]).astype({"row": "int64"})
        return Extraction(nothing, Counter(), nothing, [])
    if not log.extracted:
        return extract(log.rows, config, features)
    examples, unusable = _as_given(log.rows, config.seq_max_len)
    if examples.empty:
        raise FairtellError("no row has both a feature and a sentence. Check --dataset_path")
    uncut = examples.assign(sentence=log.rows["text"].to_numpy()[examples["row"]])
    return Extraction(examples, unusable, claims_of_sentences(uncut), [])


def _as_given(rows: pd.DataFrame, max_tokens: int) -> tuple[pd.DataFrame, Counter[str]]:
    """Sentences that were extracted elsewhere, word for word, cut as the release cuts them."""
    features = rows["feature"].tolist()
    sentences = [
        _cut(text, feature, max_tokens) for text, feature in zip(rows["text"], features, strict=True)
    ]
    examples = pd.DataFrame(
        {"row": range(len(rows)), "feature": features, "mention": features, "sentence": sentences}
    )
    if "opinion" in rows:
        examples["opinion"] = rows["opinion"].array
    usable = (examples["feature"] != "") & (examples["sentence"] != "")
    return examples[usable], Counter({"no feature or no sentence": int((~usable).sum())})


def _cut(text: str, feature: str, max_tokens: int) -> str:
    words = text.split()
    with_whole_feature = " ".join(words[: max_tokens + feature.count(" ")])
    return with_whole_feature if f" {feature} " in f" {with_whole_feature} " else " ".join(words[:max_tokens])


def stored_columns(log: ReviewLog) -> pd.DataFrame:
    """The log's rows with their review's number, in the names and types that are stored."""
    source = log.rows.reset_index(drop=True)
    numbers = [name for name in ("rating", *OPTIONAL_COLUMNS) if name in source]
    rows = pd.DataFrame({"review": _review_numbers(source, log)})
    for name in ("user", "item", "split", "text"):
        rows[name] = source[name].astype(str) if name in source else ""
    rows[numbers] = source[numbers].astype("float64")
    for name in log.attributes:
        rows[f"{name}_attribute" if name in _RESERVED else name] = source[name].astype(str)
    return rows


def with_review_columns(examples: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    joined = rows.drop(columns=["split", "text"]).loc[examples["row"]].reset_index(drop=True)
    for name in _EXAMPLE_TEXT:
        joined[name] = examples[name].astype(str).array
    return joined[[*COLUMNS, *(name for name in joined if name not in COLUMNS)]]


def review_table(rows: pd.DataFrame, log: ReviewLog) -> pd.DataFrame:
    """One row per review. `split` is still the source's, or empty."""
    reviews = rows.drop(columns=["text", "feature_propensity"], errors="ignore").drop_duplicates("review")
    reviews = reviews.reset_index(drop=True)
    reviews["text"] = joined_texts(rows["text"], rows["review"].to_numpy())
    # An extracted sentence is not the review: one person may well say "the room was clean" twice.
    numbers = reviews["review"].to_numpy()
    reviews["original"] = numbers if log.extracted else numbers[first_copies(reviews)]
    return reviews[[*REVIEW_COLUMNS, *(name for name in reviews if name not in REVIEW_COLUMNS)]]


def _review_numbers(rows: pd.DataFrame, log: ReviewLog) -> np.ndarray:
    """A row is a review, except where a source gives a review's features on consecutive rows."""
    if not (log.synthetic or ("feature" in rows and not log.extracted)):
        return np.arange(len(rows))
    identity = rows[[name for name in ("user", "item", "rating", "split") if name in rows]].fillna(0)
    return (identity != identity.shift()).any(axis=1).to_numpy(dtype=bool).cumsum() - 1


def _with_common_features(examples: pd.DataFrame, config: Config, no_example: Counter[str]) -> pd.DataFrame:
    counts = examples["feature"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    common = counts[counts >= config.min_feature_count].index[: config.max_features or None]
    kept = examples[examples["feature"].isin(common)]
    if kept.empty:
        raise FairtellError(
            "no review is left: every one is only about rare features. Lower --min_feature_count"
        )
    no_example["only about rare features"] += examples["row"].nunique() - kept["row"].nunique()
    return kept


def _in_core(rows: pd.DataFrame, counted: pd.DataFrame, k: int) -> np.ndarray:
    """Mask of the `rows` whose user and item are both in the k-core of the `counted` ones."""
    core = counted[["user", "item"]][k_core(counted, k)]
    if core.empty:
        raise FairtellError(f"no review is left: every one is outside the {k}-core. Lower --k_core")
    return (rows["user"].isin(core["user"].unique()) & rows["item"].isin(core["item"].unique())).to_numpy()


def random_one_first(examples: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Move a random example of each review to its front: the one that stands for the review."""
    review = examples["review"].to_numpy()
    _, starts, sizes = np.unique(review, return_index=True, return_counts=True)
    others = np.ones(len(review), dtype=bool)
    others[starts + rng.integers(sizes)] = False
    return examples.iloc[np.lexsort((others, review))].reset_index(drop=True)
