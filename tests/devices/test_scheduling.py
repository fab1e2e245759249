import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fairtell.devices.scheduling import confine, free_cores, shorten_time_slice

REPORT = Path("/proc/thread-self/sched")


def in_a_new_thread(job):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(job).result()


def test_new_threads_get_the_short_slice_and_keep_their_niceness():
    if not REPORT.exists() or tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 12):
        pytest.skip("time slices can be chosen from Linux 6.12")

    def job():
        nice = os.nice(1)
        shorten_time_slice()
        return nice, *in_a_new_thread(lambda: (os.nice(0), REPORT.read_text()))

    before, after, report = in_a_new_thread(job)
    assert after == before
    assert re.search(r"se\.slice\s*:\s*(\d+)", report)[1] == "100000"


@pytest.mark.parametrize(
    ("busy", "own", "held", "expected"),
    [
        ([1, 1], 2.0, {0, 1}, {0, 1}),  # alone
        ([1, 1], 1.7, {0, 1}, {0, 1}),  # beside a light process
        ([1, 1], 1.0, {1}, {1}),  # the others have gone to core 0
        ([1, 1], 0.4, {1}, {1}),  # crowded, and nowhere better
        ([0, 1], 1.0, {1}, {0, 1}),  # the others have ended
        ([0.1, 1], 0.4, {1}, {0}),  # another job chose the same core
        ([1, 0, 1, 0], 0.0, {0, 1, 2, 3}, {1, 3}),
    ],
)
def test_the_threads_take_the_cores_that_others_leave(busy, own, held, expected):
    assert free_cores(dict(enumerate(busy)), own, held) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="affinity is set on Linux")
def test_only_mindspores_threads_are_confined():
    allowed = os.sched_getaffinity(0)

    def job():
        Path("/proc/thread-self/comm").write_text("KernelThread_9")
        confine({min(allowed)})
        seen = os.sched_getaffinity(0), os.sched_getaffinity(os.getpid())
        confine(allowed)
        return seen

    # A job started earlier in this process may be following the load, and would undo the choice.
    assert ({min(allowed)}, allowed) in [in_a_new_thread(job) for _ in range(3)]
