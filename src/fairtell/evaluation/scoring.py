"""`fairtell score FILE`: the measures of any system's output, as a generated.txt or as a table."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.prepared import Prepared, load_prepared
from fairtell.errors import FairtellError
from fairtell.metrics import rating_scores, text_scores
from fairtell.reading import read_lines, read_table
from fairtell.reading.columns import first_column, role_names
from fairtell.reading.text import listing
from fairtell.reading.values import bare_id

LAYOUT = "each example is a reference line, perhaps PETER's context line, a generated line and a blank line"
TABLES = (".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".parquet")
SENTENCE_COLUMNS = ("served", "explanation", "sentence", "text", "generated")


def run_score(config: Config) -> None:
    if not config.input_path:
        raise FairtellError("name the file to score: fairtell score generated.txt")
    path = Path(config.input_path)
    if set(TABLES) & {suffix.lower() for suffix in path.suffixes}:
        scores = _score_table(path, config)
    elif config.ckpt or config.dataset_path:
        raise FairtellError(f"{path} has no ids. The served measures need a table of user, item and sentence")
    else:
        references, generated = read_generated(path)
        scores = text_scores(references, generated, _read_features(config, len(references)))
    print(json.dumps(scores, indent=2))


def _score_table(path: Path, config: Config) -> dict[str, Any]:
    """Each measure that its columns allow."""
    table = read_table(path, config)

    def column(*names: str) -> pd.Series | None:
        title = first_column(path, list(table), filter(None, names))
        return table[title] if title else None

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
        given = _read_features(config, len(table)) or (None if features is None else features.tolist())
        for row in reference.index[reference.str.strip() == ""]:
            raise FairtellError(f"{path}, row {row}: the reference is empty")
        # BLEU splits on spaces alone, and a cell may hold a line break.
        truth, written = ([" ".join(cell.split()) for cell in cells] for cells in (reference, generated))
        scores |= text_scores(truth, written, given)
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
            "give each example's feature on its own line, in the same order and with no header"
        )
    return features
