"""The served task: a sentence from a user and an item alone, beside its baselines."""

from typing import Any

import numpy as np
import pandas as pd

from fairtell.data.catalog import Catalog
from fairtell.evaluation.judge import Judge, means
from fairtell.evidence import choosing
from fairtell.evidence.points import Evidence
from fairtell.metrics import quick_scores
from fairtell.serving import reasons
from fairtell.serving.answers import Answerer
from fairtell.serving.grounding import tokenised
from fairtell.serving.schema import Answer, Query, Reason

LISTED_USERS = 40


def served_task(
    answerer: Answerer, judge: Judge, rows: pd.DataFrame
) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The scores, and the columns of `predictions.csv`. `rows` are held-out examples."""
    asked = rows[["user", "item", *answerer.catalog.attributes]].to_dict("records")
    answers = answerer.explain([answerer.reader.row(row) for row in asked])
    mentions, quotes = [answer["feature"] for answer in answers], [_best_quote(answer) for answer in answers]
    scores = judge(rows, [answer["explanation"] for answer in answers], mentions)
    lists = (answerer.recommend(Query(user=user)) for user in rows["user"].unique()[:LISTED_USERS])
    said = [[answer["explanation"] for answer in one if answer["explanation"]] for one in lists]
    more = {
        "distinct_in_list": [len(set(one)) / len(one) for one in said if one],
        "because": [answer["because"] is not None for answer in answers],
    }
    mention, commonest = judge.commonest
    baselines = {
        "commonest_claim": judge(rows, [commonest] * len(rows), [mention] * len(rows), entail=False),
        "reviewer": judge(rows, rows["sentence"].tolist(), rows["mention"].tolist(), entail=False),
    }
    if evidence := answerer.model.evidence:
        more |= _of_points(evidence, answers)
        usual = [_most_said(evidence, answer, answerer.catalog) for answer in answers]
        sentences, features = [one["explanation"] for one in usual], [one["feature"] for one in usual]
        baselines = {"most_said": judge(rows, sentences, features, entail=False)} | baselines
        worded, count = _wording(evidence, rows)
        scores |= worded | {"rows": scores["rows"] | dict.fromkeys(worded, count)}
    if any(quotes):
        baselines = {"quote": judge(rows, quotes, mentions, entail=False)} | baselines
    found = means(more)
    scores |= found | {"rows": scores["rows"] | found["rows"], "baselines": baselines}
    columns: dict[str, list[Any]] = {
        "served": [answer["text"] for answer in answers],
        "served_feature": mentions,
    }
    return scores, columns | {
        "support": [str(answer["support"] or "") for answer in answers],
        "quote": quotes,
    }


def _of_points(evidence: Evidence, answers: list[Answer]) -> dict[str, Any]:
    given = pd.DataFrame(
        [one for one in answers if one["text"]], columns=["item", "feature", "text", "support"]
    )
    clauses = {(item, tokenised(text)) for item in set(given["item"]) for text in _clauses(evidence, item)}
    many = given.loc[[evidence.needs_two(item) for item in given["item"]]]
    shared = many[many.duplicated("item", keep=False)]
    usual = shared.groupby("item")["feature"].transform(lambda features: features.mode().iloc[0])
    return {
        "on_one_reviewer": many["support"] == 1,
        "personal": shared["feature"] != usual,
        "quoted": [(one["item"], one["explanation"]) in clauses for one in answers if one["text"]],
    }


def _clauses(evidence: Evidence, item: str) -> list[str]:
    return [text for point in evidence.points(item) for text, _ in point.wordings]


def _most_said(evidence: Evidence, answer: Answer, catalog: Catalog) -> Reason:
    is_low = catalog.rated and (answer["rating"] or 0) < catalog.positive_from
    lead = choosing.WEAKNESS if is_low else choosing.STRENGTH
    among = choosing.candidates(evidence.points(answer["item"]), lead)
    return reasons.grounded(max(among, key=lambda point: point.support)) if among else reasons.silence("")


def _wording(evidence: Evidence, rows: pd.DataFrame) -> tuple[dict[str, float | None], int]:
    """Given the reviewer's feature, the backbone's clause and the most central one, against theirs."""
    found = []
    for item, feature, sentence in zip(rows["item"], rows["feature"], rows["sentence"], strict=True):
        points = (point for point in evidence.points(item) if point.names[0] == feature and point.wordings)
        if point := next(points, None):
            found.append(
                (sentence, tokenised(choosing.worded(point)), tokenised(point.wordings[0][0]), feature)
            )
    truth, likeliest, central, features = np.array(found, object).reshape(-1, 4).T.tolist()
    picks = {"wording_rouge_2": likeliest, "central_rouge_2": central}
    scores = {
        key: quick_scores(truth, said, features)["rouge_2_f"] if found else None
        for key, said in picks.items()
    }
    return scores, len(found)


def _best_quote(answer: Answer) -> str:
    return answer["evidence"][0]["quote"] if answer["evidence"] else ""
