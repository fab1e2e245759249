"""The `train` command."""

from fairtell.training.job import run_train

__all__ = ["run_train"]
