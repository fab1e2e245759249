"""Turning what a user typed into settings: our keys for its names, and values of the right type."""

import difflib
import math
import operator
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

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
# A second value for one of these lists or files is meant to add to the first, so it must not replace it.
ONCE_KEYS = (
    *("remove_users", "remove_reviews", "attribute", "where", "history", "users", "items", "exclude"),
    *("dataset_path", "input_path", "items_path", "suppress_path"),
)
YES, NO = ("true", "yes", "on", "t", "y", "1"), ("false", "no", "off", "f", "n", "0")
BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


def typed_settings(raw: Mapping[Any, Any], checkpoint: str = "output_path") -> dict[str, Any]:
    """Resolve aliases, refuse unknown keys and convert each value."""
    settings = {"device_target": "GPU"} if "gpu_id" in raw else {}  # a device that is named replaces it
    for name, value in raw.items():
        for key, meant in _translate(str(name), value, checkpoint).items():
            if key in ONCE_KEYS and key in settings:  # under its other name
                raise FairtellError(f"--{key} is given twice, and the first would be lost")
            if key in KEY_TYPES:
                settings[key] = convert(key, meant)
            elif key not in RETIRED:
                raise FairtellError(f"unknown setting --{key}{suggestion(key, [*KEY_TYPES, *ALIASES], '--')}")
            elif str(meant).lower() != str(RETIRED[key]).lower():  # as in a saved default_config.yaml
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
    kind = KEY_TYPES[key]
    if key == "fold" and str(value).lower() == "all":
        raise FairtellError("a run has one fold. --fold all is for `compare --config_path EXPERIMENT.yaml`")
    if kind is bool:
        return _to_bool(key, value)
    if kind is str:
        return _to_text(key, value)
    if kind not in (int, float) and str(value).lower() in ("none", "null", "auto", ""):
        return None
    return _to_number(key, str(value).strip(), whole=kind in (int, int | None))


def _to_number(key: str, text: str, whole: bool) -> float:
    try:
        number = float(text)  # also for a whole number, which may be written as 1e5
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or (whole and not number.is_integer()):
        raise FairtellError(f"--{key} must be {'a whole number' if whole else 'a number'}, not {text!r}")
    bounds = {name: bound for name in BOUNDS if (bound := getattr(SETTINGS[key], name)) is not None}
    if "gt" in bounds:
        del bounds["ge"]
    if not all(getattr(operator, name)(number, bound) for name, bound in bounds.items()):
        wanted = " and ".join(f"{BOUNDS[name]} {bound}" for name, bound in bounds.items())
        raise FairtellError(f"--{key} must be {wanted}, not {text}")
    return int(number) if whole else number


def _to_bool(key: str, value: Any) -> bool:
    if (word := str(value).strip().lower()) not in YES + NO:
        raise FairtellError(f"--{key} must be true or false, not {str(value)!r}")
    return word in YES


def _to_text(key: str, value: Any) -> str:
    if isinstance(value, dict):
        raise FairtellError(f"--{key} must be text, not a mapping")
    if isinstance(value, list):  # quoted as in a CSV file, or "Smith, J" would become two users
        value = ",".join(_quoted(str(one)) for one in value)
    text, setting = "" if value is None else str(value), SETTINGS[key]
    if setting.path or key.endswith("_path") or (setting.or_class and CLASS_NAME.fullmatch(text)):
        return os.path.expanduser(text)
    spellings = {choice.lower(): choice for choice in setting.choices}
    if spellings and text.lower() not in spellings:
        raise FairtellError(f"--{key} must be one of {', '.join(setting.options)}, not {text!r}")
    return spellings.get(text.lower(), text)


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace('"', '""')) if re.search('[,"]', text) else text
