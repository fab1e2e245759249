"""From review text to training sentences and claims, offline."""

from fairtell.data.extraction.claims import claims_of_sentences
from fairtell.data.extraction.corpus import Extraction, extract

# Part of the cache key: raise it whenever the same input would give other prepared data.
EXTRACTION_VERSION = 5

__all__ = ["EXTRACTION_VERSION", "Extraction", "claims_of_sentences", "extract"]
