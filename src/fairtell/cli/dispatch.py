"""From a command line to a help text, or to a job and its settings."""

import gc
import logging
import textwrap
from importlib.util import find_spec
from pkgutil import resolve_name

from fairtell import __version__
from fairtell.cli.commands import COMMANDS, configure, with_argument
from fairtell.config.loading import defaults
from fairtell.config.schema import KEY_TYPES, SETTINGS, SUBJECTS, Config
from fairtell.config.values import ALIASES, ONCE_KEYS, suggestion, typed_settings
from fairtell.devices.runtime import start
from fairtell.errors import FairtellError

logger = logging.getLogger("fairtell")

OTHER_SWITCHES = ("cuda", "tables_only")
# The commands that work in the Dockerfile's image, and the packages that it lacks for the others.
IN_THE_IMAGE = ("serve", "explain", "recommend", "similar", "describe", "export", "doctor")
NOT_IN_THE_IMAGE = ("sklearn", "matplotlib", "rouge_score")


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
    elif name not in IN_THE_IMAGE and (lacking := [one for one in NOT_IN_THE_IMAGE if not find_spec(one)]):
        raise FairtellError(
            f"{name} needs {', '.join(lacking)}, and this installation can only serve a model. "
            "Run it where `pip install .` has installed all of fairtell"
        )
    else:
        _run(name, words)


def _run(name: str, words: list[str]) -> None:
    logging.raiseExceptions = False  # a full disk is reported by the write that matters
    logger.setLevel(logging.INFO)
    logger.handlers, logger.propagate = [logging.StreamHandler()], False  # stderr, as stdout is for results
    gc.set_threshold(100_000)  # compiling makes many objects, and collecting them often slows it
    command = COMMANDS[name]
    arguments: tuple[object, ...]
    if command.usage:
        arguments = split_words(words)
    else:
        config = parse(name, words)
        arguments = (start(config, own_process=True) if command.uses_device else config,)
    job = resolve_name(f"fairtell.{command.job}")
    gc.freeze()  # MindSpore collects before each compile, and need not search the libraries every time
    job(*arguments)


def parse(name: str, words: list[str]) -> Config:
    return configure(name, with_argument(name, *split_words(words)))


def split_words(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """`--key value`, `--key=value`, and a switch alone for true. The last of a repeated setting wins.

    argparse would take `--user -a7` and `--lr -1e-3` for two flags, and needs every flag listed beforehand.
    """
    flags: dict[str, str] = {}
    bare, rest = [], list(words)
    while rest:
        word = rest.pop(0)
        if not word.startswith("--"):
            bare.append(word)
            continue
        key, equals, value = word[2:].partition("=")
        key = key.replace("-", "_")
        if not equals and rest and not rest[0].startswith("--"):
            value = rest.pop(0)
            if key == "dataset_path" and not value:  # a shell's unset variable must not stand for the sample
                raise FairtellError("--dataset_path is empty. Name a file, or leave it out")
        elif not equals and (KEY_TYPES.get(key) is bool or key in OTHER_SWITCHES):
            value = "true"
        elif not equals:
            if key not in KEY_TYPES:
                typed_settings({key: "cpu"})  # an unknown flag is the likelier mistake
            raise FairtellError(f"--{key} needs a value; write --{key}=VALUE for one that starts with --")
        if flags.pop(key, value) != value and key in ONCE_KEYS:
            advice = "Name one file" if key.endswith("_path") else "Give one list, with commas"
            raise FairtellError(f"--{key} is given twice, and the first would be lost", advice)
        flags[key] = value
    return flags, bare


def overview() -> str:
    commands = "\n".join(f"  {name:<12}{command.summary}" for name, command in COMMANDS.items())
    return (
        "usage: fairtell COMMAND [--key value ...]\n\n"
        "Recommenders that explain themselves in a sentence, debiased and fair.\n\n"
        f"{commands}\n\n`fairtell COMMAND --help` lists a command's settings."
    )


def command_help(name: str) -> str:
    command = COMMANDS[name]
    if command.usage:
        return command.usage
    main = command.main.split()
    usage = f"usage: fairtell {name} [{main[0].upper()}] [--key value ...]"
    parts = [usage, command.summary, _section("Main flags", main)]
    for subject, keys in SUBJECTS.items():
        if further := [key for key in keys if key in command.more and key not in main]:
            parts.append(_section(subject, further))
    if name == "train":
        parts.append("Also accepted, from the released code and the model zoo:\n  --" + ", --".join(ALIASES))
    return "\n\n".join(parts)


def _section(heading: str, keys: list[str]) -> str:
    return "\n".join([f"{heading}:", *map(_flag, keys)])


def _flag(key: str) -> str:
    setting, value = SETTINGS[key], defaults()[key]
    shown = "" if value in ("", None) else f"  [{str(value).lower() if isinstance(value, bool) else value}]"
    options = " " + "|".join(setting.options) if setting.choices else ""
    return f"  --{key}{options}{shown}\n" + textwrap.indent(textwrap.fill(setting.help, 90), " " * 6)
