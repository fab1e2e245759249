"""The `survey` command: a blinded sheet with the two questions of the paper's Table 5, and its scores."""

import logging
import re
import unicodedata
from collections.abc import Collection, Sequence
from itertools import islice, product
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveInt

from fairtell.config import make_config
from fairtell.data.tables import write_csv
from fairtell.errors import FairtellError
from fairtell.evaluation.results import Censor
from fairtell.evidence.discretion import WITHHELD
from fairtell.experiments.corpus import check_same_rows
from fairtell.experiments.options import Form, digest, pick
from fairtell.experiments.outputs import read_rows, report_folder
from fairtell.experiments.tables import estimates
from fairtell.files import check_version, read_json, write_json
from fairtell.metrics.intervals import RowMetric
from fairtell.reading import read_table
from fairtell.report.blocks import Cell, Table, Text
from fairtell.report.formats import on_screen, write_report
from fairtell.report.measures import cautions

logger = logging.getLogger("fairtell")

SCALE = "(1 strongly disagree, 2 disagree, 3 neutral, 4 agree, 5 strongly agree)"
SHEET, KEY = "sheet.csv", "key.json"
KEY_FORMAT = 1
QUESTIONS = {
    "Q1": "Does the explanation help you to learn more about the recommended item?",
    "Q2": "Does the explanation help you to make fast decisions?",
}
COLUMNS = ["id", "item", "feature", "explanation", *(f"{q}: {text} {SCALE}" for q, text in QUESTIONS.items())]
WORDS = {"strongly disagree": 1, "disagree": 2, "neutral": 3, "agree": 4, "strongly agree": 5}
BLANKS = ("", "-", "n/a", "na")
_ANSWER = re.compile(r"(?:([1-5])(?:[.,]0*)?(?: ?/ ?5)?)?[ (:–-]*([a-z ]*)\)?")


class Flags(Form):
    output_path: str = ""
    cases: PositiveInt = 50  # as in the paper
    seed: NonNegativeInt = 0
    overwrite: bool = False
    key_path: str = ""
    reference: str = ""


def run_survey(given: dict[str, str], bare: list[str]) -> None:
    flags, scoring = Flags.parse(given, "survey"), "key_path" in given
    for flag in sorted(given.keys() & ({"cases", "seed", "overwrite"} if scoring else {"reference"})):
        raise FairtellError(f"--{flag} is for {'writing a sheet' if scoring else 'scoring, with --key_path'}")
    if not bare:
        raise FairtellError("name run folders, or filled sheets with --key_path; see fairtell survey --help")
    if not scoring:
        return _write_sheet(flags, bare)
    key = Path(flags.key_path).expanduser()
    key = key / KEY if key.is_dir() else key
    folder = report_folder(flags.output_path or str(key.parent / "results"))
    score_sheets([Path(name).expanduser() for name in bare], key, folder, flags.reference)


def _write_sheet(flags: Flags, arguments: list[str]) -> None:
    for name in arguments:
        if Path(name).is_file() and Path(name).suffix != ".ckpt":
            raise FairtellError(f"{name} is no run folder. To score a filled sheet, add --key_path {KEY}")
    folder = report_folder(flags.output_path or "outputs/survey")
    if not flags.overwrite and any((folder / name).exists() for name in (SHEET, KEY)):
        raise FairtellError(
            f"{folder} holds a survey, whose sheets cannot be scored without its key. "
            "Choose another --output_path, or add --overwrite true"
        )
    rng = np.random.default_rng(flags.seed)
    runs = {name: seeds[0] for name, seeds in read_rows(arguments, {}).items()}
    first = check_same_rows(list(runs.values()))
    for one in (one for one in runs.values() if not one.writes):
        raise FairtellError(f"{one.run.folder} predicts ratings only, so it has no sentences to judge")
    # Judges see what a customer may see. A case goes for all rows or for none, so that they stay paired.
    shown = Censor([one.run for one in runs.values()], first.run.load_data()).written
    texts = np.array([first.column("feature"), *(one.column("generated") for one in runs.values())], object)
    items, order = first.column("item"), rng.permutation(texts.shape[1]).tolist()
    fit = (at for at in order if all(shown(items[at], text) != WITHHELD for text in texts[:, at]))
    if not (drawn := list(islice(fit, flags.cases))):
        raise FairtellError("no case can be shown: each has a sentence with rare, private or hidden words")
    lines: dict[str, list[str]] = {}
    key: dict[str, dict[str, str]] = {name: {} for name in runs}  # each row's line, by case
    for name, at in product(runs, drawn):
        cells = runs[name].predictions.iloc[at][["item", "feature", "generated"]].tolist()
        # The id tells nothing of the model, and a sentence that two models wrote is judged once.
        line = f"x{digest(at, cells, length=12)}"
        lines[line], key[name][str(at)] = cells, line
    shuffled = rng.permutation(sorted(lines)).tolist()
    sheet = pd.DataFrame([[line, *lines[line], "", ""] for line in shuffled], columns=COLUMNS)
    synthetic = bool(first.metrics["about"].get("synthetic"))
    write_json(folder / KEY, {"format_version": KEY_FORMAT, "synthetic": synthetic, "rows": key})
    write_csv(sheet, folder / SHEET)
    print(
        f"Wrote {len(sheet)} explanations of {len(drawn)} cases to {folder / SHEET}. Give each judge a copy, "
        f"and keep {KEY} from them.\nThen: fairtell survey FILLED... --key_path {folder / KEY}"
    )


