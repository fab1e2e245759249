"""CUDA 11 for MindSpore's GPU plugin, from the system or from the wheels of the `gpu` extra.

The scripts use this before anything is installed, so it needs only the standard library of Python 3.8.
"""

from __future__ import annotations

import ctypes
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

DRIVER = "libcuda.so.1"
# What the plugin links against, and the wheel that holds each.
LIBRARIES = {
    "libcudart.so.11.0": "nvidia-cuda-runtime-cu11",
    "libcublas.so.11": "nvidia-cublas-cu11",
    "libcudnn.so.8": "nvidia-cudnn-cu11",
    "libcufft.so.10": "nvidia-cufft-cu11",
    "libcurand.so.10": "nvidia-curand-cu11",
    "libcusparse.so.11": "nvidia-cusparse-cu11",
    "libcusolver.so.11": "nvidia-cusolver-cu11",
    "libnvrtc.so.11.2": "nvidia-cuda-nvrtc-cu11",
}
WHEELS_HOME = Path(__file__).parent
MAJOR_ATTRIBUTE, MINOR_ATTRIBUTE = 75, 76  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_*
# The plugin's machine code serves these major versions. The driver compiles its PTX for later ones.
OLDEST, NEWEST, NEWEST_IN_NCCL = 6, 8, 6


def loads(library: str | Path) -> bool:
    try:
        ctypes.CDLL(str(library))
    except OSError:
        return False
    return True


def has_driver() -> bool:
    return loads(DRIVER)


def in_wheels(library: str) -> Path | None:
    found = (path for folder in sys.path for path in Path(folder).glob(f"nvidia/*/lib/{library}"))
    return next(found, None)


def load_libraries() -> list[str]:
    """Returns the missing ones. The plugin finds a loaded library by name, with no LD_LIBRARY_PATH."""
    return [name for name in LIBRARIES if not loads(in_wheels(name) or name)]


def toolkit_release() -> str:
    """What $CUDA_HOME/bin/nvcc reports, such as "11.6". MindSpore chooses its plugin by that."""
    home = os.environ.get("CUDA_HOME")
    if not home:
        return ""
    try:
        report = subprocess.run([Path(home, "bin/nvcc"), "--version"], capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    release = re.search(rb"release (\d+\.\d+)", report.stdout)
    return release[1].decode() if release else ""


def system_serves() -> bool:
    release = toolkit_release()
    # The plugin for a toolkit before 11.6 links against another NVRTC.
    older = {"libnvrtc.so.11.2": "libnvrtc.so.11.1"} if release < "11.6" else {}
    return release.startswith("11.") and all(loads(older.get(name, name)) for name in LIBRARIES)


def wheels_are_needed() -> bool:
    return has_driver() and not system_serves()


def import_mindspore_for_gpu() -> None:
    """MindSpore looks for its plugins once, as it is imported."""
    os.environ.setdefault("CUDA_CACHE_MAXSIZE", str(2**32))  # room for all that the driver compiles
    if "mindspore" in sys.modules or not wheels_are_needed() or load_libraries():
        return
    own_home = os.environ.get("CUDA_HOME")
    os.environ["CUDA_HOME"] = str(WHEELS_HOME)
    try:
        import_module("mindspore")
    finally:
        del os.environ["CUDA_HOME"]
        if own_home is not None:
            os.environ["CUDA_HOME"] = own_home


class Capability(NamedTuple):
    """A card's compute capability, which decides whether the plugin holds code for it."""

    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"

    @property
    def obstacle(self) -> str:
        """Why the card cannot be used, if it cannot."""
        if self.major >= OLDEST:
            return ""
        return f"the card has compute capability {self}, and MindSpore needs {OLDEST}.0 or later"

    def warning(self, several: bool = False) -> str:
        """Of a long first compile, if one lies ahead. `several` cards also need NCCL."""
        if self.major <= (NEWEST_IN_NCCL if several else NEWEST):
            return ""
        lacking = "MindSpore" if self.major > NEWEST else "MindSpore's NCCL"
        return (
            f"{lacking} holds no machine code for this card (compute capability {self}), so the driver must "
            "compile it. The first run may be silent for many minutes; later runs reuse the result."
        )


def capability(device_id: int) -> Capability | None:
    """None where there is no driver, or no such card."""
    card, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    try:
        driver = ctypes.CDLL(DRIVER)
        failed = (
            driver.cuInit(0)
            or driver.cuDeviceGet(ctypes.byref(card), device_id)
            or driver.cuDeviceGetAttribute(ctypes.byref(major), MAJOR_ATTRIBUTE, card)
            or driver.cuDeviceGetAttribute(ctypes.byref(minor), MINOR_ATTRIBUTE, card)
        )
    except (OSError, AttributeError):
        return None
    return None if failed else Capability(major.value, minor.value)
