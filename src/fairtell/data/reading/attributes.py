"""Which other columns travel with the reviews."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from fairtell.config import Config
from fairtell.data.reading.names import ALIASES, name_key, require_column
from fairtell.errors import FairtellError

RESERVED = {*ALIASES, "mention", "sentence", "review"}
MAX_VALUES = 200
MAX_VALUE_CHARS = 60
_MAX_VALUE_WORDS = 8
_ROLE_NAMES = set().union(*ALIASES.values())
# Personal details, prose, row ids and vote counts, however few values a small file gives them.
_NEVER = re.compile(
    r"name$|^unnamed|mail|phone|address|url$|link$|title$|summary$|headline$|text$|description$"
    r"|notes?$|remarks?$|^(review|row|record|order)?(id|index|no|number)$|helpful|votes?$|^(useful|funny|cool)$"
)


def attribute_name(column: str) -> str:
    return column.strip().lower()


def requested_attributes(path: Path, header: Sequence[str], config: Config) -> dict[str, int]:
    """The columns that flags ask for, under the names that the flags use."""
    columns = {}
    for flag in ("attribute_columns", "attribute"):
        for name in filter(None, map(attribute_name, getattr(config, flag).split(","))):
            if name in RESERVED:
                raise FairtellError(f"--{flag} {name}: fairtell uses that name itself; rename the column")
            columns[name] = require_column(path, header, name, flag)
    return columns


def candidate_attributes(header: Sequence[str], taken: Collection[int], config: Config) -> dict[str, int]:
    """The columns that may be attributes, going by their names."""
    if config.attribute_columns.strip():
        return {}
    names = [attribute_name(column) for column in header]
    counts = Counter(names)
    return {
        name: index
        for index, name in enumerate(names)
        if name and counts[name] == 1 and index not in taken and name not in RESERVED
        if name_key(name) not in _ROLE_NAMES and not _NEVER.search(name_key(name))
    }


def could_be_labels(values: Collection[str]) -> bool:
    """Whether a column's distinct values so far are few, short and neither prose nor lists."""
    return len(values) <= MAX_VALUES and all(
        len(value) <= MAX_VALUE_CHARS and value.count(" ") < _MAX_VALUE_WORDS and value[:1] not in ("[", "{")
        for value in values
    )


def forms_groups(values: Sequence[str]) -> bool:
    """Whether a whole column puts its rows into groups, as ids and stray remarks do not."""
    present = [value for value in values if value]
    return len(present) > len(values) / 20 and len(set(present)) <= max(2, len(present) / 2)
