"""The --help texts, made from the settings' declarations."""

import textwrap

from fairtell.cli.commands import COMMANDS
from fairtell.config.aliases import ALIASES
from fairtell.config.defaults import defaults
from fairtell.config.schema import SETTINGS, SUBJECTS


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
    argument = f" [{command.argument.upper()}]" if command.argument else ""
    main = command.main.split()
    parts = [
        f"usage: fairtell {name}{argument} [--key value ...]",
        command.summary,
        _section("Main flags", main),
    ]
    for subject, keys in SUBJECTS.items():
        if further := [key for key in keys if key in command.more and key not in main]:
            parts.append(_section(subject, further))
    if name == "train":
        parts.append("Also accepted, from the released code and the model zoo:\n  --" + ", --".join(ALIASES))
    return "\n\n".join(parts)


def _section(heading: str, keys: list[str]) -> str:
    return "\n".join([f"{heading}:", *map(_flag, keys)])


def _flag(key: str) -> str:
    setting, value = SETTINGS[key], defaults().values[key]
    shown = "" if value in ("", None) else f"  [{str(value).lower() if isinstance(value, bool) else value}]"
    options = " " + "|".join(setting.options) if setting.choices else ""
    return f"  --{key}{options}{shown}\n" + textwrap.indent(textwrap.fill(setting.help, 90), " " * 6)
