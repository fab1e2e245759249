"""Keeping a fair share of the CPU beside busy processes.

MindSpore's threads wait for each other by calling sched_yield, thousands of times in a step. Each call may
hand the core to a busy process for milliseconds, while the other threads wait in turn. So they are gathered
on as many cores as are free, where they yield to each other. Their number stays, and with it every result.
"""

import os
import random
import sys
import time
from collections.abc import Mapping, Set
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Thread

import psutil

POOL_THREADS = (b"ActorThread", b"KernelThread")
LOOK_SECONDS = (0.2, 0.3)  # uneven, so that two jobs on one core do not both leave it at once


@cache
def keep_to_free_cores() -> None:
    """From now on, MindSpore's threads follow the load. It is for a process that is fairtell's own."""
    if sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1:
        Thread(target=_follow_load, name="fairtell-cores", daemon=True).start()


def free_cores(busy: Mapping[int, float], own: float, held: Set[int]) -> set[int]:
    """As many cores as others leave, and at least one. `own` of the cores' `busy` shares was on `held`."""
    others = {core: share - own / len(held) * (core in held) for core, share in busy.items()}
    count = max(1, round(len(others) - sum(others.values())))
    return set(sorted(others, key=others.__getitem__)[:count])


def confine(cores: Set[int]) -> None:
    """Only MindSpore's own threads, so that a caller's threads and child processes keep every core."""
    for task in Path("/proc/self/task").iterdir():
        with suppress(OSError):  # a thread may end meanwhile
            if (task / "comm").read_bytes().startswith(POOL_THREADS):
                os.sched_setaffinity(int(task.name), cores)


def _clocks() -> tuple[float, float, list[float]]:
    # Time that a hypervisor takes is not a process that one could step aside from.
    idle = [core.idle + core.iowait + core.steal for core in psutil.cpu_times(percpu=True)]
    return time.monotonic(), time.process_time(), idle


def _follow_load() -> None:
    held, jitter = os.sched_getaffinity(os.getpid()), random.Random()
    with suppress(OSError, IndexError):  # a sandbox may hide the cores' clocks
        while True:
            began, own_before, idle_before = _clocks()
            time.sleep(jitter.uniform(*LOOK_SECONDS))
            ended, own, idle = _clocks()
            seconds, allowed = ended - began, os.sched_getaffinity(os.getpid())
            busy = {core: 1 - (idle[core] - idle_before[core]) / seconds for core in allowed}
            if not any(idle):  # or show them all at zero
                return
            chosen = free_cores(busy, (own - own_before) / seconds, held)
            if chosen != allowed or held != allowed:
                confine(chosen)
            held = chosen
