"""Other names for our keys: the released code's flags and the model zoo's."""

from pathlib import Path
from typing import Any

from fairtell.config.values import to_bool
from fairtell.errors import FairtellError

RENAMED = {
    "ckpt_file": "ckpt",
    "checkpoint_path": "ckpt",
    "model_path": "ckpt",
    "gpu_id": "device_id",
}
ALIASES = (*RENAMED, "checkpoint", "dataset", "cuda", "device")
RELEASE_ALIASES = frozenset({"gpu_id", "checkpoint", "dataset", "cuda", "device"})


def translate(name: str, value: Any, checkpoint: str) -> dict[str, Any]:
    """The settings that `--name value` stands for."""
    if name == "checkpoint":  # the release's run folder: written by train, read by the rest
        return {checkpoint: value}
    if name == "dataset":  # the release looks for NAME under dataset/
        named = Path("dataset") / str(value)
        return {"dataset_path": value if Path(str(value)).exists() and not named.exists() else str(named)}
    if name == "cuda":
        return {"device_target": "GPU" if to_bool(name, value) else "CPU"}
    if name == "device":
        return _device(str(value))
    return {RENAMED.get(name, name): value}


def _device(value: str) -> dict[str, Any]:
    kind, _, card = value.lower().partition(":")
    if kind not in ("cpu", "cuda", "gpu", "ascend"):
        raise FairtellError(f"--device must be cpu, cuda, cuda:N, gpu or ascend, not {value!r}")
    return {"device_target": "GPU" if kind == "cuda" else kind, **({"device_id": card} if card else {})}
