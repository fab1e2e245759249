"""Turn a log of reviews into prepared data, accounting for every row."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.copies import first_copies
from fairtell.data.prepared import (
    CLAIM_TYPES,
    COLUMNS,
    FORMAT_VERSION,
    OPTIONAL_COLUMNS,
    REVIEW_COLUMNS,
    SPLITS,
    Prepared,
    claims_by_review,
    joined_texts,
)
from fairtell.data.splitting import (
    SIDES,
    TRAIN,
    check_split,
    holds_out_too_few,
    inseparable,
    k_core,
    place_the_rest,
    source_split,
    split_reviews,
)
from fairtell.data.summary import count_table
from fairtell.errors import FairtellError
from fairtell.opinions.extraction import FOREIGN, Extraction, claims_of_sentences, extract
from fairtell.reading import ReviewLog

_EXAMPLE_TEXT = ("feature", "mention", "sentence")
_FEWEST_RATED = 10  # reviews with a sentence: fewer cannot be split, nor teach a model to write
_RESERVED = (*COLUMNS, *REVIEW_COLUMNS, "row", "predicted_rating")


def assemble(log: ReviewLog, config: Config, features: frozenset[str] | None = None) -> Prepared:
    """`features` count besides those that are mined from the log."""
    rows, dropped = stored_columns(log), log.dropped.copy()
    examples, no_example, claims, notes = extracted(log, config, features)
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
    if config.k_core:
        kept = _in_core(
            rows, rows.loc[examples["row"], ["user", "item"]] if log.has_text else rows, config.k_core
        )
        rows, examples = rows[kept], examples[kept[examples["row"]]]
        claims = claims[claims["review"].isin(rows["review"])]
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
    # The reviews that the split is drawn over and scored on.
    scored = review_of_example[first] if log.has_text else np.arange(len(reviews))
    lead_features = examples["feature"][first] if log.has_text else None
    method, sides, advice = _split(reviews, scored, lead_features, config, rng)
    sides[reviews["rating"].isna().to_numpy() & log.has_ratings] = SIDES.index("unused")
    reviews["split"] = pd.Series(np.array(SIDES, dtype=object)[sides], dtype=str)

    for name in ("item_propensity", "feature_propensity"):
        if name in rows and rows[name][rows["review"].isin(reviews["review"][sides == TRAIN])].isna().any():
            notes.append(f"some training reviews have no {name}, so the column is ignored")
            reviews, examples = (table.drop(columns=name, errors="ignore") for table in (reviews, examples))
    train, valid, test = (
        examples[(sides[review_of_example] == side) & (first | (side == TRAIN))].reset_index(drop=True)
        for side in range(len(SPLITS))
    )
    stats = {
        "format_version": FORMAT_VERSION,
        "synthetic": log.synthetic,
        "has_text": log.has_text,
        "has_ratings": log.has_ratings,
        "columns": log.chosen,
        "rows_read": len(log.rows) + log.dropped.total(),
        **count_table(examples if log.has_text else reviews),
        "kept_reviews": len(reviews),
        "claims": len(claims),
        "copies": copies,
        "dropped": dict((+dropped).most_common()),
        "without_example": dict((+no_example).most_common()),
        "split_method": method,
        "split_seed": config.split_seed,
        "seq_max_len": config.seq_max_len,
        "split_reviews": _per_side(sides[scored]),
        "split_kept_reviews": _per_side(sides),
        "split_tuples": {"train": len(train), "valid": len(valid), "test": len(test)},
        "notes": notes + advice,
    }
    return Prepared(train, valid, test, stats, reviews, claims.reset_index(drop=True))


def _per_side(sides: np.ndarray) -> dict[str, int]:
    return dict(zip(SIDES, np.bincount(sides, minlength=len(SIDES)).tolist(), strict=True))


def _split(
    reviews: pd.DataFrame,
    scored: np.ndarray,
    features: pd.Series | None,
    config: Config,
    rng: np.random.Generator,
) -> tuple[str, np.ndarray, list[str]]:
    """The method used, the side of each review, and notes for the user."""
    keys = reviews[[name for name in ("user", "item", "time", "split", "original") if name in reviews]]
    keys = keys.assign(group=inseparable(reviews))
    drawn = keys.iloc[scored].reset_index(drop=True)
    if features is not None:
        drawn["feature"] = features.array
    # Apart from `rng`, so that reviews without an example never move those with one.
    other_rng = np.random.default_rng([config.split_seed, 1])
    automatic, notes = config.split_method == "auto", []
    if automatic and (reviews["split"] != "").all():
        sides = source_split(keys, scored, other_rng)
        if not (drawn["split"] == "valid").any():
            notes.append("The source names no validation reviews, so a tenth of its training reviews are.")
        return "source", sides, notes + check_split(drawn, sides[scored], "source")
    method: str = "paper" if automatic else config.split_method
    sides = split_reviews(drawn, method, config.holdout_share, rng)
    if automatic and holds_out_too_few(sides):
        method = "random"
        sides = split_reviews(drawn, method, config.holdout_share, rng)
        notes.append(
            "The paper's split holds out only reviews of users who wrote several, which leaves too few to "
            "score here. Used --split_method random instead: its test set is as biased as the training set."
        )
    notes += check_split(drawn, sides, method)
    return method, place_the_rest(keys, scored, sides, method, other_rng), notes


def extracted(log: ReviewLog, config: Config, features: frozenset[str] | None) -> Extraction:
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
