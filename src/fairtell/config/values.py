"""Turning what a user typed into a setting's type, and checking it."""

import math
import os
from collections.abc import Callable
from typing import Any

from fairtell.config.defaults import defaults
from fairtell.config.schema import KEY_TYPES, Config
from fairtell.errors import FairtellError

BOOLEANS = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}

# A number that is not listed here must not be negative, except `mean_rating`.
_RULES: list[tuple[str, Callable[[float], bool], str]] = [
    (
        "above 0",
        lambda x: x > 0,
        "fold max_input_gb sample_reviews seq_max_len vocab_size emsize rnn_dim hidden_size peter_layers "
        "peter_heads peter_ffn time_windows emsize_mf weight_from_epoch max_lr t epochs batch_size lr clip "
        "endure_times beam_size top_k temperature max_body_kb max_request_rows fairness_lr attribute_lr "
        "fairness_batch",
    ),
    ("at least 0 and below 1", lambda x: 0 <= x < 1, "dropout_prob id_dropout word_dropout"),
    ("between 0 and 1", lambda x: 0 <= x <= 1, "gate_min gate_max propensity_shrink raise_share"),
    ("2 or more", lambda x: x >= 2, "fairness_samples audit_samples"),
    ("0, or 2 or more", lambda x: x == 0 or x >= 2, "max_groups"),
    ("above 0 and at most 1", lambda x: 0 < x <= 1, "holdout_share lr_decay top_p"),
    ("above 0 and at most 100", lambda x: 0 < x <= 100, "weight_clip"),
    ("a number", lambda x: True, "mean_rating"),
]
_RANGES = {key: (wording, holds) for wording, holds, keys in _RULES for key in keys.split()}


def to_bool(key: str, value: Any) -> bool:
    try:
        return BOOLEANS[str(value).strip().lower()]
    except KeyError:
        raise FairtellError(f"--{key} must be true or false, not {value!r}") from None


def _to_number(key: str, value: Any, whole: bool) -> float | int:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number) or (whole and not number.is_integer()):
        raise FairtellError(f"--{key} must be a {'whole ' if whole else ''}number, not {value!r}")
    wording, holds = _RANGES.get(key, ("0 or more", lambda x: x >= 0))
    if not holds(number):
        raise FairtellError(f"--{key} must be {wording}, not {value}")
    return int(number) if whole else number


def _to_text(key: str, value: Any) -> str:
    if isinstance(value, dict):
        raise FairtellError(f"--{key} must be text, not a mapping")
    text = ",".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
    choices = defaults().choices.get(key)
    if choices is None:
        return (
            os.path.expanduser(text)
            if key.endswith("_path") or key in ("ckpt", "init_ckpt", "mindir", "file_name")
            else text
        )
    for choice in choices:
        if choice.lower() == text.lower():
            return choice
    raise FairtellError(f"--{key} must be one of {', '.join(filter(None, choices))}, not {text!r}")


def convert(key: str, value: Any) -> Any:
    kind = KEY_TYPES[key]
    if kind is bool:
        return to_bool(key, value)
    if kind is str:
        return _to_text(key, value)
    if kind not in (int, float) and str(value).lower() in ("none", "null", "auto", ""):
        return None
    return _to_number(key, value, whole=kind in (int, int | None))


def check_workers(config: Config, workers: int) -> None:
    if config.batch_size % workers:
        raise FairtellError(f"--batch_size {config.batch_size} must be a multiple of the {workers} workers")
    if workers > 1 and config.fairness in ("adversarial", "coffee"):
        raise FairtellError(f"--fairness {config.fairness} runs on one worker. Use `fairtell train`")


def check_together(config: Config) -> None:
    """Refuse settings that are each fine but contradict one another."""
    if config.gate_min > config.gate_max:
        raise FairtellError(f"--gate_min {config.gate_min} is above --gate_max {config.gate_max}")
    if config.model == "peter" and config.emsize % config.peter_heads:
        raise FairtellError(
            f"--emsize {config.emsize} must be a multiple of --peter_heads {config.peter_heads}"
        )
    if config.shortlist and not config.copy_token:
        raise FairtellError("--shortlist needs --copy_token true, or rare features could not be written")
    if config.ablate and config.debias != "user":
        raise FairtellError(f"--ablate {config.ablate} leaves out a part of USER, so it needs --debias user")
    if config.select_by == "apart" and config.rating_head != "biased":
        raise FairtellError(
            "--rating_head backbone shares weights with the text, so it needs --select_by sum"
        )
