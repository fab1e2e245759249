"""From a command's name to its help or its job."""

import gc
import logging
from importlib import import_module

from fairtell import __version__
from fairtell.cli.arguments import parse, split_words
from fairtell.cli.commands import COMMANDS
from fairtell.cli.usage import command_help, overview
from fairtell.config.loading import suggestion
from fairtell.devices.runtime import start
from fairtell.errors import FairtellError


def dispatch(name: str, words: list[str]) -> None:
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
        gc.set_threshold(100_000)  # compiling makes many objects, and collecting them often slows it
        arguments: tuple[object, ...]
        if command.usage:
            arguments = split_words(words)
        else:
            config = parse(name, words)
            arguments = (start(config) if command.uses_device else config,)
        module, function = command.job.split(":")
        job = getattr(import_module(f"fairtell.{module}"), function)
        gc.freeze()  # MindSpore collects before each compile, and need not search the libraries every time
        job(*arguments)


def _log_to_screen() -> None:
    """Messages go to stderr, which leaves stdout to results."""
    logging.raiseExceptions = False  # a full disk is reported by the write that matters
    logger = logging.getLogger("fairtell")
    logger.setLevel(logging.INFO)
    logger.handlers = [logging.StreamHandler()]
    logger.propagate = False
