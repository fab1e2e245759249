"""Debiasing on Coat, whose test ratings are of items drawn at random. See docs/results.md.

    python benchmarks/coat.py data/coat

Each run is appended to --runs, so a study that was stopped goes on where it was.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mindspore import Parameter, Tensor, float32
from scipy.stats import ttest_1samp

from fairtell.config import Config, make_config
from fairtell.data.catalog import build_catalog
from fairtell.data.encoding import Examples, interactions
from fairtell.data.prepared import Prepared
from fairtell.data.preparing import obtain
from fairtell.debiasing.setup import set_up
from fairtell.devices.runtime import start
from fairtell.models.biases import validation_error
from fairtell.models.inference import Ratings
from fairtell.storage import checkpoint
from fairtell.training.progress import Progress

STRONG = "USER, strong adversary"
METHODS: dict[str, dict[str, Any]] = {
    "no weights": {"debias": "none"},
    "USER": {},
    "IPS": {"debias": "ips"},
    "doubly robust": {"debias": "dr"},
    "self-normalised": {"debias": "snips"},
    STRONG: {"adversary_bound": 2.0, "pui_reg": 0.1, "max_lr": 0.1},
}
NOISES = (0.0, 1.0, 2.0)
UNDER_NOISE = ("IPS", STRONG)
PLAYED_OUT = {"epochs": 1, "propensity_of": "pair"}
CONSTANTS = ("rating_cap", "ridge_scale")  # of the weights: all that differs between one method's graphs


@cache
def coat(path: str, seed: int, noise: float) -> Prepared:
    """The seed draws the validation rows, and a log-normal error for each propensity."""
    data = obtain(make_config(dataset_path=path, split_seed=seed))
    errors = np.exp(noise * np.random.default_rng(seed).standard_normal(len(data.reviews)))
    wrong = (data.reviews["item_propensity"] * errors).clip(upper=1)
    return replace(data, stored_reviews=data.reviews.assign(item_propensity=wrong))


class Method:
    """Compiles one game, and plays every run of a method in it."""

    def __init__(self, data: Prepared, config: Config) -> None:
        self.catalog = build_catalog(data, config)
        self.game = set_up(data, self.catalog, config)[0]
        self.rate = Ratings(self.game.model, self.catalog).of
        self.weights = self.game.weighted.weights
        for name in CONSTANTS:
            delattr(self.weights, name)
            setattr(self.weights, name, Parameter(Tensor(0, float32), name, requires_grad=False))

    def run(self, data: Prepared, config: Config) -> dict[str, Any]:
        """Takes the steps of `fairtell train`. Scores the best epoch on validation rows, and the last."""
        fresh, batches, valid = set_up(data, self.catalog, config)
        checkpoint.restore(self.game.state(), checkpoint.snapshot(fresh.state()), Path())
        for name in CONSTANTS:
            getattr(self.weights, name).set_data(Tensor(getattr(fresh.weighted.weights, name), float32))
        test = interactions(data.reviews[data.reviews["split"] == "test"], self.catalog)
        progress, epochs = Progress(config.lr, config.max_lr), [self.scores(valid, test)]
        progress.improves("rating", epochs[0]["valid"], 0)
        shifts = []
        while not progress.done(config):
            for batch in batches.epoch(progress.epoch):
                report = self.game.play(batch, progress.rate(config, batches.steps), progress.max_lr)
                initial = fresh.weighted.weights.at_start(batch).get("rating_weight", batch["share"])
                shifts.append(weight_shift(report["rating_weight"], initial))
                progress.step += 1
            epochs.append(self.scores(valid, test))
            progress.end_epoch(progress.improves("rating", epochs[-1]["valid"], progress.epoch), config)
        kept = progress.best_epoch["rating"]
        return epochs[kept] | {"kept": kept, "last": epochs[-1]["mse"], "moved": float(np.mean(shifts))}

    def scores(self, valid: Examples, test: Examples) -> dict[str, Any]:
        errors = (self.rate(test["user"], test["item"]) - test["rating"]).astype(float)
        return {
            "valid": validation_error(self.rate(valid["user"], valid["item"]), valid),
            "mae": np.abs(errors).mean(),
            "mse": np.square(errors).mean(),
            "by_user": pd.Series(errors**2).groupby(test["user"]).mean().round(4).tolist(),
        }


def weight_shift(weights: np.ndarray, initial: np.ndarray) -> float:
    """How much of a batch's weight the max steps have moved to other ratings."""
    return float(np.abs(weights / weights.sum() - initial / initial.sum()).sum() / 2)


