"""Reading and writing `default_config.yaml`, and where the presets are."""

import textwrap
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from fairtell.config.schema import SETTINGS, SUBJECTS
from fairtell.config.values import convert
from fairtell.errors import FairtellError

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the files inside the package; a checkout has them at its top.
HOME = _PACKAGE if (_PACKAGE / "default_config.yaml").exists() else _PACKAGE.parent.parent
PRESETS = HOME / "configs"

HEADER = """\
# Every key is also a flag: --key value. Order: these defaults, then --config_path, then flags.
# Edit a value to change its default. `python -m fairtell.config > default_config.yaml` writes this file anew.
"""


class Defaults(NamedTuple):
    values: dict[str, Any]


@cache
def defaults() -> Defaults:
    """The declared defaults, but for those that were edited in `default_config.yaml`."""
    path = HOME / "default_config.yaml"
    values = {key: setting.default for key, setting in SETTINGS.items()}
    for key, value in (read_yaml(path) if path.exists() else {}).items():
        if key not in values:
            raise FairtellError(f"{path}: unknown setting {key}")
        try:
            values[key] = values[key] if value == values[key] else convert(key, value)
        except FairtellError as error:
            raise FairtellError(f"{path}: {error}") from None
    return Defaults(values)


def declared_yaml() -> str:
    lines = [HEADER]
    for subject, keys in SUBJECTS.items():
        lines.append(f"\n# ---- {subject} ----\n\n")
        for key in keys:
            setting = SETTINGS[key]
            options = f" One of: {', '.join(setting.options)}." if setting.choices else ""
            lines += [f"# {line}\n" for line in textwrap.wrap(setting.help + options, 108)]
            lines.append(yaml.safe_dump({key: setting.default}))
    return "".join(lines)


def read_yaml(path: Path) -> dict[Any, Any]:
    """The first document of a YAML file, which must be a mapping."""
    try:
        document = next(yaml.safe_load_all(path.read_bytes()), None)
    except OSError as error:
        raise FairtellError(f"cannot read --config_path {path}: {error.strerror}") from error
    except yaml.reader.ReaderError as error:
        raise FairtellError(
            f"{path} is not valid YAML text, at byte {error.position}. Save it as UTF-8"
        ) from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:  # ValueError: a date such as 2020-13-01
        raise FairtellError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(document, dict | None):
        raise FairtellError(f"{path} must hold lines of `key: value`")
    return document or {}
