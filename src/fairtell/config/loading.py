"""Building a Config from the defaults, a config file and overrides."""

import difflib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from fairtell.config.aliases import ALIASES, RELEASE_ALIASES, translate
from fairtell.config.defaults import PRESETS, defaults, read_yaml
from fairtell.config.schema import KEY_TYPES, Config
from fairtell.config.values import check_together, convert
from fairtell.errors import FairtellError


def make_config(**overrides: Any) -> Config:
    return load(overrides)


def load(overrides: Mapping[str, Any], checkpoint: str = "output_path") -> Config:
    """`checkpoint` is the key that the release's --checkpoint stands for in this command."""
    given = typed_settings(overrides, checkpoint)
    if given.get("config_path"):
        given = _file_settings(given["config_path"], given.get("model"), checkpoint) | given
    aliases = RELEASE_ALIASES.intersection(overrides)
    config = Config(**{**defaults().values, **given}, given=frozenset(given), release_flags=aliases)
    check_together(config)
    return config


def suggestion(name: str, known: Iterable[str], prefix: str = "") -> str:
    nearest = difflib.get_close_matches(name, list(known), n=1)
    return f"; did you mean {prefix}{nearest[0]}?" if nearest else ""


def typed_settings(raw: Mapping[Any, Any], checkpoint: str = "output_path") -> dict[str, Any]:
    """Resolve aliases, refuse unknown keys and convert each value."""
    settings = {"device_target": "GPU"} if "gpu_id" in raw else {}  # a device that is named replaces it
    for name, value in raw.items():
        for key, meant in translate(str(name), value, checkpoint).items():
            if key not in KEY_TYPES:
                raise FairtellError(f"unknown setting --{key}{suggestion(key, [*KEY_TYPES, *ALIASES], '--')}")
            settings[key] = convert(key, meant)
    return settings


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
    raw = read_yaml(path)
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
    model = model or settings.get("model") or defaults().values["model"]
    inherited = _file_settings(str(PRESETS / f"{preset}.yaml"), model, checkpoint) if preset else {}
    return inherited | settings | sections.get(model, {})
