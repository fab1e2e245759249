"""The `eval` command: scores, sentences and predictions for one split of a run's data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.encoding import encode, references
from fairtell.data.prepared import Prepared
from fairtell.data.tables import write_csv
from fairtell.evaluation.model_free import MODEL_FREE
from fairtell.evidence.habits import learn_habits
from fairtell.fairness.attributes import filled_in, find_attributes
from fairtell.files import write_json, write_text
from fairtell.metrics import quick_scores, rating_scores, sentiment_scores, text_scores
from fairtell.models.decoding import Generator
from fairtell.models.inference import HeldOut, generate, graph_inputs, perplexity
from fairtell.report import run_page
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
    config, catalog = run.config, run.catalog
    if catalog.attributes:
        data = filled_in(data, find_attributes(data, config, catalog))
    model, rows = run.load_model(), data.tables[config.split]
    examples, generator = encode(rows, catalog, config.seq_max_len), Generator(model, config, catalog)

    def write_about(features: list[str]) -> tuple[np.ndarray, list[str]]:
        inputs = graph_inputs(examples | {"feature_word": catalog.word_ids(features)}, config)
        ratings, tokens = generate(generator, inputs, config.batch_size)
        return ratings, [catalog.sentence(*pair) for pair in zip(tokens, features, strict=True)]

    mentions, truth = rows["mention"].tolist(), references(rows, catalog, config)
    ratings, generated = write_about(mentions)
    scale = (catalog.rating_low, catalog.rating_high)
    metrics: dict[str, Any] = {}
    baselines = {
        "global_mean": rating_scores(rows["rating"], np.full(len(rows), catalog.rating_mean), *scale)
    }
    if model.rates:
        metrics |= rating_scores(rows["rating"], ratings, *scale)
    if model.writes:
        held_out = HeldOut(model, examples, catalog, config)
        metrics |= text_scores(truth, generated, mentions, catalog.forms)
        metrics["perplexity"] = perplexity(held_out()[1], held_out.lengths)
        if model.rates:
            metrics |= sentiment_scores(generated, ratings, catalog.positive_from)
        guessed = learn_habits(data.train, catalog).likeliest(examples["user"], examples["item"])
        right = np.mean(
            [catalog.forms[guess] == true for guess, true in zip(guessed, rows["feature"], strict=True)]
        )
        metrics["predicted_feature"] = quick_scores(truth, write_about(guessed)[1], guessed) | {
            "accuracy": right
        }
        baselines |= {
            name: quick_scores(truth, write(data.train, rows), mentions) for name, write in MODEL_FREE.items()
        }
    metrics["model_free"] = baselines
    metrics["about"] = {"split": config.split, "rows": len(rows), "synthetic": data.synthetic, "run": run.id}
    metrics["about"]["checkpoint"] = run.weights_path.name
    metrics["about"]["decoding"] = config.decoding_settings()
    predictions = rows[["user", "item"]].assign(
        feature=mentions,
        rating=rows["rating"],
        predicted_rating=ratings.astype(float).round(5) if model.rates else np.nan,
        reference=truth,
        generated=generated,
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
    return f"{title}\n" + frame.astype(float).dropna(axis=1, how="all").to_string(
        float_format="{:.3f}".format, na_rep=""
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
