"""Building a Config from `default_config.yaml`, a config file and overrides."""

import textwrap
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from fairtell.config.schema import SETTINGS, SUBJECTS, Config, check_together
from fairtell.config.values import ONCE_KEYS, RELEASE_ALIASES, convert, typed_settings
from fairtell.errors import FairtellError

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the files inside the package; a checkout has them at its top.
HOME = _PACKAGE if (_PACKAGE / "default_config.yaml").exists() else _PACKAGE.parent.parent
PRESETS = HOME / "configs"

HEADER = """\
# Every key is also a flag: --key value. Order: these defaults, then --config_path, then flags.
# Edit a value to change its default. `python -m fairtell.config > default_config.yaml` writes this file anew.
"""


class _AsWritten(yaml.SafeLoader):
    """Values stay text, as flags are. YAML would read the id 007 as 7, and the pair 12:34 as 754."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        if twice := [key for key in ONCE_KEYS if keys.count(key) > 1]:
            raise ValueError(f"{twice[0]} is given twice, and the first would be lost")
        return super().construct_mapping(node, deep)


for _tag in ("bool", "int", "float", "timestamp"):
    _AsWritten.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def make_config(**overrides: Any) -> Config:
    return load(overrides)


def load(overrides: Mapping[str, Any], checkpoint: str = "output_path") -> Config:
    """`checkpoint` is the key that the release's --checkpoint stands for in this command."""
    given = typed_settings(overrides, checkpoint)
    if given.get("config_path"):
        given = _file_settings(given["config_path"], given.get("model"), checkpoint) | given
    aliases = RELEASE_ALIASES.intersection(overrides)
    config = Config(**{**defaults(), **given}, given=frozenset(given), release_flags=aliases)
    check_together(config)
    return config


@cache
def defaults() -> dict[str, Any]:
    """The declared defaults, but for those that were edited in `default_config.yaml`."""
    path = HOME / "default_config.yaml"
    written = read_yaml(path, _AsWritten) if path.exists() else {}
    try:
        return {key: setting.default for key, setting in SETTINGS.items()} | typed_settings(written)
    except FairtellError as error:
        raise FairtellError(f"{path}: {error}") from None


def find_config(name: str) -> Path:
    """A path as given, or else a preset: `released` and `configs/released.yaml` work from anywhere."""
    path = Path(name)
    preset = PRESETS / f"{path.stem}.yaml"
    if not path.is_file() and str(path.parent) in (".", "configs") and preset.is_file():
        return preset
    return path


def _file_settings(name: str, model: str | None, checkpoint: str) -> dict[str, Any]:
    """The preset that a file `extends`, its own settings, then its `per_model` part for the backbone."""
    path = find_config(name)
    raw = read_yaml(path, _AsWritten)
    preset, per_model = raw.pop("extends", None), raw.pop("per_model", None) or {}
    preset = preset if preset is None else str(preset).lower()
    try:
        if not isinstance(per_model, dict) or not all(isinstance(part, dict) for part in per_model.values()):
            raise FairtellError("per_model must map each model's name to its settings")
        if preset is not None and not (PRESETS / f"{preset}.yaml").is_file():
            raise FairtellError(
                f"extends must name a preset (released, released_stable, paper or plain), not {preset!r}"
            )
        sections = {
            convert("model", key): typed_settings(part, checkpoint) for key, part in per_model.items()
        }
        settings = typed_settings(raw, checkpoint)
    except FairtellError as error:
        raise FairtellError(f"{path}: {error}") from None
    model = model or settings.get("model") or defaults()["model"]
    inherited = _file_settings(str(PRESETS / f"{preset}.yaml"), model, checkpoint) if preset else {}
    return inherited | settings | sections.get(model, {})


def read_yaml(path: Path, loader: type[yaml.SafeLoader] = yaml.SafeLoader) -> dict[Any, Any]:
    """The first document of a YAML file, which must be a mapping."""
    try:
        document = next(yaml.load_all(path.read_bytes(), loader), None)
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
