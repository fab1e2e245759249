"""Refusing a flag that the other settings, or the data, would leave without effect.

A flag may repeat the value that holds anyway. A config file is not checked, as it may serve many calls.
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from fairtell.config import CALL_KEYS, DATA_KEYS, DECODING_KEYS, FINE_TUNING_KEYS, Config
from fairtell.config.loading import defaults
from fairtell.config.schema import SUBJECTS
from fairtell.devices import IS_CHILD
from fairtell.errors import FairtellError
from fairtell.files import read_json

# What some settings need, as a user would give it: whether a Config has it, and their keys.
Needs = dict[str, tuple[Callable[[Config], bool], tuple[str, ...]]]
ADVERSARY: Needs = {
    "the adversary of --debias user": (
        lambda c: c.has_adversary,
        ("adversary_bound", "pui_reg", "alternate_num", "max_lr", "t"),
    )
}
TRAINING: Needs = ADVERSARY | {
    "--fairness coffee": (lambda c: c.fairness == "coffee", tuple({*FINE_TUNING_KEYS} - {"quality"})),
    "--fairness coffee or adversarial": (lambda c: c.fairness in ("coffee", "adversarial"), ("removal_reg",)),
    "--model peter": (lambda c: _may_be(c, "peter"), ("peter_layers", "peter_heads", "peter_ffn")),
    "--model nete": (lambda c: _may_be(c, "nete"), ("gate_min", "gate_max")),
    "--model nete, nrt or att2seq": (lambda c: _may_be(c, "nete", "nrt", "att2seq"), ("rnn_dim",)),
    "--model mf or svdpp": (lambda c: _may_be(c, "mf", "svdpp"), ("factor_reg",)),
    "--debias user, ips, snips or dr": (
        lambda c: c.debias != "none",
        tuple(key for key in SUBJECTS["Debiasing"] if key.startswith("weight_")),
    ),
    "--debias user": (lambda c: c.debias == "user", ("estimator", "treat_reg", "feature_head")),
    "--estimator dr": (lambda c: c.estimator_name == "dr", ("imputation", "imputation_reg")),
    "--propensity time": (lambda c: c.propensity == "time", ("time_windows",)),
    "--propensity mf": (lambda c: c.propensity == "mf", ("emsize_mf",)),
    "--split_method paper": (lambda c: c.split_method in ("auto", "paper"), ("holdout_share",)),
    "the synthetic sample": (lambda c: not c.dataset_path or _is_prepared(c), ("sample_reviews",)),
    "a published data set": (lambda c: c.dataset_path != "" and not _is_review_file(c), ("fold",)),
}
# The zoo's script for CPU takes a card, as the others do.
DEVICE: Needs = {"--device_target GPU or Ascend": (lambda c: "device_target" in c.given, ("device_id",))}
# A training stores its decoding settings for later calls, and an audit always samples.
AUDITING: Needs = {"--decoding beam": (lambda c: c.decoding == "beam", ("beam_size", "length_penalty"))}
WRITING: Needs = AUDITING | {
    "--decoding sample": (lambda c: c.decoding == "sample", ("top_k", "top_p", "temperature"))
}
ANSWERING: Needs = {"--grounding none": (lambda c: c.grounding == "none", DECODING_KEYS)} | WRITING


def only_with(needed: str, *keys: str) -> Needs:
    return {f"--{needed}": (lambda c: needed in c.given and getattr(c, needed), keys)}


def _may_be(config: Config, *models: str) -> bool:
    return config.model in models or ":" in config.model  # a user's backbone may read any setting


def _is_prepared(config: Config) -> bool:
    """It may hold the sample."""
    from fairtell.data.prepared import is_prepared

    return is_prepared(Path(config.dataset_path))


def _is_review_file(config: Config) -> bool:
    """A folder or a pickle may be published or prepared data."""
    return Path(config.dataset_path).is_file() and ".pickle" not in config.dataset_path


def check_needs(needs: Needs, config: Config, typed: Mapping[str, Any]) -> None:
    """A resumed run refuses changes itself, and an experiment gives all its rows the same flags."""
    asked = [(key, need) for need, (_, keys) in needs.items() for key in typed if key in keys]
    if not asked or config.resume or IS_CHILD in os.environ:
        return
    usual = defaults()
    if named := config.ckpt or config.mindir or config.init_ckpt:
        stored = _of_run(Path(named).parent if named.endswith(".ckpt") else Path(named))
        # A bundle refuses the rest itself.
        asked = [(key, need) for key, need in asked if stored or key in CALL_KEYS]
        usual = {key: stored.get(key, value) for key, value in usual.items()}
        config = replace(config, **{key: usual[key] for key in usual.keys() - config.given})
    for key, need in asked:
        if typed[key] != usual[key] and not needs[need][0](config):
            raise FairtellError(f"--{key} has no effect without {need}. Give that too, or leave it out")


def check_prepared(folder: Path, typed: Mapping[str, Any]) -> None:
    """Prepared data is taken as it is, so a flag may only repeat what it is known to have been made with."""
    from fairtell.data.prepared import STATS, is_prepared
    from fairtell.data.preparing import TRAINING_TOO

    keys = [key for key in typed if key in DATA_KEYS and key not in TRAINING_TOO]
    if not (keys and is_prepared(folder)):
        return
    stats = read_json(folder / STATS) if (folder / STATS).is_file() else {}
    for key in keys:
        if all(typed[key] != known.get(key) for known in (defaults(), stats, _of_run(folder.parent))):
            raise FairtellError(
                f"--{key} has no effect, as {folder} is prepared already. Give it to `fairtell prepare`"
            )


def _of_run(folder: Path) -> dict[str, Any]:
    """Its settings, or none if it is no run."""
    from fairtell.storage.runs import RECORD, read_record

    return read_record(folder)["config"] if (folder / RECORD).is_file() else {}
