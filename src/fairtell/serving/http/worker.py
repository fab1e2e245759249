"""A model in a process of its own, and putting another in its place.

MindSpore refuses to start one graph while another thread runs a second. With a process for each model, a new
one warms up while the old one answers, a bundle that crashes takes nothing with it, and all memory returns.
"""

import logging
import multiprocessing
import signal
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from ctypes import c_bool
from multiprocessing.connection import Connection, wait
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import Any

import psutil

from fairtell.config import Config
from fairtell.devices.runtime import start
from fairtell.errors import FairtellError
from fairtell.files import Stamps, stamps_of
from fairtell.serving.schema import About

logger = logging.getLogger("fairtell")

LOOK_SECONDS = 2.0  # at the most, between looks at whether the model's process has ended
BEAT_SECONDS = 0.25


class Worker:
    """One thread at a time may use it, but any may close it."""

    about: About
    stamps: Stamps  # of the files that it loaded; none for a run folder
    ended = False  # a dying process still counts as alive while its memory is freed

    def __init__(self, config: Config) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.beat, self.stall_seconds = context.RawValue(c_bool), config.stall_seconds
        self.process = context.Process(target=_work, args=(theirs, self.beat, config), daemon=True)
        self.process.start()
        self.pid = self.process.pid
        theirs.close()

    @property
    def alive(self) -> bool:
        return not self.ended and self.process.is_alive()

    @property
    def frozen(self) -> bool:
        """As by SIGSTOP or a debugger. A process that hangs in any other way is found by its beat."""
        with suppress(psutil.Error):
            return psutil.Process(self.pid).status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
        return False

    def wait_until_warm(self) -> None:
        try:
            self.about, self.stamps = self._reply()
        except (EOFError, OSError):
            cure = "check the free memory, or export again"
            raise FairtellError(f"the model's process ended while it loaded; {cure}") from None
        Thread(target=self._end_if_stalled, name="stalls", daemon=True).start()

    def call(self, job: str, argument: Any) -> Any:
        """`job` names a method of `Service`. Raises `EOFError` if the process has ended."""
        try:
            self.pipe.send((job, argument))
            return self._reply()
        except (EOFError, OSError):
            self.ended = True
            raise EOFError from None

    def close(self) -> None:
        self.process.kill()  # it holds nothing to save
        self.process.join()

    def _end_if_stalled(self) -> None:
        """It counts its own waits and reads no clock, so that pausing the whole server is no stall."""
        silent = 0.0
        while not wait([self.process.sentinel], BEAT_SECONDS):
            silent = 0.0 if self.beat.value else silent + BEAT_SECONDS
            self.beat.value = False
            if silent > max(self.stall_seconds, 4 * BEAT_SECONDS):
                logger.warning(f"The model was silent for {silent:.0f} s (--stall_seconds), so it is ended.")
                self.ended = True
                return self.process.kill()

    def _reply(self) -> Any:
        reply = self.pipe.recv()
        if isinstance(reply, Exception):
            raise reply
        return reply


class LiveModel:
    """The model that is answering now."""

    current: Worker

    def __init__(self, start_worker: Callable[[], Worker]) -> None:
        self.start_worker = start_worker
        self.workers: list[Worker] = []  # the current one, and any that is loading
        self.answering, self.starting = Lock(), Lock()
        self.wake: SimpleQueue[None] = SimpleQueue()  # unlike an Event, safe in a signal handler
        self.closed = False
        self.seen: Stamps = {}  # the files at the last look
        self.tried: Stamps = {}  # and at the last load, good or bad
        self.reloads = Counter(loaded=0, failed=0)
        self.problem = ""  # why the last load failed

    def call(self, job: str, argument: Any) -> Any:
        with self.answering:
            return self.current.call(job, argument)

    def load(self) -> None:
        """The model before it answers until this one is warm, and stays if this one fails."""
        with self.starting:
            if self.closed:
                raise FairtellError("the server is stopping")
            self.workers.append(new := self.start_worker())
        spare = [new]
        try:
            new.wait_until_warm()
            with self.answering:
                self.current, spare = new, self.workers[:-1]
            self.seen = self.tried = new.stamps
        finally:
            for worker in spare:
                worker.close()
                self.workers.remove(worker)

    def ask_to_reload(self) -> None:
        self.wake.put(None)

    def watch(self, seconds: float) -> None:
        """From now on, reload when asked, and with `seconds` above 0 also when the files change."""
        Thread(target=self._watch, args=(seconds,), name="reloading", daemon=True).start()

    def look(self, asked: bool = False, at_files: bool = True) -> None:
        """Changed files must stand still from one look to the next, as a pair is replaced one by one."""
        before, self.seen = self.seen, stamps_of(self.seen)
        replaced = at_files and self.seen == before != self.tried
        if asked or replaced or not self.current.alive:
            self._reload()

    def close(self) -> None:
        with self.starting:
            self.closed = True
        self.wake.put(None)
        for worker in list(self.workers):
            worker.close()

    def _watch(self, seconds: float) -> None:
        looked = time.monotonic()
        while not self.closed:
            try:
                self.wake.get(timeout=min(seconds or LOOK_SECONDS, LOOK_SECONDS))
            except Empty:
                if due := 0 < seconds <= time.monotonic() - looked:
                    looked = time.monotonic()
                self.look(at_files=due)
            else:
                while not self.wake.empty():  # one load serves all who have asked so far
                    self.wake.get()
                self.look(asked=True)

    def _reload(self) -> None:
        old = self.current.about.health["model_id"]
        self.tried = self.seen
        try:
            self.load()
        except (FairtellError, OSError) as error:
            if self.closed:
                return
            if stamps_of(self.seen) != self.tried:  # still being replaced
                self.ask_to_reload()
                return
            self.problem = " ".join(str(error).split())
            state = f"Model {old} goes on answering" if self.current.alive else "No model is answering"
            logger.warning(f"{state}, as the new one did not load: {self.problem}")
            self.reloads["failed"] += 1
        else:
            self.problem = ""
            logger.info(f"Model {self.current.about.health['model_id']} has replaced {old}.")
            self.reloads["loaded"] += 1


def _work(pipe: Connection, beat: c_bool, config: Config) -> None:
    # A terminal and systemd signal every process of a job. This one goes on until the server has finished.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    with suppress(EOFError, OSError):  # the server has gone
        try:
            service, stamps = _load(start(config, own_process=True))
            pipe.send((service.about(), stamps))
        except Exception as error:  # a damaged bundle can fail anywhere
            cause = f"{config.mindir or config.ckpt} does not run ({error!r:.200}). Export again"
            pipe.send(FairtellError(str(error) if isinstance(error, FairtellError) else cause))
            return
        while True:
            beat.value = True
            if not pipe.poll(BEAT_SECONDS):
                continue
            job, argument = pipe.recv()
            try:
                reply = getattr(service, job)(argument)
            except FairtellError as refusal:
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
        answerer = load_answerer(config, for_clients=True)
        if stamps == stamps_of(paths):  # or else the graph may not be the one whose checksum was compared
            answerer.warm_up()
            return Service(answerer), stamps
