"""Where the time of a step goes: python benchmarks/kernels.py [SIZE] [MODEL] [decode]

Prints one JSON line: the kernels of a training step, or of decoding a batch, by MindSpore's profiler.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "src"))

import pandas as pd
from made_up_data import SIZES, made_up

from fairtell.config import Config, make_config
from fairtell.data.catalog import build_catalog
from fairtell.devices.runtime import start

REPEATS, WARM_UPS = 5, 30
PRODUCTS = ["MatMul", "BatchMatMul"]


def action_of(size: str, config: Config, decode: bool) -> Callable[[], object]:
    from fairtell.debiasing.setup import set_up
    from fairtell.models.decoding import Generator
    from fairtell.models.inference import call, graph_inputs

    data = made_up(SIZES[size])
    catalog = build_catalog(data, config)
    game, batches, _ = set_up(data, catalog, config)
    batch = batches.collate(batches.plan(1)[0], 1, 0)
    if decode:
        generator = Generator(game.model, config, catalog)
        return lambda: call(generator, graph_inputs(batch, config))
    return lambda: game.play(batch, 1e-4, 1e-4)


def milliseconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    for _ in range(REPEATS):
        action()
    return 1000 * (time.perf_counter() - began) / REPEATS


def profile(action: Callable[[], object]) -> dict[str, object]:
    from mindspore import profiler

    for _ in range(WARM_UPS):  # the first compiles, and the others tune how kernels are split
        action()
    whole = milliseconds(action)
    with tempfile.TemporaryDirectory() as folder:
        handler = profiler.tensorboard_trace_handler(folder, analyse_flag=False)
        with profiler.profile(activities=[profiler.ProfilerActivity.CPU], on_trace_ready=handler):
            milliseconds(action)
        table = pd.read_csv(next(Path(folder).rglob("cpu_op_type_info*.csv")), index_col="op_type")
    spent = table["total_compute_time"].sort_values(ascending=False) / REPEATS
    return {
        "ms": round(whole),
        "kernels": int(table["type_occurrences"].sum()) // REPEATS,
        "ms_in_kernels": round(spent.sum()),
        "matrix_products_share": round(spent.filter(PRODUCTS).sum() / whole, 2),
        "ms_by_kernel": spent.head(14).round(1).to_dict(),
    }


if __name__ == "__main__":
    size = next((word for word in sys.argv[1:] if word in SIZES), "ratebeer")
    config = start(make_config(model="peter" if "peter" in sys.argv else "nete"))
    print(
        json.dumps(
            {"size": size, "model": config.model} | profile(action_of(size, config, "decode" in sys.argv))
        )
    )
