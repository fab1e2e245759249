"""How a setting is declared. Each is declared once, in the file of its subject.

After a change here, run `python -m fairtell.config > default_config.yaml`.
"""

from dataclasses import dataclass, field
from enum import Flag
from typing import Any, TypeVar

T = TypeVar("T")


class Role(Flag):
    """A setting without one has its subject's ROLE. With neither, it is fixed once the training is done."""

    NONE = 0
    DATA = 1  # shapes prepared data
    FINE_TUNING = 2  # shapes COFFEE's fine-tuning
    OVERRIDABLE = 4  # saved with a run, but a use of the trained model may set it anew
    DECODING = 8 | OVERRIDABLE  # shapes the search for a sentence
    CALL = 16  # belongs to one call, and is never taken from a saved run
    USE_ONLY = 32 | CALL  # read only by the commands that use a trained model


@dataclass(frozen=True)
class Setting:
    default: Any
    help: str
    role: Role = Role.NONE
    choices: tuple[str, ...] = ()
    or_class: bool = False  # module:Class or file.py:Class is accepted beside the choices
    path: bool = False  # ~ is expanded, as it is in every key that ends in _path
    # A number's range, under the names of Python's operators. It may be negative only with ge=None.
    ge: float | None = 0
    gt: float | None = None
    le: float | None = None
    lt: float | None = None

    @property
    def options(self) -> list[str]:
        return [*filter(None, self.choices), *(["module:Class", "file.py:Class"] if self.or_class else [])]


def setting(default: T, help: str, role: Role = Role.NONE, **limits: Any) -> T:
    """A field of Config. `limits` are the further fields of `Setting`."""
    return field(default=default, metadata={"setting": Setting(default, help, role, **limits)})
