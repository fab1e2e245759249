import ipaddress
import json
import subprocess
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
from tiny import command

from fairtell.cli import distribute
from fairtell.errors import FairtellError
from fairtell.storage import checkpoint


def listening(process):
    addresses = set()
    with suppress(psutil.Error):
        for child in psutil.Process(process.pid).children(recursive=True):
            addresses |= {c.laddr.ip for c in child.net_connections() if c.status == psutil.CONN_LISTEN}
    return addresses


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"device_target": "GPU"}, "2 workers need GPU cards 0 to 1, and this machine has 1"),
        ({"fairness": "coffee", "attribute": "group"}, "runs on one worker"),
    ],
)
def test_what_cannot_work_is_refused_before_a_worker_starts(monkeypatch, flags, message):
    monkeypatch.setattr(distribute, "start", lambda config: config)
    monkeypatch.setattr(distribute, "card_count", lambda target: 1)
    monkeypatch.setattr(distribute, "_launch", None)
    with pytest.raises(FairtellError, match=message):
        distribute.run_distribute(flags, [])


def test_two_workers_on_loopback_match_one(nete_run, training_flags, tmp_path):
    words = ["--output_path", tmp_path, "--logged_rows", 0, *training_flags]
    line, environment = command("distribute", 2, *words)
    addresses, deadline = set(), time.monotonic() + 400
    with subprocess.Popen(line, env=environment, stderr=subprocess.PIPE, text=True, cwd=tmp_path) as process:
        while process.poll() is None and time.monotonic() < deadline:
            addresses |= listening(process)
            time.sleep(1)
        process.terminate()
        screen = process.stderr.read()
    assert process.returncode == 0, screen
    assert addresses
    assert all(ipaddress.ip_address(address).is_loopback for address in addresses), addresses
    assert screen.count("Epoch 2/2") == (tmp_path / "train.log").read_text().count("Epoch 2/2") == 1

    run_id = json.loads((nete_run / "run.json").read_text())["id"]
    one, two = (checkpoint.load(folder / "last.ckpt", run_id)[0] for folder in (nete_run, tmp_path))
    for name in one:
        np.testing.assert_allclose(two[name], one[name], rtol=1e-2, atol=2e-3, err_msg=name)
