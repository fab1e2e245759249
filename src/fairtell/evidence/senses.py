"""Which opinion words say the same, and which say the opposite. The words are in `senses.yaml`."""

from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files

import yaml


@dataclass
class Sense:
    name: str
    sign: int = 0  # 1 if it always praises, -1 if it always criticises
    verdict: bool = False
    faint: bool = False
    opposites: set[str] = field(default_factory=set)


@cache
def _senses() -> dict[str, Sense]:
    senses: dict[str, Sense] = {}
    for scale in yaml.safe_load(files(__package__).joinpath("senses.yaml").read_text(encoding="utf-8")):
        for end, other, sign in (("first", "second", 1), ("second", "first", -1)):
            for words in map(str.split, scale[end]):
                new = Sense(words[0], sign * scale["sign"], "verdict" in scale, "faint" in scale)
                sense = senses.setdefault(words[0], new)
                sense.opposites.update(opposite.split()[0] for opposite in scale[other])
                senses.update(dict.fromkeys(words, sense))
    return senses


@lru_cache(maxsize=100_000)
def sense_of(opinion: str) -> Sense:
    if opinion.startswith("too "):  # a complaint, and opposed by what opposes the word itself
        plain = sense_of(opinion.removeprefix("too "))
        if plain.sign > 0:  # but "too cute" and "too comfortable" seldom are
            return Sense(f"too {plain.name}", faint=True)
        return Sense(f"too {plain.name}", -1, opposites=plain.opposites)
    return _senses().get(opinion) or Sense(opinion)
