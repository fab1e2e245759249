"""`fairtell score FILE`: the measures of any system's output, as a generated.txt or as a table.

`compare` reads such files here too.
"""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairtell.config import Config, make_config
from fairtell.data.prepared import Prepared, load_prepared
from fairtell.errors import FairtellError
from fairtell.metrics import rating_scores, text_scores
from fairtell.metrics.bertscore import bert_scorer
from fairtell.reading import read_lines, read_reviews, read_table
from fairtell.reading.columns import first_column, role_names
from fairtell.reading.published import is_pickle
from fairtell.reading.text import listing
from fairtell.reading.values import bare_id

logger = logging.getLogger("fairtell")

LAYOUT = "each example is a reference line, perhaps PETER's context line, a generated line and a blank line"
SAME_ROWS = "Run that system on the same split, such as a run's data/test.csv"
TABLES = (".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".parquet")
SENTENCE_COLUMNS = ("served", "explanation", "sentence", "text", "generated")


def run_score(config: Config) -> None:
    if not config.input_path:
        raise FairtellError("name the file to score: fairtell score generated.txt")
    path = Path(config.input_path)
    if _is_table(path):
        scores = _score_table(path, config)
    elif config.ckpt or config.dataset_path:
        raise FairtellError(f"{path} has no ids. The served measures need a table of user, item and sentence")
    else:
        scores = _score_text(*read_generated(path), None, config)
    print(json.dumps(scores, indent=2))


def _is_table(path: Path) -> bool:
    return bool(set(TABLES) & {suffix.lower() for suffix in path.suffixes})


def _column(table: pd.DataFrame, path: Path, *names: str) -> pd.Series | None:
    title = first_column(path, list(table), filter(None, names))
    return table[title] if title else None


def _lines(cells: Iterable[str]) -> list[str]:
    """BLEU splits on spaces alone, and a cell may hold a line break."""
    return [" ".join(cell.split()) for cell in cells]


def _score_text(
    references: list[str], generated: list[str], features: list[str] | None, config: Config
) -> dict[str, Any]:
    features = _read_features(config, len(references)) or features
    scores = text_scores(references, generated, features, _feature_list(config))
    if bertscore := bert_scorer(config.bertscore_model):
        scores["bertscore_f"] = float(bertscore(references, generated).mean())
    return scores


def _score_table(path: Path, config: Config) -> dict[str, Any]:
    """Each measure that its columns allow."""
    table = read_table(path, config)
    column = partial(_column, table, path)
    reference, generated, features = column("reference"), column("generated"), column("feature")
    scores: dict[str, Any] = {}
    if config.ckpt or config.dataset_path:
        parts = {
            "user": column(*role_names(config, "user")),
            "item": column(*role_names(config, "item")),
            "sentence": column(config.text_column, *SENTENCE_COLUMNS),
        }
        for name, part in parts.items():
            if part is None:
                raise FairtellError(f"{path} has no {name} column among: {listing(list(table))}")
        scores["served"] = _served(pd.DataFrame(parts), path, config)
    if reference is not None and generated is not None and (generated != "").any():
        for row in reference.index[reference.str.strip() == ""]:
            raise FairtellError(f"{path}, row {row}: the reference is empty")
        given = None if features is None else features.tolist()
        scores |= _score_text(_lines(reference), _lines(generated), given, config)
    elif config.feature_list_path or config.bertscore_model:
        flag = "feature_list_path" if config.feature_list_path else "bertscore_model"
        raise FairtellError(f"--{flag} needs the columns reference and generated, which {path} does not fill")
    true, predicted = column("rating"), column("predicted_rating")
    if true is not None and predicted is not None and (predicted != "").any():
        scores |= rating_scores(_numbers(true, path), _numbers(predicted, path), -np.inf, np.inf)
    if not scores:
        raise FairtellError(
            f"{path} has nothing to score. It needs the columns reference and generated, or rating and "
            "predicted_rating, or user, item and sentence together with --ckpt or --dataset_path"
        )
    return scores


def _served(rows: pd.DataFrame, path: Path, config: Config) -> dict[str, Any]:
    from fairtell.evaluation.entailment import entailment
    from fairtell.evaluation.judge import Judge, scored_split

    data, rows = _data(config), rows.assign(user=rows["user"].map(bare_id), item=rows["item"].map(bare_id))
    if not rows["item"].isin(data.reviews["item"]).any():
        raise FairtellError(f"no item of {path} is in {config.ckpt or config.dataset_path}. Check the ids")
    sentences = rows["sentence"].str.strip().str.replace(r"^(?:One|A) reviewer says:? “?|”$", "", regex=True)
    return Judge(data, scored_split(data, config), entailment(config))(rows, sentences.tolist())


def _data(config: Config) -> Prepared:
    from fairtell.data.preparing import obtain

    run = Path(config.ckpt)
    return load_prepared((run if run.is_dir() else run.parent) / "data") if config.ckpt else obtain(config)


def _numbers(cells: pd.Series, path: Path) -> np.ndarray:
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").to_numpy(float)
    for row, cell in cells[~np.isfinite(numbers)].items():
        raise FairtellError(f"{path}, row {row}: {cells.name} is not a number: {cell!r:.40}")
    return numbers


def read_generated(path: Path) -> tuple[list[str], list[str]]:
    """References and generated sentences. Only the latter may be empty; spare blank lines are skipped."""
    references, generated = [], []
    lines = [line.strip() for line in read_lines(path)]
    blocks = "".join("x" if line else " " for line in lines).split()
    size = 3 if 2 * blocks.count("xxx") > len(blocks) else 2  # lines of an example
    numbered = enumerate(lines, start=1)
    for number, reference in numbered:
        if not reference:
            continue
        *_, sentence, separator = (next(numbered, (0, None))[1] for _ in range(size))
        if separator:
            raise FairtellError(f"{path}, line {number + size}: expected a blank line; {LAYOUT}")
        if not sentence and separator is None:
            raise FairtellError(f"{path} ends after the reference on line {number}; {LAYOUT}")
        references.append(reference)
        generated.append(sentence or "")
    if not references:
        raise FairtellError(f"{path} has no examples; {LAYOUT}")
    return references, generated


def _read_features(config: Config, examples: int) -> list[str] | None:
    if not config.features_path:
        return None
    path, scored = Path(config.features_path), config.input_path
    features = [" ".join(line.split()) for line in read_lines(path) if line.strip()]
    if len(features) != examples:
        raise FairtellError(
            f"--features_path {path} has {len(features):,} features but {scored} has {examples:,} examples; "
            "give each example's feature on its own line, in the same order and with no header. "
            "The list of all features goes in --feature_list_path"
        )
    return features


def _feature_list(config: Config) -> dict[str, str] | None:
    """Each feature as its own only form: the authors match them as they are written."""
    if not config.feature_list_path:
        return None
    path = Path(config.feature_list_path)
    if path.is_dir() or is_pickle(path):
        listed = read_reviews(path, make_config(max_input_gb=config.max_input_gb)).rows.get("feature", ())
    else:
        listed = read_lines(path)
    if not (features := [line for line in _lines(listed) if line]):
        raise FairtellError(f"--feature_list_path {path} holds no features. Write one on each line")
    return dict(zip(features, features, strict=True))


def read_output(path: Path, rows: pd.DataFrame) -> pd.DataFrame:
    """Another system's `generated`, `predicted_rating` or both, for the `rows` of a run's predictions."""
    if _is_table(path):
        table = read_table(path, make_config())
    else:
        table = pd.DataFrame(dict(zip(("reference", "generated"), read_generated(path), strict=True)))
    column, output = partial(_column, table, path), pd.DataFrame(index=table.index)
    generated, predicted = column("generated", "explanation", "sentence"), column("predicted_rating")
    if generated is not None and (generated != "").any():
        output["generated"] = _lines(generated)
    if predicted is not None and (predicted != "").any():
        output["predicted_rating"] = _numbers(predicted, path)
    if output.empty:
        raise FairtellError(f"{path} has nothing to compare. Fill a column generated, or predicted_rating")
    user, item = (column(*role_names(make_config(), role)) for role in ("user", "item"))
    if user is not None and item is not None:
        places = _by_ids(zip(user.map(bare_id), item.map(bare_id), strict=True), rows, path)
    elif (reference := column("reference")) is not None:
        places = _by_references(reference, rows, path)
    else:
        raise FairtellError(f"{path} needs the columns user and item, or reference, to match it to the runs")
    if spare := len(table) - len(rows):
        logger.warning(f"{path}: rows that the runs were not scored on are left out: {spare:,}")
    return output.iloc[places].reset_index(drop=True)


def _by_ids(pairs: Iterable[tuple[str, str]], rows: pd.DataFrame, path: Path) -> list[int]:
    """In any order. A pair that comes again takes its next row."""
    places = defaultdict(list)
    for at, pair in enumerate(pairs):
        places[pair].append(at)
    found = []
    for user, item in zip(rows["user"], rows["item"], strict=True):
        if not places[user, item]:
            raise FairtellError(f"{path} lacks a row for user {user} and item {item}. {SAME_ROWS}")
        found.append(places[user, item].pop(0))
    return found


def _by_references(references: pd.Series, rows: pd.DataFrame, path: Path) -> list[int]:
    """In the runs' order. Two systems' vocabularies differ, so <unk> matches any word."""

    def same(ours: list[str], theirs: list[str]) -> bool:
        # Either may be cut short. Where there are rows to pass over, a like start is not enough.
        fits = len(references) == len(rows) or len(ours) == len(theirs)
        return fits and all(a == b or "<unk>" in (a, b) for a, b in zip(ours, theirs, strict=False))

    rest, found = enumerate(map(str.split, references)), []
    for number, words in enumerate(map(str.split, rows["reference"]), 1):
        if (at := next((at for at, theirs in rest if same(words, theirs)), None)) is None:
            raise FairtellError(
                f"{path} lacks the runs' reference {number}, {' '.join(words)!r}, in its place. {SAME_ROWS}"
            )
        found.append(at)
    return found
