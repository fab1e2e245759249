"""From review text to (feature, sentence) examples, offline."""

from fairtell.data.extraction.corpus import extract_examples

# Part of the cache key: raise it whenever the same input would give other prepared data.
EXTRACTION_VERSION = 2

__all__ = ["EXTRACTION_VERSION", "extract_examples"]
