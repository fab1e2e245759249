"""Settings: defaults, then a config file, then flags."""

from fairtell.config.loading import make_config
from fairtell.config.schema import (
    CALL_KEYS,
    DATA_KEYS,
    DECODING_KEYS,
    FINE_TUNING_KEYS,
    OVERRIDABLE_KEYS,
    Config,
)

__all__ = [
    "CALL_KEYS",
    "DATA_KEYS",
    "DECODING_KEYS",
    "FINE_TUNING_KEYS",
    "OVERRIDABLE_KEYS",
    "Config",
    "make_config",
]
