"""Evaluated run folders whose sentences are made by rule, so that no model has to train."""

import json
from functools import cache
from pathlib import Path

import numpy as np
from report.served_scores import served_scores

from fairtell.config import CALL_KEYS, make_config
from fairtell.data.catalog import build_catalog
from fairtell.data.prepared import save_prepared
from fairtell.data.preparing import obtain
from fairtell.data.tables import write_csv
from fairtell.errors import FairtellError
from fairtell.files import sha256, write_json
from fairtell.metrics import quick_scores, rating_scores
from fairtell.storage.runs import read_record

REVIEWS = 200


@cache
def sample(reviews=REVIEWS):
    return obtain(make_config(sample_reviews=reviews))


def data_of(config):
    """As `obtain`, which would read the sample's opinions anew each time."""
    return obtain(config) if config.dataset_path else sample(config.sample_reviews)


def train(folder, finished=True, **settings):
    config = make_config(**{"sample_reviews": REVIEWS} | settings)
    data = data_of(config)
    save_prepared(data, folder / "data")
    write_json(folder / "catalog.json", build_catalog(data, config).to_json())
    stored = {key: value for key, value in config.values().items() if key not in CALL_KEYS}
    (folder / "best.ckpt").write_text(json.dumps(stored))
    weights = {"text_weight_ess": 0.8, "text_weight_max": 2.0, "text_weight_clipped": 0.05}
    # Validation likes lr 0.002 best.
    valid = [{"mse": 1.0, "text_loss": 2 / e, "perplexity": 9 / e + abs(config.lr - 0.002)} for e in (1, 2)]
    lines = [{"epoch": e, "train": {"text_loss": 3 / e} | weights, "valid": valid[e - 1]} for e in (1, 2)]
    (folder / "history.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    record = {"format_version": 3, "id": str(hash(json.dumps(stored))), "data": data.fingerprint}
    record |= {"catalog": sha256(folder / "catalog.json"), "commit": "0123abc"}
    write_json(folder / "run.json", record | {"finished": finished, "device": "CPU", "config": stored})
    return data


def evaluate(folder, data, skill=0.5, output=None, split="test", suffix=""):
    """A share `skill` of the sentences is right, and the ratings are off by 1 - skill."""
    record, rows = read_record(folder), data.tables[split]
    rng = np.random.default_rng(record["config"]["seed"])
    writes = record["config"]["model"] not in ("mf", "svdpp")
    right = rng.random(len(rows)) < skill
    generated = [
        (s if hit else "it was fine") + suffix for s, hit in zip(rows["sentence"], right, strict=True)
    ]
    predicted = rows["rating"] + (1 - skill) * rng.normal(size=len(rows))
    metrics = rating_scores(rows["rating"], predicted, 1, 5)
    if writes:
        metrics |= quick_scores(rows["sentence"].tolist(), generated, rows["mention"].tolist())
        metrics["predicted_feature"] = {"accuracy": 0.125, "bleu_1": 11.0}
        metrics |= served_scores(skill)
    metrics["model_free"] = {"global_mean": {"mae": 0.9, "rmse": 1.1}}
    metrics["about"] = {"split": split, "rows": len(rows), "synthetic": data.synthetic, "run": record["id"]}
    predictions = rows[["user", "item", "rating"]].assign(
        feature=rows["mention"] if writes else "",
        predicted_rating=predicted,
        reference=rows["sentence"] if writes else "",
        generated=generated if writes else "",
    )
    write_csv(predictions, (output or folder) / "predictions.csv")
    write_json((output or folder) / "metrics.json", metrics)


def make_run(folder, skill=0.5, suffix="", **settings):
    evaluate(folder, train(folder, **settings), skill, suffix=suffix)
    return str(folder)


def audit(folder, gap, counterfactual=True, quality="length", attributes=("group", "item style")):
    measures = dict.fromkeys(("ind_cf", "ind_cf_floor", "grp_cf"), gap if counterfactual else None)
    first = measures | {"ddp": gap, "mean_quality": {"a": 8.0, "b": 8.0 - gap}}
    each = dict(zip(attributes, (first, first | {"ddp": 3 * gap}), strict=False))
    write_json(Path(folder) / "fairness.json", first | {"attributes": each, "about": {"quality": quality}})


class Commands:
    """Stands in for the train, eval and audit processes, and lists the calls."""

    def __init__(self):
        self.calls, self.data = [], {}

    def __call__(self, command, flags):
        self.calls.append((command, flags))
        folder = flags["output_path" if command == "train" else "ckpt"]
        if command == "audit":
            gap = 1 / (1 + read_record(folder)["config"]["fairness_reg"])
            audit(flags["output_path"], gap, quality=flags.get("quality", "length"))
        elif command == "eval":
            skill = min(1, 100 * read_record(folder)["config"]["lr"])  # the test rows like a higher lr
            evaluate(folder, self.data[folder], skill, flags.get("output_path"), flags["split"])
        elif flags.get("lr") == 9:
            raise FairtellError("train failed: the loss became NaN")
        elif flags.get("lr") == 8:
            raise FairtellError("train was killed by signal 9; it may have run out of memory")
        else:
            self.data[folder] = train(folder, **flags)

    def take(self, command):
        """The flags of each such call since the last `take`."""
        taken = [flags for name, flags in self.calls if name == command]
        self.calls = [call for call in self.calls if call[0] != command]
        return taken
