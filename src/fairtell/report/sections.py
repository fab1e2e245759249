"""The parts that the reports of one run and of several share: served scores, ranking and training."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fairtell.report.blocks import Cell, Number, Table
from fairtell.report.charts import Chart, Panel, Series
from fairtell.report.measures import RANKING, SERVED, Scores, number, score_table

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
)
WEIGHT_CURVES = (
    ("train", "text_weight_ess", "Text weights: effective sample size"),
    ("train", "rating_weight_ess", "Rating weights: effective sample size"),
    ("train", "propensity_distance", "Adversary's distance from the start"),
)


def _part(models: Models, key: str) -> dict[str, Any]:
    return {name: scores[key] for name, scores in models.items() if scores.get(key)}


def served_table(models: Models) -> Table:
    served = _part(models, "served")
    source, baselines = next(iter(_part(served, "baselines").items()), ("", {}))
    rows = [([name], scores) for name, scores in served.items()]
    note = SERVED_NOTE
    for key, scores in baselines.items():
        label, meaning = key.replace("_", " "), BASELINES.get(key, "is a baseline")
        rows.append(([label], scores or {}))
        note += f" “{label.capitalize()}” {meaning}." if scores else ""
    note += f" The baselines are those of {source}." if source and len(served) > 1 else ""
    table = score_table("served", "Served: from a user and an item alone", SERVED, rows, note)
    if counts := next(iter(_part(served, "rows").values()), None):
        of_label = {SERVED[key].label: int(count) for key, count in counts.items() if key in SERVED}
        table = replace(table, rows=[*table.rows, ["rows", *map(of_label.get, table.header[1:])]])
    return table


def ranking_blocks(models: Models) -> tuple[Table, Chart, Table]:
    ranked = _part(models, "ranking")
    first: Scores = next(iter(ranked.values()), {})
    popular = {"popularity": first["popularity"]} if first.get("popularity") else {}
    rows = [([name], scores) for name, scores in (*ranked.items(), *popular.items())]
    note = "Every item that a user has not seen is ranked. “Popularity” ranks by the number of reviews."
    table = score_table(
        "ranking", f"Ranking: the top ten of {first.get('users', 0):,.0f} users", RANKING, rows, note
    )
    curves = [*_part(ranked, "long_tail").items(), *((name, [point]) for name, point in popular.items())]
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
    chart = Chart("Accuracy against the long tail", [panel], note, "long-tail")
    return table, chart, _recall_by_popularity(_part(ranked, "by_popularity"))


def _recall_by_popularity(found: Models) -> Table:
    rows: list[list[Cell]] = []
    for group in dict.fromkeys(group for groups in found.values() for group in groups):
        scores = [groups.get(group) or {} for groups in found.values()]
        recalls = [*(one.get("recall_10") for one in scores), scores[0].get("popularity_recall_10")]
        rows.append([group, *(number("recall_10", recall) for recall in recalls)])
    note = "The head is the most reviewed fifth of the items, and the tail is the least reviewed half."
    title, header = "Recall@10 by the item's popularity", ["Items", *found, "popularity"]
    return Table(title, header, rows, note, "recall-by-popularity").without_empty_columns()


def training_blocks(drawn: Mapping[str, History], weighted: Mapping[str, History]) -> list[Table | Chart]:
    """`weighted` holds the histories of the models that use propensity weights."""
    rows: list[list[Cell]] = [
        [
            label,
            part,
            Number.percent(100 * last[f"{part}_weight_ess"]),
            Number(last[f"{part}_weight_max"], digits=1),
            Number.percent(100 * last[f"{part}_weight_clipped"]),
        ]
        for label, history in weighted.items()
        for last in [record["train"] for record in history[-1:]]
        for part in ("rating", "text")
        if last.get(f"{part}_loss") and f"{part}_weight_ess" in last
    ]
    header = ["Model", "Loss", "Effective sample size", "Largest / mean", "Clipped"]
    note = "The effective sample size is (Σw)² / Σw² as a share of the rows; 100% means equal weights."
    both = {label: history for label, history in drawn.items() if label in weighted}
    return [
        Chart("Training curves", [_curve(drawn, *curve) for curve in CURVES], name="curves"),
        Table("Propensity weights in the last epoch", header, rows, note, "weights"),
        Chart("Weights by epoch", [_curve(both, *curve) for curve in WEIGHT_CURVES], name="weights"),
    ]


def _curve(histories: Mapping[str, History], side: str, key: str, title: str) -> Panel:
    # A model logs zero for a loss that it does not have, and weights that it does not use.
    needed = {"text": "text_loss", "rating": "rating_loss", "rmse": "rating_loss"}.get(key.split("_")[0])
    series = []
    for label, history in histories.items():
        points = {record["epoch"]: record[side][key] for record in history if key in record[side]}
        if any(points.values()) and (not needed or any(record["train"].get(needed) for record in history)):
            series.append(Series(label, list(points), list(points.values())))
    return Panel(title, "epoch", series, log_y=True)
