import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fairtell.devices.scheduling import shorten_time_slice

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
