"""How each metric is named, rounded and ranked."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from fairtell.report.blocks import Number


class Measure(NamedTuple):
    label: str
    digits: int
    better: int  # 1 if higher is better, -1 if lower is, 0 if neither


MEASURES = {
    "bleu_1": Measure("BLEU-1", 2, 1),
    "bleu_4": Measure("BLEU-4", 2, 1),
    **{
        f"rouge_{order}_{part}": Measure(f"ROUGE-{order} {part.upper()}", 2, 1)
        for order in (1, 2)
        for part in "prf"
    },
    "fmr": Measure("FMR", 3, 1),
    "mae": Measure("MAE", 3, -1),
    "rmse": Measure("RMSE", 3, -1),
    "usr": Measure("USR", 3, 1),
    "fcr": Measure("FCR", 3, 1),
    "div": Measure("DIV", 3, -1),
    "mean_length": Measure("Words", 1, 0),
    "perplexity": Measure("Perplexity", 2, -1),
    "rouge_score_l_f": Measure("ROUGE-L F", 2, 1),
    "sentiment_agreement": Measure("Sentiment agreement", 3, 1),
    "critical_when_low": Measure("Critical when low", 3, 1),
    "sentiment_correlation": Measure("Sentiment correlation", 3, 1),
    "accuracy": Measure("Feature accuracy", 3, 1),
}
SENTIMENT_KEYS = ("sentiment_agreement", "critical_when_low", "sentiment_correlation")
SENTIMENT_NOTE = (
    "Sentiment agreement is the balanced accuracy of a critical sentence for a low predicted rating, so "
    "praising everything scores 0.5. It is blank where no predicted rating is low."
)
SYNTHETIC = "These figures are for the synthetic sample. They say nothing about real reviews."


def labels(keys: tuple[str, ...]) -> list[str]:
    return [MEASURES[key].label for key in keys]


def numbers(scores: Mapping[str, Any], keys: tuple[str, ...]) -> list[Number | None]:
    return [None if scores.get(key) is None else Number(scores[key], MEASURES[key].digits) for key in keys]


def model_free_label(name: str) -> str:
    return f"no model: {name.replace('_', ' ')}"
