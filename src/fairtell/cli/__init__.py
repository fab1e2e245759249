"""The command line: messages and exit codes.

`handover` is imported before anything is installed, so this file needs only the standard library.
"""

from __future__ import annotations

import io
import os
import signal
import sys

from fairtell.errors import FairtellError, Interrupted

SIGNAL_EXIT = 128


def main(argv: list[str] | None = None) -> int:
    from fairtell.cli.dispatch import dispatch

    name, *words = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):  # the locale's encoding may lack the letters of users' text
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        dispatch(name, words)
        sys.stdout.flush()
    except Interrupted as error:
        return _fail(str(error), SIGNAL_EXIT + error.signal_number)
    except KeyboardInterrupt:
        return _fail("interrupted", SIGNAL_EXIT + signal.SIGINT)
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (FairtellError, OSError) as error:
        return _fail(f"error: {error}", 1)
    except ModuleNotFoundError as error:
        return _fail(f"error: {name} needs {error.name}, which is not installed. Run `pip install .`", 1)
    except MemoryError:
        return _fail("error: out of memory. Lower --batch_size, --vocab_size or --emsize", 1)
    return 0


def _fail(message: str, code: int) -> int:
    print(f"fairtell: {' '.join(message.splitlines())}", file=sys.stderr)
    return code
