"""Starting a child process. MindSpore keeps one device for life, and may crash or hang in a driver."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from fairtell.config.loading import HOME
from fairtell.devices import IS_CHILD

PACKAGE = Path(__file__).resolve().parents[1]


@contextmanager
def child(
    *words: object, variables: Mapping[str, str] | None = None, **options: Any
) -> Iterator["subprocess.Popen[str]"]:
    """Run this Python, with this fairtell, on `words`. The `options` are Popen's.

    If it still runs when the block ends, it is killed with all that it has started.
    """
    environment = {**os.environ, "PYTHONIOENCODING": "utf-8", IS_CHILD: "1", **(variables or {})}
    if PACKAGE != HOME:  # a checkout, which may be on this process's path alone
        paths = [str(PACKAGE.parent), environment.get("PYTHONPATH")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    line = [sys.executable, *map(str, words)]
    with subprocess.Popen(
        line, env=environment, stdin=subprocess.DEVNULL, encoding="utf-8", errors="replace", **options
    ) as process:
        try:
            yield process
        finally:
            started = descendants(process)
            process.kill()  # first, or it might start another, or end as if all were well
            for one in started:
                with suppress(psutil.Error):
                    one.kill()


def descendants(process: "subprocess.Popen[str]") -> list[psutil.Process]:
    with suppress(psutil.Error):
        if process.poll() is None:  # afterwards its number may be another's
            return psutil.Process(process.pid).children(recursive=True)
    return []
