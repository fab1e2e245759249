"""Turn a feature, a tone and a length into an English sentence, from the words in phrases.yaml."""

from functools import cache
from importlib.resources import files
from random import Random
from typing import Any, NamedTuple

import yaml

MAX_WORDS = 15
HABIT_SHARE = 0.5  # how often a user takes their usual phrase, and a hotel gets its usual adjective


class Feature(NamedTuple):
    name: str
    plural: bool
    topic: str
    rank: int  # within its topic; 0 is the commonest


@cache
def phrases() -> dict[str, Any]:
    return yaml.safe_load(files(__package__).joinpath("phrases.yaml").read_text(encoding="utf-8"))


@cache
def features() -> tuple[Feature, ...]:
    return tuple(
        Feature(name.rstrip("+"), name.endswith("+"), topic, rank)
        for topic, words in phrases()["topics"].items()
        for rank, name in enumerate(words["features"])
    )


def write_sentence(
    feature: Feature, tone: str, length: float, emphatic: bool, style: int, trait: int, rng: Random
) -> str:
    """A sentence of about `length` words in a "good", "mixed" or "bad" tone.

    `style` picks the writer's usual phrases, and `trait` what is usually said of this hotel's feature.
    Emphasis lies inside a clause, so it is the part of a writer's manner that reaches a served reason.
    """

    def pick(options: list[str], habit: int) -> str:
        return options[habit % len(options)] if rng.random() < HABIT_SHARE else rng.choice(options)

    manner, topic = phrases()["tones"][tone], phrases()["topics"][feature.topic]
    adjectives = manner.get("adjectives") or topic[tone]
    details = manner.get("details") or topic["praise" if tone == "good" else "blame"]
    frame, adjective = pick(manner["frames"], style), pick(adjectives, trait)
    slots = {
        "feature": feature.name,
        "was": "were" if feature.plural else "was",
        "it": "them" if feature.plural else "it",
        "adjective": adjective,
        "opposite": pick(topic["good"], trait),
        "very": pick(manner["very"], style) if emphatic else "",
    }
    second = rng.choice([other for other in adjectives if other != adjective])
    extras = [("adjective", f"{adjective} and {second}")] * emphatic
    extras += [("opener", pick(manner["openers"], style)), ("ending", pick(manner["endings"], style))]
    rng.shuffle(extras)
    # A detail continues "the feature was ...". It is tried first, so longer sentences also say more.
    if frame.startswith(("the {feature}", "i thought")):
        extras.insert(0, ("detail", pick(details, trait).format_map(slots)))

    words = _fill(frame, slots)
    for slot, phrase in extras:
        if slot == "ending" and "detail" in slots:
            continue
        longer = _fill(frame, slots | {slot: phrase})
        if len(words) < len(longer) <= min(length + 1, MAX_WORDS):
            words, slots[slot] = longer, phrase
    return " ".join(words)


def _fill(frame: str, slots: dict[str, str]) -> list[str]:
    tail = slots.get("detail") or slots.get("ending", "")
    return f"{slots.get('opener', '')} {frame.format_map(slots)} {tail}".split()
