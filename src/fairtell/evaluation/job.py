"""The `eval` command: scores, sentences and predictions for one split of a run's data."""

import logging
from dataclasses import replace
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairtell.config import OVERRIDABLE_KEYS, Config
from fairtell.data.arrivals import READING_KEYS, read_arrivals
from fairtell.data.copies import PAIR, latest_reviews
from fairtell.data.encoding import interactions, references
from fairtell.data.merging import as_test_set, is_own_log
from fairtell.data.prepared import Prepared
from fairtell.data.splitting import MIN_HELD_OUT
from fairtell.data.tables import write_csv
from fairtell.errors import FairtellError
from fairtell.evaluation.judge import Judge, entailment, scored_split
from fairtell.evaluation.ranking import ranking_scores
from fairtell.evaluation.results import Censor, check_free
from fairtell.evaluation.tasks import feature_given, served_task
from fairtell.fairness.attributes import filled_in, find_attributes
from fairtell.files import read_json, write_json, write_text
from fairtell.metrics import rating_scores
from fairtell.models.decoding import Generator
from fairtell.models.inference import Ratings
from fairtell.report.one_run import describe, run_page
from fairtell.serving.answers import Answerer
from fairtell.serving.loading import bundle_of
from fairtell.storage.run_folder import about_scores
from fairtell.storage.runs import Run, open_run

logger = logging.getLogger("fairtell")

FILES = ("metrics.json", "predictions.csv", "report.html")


def evaluate(run: Run, data: Prepared) -> tuple[dict[str, Any], pd.DataFrame]:
    """The content of `metrics.json` and of `predictions.csv`."""
    config, catalog, split = run.config, run.catalog, scored_split(data, run.config)
    entails = entailment(config)  # first, as a model that is missing should cost no wait
    if catalog.attributes:
        data = filled_in(data, find_attributes(data, config, catalog))
    model, reviews = run.load_model(), data.reviews
    held_out, rate = reviews[reviews["split"] == split], Ratings(model, catalog).of
    has_sentences = len(data.tables[split]) >= MIN_HELD_OUT
    if data.has_text and not has_sentences:
        scored = "their ratings are" if catalog.rated else "the ranking is"
        logger.warning(f"Too few of these reviews have a usable sentence, so only {scored} scored.")
    rows = data.tables[split] if has_sentences else held_out
    logger.info("Compiling the model, and scoring it")
    ratings = rate(catalog.user_ids(rows["user"]), catalog.item_ids(rows["item"]))
    metrics: dict[str, Any] = {}
    texts: dict[str, list[Any]] = dict.fromkeys(("feature", "reference", "generated"), [""] * len(rows))
    if model.writes and has_sentences:
        # Only training reviews are evidence, so that no row is answered from its own.
        answerer = Answerer(bundle_of(run, data, model, held_out=True), config.batch_size)
        graph = answerer.model.graph
        metrics["served"], served = served_task(answerer, Judge(data, split), data.train, rows, entails)
        if config.decoding == "sample":  # this task brings its own draws
            graph = Generator(model, config, catalog)
        scores, texts = feature_given(run, model, graph, data.train, rows)
        metrics, texts = metrics | scores, texts | served
    elif has_sentences:
        texts |= {"feature": rows["mention"].tolist(), "reference": references(rows, catalog, config)}
    if ranker := run.load_ranker():
        hit_from = reviews["rating"].median() if catalog.rated else -np.inf
        latest = interactions(latest_reviews(held_out), catalog)
        metrics["ranking"] = ranking_scores(ranker, latest, rate, hit_from)
    if not (catalog.rated or has_sentences or metrics.get("ranking")):
        logger.warning("There is nothing to score: none of these rows is a known user's new, known item.")
    scale, mean = (catalog.rating_low, catalog.rating_high), np.full(len(rows), catalog.rating_mean)
    if model.rates:
        metrics |= rating_scores(rows["rating"], ratings, *scale)
    plain = {"global_mean": rating_scores(rows["rating"], mean, *scale)} if catalog.rated else {}
    metrics["model_free"] = plain | metrics.get("model_free", {})
    about = {"split": split, "rows": len(rows), "synthetic": data.synthetic, "run": run.id}
    about |= {"checkpoint": run.weights_path.name, "decoding": config.decoding_settings()}
    metrics["about"] = about | {"grounding": config.grounding, "generated_file": config.generated_file_path}
    predictions = rows[["user", "item"]].assign(
        feature=texts.pop("feature"),
        rating=rows["rating"],
        predicted_rating=ratings.astype(float).round(5) if model.rates else np.nan,
        **texts,
    )
    return metrics, predictions


