"""Reading a run folder's plain files. `fairtell.storage.runs` would import MindSpore."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fairtell.config import CALL_KEYS, DECODING_KEYS, FINE_TUNING_KEYS
from fairtell.config.defaults import defaults
from fairtell.config.former import RUN_FORMAT, former_settings
from fairtell.data.catalog import Catalog
from fairtell.data.tables import read_csv
from fairtell.errors import FairtellError
from fairtell.files import check_version, read_json
from fairtell.report.curves import History

RECORD, METRICS, PREDICTIONS, FAIRNESS = "run.json", "metrics.json", "predictions.csv", "fairness.json"
PREDICTION_COLUMNS = {"user", "item", "feature", "rating", "predicted_rating", "reference", "generated"}
# What leaves a trained model as it is. Data and a starting model count by content, not by path.
NOT_TRAINING = (
    *CALL_KEYS,
    *DECODING_KEYS,
    "dataset_path",
    "features_path",
    "opinions_path",
    "generated_file_path",
    "init_ckpt",
)


@dataclass(eq=False)
class ScoredRun:
    folder: Path
    record: dict[str, Any]
    settings: dict[str, Any]  # with the decoding that its scores were made with
    catalog: Catalog
    history: History
    metrics: dict[str, Any]
    predictions: pd.DataFrame
    fairness: dict[str, Any] | None = None

    @property
    def writes(self) -> bool:
        return self.metrics.get("bleu_1") is not None

    @property
    def rates(self) -> bool:
        return self.metrics.get("mae") is not None

    def column(self, name: str) -> list[Any]:
        return self.predictions[name].tolist()

    @property
    def decoding(self) -> dict[str, Any]:
        return {key: self.settings[key] for key in DECODING_KEYS}


def read_record(folder: Path) -> dict[str, Any]:
    if not (folder / RECORD).is_file():
        cause = f"is no run folder: it has no {RECORD}" if folder.exists() else "does not exist"
        raise FairtellError(f"{folder} {cause}. Name a folder that train wrote")
    record = read_json(folder / RECORD)
    check_version(record, folder / RECORD, RUN_FORMAT)
    if not {"id", "data", "finished"} <= set(record) or not isinstance(record.get("config"), dict):
        raise FairtellError(f"{folder / RECORD} is damaged: some of its entries are missing")
    return record | {"config": defaults().values | former_settings(record) | record["config"]}


def read_history(folder: Path) -> History:
    path = folder / "history.jsonl"
    try:
        records = [json.loads(line) for line in path.read_text("utf-8").split("\n") if line.strip()]
        return [record | {key: record[key] for key in ("epoch", "train", "valid")} for record in records]
    except FileNotFoundError:
        return []
    except (ValueError, KeyError, TypeError) as error:
        raise FairtellError(f"{path} is damaged ({error}). Restore it, or remove it") from None


def read_scored(
    folder: Path, scores: Path | None = None, decoding: dict[str, Any] | None = None
) -> ScoredRun:
    """`scores` is where eval wrote, and `decoding` what it was told, if those are not the run's own."""
    scores, record = scores or folder, read_record(folder)
    metrics, predictions = read_json(scores / METRICS), read_csv(scores / PREDICTIONS)
    about = metrics.get("about") if isinstance(metrics, dict) else None
    cure = f"Run `fairtell eval --ckpt {folder}` again"
    if not isinstance(about, dict) or about.get("run") != record["id"]:
        raise FairtellError(f"{scores / METRICS} does not belong to this run. {cure}")
    if PREDICTION_COLUMNS - set(predictions) or len(predictions) != about.get("rows"):
        raise FairtellError(f"{scores / PREDICTIONS} was changed or cut short. {cure}")
    try:
        catalog = Catalog(**read_json(folder / "catalog.json"))
    except TypeError:
        raise FairtellError(f"{folder / 'catalog.json'} is damaged. Restore it from a copy") from None
    settings = record["config"] | (decoding or about.get("decoding") or {})
    return ScoredRun(folder, record, settings, catalog, read_history(folder), metrics, predictions)


def differences(first: dict[str, Any], second: dict[str, Any], but: tuple[str, ...] = ()) -> list[str]:
    """The settings in which two trainings differ. Those of fairness count only where they are used."""
    ignored = {*NOT_TRAINING, *but, *_unused(first) & _unused(second)}
    return [key for key in first if key not in ignored and first[key] != second.get(key, first[key])]


def _unused(settings: dict[str, Any]) -> set[str]:
    every = {"removal_reg", *FINE_TUNING_KEYS}
    used = {
        "adversarial": {"removal_reg"},
        "balanced": {"quality"},
        "coffee": {"removal_reg", "fairness_steps"} if settings.get("fairness_steps") == 0 else every,
    }
    return every - used.get(settings.get("fairness", ""), set())


def read_fairness(folder: Path) -> dict[str, Any] | None:
    if not (folder / FAIRNESS).is_file():
        return None
    content = read_json(folder / FAIRNESS)
    if not isinstance(content, dict) or not isinstance(content.get("mean_quality"), dict):
        raise FairtellError(f"{folder / FAIRNESS} is damaged. Run `fairtell audit --ckpt {folder}` again")
    return content
