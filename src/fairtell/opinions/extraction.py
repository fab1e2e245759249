"""Reading a whole log, on several cores or a cluster. The corpus decides which nouns are features."""

from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from fairtell.config import Config
from fairtell.errors import FairtellError
from fairtell.files import code_digest
from fairtell.opinions import given
from fairtell.opinions.reviews import Claim, Clause, read
from fairtell.opinions.words import fold_phrase, lexicon, plain_feature
from fairtell.reading import read_lines
from fairtell.screen import is_watched

CHUNK_REVIEWS = 2_000
FOREIGN = "not English"
_CLAIM_TYPES = {"row": "int32", "negated": bool, "polarity": "int8", "alone": "float64"}
_CLAUSE_TYPES = {"row": "int32", "of_item": bool, "capitalised": bool}
_NAMES_ITEM, _IS_NAME = 0.3, 0.5  # shares of a noun's clauses
_EMPTY_NOUNS = frozenset(("thing", "stuff", "everything", "one", "time", "way", "part", "bit", "lot", "it"))


class Extraction(NamedTuple):
    examples: pd.DataFrame  # `row`, `feature`, `mention`, `sentence`, in row order
    dropped: Counter[str]  # why other rows gave no example
    claims: pd.DataFrame  # the fields of `Claim` and `feature`, in row order
    notes: list[str]


def extract(rows: pd.DataFrame, config: Config, features: frozenset[str] | None = None) -> Extraction:
    """Training sentences and claims. `features` count besides those that are mined from `rows`."""
    listed = _feature_list(config.features_path) if config.features_path else None
    own, foreign, notes = _own_features(rows, listed), 0, []
    if config.opinions_path:
        found, described, strays = given.of_table(rows, config)
        claims, clauses, own, listed = claim_table(found), clause_table(described), None, None
        if strays:
            notes.append(f"opinions left out, as no review has their user, item and quote: {strays:,}")
    else:
        each = [listed] * len(rows) if listed else None
        claims, clauses, foreign = _read_all(rows["text"].tolist(), own or each, config)
    if config.opinions_path:
        reason = "no opinion whose quote holds its feature"
        cure = f"Each row of {config.opinions_path} needs a review's user and item, and a quote from its text"
    elif own:
        reason = "its feature is blank, unlisted or not in its text"
        cure = "Each row's `feature` must occur in its text; remove that column to have features mined"
    elif listed:
        reason = "no listed feature in its text"
        cure = f"No review mentions a line of {config.features_path}; list one feature per line"
    else:
        reason = "no clause that describes a feature"
        cure = (
            'They come from clauses like "the screen is bright". Check --text_column, lower '
            "--min_feature_count, or give your own list with --features_path"
        )
    examples = examples_of(clauses, None if own or listed else config.min_feature_count, features)
    if examples.empty and features is None and 2 * foreign < len(rows):
        raise FairtellError(f"no features found in {len(rows):,} reviews. {cure}")
    dropped = Counter({FOREIGN: foreign, reason: len(rows) - foreign - examples["row"].nunique()})
    return Extraction(examples, +dropped, claims, notes)


def claims_of_sentences(examples: pd.DataFrame) -> pd.DataFrame:
    """Of sentences that were extracted elsewhere. Their names for the features stay, to agree with theirs."""
    claims = claim_table(given.of_sentences(examples))
    features = dict(zip(examples["mention"], examples["feature"], strict=True))
    return claims.assign(feature=_mapped(claims["mention"], features.get)).sort_values("row", kind="stable")


def claim_table(claims: Iterable[Claim]) -> pd.DataFrame:
    table = pd.DataFrame(claims, columns=Claim._fields, dtype=object).astype(_CLAIM_TYPES)
    return table.assign(feature=_mapped(table["mention"], fold_phrase))


def clause_table(clauses: Iterable[Clause]) -> pd.DataFrame:
    return pd.DataFrame(clauses, columns=Clause._fields, dtype=object).astype(_CLAUSE_TYPES)


def _mapped(column: pd.Series, change: Any) -> pd.Series:
    """Once for each distinct cell. Equal cells share one string."""
    codes, cells = pd.factorize(column)
    return pd.Series(np.array([*map(change, cells), ""], dtype=object)[codes], column.index, dtype=object)


def default_min_count(clauses: int) -> int:
    """1 or 2 for a small file, 3 for 40,000 clauses, 20 for two million."""
    return max(1 if clauses < 200 else 2, round(clauses**0.5 / 70))


