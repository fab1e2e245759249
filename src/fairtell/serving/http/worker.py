"""A model in a process of its own.

MindSpore refuses to start one graph while another thread runs a second. With a process for each model, a new
one warms up while the old one answers, a bundle that crashes takes nothing with it, and all memory returns.
"""

import multiprocessing
import signal
import traceback
from collections.abc import Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from fairtell.config import Config
from fairtell.devices.runtime import start
from fairtell.errors import FairtellError
from fairtell.serving.http.refusals import UNAVAILABLE, Refused

Stamps = dict[Path, tuple[int, ...] | None]


class About(NamedTuple):
    health: dict[str, Any]
    examples: dict[str, tuple[Any, Any]]  # for each route, a request and the model's reply
    longest_id: int


def stamps_of(paths: Iterable[Path]) -> Stamps:
    """They change when a file is written or replaced, or a link to it is moved."""
    stamps: Stamps = dict.fromkeys(paths)
    for path in stamps:
        with suppress(OSError):
            found = path.stat()
            stamps[path] = found.st_ino, found.st_size, found.st_mtime_ns
    return stamps


class Worker:
    """One thread at a time may use it, but any may close it."""

    about: About
    stamps: Stamps  # of the files that it loaded; none for a run folder

    def __init__(self, config: Config) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_work, args=(theirs, config), daemon=True)
        self.process.start()
        theirs.close()

    @property
    def pid(self) -> int | None:
        return self.process.pid

    @property
    def alive(self) -> bool:
        return self.process.is_alive()

    def wait_until_warm(self) -> None:
        try:
            self.about, self.stamps = self._reply()
        except (EOFError, OSError):
            raise FairtellError(
                "the model's process ended while it loaded; check the free memory, or export again"
            ) from None

    def call(self, job: str, argument: Any) -> Any:
        """`job` names a method of `Service`."""
        try:
            self.pipe.send((job, argument))
            return self._reply()
        except (EOFError, OSError):
            raise Refused(UNAVAILABLE, "model", "has stopped, and is being loaded again") from None

    def close(self) -> None:
        self.process.kill()  # it holds nothing to save
        self.process.join()

    def _reply(self) -> Any:
        reply = self.pipe.recv()
        if isinstance(reply, Exception):
            raise reply
        return reply


def _work(pipe: Connection, config: Config) -> None:
    # A terminal and systemd signal every process of a job. This one goes on until the server has finished.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    with suppress(EOFError, OSError):  # the server has gone
        try:
            service, stamps = _load(start(config))
            pipe.send((service.about(), stamps))
        except Exception as error:  # a damaged bundle can fail anywhere
            cause = f"{config.mindir or config.ckpt} does not run ({error!r:.200}). Export again"
            pipe.send(FairtellError(str(error) if isinstance(error, FairtellError) else cause))
            return
        while True:
            job, argument = pipe.recv()
            try:
                reply = getattr(service, job)(argument)
            except Refused as refusal:
                reply = refusal
            except Exception:
                reply = RuntimeError(traceback.format_exc())
            pipe.send(reply)


def _load(config: Config) -> tuple[Any, Stamps]:
    from fairtell.serving.bundle import bundle_paths
    from fairtell.serving.http.service import Service
    from fairtell.serving.loading import load_answerer

    name = Path(config.mindir or config.ckpt)
    paths = () if name.is_dir() or name.suffix == ".ckpt" else bundle_paths(name)
    while True:
        stamps = stamps_of(paths)
        answerer = load_answerer(config)
        if stamps == stamps_of(paths):  # or else the graph may not be the one whose checksum was compared
            answerer.warm_up()
            return Service(answerer), stamps
