import ipaddress
import json
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from signal import SIGINT, SIGTERM
from tempfile import mkdtemp
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from mindspore import Tensor
from tiny import flags, open_to_others

from fairtell.cli import distribute, main
from fairtell.cli.dispatch import split_words
from fairtell.devices import cluster, runtime
from fairtell.devices.children import descendants
from fairtell.errors import FairtellError, Interrupted
from fairtell.storage import checkpoint


def listening(process):
    addresses = set()
    for child in descendants(process):
        with suppress(psutil.Error):
            addresses |= {c.laddr.ip for c in child.net_connections() if c.status == psutil.CONN_LISTEN}
    return addresses


TWO_HOSTS = "4 --local_worker_num 2 --master_addr 127.0.0.1"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--device_target GPU", "2 workers need GPU cards 0 to 1, and this machine has 1"),
        ("--fairness coffee --attribute group", "runs on one worker"),
        ("1", "2 or more workers"),
        ("2 --worker_num 4", "usage"),
        ("--node_rank -1", "--node_rank must be a whole number"),
        ("--master_port 80", "from 1024"),
        ("4 --local_worker_num 3", "must divide the 4 workers"),
        ("4 --local_worker_num 2 --node_rank 0", "need --master_addr"),
        (TWO_HOSTS, "need --node_rank"),
        (f"{TWO_HOSTS} --node_rank 2", "must be below 2"),
        (f"{TWO_HOSTS} --node_rank 1", "127.0.0.1 is this host, which has --node_rank 1"),
        ("--master_port {taken}", "cannot be used: .*in use$"),
    ],
)
def test_what_cannot_work_is_refused_before_a_worker_starts(monkeypatch, words, message):
    monkeypatch.setattr(distribute, "start", lambda config: config)
    monkeypatch.setattr(distribute, "card_count", lambda target: 1)
    monkeypatch.setattr(distribute, "_launch", None)
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.raises(FairtellError, match=message):
        distribute.run_distribute(*split_words(words.format(taken=server.getsockname()[1]).split()))


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (f"{TWO_HOSTS} --node_rank 0", "All hosts must use the same kind of device"),
        ("2 --strict_device true", "Drop --strict_device to run on CPU"),
    ],
)
def test_a_missing_device_gets_advice_that_can_be_followed(monkeypatch, capsys, words, advice):
    monkeypatch.setattr(runtime, "_use", lambda *_: "there is no card")
    monkeypatch.setattr(distribute, "_own_address", lambda hosts: hosts.master_addr)
    assert main(["distribute", *words.split(), "--device_target", "Ascend"]) == 1
    assert capsys.readouterr().err == f"fairtell: error: Ascend cannot be used: there is no card. {advice}\n"


@pytest.mark.parametrize(
    ("said", "signals", "kind", "message"),
    [
        ("Epoch 1/2\nTraceback\nRuntimeError", [], FairtellError, "a worker was lost"),
        ("Traceback\n    init_cluster()\nRuntimeError", [], FairtellError, "the 4 workers did not all join"),
        ("Epoch 1/2\nfairtell: error: the loss became NaN\n", [], FairtellError, "the loss became NaN"),
        (
            "fairtell: stopped and saved at step 3. Go on with x\n",
            [],
            Interrupted,
            "stopped and saved at step 3",
        ),
        ("", [SIGINT], Interrupted, "the workers were stopped"),
    ],
)
def test_a_failed_job_names_its_cause(said, signals, kind, message):
    error = distribute._failure(said, distribute.Hosts(4, 2), Path("logs"), signals)
    assert type(error) is kind and str(error).startswith(message)


@pytest.fixture
def on_three_workers(monkeypatch):
    """Threads stand in for them, with a sum in float32 for the AllReduce. Gives each one's outcome."""
    barrier, parts = threading.Barrier(3, timeout=60), {}

    def all_reduce(part):
        parts[threading.get_ident()] = part.asnumpy()
        barrier.wait()
        total = sum(parts.values())
        barrier.wait()
        return Tensor(total)

    def run(job):
        with ThreadPoolExecutor(3) as pool:
            return [pool.submit(job, cluster.Cluster(rank, 3)) for rank in range(3)]

    monkeypatch.setattr(cluster, "_summing", lambda: all_reduce)
    return run


def test_a_worker_on_another_disk_gets_the_leaders_files(on_three_workers, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_scratch", lambda: SimpleNamespace(name=mkdtemp(dir=tmp_path)))
    files = {"last.ckpt": np.random.default_rng(0).bytes(2 * cluster.PIECE_BYTES + 1), "data/a.csv": b"a\0"}
    (tmp_path / "0/data").mkdir(parents=True)
    for name, content in (files | {"notes.txt": b"not the run's"}).items():
        (tmp_path / "0" / name).write_bytes(content)
    names = ("last.ckpt", "best.ckpt", "data")
    own, *copies = on_three_workers(lambda one: one.leaders_folder(tmp_path / str(one.rank), names))
    assert own.result() == tmp_path / "0"
    for folder in (copy.result() for copy in copies):
        found = filter(Path.is_file, folder.rglob("*"))
        assert {path.relative_to(folder).as_posix(): path.read_bytes() for path in found} == files


def test_all_workers_name_the_setting_in_which_one_differs(on_three_workers):
    ends = on_three_workers(lambda one: one.check_alike({"--seed": 1, "--lr": 0.1 + (one.rank == 2)}))
    assert all(str(end.exception()).startswith("the hosts differ in --lr.") for end in ends)


def test_two_workers_on_loopback_match_one(nete_run, training_flags, tmp_path, monkeypatch, capsys):
    addresses, follow = set(), distribute._follow

    def watched(log, msrun, signals):
        for line in follow(log, msrun, signals):
            if line.startswith(("Compiling", "Epoch")):
                addresses.update(listening(msrun))
            yield line

    monkeypatch.setattr(distribute, "_follow", watched)
    monkeypatch.chdir(tmp_path)
    words = flags(output_path=tmp_path, logged_rows=0, threads=1)
    monkeypatch.setattr(distribute, "start", lambda config: config)  # this process keeps its threads
    deadline = threading.Timer(600, os.kill, (os.getpid(), SIGTERM))  # which `distribute` passes on
    deadline.start()
    try:
        code, screen = main(["distribute", "2", *words, *training_flags]), capsys.readouterr().err
    finally:
        deadline.cancel()
    assert code == 0, screen
    assert open_to_others(tmp_path / "workers") == []
    assert addresses
    assert all(ipaddress.ip_address(address).is_loopback for address in addresses), addresses
    assert screen.count("Epoch 2/2") == (tmp_path / "train.log").read_text().count("Epoch 2/2") == 1

    run_id = json.loads((nete_run / "run.json").read_text())["id"]
    one, two = (checkpoint.load(folder / "last.ckpt", run_id)[0] for folder in (nete_run, tmp_path))
    for name in one:
        np.testing.assert_allclose(two[name], one[name], rtol=1e-2, atol=2e-3, err_msg=name)
