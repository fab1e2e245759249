"""The served task: a sentence from a user and an item alone, beside its baselines."""

from typing import Any

import numpy as np
import pandas as pd

from fairtell.evaluation.judge import Judge
from fairtell.serving.answers import Answer, Answerer

LISTED_USERS = 40


def served_task(
    answerer: Answerer, judge: Judge, rows: pd.DataFrame
) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The scores, and the columns of `predictions.csv`. `rows` are held-out examples."""
    asked = rows[["user", "item", *answerer.catalog.attributes]].to_dict("records")
    answers = answerer.explain([answerer.reader.row(row) for row in asked])
    mentions, quotes = [answer["feature"] for answer in answers], [_best_quote(answer) for answer in answers]
    scores = judge(rows, [answer["explanation"] for answer in answers], mentions)
    lists = (answerer.recommend(user, 10) for user in rows["user"].unique()[:LISTED_USERS])
    said = [[answer["explanation"] for answer in one if answer["explanation"]] for one in lists]
    scores["distinct_in_list"] = (
        np.mean([len(set(one)) / len(one) for one in said if one]) if any(said) else None
    )
    mention, commonest = judge.commonest_claim()
    scores["baselines"] = {
        "commonest_claim": judge(rows, [commonest] * len(rows), [mention] * len(rows), entail=False),
        "reviewer": judge(rows, rows["sentence"].tolist(), rows["mention"].tolist(), entail=False),
    }
    if any(quotes):
        scores["quoted"] = np.mean([answer["text"].endswith("”") for answer in answers if answer["text"]])
        scores["baselines"] = {"quote": judge(rows, quotes, mentions, entail=False)} | scores["baselines"]
    columns: dict[str, list[Any]] = {
        "served": [answer["text"] for answer in answers],
        "served_feature": mentions,
    }
    return scores, columns | {
        "support": [str(answer["support"] or "") for answer in answers],
        "quote": quotes,
    }


def _best_quote(answer: Answer) -> str:
    return answer["evidence"][0]["quote"] if answer["evidence"] else ""
