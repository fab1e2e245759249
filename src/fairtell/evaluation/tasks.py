"""The two tasks that `eval` scores. Each gives its scores, and its columns of `predictions.csv`."""

from typing import Any

import numpy as np
import pandas as pd

from fairtell.data.catalog import Catalog
from fairtell.data.encoding import encode, references
from fairtell.evaluation.judge import Entailment, Judge, means
from fairtell.evaluation.model_free import MODEL_FREE
from fairtell.evidence import choosing
from fairtell.evidence.habits import learn_habits
from fairtell.evidence.points import Evidence
from fairtell.metrics import quick_scores, sentiment_scores, text_scores
from fairtell.metrics.intervals import text_rows
from fairtell.models.inference import Graph, HeldOut, generate, graph_inputs, perplexity
from fairtell.models.recommender import Recommender
from fairtell.serving import reasons
from fairtell.serving.answers import Answerer
from fairtell.serving.grounding import tokenised
from fairtell.serving.schema import Answer, Query, Reason
from fairtell.storage.runs import Run

LISTED_USERS = 40
Result = tuple[dict[str, Any], dict[str, list[str]]]


def feature_given(
    run: Run, model: Recommender, graph: Graph, train: pd.DataFrame, rows: pd.DataFrame
) -> Result:
    """The papers' task: given the true feature, guess the reviewer's sentence."""
    config, catalog = run.config, run.catalog
    examples = encode(rows, catalog, config.seq_max_len)

    def write_about(features: list[str]) -> tuple[np.ndarray, list[str]]:
        inputs = graph_inputs(examples | {"feature_word": catalog.word_ids(features)}, config)
        ratings, tokens = generate(graph, inputs, config.batch_size)
        return ratings, [catalog.sentence(*pair) for pair in zip(tokens, features, strict=True)]

    mentions, truth = rows["mention"].tolist(), references(rows, catalog, config)
    ratings, generated = write_about(mentions)
    held_out = HeldOut(model, examples, catalog, config)
    metrics: dict[str, Any] = {**text_scores(truth, generated, mentions, catalog.forms)}
    metrics["perplexity"] = perplexity(held_out()[1], held_out.lengths)
    if model.rates:
        metrics |= sentiment_scores(generated, ratings, catalog.positive_from)
    guessed = learn_habits(train, catalog).likeliest(examples["user"], examples["item"])
    right = [catalog.forms[guess] == true for guess, true in zip(guessed, rows["feature"], strict=True)]
    metrics["predicted_feature"] = quick_scores(truth, write_about(guessed)[1], guessed) | {
        "accuracy": np.mean(right)
    }
    metrics["model_free"] = {
        name: quick_scores(truth, write(train, rows), mentions) for name, write in MODEL_FREE.items()
    }
    return metrics, {"feature": mentions, "reference": truth, "generated": generated}


def answers_to(answerer: Answerer, rows: pd.DataFrame) -> list[Answer]:
    asked = rows[["user", "item", *answerer.catalog.attributes]].to_dict("records")
    return answerer.explain([answerer.reader.row(row) for row in asked])


def served_task(
    answerer: Answerer, judge: Judge, train: pd.DataFrame, rows: pd.DataFrame, entails: Entailment | None
) -> Result:
    """A sentence from a user and an item alone, beside its baselines. `rows` are held-out examples."""
    answers, evidence = answers_to(answerer, rows), answerer.model.evidence
    mentions = [answer["feature"] for answer in answers]
    quotes = [answer["evidence"][0]["quote"] if answer["evidence"] else "" for answer in answers]
    lists = (answerer.recommend(Query(user=user)) for user in rows["user"].unique()[:LISTED_USERS])
    said = [[answer["explanation"] for answer in one if answer["explanation"]] for one in lists]
    each = {
        "distinct_in_list": [len(set(one)) / len(one) for one in said if one],
        "because": [answer["because"] is not None for answer in answers],
    }
    baselines = {"quote": judge(rows, quotes, mentions)} if any(quotes) else {}
    if evidence:
        each |= _of_points(evidence, answers) | _wording(evidence, rows)
        usual = [_most_said(evidence, answer, answerer.catalog) for answer in answers]
        baselines["most_said"] = judge(
            rows, [one["explanation"] for one in usual], [one["feature"] for one in usual]
        )
    mention, commonest = train.value_counts(["mention", "sentence"]).index[0]
    baselines["commonest_claim"] = judge(rows, [commonest] * len(rows), [mention] * len(rows))
    baselines["reviewer"] = judge(rows, rows["sentence"].tolist(), rows["mention"].tolist())
    scores, more = judge(rows, [answer["explanation"] for answer in answers], mentions, entails), means(each)
    return scores | more | {"rows": scores["rows"] | more["rows"], "baselines": baselines}, {
        "served": [answer["text"] for answer in answers],
        "served_feature": mentions,
        "support": [str(answer["support"] or "") for answer in answers],
        "quote": quotes,
    }


def _of_points(evidence: Evidence, answers: list[Answer]) -> dict[str, Any]:
    given = pd.DataFrame([one for one in answers if one["text"]], columns=["item", "feature", "support"])
    points = ((item, point) for item in set(given["item"]) for point in evidence.points(item))
    clauses = {(item, tokenised(text)) for item, point in points for text, _ in point.wordings}
    many = given.loc[[evidence.needs_two(item) for item in given["item"]]]
    shared = many[many.duplicated("item", keep=False)]
    usual = shared.groupby("item")["feature"].transform(lambda features: features.mode().iloc[0])
    return {
        "on_one_reviewer": many["support"] == 1,
        "personal": shared["feature"] != usual,
        "quoted": [(one["item"], one["explanation"]) in clauses for one in answers if one["text"]],
    }


def _most_said(evidence: Evidence, answer: Answer, catalog: Catalog) -> Reason:
    is_low = catalog.rated and (answer["rating"] or 0) < catalog.positive_from
    lead = choosing.WEAKNESS if is_low else choosing.STRENGTH
    among = choosing.candidates(evidence.points(answer["item"]), lead)
    return reasons.grounded(max(among, key=lambda point: point.support)) if among else reasons.silence("")


def _wording(evidence: Evidence, rows: pd.DataFrame) -> dict[str, Any]:
    """Given the reviewer's feature, the backbone's clause and the most central one, against theirs."""
    truth, likeliest, central = [], [], []
    for item, feature, sentence in zip(rows["item"], rows["feature"], rows["sentence"], strict=True):
        points = (point for point in evidence.points(item) if point.names[0] == feature and point.wordings)
        if point := next(points, None):
            truth.append(sentence)
            likeliest.append(tokenised(choosing.worded(point)))
            central.append(tokenised(point.wordings[0][0]))
    return {
        key: text_rows(truth, said)["rouge_2_f"].statistics if truth else []
        for key, said in (("wording_rouge_2", likeliest), ("central_rouge_2", central))
    }
