"""Memory and time of an epoch at the paper's Yelp size: python benchmarks/epoch_scale.py [STEPS] [MODEL]

With STEPS, only that many of the epoch's steps are taken. Prints the time for each fifth of them.
"""

import json
import resource
import sys
import time
from itertools import islice
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "src"))

import numpy as np
from made_up_data import SIZES, made_up

from fairtell.config import make_config
from fairtell.data.catalog import build_catalog
from fairtell.devices.runtime import start


def measure(steps: int | None, model: str) -> dict[str, object]:
    config = start(make_config(model=model))
    from fairtell.debiasing.setup import set_up

    data, began = made_up(SIZES["yelp"]), time.perf_counter()
    game, batches, _ = set_up(data, build_catalog(data, config), config)
    set_up_seconds, clock, peak = time.perf_counter() - began, [], []
    for batch in islice(batches.epoch(1), steps):
        game.play(batch, config.lr, config.max_lr)
        clock.append(time.perf_counter())
        peak.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)
    return {
        "steps": f"{len(clock)} of {batches.steps}",
        "set_up_seconds": round(set_up_seconds),
        "seconds_per_step": [round(float(part.mean()), 3) for part in np.array_split(np.diff(clock), 5)],
        "peak_gb": [round(float(part[-1]), 2) for part in np.array_split(np.array(peak), 5)],
    }


if __name__ == "__main__":
    counts = [int(word) for word in sys.argv[1:] if word.isdecimal()]
    print(json.dumps(measure(counts[0] if counts else None, "peter" if "peter" in sys.argv else "nete")))
