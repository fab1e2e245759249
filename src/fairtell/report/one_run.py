"""The `report.html` that `eval` writes for one run."""

from pathlib import Path
from typing import Any

import pandas as pd

from fairtell.config.defaults import defaults
from fairtell.report.blocks import Block, Cell, Heading, Number, Sentence, Table, Text
from fairtell.report.curves import History, training_chart, weight_table
from fairtell.report.measures import (
    SENTIMENT_KEYS,
    SENTIMENT_NOTE,
    SYNTHETIC,
    labels,
    model_free_label,
    numbers,
)
from fairtell.report.page import write_page

SCORES = ("bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f", "fmr", "usr", "mae", "rmse", "accuracy")
FURTHER = ("perplexity", "rouge_score_l_f", "fcr", "div", "mean_length", *SENTIMENT_KEYS)
SAMPLES = 20


def run_page(
    folder: Path,
    run_record: dict[str, Any],
    metrics: dict[str, Any],
    predictions: pd.DataFrame,
    history: History,
) -> None:
    settings, about = run_record["config"], metrics["about"]
    name = model_name(settings)
    source = "the synthetic sample" if about["synthetic"] else Path(settings["dataset_path"]).name
    blocks: list[Block] = [
        Text(
            f"Scored on {about['rows']:,} {about['split']} rows. Epochs trained: {len(history)}, "
            f"on {run_record['device']}. Run {run_record['id']}."
        )
    ]
    if about["synthetic"]:
        blocks.append(Text(SYNTHETIC, warning=True))
    if not run_record["finished"]:
        blocks.append(Text("Training has not finished. Go on with --resume true.", warning=True))
    blocks += [
        Heading("Scores"),
        *_score_tables(name, metrics),
        Heading("Samples"),
        _samples(predictions),
        Heading("Training"),
        training_chart({name: history}),
        weight_table({name: history} if settings["debias"] != "none" else {}),
        Heading("Settings"),
        _settings(settings),
    ]
    write_page(folder / "report.html", f"{name} on {source}", blocks)


def model_name(settings: dict[str, Any]) -> str:
    backbone = {"svdpp": "SVD++", "att2seq": "Att2Seq"}.get(settings["model"], settings["model"].upper())
    method = "" if settings["debias"] == "none" else f"-{settings['debias'].upper()}"
    return backbone + method + (f" ({settings['ablate']})" if settings.get("ablate") else "")


def _score_tables(name: str, metrics: dict[str, Any]) -> list[Table]:
    rows = {name: metrics}
    if "predicted_feature" in metrics:
        rows[f"{name}, feature predicted"] = metrics["predicted_feature"]
    rows |= {model_free_label(label): scores for label, scores in metrics["model_free"].items()}
    scores = Table(
        "Beside rows that need no model",
        ["Row", *labels(SCORES)],
        [[label, *numbers(found, SCORES)] for label, found in rows.items()],
        "BLEU and ROUGE are in per cent. A bag of common words does well on ROUGE-1, so judge by ROUGE-2, "
        "BLEU-4 and FMR, and read the sentences." * ("bleu_1" in metrics),
    )
    further = [numbers(metrics, FURTHER)] if "bleu_1" in metrics else []
    return [
        scores.without_empty_columns(),
        Table("Further scores", labels(FURTHER), further, SENTIMENT_NOTE).without_empty_columns(),
    ]


def _samples(predictions: pd.DataFrame) -> Table:
    writes = predictions["generated"].astype(bool).any()
    rows: list[list[Cell]] = [
        [
            str(row["user"]),
            str(row["item"]),
            Number(row["rating"], 1),
            None if pd.isna(row["predicted_rating"]) else Number(row["predicted_rating"]),
            Sentence(row["reference"], row["feature"]) if writes else None,
            Sentence(row["generated"], row["feature"]) if writes else None,
        ]
        for row in predictions.sample(min(SAMPLES, len(predictions)), random_state=0).to_dict("records")
    ]
    header = ["User", "Item", "Rating", "Predicted", "Reference", "Generated"]
    return Table(
        "Rows drawn at random", header, rows, "predictions.csv has them all."
    ).without_empty_columns()


def _settings(settings: dict[str, Any]) -> Table:
    usual = defaults().values
    rows = [
        [f"--{key}", str(value), str(usual.get(key, ""))]
        for key, value in settings.items()
        if value != usual.get(key) and not key.endswith(("_path", "ckpt"))  # paths are private
    ]
    return Table("What differs from the defaults", ["Flag", "Value", "Default"], rows)
