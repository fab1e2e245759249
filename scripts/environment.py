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
from pathlib import Path

SOURCE = str(Path(__file__).resolve().parents[1] / "src")
sys.path.insert(0, SOURCE)

from fairtell import FairtellError
from fairtell.cli.handover import PYTHONS, ROOT, UNFINISHED, VENV, VENV_PYTHON, VERSIONS, requirements, unmet
from fairtell.devices import cuda

LOCK = VENV / "fairtell-lock"
LOG = VENV / "fairtell-install.log"
PINS = ROOT / "constraints.txt"
PIP = (
    VENV_PYTHON,
    "-m",
    "pip",
    "install",
    "--disable-pip-version-check",
    "--no-input",
    "--no-compile",
    "-c",
    PINS,
)
LARGEST = "mindspore"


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


def run_logged(*command: str | Path) -> bool:
    with LOG.open("a") as log:
        return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log).returncode == 0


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


def compile_packages(*left_out: str) -> None:
    """pip would use one core, and compile the packages' own tests too, which are half of their code.

    A file that is left out or fails here is compiled when it is imported.
    """
    skipped = f"/site-packages/(.*/)?({'|'.join(('tests', *left_out))})/"
    succeeds(VENV_PYTHON, "-m", "compileall", "-q", "-j", "0", "-x", skipped, VENV / "lib", SOURCE)


def install_side_by_side(extra: str) -> bool:
    """MindSpore's wheel takes as long as all others, so it gets a pip of its own. True if all is well."""
    try:
        wanted = requirements(extra)
    except ImportError:  # the extra is then left to the last pip
        wanted = requirements()
    largest = [line for line in wanted if line.startswith(LARGEST)]
    others = [line for line in wanted if line not in largest]
    with LOG.open("a") as log:
        alone = subprocess.Popen(
            [*PIP, "--no-deps", *largest], stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
    try:
        if not run_logged(*PIP, *others):
            return False
        compile_packages(LARGEST)  # whose files may be half written
        return alone.wait() == 0
    finally:
        alone.kill()
        alone.wait()


def install(extra: str) -> None:
    LOG.write_text("")
    # Only what an interrupted build left is ever deleted: any other .venv may be the user's own.
    if UNFINISHED.exists() or set(VENV.iterdir()) <= {LOCK, LOG}:
        say(f"Installing the requirements into {VENV} (once; about 3 GB and a few minutes)")
        create_venv()
        if not install_side_by_side(extra):  # one pip then starts afresh, and names any lasting fault
            LOG.write_text("")
            create_venv()
    elif is_supported(VENV_PYTHON):
        say(f"Installing the missing requirements into {VENV}")
    else:
        raise FairtellError(f"{VENV} has no working {VERSIONS}; delete or rename it, then run this again")
    # This pip sees all requirements together, and adds what is still missing.
    extras = ("-e", f"{ROOT}[{extra}]") if extra else ()
    if not run_logged(*PIP, "-r", ROOT / "requirements.txt", *extras):
        raise FairtellError(f"pip failed ({logged_cause()}); see {LOG}, fix the cause and run this again")
    compile_packages()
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
