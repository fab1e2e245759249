"""Explanations for the user's own ids, from a run or from an exported bundle."""

from fairtell.runtime import quieten

quieten()  # the imports below bring MindSpore in

from fairtell.explaining.command import run_explain  # noqa: E402
from fairtell.explaining.explainer import Explainer  # noqa: E402

__all__ = ["Explainer", "run_explain"]
