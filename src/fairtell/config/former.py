"""What the runs of earlier releases did, where a setting has since come, gone or changed its default."""

from typing import Any

RUN_FORMAT = 5
# Stored runs hold these keys. Every training now does what the value here did.
RETIRED: dict[str, Any] = {"propensity_shrink": 0.0, "weight_from_epoch": 1}
FORMAT_4_SETTINGS: dict[str, Any] = {"use_feature": True}
FORMAT_3_SETTINGS: dict[str, Any] = FORMAT_4_SETTINGS | {"opinions_path": ""}
FORMAT_2_SETTINGS: dict[str, Any] = FORMAT_3_SETTINGS | {"output_words": 0}
FORMAT_1_SETTINGS: dict[str, Any] = FORMAT_2_SETTINGS | {
    "grounding": "none",
    "weight_power": 0.25,
    "all_ratings": False,
    "rating_factors": 0,
    "imputation": "fixed",
    "propensity_of": "choice",
    "weighted_validation": False,
}


def former_settings(record: dict[str, Any]) -> dict[str, Any]:
    """Those of a run's record, by its format."""
    by_format = {1: FORMAT_1_SETTINGS, 2: FORMAT_2_SETTINGS, 3: FORMAT_3_SETTINGS, 4: FORMAT_4_SETTINGS}
    return by_format.get(record["format_version"], {})
