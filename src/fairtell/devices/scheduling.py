"""Keeping a fair share of the CPU beside busy processes.

MindSpore calls sched_yield after every kernel that it splits between threads, thousands of times in a
step. Beside a busy process, Linux makes each call forfeit the rest of a time slice of several milliseconds.
"""

import ctypes
import platform
import sys

SHORTEST_SLICE_NS = 100_000
SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}  # system call numbers; sched_getattr is the next


class _Attributes(ctypes.Structure):
    """struct sched_attr"""

    _fields_ = (
        ("size", ctypes.c_uint32),
        ("policy", ctypes.c_uint32),
        ("flags", ctypes.c_uint64),
        ("nice", ctypes.c_int32),
        ("priority", ctypes.c_uint32),
        ("runtime", ctypes.c_uint64),
        ("deadline", ctypes.c_uint64),
        ("period", ctypes.c_uint64),
    )


def shorten_time_slice() -> None:
    """For this thread and those that it starts. It needs no privilege, and Linux before 6.12 ignores it."""
    number = SCHED_SETATTR.get(platform.machine())
    if sys.platform != "linux" or number is None:
        return
    call, own = ctypes.CDLL(None).syscall, _Attributes()
    if call(number + 1, 0, ctypes.byref(own), ctypes.sizeof(own), 0) == 0 and not own.deadline:
        own.runtime = SHORTEST_SLICE_NS
        call(number, 0, ctypes.byref(own), 0)
