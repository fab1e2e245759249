"""Turning what a user typed into settings: our keys for its names, and values of the right type."""

import difflib
import os
import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from fairtell.config.former import RETIRED
from fairtell.config.schema import KEY_TYPES, SETTINGS
from fairtell.errors import FairtellError

CLASS_NAME = re.compile(r"(.+\.py|[\w.]+):\w+")
# Other names for our keys: the model zoo's and the released code's.
RENAMED = {
    "ckpt_file": "ckpt",
    "checkpoint_path": "ckpt",
    "model_path": "ckpt",
    "gpu_id": "device_id",
}
ALIASES = (*RENAMED, "checkpoint", "dataset", "cuda", "device")
RELEASE_ALIASES = frozenset({"gpu_id", "checkpoint", "dataset", "cuda", "device"})


def typed_settings(raw: Mapping[Any, Any], checkpoint: str = "output_path") -> dict[str, Any]:
    """Resolve aliases, refuse unknown keys and convert each value."""
    settings = {"device_target": "GPU"} if "gpu_id" in raw else {}  # a device that is named replaces it
    for name, value in raw.items():
        for key, meant in _translate(str(name), value, checkpoint).items():
            if key in KEY_TYPES:
                settings[key] = convert(key, meant)
            elif key not in RETIRED:
                raise FairtellError(f"unknown setting --{key}{suggestion(key, [*KEY_TYPES, *ALIASES], '--')}")
            elif meant != RETIRED[key]:  # which a saved copy of default_config.yaml holds
                raise FairtellError(f"--{key} is retired, as it gained nothing. Leave it out")
    return settings


def suggestion(name: str, known: Iterable[str], prefix: str = "") -> str:
    nearest = difflib.get_close_matches(name, list(known), n=1)
    return f"; did you mean {prefix}{nearest[0]}?" if nearest else ""


def _translate(name: str, value: Any, checkpoint: str) -> dict[str, Any]:
    """The settings that `--name value` stands for."""
    if name == "checkpoint":  # the release's run folder: written by train, read by the rest
        return {checkpoint: value}
    if name == "dataset":  # the release looks for NAME under dataset/
        named = Path("dataset") / str(value)
        return {"dataset_path": value if Path(str(value)).exists() and not named.exists() else str(named)}
    if name == "cuda":
        return {"device_target": "GPU" if _to_bool(name, value) else "CPU"}
    if name == "device":
        return _device(str(value))
    return {RENAMED.get(name, name): value}


def _device(value: str) -> dict[str, Any]:
    kind, _, card = value.lower().partition(":")
    if kind not in ("cpu", "cuda", "gpu", "ascend"):
        raise FairtellError(f"--device must be cpu, cuda, cuda:N, gpu or ascend, not {value!r}")
    return {"device_target": "GPU" if kind == "cuda" else kind, **({"device_id": card} if card else {})}


def convert(key: str, value: Any) -> Any:
    kind, setting = KEY_TYPES[key], SETTINGS[key]
    if key == "fold" and str(value).lower() == "all":
        raise FairtellError("a run has one fold. --fold all is for `compare --config_path EXPERIMENT.yaml`")
    if kind is bool:
        return _to_bool(key, value)
    if kind is str:
        return _to_text(key, value)
    if kind not in (int, float) and str(value).lower() in ("none", "null", "auto", ""):
        return None
    # A whole number may be written as 1e5, so each is read as a float first.
    whole = kind in (int, int | None)
    noun = "a whole number" if whole else "a number"
    number = _validate(key, str(value).strip(), noun, float, allow_inf_nan=False)
    number = _validate(key, number, noun, int) if whole else number
    bounds = {name: getattr(setting, name) for name in ("ge", "gt", "le", "lt")}
    return _validate(key, number, setting.range, type(number), **bounds)


def _to_bool(key: str, value: Any) -> bool:
    return _validate(key, str(value).strip(), "true or false", bool)


def _to_text(key: str, value: Any) -> str:
    if isinstance(value, dict):
        raise FairtellError(f"--{key} must be text, not a mapping")
    text = ",".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
    setting = SETTINGS[key]
    if setting.path or (setting.or_class and CLASS_NAME.fullmatch(text)):
        return os.path.expanduser(text)
    spellings = {choice.lower(): choice for choice in setting.choices}
    if spellings and text.lower() not in spellings:
        raise FairtellError(f"--{key} must be one of {', '.join(setting.options)}, not {text!r}")
    return spellings.get(text.lower(), text)


def _validate(key: str, value: Any, wanted: str, kind: type, **constraints: Any) -> Any:
    try:
        return _adapter(kind, **constraints).validate_python(value)
    except ValueError:
        raise FairtellError(f"--{key} must be {wanted}, not {value!r}") from None


@cache
def _adapter(kind: Any, **constraints: Any) -> Any:
    from pydantic import Field, TypeAdapter  # slow to import, and --help does not need it

    return TypeAdapter(Annotated[kind, Field(**constraints)])
