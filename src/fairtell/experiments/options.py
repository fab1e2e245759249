"""Checking the names and values that `compare` and `survey` are given."""

import hashlib
import re
from collections.abc import Collection, Iterable
from typing import Any

from fairtell.config.loading import suggestion
from fairtell.errors import FairtellError

Pair = tuple[str, str]  # a row, and the row that it is tested against


def check_flags(flags: Iterable[str], known: Collection[str], command: str) -> None:
    for flag in flags:
        if flag not in known:
            advice = suggestion(flag, known, "--") or f"; see fairtell {command} --help"
            raise FairtellError(f"unknown flag --{flag}{advice}")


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


def whole_number(value: Any, what: str, least: int = 1) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", str(value)) or int(value) < least:
        raise FairtellError(f"{what} must be a whole number from {least} up, not {value!r}")
    return int(value)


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
