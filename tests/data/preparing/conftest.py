import csv
import random

import pytest

from fairtell.config import make_config

NOUNS = ["screen", "handle", "lid", "battery life", "motor", "manual"]
ADJECTIVES = ["great", "sturdy", "awful", "noisy", "flimsy", "excellent"]


@pytest.fixture
def review_rows():
    """12 users with 8 reviews each, of two describing sentences and one that describes nothing."""
    rng = random.Random(0)
    rows = []
    for user in ["007", "NA", "=cmd", *(f"u{n}" for n in range(9))]:
        for item in rng.sample(range(15), 8):
            said = [f"The {noun} is very {rng.choice(ADJECTIVES)}." for noun in rng.sample(NOUNS, 2)]
            text = " ".join([*said, "We bought it in May."])
            rows.append({"user": user, "item": f"i{item}", "rating": rng.randint(1, 5), "text": text})
    return rows


@pytest.fixture
def config_for(tmp_path):
    """Write rows to a CSV file and return the settings that prepare it."""

    def build(rows, **overrides):
        path = tmp_path / "reviews.csv"
        with path.open("w", newline="", encoding="utf-8") as stream:
            writer = csv.DictWriter(stream, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        paths = {"dataset_path": path, "cache_path": tmp_path / "cache", "output_path": tmp_path / "out"}
        return make_config(**{**{key: str(value) for key, value in paths.items()}, **overrides})

    return build
