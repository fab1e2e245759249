"""Whether MindSpore's GPU plugin holds code for a card, going by its compute capability."""

import ctypes
from typing import NamedTuple

from fairtell.devices import cuda

MAJOR_ATTRIBUTE, MINOR_ATTRIBUTE = 75, 76  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_*
# The plugin's machine code serves these major versions. The driver compiles its PTX for later ones.
OLDEST, NEWEST, NEWEST_IN_NCCL = 6, 8, 6


class Capability(NamedTuple):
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
    if not cuda.has_driver():
        return None
    card, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    try:
        driver = ctypes.CDLL(cuda.DRIVER)
        failed = (
            driver.cuInit(0)
            or driver.cuDeviceGet(ctypes.byref(card), device_id)
            or driver.cuDeviceGetAttribute(ctypes.byref(major), MAJOR_ATTRIBUTE, card)
            or driver.cuDeviceGetAttribute(ctypes.byref(minor), MINOR_ATTRIBUTE, card)
        )
    except (OSError, AttributeError):
        return None
    return None if failed else Capability(major.value, minor.value)
