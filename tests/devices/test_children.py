import subprocess
from contextlib import suppress

import psutil
from tiny import wait_for

import fairtell
from fairtell.devices.children import child

PARENT = """
import os, subprocess, fairtell.devices
assert fairtell.devices.IS_CHILD in os.environ
sleeper = subprocess.Popen(["sleep", "300"], start_new_session=True, stdout=subprocess.DEVNULL)
print(sleeper.pid, fairtell.__file__, flush=True)
sleeper.wait()
"""


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_child_has_this_fairtell_and_leaves_nothing_running(monkeypatch, tmp_path):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    with child("-c", PARENT, stdout=subprocess.PIPE, cwd=tmp_path) as process:
        number, path = process.stdout.readline().strip().split(maxsplit=1)
        sleeper = psutil.Process(int(number))
    assert path == fairtell.__file__ and process.returncode
    wait_for(lambda: has_ended(sleeper))
