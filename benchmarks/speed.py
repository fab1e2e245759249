"""fairtell against its eager PyTorch twin, in one process: python benchmarks/speed.py [SIZE ...] [MODEL ...]

Needs the `benchmark` extra and an idle machine. Prints one JSON line for each size and model.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "src"))

import numpy as np
import torch
from made_up_data import SIZES, made_up
from twin import TwinGame

from fairtell.config import Config, make_config
from fairtell.data.catalog import Catalog, build_catalog
from fairtell.data.encoding import select
from fairtell.devices.runtime import start

ROUNDS = 9
SHORTLIST = 1000
MODELS = ("nete", "peter")


def median_seconds(actions: dict[str, Callable[[], object]]) -> dict[str, float]:
    """The actions take turns, so that a noisy moment hits them alike. The first round compiles."""
    times: dict[str, list[float]] = {name: [] for name in actions}
    for _ in range(ROUNDS + 1):
        for name, action in actions.items():
            time.sleep(0.1)  # lets the other framework's threads stop spinning
            began = time.perf_counter()
            action()
            times[name].append(time.perf_counter() - began)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def exported(model: object, config: Config, catalog: Catalog) -> Callable[..., object]:
    import mindspore

    from fairtell.models.decoding import Generator
    from fairtell.serving.bundle import load_graph

    ids = [mindspore.Tensor(shape=[None], dtype=mindspore.int32) for _ in range(3)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.mindir"
        mindspore.export(Generator(model, config, catalog), *ids, file_name=str(path), file_format="MINDIR")
        return load_graph(path)


def measure(size: str, config: Config) -> dict[str, object]:
    from fairtell.debiasing.setup import set_up
    from fairtell.models.inference import call

    data = made_up(SIZES[size])
    catalog = build_catalog(data, config)
    game, batches, _ = set_up(data, catalog, config)
    plain, _, _ = set_up(data, catalog, replace(config, debias="none"))
    twin = TwinGame(config, catalog)
    ours, theirs = (
        sum(p.size for p in game.model.trainable_params()),
        sum(p.numel() for p in twin.model.parameters()),
    )
    if ours != theirs:
        raise SystemExit(f"the twin has {theirs} weights and fairtell {ours}: bring twin.py up to date")

    numbers = batches.plan(1)[0]
    rows = select(batches.examples, numbers)
    tensors = {
        name: torch.tensor(x.astype(np.int64) if x.dtype.kind == "i" else x) for name, x in rows.items()
    }
    seconds = median_seconds(
        {
            "user_step": lambda: game.play(batches.collate(numbers, 1, 0), 1e-4, 1e-4),
            "plain_step": lambda: plain.play(batches.collate(numbers, 1, 0), 1e-4, 1e-4),
            "twin_step": lambda: twin.play(tensors),
        }
    )
    graph, listed = (exported(game.model, replace(config, shortlist=n), catalog) for n in (0, SHORTLIST))
    ids = [rows[name] for name in ("user", "item", "feature_word")]
    twin.model.eval()
    seconds |= median_seconds(
        {
            "mindir": lambda: call(graph, ids),
            "mindir_shortlist": lambda: call(listed, ids),
            "twin_decode": lambda: twin.model.write(tensors, config.seq_max_len),
        }
    )
    return {
        "size": size,
        "model": config.model,
        "per_second": {name: round(config.batch_size / value) for name, value in seconds.items()},
        "training_speedup": round(seconds["twin_step"] / seconds["user_step"], 2),
        "user_over_plain": round(seconds["user_step"] / seconds["plain_step"], 2),
        "decoding_speedup": round(seconds["twin_decode"] / seconds["mindir"], 2),
        "with_shortlist": round(seconds["twin_decode"] / seconds["mindir_shortlist"], 2),
    }


if __name__ == "__main__":
    cores = len(os.sched_getaffinity(0))
    torch.set_num_threads(cores)
    for size in [word for word in sys.argv[1:] if word in SIZES] or ("ratebeer", "ta-hk"):
        for model in [word for word in sys.argv[1:] if word in MODELS] or MODELS:
            print(json.dumps(measure(size, start(make_config(model=model, threads=cores)))), flush=True)
