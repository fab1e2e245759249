"""The `distribute` command: `train` on several workers, of one host or of several, through msrun."""

import logging
import os
import re
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from pathlib import Path
from signal import SIGTERM
from subprocess import Popen

import psutil

from fairtell.cli.commands import configure, with_argument
from fairtell.config import Config
from fairtell.config.schema import check_workers
from fairtell.devices.children import child, descendants
from fairtell.devices.runtime import UnusableDevice, card_count, start
from fairtell.errors import FairtellError, Interrupted
from fairtell.files import make_folder, write_text

logger = logging.getLogger("fairtell")

LOOPBACK = "127.0.0.1"
MSRUN = "import sys; from mindspore.parallel.cluster.run import main; sys.exit(main())"
POLL_SECONDS = 0.2
PATIENCE_SECONDS = 120  # with a silent worker. After MindSpore's 30, a slower host may still be compiling


@dataclass(frozen=True)
class Hosts:
    """The flags of msrun that `distribute` takes. Unless they name other hosts, all stays on loopback."""

    worker_num: int
    local_worker_num: int
    node_rank: int = 0
    master_addr: str = LOOPBACK
    master_port: int = 8118
    cluster_time_out: int = 600

    @property
    def several(self) -> bool:
        return self.local_worker_num < self.worker_num

    @property
    def ranks(self) -> range:
        """Of this host's workers."""
        return range(self.node_rank * self.local_worker_num, (self.node_rank + 1) * self.local_worker_num)


def run_distribute(flags: dict[str, str], bare: list[str]) -> None:
    if bare and bare[0].isdecimal() and "worker_num" not in flags:
        flags["worker_num"] = bare.pop(0)
    if bare and bare[0].isdecimal():
        raise FairtellError("usage: fairtell distribute [WORKERS] [DATASET_PATH] [--key value ...]")
    hosts = _hosts({field.name: flags.pop(field.name) for field in fields(Hosts) if field.name in flags})
    address = _own_address(hosts)
    flags = with_argument("train", flags, bare)
    config = configure("train", flags)
    try:
        config = start(replace(config, strict_device=config.strict_device or hosts.several))
    except UnusableDevice as error:
        advice = "All hosts must use the same kind of device" if hosts.several else error.advice
        raise FairtellError(error.cause, advice) from None
    folder = _check(config, hosts)
    # A worker that fell back to the CPU alone would leave the others waiting.
    flags = flags | {"device_target": config.device_target, "strict_device": "true"}
    _launch([f"--{key}={value}" for key, value in flags.items()], hosts, address, folder)


def _hosts(flags: dict[str, str]) -> Hosts:
    for key, value in flags.items():
        if key != "master_addr" and not value.isdecimal():
            raise FairtellError(f"--{key} must be a whole number, 0 or more, not {value!r}")
    numbers = {key: int(value) for key, value in flags.items() if key != "master_addr"}
    workers = numbers.setdefault("worker_num", 2)
    local = numbers.setdefault("local_worker_num", workers)
    if workers < 2:
        raise FairtellError("distribute needs 2 or more workers. For one, use `fairtell train`")
    if not local or workers % local:
        raise FairtellError(f"--local_worker_num {local} must divide the {workers} workers of all hosts")
    for key in ("master_addr", "node_rank"):
        if local < workers and key not in flags:
            raise FairtellError(f"{workers} workers with {local} on each host need --{key}")
    if local == workers and "master_port" not in flags:
        with socket.create_server((LOOPBACK, 0)) as probe:
            numbers["master_port"] = probe.getsockname()[1]
    hosts = Hosts(master_addr=flags.get("master_addr", LOOPBACK), **numbers)
    if hosts.ranks.stop > workers:
        raise FairtellError(
            f"--node_rank must be below {workers // local}, as each host has {local} of the {workers} "
            "workers. --local_worker_num sets that"
        )
    if not 1024 <= hosts.master_port <= 65535:
        raise FairtellError(f"--master_port must be from 1024 to 65535, not {hosts.master_port}")
    return hosts


def _own_address(hosts: Hosts) -> str:
    """The one that leads to the first host. Left alone, a worker may listen on any other."""
    master = (hosts.master_addr, hosts.master_port)
    try:
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.connect(master)  # sends nothing
            own, is_first = probe.getsockname()[0], probe.getsockname()[0] == probe.getpeername()[0]
        if is_first != (hosts.node_rank == 0):
            raise FairtellError(
                f"--master_addr must be the address of the host with --node_rank 0. {hosts.master_addr} is "
                f"{'' if is_first else 'not '}this host, which has --node_rank {hosts.node_rank}"
            )
        if is_first:
            socket.create_server(master).close()
    except (OSError, UnicodeError) as error:
        where = f"--master_addr {hosts.master_addr} with --master_port {hosts.master_port}"
        raise FairtellError(f"{where} cannot be used: {str(error).split(' (while')[0]}") from None
    return str(own)


