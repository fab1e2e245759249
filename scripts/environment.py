"""Run Python with the project's requirements: `environment.py [--extra NAME] ARGUMENTS...`.

That is this Python if it has them, and otherwise the one in `.venv`, which is built or completed first
with the versions in constraints.txt.
Like `fairtell.cli.handover`, this needs only the standard library of Python 3.8.
"""

# ruff: noqa: E402
from __future__ import annotations

import fcntl
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SOURCE = str(Path(__file__).resolve().parents[1] / "src")
sys.path.insert(0, SOURCE)

from fairtell import FairtellError
from fairtell.cli.handover import PYTHONS, ROOT, UNFINISHED, VENV, VENV_PYTHON, VERSIONS, requirements, unmet
from fairtell.devices import cuda

LOCK = VENV / "fairtell-lock"
LOG = VENV / "fairtell-install.log"
PINS = ROOT / "constraints.txt"
QUIETLY = ("--disable-pip-version-check", "--no-input")
PIP = (VENV_PYTHON, "-m", "pip", "install", *QUIETLY, "--no-compile", "-c", PINS)
# pip would compile on one core, and the packages' own tests too. What is left out is compiled on import.
COMPILE = (VENV_PYTHON, "-m", "compileall", "-qq", "-j", "0", "-x", "/site-packages/.*/tests/", SOURCE)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def succeeds(*command: str | Path) -> bool:
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0
    except OSError:
        return False


def is_supported(python: str | Path) -> bool:
    return succeeds(python, "-c", f"import sys; sys.exit('%d.%d' % sys.version_info[:2] not in {PYTHONS})")


def venv_is_ready(extra: str) -> bool:
    return not UNFINISHED.exists() and succeeds(VENV_PYTHON, __file__, "--extra", extra, "--check")


@contextmanager
def beside(*command: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    """Run it into the log while the block runs, and wait for it. An exception stops it."""
    with LOG.open("a") as log:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    with process:
        try:
            yield process
            process.wait()
        finally:
            process.kill()


def run_logged(*command: str | Path) -> bool:
    with beside(*command) as process:
        return process.wait() == 0


def logged_cause() -> str:
    lines = [line.strip() for line in LOG.read_text(errors="replace").splitlines() if line.strip()]
    return next((line for line in lines if line.startswith("ERROR")), lines[-1] if lines else "no output")


def empty_venv() -> None:
    """`venv --clear` would also delete the lock and the mark of an unfinished build."""
    for path in set(VENV.iterdir()) - {LOCK, LOG, UNFINISHED}:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def create_venv() -> None:
    names = ["python3", "python", *(f"python{version}" for version in PYTHONS)]
    found = dict.fromkeys(filter(None, [sys.executable, *map(shutil.which, names)]))
    pythons = [python for python in found if is_supported(python)]
    if not pythons:
        raise FairtellError(f"MindSpore needs {VERSIONS}, and none is on the PATH; install or activate one")
    UNFINISHED.touch()
    for python in pythons:
        empty_venv()
        if run_logged(python, "-m", "venv", VENV):
            return
    raise FairtellError(f"cannot create {VENV}; on Debian or Ubuntu, install python3-venv. Details: {LOG}")


def packages() -> set[Path]:
    return set(VENV.glob("lib/*/site-packages/*"))


def head_start(extra: str) -> set[Path]:
    """Returns what it has installed. MindSpore takes as long as the rest, so it gets a pip of its own."""
    try:
        wanted = requirements(extra)
    except ImportError:  # the extra is left to the last pip
        wanted = requirements()
    alone = [line for line in wanted if line.startswith("mindspore")]
    with beside(*PIP, "--no-deps", *alone) as first:
        succeeded = run_logged(*PIP, "--no-warn-conflicts", *(line for line in wanted if line not in alone))
        if not succeeded:
            first.kill()
    if succeeded and first.returncode == 0:
        return packages()
    LOG.write_text("")  # the last pip starts afresh, and names any lasting fault
    create_venv()
    return set()


def install(extra: str) -> None:
    LOG.write_text("")
    ready: set[Path] = set()
    # Only what an interrupted build left is ever deleted: any other .venv may be the user's own.
    if UNFINISHED.exists() or set(VENV.iterdir()) <= {LOCK, LOG}:
        say(f"Installing the requirements into {VENV} (once; about 3 GB and a few minutes)")
        create_venv()
        ready = head_start(extra)
    elif is_supported(VENV_PYTHON):
        say(f"Installing the missing requirements into {VENV}")
    else:
        raise FairtellError(f"{VENV} has no working {VERSIONS}; delete or rename it, then run this again")
    # The last pip sees all requirements together, and adds what is missing. The pins keep the rest as it is.
    extras = ("-e", f"{ROOT}[{extra}]") if extra else ()
    with beside(*COMPILE, *ready):
        succeeded = run_logged(*PIP, "-r", ROOT / "requirements.txt", *extras)
    if not succeeded:
        raise FairtellError(f"pip failed ({logged_cause()}); see {LOG}, fix the cause and run this again")
    succeeds(*COMPILE, *(packages() - ready))
    UNFINISHED.unlink(missing_ok=True)


def choose_python(extra: str) -> str:
    if not unmet(extra):
        return sys.executable
    if not venv_is_ready(extra):
        if extra == "gpu":
            say("There is an NVIDIA driver but no CUDA 11, which MindSpore needs; fetching it (once; 3 GB)")
        VENV.mkdir(exist_ok=True)
        with LOCK.open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say(f"Waiting for another script to finish setting up {VENV}")
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not venv_is_ready(extra):
                install(extra)
    return str(VENV_PYTHON)


def choose_gpu_python() -> str:
    """The CUDA wheels are for a machine with a driver and no CUDA 11. A job can go on without them."""
    python = choose_python("")
    try:
        return choose_python("gpu") if cuda.wheels_are_needed() else python
    except FairtellError as error:
        say(f"The CUDA 11 libraries were not installed: {error}")
        return python


def main(arguments: list[str]) -> int:
    extra = ""
    if arguments[:1] == ["--extra"]:
        extra, arguments = arguments[1], arguments[2:]
    if arguments == ["--check"]:
        return int(bool(unmet(extra)))
    # Leaving by an exception makes subprocess stop pip as well.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        python = choose_gpu_python() if extra == "gpu" else choose_python(extra)
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [SOURCE, os.environ.get("PYTHONPATH")]))
        os.execv(python, [python, *arguments])
    except FairtellError as error:
        say(f"error: {error}")
    except OSError as error:
        say(f"error: cannot set up {VENV} ({error}); activate a Python that has requirements.txt installed")
    except KeyboardInterrupt:
        say("Set-up was interrupted; run this again to finish it")
        return 130
    return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
