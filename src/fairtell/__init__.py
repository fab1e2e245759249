"""Debiased and fair natural-language explanations for recommenders, in MindSpore."""

from fairtell.errors import FairtellError

__version__ = "0.1.0"
__all__ = ["FairtellError", "__version__"]
