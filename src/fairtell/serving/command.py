"""The commands that ask a model: `explain`, `recommend`, `similar` and `describe`."""

import json
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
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
from fairtell.serving.questions import Person
from fairtell.serving.schema import Answer, Description, Like, Query, Reason, Results, Similar

logger = logging.getLogger("fairtell")

ROLES = ("user", "item", "feature")
_CONDITION = re.compile(r"([^=<>!~]+?)\s*(<=|>=|=)\s*(.*)", re.S)


def _naming_flags(job: Callable[[Config], None]) -> Callable[[Config], None]:
    @wraps(job)
    def run(config: Config) -> None:
        try:
            job(config)
        except BadField as error:
            raise FairtellError(f"--{error}") from None

    return run


@_naming_flags
def run_explain(config: Config) -> None:
    _check_flags(config)
    table = _read_questions(config, ("user", "item")) if config.input_path else None
    answerer = loading.load_answerer(config)
    if table is not None:
        return _print_answers(_explain_table(answerer, table, config), config)
    if config.recommend:
        return _print_answers(answerer.recommend(_query(config, config.recommend)), config)
    (answer,) = answerer.explain(
        [answerer.reader.question(config.user, config.item, config.feature, config.attribute)]
    )
    if config.json:
        return _print_json(answer)
    name, rating = _shown(answer["name"] or ""), "" if answer["rating"] is None else f"{answer['rating']:.1f}"
    print("  ".join(filter(None, (name, rating, _sentence(answer), _note(answer)))))
    for quote in answer["evidence"]:
        stars = "" if quote["rating"] is None else f"{quote['rating']:g}: "
        print(f"     {stars}“{_shown(' '.join(quote['quote'].split()))}”")


@_naming_flags
def run_recommend(config: Config) -> None:
    if len(whom := [f"--{key}" for key in ("user", "users", "input_path") if key in config.given]) > 1:
        raise FairtellError(f"{whom[0]} does not go with {whom[1]}; leave one out")
    query, path = _query(config, config.k), _destination(config)
    table = _read_questions(config, ("user",)) if config.input_path else None
    answerer = loading.load_answerer(config)
    like, request = answerer.reader.person(query), answerer.reader.request(query)
    if table is not None:
        persons = _persons(answerer, table, like, config)
    elif "users" in config.given:
        persons = [
            like._replace(user=answerer.reader.id("users", one)) for one in listed_ids(config.users) or [""]
        ]
    elif path and not (whom or like.history):
        if not (persons := lists.everyone(answerer, like)):
            raise FairtellError("the model knows no users, as its reviews name none. Give ids with --users")
    else:
        persons = [like]
    if unknown := {item for person in persons for item in person.history if item not in answerer.stock.ids}:
        logger.warning(
            _shown(f"The model knows nothing of these items of a history: {listing(sorted(unknown), 5)}")
        )
    found = _told(answerer.lists(persons, request))
    if path:
        _write(lists.recommendations(found), path)
    else:
        _print_answers([answer for answers in found for answer in answers], config)


def _told(found: Iterator[Results[Answer]]) -> Iterator[Results[Answer]]:
    """Each cause of a short list is told once."""
    told = {""}
    for answers in found:
        if answers.reason not in told:
            told.add(answers.reason)
            _tell_shortage(answers)
        yield answers


@_naming_flags
def run_similar(config: Config) -> None:
    if not config.item:
        raise FairtellError("name the item to compare others with, as --item")
    query = Like.model_construct(item=config.item, k=config.k, **_narrowing(config))
    found = loading.load_answerer(config).similar(query)
    _tell_shortage(found)
    if config.json:
        return _print_json(found)
    for one in found:
        print(f"{_title(one)}  {one['reason']}".rstrip())
        for label, side in (("shared", one["shared"]), ("apart", one["apart"]), ("wish", one["matches"])):
            for reason in side:
                print(f"  {label + ':':<8}{_shown(reason['text'])}  ({_counts(reason)})")


