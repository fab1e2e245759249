"""JSON lines, JSON arrays and concatenated JSON values, one at a time."""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from pathlib import Path
from typing import Any

from fairtell.data.reading import limits, streams
from fairtell.errors import FairtellError

INVALID = object()  # stands for a line that is not JSON
# Numbers stay as they were written: an id of 20 digits keeps them all.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
_BETWEEN_VALUES = re.compile(r"(?:[\s,\x1e]|(?:#|//|```).*\n|```$)*")
_START = re.compile(r"\{|\[\s*([\[\]{]|$)")


def json_values(text: streams.Text, head: str) -> tuple[Iterator[tuple[int, Any]], str] | None:
    """The file's numbered values and what the numbers count, or None if it is not JSON."""
    top = [*dropwhile(_BETWEEN_VALUES.fullmatch, re.findall(r".*\S.*\n?", head[:100_000]))][:20]
    if not _START.match("".join(top).lstrip().lstrip("\x1e")):
        return None
    whole = [line.strip().startswith("{") and line.strip().endswith("}") for line in top]
    if (whole[0] and sum(whole) * 2 >= len(top)) or re.match(r"\{u?'", top[0]):
        return _line_values(text), "line"
    return enumerate(_streamed_values(text.path, text.pieces(streams.BLOCK)), 1), "record"


def _line_values(text: streams.Text) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text, 1):
        try:
            yield number, _DECODER.decode(line)
        except RecursionError as error:
            raise limits.too_deep(f"{text.path}, line {number}") from error
        except ValueError:
            yield from ((number, value) for value in _odd_line(text.path, line))


def _odd_line(path: Path, line: str) -> list[Any]:
    """A Python dict as in the older Amazon and Steam dumps; or no value, several, or a spare comma."""
    try:
        if re.match(r"\s*\{u?'", line):
            return [ast.literal_eval(line.strip().rstrip(","))]
        return list(_streamed_values(path, [re.sub(r",\s*\}\s*$", "}", line)]))
    except (FairtellError, ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return [INVALID]


def _streamed_values(path: Path, source: Iterable[str]) -> Iterator[Any]:
    """Top-level values. An array gives its elements: `json.load` would hold them all at once."""
    pieces, text, position, line = iter(source), "", 0, 1  # `line` is where `text` starts
    in_array = exhausted = False
    while True:
        position = gap.end() if (gap := _BETWEEN_VALUES.match(text, position)) else position
        if position == len(text) and exhausted:
            if in_array:
                raise FairtellError(f"{path} is cut short: its JSON array never closes; copy it again")
            return
        if text.startswith("]" if in_array else "[", position):
            in_array, position = not in_array, position + 1
            continue
        try:
            value, position = _DECODER.raw_decode(text, position)
        except RecursionError as error:
            raise limits.too_deep(f"{path}, line {line + text.count(chr(10), 0, position)}") from error
        except json.JSONDecodeError as error:
            # A value that is merely incomplete fails at its last token, or in an open string.
            incomplete = error.pos >= len(text) - 16 or error.msg.startswith("Unterminated")
            if exhausted or not incomplete:
                cure = "copy the file again if it was cut short" if incomplete else "correct it there"
                raise FairtellError(
                    f"{path}, line {line + error.lineno - 1}: not valid JSON ({error.msg}); {cure}"
                ) from error
        else:
            yield value
            continue
        line += text.count("\n", 0, position)
        parts, wanted = [text[position:]], len(text) - position + streams.BLOCK  # doubling keeps it linear
        if len(parts[0]) > limits.MAX_RECORD_CHARS:
            raise limits.record_too_long(f"{path}, the JSON value at line {line}")
        while wanted > 0 and (piece := next(pieces, None)) is not None:
            parts.append(piece)
            wanted -= len(piece)
        text, position, exhausted = "".join(parts), 0, len(parts) == 1
