"""What the runs of earlier releases did, where a later setting defaults to something else."""

from typing import Any

FORMAT_1_SETTINGS: dict[str, Any] = {
    "grounding": "none",
    "weight_power": 0.25,
    "all_ratings": False,
    "rating_factors": 0,
    "imputation": "fixed",
    "propensity_of": "choice",
    "weighted_validation": False,
}
