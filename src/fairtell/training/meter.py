"""An epoch's training figures, from the reports of its steps. The sums are plain floats, to be saved."""

from typing import Any

import numpy as np

from fairtell.data.encoding import Examples

WEIGHTED = ("rating", "text")


def add(sums: dict[str, float], report: dict[str, np.ndarray], batch: Examples) -> None:
    present = batch["present"] > 0
    gains: dict[str, Any] = {name: value for name, value in report.items() if value.ndim == 0}
    gains |= {
        "_steps": 1,
        "_rows": present.sum(),
        "_tokens": batch["mask"].sum(),
        "_gate": report["gate"].sum(),
    }
    for part in WEIGHTED:
        weights = report[f"{part}_weight"][present].astype(float)
        gains |= {f"_{part}_sum": weights.sum(), f"_{part}_squares": (weights**2).sum()}
        gains[f"_{part}_clipped"] = report[f"{part}_clipped"][present].sum()
        sums[f"_{part}_max"] = max(sums.get(f"_{part}_max", 0.0), float(weights.max(initial=0)))
    for name, gain in gains.items():
        sums[name] = sums.get(name, 0.0) + float(gain)


def summary(sums: dict[str, float], has_gate: bool) -> dict[str, float]:
    """Mean losses, and for each set of weights its effective sample size, maximum and clipped share.

    The effective sample size (Σw)² / Σw² is a share of the rows; the maximum is a multiple of the mean.
    """
    figures = {name: total / sums["_steps"] for name, total in sums.items() if not name.startswith("_")}
    rows = sums["_rows"]
    for part in WEIGHTED:
        total = sums[f"_{part}_sum"]
        figures[f"{part}_weight_ess"] = total**2 / sums[f"_{part}_squares"] / rows
        figures[f"{part}_weight_max"] = sums[f"_{part}_max"] * rows / total
        figures[f"{part}_weight_clipped"] = sums[f"_{part}_clipped"] / rows
    if has_gate:
        figures["gate"] = sums["_gate"] / sums["_tokens"]
    return figures
