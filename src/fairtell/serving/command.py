"""The `explain` command."""

import json
import logging
from pathlib import Path

import pandas as pd

from fairtell.config import Config
from fairtell.data.reading import read_table
from fairtell.data.reading.names import ALIASES, chosen_name, find_column, listing, require_column
from fairtell.errors import FairtellError
from fairtell.serving.answers import Answer, Answerer
from fairtell.serving.questions import BadField

logger = logging.getLogger("fairtell")

ROLES = ("user", "item", "feature")


def run_explain(config: Config) -> None:
    from fairtell.serving.loading import load_answerer

    _check_flags(config)
    table = _read_questions(Path(config.input_path), config) if config.input_path else None
    answerer = load_answerer(config)
    try:
        if table is not None:
            answers = _explain_table(answerer, table, config)
        elif config.recommend:
            answers = answerer.recommend(config.user, config.recommend, config.attribute)
        else:
            question = answerer.reader.question(config.user, config.item, config.feature, config.attribute)
            answers = answerer.explain([question])
    except BadField as error:
        raise FairtellError(f"--{error}") from None
    if len(answers) < config.recommend:
        logger.warning(f"Only {len(answers)} items are left that {config.user} has not reviewed.")
    single = table is None and not config.recommend
    if config.json:
        print(json.dumps(answers[0] if single else answers, indent=2, ensure_ascii=False))
    elif single:
        print(f"{answers[0]['rating']:.1f}  {answers[0]['explanation']}  {_note(answers[0])}".rstrip())
    else:
        for answer in answers:
            cells = (answer["user"], answer["item"], f"{answer['rating']:.2f}", answer["explanation"])
            print("\t".join(" ".join(cell.split()) for cell in (*cells, _note(answer))).rstrip())


def _note(answer: Answer) -> str:
    return f"(cold start: unknown {', '.join(answer['unknown'])})" if answer["cold_start"] else ""


def _check_flags(config: Config) -> None:
    if config.input_path:
        mode, spare = "input_path", ["user", "item", "recommend"]
    elif config.user and (config.item or config.recommend):
        mode, spare = "recommend", ["item", "feature"] if config.recommend else []
    else:
        raise FairtellError("give --user with --item or --recommend K, or a table of pairs as --input_path")
    for key in spare:
        if getattr(config, key):
            raise FairtellError(f"--{key} does not go with --{mode}; leave one out")


def _read_questions(path: Path, config: Config) -> pd.DataFrame:
    """Columns are found by the names that `train` knows, so a review file serves as it is."""
    table = read_table(path, config)
    header = list(table.columns)
    for role in ROLES:
        if name := chosen_name(config, role):
            index: int | None = require_column(path, header, name, f"{role}_column")
        else:
            found = (find_column(path, header, alias) for alias in ALIASES[role])
            index = next((column for column in found if column is not None), None)
        if index is not None:
            table[role] = table[header[index]]
        elif role != "feature":
            raise FairtellError(f"{path} has no {role} column among: {listing(header)}; set --{role}_column")
    return table


def _explain_table(answerer: Answerer, table: pd.DataFrame, config: Config) -> list[Answer]:
    reader, questions = answerer.reader, []
    fallback = reader.attributes(config.attribute)  # here, so that its fault is the flag's and no row's
    for number, row in zip(table.index, table.to_dict("records"), strict=True):
        try:
            questions.append(reader.row(row, config.feature, fallback))
        except BadField as error:
            raise FairtellError(f"{config.input_path}, row {number}: {error}") from None
    return answerer.explain(questions)
