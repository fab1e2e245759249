"""The model that is answering now, and putting another in its place."""

import logging
from collections import Counter
from collections.abc import Callable
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import Any

from fairtell.errors import FairtellError
from fairtell.serving.http.worker import Stamps, Worker, stamps_of

logger = logging.getLogger("fairtell")

IDLE_SECONDS = 2.0  # between looks at the model's process, when the files are not watched


class LiveModel:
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
        while not self.closed:
            try:
                self.wake.get(timeout=seconds or IDLE_SECONDS)
            except Empty:
                self.look(at_files=seconds > 0)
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
