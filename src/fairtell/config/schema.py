"""Config: every subject's settings in one flat, frozen object, and which of them go together."""

from dataclasses import dataclass, field, fields
from typing import Any

from fairtell.config.settings import Role, Setting
from fairtell.config.settings.data import Files, Preparing, Reading
from fairtell.config.settings.training import Debiasing, Fairness, Model, Optimisation, Recipe, Updating
from fairtell.config.settings.use import Decoding, Evaluation, Explaining, Exporting, Serving, Shopkeeping
from fairtell.errors import FairtellError


@dataclass(frozen=True)
class Config(
    Files,
    Reading,
    Preparing,
    Model,
    Recipe,
    Debiasing,
    Fairness,
    Optimisation,
    Updating,
    Decoding,
    Evaluation,
    Shopkeeping,
    Exporting,
    Explaining,
    Serving,
):
    # The keys that a file or a flag set, which win over those saved with a run.
    given: frozenset[str] = field(default=frozenset(), compare=False, repr=False)
    # The flags that were given under the names that only the USER release has for them.
    release_flags: frozenset[str] = field(default=frozenset(), compare=False, repr=False)

    def values(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in KEY_TYPES}

    def decoding_settings(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in DECODING_KEYS}

    @property
    def removal_weight(self) -> float:
        """COFFEE gives the attribute an input of its own, so a gentler adversary serves."""
        if self.removal_reg is None:
            return 0.02 if self.fairness == "coffee" else 0.1
        return self.removal_reg

    def power(self, logged: bool) -> float:
        """Estimated propensities are too rough to be taken at their word."""
        if self.weight_power is None:
            return 1.0 if logged else 0.25
        return self.weight_power

    @property
    def id_width(self) -> int:
        return self.id_emsize or self.emsize

    @property
    def has_adversary(self) -> bool:
        return self.debias == "user" and self.ablate != "T"

    @property
    def has_confounders(self) -> bool:
        return self.debias == "user" and self.ablate != "L"

    @property
    def attribute_names(self) -> tuple[str, ...]:
        return tuple(name.strip().lower() for name in self.attribute.split(",") if name.strip())

    @property
    def attribute_inputs(self) -> tuple[str, ...]:
        """The attributes that the model reads."""
        return self.attribute_names if self.fairness in ("attribute", "coffee") else ()

    @property
    def estimator_name(self) -> str:
        return self.estimator if self.debias == "user" else self.debias


_FIELDS = {entry.name: entry for subject in Config.__bases__ for entry in fields(subject)}
KEY_TYPES: dict[str, Any] = {key: entry.type for key, entry in _FIELDS.items()}
SETTINGS: dict[str, Setting] = {key: entry.metadata["setting"] for key, entry in _FIELDS.items()}
# The keys under each heading of --help and default_config.yaml. A subject's docstring is its heading.
SUBJECTS = {str(subject.__doc__): [entry.name for entry in fields(subject)] for subject in Config.__bases__}


def keys_with(role: Role) -> tuple[str, ...]:
    return tuple(
        entry.name
        for subject in Config.__bases__
        for entry in fields(subject)
        if role in (SETTINGS[entry.name].role or getattr(subject, "ROLE", Role.NONE))
    )


DATA_KEYS = keys_with(Role.DATA)
FINE_TUNING_KEYS = keys_with(Role.FINE_TUNING)
OVERRIDABLE_KEYS = keys_with(Role.OVERRIDABLE)
DECODING_KEYS = keys_with(Role.DECODING)
CALL_KEYS = keys_with(Role.CALL)
USE_ONLY_KEYS = keys_with(Role.USE_ONLY)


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
