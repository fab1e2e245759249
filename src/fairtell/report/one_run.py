"""What `eval` shows of one run: its tables on the screen, and with samples and curves in `report.html`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from fairtell.config.loading import defaults
from fairtell.report.blocks import Block, Line, Number, Sentence, Table, Text
from fairtell.report.formats import on_screen, write_page
from fairtell.report.measures import RATING, SENTIMENT_KEYS, by_row, cautions, model_free_label
from fairtell.report.sections import History, ranking_blocks, served_table, training_chart

SCORES = ("bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f", "fmr", "usr", "accuracy")
FURTHER = ("perplexity", "rouge_score_l_f", "fcr", "div", "mean_length", *SENTIMENT_KEYS)
SERVED, GIVEN = "Served explanations", "The papers' task: feature given"
SAMPLES = 10
GIVEN_NOTE = (
    "The model is handed the feature that the reviewer wrote about, which a site does not know; only in "
    "“feature predicted” does it guess one. The reference is the reviewer's sentence. A bag of common words "
    "does well on ROUGE-1, so judge by ROUGE-2, BLEU-4 and FMR, and read the sentences."
)


def _sections(name: str, metrics: dict[str, Any]) -> dict[str, list[Block]]:
    rows = {name: metrics, "feature predicted": metrics.get("predicted_feature")}
    rows |= {model_free_label(key): scores for key, scores in (metrics.get("model_free") or {}).items()}
    return {
        SERVED: [served_table({name: metrics}).transposed()],
        "Ranking": [*ranking_blocks({name: metrics})],
        "Ratings": [Table("Errors of the predicted rating", by_row(rows, RATING))],
        GIVEN: [
            Table("Text scores, feature given", by_row(rows, SCORES), GIVEN_NOTE).transposed(),
            Table("Further scores, feature given", by_row({name: metrics}, FURTHER)).transposed(),
        ],
    }


def describe(metrics: dict[str, Any], name: str) -> str:
    """The first table of each section."""
    about = metrics["about"]
    source = "the synthetic sample" if about["synthetic"] else about.get("reviews")
    title = Text(f"{about['rows']:,} {about['split']} rows" + (f" of {source}" if source else ""))
    return on_screen([title, *(section[0] for section in _sections(name, metrics).values())])


def run_page(
    folder: Path, record: dict[str, Any], metrics: dict[str, Any], predictions: pd.DataFrame, history: History
) -> None:
    """A report is made to be shared, so it names no user."""
    settings, about = record["config"], metrics["about"]
    writes, rated = predictions["generated"].astype(bool).any(), predictions["rating"].notna().any()
    name = model_name(settings) if rated or history else "Ranker"
    source = "the synthetic sample" if about["synthetic"] else Path(settings["dataset_path"]).name
    scored = f"Scored on {about['rows']:,} {about['split']} rows."
    trained = f"Epochs trained: {len(history)}, on {record['device']}. Run {record['id']}."
    sections = {"": [Text(f"{scored} {trained}"), *cautions(about["synthetic"], record["finished"])]}
    sections |= _sections(name, metrics)
    if "served" in predictions:
        note = "Support is the number of reviewers behind the point."
        sections[SERVED].append(_samples(predictions[predictions["served"] != ""], _served, note))
    if writes or rated:
        sections[GIVEN if writes else "Ratings"].append(_samples(predictions, _given))
    sections |= {"Training": [training_chart({name: history})], "Settings": [_settings(settings)]}
    write_page(folder / "report.html", f"{name} on {source}", sections)


def model_name(settings: dict[str, Any]) -> str:
    model = settings["model"].rpartition(":")[2]  # a plug-in goes by its class
    backbone = {"svdpp": "SVD++", "att2seq": "Att2Seq"}.get(model, model.upper())
    method = "" if settings["debias"] == "none" else f"-{settings['debias'].upper()}"
    return backbone + method + (f" ({settings['ablate']})" if settings.get("ablate") else "")


def _samples(rows: pd.DataFrame, line: Callable[[Any], Line], note: str = "") -> Table:
    drawn = rows.sample(min(SAMPLES, len(rows)), random_state=0).itertuples()
    return Table("Rows drawn at random", list(map(line, drawn)), f"predictions.csv has them all. {note}")


def _served(row: Any) -> Line:
    said, quote = (Sentence(text, row.served_feature) if text else None for text in (row.served, row.quote))
    return {"Sentence": said, "Item": row.item, "Support": row.support or None, "Quote": quote}


def _given(row: Any) -> Line:
    return {
        "Item": row.item,
        "Rating": None if pd.isna(row.rating) else Number(row.rating, digits=1),
        "Predicted": None if pd.isna(row.predicted_rating) else Number(row.predicted_rating),
        "Reference": Sentence(row.reference, row.feature) if row.generated else None,
        "Generated": Sentence(row.generated, row.feature) if row.generated else None,
    }


def _settings(settings: dict[str, Any]) -> Table:
    usual = defaults()
    lines = [
        {"Flag": f"--{key}", "Value": str(value).rpartition(".py:")[2], "Default": str(usual.get(key, ""))}
        for key, value in settings.items()
        if value != usual.get(key) and not key.endswith(("_path", "ckpt"))  # paths are private
    ]
    return Table("What differs from the defaults", lines)
