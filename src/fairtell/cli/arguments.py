"""From a command's words to a Config. Every key is a flag, so there is no parser to keep in step."""

from dataclasses import replace

from fairtell.cli.commands import COMMANDS
from fairtell.config import CALL_KEYS, DECODING_KEYS, Config
from fairtell.config.loading import load, typed_settings
from fairtell.config.schema import KEY_TYPES
from fairtell.errors import FairtellError

OTHER_SWITCHES = ("cuda", "tables_only")
WRITERS = ("prepare", "train")


def parse(name: str, words: list[str]) -> Config:
    flags, bare = split_words(words)
    key = COMMANDS[name].argument
    checkpoint = "output_path" if name in WRITERS else "ckpt"
    if bare:
        if not key or len(bare) > 1 or key in typed_settings(flags, checkpoint):
            raise FairtellError(f"unexpected argument {bare[-1]!r}. Settings are given as --key value")
        flags[key] = bare[0]
    config = load(flags, checkpoint)
    if name in ("eval", "export"):
        # The file that trained a run may be given again; the run knows which of its settings flags replaced.
        from_file = config.given & {*CALL_KEYS, *DECODING_KEYS, "grounding"}
        return replace(config, given=from_file.union(typed_settings(flags, checkpoint)))
    if name == "prepare" and "seed" in config.given and "split_seed" not in config.given:
        return replace(config, split_seed=config.seed)
    return config


def split_words(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """`--key value`, `--key=value`, and a switch alone for true. The last of a repeated flag wins.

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
        if not equals:
            follows = bool(rest) and not rest[0].startswith("--")
            if (KEY_TYPES.get(key) is bool or key in OTHER_SWITCHES) and not follows:
                value = "true"
            elif follows:
                value = rest.pop(0)
            else:
                if key not in KEY_TYPES:
                    typed_settings({key: "cpu"})  # an unknown flag is the likelier mistake
                raise FairtellError(f"--{key} needs a value; write --{key}=VALUE for one that starts with --")
        flags.pop(key, None)
        flags[key] = value
    return flags, bare
