"""Grids of settings, and choosing among them by validation losses. No test row is read."""

import math
from itertools import product
from typing import Any

from fairtell.config import CALL_KEYS, DATA_KEYS, DECODING_KEYS, FINE_TUNING_KEYS, Config
from fairtell.config.loading import typed_settings
from fairtell.errors import FairtellError
from fairtell.experiments.options import Settings, listed
from fairtell.report.curves import History

Grid = dict[str, list[Any]]

SEARCH_HEADER = ["Data", "Row", "Settings", "Criterion", "Validation loss", "Outcome"]
PAPER_GRID: Grid = {
    "lr": [0.1, 0.01, 0.001],
    "hidden_size": [32, 64, 128, 256],
    "rating_reg": [0.0001, 0.001, 0.01, 0.1, 1, 10, 100, 1000],
}
NOT_SEARCHED = ("dataset_path", "model", "seed", *FINE_TUNING_KEYS)  # fine-tuning logs no epochs
RATING_MODELS = ("mf", "svdpp")
CRITERIA = {"auto": "perplexity", "perplexity": "perplexity", "mse": "MSE", "sum": "MSE + log perplexity"}


def read_grid(value: Any) -> Grid:
    if not value:
        return {}
    if value != "paper" and not isinstance(value, dict):
        raise FairtellError(f"search must be `paper`, or map settings to lists of values, not {value!r}")
    grid: Grid = {}
    for name, values in (PAPER_GRID if value == "paper" else value).items():
        if not listed(values):
            raise FairtellError(f"search has no values for {name}")
        for one in listed(values):
            for key, typed in typed_settings({name: one}).items():
                if key in (*CALL_KEYS, *DATA_KEYS, *DECODING_KEYS, *NOT_SEARCHED):
                    raise FairtellError(f"validation losses cannot choose {key}. Give each value a row")
                grid[key] = list(dict.fromkeys([*grid.get(key, []), typed]))
    return grid


def grid_points(grid: Grid, config: Config) -> list[Settings]:
    if grid == PAPER_GRID and config.model in RATING_MODELS:  # one loss, and no layer but the factors
        grid = {"lr": grid["lr"], "id_emsize": grid["hidden_size"]}
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def validation_loss(history: History, config: Config, by: str) -> float:
    """The loss of the epochs that training kept, which need not be the lowest ever logged."""
    epochs = [record["valid"] for record in history]
    if "mse" not in epochs[0]:  # a log without ratings
        if by == "mse":
            raise FairtellError("search_by mse needs ratings, and the data has none")
        epochs = [valid | {"mse": 0.0} for valid in epochs]
    if config.select_by == "sum":
        epochs = [min(epochs, key=lambda valid: valid["mse"] + valid.get("text_loss", 0.0))]
    mse = min(valid["mse"] for valid in epochs)
    if by == "mse":
        return mse
    perplexity = min(valid["perplexity"] for valid in epochs)
    return mse + math.log(perplexity) if by == "sum" else perplexity


def describe(point: Settings) -> str:
    return " ".join(f"--{key} {value}" for key, value in point.items())
