"""What a site would show: sentences from a user and an item alone, and each user's top ten."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from fairtell.report.blocks import Cell, Chart, Panel, Sentence, Series, Table
from fairtell.report.formats import screen_table
from fairtell.report.measures import MEASURES, RANKING, SERVED, Scores, number, score_table

Models = Mapping[str, Scores]  # each model's metrics.json, by its name

EXAMPLES = 10
BASELINES = {
    "quote": ("quote", "quotes a review of the item"),
    "most_said": ("most said", "gives every user the item's most said point"),
    "commonest_claim": ("commonest claim", "always gives the commonest training sentence"),
    "reviewer": ("reviewer", "is the held-out reviewer's own sentence"),
}


def served_table(metrics: Scores) -> str:
    """For the terminal; empty if the run has no such scores."""
    return screen_table(served_scores({"model": metrics}).transposed())


def ranking_table(metrics: Scores) -> str:
    """For the terminal; empty if the run has no such scores."""
    return screen_table(ranking_scores({"model": metrics}))


def _part(models: Models, key: str) -> dict[str, Any]:
    return {name: scores[key] for name, scores in models.items() if scores.get(key)}


def served_scores(models: Models) -> Table:
    served = _part(models, "served")
    source, baselines = next(iter(_part(served, "baselines").items()), ("", {}))
    rows = [([name], scores) for name, scores in served.items()]
    note = (
        "Specificity alone rewards odd words, and Confirmed alone rewards platitudes, so read them together."
    )
    for key, scores in baselines.items():
        label, meaning = BASELINES.get(key, (key, "is a baseline"))
        rows.append(([label], scores or {}))
        note += f" “{label.capitalize()}” {meaning}." if scores else ""
    note += f" The baselines are those of {source}." if source and len(served) > 1 else ""
    table = score_table("Served: from a user and an item alone", ["Row"], SERVED, rows, note, "served")
    if counts := next(iter(_part(served, "rows").values()), None):
        of_label = {SERVED[key].label: int(count) for key, count in counts.items() if key in SERVED}
        table = replace(table, rows=[*table.rows, ["rows", *map(of_label.get, table.header[1:])]])
    return table


def served_examples(predictions: pd.DataFrame) -> Table:
    text = predictions.reindex(columns=["item", "served", "served_feature", "support", "quote"])
    text = text.astype(object).where(text.notna(), "").astype(str)
    answered = text[text["served"] != ""]
    drawn = answered.sample(min(EXAMPLES, len(answered)), random_state=0)
    rows: list[list[Cell]] = [
        [Sentence(served, feature), item, support or None, Sentence(quote, feature) if quote else None]
        for item, served, feature, support, quote in drawn.itertuples(index=False)
    ]
    header = ["Sentence", "Item", "Support", "Quote"]
    note = "Support is the number of reviewers behind the point. predictions.csv has every row."
    return Table("Served sentences, drawn at random", header, rows, note).without_empty_columns()


def ranking_blocks(models: Models) -> list[Table | Chart]:
    return [ranking_scores(models), long_tail_chart(models), recall_by_popularity(models)]


def ranking_scores(models: Models) -> Table:
    ranked = _part(models, "ranking")
    rows = [([name], scores) for name, scores in ranked.items()]
    rows += [(["popularity"], scores) for scores in _part(ranked, "popularity").values()][:1]
    users = next(iter(_part(ranked, "users").values()), 0)
    note = "Every item that a user has not seen is ranked. “Popularity” ranks by the number of reviews."
    title = "Ranking: the top ten" + (f" of {users:,.0f} users" if users else "")
    return score_table(title, ["Row"], RANKING, rows, note, "ranking")


def recall_by_popularity(models: Models) -> Table:
    found = _part(_part(models, "ranking"), "by_popularity")
    rows: list[list[Cell]] = []
    for group in dict.fromkeys(group for groups in found.values() for group in groups):
        scores = [groups.get(group) or {} for groups in found.values()]
        recalls = [*(one.get("recall_10") for one in scores), scores[0].get("popularity_recall_10")]
        rows.append([group, *(number("recall_10", recall) for recall in recalls)])
    note = "The head is the most reviewed fifth of the items, and the tail is the least reviewed half."
    header = ["Items", *found, "popularity"]
    return Table(
        "Recall@10 by the item's popularity", header, rows, note, name="recall-by-popularity"
    ).without_empty_columns()


def long_tail_chart(models: Models) -> Chart:
    ranked = _part(models, "ranking")
    curves = _part(ranked, "long_tail")
    beside = [("popularity", [scores]) for scores in _part(ranked, "popularity").values()][:1]
    series = []
    for name, points in [*curves.items(), *beside] if curves else []:
        known = [p for p in points if None not in (p.get("coverage"), p.get("ndcg_10"))]
        marks = ["" if p.get("long_tail") is None else f"{p['long_tail']:g}" for p in known]
        series.append(
            Series(name, [100.0 * p["coverage"] for p in known], [p["ndcg_10"] for p in known], marks)
        )
    ndcg = MEASURES["ndcg_10"].label
    return Chart(
        "Accuracy against the long tail",
        [Panel(f"{ndcg} against coverage", "Coverage, %", series, ndcg)],
        "Each point is marked with its long_tail setting. A higher one favours rarely reviewed items.",
        "long-tail",
    )