def parse_answer(cell: str) -> int | None:
    """`4`, `4.0`, `4/5`, `agree` or `4 - agree`; None if unanswered. Anything else is a ValueError."""
    text = " ".join(unicodedata.normalize("NFKC", cell).lower().lstrip("'").split())
    if text in BLANKS:
        return None
    match = _ANSWER.fullmatch(text)
    digit, words = (match[1], match[2].strip()) if match else (None, "")
    meant = {int(digit)} if digit else set()
    meant |= {WORDS.get(words, 0)} if words else set()
    if len(meant) != 1 or 0 in meant:
        raise ValueError(cell)
    return meant.pop()


def read_answers(path: Path, lines: Collection[str]) -> pd.DataFrame:
    """One judge's answers by line id, NaN where there is none."""
    # Naming the columns lets the reader find the header below a title.
    sheet = read_table(path, make_config(user_column="id", rating_column="Q1", text_column="Q2"))
    columns = {}
    for name in ("id", *QUESTIONS):
        found = [
            c for c in sheet.columns if re.match(rf"{name.lower()}\b", c) and (name != "id" or c == name)
        ]
        # Beside a judge's own "Q1 comment", the question is the column that still asks it.
        found = [c for c in found if len(found) == 1 or c == name.lower() or "?" in c]
        if len(found) != 1:
            raise FairtellError(f"{path} needs one column called {name}. Keep the header of sheet.csv")
        columns[name] = found[0]
    answers: dict[str, dict[str, int | None]] = {}
    for number, cells in sheet.iterrows():
        line, place = cells[columns["id"]].lower(), f"{path}, line {number}"
        if not line and not any(cells.get(column) for column in ("item", "explanation")):
            continue  # a note or a total below the table
        if line not in lines:
            raise FairtellError(f"{place}: the id {line!r} is not in the key. Is it from another survey?")
        if line in answers:
            raise FairtellError(f"{place}: the id {line} comes twice. Save each judge's answers as one file")
        try:
            answers[line] = {question: parse_answer(cells[columns[question]]) for question in QUESTIONS}
        except ValueError as error:
            raise FairtellError(
                f"{place}: {str(error)!r} is no answer. Write a whole number from 1 to 5"
            ) from None
    table = pd.DataFrame(list(answers.values()), list(answers), list(QUESTIONS), dtype=float)
    given = int(table.count().sum())
    if not given:
        raise FairtellError(f"{path} holds no answers. Leave it out, or fill in Q1 and Q2")
    if blank := len(QUESTIONS) * len(lines) - given:
        logger.warning(f"{path}: {blank} of {blank + given} answers are missing")
    return table


def score_sheets(paths: Sequence[Path], key_path: Path, folder: Path, reference: str) -> None:
    key = read_json(key_path)
    check_version(key, key_path, KEY_FORMAT)
    rows = key.get("rows")
    if not rows or not isinstance(rows, dict) or not all(isinstance(cases, dict) for cases in rows.values()):
        raise FairtellError(f"{key_path} is no survey key. Name the key.json that was written with the sheet")
    if len({path.resolve() for path in paths}) < len(paths):
        raise FairtellError("a sheet is named twice. Give each once")
    reference = pick(reference, rows, "reference row") if reference else next(iter(rows))
    line_of = pd.DataFrame(rows)  # by case and row
    judges = [read_answers(path, set(line_of.to_numpy().flat)) for path in paths]
    table: dict[str, dict[str, Cell]] = {name: {"Row": name} for name in rows}
    for question in QUESTIONS:
        # A judge's case counts only if answered for every row, so that a strict judge weighs on all alike.
        sheets = (line_of.map(judge[question].to_dict().get).astype(float) for judge in judges)
        answers = pd.concat(sheets).dropna()
        by_case = answers.groupby(level=0).mean()
        if by_case.empty:
            raise FairtellError(f"no case has an answer to {question} for every row. Complete the sheets")
        metrics = {name: RowMetric.mean_of(by_case[name]) for name in rows}
        found = estimates(metrics, {name: metrics[reference] for name in rows if name != reference})
        for name in rows:
            table[name] |= {question: found[name], f"{question} answers": len(answers)}
    note = (
        f"Sheets: {len(judges)}. Answers are averaged within a case, then over cases, with 95% bootstrap "
        f"intervals over cases. * differs from {reference} at p < 0.05 (paired t-test)."
    )
    blocks = [*cautions(bool(key.get("synthetic"))), *(Text(f"{q}: {text}") for q, text in QUESTIONS.items())]
    blocks.append(Table("Table 5: the judges' agreement, from 1 to 5", [*table.values()], note, "table5"))
    write_report(folder, "Survey", {"": blocks})
    print(f"{on_screen(blocks)}\n\nWrote report.html, report.md and tables/ to {folder}")
