"""The rows of one data set's tables, as statistics of each test example, which all of them share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fairtell.errors import FairtellError
from fairtell.evaluation.model_free import MODEL_FREE
from fairtell.experiments.options import GLOBAL_MEAN, Pair
from fairtell.experiments.outputs import Output, Rows, score_file
from fairtell.metrics.bertscore import RowScorer
from fairtell.metrics.intervals import RowMetric, over_seeds, rating_rows, text_rows
from fairtell.report.measures import model_free_label

Metrics = dict[str, RowMetric]


@dataclass(eq=False)
class Row:
    """A system's seeds, or a rule that needs no model."""

    name: str
    metrics: Metrics  # each scores the mean over seeds
    scores: dict[str, Any]  # metrics.json, as the mean over seeds
    seeds: Sequence[Output] = ()
    like: str = ""  # the row that it is a variant of

    @property
    def runs(self) -> list[Output]:
        """Empty for another system's files."""
        return [seed for seed in self.seeds if seed.decoding]


class Corpus:
    def __init__(
        self,
        name: str,
        runs: Rows,
        files: Mapping[str, list[Path]],
        reference: str,
        pairs: list[Pair],
        likes: dict[str, str],
        bertscore: RowScorer | None,
    ) -> None:
        """The reference is by default the first row that writes sentences."""
        first = check_same_rows([run for seeds in runs.values() for run in seeds])
        self.name, self.split, self.catalog = name, first.metrics["about"]["split"], first.run.catalog
        self.data = first.run.load_data()
        self.test = test = self.data.tables[self.split] if first.writes else first.predictions
        if any(test[key].tolist() != first.predictions[key].tolist() for key in ("user", "item")):
            raise FairtellError(f"the predictions in {first.run.folder} are not for its data. Run eval again")
        self.bertscore = bertscore
        systems = runs | {row: [score_file(path, first) for path in paths] for row, paths in files.items()}
        self.models = [self._model_row(row, seeds) for row, seeds in systems.items()]
        self.writers = [row for row in self.models if row.seeds[0].writes]
        self.rows = {row.name: row for row in self.models}
        for rule, write in MODEL_FREE.items() if first.writes else ():
            metrics = self._text_rows(first, write(self.data.train, test), None)
            label = model_free_label(rule)
            self.rows[label] = Row(label, metrics, first.metrics.get("model_free", {}).get(rule, {}))
        if self.catalog.rated:
            mean = np.full(len(test), self.catalog.rating_mean)
            errors = rating_rows(test["rating"], mean, self.catalog.rating_low, self.catalog.rating_high)
            self.rows[GLOBAL_MEAN] = Row(GLOBAL_MEAN, errors, {})
        for row in self.models:
            row.like = likes[row.name] if likes.get(row.name) in self.rows else ""
        reference = reference or (self.writers or self.models)[0].name
        self.reference = reference if reference in self.rows else ""
        self.pairs = [pair for pair in dict.fromkeys(pairs) if set(pair) <= set(self.rows)]
        main = [row for row in self.models if not row.like]  # in a chart, too many lines hide each other
        self.leading = main if len(main) > 2 and len(self.models) > 8 else self.models

    def _text_rows(self, of: Output, generated: list[str], forms: dict[str, str] | None) -> Metrics:
        metrics = text_rows(of.column("reference"), generated, of.column("feature"), forms)
        if self.bertscore:
            metrics["bertscore_f"] = RowMetric.mean_of(self.bertscore(of.column("reference"), generated))
        return metrics

    def _model_row(self, name: str, outputs: Sequence[Output]) -> Row:
        if len({(one.writes, one.rates) for one in outputs}) > 1:
            raise FairtellError(f"the files called {name} are its seeds, so they need the same columns")
        seeds: list[Metrics] = [{} for _ in outputs]
        for metrics, one in zip(seeds, outputs, strict=True):
            if one.writes:
                metrics |= self._text_rows(one, one.column("generated"), one.run.catalog.forms)
            if one.rates:
                scale = (one.run.catalog.rating_low, one.run.catalog.rating_high)
                metrics |= rating_rows(one.column("rating"), one.column("predicted_rating"), *scale)
        pooled = {key: over_seeds([seed[key] for seed in seeds]) for key in seeds[0]}
        return Row(name, pooled, mean_scores([one.metrics for one in outputs]), outputs)


def check_same_rows(runs: Sequence[Output]) -> Output:
    """Returns the run that the others were held against: the first that writes, if any does."""
    first = next((run for run in runs if run.writes), runs[0])
    for one in runs:
        ours, theirs = first.metrics["about"]["split"], one.metrics["about"]["split"]
        both = f"{first.run.folder} and {one.run.folder}"
        if ours != theirs:
            raise FairtellError(
                f"{both} were scored on {ours} and {theirs} rows. Run `fairtell eval` with the same --split"
            )
        rated = one.run.catalog.rated or first.run.catalog.rated
        keys = ["user", "item"] + ["rating"] * rated + ["feature"] * one.writes
        if any(one.column(key) != first.column(key) for key in keys):
            raise FairtellError(
                f"{both} have different {ours} rows, so they cannot be compared. "
                "Train both on the same data with the same --split_seed"
            )
        if one.writes and one.column("reference") != first.column("reference"):
            raise FairtellError(
                f"{both} were scored against different reference sentences. "
                "Train both on the same data with the same --seq_max_len and --vocab_size"
            )
    return first


def mean_scores(seeds: Sequence[Any]) -> Any:
    """The mean of each number that every seed has, at any depth; None for anything else."""
    if all(isinstance(seed, dict) for seed in seeds):
        return {key: mean_scores([seed.get(key) for seed in seeds]) for key in seeds[0]}
    if all(isinstance(seed, list) and len(seed) == len(seeds[0]) for seed in seeds):
        return [mean_scores(points) for points in zip(*seeds, strict=True)]
    return float(np.mean(seeds)) if all(isinstance(seed, int | float) for seed in seeds) else None
