"""Turning what a user typed into a setting's type, and checking it."""

import os
import re
from functools import cache
from typing import Annotated, Any

from fairtell.config.schema import KEY_TYPES, SETTINGS, Config
from fairtell.errors import FairtellError

CLASS_NAME = re.compile(r"(.+\.py|[\w.]+):\w+")


def convert(key: str, value: Any) -> Any:
    kind, setting = KEY_TYPES[key], SETTINGS[key]
    if key == "fold" and str(value).lower() == "all":
        raise FairtellError("a run has one fold. --fold all is for `compare --config_path EXPERIMENT.yaml`")
    if kind is bool:
        return to_bool(key, value)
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


def to_bool(key: str, value: Any) -> bool:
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


def check_workers(config: Config, workers: int) -> None:
    if config.batch_size % workers:
        raise FairtellError(f"--batch_size {config.batch_size} must be a multiple of the {workers} workers")
    if workers > 1 and config.fairness in ("adversarial", "coffee"):
        raise FairtellError(f"--fairness {config.fairness} runs on one worker. Use `fairtell train`")


def check_together(config: Config) -> None:
    """Refuse settings that are each fine but contradict one another."""
    if config.max_groups == 1:
        raise FairtellError("--max_groups must be 0, or 2 or more, not 1")
    if config.gate_min > config.gate_max:
        raise FairtellError(f"--gate_min {config.gate_min} is above --gate_max {config.gate_max}")
    if config.model == "peter" and config.emsize % config.peter_heads:
        raise FairtellError(
            f"--emsize {config.emsize} must be a multiple of --peter_heads {config.peter_heads}"
        )
    if not config.use_feature and config.model != "peter":
        raise FairtellError(f"--use_feature false is for --model peter, not {config.model}")
    if not config.use_feature and (config.copy_token or config.has_confounders or config.force_feature):
        raise FairtellError(
            "--use_feature false cannot hide the feature from --copy_token, --debias user or "
            "--force_feature. Turn them off, as --config_path plain does"
        )
    if config.shortlist and not config.copy_token:
        raise FairtellError("--shortlist needs --copy_token true, or rare features could not be written")
    if config.ablate and config.debias != "user":
        raise FairtellError(f"--ablate {config.ablate} leaves out a part of USER, so it needs --debias user")
    if config.select_by == "apart" and config.rating_head != "biased":
        raise FairtellError(
            "--rating_head backbone shares weights with the text, so it needs --select_by sum"
        )
