"""Whole experiments and their tables. Nothing here imports MindSpore: each run is a process of its own."""

from fairtell.experiments.compare import run_compare
from fairtell.experiments.survey import run_survey

__all__ = ["run_compare", "run_survey"]
