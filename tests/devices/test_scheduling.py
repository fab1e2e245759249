import os
import sys
import threading

import numpy as np
import pytest
from mindspore import Tensor, jit

from fairtell.config import make_config
from fairtell.devices import scheduling
from fairtell.devices.runtime import start
from fairtell.devices.scheduling import confine, free_cores


def test_only_a_process_of_fairtells_own_follows_the_load(monkeypatch):
    followed = []
    monkeypatch.setattr(scheduling, "keep_to_free_cores", lambda: followed.append(True))
    start(make_config())
    assert not followed
    start(make_config(), own_process=True)
    assert followed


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
def test_mindspores_threads_are_found_and_no_other_is_confined(monkeypatch):
    start(make_config())
    jit(double)(Tensor(np.ones(2, np.float32))).asnumpy()  # the first graph starts them
    calls = []  # with their callers, as the thread that follows the load makes some too
    monkeypatch.setattr(os, "sched_setaffinity", lambda *given: calls.append((threading.get_ident(), *given)))
    confine({7})
    confined = {task: cores for caller, task, cores in calls if caller == threading.get_ident()}
    assert set(map(tuple, confined.values())) == {(7,)}
    assert not confined.keys() & {thread.native_id for thread in threading.enumerate()}


def double(x):
    return x + x
