"""The commands that ask a model: `explain`, `recommend`, `similar` and `describe`."""

import json
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from fairtell.config import Config
from fairtell.errors import BadField, FairtellError
from fairtell.reading import read_table
from fairtell.reading.columns import chosen_name, first_column, require_column, role_names
from fairtell.reading.text import excerpt, listing
from fairtell.reading.values import listed_ids
from fairtell.serving import lists, loading
from fairtell.serving.answers import ONLY_RATES, Answerer
from fairtell.serving.questions import Person, each_row
from fairtell.serving.schema import (
    ID_LISTS,
    Answer,
    Description,
    Item,
    Like,
    Query,
    Reason,
    Results,
    Row,
    Similar,
    as_id,
)

logger = logging.getLogger("fairtell")

_CONDITION = re.compile(r"([^=<>!~]+?)\s*(<=|>=|=)\s*(.*)", re.S)


@contextmanager
def _naming_flags() -> Iterator[None]:
    try:
        yield
    except BadField as error:
        raise FairtellError(f"--{error}") from None


@_naming_flags()
def run_explain(config: Config) -> None:
    _check_flags(config)
    table = _read_table(config, ["user", "item"])
    answerer = loading.load_answerer(config)
    if config.recommend:
        found = answerer.recommend(Query.of(_flags(Query, config) | {"k": config.recommend}))
        return _print_answers(_told(found), config)
    reader = answerer.reader
    if table is not None:
        fallback = reader.attributes(config.attribute)  # here, so that its fault is the flag's and no row's
        questions = _each(lambda row: reader.row(row, config.feature, fallback), table, config)
        return _print_answers(answerer.explain(questions), config)
    (answer,) = answerer.explain(
        [reader.question(config.user, config.item, config.feature, config.attribute)]
    )
    if config.json:
        return _print_json(answer)
    name, rating = _shown(answer["name"] or ""), "" if answer["rating"] is None else f"{answer['rating']:.1f}"
    print("  ".join(filter(None, (name, rating, _sentence(answer), _note(answer)))))
    for quote in answer["evidence"]:
        stars = "" if quote["rating"] is None else f"{quote['rating']:g}: "
        print(f"     {stars}“{_shown(' '.join(quote['quote'].split()))}”")


@_naming_flags()
def run_recommend(config: Config) -> None:
    if len(whom := [f"--{key}" for key in ("user", "users", "input_path") if key in config.given]) > 1:
        raise FairtellError(f"{whom[0]} does not go with {whom[1]}; leave one out")
    query, path = Query.of(_flags(Query, config)), _destination(config)
    table = _read_table(config, ["user"])
    answerer = loading.load_answerer(config)
    persons = [like := answerer.person(query)]
    if table is not None:
        persons = _persons(answerer, table, like, config)
    elif "users" in config.given:
        persons = answerer.persons(query, listed_ids(config.users) or [""])
    elif path and not (whom or like.history) and not (persons := answerer.persons(query, None)):
        raise FairtellError("the model knows no users, as its reviews name none. Give ids with --users")
    if unknown := {item for person in persons for item in person.history if item not in answerer.stock.ids}:
        _tell(f"The model knows nothing of these items of a history: {listing(sorted(unknown), 5)}")
    tell_once = cache(_tell)
    found = (_told(answers, tell_once) for answers in answerer.lists(persons, query))
    if path:
        _write(lists.recommendations(found), path)
    else:
        _print_answers([answer for answers in found for answer in answers], config)


@_naming_flags()
def run_similar(config: Config) -> None:
    if not config.item:
        raise FairtellError("name the item to compare others with, as --item")
    query = Like.of(_flags(Like, config))
    found = _told(loading.load_answerer(config).similar(query))
    if config.json:
        return _print_json(found)
    for one in found:
        print(f"{_title(one)}  {one['reason']}".rstrip())
        for label, side in (("shared", one["shared"]), ("apart", one["apart"]), ("wish", one["matches"])):
            for reason in side:
                print(f"  {label + ':':<8}{_shown(reason['text'])}  ({_counts(reason)})")


@_naming_flags()
def run_describe(config: Config) -> None:
    if not ((path := _destination(config)) or config.item):
        raise FairtellError("name the item to describe with --item, or a file for all with --output_path")
    answerer = loading.load_answerer(config)
    if path:
        described = answerer.descriptions([config.item] if config.item else None, config.k)
        if not _write(lists.pros_and_cons(described), path) and config.item:
            _tell(answerer.describe(Item.of(_flags(Item, config)))["reason"])
        return None
    found = answerer.describe(Item.of(_flags(Item, config)))
    if config.json:
        return _print_json(found)
    since = f" since it changed, on {found['since']}" if found["since"] else ""
    print(f"{_title(found)}: {_reviewers(found['reviewers'])}{since}. {found['reason']}".rstrip())
    for title, side in (("Pros", found["pros"]), ("Cons", found["cons"])):
        if side:
            print(title, *(f"  {_shown(one['text'])}  ({_counts(one)})" for one in side), sep="\n")
    return None


def _flags(kind: type[Like | Query | Item], config: Config) -> dict[str, Any]:
    """A request's fields are the flags of the same names. A blank --user or --items is not an absent one."""
    absent = {"user", "items"} - config.given
    readers = {"where": _where, **dict.fromkeys(ID_LISTS, listed_ids)}
    values = {key: getattr(config, key) for key in kind.model_fields if key not in absent}
    return {key: readers[key](value) if key in readers else value for key, value in values.items()}


