"""Running a fairtell command as a process of its own, so that its crash or its memory ends with it."""

import logging
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from fairtell.devices.children import child
from fairtell.errors import FairtellError, Interrupted

logger = logging.getLogger("fairtell")


def call(command: str, flags: Mapping[str, Any]) -> None:
    """Pass its output on. If it fails, raise its last line."""
    words = [
        f"--{key}={','.join(map(str, value)) if isinstance(value, list) else value}"
        for key, value in flags.items()
    ]
    last, output = "", dict[str, Any](stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    with (
        # Ctrl-C must reach it once only, through us: on a second signal a training stops unsaved.
        child("-m", "fairtell", command, *words, **output, start_new_session=True) as process,
        _forwarding_signals(process) as received,
    ):
        for line in filter(str.strip, process.stdout or ()):
            logger.info(f"    {line.rstrip()}")
            last = last if last.startswith("fairtell: ") else line.strip()
        code = process.wait()
    if received:
        raise Interrupted("stopped. The same command goes on from here", received[0])
    if code < 0:
        raise FairtellError(f"{command} was killed by signal {-code}; it may have run out of memory")
    if code:
        raise FairtellError(f"{command} failed: {last.removeprefix('fairtell: ').removeprefix('error: ')}")


@contextmanager
def _forwarding_signals(process: "subprocess.Popen[str]") -> Iterator[list[int]]:
    received: list[int] = []

    def forward(number: int, _frame: object) -> None:
        received.append(number)
        process.terminate()

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    previous = {
        number: signal.signal(number, forward)
        for number in numbers
        # nohup ignores SIGHUP, and means it.
        if threading.current_thread() is threading.main_thread()
        and signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)
