"""Checkpoints that load whole or not at all.

They are ordinary MindSpore files with one extra string: a format version, the run's id, a checksum
and any state. MindSpore alone would load a cut or damaged file in part, with a warning at most.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import mindspore
import numpy as np
from mindspore import Parameter, Tensor

from fairtell.debiasing.game import Game
from fairtell.errors import FairtellError
from fairtell.files import atomic, check_version

FORMAT_VERSION = 1
HEADER = "fairtell"

Arrays = dict[str, np.ndarray]


def snapshot(parameters: Mapping[str, Parameter]) -> Arrays:
    return {name: np.array(parameter.asnumpy()) for name, parameter in parameters.items()}


def restore(parameters: Mapping[str, Parameter], arrays: Arrays, path: Path) -> None:
    """Set every parameter, or none. `arrays` may hold more."""
    for name, parameter in parameters.items():
        if name not in arrays:
            raise FairtellError(f"{path} does not fit this model: it lacks {name}")
        if arrays[name].shape != parameter.shape and not arrays[name].size == parameter.size == 1:
            shapes = f"{arrays[name].shape}, not {parameter.shape}"
            raise FairtellError(f"{path} does not fit this model: {name} has shape {shapes}")
    for name, parameter in parameters.items():
        parameter.set_data(Tensor(arrays[name].reshape(parameter.shape), parameter.dtype))


def start_from(game: Game, arrays: Arrays, path: Path) -> None:
    """Restore the model, and those of its opponents that were saved with it."""
    opponents = {name: weights for name, weights in game.opponents().items() if name in arrays}
    restore(game.model.named_weights() | opponents, arrays, path)


def save(path: Path, arrays: Arrays, run_id: str, state: Any = None) -> None:
    if not path.parent.is_dir():
        raise folder_is_gone(path.parent)
    header = {"format_version": FORMAT_VERSION, "run": run_id, "state": state}
    header["sha256"] = _checksum(arrays, header)
    entries = [{"name": name, "data": Tensor(array)} for name, array in arrays.items()]
    with atomic(path) as scratch:
        try:
            mindspore.save_checkpoint(entries, str(scratch), append_dict={HEADER: json.dumps(header)})
        except RuntimeError as error:
            raise OSError(str(error).strip().splitlines()[0]) from error


def folder_is_gone(folder: Path) -> FairtellError:
    return FairtellError(f"{folder} was deleted or moved while it was being written. Train again")


def load(path: Path, run_id: str) -> tuple[Arrays, Any]:
    """The arrays and the state that were saved."""
    if not path.is_file():
        raise FairtellError(f"{path} does not exist. If training was cut short, go on with --resume true")
    if path.suffix != ".ckpt":
        raise FairtellError(
            f"{path} cannot be read as a checkpoint: MindSpore needs its name to end in .ckpt"
        )
    damaged = FairtellError(
        f"{path} is cut short or damaged. Restore it from a copy, or use the run's other .ckpt"
    )
    try:
        stored = mindspore.load_checkpoint(str(path))
        header = json.loads(stored.pop(HEADER))
        arrays = {name: value.asnumpy() for name, value in stored.items()}
    except Exception as error:  # whatever the protobuf reader makes of the bytes
        raise damaged from error
    check_version(header, path, FORMAT_VERSION)
    if header.pop("sha256", None) != _checksum(arrays, header):
        raise damaged
    if header["run"] != run_id:
        raise FairtellError(
            f"{path} belongs to another run. Keep a checkpoint in the folder that it was written to"
        )
    return arrays, header["state"]


def _checksum(arrays: Arrays, header: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(name.encode())
        digest.update(np.ascontiguousarray(arrays[name]).data)
    return digest.hexdigest()