def _check(config: Config, hosts: Hosts) -> Path:
    """Meet bad input once, here, and prepare the data once. Returns the run folder."""
    from fairtell.data.preparing import obtain
    from fairtell.storage.run_folder import check_free, output_folder

    check_workers(config, hosts.worker_num)
    target, last = config.device_target, config.device_id + hosts.local_worker_num - 1
    if target != "CPU" and last >= card_count(target):
        raise FairtellError(
            f"{hosts.local_worker_num} workers need {target} cards {config.device_id} to {last}, and this "
            f"machine has {card_count(target)}. Give fewer workers, or use `fairtell train`"
        )
    folder = output_folder(config)
    if not config.resume and hosts.node_rank == 0:
        check_free(folder, config)
    if config.dataset_path:
        obtain(config)
    return folder


def _launch(flags: list[str], hosts: Hosts, address: str, run: Path) -> None:
    from fairtell.storage.interrupts import deferred_signals

    folder = run / "workers"
    # msrun would follow the logs with `tail`; no worker has the rank named here.
    options = asdict(hosts) | {"join": True, "log_dir": folder, "tail_worker_log": hosts.worker_num}
    words = [*(f"--{key}={value}" for key, value in options.items()), "python", "-m", "fairtell", "train"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])  # for `python`
    variables = {"MS_WORKER_IP": address, "PATH": path}
    if hosts.several:
        variables["MS_NODE_TIMEOUT"] = os.environ.get("MS_NODE_TIMEOUT", str(PATIENCE_SECONDS))
        logger.info(f"Waiting for all {hosts.worker_num} workers to join at {hosts.master_addr}")
    make_folder(run)
    logs = [folder / f"worker_{rank}.log" for rank in hosts.ranks]
    own_log = folder / f"msrun_{hosts.node_rank}.log"
    for log in (*logs, own_log):
        write_text(log, "")
    with (
        tempfile.TemporaryDirectory() as scratch,  # a killed worker cannot delete its copy of the run
        own_log.open("w") as output,
        deferred_signals() as signals,
        child(
            *("-c", MSRUN, *words, *flags),
            variables=variables | {"TMPDIR": scratch},
            stdout=output,
            stderr=output,
            umask=0o077,  # the workers' logs hold sentences
            start_new_session=True,
        ) as msrun,
    ):
        as_the_run = partial(re.compile(rf"{re.escape(scratch)}/\w+").sub, lambda _: str(run))
        is_progress = True
        for line in _follow(logs[0], msrun, signals):
            is_progress = is_progress and not line.startswith(("Traceback", "Fatal Python", "fairtell: "))
            if is_progress and not line.startswith("[INFO] "):
                sys.stderr.write(as_the_run(line))
    if msrun.returncode:
        said = "".join(log.read_text("utf-8", "replace") for log in logs)
        raise _failure(as_the_run(said), hosts, folder, signals)


def _follow(log: Path, msrun: "Popen[str]", signals: list[int]) -> Iterator[str]:
    """The log's lines until the job ends. Each worker has a session of its own, out of Ctrl-C's reach."""
    told: set[psutil.Process] = set()
    with log.open(encoding="utf-8", errors="replace") as lines:
        while True:
            workers = _workers(msrun) if signals else set()
            # A scheduler whose workers have gone would wait for them.
            ended = msrun.poll() is not None or (told and not workers)
            yield from lines
            if ended:
                return
            for worker in workers - told:
                with suppress(psutil.Error):
                    worker.terminate()
            told |= workers
            time.sleep(POLL_SECONDS)


def _workers(msrun: "Popen[str]") -> set[psutil.Process]:
    living = set()
    for one in descendants(msrun):
        with suppress(psutil.Error):
            if one.ppid() == msrun.pid and one.environ().get("MS_ROLE") == "MS_WORKER":
                living.add(one)
    return living


def _failure(said: str, hosts: Hosts, logs: Path, signals: list[int]) -> FairtellError:
    """One line, from what this host's workers have said."""
    way_on = f"Go on with the same command and --resume true{', on every host' * hosts.several}"
    if found := re.search(r"^fairtell: error: (.*)", said, re.M):
        return FairtellError(found[1])
    if (found := re.search(r"^fairtell: (stopped .*?)\. Go on", said, re.M)) or signals:
        how = found[1] if found else "the workers were stopped"
        return Interrupted(f"{how}. {way_on}", (signals or [SIGTERM])[0])
    if "init_cluster()" in said:  # in the traceback
        return FairtellError(
            f"the {hosts.worker_num} workers did not all join at {hosts.master_addr}:{hosts.master_port} "
            f"within --cluster_time_out {hosts.cluster_time_out} seconds. Start every host, each with its "
            f"own --node_rank. The logs are in {logs}"
        )
    return FairtellError(
        f"a worker was lost: it crashed, was killed or stopped answering. {way_on}. The logs are in {logs}"
    )
