"""Checking the names and values that `compare` and `survey` are given."""

import hashlib
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from fairtell.config.schema import KEY_TYPES
from fairtell.config.values import ALIASES, suggestion, typed_settings
from fairtell.errors import FairtellError
from fairtell.evaluation.model_free import MODEL_FREE
from fairtell.report.measures import model_free_label

Pair = tuple[str, str]  # a row, and the row that it is tested against
Settings = dict[str, Any]
F = TypeVar("F", bound="Form")
GLOBAL_MEAN = model_free_label("global_mean")
MODEL_FREE_ROWS = (*map(model_free_label, MODEL_FREE), GLOBAL_MEAN)


class Form(BaseModel, coerce_numbers_to_str=True):
    """Flags, or a part of an experiment's file. Where it allows further keys, they are settings."""

    @classmethod
    def parse(cls: type[F], raw: dict[str, Any], command: str = "") -> F:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        known += [*KEY_TYPES, *ALIASES] if cls.model_config.get("extra") else []
        dashes = "--" * bool(command)
        for key in (str(key) for key in raw if key not in known):
            advice = suggestion(key, known, dashes) or f"; see fairtell {command or 'compare'} --help"
            raise FairtellError(
                f"unknown flag --{key}{advice}" if command else f"unknown key {key!r}{advice}"
            )
        try:
            return cls.model_validate(raw)
        except ValidationError as error:
            first = error.errors()[0]
            rule = "must hold lines of `key: value`" if first["type"] == "dict_type" else first["msg"]
            place = ": ".join(map(str, first["loc"]))
            rule = rule.replace("Input should", "must").split(", ")[0]
            raise FairtellError(f"{dashes}{place} {rule}, not {first['input']!r}") from None

    @cached_property
    def settings(self) -> Settings:
        return typed_settings(self.model_extra or {})


@contextmanager
def within(place: str) -> Iterator[None]:
    try:
        yield
    except FairtellError as error:
        raise FairtellError(f"{place}: {error}") from None


def pick(name: Any, known: Collection[str], what: str) -> str:
    """The one of `known` that is meant, whatever its case."""
    typed = str(name).strip()
    matches = [typed] if typed in known else [one for one in known if one.lower() == typed.lower()]
    if len(matches) != 1:
        advice = suggestion(typed, known) or f"; there are: {', '.join(known)}"
        raise FairtellError(f"unknown {what} {typed!r}{advice}")
    return matches[0]


def listed(value: Any) -> list[Any]:
    """A YAML list, or text with commas."""
    if isinstance(value, list):
        return value
    return [part.strip() for part in ("" if value is None else str(value)).split(",") if part.strip()]


def data_name(source: str) -> str:
    path = Path(source or "sample").expanduser().absolute()
    stem = path.name.split(".")[0]
    return path.parent.name if stem == "reviews" else stem


def parse_pairs(value: Any, rows: Collection[str]) -> list[Pair]:
    pairs = []
    for entry in listed(value):
        names = entry if isinstance(entry, list) else str(entry).split(" vs ")
        if len(names) != 2:
            raise FairtellError(f"a pair is written 'ROW vs ROW', not {entry!r}")
        pairs.append((pick(names[0], rows, "row"), pick(names[1], rows, "row")))
    return pairs


def digest(*parts: Any, length: int = 8) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:length]


def slug(name: str) -> str:
    """A name that is safe for a file on any system."""
    return re.sub(r"[^a-z0-9.+_]+", "-", name.lower()).strip("-.")[:60] or digest(name)
