"""The `eval` command: scores, sentences and predictions for one split of a run's data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.encoding import interactions, references
from fairtell.data.prepared import Prepared
from fairtell.data.tables import write_csv
from fairtell.evaluation.entailment import entailment
from fairtell.evaluation.feature_given import feature_given
from fairtell.evaluation.judge import Judge, scored_split
from fairtell.evaluation.ranking import ranking_scores
from fairtell.evaluation.served_task import served_task
from fairtell.fairness.attributes import filled_in, find_attributes
from fairtell.files import write_json, write_text
from fairtell.metrics import rating_scores
from fairtell.models.decoding import Generator
from fairtell.models.inference import Ratings
from fairtell.report import ranking_table, run_page, served_table
from fairtell.serving.answers import Answerer
from fairtell.serving.loading import bundle_of, graph_of
from fairtell.storage.runs import Run, open_run

SHOWN = {
    "bleu_1": "BLEU-1",
    "bleu_4": "BLEU-4",
    "rouge_1_f": "ROUGE-1",
    "rouge_2_f": "ROUGE-2",
    "fmr": "FMR",
    "usr": "USR",
    "mae": "MAE",
    "rmse": "RMSE",
}


@dataclass
class Evaluation:
    metrics: dict[str, Any]
    predictions: pd.DataFrame


def evaluate(run: Run, data: Prepared) -> Evaluation:
    config, catalog, split = run.config, run.catalog, scored_split(data, run.config)
    entails = entailment(config)  # first, as a model that is missing should cost no wait
    if catalog.attributes:
        data = filled_in(data, find_attributes(data, config, catalog))
    model, reviews = run.load_model(), data.reviews
    held_out, rate = reviews[reviews["split"] == split], Ratings(model, catalog).of
    rows = data.tables[split] if data.has_text else held_out
    ratings = rate(catalog.user_ids(rows["user"]), catalog.item_ids(rows["item"]))
    metrics: dict[str, Any] = {}
    texts: dict[str, list[Any]] = dict.fromkeys(("feature", "reference", "generated"), [""] * len(rows))
    if model.writes:
        graph = graph_of(run, model)
        # Only training reviews are evidence, so that no row is answered from its own.
        answerer = Answerer(
            bundle_of(run, data, graph, reviews[reviews["split"] == "train"]), config.batch_size
        )
        metrics["served"], served = served_task(answerer, Judge(data, split, entails), rows)
        if config.decoding == "sample":  # this task brings its own draws
            graph = Generator(model, config, catalog)
        scores, texts = feature_given(run, model, graph, data.train, rows)
        metrics, texts = metrics | scores, texts | served
    elif data.has_text:
        texts |= {"feature": rows["mention"].tolist(), "reference": references(rows, catalog, config)}
    if ranker := run.load_ranker():
        metrics["ranking"] = ranking_scores(
            ranker, interactions(held_out, catalog), rate, reviews["rating"].median()
        )
    scale, mean = (catalog.rating_low, catalog.rating_high), np.full(len(rows), catalog.rating_mean)
    if model.rates:
        metrics |= rating_scores(rows["rating"], ratings, *scale)
    metrics["model_free"] = {"global_mean": rating_scores(rows["rating"], mean, *scale)} | metrics.get(
        "model_free", {}
    )
    metrics["about"] = {"split": split, "rows": len(rows), "synthetic": data.synthetic, "run": run.id}
    metrics["about"] |= {
        "checkpoint": run.weights_path.name,
        "decoding": config.decoding_settings(),
        "grounding": config.grounding,
    }
    predictions = rows[["user", "item"]].assign(
        feature=texts.pop("feature"),
        rating=rows["rating"],
        predicted_rating=ratings.astype(float).round(5) if model.rates else np.nan,
        **texts,
    )
    return Evaluation(metrics, predictions)


def save_evaluation(result: Evaluation, folder: Path, config: Config) -> None:
    pairs = zip(result.predictions["reference"], result.predictions["generated"], strict=True)
    write_text(
        folder / config.generated_file_path, "".join(f"{real}\n{written}\n\n" for real, written in pairs)
    )
    write_csv(result.predictions, folder / "predictions.csv")
    write_json(folder / "metrics.json", result.metrics)


def describe(metrics: dict[str, Any], name: str) -> str:
    table = {name: metrics}
    if "predicted_feature" in metrics:
        table[f"{name}, feature predicted"] = metrics["predicted_feature"]
    table |= {
        f"no model: {label.replace('_', ' ')}": scores for label, scores in metrics["model_free"].items()
    }
    frame = pd.DataFrame(
        {row: {SHOWN[key]: scores.get(key) for key in SHOWN} for row, scores in table.items()}
    ).T
    about = metrics["about"]
    title = f"{about['rows']:,} {about['split']} rows" + (
        " of the synthetic sample" if about["synthetic"] else ""
    )
    papers = frame.astype(float).dropna(axis=1, how="all").to_string(float_format="{:.3f}".format, na_rep="")
    label = "Feature given (the papers' task)" if "predicted_feature" in metrics else "Ratings"
    return "\n\n".join(
        filter(None, [title, served_table(metrics), ranking_table(metrics), f"{label}\n{papers}"])
    )


def run_eval(config: Config) -> None:
    run = open_run(config.ckpt, config)
    folder = Path(config.output_path or run.folder)
    run.protect(folder / run.config.generated_file_path, "generated_file_path")
    result = evaluate(run, run.load_data())
    save_evaluation(result, folder, run.config)
    run_page(folder, run.record, result.metrics, result.predictions, run.history())
    print(describe(result.metrics, run.config.model))
    print(
        f"Wrote metrics.json, predictions.csv, {run.config.generated_file_path} and report.html to {folder}"
    )
