"""JSON lines, JSON arrays and concatenated JSON values, one record at a time."""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from fairtell.data.reading import limits
from fairtell.data.reading.streams import split_lines
from fairtell.errors import FairtellError

INVALID = object()  # stands for a line that is not JSON
# Numbers stay as they were written: an id of 20 digits keeps them all.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,`\x1e]*")  # backticks close a pasted code block
_COMMENTS = re.compile(r"(?:\s*(?:#|//|```)[^\n]*\n)*")


def looks_like_json(head: str) -> bool:
    return bool(re.match(r"""[\s\x1e]*(\{\s*["'}]|\[\s*([\[\]{]|$))""", head[_after_comments(head) :]))


def _after_comments(head: str) -> int:
    comments = _COMMENTS.match(head)
    return comments.end() if comments else 0


def json_values(path: Path, head: str, blocks: Iterator[str]) -> tuple[Iterator[tuple[int, Any]], str]:
    """The file's numbered records, and what the numbers count."""
    start = _after_comments(head)
    head = "\n" * head.count("\n", 0, start) + head[start:]
    top = list(islice(filter(None, map(str.strip, head.split("\n", 200)[:200])), 20))
    whole_lines = sum(line.startswith("{") and line.endswith("}") for line in top)
    if top[0].startswith("{") and top[0].endswith("}") and whole_lines * 2 >= len(top):
        return _line_values(path, split_lines(path, chain([head], blocks))), "line"
    return enumerate(_streamed_values(path, chain([head], blocks)), 1), "record"


def too_deep(place: str) -> FairtellError:
    return FairtellError(f"{place}: nested more than {limits.MAX_NESTING} levels deep; flatten or remove it")


def _line_values(path: Path, lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        try:
            yield number, _DECODER.decode(line)
        except RecursionError as error:
            raise too_deep(f"{path}, line {number}") from error
        except ValueError:
            yield from ((number, value) for value in _odd_line(path, line))


def _odd_line(path: Path, line: str) -> list[Any]:
    """No value, several values, a spare comma, or a Python dict as in the older Amazon and Steam dumps."""
    try:
        return list(_streamed_values(path, iter([re.sub(r",\s*\}\s*$", "}", line)])))
    except FairtellError:
        if not re.match(r"\s*\{u?'", line):
            return [INVALID]
    try:
        return [ast.literal_eval(line.strip())]
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return [INVALID]


def _streamed_values(path: Path, blocks: Iterator[str]) -> Iterator[Any]:
    """Top-level values; an array gives its elements, without ever being in memory as a whole."""
    text, position, line = "", 0, 1  # `line` is where `text` starts
    in_array = exhausted = False
    while True:
        gap = _BETWEEN_VALUES.match(text, position)
        position = gap.end() if gap else position
        if position == len(text) and exhausted:
            if in_array:
                raise FairtellError(f"{path} is cut short: its JSON array never closes; copy it again")
            return
        if text.startswith("]" if in_array else "[", position):
            in_array, position = not in_array, position + 1
            continue
        try:
            value, end = _DECODER.raw_decode(text, position)
        except RecursionError as error:
            raise too_deep(f"{path}, line {line + text.count(chr(10), 0, position)}") from error
        except json.JSONDecodeError as error:
            # A value that is merely incomplete fails at its last token, or in an open string.
            incomplete = error.pos >= len(text) - 16 or error.msg.startswith("Unterminated")
            if exhausted or not incomplete:
                cure = "copy the file again if it was cut short" if incomplete else "correct it there"
                raise FairtellError(
                    f"{path}, line {line + error.lineno - 1}: not valid JSON ({error.msg}); {cure}"
                ) from error
        else:
            if end < len(text) or exhausted:  # a number may go on in the next block
                position = end
                yield value
                continue
        line += text.count("\n", 0, position)
        text, position = text[position:], 0
        if len(text) > limits.MAX_RECORD_CHARS:
            raise FairtellError(
                f"{path}, line {line}: one JSON value is longer than {limits.MAX_RECORD_CHARS:,} "
                "characters; save the reviews as JSON lines or as a bare array"
            )
        # Doubling keeps the retries on one long value linear.
        more = list(islice(blocks, 1 + len(text) // 1_000_000))
        text, exhausted = "".join([text, *more]), not more
