"""The `doctor` command: which devices work, what is missing, and what to install.

A device is tried in a process of its own, as MindSpore keeps one device for life, and a driver may crash.
That process runs this module, with the arguments DEVICE ID STEPS.
"""

import json
import logging
import os
import platform
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from fairtell import __version__
from fairtell.config import Config, make_config
from fairtell.devices import cuda
from fairtell.devices.children import child
from fairtell.devices.runtime import quieten, start
from fairtell.errors import FairtellError

logger = logging.getLogger("fairtell")

DEVICES = ("CPU", "GPU", "Ascend")
ASCEND_DRIVER = "libascend_hal.so"
ASCEND_LIBRARIES = (ASCEND_DRIVER, "libascendcl.so", "libge_runner.so")
GPU_EXTRA = 'run pip install ".[gpu]" in the checkout (CUDA 11, about 3 GB; the GPU scripts do it themselves)'
STEPS = 5
TOLERANCE = 0.01  # accelerators multiply with fewer bits; a wrong gradient moves the losses by more
TIMEOUT_SECONDS = 3600  # the driver may have to compile every kernel first
RESULT = "result.json"  # a trial's losses, or why there are none
SMALL_MODEL = {
    "sample_reviews": 200, "seq_max_len": 2, "emsize": 8, "id_emsize": 4, "rnn_dim": 8, "hidden_size": 8,
    "nlayers": 1, "batch_size": 16, "lr": 0.02,
}  # fmt: skip


@dataclass
class Finding:
    device: str
    state: str  # works, unavailable (something is not installed) or broken (it is, and goes wrong)
    detail: str
    missing: list[str] = field(default_factory=list)
    cure: str = ""
    compute_capability: str = ""
    warning: str = ""

    def __str__(self) -> str:
        card = self.compute_capability and f"compute capability {self.compute_capability}"
        more = {"card:": card, "missing:": ", ".join(self.missing), "to do:": self.cure}
        lines = [f"{'':8}{label:9}{text}" for label, text in more.items() if text]
        return "\n".join([f"{self.device:<7} {self.state}: {self.detail}", *lines])


def run_doctor(config: Config) -> None:
    """Fails if the device that was asked for cannot be used, or if one that starts goes wrong."""
    asked = "device_target" in config.given
    mindspore = next((found.version for found in metadata.distributions(name="mindspore")), "not installed")
    versions = {"fairtell": __version__, "mindspore": mindspore, "python": platform.python_version()}
    if not config.json:
        print(", ".join(f"{name} {version}" for name, version in versions.items()), flush=True)
    findings = []
    for device in [config.device_target] if asked else DEVICES:
        findings.append(examine(device, config.device_id, train=asked or device != "CPU"))
        if not config.json:
            print(findings[-1], flush=True)
    if config.json:
        print(json.dumps({**versions, "devices": {f.device: asdict(f) for f in findings}}, indent=2))
    for finding in findings:
        if finding.state == "broken" or (asked and finding.state != "works"):
            raise FairtellError(f"{finding.device} cannot be used: {finding.detail}")


def examine(device: str, device_id: int, train: bool) -> Finding:
    if lack := lack_of(device):
        return lack
    card = cuda.capability(device_id) if device == "GPU" else None
    if card is None:
        return _tried(device, device_id, train)
    if card.obstacle:
        cure = "use another card, or --device_target CPU"
        return Finding(device, "unavailable", card.obstacle, cure=cure, compute_capability=str(card))
    if card.warning():
        logger.warning(card.warning())  # before the wait that it explains
    return replace(_tried(device, device_id, train), compute_capability=str(card), warning=card.warning())


def lack_of(device: str) -> Finding | None:
    lack = partial(Finding, device, "unavailable")
    if not find_spec("mindspore"):
        return lack("MindSpore is not installed", ["mindspore"], "run pip install . in the checkout")
    if device == "GPU":
        if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
            return lack("MindSpore has a GPU plugin only for Linux on x86-64", [], "use --device_target CPU")
        missing = [] if cuda.system_serves() else cuda.load_libraries()
        if not cuda.has_driver():
            cure = "on a machine with an NVIDIA card, install its driver"
            cure += f", then {GPU_EXTRA}" if missing else ""
            return lack("there is no NVIDIA driver", [cuda.DRIVER, *missing], cure)
        if missing:
            release = cuda.toolkit_release()
            found = f"CUDA_HOME holds CUDA {release}" if release else "CUDA_HOME names no toolkit"
            return lack(f"MindSpore needs the CUDA 11 libraries and cuDNN 8; {found}", missing, GPU_EXTRA)
    if device == "Ascend" and (missing := [name for name in ASCEND_LIBRARIES if not cuda.loads(name)]):
        cure = "install the CANN toolkit that matches MindSpore, and source its set_env.sh"
        if ASCEND_DRIVER in missing and not os.path.exists("/dev/davinci_manager"):
            cure = f"on a machine with an Ascend card, install its driver, then {cure}"
            return lack("there is no Ascend driver", missing, cure)
        return lack("the driver is installed, but some libraries are not on LD_LIBRARY_PATH", missing, cure)
    return None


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
    """The losses of `attempt`, in a process of its own."""
    errors = subprocess.DEVNULL if os.environ.get("GLOG_v", "4") == "4" else None  # noqa: SIM112
    words = ("-m", __name__, device, device_id, steps)
    with tempfile.TemporaryDirectory() as folder:  # MindSpore leaves files where it fails
        try:
            with child(*words, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors) as process:
                code = process.wait(TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise FairtellError(f"it gave no answer in {TIMEOUT_SECONDS // 60} minutes") from None
        if not (result := Path(folder, RESULT)).exists():
            raise FairtellError(f"MindSpore crashed, with exit code {code}")
        outcome = json.loads(result.read_text(encoding="utf-8"))
    if isinstance(outcome, str):
        raise FairtellError(outcome)
    return outcome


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


def _report(device: str, device_id: str, steps: str) -> None:
    outcome: list[float] | str
    try:
        outcome = attempt(device, int(device_id), int(steps))
    except FairtellError as error:
        outcome = error.cause
    except Exception as error:  # it is the finding. MindSpore wraps its one useful sentence in rules
        lines = (line.strip() for line in str(error).splitlines())
        outcome = next((line[:300] for line in lines if line and line[0] != "-"), type(error).__name__)
    Path(RESULT).write_text(json.dumps(outcome), encoding="utf-8")


if __name__ == "__main__":
    _report(*sys.argv[1:])
