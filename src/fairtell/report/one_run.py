"""What `eval` shows of one run: its tables on the screen, and with samples and curves in `report.html`."""

from pathlib import Path
from typing import Any

import pandas as pd

from fairtell.config.loading import defaults
from fairtell.report.blocks import Block, Cell, Heading, Number, Sentence, Table, Text
from fairtell.report.formats import on_screen, write_page
from fairtell.report.measures import RATING, SENTIMENT_KEYS, cautions, glossary, model_free_label, score_table
from fairtell.report.sections import History, ranking_blocks, served_table, training_blocks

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
    rows = [([name], metrics), (["feature predicted"], metrics.get("predicted_feature") or {})]
    rows += [([model_free_label(key)], scores) for key, scores in (metrics.get("model_free") or {}).items()]
    return {
        SERVED: [served_table({name: metrics}).transposed()],
        "Ranking": [*ranking_blocks({name: metrics})],
        "Ratings": [score_table("", "Errors of the predicted rating", RATING, rows)],
        GIVEN: [
            score_table("", "Text scores, feature given", SCORES, rows, GIVEN_NOTE).transposed(),
            score_table("", "Further scores, feature given", FURTHER, rows[:1]).transposed(),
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
    blocks = [Text(f"{scored} {trained}"), *cautions(about["synthetic"], record["finished"])]
    sections = _sections(name, metrics)
    if "served" in predictions:
        sections[SERVED].append(_served_samples(predictions[predictions["served"] != ""]))
    if writes or rated:
        sections[GIVEN if writes else "Ratings"].append(_samples(predictions, writes))
    for heading, section in sections.items():
        blocks += [Heading(heading), *section, glossary(section)]
    weighted = {name: history} if settings["debias"] != "none" else {}
    blocks += [Heading("Training"), *training_blocks({name: history}, weighted)]
    blocks += [Heading("Settings"), _settings(settings)]
    write_page(folder / "report.html", f"{name} on {source}", blocks)


def model_name(settings: dict[str, Any]) -> str:
    model = settings["model"].rpartition(":")[2]  # a plug-in goes by its class
    backbone = {"svdpp": "SVD++", "att2seq": "Att2Seq"}.get(model, model.upper())
    method = "" if settings["debias"] == "none" else f"-{settings['debias'].upper()}"
    return backbone + method + (f" ({settings['ablate']})" if settings.get("ablate") else "")


def _drawn(rows: pd.DataFrame) -> list[Any]:
    return list(rows.sample(min(SAMPLES, len(rows)), random_state=0).itertuples())


def _served_samples(answered: pd.DataFrame) -> Table:
    rows: list[list[Cell]] = [
        [
            Sentence(row.served, row.served_feature),
            row.item,
            row.support or None,
            Sentence(row.quote, row.served_feature) if row.quote else None,
        ]
        for row in _drawn(answered)
    ]
    header = ["Sentence", "Item", "Support", "Quote"]
    note = "Support is the number of reviewers behind the point. predictions.csv has every row."
    return Table("Served sentences, drawn at random", header, rows, note).without_empty_columns()


def _samples(predictions: pd.DataFrame, writes: bool) -> Table:
    rows: list[list[Cell]] = [
        [
            row.item,
            None if pd.isna(row.rating) else Number(row.rating, digits=1),
            None if pd.isna(row.predicted_rating) else Number(row.predicted_rating),
            *(Sentence(text, row.feature) if writes else None for text in (row.reference, row.generated)),
        ]
        for row in _drawn(predictions)
    ]
    header, note = ["Item", "Rating", "Predicted", "Reference", "Generated"], "predictions.csv has them all."
    return Table("Rows drawn at random", header, rows, note).without_empty_columns()


def _settings(settings: dict[str, Any]) -> Table:
    usual = defaults()
    rows = [
        [f"--{key}", str(value).rpartition(".py:")[2], str(usual.get(key, ""))]
        for key, value in settings.items()
        if value != usual.get(key) and not key.endswith(("_path", "ckpt"))  # paths are private
    ]
    return Table("What differs from the defaults", ["Flag", "Value", "Default"], rows)