def examples_of(clauses: pd.DataFrame, min_count: int | None, known: frozenset[str] | None) -> pd.DataFrame:
    """One example for each distinct clause. With no `min_count`, every mention is a feature.

    A noun pair is a feature of its own if it is common; otherwise its last word is. A noun that names the
    item itself counts only in a review that describes nothing else.
    """
    mention = clauses["mention"]
    if min_count is not None:
        least = min_count or default_min_count(len(clauses))
        pair, head = (_mapped(mention, lambda one, n=n: " ".join(one.split()[-n:])) for n in (2, 1))
        by_pair, by_head = (_mapped(column, fold_phrase) for column in (pair, head))
        of_head = clauses[["of_item", "capitalised"]].groupby(by_head)
        shares, uses = of_head.transform("mean"), of_head["of_item"].transform("size")
        is_noun = _mapped(by_head, _is_noun).astype(bool) & (shares["capitalised"] < _IS_NAME)
        is_pair = (by_pair.groupby(by_pair).transform("size") > least) | by_pair.isin(known or ())
        mention = pair.where(is_pair, head)
        kept = is_noun & (uses >= least) | by_pair.isin(known or ()) | by_head.isin(known or ())
        of_item = clauses["of_item"] | (shares["of_item"] >= _NAMES_ITEM) & (uses >= 5)
        has_aspect = (kept & ~of_item).groupby(clauses["row"]).transform("any")
        is_first = (kept & of_item).groupby(clauses["row"]).cumsum() == 1
        mention = mention[kept & (~of_item | ~has_aspect & is_first)]
    examples = clauses.loc[mention.index, ["row", "sentence"]].astype({"row": "int64"})
    examples = examples.assign(mention=mention, feature=_mapped(mention, fold_phrase))
    repeated = (examples["row"].diff() == 0) & (examples["sentence"] == examples["sentence"].shift())
    return examples.loc[~repeated, ["row", "feature", "mention", "sentence"]].reset_index(drop=True)


def _is_noun(word: str) -> bool:
    closed = lexicon().get(word, "NN") in ("DT", "PRP", "IN", "CD", "RB", "CC")
    return len(word) > 1 and word[0].isalpha() and word not in _EMPTY_NOUNS and not closed


def _feature_list(path: str) -> frozenset[str]:
    features = frozenset(map(plain_feature, read_lines(Path(path).expanduser()))) - {""}
    if not features:
        raise FairtellError(f"--features_path {path} lists no features. Write one per line")
    return features


def _own_features(rows: pd.DataFrame, listed: frozenset[str] | None) -> list[frozenset[str]] | None:
    if "feature" not in rows:
        return None
    plain = {feature: frozenset([plain_feature(feature)]) - {""} for feature in rows["feature"].unique()}
    if not any(plain.values()):
        return None
    allowed = {feature: own & (listed or own) for feature, own in plain.items()}
    return [allowed[feature] for feature in rows["feature"]]


def _tables(*arguments: Any) -> tuple[pd.DataFrame, pd.DataFrame, int]:
    claims, clauses, foreign = read(*arguments)
    return claim_table(claims), clause_table(clauses), foreign


def _read_all(
    texts: list[str], features: list[frozenset[str]] | None, config: Config
) -> tuple[pd.DataFrame, pd.DataFrame, int]:
    """The claims, the clauses, and how many rows are not English."""
    # joblib's workers start fresh, so they are safe beside MindSpore's threads and need no __main__ guard.
    from joblib import Parallel, delayed

    chunks = [slice(start, start + CHUNK_REVIEWS) for start in range(0, max(len(texts), 1), CHUNK_REVIEWS)]
    jobs = (
        delayed(_tables)(
            chunk.start, texts[chunk], features and features[chunk], config.seq_max_len, config.language_check
        )
        for chunk in chunks
    )
    with _workers(config, len(chunks)) as workers:
        parts = Parallel(workers, return_as="generator", batch_size=1)(jobs)
        shown = tqdm(parts, "reading", len(chunks), False, disable=not is_watched(), unit_scale=CHUNK_REVIEWS)
        claims, clauses, foreign = zip(*shown, strict=True)
    return pd.concat(claims, ignore_index=True), pd.concat(clauses, ignore_index=True), sum(foreign)


@contextmanager
def _workers(config: Config, chunks: int) -> Iterator[int]:
    """How many jobs joblib may run at once: here, or on the cluster."""
    from joblib import cpu_count, parallel_config

    if not config.dask_scheduler:
        try:
            yield min(config.workers or cpu_count(), chunks)
        except BrokenExecutor as error:
            raise FairtellError(
                "a reading worker was killed, most likely for lack of memory. Try --workers 1"
            ) from error
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise FairtellError('--dask_scheduler needs the dask extra: run pip install ".[dask]"') from None
    flag = f"--dask_scheduler {config.dask_scheduler}"
    try:
        with Client(config.dask_scheduler, timeout=10) as client, parallel_config(backend="dask"):
            if not client.nthreads():
                raise FairtellError(f"{flag} has no workers. Start some with `dask worker`")
            if set(client.run(code_digest).values()) != {code_digest()}:
                raise FairtellError(f"the workers of {flag} need the same release of fairtell as this one")
            yield -1
    except (OSError, ValueError, ImportError, KilledWorker) as error:
        raise FairtellError(f"{flag}: {error}. Every worker needs fairtell installed") from error
