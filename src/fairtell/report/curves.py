"""Training curves and weight diagnostics, from the records of `history.jsonl`."""

from collections.abc import Mapping
from typing import Any

from fairtell.report.blocks import Cell, Chart, Number, Panel, Series, Table

History = list[dict[str, Any]]

CURVES = (
    ("train", "text_loss", "Training text loss"),
    ("valid", "perplexity", "Validation perplexity"),
    ("valid", "rouge_2_f", "Validation ROUGE-2 F"),
    ("train", "rating_loss", "Training rating loss"),
    ("valid", "rmse", "Validation RMSE"),
    ("train", "gate", "NETE's mean gate"),
)
WEIGHT_CURVES = (
    ("train", "text_weight_ess", "Text weights: effective sample size"),
    ("train", "rating_weight_ess", "Rating weights: effective sample size"),
    ("train", "propensity_distance", "Adversary's distance from the start"),
)


def training_chart(histories: Mapping[str, History], name: str = "") -> Chart:
    return Chart("Training curves", _panels(histories, CURVES), name=name)


def weight_chart(histories: Mapping[str, History], name: str = "") -> Chart:
    return Chart("Weights by epoch", _panels(histories, WEIGHT_CURVES), name=name)


def weight_table(histories: Mapping[str, History], name: str = "") -> Table:
    rows: list[list[Cell]] = [
        [
            label,
            part,
            Number(100 * last[f"{part}_weight_ess"], 1, unit="%"),
            Number(last[f"{part}_weight_max"], 1),
            Number(100 * last[f"{part}_weight_clipped"], 1, unit="%"),
        ]
        for label, history in histories.items()
        for last in [record["train"] for record in history[-1:]]
        for part in ("rating", "text")
        if last.get(f"{part}_loss") and f"{part}_weight_ess" in last
    ]
    return Table(
        "Propensity weights in the last epoch",
        ["Model", "Loss", "Effective sample size", "Largest / mean", "Clipped"],
        rows,
        "The effective sample size is (Σw)² / Σw² as a share of the rows; 100% means equal weights.",
        name,
    )


def _panels(histories: Mapping[str, History], curves: tuple[tuple[str, str, str], ...]) -> list[Panel]:
    panels = []
    for side, key, title in curves:
        series = []
        for label, history in histories.items():
            # A model logs zero for a loss that it does not have, and weights that it does not use.
            needed = "text_loss" if key.startswith("text") else "rating_loss"
            if key.startswith(("text", "rating", "rmse")) and not any(
                r["train"].get(needed) for r in history
            ):
                continue
            points = {record["epoch"]: record[side][key] for record in history if key in record[side]}
            if any(points.values()):
                series.append(Series(label, list(points), list(points.values())))
        panels.append(Panel(title, "epoch", series, log_y=True))
    return panels
