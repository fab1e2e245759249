"""Trying a device, in a process of its own: MindSpore keeps one device for life, and a driver may crash."""

import json
import logging
import os
import platform
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fairtell.devices import cuda
from fairtell.devices.children import child
from fairtell.devices.cuda import cards
from fairtell.errors import FairtellError

ASCEND_DRIVER = "libascend_hal.so"
CANN_LIBRARIES = ("libascendcl.so", "libge_runner.so")
GPU_EXTRA = 'run pip install ".[gpu]" in the checkout (CUDA 11, about 3 GB; the GPU scripts do it themselves)'
logger = logging.getLogger("fairtell")

STEPS = 5
TOLERANCE = 0.01  # accelerators multiply with fewer bits; a wrong gradient moves the losses by more
TIMEOUT_SECONDS = 3600  # the driver may have to compile every kernel first


class Lack(NamedTuple):
    detail: str
    missing: list[str]
    cure: str


def lack_of(device: str) -> Lack | None:
    if not find_spec("mindspore"):
        return Lack("MindSpore is not installed", ["mindspore"], "run pip install . in the checkout")
    return {"CPU": lambda: None, "GPU": _gpu, "Ascend": _ascend}[device]()


def _gpu() -> Lack | None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return Lack("MindSpore has a GPU plugin only for Linux on x86-64", [], "use --device_target CPU")
    missing = [] if cuda.system_serves() else cuda.load_libraries()
    if not cuda.has_driver():
        cure = "on a machine with an NVIDIA card, install its driver" + f", then {GPU_EXTRA}" * bool(missing)
        return Lack("there is no NVIDIA driver", [cuda.DRIVER, *missing], cure)
    if missing:
        release = cuda.toolkit_release()
        found = f"CUDA_HOME holds CUDA {release}" if release else "CUDA_HOME names no toolkit"
        return Lack(f"MindSpore needs the CUDA 11 libraries and cuDNN 8; {found}", missing, GPU_EXTRA)
    return None


def _ascend() -> Lack | None:
    missing = [name for name in (ASCEND_DRIVER, *CANN_LIBRARIES) if not cuda.loads(name)]
    if not missing:
        return None
    toolkit = "install the CANN toolkit that matches MindSpore, and source its set_env.sh"
    if ASCEND_DRIVER in missing and not os.path.exists("/dev/davinci_manager"):
        cure = f"on a machine with an Ascend card, install its driver, then {toolkit}"
        return Lack("there is no Ascend driver", missing, cure)
    return Lack("the driver is installed, but some libraries are not on LD_LIBRARY_PATH", missing, toolkit)


@dataclass
class Finding:
    device: str
    state: str  # works, unavailable (something is not installed) or broken (it is, and goes wrong)
    detail: str
    missing: list[str] = field(default_factory=list)
    cure: str = ""
    compute_capability: str = ""
    warning: str = ""


def examine(device: str, device_id: int, train: bool) -> Finding:
    if lack := lack_of(device):
        return Finding(device, "unavailable", *lack)
    card = cards.capability(device_id) if device == "GPU" else None
    if card is None:
        return _tried(device, device_id, train)
    if card.obstacle:
        finding = Finding(
            device, "unavailable", card.obstacle, cure="use another card, or --device_target CPU"
        )
    else:
        if card.warning():
            logger.warning(card.warning())  # before the wait that it explains
        finding = _tried(device, device_id, train)
    return replace(finding, compute_capability=str(card), warning=card.warning())


def _tried(device: str, device_id: int, train: bool) -> Finding:
    try:
        if not train:
            trial(device, device_id, 0)
            return Finding(device, "works", "a compiled graph gives the right answer")
        logger.info(f"Training {STEPS} steps on {device}, and on CPU to compare ...")
        with ThreadPoolExecutor(2) as pool:
            losses, reference = pool.map(trial, (device, "CPU"), (device_id, 0), (STEPS, STEPS))
    except FairtellError as error:
        cure = "run this again with GLOG_v=2 to see MindSpore's own messages"
        return Finding(device, "broken", str(error), cure=cure)
    return compare(device, losses, reference)


def compare(device: str, losses: list[float], reference: list[float]) -> Finding:
    gap = float(np.max(np.abs(np.subtract(losses, reference)) / np.maximum(np.abs(reference), 1)))
    detail = f"the losses of {STEPS} training steps differ from the CPU's by at most {gap:.4%}"
    if gap <= TOLERANCE:
        return Finding(device, "works", detail)
    return Finding(device, "broken", detail, cure="train with --device_target CPU, and check the driver")


def trial(device: str, device_id: int, steps: int) -> list[float]:
    """The losses that `fairtell.cli.doctor.trial` reports."""
    verbose = os.environ.get("GLOG_v", "4") != "4"  # noqa: SIM112
    with tempfile.TemporaryDirectory() as folder:  # MindSpore leaves files where it fails
        result = Path(folder, "result.json")
        words = ("-m", "fairtell.cli.doctor.trial", device, device_id, steps, result)
        errors = None if verbose else subprocess.DEVNULL
        try:
            with child(*words, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors) as process:
                code = process.wait(TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise FairtellError(f"it gave no answer in {TIMEOUT_SECONDS // 60} minutes") from None
        if not result.exists():
            raise FairtellError(f"MindSpore crashed, with exit code {code}")
        outcome = json.loads(result.read_text(encoding="utf-8"))
    if isinstance(outcome, str):
        raise FairtellError(outcome)
    return outcome
