"""Debiased and fair natural-language explanations for recommenders, in MindSpore."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairtell.errors import FairtellError

if TYPE_CHECKING:
    from fairtell.api import Explainer, Run, load, train
    from fairtell.models.backbones import Backbone, Recurrent

__version__ = "0.1.0"
__all__ = ["Backbone", "Explainer", "FairtellError", "Recurrent", "Run", "__version__", "load", "train"]

_HOMES = {
    **dict.fromkeys(("Explainer", "Run", "load", "train"), "api"),
    **dict.fromkeys(("Backbone", "Recurrent"), "models.backbones"),
}


def __getattr__(name: str) -> Any:
    # The scripts import this package before anything is installed.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import_module("fairtell.devices.runtime").quieten()
    return getattr(import_module(f"fairtell.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
