"""fairtell against its PyTorch twin: python benchmarks/speed.py [SIZE ...] [MODEL ...] [compile]

Needs the `benchmark` extra and an idle machine. Prints one JSON line for each size and model. `compile` adds
the twins under torch.compile, which needs a C++ compiler and some minutes.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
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

ROUNDS = 15
WARM_UPS = 30  # MindSpore tries ways of splitting each kernel between threads in up to 30 calls
MODELS = ("nete", "peter")


def median_seconds(actions: dict[str, Callable[[], object]]) -> dict[str, float]:
    """The actions take turns, so that a noisy moment hits them alike."""
    for action in actions.values():
        for _ in range(WARM_UPS):
            action()
    times: dict[str, list[float]] = {name: [] for name in actions}
    for _ in range(ROUNDS):
        for name, action in actions.items():
            time.sleep(0.1)  # lets the other framework's threads stop spinning
            began = time.perf_counter()
            action()
            times[name].append(time.perf_counter() - began)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def exported(model: object, config: Config, catalog: Catalog) -> Callable[..., object]:
    import mindspore

    from fairtell.models.decoding import Generator
    from fairtell.serving.bundle import load_graph

    ids = [mindspore.Tensor(shape=[None], dtype=mindspore.int32) for _ in range(3)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.mindir"
        mindspore.export(Generator(model, config, catalog), *ids, file_name=str(path), file_format="MINDIR")
        return load_graph(path)


def measure(size: str, config: Config, compiled: bool) -> dict[str, object]:
    from fairtell.debiasing.setup import set_up
    from fairtell.models.inference import call

    data = made_up(SIZES[size])
    catalog = build_catalog(data, config)
    game, batches, _ = set_up(data, catalog, config)
    shapes = {"twin": replace(config, output_words=0), "small_twin": config}
    twins = {name: TwinGame(shape, catalog) for name, shape in shapes.items()}
    ours = sum(p.size for p in game.model.trainable_params())
    theirs = sum(p.numel() for p in twins["twin"].model.parameters() if p.requires_grad)
    if ours != theirs:
        raise SystemExit(f"the twin has {theirs} weights and fairtell {ours}: bring twin.py up to date")

    numbers = batches.plan(1)[0]
    rows = select(batches.examples, numbers)
    tensors = {
        name: torch.tensor(x.astype(np.int64) if x.dtype.kind == "i" else x) for name, x in rows.items()
    }
    trained = twins | {
        f"compiled_{name}": TwinGame(shapes[name], catalog, True) for name in twins if compiled
    }
    training = median_seconds(
        {"fairtell": lambda: game.play(batches.collate(numbers, 1, 0), 1e-4, 1e-4)}
        | {name: partial(twin.play, tensors) for name, twin in trained.items()}
    )
    graph, ids = (
        exported(game.model, config, catalog),
        [rows[name] for name in ("user", "item", "feature_word")],
    )
    decoding = median_seconds(
        {"fairtell": lambda: call(graph, ids)}
        | {
            name: partial(twin.model.eval().write, tensors, config.seq_max_len)
            for name, twin in twins.items()
        }
    )

    def figures(seconds: dict[str, float]) -> dict[str, float]:
        ours = seconds.pop("fairtell")
        ratios = {f"against_{name}": round(theirs / ours, 2) for name, theirs in seconds.items()}
        return {"per_second": round(config.batch_size / ours)} | ratios

    return {"size": size, "model": config.model, "training": figures(training), "decoding": figures(decoding)}


if __name__ == "__main__":
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    for size in [word for word in sys.argv[1:] if word in SIZES] or ("ratebeer", "ta-hk"):
        for model in [word for word in sys.argv[1:] if word in MODELS] or MODELS:
            config = start(make_config(model=model))
            print(json.dumps(measure(size, config, "compile" in sys.argv)), flush=True)
