"""Run as a module with DEVICE ID STEPS RESULT: writes the losses, or why there are none."""

import json
import sys
from pathlib import Path

import numpy as np

from fairtell.config import Config, make_config
from fairtell.devices import cuda
from fairtell.devices.runtime import quieten, start
from fairtell.errors import FairtellError

SMALL_MODEL = {
    "sample_reviews": 200, "seq_max_len": 4, "emsize": 8, "id_emsize": 4, "rnn_dim": 8, "hidden_size": 8,
    "nlayers": 1, "batch_size": 16, "lr": 0.02,
}  # fmt: skip


def multiply() -> None:
    from mindspore import Tensor, jit, ops

    @jit
    def square(matrix: Tensor) -> Tensor:
        return ops.matmul(matrix, matrix)

    numbers = np.arange(16, dtype=np.float32).reshape(4, 4)
    if not np.allclose(square(Tensor(numbers)).asnumpy(), numbers @ numbers):
        raise FairtellError("it multiplies two matrices wrongly")


def train(config: Config, steps: int) -> list[float]:
    """USER's max and min steps. Weights and dropout masks come from NumPy, so all devices get the same."""
    from fairtell.data.catalog import build_catalog
    from fairtell.data.preparing import obtain
    from fairtell.debiasing.setup import set_up

    data = obtain(config)
    game, batches, _ = set_up(data, build_catalog(data, config), config)
    batch = batches.collate(batches.plan(1)[0], 1, 0)
    reports = [game.play(batch, config.lr, config.max_lr) for _ in range(steps)]
    return [float(report[name]) for report in reports for name in ("loss", "max_objective")]


def attempt(device: str, device_id: int, steps: int) -> list[float]:
    quieten()
    if device == "GPU":
        cuda.import_mindspore_for_gpu()
    import mindspore

    if device != "CPU":
        # Unlike `start`, this lets MindSpore's own reason through.
        context = getattr(mindspore.device_context, device.lower())
        if not context.is_available():
            raise FairtellError("its libraries are there, but MindSpore's plugin does not load")
        context.device_count()
    chosen = {"device_target": device, "device_id": device_id, "strict_device": True, "cache_path": "cache"}
    config = start(make_config(**SMALL_MODEL, **chosen), own_process=True)
    multiply()
    return train(config, steps) if steps else []


def gist(error: Exception) -> str:
    """MindSpore wraps its one useful sentence in rules and headings."""
    lines = (line.strip() for line in str(error).splitlines())
    return next((line for line in lines if line and not line.startswith("-")), type(error).__name__)[:300]


def main(device: str, device_id: str, steps: str, result: str) -> None:
    outcome: list[float] | str
    try:
        outcome = attempt(device, int(device_id), int(steps))
    except Exception as error:  # whatever it is, it is the finding
        outcome = gist(error).split(". Drop --strict_device")[0]
    Path(result).write_text(json.dumps(outcome), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
