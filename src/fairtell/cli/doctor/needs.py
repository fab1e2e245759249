"""What a device needs that can be looked for without starting MindSpore."""

import os
import platform
from importlib.util import find_spec
from typing import NamedTuple

from fairtell.devices import cuda

ASCEND_DRIVER = "libascend_hal.so"
CANN_LIBRARIES = ("libascendcl.so", "libge_runner.so")
GPU_EXTRA = 'run pip install ".[gpu]" in the checkout (CUDA 11, about 3 GB; the GPU scripts do it themselves)'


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
