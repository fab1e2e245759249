import os
import signal
import subprocess
import sys
from stat import S_IMODE
from unittest.mock import Mock

import pytest
from tiny import FIXTURES, command, open_to_others
from training.commands import QUICK, run

from fairtell.cli import main
from fairtell.data.sample import raw_reviews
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


@pytest.mark.parametrize("mode", [0o400, 0o600, 0o640, 0o644])
def test_a_new_file_is_private_and_a_replaced_one_keeps_its_mode(tmp_path, mode):
    write_text(path := tmp_path / "new" / "a", "a")
    assert (S_IMODE(path.stat().st_mode), S_IMODE(path.parent.stat().st_mode)) == (0o600, 0o700)
    path.chmod(mode)
    write_text(path, "b")
    assert (S_IMODE(path.stat().st_mode), path.read_text()) == (mode, "b")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file away")
@pytest.mark.parametrize(("allowed", "expected"), [(True, (10001, 10002, 0o640)), (False, (0, 0, 0o600))])
def test_a_groups_right_to_read_stays_with_that_group(tmp_path, monkeypatch, allowed, expected):
    (path := tmp_path / "a").touch()
    path.chmod(0o640)
    os.chown(path, 10001, 10002)
    if not allowed:
        monkeypatch.setattr(os, "chown", Mock(side_effect=PermissionError))
    write_text(path, "b")
    assert (path.stat().st_uid, path.stat().st_gid, S_IMODE(path.stat().st_mode)) == expected


def test_a_pipe_is_not_replaced_by_a_file(tmp_path, capsys):
    os.mkfifo(pipe := tmp_path / "items.csv")
    bundle = FIXTURES / "bundle_v3/model.mindir"
    assert main(["describe", str(bundle), "--output_path", str(pipe), "--overwrite"]) == 1
    assert "device or pipe" in capsys.readouterr().err and pipe.is_fifo()


def test_prepared_data_and_the_cache_are_private(eager, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("FAIRTELL_CACHE")
    (cache := tmp_path / ".cache" / "fairtell").mkdir(parents=True)
    cache.chmod(0o755)
    raw_reviews(200)[["user", "item", "rating"]].to_csv(reviews := tmp_path / "reviews.csv", index=False)
    words = ["prepare", str(reviews), "--output_path", str(folder := tmp_path / "prepared"), "--overwrite"]
    run(*words)
    run("train", reviews, "--output_path", tmp_path / "run", *QUICK)
    assert open_to_others(folder) == open_to_others(cache) == []
    (folder / "train.csv").chmod(0o640)
    assert main(words) == 0 and open_to_others(folder) == ["train.csv"]
