"""The command line: arguments, messages and exit codes."""

import io
import logging
import os
import signal
import sys
from importlib import import_module

from fairtell import __version__
from fairtell.cli.arguments import parse, split_words
from fairtell.cli.commands import COMMANDS
from fairtell.cli.usage import command_help, overview
from fairtell.config.loading import suggestion
from fairtell.devices.runtime import start
from fairtell.errors import FairtellError, Interrupted

SIGNAL_EXIT = 128


def main(argv: list[str] | None = None) -> int:
    name, *words = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):  # the locale's encoding may lack the letters of users' text
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        _run(name, words)
        sys.stdout.flush()
    except Interrupted as error:
        return _fail(str(error), SIGNAL_EXIT + error.signal_number)
    except FairtellError as error:
        return _fail(f"error: {error}", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", SIGNAL_EXIT + signal.SIGINT)
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        return _fail(f"error: {error}", 1)
    except MemoryError:
        return _fail("error: out of memory. Lower --batch_size, --vocab_size or --emsize", 1)
    return 0


def _run(name: str, words: list[str]) -> None:
    if name in ("-h", "--help", "help"):
        print(overview())
    elif name == "--version":
        print(f"fairtell {__version__}")
    elif name not in COMMANDS:
        raise FairtellError(
            f"unknown command {name!r}{suggestion(name, COMMANDS) or '; see fairtell --help'}"
        )
    elif "-h" in words or "--help" in words:
        print(command_help(name))
    else:
        command = COMMANDS[name]
        _log_to_screen()
        arguments: tuple[object, ...]
        if command.usage:
            arguments = split_words(words)
        else:
            config = parse(name, words)
            arguments = (start(config) if command.uses_device else config,)
        module, function = command.job.split(":")
        getattr(import_module(f"fairtell.{module}"), function)(*arguments)


def _log_to_screen() -> None:
    """Messages go to stderr, which leaves stdout to results."""
    logging.raiseExceptions = False  # a full disk is reported by the write that matters
    logger = logging.getLogger("fairtell")
    logger.setLevel(logging.INFO)
    logger.handlers = [logging.StreamHandler()]
    logger.propagate = False


def _fail(message: str, code: int) -> int:
    print(f"fairtell: {' '.join(message.splitlines())}", file=sys.stderr)
    return code
