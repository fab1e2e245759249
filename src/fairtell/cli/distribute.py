"""The `distribute` command: `train` on several workers of this machine, through msrun, on loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

import fairtell
from fairtell.cli.commands import configure
from fairtell.config import Config
from fairtell.config.values import check_workers
from fairtell.devices.runtime import card_count, start
from fairtell.errors import FairtellError, Interrupted
from fairtell.files import make_folder

LOOPBACK = "127.0.0.1"
DEFAULT_WORKERS = 2
MSRUN = "import sys; from mindspore.parallel.cluster.run import main; sys.exit(main())"
POLL_SECONDS = 0.2


def run_distribute(flags: dict[str, str], bare: list[str]) -> None:
    workers = int(bare.pop(0)) if bare and bare[0].isdecimal() else DEFAULT_WORKERS
    if workers < 2 or len(bare) > 1:
        raise FairtellError(
            "usage: fairtell distribute [WORKERS] [DATASET_PATH] [--key value ...], with 2 or more workers"
        )
    flags = flags | {"dataset_path": bare[0]} if bare else flags
    config = start(configure("train", flags))
    logs = _check(config, workers) / "workers"
    # A worker that fell back to the CPU alone would leave the others waiting.
    flags = flags | {"device_target": config.device_target, "strict_device": "true"}
    train = [f"--{key}={value}" for key, value in flags.items()]
    _launch(["python", "-m", "fairtell", "train", *train], workers, logs)


def _check(config: Config, workers: int) -> Path:
    """Meet bad input once, here, and prepare the data once. Returns the run folder."""
    from fairtell.data.preparing import obtain
    from fairtell.storage.run_folder import check_free, output_folder

    check_workers(config, workers)
    target, last = config.device_target, config.device_id + workers - 1
    if target != "CPU" and last >= card_count(target):
        raise FairtellError(
            f"{workers} workers need {target} cards {config.device_id} to {last}, and this machine has "
            f"{card_count(target)}. Give fewer workers, or use `fairtell train`"
        )
    folder = output_folder(config)
    if not config.resume:
        check_free(folder, config)
    if config.dataset_path:
        obtain(config)
    return folder


def _launch(command: list[str], workers: int, logs: Path) -> None:
    from fairtell.storage.interrupts import deferred_signals

    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    options = {
        "worker_num": workers,
        "local_worker_num": workers,
        "master_addr": LOOPBACK,
        "master_port": port,
    }
    # msrun would follow the logs with `tail`; no worker has the rank named here.
    options |= {"join": True, "log_dir": logs, "tail_worker_log": workers}
    package_home = str(Path(fairtell.__file__).parent.parent)
    environment = os.environ | {
        "MS_WORKER_IP": LOOPBACK,
        "PATH": os.pathsep.join(
            [str(Path(sys.executable).parent), os.environ.get("PATH", "")]
        ),  # msrun runs `python`
        "PYTHONPATH": os.pathsep.join(filter(None, [package_home, os.environ.get("PYTHONPATH")])),
    }
    make_folder(logs.parent)
    make_folder(logs)
    line = [sys.executable, "-c", MSRUN, *(f"--{key}={value}" for key, value in options.items()), *command]
    with (
        (logs / "msrun.log").open("w") as own_log,
        (logs / "worker_0.log").open("w+", errors="replace") as writers_log,
        deferred_signals() as signals,
    ):
        msrun = subprocess.Popen(
            line, env=environment, stdout=own_log, stderr=own_log, start_new_session=True
        )
        told: set[int] = set()
        while True:
            ended = msrun.poll() is not None
            sys.stderr.writelines(text for text in writers_log if not text.startswith("[INFO] "))
            if ended:
                break
            if signals:
                _signal_workers(msrun.pid, signals[0], told)
            time.sleep(POLL_SECONDS)
    if signals:
        raise Interrupted("the workers were stopped", signals[0])
    if msrun.returncode:
        raise FairtellError(f"a worker failed; the logs are in {logs}")


def _signal_workers(msrun: int, number: int, told: set[int]) -> None:
    """msrun puts each worker in a session of its own, out of Ctrl-C's reach."""
    with suppress(psutil.Error):
        for child in psutil.Process(msrun).children():
            if child.pid not in told and child.environ().get("MS_ROLE") == "MS_WORKER":
                told.add(child.pid)
                child.send_signal(number)