def score_run(config: Config, frame: pd.DataFrame | None = None) -> tuple[dict[str, Any], Path, Config]:
    """The metrics of the run's own split, `frame` or --dataset_path; their folder; and the settings."""
    has_reviews = frame is not None or bool(config.dataset_path)
    run = open_run(config.ckpt, config, (*OVERRIDABLE_KEYS, *(READING_KEYS if has_reviews else ())))
    data, folder, record, about = run.stored_data(), Path(config.output_path or run.folder), run.record, {}
    arrivals = read_arrivals(data, replace(run.config, reinstate="false"), frame) if has_reviews else None
    if arrivals and not is_own_log(data, arrivals, data.keeps_every_row and not run.config.k_core):
        path = Path(config.dataset_path).resolve() if frame is None else Path("frame")
        name = Path(config.dataset_path).absolute().name if frame is None else "frame"
        folder = _apart(run, name, source := sha256(bytes(path)).hexdigest()[:16])
        data, seen = as_test_set(data, arrivals)
        if seen:
            logger.warning(f"Reviews left out because the run was trained or validated on them: {seen:,}")
        about = {"reviews": name, "source": source, "left_out": seen, "synthetic": False}
        record = record | {"config": record["config"] | {"dataset_path": name}}
        run.config = replace(run.config, split="test")
    elif "updates" in record and data.stats.get("split_method") == "time":
        _refuse_hindsight(data.reviews, run.folder)
    if not config.overwrite:
        names = (*FILES, run.config.generated_file_path)
        check_free(folder, run, names, "Choose another --output_path, or add --overwrite true")
    sentences = run.protect(folder / run.config.generated_file_path, "generated_file_path")
    metrics, predictions = evaluate(run, data)
    metrics["about"] |= about
    texts = predictions[["reference", "generated"]].to_numpy()
    write_text(sentences, "".join(f"{real}\n{written}\n\n" for real, written in texts))
    write_csv(predictions, folder / "predictions.csv")
    write_json(folder / "metrics.json", metrics)
    run_page(folder, record, metrics, _censored(predictions, run, data), run.history())
    return read_json(folder / "metrics.json"), folder, run.config


def _refuse_hindsight(reviews: pd.DataFrame, folder: Path) -> None:
    """An update trains on what came after the test period. A repeat or a copy only followed its first."""
    firsts = reviews.sort_values("time").drop_duplicates(PAIR).drop_duplicates("original")
    trained, tested = (firsts["time"][firsts["split"] == side] for side in ("train", "test"))
    if later := (trained > tested.median()).sum():
        raise FairtellError(
            f"{folder} was split by time, and has since learnt from {later:,} reviews that are later than "
            "its test reviews. Score it on newer ones with --dataset_path, or train anew on the whole log"
        )


def _censored(predictions: pd.DataFrame, run: Run, data: Prepared) -> pd.DataFrame:
    shown = Censor([run], data)
    rules = {"reference": shown.said, "generated": shown.written}
    if "served" in predictions:  # under --quotes false it is a plain phrase, and no reviewer's clause
        rules |= {"served": shown.served if run.config.quotes else shown.written, "quote": shown.served}
    items = predictions["item"]
    return predictions.assign(**{key: [*map(rule, items, predictions[key])] for key, rule in rules.items()})


def _apart(run: Run, name: str, source: str) -> Path:
    """Where the scores of new reviews go, so that they replace neither the run's own nor another file's."""

    def is_free(folder: Path) -> bool:
        about = {"reviews": name, "source": source} | about_scores(folder)
        return (about["reviews"], about["source"]) == (name, source)

    folders = (run.folder / (f"eval-{name.split('.')[0]}" + f"-{n}" * (n > 1)) for n in count(1))
    folder = Path(run.config.output_path or next(filter(is_free, folders)))
    if folder.resolve() == run.folder.resolve() and not run.config.overwrite:
        raise FairtellError(
            f"the scores in {folder} are those of its test reviews. Choose another --output_path for new "
            "reviews, or add --overwrite true"
        )
    return folder


def run_eval(config: Config) -> None:
    metrics, folder, config = score_run(config)
    print(describe(metrics, config.model))
    print(f"Wrote metrics.json, predictions.csv, {config.generated_file_path} and report.html to {folder}")
