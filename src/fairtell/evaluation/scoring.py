"""`fairtell score FILE`: the measures of any system's output, as a generated.txt or as a table.

`compare` reads such files here too.
"""

import json
import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairtell.config import Config, make_config
from fairtell.data.prepared import COLUMNS, is_prepared
from fairtell.errors import FairtellError
from fairtell.metrics import rating_scores, text_scores
from fairtell.metrics.bertscore import bert_scorer
from fairtell.opinions.prose import whole
from fairtell.reading import read_lines, read_reviews, read_table
from fairtell.reading.columns import first_column, role_names
from fairtell.reading.published import is_pickle
from fairtell.reading.text import listing
from fairtell.reading.values import bare_id
from fairtell.storage.runs import Run, read_run

logger = logging.getLogger("fairtell")

LAYOUT = "each example is a reference line, perhaps PETER's context line, a generated line and a blank line"
SAME_ROWS = "Run that system on the same split, such as a run's data/test.csv"
TABLES = {".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".parquet"}
SENTENCE_COLUMNS = ("served", "explanation", "sentence", "generated", "text")
_PROSE = re.compile(r"^\W*[A-Z]|[^\W\d][.!]$")


class OutputFile:
    """A table, or a generated.txt as the columns `reference` and `generated`."""

    def __init__(self, path: Path, config: Config) -> None:
        self.path, self.is_table = path, bool(TABLES.intersection(map(str.lower, path.suffixes)))
        if self.is_table:
            self.table = _with_reference(read_table(path, config), path, config.text_column)
        else:
            self.table = pd.DataFrame(read_generated(path), columns=["reference", "generated"])
        self.user, self.item = (self.column(*role_names(config, role)) for role in ("user", "item"))

    def column(self, *names: str) -> pd.Series | None:
        title = first_column(self.path, list(self.table), filter(None, names))
        return self.table[title] if title else None

    def filled(self, *names: str) -> pd.Series | None:
        """A system that only rates, or only writes, leaves the other column blank."""
        cells = self.column(*names)
        return cells if cells is not None and (not self.is_table or (cells != "").any()) else None

    def numbers(self, cells: pd.Series) -> np.ndarray:
        numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").to_numpy(float)
        for row, cell in cells[~np.isfinite(numbers)].items():
            raise FairtellError(f"{self.path}, row {row}: {cells.name} is not a number: {cell!r:.40}")
        return numbers


def _with_reference(table: pd.DataFrame, path: Path, named: str) -> pd.DataFrame:
    """Where output was added to a copy of a run's test.csv, `sentence` is still the reviewer's."""
    is_copy = {"review", "mention", "sentence"} <= {*table} and "reference" not in table
    if not is_copy or named == "sentence":
        return table
    if {"generated", "explanation", "served", named}.isdisjoint(table):
        for title in (title for title in table if title not in COLUMNS):
            is_its_own = "item" not in table or table.groupby("item")[title].nunique().max() > 1
            is_label = 2 * table[title].nunique() <= len(table)  # "25 to 34"
            if table[title].str.count(" ").mean() >= 2 + is_label and (
                is_its_own or "predicted_rating" not in table
            ):
                raise FairtellError(
                    f"{path} is a copy of test.csv, so 'sentence' is the reviewer's. If '{title}' is the "
                    "system's, call it 'generated', and else remove it"
                )
        if "predicted_rating" not in table:
            return table
    logger.info(f"{path}: 'sentence' is the reference, as in test.csv. A system's own goes under 'generated'")
    return table.rename(columns={"sentence": "reference"})


def run_score(config: Config) -> None:
    """Each measure that the file's columns allow."""
    if not config.input_path:
        raise FairtellError("name the file to score: fairtell score generated.txt")
    file, has_reviews = OutputFile(Path(config.input_path), config), bool(config.ckpt or config.dataset_path)
    if config.nli_model and not has_reviews:
        raise FairtellError("--nli_model judges sentences against reviews. Add --ckpt or --dataset_path")
    run = cache(partial(_run, config))  # read once, and only after the table's faults are told
    scores: dict[str, Any] = {"served": _served_scores(file, config, run)} if has_reviews else {}
    scores |= _text_scores(file, config, run)
    true, predicted = file.column("rating"), file.filled("predicted_rating")
    if true is not None and predicted is not None:
        scores |= rating_scores(file.numbers(true), file.numbers(predicted), -np.inf, np.inf)
    if not scores:
        raise FairtellError(
            f"{file.path} has nothing to score. It needs the columns reference and generated, or rating and "
            "predicted_rating, or user, item and sentence together with --ckpt or --dataset_path"
        )
    print(json.dumps(scores, indent=2))


def _lines(cells: Iterable[str]) -> list[str]:
    """BLEU splits on spaces alone, and a cell may hold a line break. An accent has two spellings."""
    return [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in cells]


def _like(references: list[str], sentences: list[str], path: Path) -> list[str]:
    """Prose in the form of references that are lower-case tokens. Else "Great." would miss "great"."""
    written = [sentence for sentence in sentences if sentence]
    is_prose = 2 * sum(bool(_PROSE.search(sentence)) for sentence in written) > len(written)
    if not is_prose or 10 * sum(bool(_PROSE.search(one)) for one in references) > len(references):
        return sentences
    logger.info(f"{path} holds prose, which is scored in lower case, like the references")
    uncut = sum(one.split() != whole(one).words for one in references if "<unk>" not in one)
    if 10 * uncut > len(references):
        return [sentence.lower() for sentence in sentences]  # they are not tokens either
    have_stops = 2 * sum(one.endswith(".") for one in references) > len(references)
    tokens = (" ".join(whole(sentence).words) for sentence in sentences)
    return [one if have_stops else one.rstrip(" .!") for one in tokens]


def _text_scores(file: OutputFile, config: Config, run: Callable[[], Run]) -> dict[str, float]:
    reference, generated, feature = file.column("reference"), file.filled("generated"), file.filled("feature")
    if reference is None or generated is None:
        for flag in ("features_path", "feature_list_path", "bertscore_model"):
            if getattr(config, flag):
                raise FairtellError(f"--{flag} needs the columns reference and generated in {file.path}")
        return {}
    for row in reference.index[reference == ""]:
        raise FairtellError(f"{file.path}, row {row}: the reference is empty")
    texts = (references := _lines(reference)), _like(references, _lines(generated), file.path)
    features = _read_features(config, len(reference)) or (None if feature is None else _lines(feature))
    forms = _feature_list(config) or (run().catalog.forms if config.ckpt else None)
    scores = text_scores(*texts, features, forms)
    if features and not forms:
        logger.warning(
            "FCR and DIV count only the rows' features. --feature_list_path or --ckpt gives them all"
        )
    if bertscore := bert_scorer(config.bertscore_model):
        scores["bertscore_f"] = float(bertscore(*texts).mean())
    return scores


def _run(config: Config) -> Run:
    path = Path(config.ckpt).expanduser()
    return read_run(path.parent if path.is_file() else path)


def _served_scores(file: OutputFile, config: Config, run: Callable[[], Run]) -> dict[str, Any]:
    from fairtell.data.preparing import obtain
    from fairtell.evaluation.judge import Judge, entailment, scored_split

    if config.ckpt and config.dataset_path:
        raise FairtellError("--ckpt and --dataset_path both name the reviews to judge by. Give one of them")
    # --text_column names the text of a review file, if one is given, and else the table's sentences.
    named, source = config.text_column, Path(config.ckpt or config.dataset_path).expanduser()
    # Beside a `generated` that has no `reference`, any other text is the reviewer's.
    usual = (
        SENTENCE_COLUMNS
        if file.column("reference") is not None
        else ("served", "generated", *SENTENCE_COLUMNS)
    )
    if config.dataset_path and not is_prepared(source):
        sentences = file.column(*usual, named)
    else:
        sentences = file.column(named) if named else file.column(*usual)
        config = replace(config, text_column="")
    if file.user is None or file.item is None or sentences is None:
        needed = f"user, item and {named or 'sentence'}"
        raise FairtellError(f"{file.path} needs the columns {needed}, and has: {listing(list(file.table))}")
    # Here --features_path holds each row's feature, and to a preparation it would be the list of all.
    data = run().load_data() if config.ckpt else obtain(replace(config, features_path=""))
    rows = pd.DataFrame({"user": file.user.map(bare_id), "item": file.item.map(bare_id)})
    if not rows["item"].isin(data.reviews["item"]).any():
        raise FairtellError(f"no item of {file.path} is in {source}. Check the ids")
    said = sentences.str.replace(r"^(?:One|A) reviewer says:? “?|”$", "", regex=True)
    about = file.column("served_feature")  # as in predictions.csv. Else the judge finds it in the sentence
    mentions = None if about is None or sentences.name in ("generated", "reference") else about.tolist()
    return Judge(data, scored_split(data, config))(rows, said.tolist(), mentions, entailment(config))


def read_generated(path: Path) -> list[tuple[str, str]]:
    """Each reference with its sentence. Only the latter may be empty; spare blank lines are skipped."""
    examples = []
    lines = _lines(read_lines(path))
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
        examples.append((reference, sentence or ""))
    if not examples:
        raise FairtellError(f"{path} has no examples; {LAYOUT}")
    return examples


def _read_features(config: Config, examples: int) -> list[str] | None:
    if not config.features_path:
        return None
    path, scored = Path(config.features_path), config.input_path
    features = [line for line in _lines(read_lines(path)) if line]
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
    file, output = OutputFile(path, make_config()), pd.DataFrame()
    if (generated := file.filled("generated", "explanation", "sentence")) is not None:
        if generated.name == "sentence" and generated.isin(rows["reference"]).mean() > 0.5:
            raise FairtellError(f"{path}: 'sentence' holds the references. Put the output under 'generated'")
        output["generated"] = _like(rows["reference"].tolist(), _lines(generated), path)
    if (predicted := file.filled("predicted_rating")) is not None:
        output["predicted_rating"] = file.numbers(predicted)
    if output.empty:
        raise FairtellError(f"{path} has nothing to compare. Fill a column generated, or predicted_rating")
    if file.user is not None and file.item is not None:
        places = _by_ids(zip(file.user.map(bare_id), file.item.map(bare_id), strict=True), rows, path)
    elif (reference := file.column("reference")) is not None:
        places = _by_references(reference, rows, path)
    else:
        raise FairtellError(f"{path} needs the columns user and item, or reference, to match it to the runs")
    if spare := len(output) - len(rows):
        logger.warning(f"{path}: rows that the runs were not scored on are left out: {spare:,}")
    return output.iloc[places].reset_index(drop=True)


def _by_ids(pairs: Iterable[tuple[str, str]], rows: pd.DataFrame, path: Path) -> list[int]:
    """In any order. A pair that comes again takes its next row."""
    places = defaultdict(list)
    for at, pair in enumerate(pairs):
        places[pair].append(at)
    for (user, item), wanted in rows.value_counts(["user", "item"], sort=False).items():
        if (found := len(places[user, item])) != wanted:  # of too many, nothing tells which is meant
            fault = "lacks a row" if found < wanted else "has more rows than the runs"
            raise FairtellError(f"{path} {fault} for user {user} and item {item}. {SAME_ROWS}")
    return [places[pair].pop(0) for pair in zip(rows["user"], rows["item"], strict=True)]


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
