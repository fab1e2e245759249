"""How much busy processes slow training down: python benchmarks/busy.py [PROCESSES] [MODEL] [--threads N]

Times the same epoch, on data of RateBeer's size, alone and beside the busy processes, in turn.
Run it on an idle machine. With two of them on two cores, a fair share of the time is a ratio of 2.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "src"))

from made_up_data import SIZES, made_up

from fairtell.config import make_config
from fairtell.data.catalog import build_catalog
from fairtell.devices.runtime import start

ROUNDS = 3
# It spins for as long as its input is silent, from one byte to the next, and ends with this process.
SPIN = """
import os, select
while os.read(0, 1):
    while not select.select([0], [], [], 0)[0]:
        sum(range(100_000))
    os.read(0, 1)
"""


@contextmanager
def busy(others: list[subprocess.Popen]) -> Iterator[None]:
    for other in others:
        other.stdin.write(b"+")
    yield
    for other in others:
        other.stdin.write(b"-")


def measure(processes: int, model: str, threads: int) -> dict[str, object]:
    line = [sys.executable, "-c", SPIN]
    others = [subprocess.Popen(line, stdin=subprocess.PIPE, bufsize=0) for _ in range(processes)]
    config = start(make_config(model=model, threads=threads), own_process=True)
    from fairtell.debiasing.setup import set_up

    data = made_up(SIZES["ratebeer"])
    game, batches, _ = set_up(data, build_catalog(data, config), config)
    chosen = list(batches.epoch(1))

    def seconds_per_step(beside: int) -> float:
        with busy(others[:beside]):
            began = time.perf_counter()
            for batch in chosen:
                game.play(batch, config.lr, config.max_lr)
            return round((time.perf_counter() - began) / len(chosen), 4)

    seconds_per_step(0)  # compiles
    alone, beside = zip(
        *((seconds_per_step(0), seconds_per_step(processes)) for _ in range(ROUNDS)), strict=True
    )
    return {"alone": alone, "beside": beside, "ratio": round(sum(beside) / sum(alone), 2)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("processes", nargs="?", type=int, default=2)
    parser.add_argument("model", nargs="?", default="nete")
    parser.add_argument("--threads", type=int, default=0)
    print(json.dumps(measure(**vars(parser.parse_args()))))
