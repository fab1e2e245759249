"""The parts that the reports of one run and of several share: served scores, ranking and training."""

from collections.abc import Mapping
from typing import Any

from fairtell.report.blocks import Line, Table
from fairtell.report.charts import Chart, Panel, Series
from fairtell.report.measures import RANKING, SERVED, Scores, by_row, measured

Models = Mapping[str, Scores]  # each model's metrics.json, by its name
History = list[dict[str, Any]]  # the records of history.jsonl

SERVED_NOTE = (
    "Specificity alone rewards odd words, and Confirmed alone rewards platitudes, so read them together."
)
BASELINES = {
    "quote": "quotes a review of the item",
    "most_said": "gives every user the item's most said point",
    "commonest_claim": "always gives the commonest training sentence",
    "reviewer": "is the held-out reviewer's own sentence",
}
CURVES = (
    ("train", "text_loss", "Training text loss"),
    ("valid", "perplexity", "Validation perplexity"),
    ("valid", "rouge_2_f", "Validation ROUGE-2 F"),
    ("train", "rating_loss", "Training rating loss"),
    ("valid", "rmse", "Validation RMSE"),
    ("train", "gate", "NETE's mean gate"),
    ("train", "text_weight_ess", "Text weights: effective sample size"),
    ("train", "rating_weight_ess", "Rating weights: effective sample size"),
    ("train", "propensity_distance", "Adversary's distance from the start"),
)


def _part(models: Models, key: str) -> dict[str, Any]:
    return {name: scores[key] for name, scores in models.items() if scores.get(key)}


def served_table(models: Models) -> Table:
    served = _part(models, "served")
    source, baselines = next(iter(_part(served, "baselines").items()), ("", {}))
    lines, note = by_row(served, SERVED), SERVED_NOTE
    for key, scores in filter(all, baselines.items()):
        lines += by_row({(label := key.replace("_", " ")): scores}, SERVED)
        note += f" “{label.capitalize()}” {BASELINES.get(key, 'is a baseline')}."
    note += f" The baselines are those of {source}." if source and len(served) > 1 else ""
    if counts := next(iter(_part(served, "rows").values()), None):
        lines.append({"Row": "rows"} | {m.label: int(counts[k]) for k, m in SERVED.items() if counts.get(k)})
    return Table("Served: from a user and an item alone", lines, note, "served")


def ranking_blocks(models: Models) -> tuple[Table, Chart]:
    def line(name: str, scores: Scores, groups: Scores | None, recall: str) -> Line:
        within = {group: found and found[recall] for group, found in (groups or {}).items()}
        return measured({"Row": name}, RANKING, {**scores, **within})

    ranked = _part(models, "ranking")
    first: Scores = next(iter(ranked.values()), {})
    lines = [line(name, one, one.get("by_popularity"), "recall_10") for name, one in ranked.items()]
    curves = list(_part(ranked, "long_tail").items())
    if popular := first.get("popularity"):
        lines.append(line("popularity", popular, first.get("by_popularity"), "popularity_recall_10"))
        curves.append(("popularity", [popular]))
    note = "Every item that a user has not seen is ranked. “Popularity” ranks by the number of reviews."
    table = Table(f"Ranking: the top ten of {first.get('users', 0):,.0f} users", lines, note, "ranking")
    series = [
        Series(
            name,
            [100.0 * point["coverage"] for point in points],
            [point["ndcg_10"] for point in points],
            [f"{point['long_tail']:g}" for point in points if "long_tail" in point],
        )
        for name, points in curves
    ]
    panel = Panel("NDCG@10 against coverage", "Coverage, %", series, "NDCG@10")
    note = "Each point is marked with its long_tail setting. A higher one favours rarely reviewed items."
    return table, Chart("Accuracy against the long tail", [panel], note, "long-tail")


def training_chart(histories: Mapping[str, History]) -> Chart:
    note = "An effective sample size is (Σw)² / Σw² as a share of the rows; 1 means equal weights."
    panels = [_curve(histories, *curve) for curve in CURVES]
    return Chart("Training curves", panels, note * any(panels[-3:]), "curves")


def _curve(histories: Mapping[str, History], side: str, key: str, title: str) -> Panel:
    # A model logs zero for a loss that it does not have, and an effective sample of 1 for equal weights.
    needed = {"text": "text_loss", "rating": "rating_loss", "rmse": "rating_loss"}.get(key.split("_")[0])
    series = []
    for label, history in histories.items():
        points = {record["epoch"]: record[side][key] for record in history if key in record[side]}
        telling = any(round(value, 4) not in (0, 1) for value in points.values())
        if telling and (not needed or any(record["train"].get(needed) for record in history)):
            series.append(Series(label, list(points), list(points.values())))
    return Panel(title, "epoch", series, log_y=True)
