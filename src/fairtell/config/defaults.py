"""The three documents of `default_config.yaml`, and where the presets are."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the files inside the package; a checkout has them at its top.
HOME = _PACKAGE if (_PACKAGE / "default_config.yaml").exists() else _PACKAGE.parent.parent
PRESETS = HOME / "configs"


class Defaults(NamedTuple):
    values: dict[str, Any]
    help: dict[str, str]
    choices: dict[str, list[str]]


@cache
def defaults() -> Defaults:
    text = (HOME / "default_config.yaml").read_text(encoding="utf-8")
    return Defaults(*yaml.load_all(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
