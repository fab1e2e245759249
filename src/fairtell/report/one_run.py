"""The `report.html` that `eval` writes for one run."""

from pathlib import Path
from typing import Any

import pandas as pd

from fairtell.config.defaults import defaults
from fairtell.report import served
from fairtell.report.blocks import Block, Cell, Heading, Number, Sentence, Table, Text
from fairtell.report.curves import History, training_chart, weight_table
from fairtell.report.measures import (
    RATING,
    SENTIMENT_KEYS,
    SYNTHETIC,
    glossary,
    model_free_label,
    score_table,
)
from fairtell.report.page import write_page

SCORES = ("bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f", "fmr", "usr", "accuracy")
FURTHER = ("perplexity", "rouge_score_l_f", "fcr", "div", "mean_length", *SENTIMENT_KEYS)
SAMPLES = 10
GIVEN_NOTE = (
    "The model is handed the feature that the reviewer wrote about, which a site does not know; only in "
    "“feature predicted” does it guess one. The reference is the reviewer's sentence. A bag of common words "
    "does well on ROUGE-1, so judge by ROUGE-2, BLEU-4 and FMR, and read the sentences."
)


def run_page(
    folder: Path,
    run_record: dict[str, Any],
    metrics: dict[str, Any],
    predictions: pd.DataFrame,
    history: History,
) -> None:
    settings, about = run_record["config"], metrics["about"]
    writes, rated = (
        predictions["generated"].fillna("").astype(bool).any(),
        predictions["rating"].notna().any(),
    )
    name = model_name(settings) if rated or history else "Ranker"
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
    model = {name: metrics}
    rows = [([name], metrics), (["feature predicted"], metrics.get("predicted_feature") or {})]
    rows += [([model_free_label(key)], scores) for key, scores in (metrics.get("model_free") or {}).items()]
    sections: dict[str, list[Block]] = {
        "Served explanations": [
            served.served_scores(model).transposed(),
            served.served_examples(predictions),
        ],
        "Ranking": [*served.ranking_blocks(model)],
        "Ratings": [score_table("Errors of the predicted rating", ["Row"], RATING, rows)],
        "The papers' task: feature given": [
            score_table("Text scores, feature given", ["Row"], SCORES, rows, GIVEN_NOTE).transposed(),
            score_table("Further scores, feature given", ["Row"], FURTHER, rows[:1]).transposed(),
        ],
    }
    if writes or rated:
        heading = "The papers' task: feature given" if writes else "Ratings"
        sections[heading].append(_samples(predictions, writes))
    for heading, section in sections.items():
        blocks += [Heading(heading), *section, glossary(section)]
    blocks += [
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


def _samples(predictions: pd.DataFrame, writes: bool) -> Table:
    rows: list[list[Cell]] = [
        [
            str(row["user"]),
            str(row["item"]),
            None if pd.isna(row["rating"]) else Number(row["rating"], 1),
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
