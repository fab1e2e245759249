"""Which other columns travel with the reviews."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from fairtell.config import Config
from fairtell.data.reading.names import ALIASES, RECBOLE_TYPE, name_key, require_column
from fairtell.errors import FairtellError

RESERVED = {*ALIASES, "mention", "opinion", "sentence", "review"}
MAX_VALUES = 200
MAX_VALUE_CHARS = 60
_MAX_VALUE_WORDS = 8
_ROLE_NAMES = set().union(*ALIASES.values())
# Personal details, prose, row ids and vote counts, however few values a small file gives them.
_NEVER = re.compile(
    r"name$|^unnamed|mail|phone|address|url$|link$|title$|summary$|headline$|text$|description$"
    r"|notes?$|remarks?$|^(review|row|record|order)?(id|index|no|number)$|helpful|votes?$|^(useful|funny|cool)$"
)


def requested(config: Config) -> dict[str, str]:
    """The attributes that flags ask for, each with its flag."""
    flags = ("attribute_columns", "attribute")
    return {name.strip().lower(): f for f in flags for name in getattr(config, f).split(",") if name.strip()}


def requested_columns(path: Path, header: Sequence[str], config: Config) -> dict[str, str]:
    columns = {}
    for name, flag in requested(config).items():
        if name in RESERVED:
            raise FairtellError(f"--{flag} {name}: fairtell uses that name itself; rename the column")
        columns[name] = header[require_column(path, header, name, flag)]
    return columns


def candidates(header: Sequence[str], taken: Collection[str], config: Config) -> dict[str, str]:
    """The columns that may be attributes, going by their names."""
    names = [RECBOLE_TYPE.sub("", title.strip().lower()) for title in header]
    counts = Counter(names)
    return {
        name: title
        for name, title in zip(names, header, strict=True)
        if not config.attribute_columns.strip()
        if name and counts[name] == 1 and title not in taken and name not in RESERVED
        if name_key(name) not in _ROLE_NAMES and not _NEVER.search(name_key(name))
    }


def is_label(value: str, labels_so_far: int) -> bool:
    """Whether a column's new value leaves its values few, short and neither prose nor lists."""
    short = len(value) <= MAX_VALUE_CHARS and value.count(" ") < _MAX_VALUE_WORDS
    return labels_so_far < MAX_VALUES and short and value[0] not in "[{"


def forms_groups(present: Sequence[str], rows: int) -> bool:
    """Whether a column's filled cells put the rows into groups, as ids and stray remarks do not."""
    return len(present) > rows / 20 and len(set(present)) <= max(2, len(present) / 2)
