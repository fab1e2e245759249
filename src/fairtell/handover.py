"""Start a command from a checkout, in its `.venv` if this Python lacks the requirements.

This runs before anything is installed, so it needs only the standard library of Python 3.8.
"""

from __future__ import annotations

import ast
import os
import re
import shlex
import sys
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VENV = ROOT / ".venv"
VENV_PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
UNFINISHED = VENV / "fairtell-unfinished"  # exists from the start of a build until it has succeeded
PYTHONS = ("3.12", "3.11", "3.10")
VERSIONS = f"Python {PYTHONS[-1]} to {PYTHONS[0]}"
_HANDED_OVER = "FAIRTELL_HANDED_OVER"


def requirements(extra: str = "") -> list[str]:
    """The lines of requirements.txt, and what the named extra of pyproject.toml adds."""
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    listed = [line.split("#")[0].strip() for line in lines] + (_extra(extra) if extra else [])
    return list(dict.fromkeys(filter(None, listed)))


def _extra(name: str) -> list[str]:
    # Python 3.10 has no tomllib, but a TOML list of strings is also a Python one.
    table = (ROOT / "pyproject.toml").read_text(encoding="utf-8").split("[project.optional-dependencies]")[1]
    array = r"""\[(?:"[^"]*"|'[^']*'|#.*\n|[^]"'#])*]"""
    found = []
    for requirement in ast.literal_eval(re.findall(rf"^{name}\s*=\s*({array})", table, re.MULTILINE)[0]):
        if own := re.fullmatch(r"fairtell\[(.*)]", requirement):
            found += [inner for other in own[1].split(",") for inner in _extra(other.strip())]
        else:
            found.append(requirement)
    return found


def unmet(wanted: list[str]) -> list[str]:
    """What this Python lacks, or has in a wrong version. It reads metadata and imports none of them."""
    if f"{sys.version_info[0]}.{sys.version_info[1]}" not in PYTHONS:
        return [f"MindSpore, which needs {VERSIONS}"]
    try:
        from packaging.requirements import Requirement
    except ImportError:  # MindSpore depends on it, so that is missing too
        return wanted

    def is_met(requirement: Requirement) -> bool:
        if requirement.marker and not requirement.marker.evaluate():
            return True
        try:
            version = metadata.version(requirement.name)
            return bool(version) and requirement.specifier.contains(version, prereleases=True)
        except (metadata.PackageNotFoundError, ValueError):
            return False

    return [line for line in wanted if not is_met(Requirement(line))]


def unmet_here(wanted: list[str]) -> list[str]:
    """Like `unmet`, but half-installed packages do not count, whatever their metadata says."""
    return wanted if UNFINISHED.exists() and Path(sys.prefix).resolve() == VENV.resolve() else unmet(wanted)


def run(command: str) -> int:
    handed_over = os.environ.pop(_HANDED_OVER, None)
    missing = unmet_here(requirements())
    if not missing:
        from fairtell.cli import main

        return main([command, *sys.argv[1:]])
    if not handed_over and not UNFINISHED.exists() and os.access(VENV_PYTHON, os.X_OK):
        os.execve(VENV_PYTHON, [str(VENV_PYTHON), *sys.argv], {**os.environ, _HANDED_OVER: "1"})
    setup = shlex.quote(str(ROOT / "scripts" / "setup.sh"))
    more = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
    print(f"error: {sys.executable} lacks {missing[0]}{more}; run `bash {setup}` once", file=sys.stderr)
    return 2
