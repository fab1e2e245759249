"""An update with 10% more reviews, beside a training on all of them.

    python benchmarks/update.py reviews.csv FOLDER [train flags]

The log is split once. One in eleven training reviews is held back as the new ones, so the old run, its
update and the retrained run share their validation and test reviews. Each step is a whole command, timed
with its start and its extraction. Finished steps are kept in FOLDER, and --steps N stops after N more.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from fairtell.config import make_config
from fairtell.data.preparing import obtain

MEASURES = {
    "NDCG@10": lambda metrics: metrics["ranking"]["ndcg_10"],
    "MAE": lambda metrics: metrics["mae"],
    "specificity": lambda metrics: metrics["served"]["specificity"],
}


def write_logs(source, folder, split_method):
    reviews = obtain(make_config(dataset_path=source, split_method=split_method)).reviews
    reviews = reviews.loc[reviews["split"] != "unused", ["user", "item", "rating", "text", "split"]]
    is_new = (reviews["split"] == "train") & (np.random.default_rng(0).random(len(reviews)) < 1 / 11)
    for name, rows in {"old": reviews[~is_new], "new": reviews[is_new], "all": reviews}.items():
        rows.to_csv(folder / f"{name}.csv", index=False)


def timed(*words):
    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    wall, used = time.monotonic(), cpu()
    subprocess.run([sys.executable, "-m", "fairtell", *map(str, words)], check=True)
    return {"seconds": time.monotonic() - wall, "CPU seconds": cpu() - used}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reviews")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split_method", default="auto")
    parser.add_argument("--steps", type=int)
    options, flags = parser.parse_known_args()
    folder = options.folder
    if not (folder / "all.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_logs(options.reviews, folder, options.split_method)
    flags += ["--cache_path", folder / "cache"]
    steps = {
        "old": ["train", folder / "old.csv", "--output_path", folder / "old", *flags],
        "retrained": ["train", folder / "all.csv", "--output_path", folder / "retrained", *flags],
        "updated": [
            "update",
            folder / "new.csv",
            "--ckpt",
            folder / "old",
            "--output_path",
            folder / "updated",
        ],
    }
    runs = list(steps)
    steps |= {f"{name}-scored": ["eval", folder / name] for name in runs}
    left = [name for name in steps if not (folder / f"{name}.json").exists()]
    for name in left[: options.steps]:
        (folder / f"{name}.json").write_text(json.dumps(timed(*steps[name])))
    if len(left[: options.steps]) < len(left):
        return
    table = pd.DataFrame({name: json.loads((folder / f"{name}.json").read_text()) for name in runs}).T
    for label, measure in MEASURES.items():
        table[label] = [measure(json.loads((folder / name / "metrics.json").read_text())) for name in runs]
    table.loc["updated / retrained"] = table.loc["updated"] / table.loc["retrained"]
    print(table.round(4).to_string())


if __name__ == "__main__":
    main()
