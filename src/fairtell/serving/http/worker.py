"""A model in a process of its own, and putting another in its place.

MindSpore refuses to start one graph while another thread runs a second. With a process for each model, a new
one warms up while the old one answers, a bundle that crashes takes nothing with it, and all memory returns.
"""

import atexit
import logging
import multiprocessing
import signal
import time
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from ctypes import c_bool
from multiprocessing.connection import Connection, wait
from pathlib import Path
from threading import Lock, Thread
from typing import Any

import psutil

from fairtell.config import Config
from fairtell.devices.runtime import start
from fairtell.errors import FairtellError
from fairtell.files import stamps_of

logger = logging.getLogger("fairtell")

BEAT_SECONDS = 0.25


class Worker:
    """A warm model. One thread at a time may use it, but any may close it."""

    def __init__(self, config: Config) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.beat, self.stall_seconds = context.RawValue(c_bool), config.stall_seconds
        self.process = context.Process(target=_work, args=(theirs, self.beat, config), daemon=True)
        self.process.start()
        self.pid, self.ended = self.process.pid, False  # a dying process is alive while its memory is freed
        theirs.close()
        atexit.register(self.close)  # it may still be loading, and ignores the signal that Python would send
        try:
            self.about: dict[str, Any] = self.call("about")
        except (EOFError, FairtellError) as error:
            self.close()
            cause = "the model's process ended while it loaded; check the free memory, or export again"
            raise FairtellError(str(error) or cause) from None
        Thread(target=self._end_if_stalled, name="stalls", daemon=True).start()

    @property
    def alive(self) -> bool:
        return not self.ended and self.process.is_alive()

    @property
    def frozen(self) -> bool:
        """As by SIGSTOP or a debugger. A process that hangs in any other way is found by its beat."""
        with suppress(psutil.Error):
            return psutil.Process(self.pid).status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
        return False

    def call(self, job: str, *arguments: Any) -> Any:
        """`job` names a method of `Service`. Raises `EOFError` if the process has ended."""
        try:
            self.pipe.send((job, arguments))
            reply = self.pipe.recv()
        except (EOFError, OSError):
            self.ended = True
            raise EOFError from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        atexit.unregister(self.close)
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


class LiveModel:
    """The model that is answering now. `paths` are the files that it is loaded from."""

    current: Worker

    def __init__(self, start_worker: Callable[[], Worker], paths: Sequence[Path] = ()) -> None:
        self.start_worker, self.paths, self.answering = start_worker, paths, Lock()
        self.asked = self.closed = False
        self.reloads = Counter(loaded=0, failed=0)
        self.problem = ""  # why the last load failed

    def call(self, job: str, argument: Any) -> Any:
        with self.answering:
            return self.current.call(job, argument)

    def load(self) -> Worker:
        """A pair is replaced one by one, so a load counts, good or bad, only if the files stood still."""
        while not self.closed:
            self.asked, self.tried = False, stamps_of(self.paths)
            try:
                new = self.start_worker()
            except FairtellError:
                if stamps_of(self.paths) == self.tried:
                    raise
            else:
                if stamps_of(self.paths) == self.tried:
                    return new
                new.close()
        raise FairtellError("the server is stopping")

    def watch(self, seconds: float) -> None:
        """Until it is closed. With `seconds` above 0, it also looks at the files that often."""
        looked = time.monotonic()
        while not self.closed:
            if due := 0 < seconds <= time.monotonic() - looked:
                looked = time.monotonic()
            self.look(at_files=due)
            time.sleep(BEAT_SECONDS)

    def look(self, at_files: bool = True) -> None:
        """Reloads if there is cause. The old model answers meanwhile, and stays if the new one fails."""
        old = self.current
        if old.alive and not self.asked and not (at_files and stamps_of(self.paths) != self.tried):
            return
        try:
            new = self.load()
        except (FairtellError, OSError) as error:
            self.problem = " ".join(str(error).split())
            self.reloads["failed"] += 1
            state = (
                f"Model {old.about['model_id']} goes on answering" if old.alive else "No model is answering"
            )
            if not self.closed:
                logger.warning(f"{state}, as the new one did not load: {self.problem}")
            return
        with self.answering:
            self.current, self.problem = new, ""
        old.close()
        self.reloads["loaded"] += 1
        logger.info(f"Model {new.about['model_id']} has replaced {old.about['model_id']}.")

    def close(self) -> None:
        self.closed = True
        self.current.close()


def _work(pipe: Connection, beat: c_bool, config: Config) -> None:
    # A terminal and systemd signal every process of a job. This one goes on until the server has finished.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    service = None
    with suppress(EOFError, OSError):  # the server has gone
        while True:
            beat.value = True
            if not pipe.poll(BEAT_SECONDS):
                continue
            job, arguments = pipe.recv()
            try:
                service = service or _load(config)
                reply = getattr(service, job)(*arguments)
            except FairtellError as refusal:
                reply = refusal
            except Exception as error:
                reply = RuntimeError(traceback.format_exc())
                if job == "about":  # a damaged bundle can fail anywhere
                    cause = f"{config.mindir or config.ckpt} does not run ({error!r:.200})"
                    reply = FairtellError(cause, "Export again")
            pipe.send(reply)


def _load(config: Config) -> Any:
    config = start(config, own_process=True)
    from fairtell.serving.http.service import Service
    from fairtell.serving.loading import load_answerer

    (answerer := load_answerer(config, for_clients=True)).warm_up()
    return Service(answerer)
