"""The --help texts, made from `default_config.yaml`."""

import textwrap

from fairtell.cli.commands import COMMANDS
from fairtell.config.aliases import ALIASES
from fairtell.config.defaults import defaults
from fairtell.config.schema import KEY_TYPES, USE_ONLY_KEYS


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
    keys = command.keys or [key for key in KEY_TYPES if key not in USE_ONLY_KEYS]
    argument = f" [{command.argument.upper()}]" if command.argument else ""
    lines = [
        f"usage: fairtell {name}{argument} [--key value ...]",
        "",
        command.summary,
        "",
        *map(_flag, keys),
    ]
    if command.keys is None:
        lines += [
            "",
            "Also accepted, from the released code and the model zoo:",
            "  --" + ", --".join(ALIASES),
        ]
    return "\n".join(lines)


def _flag(key: str) -> str:
    values, help_texts, choices = defaults()
    value = values[key]
    shown = "" if value in ("", None) else f"  [{str(value).lower() if isinstance(value, bool) else value}]"
    options = " " + "|".join(filter(None, choices[key])) if key in choices else ""
    return f"  --{key}{options}{shown}\n" + textwrap.indent(textwrap.fill(help_texts[key], 90), " " * 6)
