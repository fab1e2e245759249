"""Extraction over a whole log, in chunks on several cores."""

from collections import Counter
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from tqdm import tqdm

from fairtell.config import Config
from fairtell.data.extraction.claims import choose_claims
from fairtell.data.extraction.features import (
    choose_examples,
    default_min_count,
    item_nouns,
    mine_aspects,
    mine_features,
)
from fairtell.data.extraction.scanning import Scan, Scanner, plain_feature
from fairtell.data.extraction.tagging import english_share
from fairtell.data.extraction.tokens import tokenize
from fairtell.errors import FairtellError
from fairtell.reading import read_lines
from fairtell.screen import is_watched

CHUNK_REVIEWS = 2_000
# Each worker loads the lexicon, which takes about as long as scanning this many reviews.
REVIEWS_PER_WORKER = 10_000
_LANGUAGE_SAMPLE = 1_000
_MIN_CORPUS_ENGLISH_SHARE = 0.6


class Extraction(NamedTuple):
    examples: pd.DataFrame  # `row`, `feature`, `mention`, `sentence`, in row order
    dropped: Counter[str]  # why other rows gave no example
    claims: pd.DataFrame  # `claims.COLUMNS`, in row order


def extract(rows: pd.DataFrame, config: Config, features: frozenset[str] | None = None) -> Extraction:
    """Training sentences and claims. `features` count besides those that are mined from `rows`."""
    if config.language_check:
        _check_language(rows["text"])
    listed = _read_feature_list(config.features_path) if config.features_path else frozenset()
    row_features = _own_features(rows)
    scan = _scan(
        rows["text"], row_features, Scanner(config.seq_max_len, config.language_check, listed), config
    )

    last_resort: frozenset[str] = frozenset()
    aspects = None
    if row_features is not None:
        aspects = listed or None
        chosen = listed or frozenset(row_features)
        reason = "its feature is blank, unlisted or not in its text"
        cure = "Each row's `feature` must occur in its text; remove that column to have features mined"
    elif listed:
        chosen, reason = listed, "no listed feature in its text"
        cure = f"No review mentions a line of {config.features_path}; list one feature per line"
    else:
        min_count = config.min_feature_count or default_min_count(len(scan.candidates))
        chosen = mine_features(scan, min_count) | (features or frozenset())
        aspects = mine_aspects(scan, chosen, min_count)
        last_resort, reason = item_nouns(scan), "no clause that describes a feature"
        cure = (
            'They come from clauses like "the screen is bright". Check --text_column, lower '
            "--min_feature_count, or give your own list with --features_path"
        )
    columns = ["row", "feature", "mention", "sentence"]
    examples = pd.DataFrame(choose_examples(scan, chosen, last_resort), columns=columns, dtype=object)
    claims = choose_claims(scan.said, aspects, last_resort)
    foreign = len(scan.foreign_rows)
    del scan  # the largest thing in memory
    if examples.empty and features is None:
        raise FairtellError(f"no features found in {len(rows):,} reviews. {cure}")
    dropped = Counter({"not English": foreign, reason: len(rows) - foreign - examples["row"].nunique()})
    return Extraction(examples.astype({"row": "int64"}), +dropped, claims)


def _check_language(texts: pd.Series) -> None:
    spread = texts.iloc[:: max(1, len(texts) // _LANGUAGE_SAMPLE)]
    share = english_share([word for text in spread for word in tokenize(text[:1000])])
    if share < _MIN_CORPUS_ENGLISH_SHARE:
        raise FairtellError(
            f"the reviews do not look like English: only {share:.0%} of their words are English words, and "
            "features are mined with English grammar. Check --text_column, translate the text, or give "
            "your own features with --features_path and --language_check false"
        )


def _read_feature_list(path: str) -> frozenset[str]:
    features = frozenset(map(plain_feature, read_lines(Path(path).expanduser()))) - {""}
    if not features:
        raise FairtellError(f"--features_path {path} lists no features. Write one per line")
    return features


def _own_features(rows: pd.DataFrame) -> list[str] | None:
    if "feature" not in rows:
        return None
    plain = {feature: plain_feature(feature) for feature in rows["feature"].unique()}
    return [plain[feature] for feature in rows["feature"]] if any(plain.values()) else None


def _scan(texts: pd.Series, row_features: list[str] | None, scanner: Scanner, config: Config) -> Scan:
    # joblib's workers start fresh, so they are safe beside MindSpore's threads and need no __main__ guard.
    from joblib import Parallel, cpu_count, delayed

    workers = max(1, min(config.workers or cpu_count(), len(texts) // REVIEWS_PER_WORKER))
    starts = range(0, len(texts), CHUNK_REVIEWS)
    jobs = (
        delayed(scanner.scan)(
            start,
            texts.iloc[start : start + CHUNK_REVIEWS].tolist(),
            row_features and row_features[start : start + CHUNK_REVIEWS],
        )
        for start in starts
    )
    scan = Scan()
    hidden = not is_watched()
    with tqdm(total=len(texts), desc="extracting", unit=" reviews", disable=hidden, leave=False) as bar:
        try:
            for start, part in zip(starts, Parallel(workers, return_as="generator")(jobs), strict=True):
                scan.add(part)
                bar.update(min(CHUNK_REVIEWS, len(texts) - start))
        except BrokenExecutor as error:
            raise FairtellError(
                "an extraction worker was killed, most likely for lack of memory. Try --workers 1"
            ) from error
    return scan
