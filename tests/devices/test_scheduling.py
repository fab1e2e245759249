import sys
import threading
from importlib.util import module_from_spec
from itertools import chain, pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from mindspore import Tensor, jit

from fairtell.config import make_config
from fairtell.devices import scheduling
from fairtell.devices.runtime import start
from fairtell.devices.scheduling import free_cores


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


@pytest.fixture
def apart():
    """A copy of the module. The real one follows the load meanwhile, and would race with any patch."""
    copy = module_from_spec(scheduling.__spec__)
    scheduling.__spec__.loader.exec_module(copy)
    return copy


def test_the_threads_leave_a_core_for_as_long_as_another_process_takes_it(apart):
    # The time, our own seconds, and each core's idle ones. Core 0 is taken in the second and third second.
    clocks = [(0, 0, [1, 1]), (1, 2, [1, 1]), (2, 2.5, [1, 1.5]), (3, 3.5, [1, 1.5]), (4, 4.5, [2, 1.5])]
    clocks += [(5, 6.5, [2, 1.5]), (6, 6.5, [0, 0])]  # alone again, and then the clocks are hidden
    chosen = []
    apart._clocks, apart.confine = chain.from_iterable(pairwise(clocks)).__next__, chosen.append
    apart.os, apart.LOOK_SECONDS = SimpleNamespace(getpid=int, sched_getaffinity=lambda _: {0, 1}), (0, 0)
    apart._follow_load()
    assert chosen == [{1}, {1}, {0, 1}]


@pytest.mark.skipif(sys.platform != "linux", reason="affinity is set on Linux")
def test_mindspores_threads_are_found_and_no_other_is_confined(apart):
    start(make_config())
    jit(double)(Tensor(np.ones(2, np.float32))).asnumpy()  # the first graph starts them
    confined = {}
    apart.os = SimpleNamespace(sched_setaffinity=confined.__setitem__)
    apart.confine({7})
    assert set(map(tuple, confined.values())) == {(7,)}
    assert not confined.keys() & {thread.native_id for thread in threading.enumerate()}


def double(x):
    return x + x
