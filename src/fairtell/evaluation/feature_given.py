"""The papers' task: given the true feature, guess the reviewer's sentence."""

from typing import Any

import numpy as np
import pandas as pd

from fairtell.data.encoding import encode, references
from fairtell.evaluation.model_free import MODEL_FREE
from fairtell.evidence.habits import learn_habits
from fairtell.metrics import quick_scores, sentiment_scores, text_scores
from fairtell.models.inference import Graph, HeldOut, generate, graph_inputs, perplexity
from fairtell.models.recommender import Recommender
from fairtell.storage.runs import Run


def feature_given(
    run: Run, model: Recommender, graph: Graph, train: pd.DataFrame, rows: pd.DataFrame
) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """The scores, and the columns of `predictions.csv`."""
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
