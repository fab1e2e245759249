"""Start a command from a checkout, in its `.venv` if this Python lacks the requirements.

This runs before anything is installed, so it needs only the standard library of Python 3.8.
"""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Iterator
from importlib import import_module, metadata
from pathlib import Path

from fairtell.cli import main

ROOT = Path(__file__).resolve().parents[3]
VENV = ROOT / ".venv"
VENV_PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
UNFINISHED = VENV / "fairtell-unfinished"  # exists from the start of a build until it has succeeded
PYTHONS = ("3.12", "3.11", "3.10")
VERSIONS = f"Python {PYTHONS[-1]} to {PYTHONS[0]}"
_HANDED_OVER = "FAIRTELL_HANDED_OVER"


def requirements(extra: str = "") -> list[str]:
    """Those of requirements.txt and an extra. Before Python 3.11, reading an extra needs tomli."""
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    return [
        *filter(None, (line.split("#")[0].strip() for line in lines)),
        *(_of_extra(extra) if extra else ()),
    ]


def _of_extra(name: str) -> Iterator[str]:
    toml = import_module("tomllib" if sys.version_info >= (3, 11) else "tomli")
    project = toml.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    for line in project["optional-dependencies"][name]:
        if nested := re.fullmatch(r"fairtell\[(.*)\]", line):
            yield from (inner for one in nested[1].split(",") for inner in _of_extra(one.strip()))
        else:
            yield line


def unmet(extra: str = "") -> list[str]:
    """The requirements that this Python lacks. It reads metadata and imports none of them."""
    if f"{sys.version_info[0]}.{sys.version_info[1]}" not in PYTHONS:
        return [f"MindSpore, which needs {VERSIONS}"]
    if UNFINISHED.exists() and Path(sys.prefix).resolve() == VENV.resolve():
        return requirements()  # half-installed packages do not count, whatever their metadata says
    try:
        return [line for line in requirements(extra) if not _is_met(line)]
    except ImportError:  # packaging comes with MindSpore, and tomli with the scripts' extras
        return requirements()


def _is_met(line: str) -> bool:
    from packaging.requirements import Requirement

    requirement = Requirement(line)
    if requirement.marker and not requirement.marker.evaluate():
        return True
    try:
        version = metadata.version(requirement.name)
        return bool(version) and requirement.specifier.contains(version, prereleases=True)
    except (metadata.PackageNotFoundError, ValueError):
        return False


def run(command: str) -> int:
    handed_over = os.environ.pop(_HANDED_OVER, None)
    missing = unmet()
    if not missing:
        return main([command, *sys.argv[1:]])
    if not handed_over and not UNFINISHED.exists() and os.access(VENV_PYTHON, os.X_OK):
        os.execve(VENV_PYTHON, [str(VENV_PYTHON), *sys.argv], {**os.environ, _HANDED_OVER: "1"})
    setup = shlex.quote(str(ROOT / "scripts" / "setup.sh"))
    more = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
    print(f"error: {sys.executable} lacks {missing[0]}{more}; run `bash {setup}` once", file=sys.stderr)
    return 2