def _where(text: str) -> Any:
    """JSON, or conditions such as `brand=A,brand=B,price<=5`."""
    where: dict[str, Any] = {}
    try:
        if text.lstrip().startswith("{"):
            return json.loads(text)
        for condition in listed_ids(text):
            name, sign, value = _CONDITION.fullmatch(condition).groups()  # type: ignore[union-attr]
            if sign == "=":
                where.setdefault(name, []).append(value)
            else:
                where.setdefault(name, {})["max" if sign == "<=" else "min"] = float(value)
    except (AttributeError, TypeError, ValueError, RecursionError):
        problem = f"'{excerpt(text)}' is neither JSON nor like brand=A,brand=B,price<=5"
        raise BadField("where", problem) from None
    return where


def _destination(config: Config) -> Path | None:
    if not config.output_path:
        return None
    if config.json:
        raise FairtellError("--json does not go with --output_path; leave one out")
    lists.check_destination(path := Path(config.output_path), config.overwrite)
    return path


def _write(frames: Iterator[pd.DataFrame], path: Path) -> int:
    print(f"Wrote {(rows := lists.write_table(frames, path)):,} rows to {path}")
    return rows


def _tell(note: str) -> None:
    logger.warning(_shown(note))


def _told(found: Results[Row], tell: Callable[[str], None] = _tell) -> Results[Row]:
    """Says why a list is short, if it is."""
    if found.reason:
        tell(found.reason)
    return found


def _print_answers(answers: Sequence[Answer], config: Config) -> None:
    if config.json:
        return _print_json(answers)
    for answer in answers:
        ids = _cell(answer["user"] or "visitor"), _cell(answer["item"])
        rating = "" if answer["rating"] is None else f"{answer['rating']:.2f}"
        print(
            "\t".join((*ids, rating, _sentence(answer), _note(answer), _cell(answer["name"] or ""))).rstrip()
        )
        for match in answer["matches"]:
            quote = f" “{_shown(match['evidence'][0]['quote'])}”" if match["evidence"] else ""
            print(f"\t{_cell(match['wish'])}: {_counts(match)}.{quote}")


def _title(named: Similar | Description) -> str:
    return _shown(f"{named['name']} ({named['item']})" if named["name"] else named["item"])


def _print_json(content: object) -> None:
    """JSON escapes the first block of control characters by itself, and not the second."""
    text = json.dumps(content, indent=2, ensure_ascii=False)
    print(re.sub("[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text))


def _shown(text: str) -> str:
    """Tabs, line breaks and terminal codes are spelt out, so that they stay text and ids stay distinct."""
    return "".join(c if c.isprintable() and c != "\\" else c.encode("unicode_escape").decode() for c in text)


def _cell(text: str) -> str:
    """The lines may be opened in a spreadsheet, where a leading quote would also hide a formula."""
    bare = text.lstrip("'")
    return f"'{_shown(text)}" if bare.startswith('"') or lists.RUNS_AS_FORMULA.match(bare) else _shown(text)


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
        own = [name or item for item, name in zip(because["items"], because["names"], strict=True)]
        reviewed = own and f"{'chose' if answer['user'] is None else 'reviewed'} {' and '.join(own)}"
        writes = because["feature"] and f"write about the {because['feature']}"
        notes.append(_shown(f"because you {', and '.join(filter(None, [reviewed or '', writes or '']))}"))
    if answer["cold_start"]:
        notes.append(f"cold start: unknown {', '.join(answer['unknown'])}")
    return " ".join(f"({note})" for note in notes)


def _check_flags(config: Config) -> None:
    if config.input_path:
        mode, spare = "input_path", ["user", "item", "recommend", "items", "exclude"]
    elif config.recommend:
        mode, spare = "recommend", ["item"]
    elif config.user and config.item:
        mode, spare = "item", ["items", "exclude"]
    else:
        raise FairtellError("give --user with --item, or --recommend K, or a table of pairs as --input_path")
    for key in spare:
        if getattr(config, key):
            raise FairtellError(f"--{key} does not go with --{mode}; leave one out")


def _read_table(config: Config, required: list[str]) -> pd.DataFrame | None:
    """Columns are found by the names that `train` knows, so a review file serves as it is."""
    if not config.input_path:
        return None
    table = read_table(path := Path(config.input_path), config)
    header = list(table.columns)
    for role in ("user", "item", "feature"):
        if name := chosen_name(config, role):
            require_column(path, header, name, f"{role}_column")
        if title := first_column(path, header, role_names(config, role)):
            table[role] = table[title]
        elif role in required:
            raise FairtellError(f"{path} has no {role} column among: {listing(header)}; set --{role}_column")
    return table


def _each(read: Callable[[Any], Row], table: pd.DataFrame, config: Config) -> list[Row]:
    return each_row(read, table.to_dict("index").items(), f"{config.input_path}, ")


def _persons(answerer: Answerer, table: pd.DataFrame, like: Person, config: Config) -> list[Person]:
    """Each user of the table once, with the items of their rows as their history."""
    persons: dict[str, Person] = {}

    def add(row: dict[str, str]) -> None:
        user, attributes = as_id("user", row["user"]), answerer.reader.row_attributes(row, like.attributes)
        person = persons.setdefault(user, Person(user, list(like.history), attributes))
        person.history.extend([as_id("item", row["item"])] if row.get("item") else [])

    _each(add, table, config)
    return list(persons.values())
