import os
import signal
import subprocess
import sys

from tiny import command

from fairtell.files import atomic, write_text

KILLED = """
import os, pathlib, sys
from fairtell.files import atomic
with atomic(pathlib.Path(sys.argv[1])):
    os.kill(os.getpid(), 9)
"""


def test_the_next_write_removes_what_a_killed_one_left_and_spares_a_live_one(tmp_path):
    killed = subprocess.run([sys.executable, "-c", KILLED, tmp_path / "a"], env=command()[1])
    assert killed.returncode == -signal.SIGKILL
    assert len(list(tmp_path.glob(".partial-*"))) == 1
    with atomic(tmp_path / "b") as scratch:
        scratch.write_text("b")
        write_text(tmp_path / "c", "c")
    assert sorted(os.listdir(tmp_path)) == ["b", "c"]
