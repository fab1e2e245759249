"""A table's row: a model's seeds, or a rule that needs no model, as statistics of each test row."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fairtell.evaluation.model_free import MODEL_FREE
from fairtell.experiments.finished import ScoredRun
from fairtell.metrics.intervals import RowMetric, rating_rows, text_rows
from fairtell.report.measures import model_free_label

GLOBAL_MEAN = model_free_label("global_mean")
MODEL_FREE_ROWS = (*map(model_free_label, MODEL_FREE), GLOBAL_MEAN)


@dataclass(eq=False)
class Row:
    name: str
    metrics: dict[str, RowMetric]  # each scores the mean over seeds
    scores: list[dict[str, Any]]  # each seed's metrics.json
    sentences: list[str] = field(default_factory=list)  # the first seed's
    runs: list[ScoredRun] = field(default_factory=list)
    like: str = ""  # the row that it is a variant of

    @property
    def settings(self) -> dict[str, Any]:
        return self.runs[0].settings


def model_row(name: str, runs: list[ScoredRun], like: str = "") -> Row:
    seeds = [_statistics(run) for run in runs]
    metrics = {key: over_seeds([seed[key] for seed in seeds]) for key in seeds[0]}
    sentences = runs[0].predictions["generated"].tolist() if runs[0].writes else []
    return Row(name, metrics, [run.metrics for run in runs], sentences, runs, like)


def model_free_rows(runs: Sequence[ScoredRun], train: pd.DataFrame, test: pd.DataFrame) -> list[Row]:
    rows = []
    if writer := next((run for run in runs if run.writes), None):
        for name, write in MODEL_FREE.items():
            sentences = write(train, test)
            metrics = text_rows(writer.predictions["reference"].tolist(), sentences, test["mention"].tolist())
            saved = writer.metrics.get("model_free", {}).get(name, {})
            rows.append(Row(model_free_label(name), metrics, [saved], sentences))
    catalog = runs[0].catalog
    mean = np.full(len(test), catalog.rating_mean)
    errors = rating_rows(test["rating"], mean, catalog.rating_low, catalog.rating_high)
    return [*rows, Row(GLOBAL_MEAN, errors, [{}])]


def over_seeds(seeds: Sequence[RowMetric]) -> RowMetric:
    """The mean of the seeds' scores, still as a function of test rows, so that it can be resampled."""
    pool = seeds[0].pool
    if len(seeds) == 1 or pool is RowMetric.pool:  # a plain mean: average the rows, and keep the t-test
        return RowMetric(np.mean([seed.statistics for seed in seeds], axis=0), pool)
    return RowMetric(
        np.hstack([seed.statistics for seed in seeds]),
        lambda means: np.mean([pool(part) for part in np.split(means, len(seeds), axis=-1)], axis=0),
    )


def mean_scores(seeds: Sequence[dict[str, Any]]) -> dict[str, float]:
    """The mean of each number that every seed has."""
    shared = [key for key in seeds[0] if all(isinstance(seed.get(key), int | float) for seed in seeds)]
    return {key: float(np.mean([seed[key] for seed in seeds])) for key in shared}


def _statistics(run: ScoredRun) -> dict[str, RowMetric]:
    table, catalog = run.predictions, run.catalog
    metrics: dict[str, RowMetric] = {}
    if run.writes:
        references, generated, features = (
            table[key].tolist() for key in ("reference", "generated", "feature")
        )
        metrics |= text_rows(references, generated, features, catalog.forms)
    if run.rates:
        scale = (catalog.rating_low, catalog.rating_high)
        metrics |= rating_rows(table["rating"], table["predicted_rating"], *scale)
    return metrics
