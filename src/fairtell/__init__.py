"""Debiased and fair natural-language explanations for recommenders, in MindSpore."""

from typing import TYPE_CHECKING, Any

from fairtell.errors import FairtellError

if TYPE_CHECKING:
    from fairtell.serving.explainer import Explainer

__version__ = "0.1.0"
__all__ = ["Explainer", "FairtellError", "__version__"]


def __getattr__(name: str) -> Any:
    # The scripts import this package before anything is installed.
    if name == "Explainer":
        from fairtell.serving.explainer import Explainer

        return Explainer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
