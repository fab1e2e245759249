"""The `explain` and `describe` commands."""

import json
import logging
import re
from pathlib import Path

import pandas as pd

from fairtell.config import Config
from fairtell.errors import FairtellError
from fairtell.reading import read_table
from fairtell.reading.columns import chosen_name, first_column, require_column, role_names
from fairtell.reading.text import listing
from fairtell.reading.values import listed_ids
from fairtell.serving import loading
from fairtell.serving.answers import ONLY_RATES, Answer, Answerer
from fairtell.serving.questions import BadField
from fairtell.serving.reasons import Reason

logger = logging.getLogger("fairtell")

ROLES = ("user", "item", "feature")


def run_explain(config: Config) -> None:
    _check_flags(config)
    table = _read_questions(Path(config.input_path), config) if config.input_path else None
    answerer = loading.load_answerer(config)
    try:
        if table is not None:
            answers = _explain_table(answerer, table, config)
        elif config.recommend:
            answers = answerer.recommend(
                config.user,
                config.recommend,
                config.attribute,
                feature=config.feature,
                items=listed_ids(config.items) if "items" in config.given else None,
                exclude=listed_ids(config.exclude),
                long_tail=config.long_tail,
            )
        else:
            question = answerer.reader.question(config.user, config.item, config.feature, config.attribute)
            answers = answerer.explain([question])
    except BadField as error:
        raise FairtellError(f"--{error}") from None
    if len(answers) < config.recommend:
        praised = f" and that are praised for their {config.feature}" * bool(
            config.feature and answerer.model.evidence
        )
        left = "were listed" if config.items else f"are left that {_shown(config.user)} has not reviewed"
        logger.warning(f"Only {len(answers)} items {left}{praised}.")
    single = table is None and not config.recommend
    if config.json:
        _print_json(answers[0] if single else answers)
    elif single:
        print(f"{answers[0]['rating']:.1f}  {_sentence(answers[0])}  {_note(answers[0])}".rstrip())
        for quote in answers[0]["evidence"]:
            print(f"     {quote['rating']:g}: “{_shown(' '.join(quote['quote'].split()))}”")
    else:
        for answer in answers:
            cells = (_cell(answer["user"]), _cell(answer["item"]), f"{answer['rating']:.2f}")
            print("\t".join((*cells, _sentence(answer), _note(answer))).rstrip())


def run_describe(config: Config) -> None:
    if not config.item:
        raise FairtellError("name the item to describe with --item")
    found = loading.load_answerer(config).describe(config.item)
    if config.json:
        return _print_json(found)
    since = f" since its ratings changed, on {found['since']}" if found["since"] else ""
    print(f"{_shown(found['item'])}: {_reviewers(found['reviewers'])}{since}. {found['reason']}".rstrip())
    for title, side in (("Pros", found["pros"]), ("Cons", found["cons"])):
        if side:
            print(title, *(f"  {_shown(one['text'])}  ({_counts(one)})" for one in side), sep="\n")


def _print_json(content: object) -> None:
    """JSON escapes the first block of control characters by itself, and not the second."""
    text = json.dumps(content, indent=2, ensure_ascii=False)
    print(re.sub("[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text))


def _shown(text: str) -> str:
    """Tabs, line breaks and terminal codes are spelt out, so that they stay text and ids stay distinct."""
    return "".join(c if c.isprintable() and c != "\\" else c.encode("unicode_escape").decode() for c in text)


def _cell(text: str) -> str:
    """The lines may be opened in a spreadsheet, where a leading quote would also hide a formula."""
    return f"'{_shown(text)}" if text.lstrip("'").startswith(tuple('=+-@"')) else _shown(text)


def _sentence(answer: Answer) -> str:
    return _cell(answer["explanation"] if answer["support"] is None else answer["text"])


def _reviewers(count: int | None) -> str:
    return f"{count:,} reviewer{'s' * (count != 1)}"


def _counts(reason: Reason) -> str:
    return _reviewers(reason["support"]) + (f", {reason['against']} against" if reason["against"] else "")


def _note(answer: Answer) -> str:
    notes = [_counts(answer)] if answer["support"] else []
    if answer["reason"] and answer["reason"] != ONLY_RATES:
        notes.append(_shown(answer["reason"]))
    if because := answer["because"]:
        reviewed = because["items"] and f"reviewed {' and '.join(because['items'])}"
        writes = because["feature"] and f"write about the {because['feature']}"
        notes.append(_shown(f"because you {', and '.join(filter(None, [reviewed or '', writes or '']))}"))
    if answer["cold_start"]:
        notes.append(f"cold start: unknown {', '.join(answer['unknown'])}")
    return " ".join(f"({note})" for note in notes)


def _check_flags(config: Config) -> None:
    if config.input_path:
        mode, spare = "input_path", ["user", "item", "recommend", "items", "exclude"]
    elif config.user and (config.item or config.recommend):
        mode, spare = ("recommend", ["item"]) if config.recommend else ("item", ["items", "exclude"])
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
            require_column(path, header, name, f"{role}_column")
        if title := first_column(path, header, role_names(config, role)):
            table[role] = table[title]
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
