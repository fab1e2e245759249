"""Explanations for the user's own ids, from a run or from an exported bundle.

Importing this does not import MindSpore, which must wait until the device is chosen.
"""

from fairtell.explaining.command import run_explain
from fairtell.explaining.explainer import Explainer

__all__ = ["Explainer", "run_explain"]