@_naming_flags
def run_describe(config: Config) -> None:
    if path := _destination(config):
        items = [config.item] if config.item else None
        answerer = loading.load_answerer(config)
        if not _write(lists.pros_and_cons(answerer, items, config.k), path) and items:
            logger.warning(answerer.describe(config.item)["reason"])
        return None
    if not config.item:
        raise FairtellError(
            "name the item to describe with --item, or a file for all items with --output_path"
        )
    found = loading.load_answerer(config).describe(config.item, config.k)
    if config.json:
        return _print_json(found)
    since = f" since it changed, on {found['since']}" if found["since"] else ""
    print(f"{_title(found)}: {_reviewers(found['reviewers'])}{since}. {found['reason']}".rstrip())
    for title, side in (("Pros", found["pros"]), ("Cons", found["cons"])):
        if side:
            print(title, *(f"  {_shown(one['text'])}  ({_counts(one)})" for one in side), sep="\n")
    return None


def _query(config: Config, k: int) -> Query:
    return Query.model_construct(
        user=config.user if "user" in config.given else None,
        history=listed_ids(config.history),
        k=k,
        **{key: getattr(config, key) for key in ("attribute", "feature", "long_tail")},
        **_narrowing(config),
    )


def _narrowing(config: Config) -> dict[str, Any]:
    items = listed_ids(config.items) if "items" in config.given else None
    return {
        "query": config.query,
        "where": _where(config.where),
        "items": items,
        "exclude": listed_ids(config.exclude),
    }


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
        raise BadField(
            "where", f"'{excerpt(text)}' is neither JSON nor like brand=A,brand=B,price<=5"
        ) from None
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


def _tell_shortage(found: Sequence[Any]) -> None:
    if reason := getattr(found, "reason", ""):
        logger.warning(_shown(reason))


def _print_answers(answers: Sequence[Answer], config: Config) -> None:
    _tell_shortage(answers)
    if config.json:
        return _print_json(answers)
    for answer in answers:
        rating = "" if answer["rating"] is None else f"{answer['rating']:.2f}"
        cells = (
            _cell(answer["user"] or "visitor"),
            _cell(answer["item"]),
            rating,
            _sentence(answer),
            _note(answer),
        )
        print("\t".join((*cells, _cell(answer["name"] or ""))).rstrip())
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


def _read_questions(config: Config, required: Sequence[str]) -> pd.DataFrame:
    """Columns are found by the names that `train` knows, so a review file serves as it is."""
    table = read_table(path := Path(config.input_path), config)
    header = list(table.columns)
    for role in ROLES:
        if name := chosen_name(config, role):
            require_column(path, header, name, f"{role}_column")
        if title := first_column(path, header, role_names(config, role)):
            table[role] = table[title]
        elif role in required:
            raise FairtellError(f"{path} has no {role} column among: {listing(header)}; set --{role}_column")
    return table


def _persons(answerer: Answerer, table: pd.DataFrame, like: Person, config: Config) -> list[Person]:
    """Each user of the table once, with the items of their rows as their history."""
    reader, persons = answerer.reader, dict[str, Person]()
    for number, row in zip(table.index, table.to_dict("records"), strict=True):
        try:
            user, attributes = reader.id("user", row["user"]), reader.row_attributes(row, like.attributes)
        except BadField as error:
            raise FairtellError(f"{config.input_path}, row {number}: {error}") from None
        person = persons.setdefault(user, Person(user, list(like.history), attributes))
        person.history.extend([reader.id("item", row["item"])] if row.get("item") else [])
    return list(persons.values())


def _explain_table(answerer: Answerer, table: pd.DataFrame, config: Config) -> list[Answer]:
    reader, questions = answerer.reader, []
    fallback = reader.attributes(config.attribute)  # here, so that its fault is the flag's and no row's
    for number, row in zip(table.index, table.to_dict("records"), strict=True):
        try:
            questions.append(reader.row(row, config.feature, fallback))
        except BadField as error:
            raise FairtellError(f"{config.input_path}, row {number}: {error}") from None
    return answerer.explain(questions)