def planned(seeds: int) -> Iterator[dict[str, Any]]:
    for method, seed in product(METHODS, range(seeds)):
        if method != STRONG:
            yield {"method": method, "seed": seed, "noise": 0.0, "settings": {}}
        for noise in NOISES if method in UNDER_NOISE else ():
            yield {"method": method, "seed": seed, "noise": noise, "settings": PLAYED_OUT}


def study(path: str, seeds: int, file: Path) -> pd.DataFrame:
    runs = [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []
    methods: dict[str, Method] = {}
    for plan in planned(seeds):
        if any(plan.items() <= run.items() for run in runs):
            continue
        name, own = plan["method"], METHODS[plan["method"]]
        if name not in methods:
            methods[name] = Method(coat(path, 0, 0.0), make_config(**own))
        config = make_config(seed=plan["seed"], **own, **plan["settings"])
        runs.append(plan | methods[name].run(coat(path, plan["seed"], plan["noise"]), config))
        with file.open("a") as lines:
            print(json.dumps(runs[-1]), file=lines)
    return pd.DataFrame([run for plan in planned(seeds) for run in runs if plan.items() <= run.items()])


def methods_table(runs: pd.DataFrame) -> pd.DataFrame:
    """p is of a paired t-test against no weights, over the test users' errors averaged over the seeds."""
    groups = dict(list(runs.groupby("method", sort=False)))
    by_user = {name: np.mean(rows["by_user"].tolist(), 0) for name, rows in groups.items()}
    table = {
        name: dict(rows[["valid", "mae", "mse", "moved"]].mean())
        | {
            "sd": rows["mse"].std(),
            "p": f"{ttest_1samp(by_user[name] - by_user['no weights'], 0).pvalue:.0e}",
        }
        | {"kept epochs": rows["kept"].tolist()}
        for name, rows in groups.items()
    }
    return pd.DataFrame.from_dict(table, orient="index")


def plot(runs: pd.DataFrame, unweighted: float, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((5.6, 3.6), layout="constrained")
    axes = figure.subplots()
    for (name, rows), marker in zip(runs.groupby("method", sort=False), "os", strict=True):
        errors = rows.groupby("noise")["last"].agg(["mean", "std"])
        axes.errorbar(errors.index, errors["mean"], errors["std"], marker=marker, capsize=3, label=name)
    axes.axhline(unweighted, color="grey", linestyle=":", label="no weights")
    axes.set(xlabel="Standard deviation of the noise on log propensities", ylabel="MSE on the random test")
    axes.legend(frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="train.csv, with a propensity column, and test.csv")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--runs", type=Path, default=Path("outputs/coat.jsonl"))
    parser.add_argument("--figure", type=Path, default=Path("docs/figures/coat_noise.png"))
    given = parser.parse_args()
    start(make_config(threads=1))
    given.runs.parent.mkdir(parents=True, exist_ok=True)
    runs = study(given.folder, given.seeds, given.runs)
    noisy = runs["settings"] == PLAYED_OUT
    table = methods_table(runs[~noisy])
    print(table.round(3).to_string(), end="\n\n")
    figures = runs[noisy].groupby(["noise", "method"], sort=False)[["last", "mse", "moved"]].mean()
    print(figures.rename(columns={"last": "last epoch", "mse": "kept epoch"}).unstack().round(3).to_string())
    plot(runs[noisy], table.loc["no weights", "mse"], given.figure)


if __name__ == "__main__":
    main()
