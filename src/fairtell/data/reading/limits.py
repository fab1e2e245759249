"""Bounds far above any real review file, so that a damaged one is refused before memory runs out."""

from pathlib import Path

from fairtell.errors import FairtellError

DEFAULT_INPUT_GB = 32.0
MAX_FIELD_CHARS = 10_000_000
MAX_RECORD_CHARS = 100_000_000  # one line, or one JSON value
MAX_COLUMNS = 20_000
MAX_NESTING = 100
# Review text compresses about 4 to 1. Small files may do far better, so they are exempt.
MAX_EXPANSION = 500
EXPANSION_EXEMPT_BYTES = 200_000_000


def check_size(path: Path, unpacked: int, stored: int, max_gb: float) -> None:
    if unpacked > max_gb * 1e9:
        raise FairtellError(
            f"{path} holds more than {max_gb:g} GB of data; raise --max_input_gb, or use a part of the file"
        )
    if unpacked > max(EXPANSION_EXEMPT_BYTES, MAX_EXPANSION * stored):
        raise FairtellError(
            f"{path} expands to over {MAX_EXPANSION} times its size, which reviews never do; "
            "if it is sound, unpack it first"
        )


def field_too_long(place: str) -> FairtellError:
    return FairtellError(
        f"{place}: a field is longer than {MAX_FIELD_CHARS:,} characters; "
        "look for an unclosed quote there, or remove the row"
    )


def record_too_long(place: str) -> FairtellError:
    return FairtellError(f"{place}: longer than {MAX_RECORD_CHARS:,} characters; write one review per line")


def too_wide(place: str) -> FairtellError:
    return FairtellError(
        f"{place}: over {MAX_COLUMNS:,} columns; write one review per row, its text in quotes"
    )


def too_deep(place: str) -> FairtellError:
    return FairtellError(f"{place}: nested more than {MAX_NESTING} levels deep; flatten or remove it")
