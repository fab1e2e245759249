"""Noticing that the weighted loss grows, as it does when the adversary outruns the model."""

from typing import Any

from fairtell.config import Config

GROWTH = 10
STABLE_MAX_LR = 0.001  # as in configs/released_stable.yaml


def _cure(config: Config) -> str:
    if not config.has_adversary:
        return "a lower --lr" if config.debias == "none" else "a lower --weight_power or --lr"
    if config.max_lr > STABLE_MAX_LR:
        return f"--max_lr {STABLE_MAX_LR}, which slows the adversary"
    bound = "a lower --adversary_bound" if config.adversary_bound else "--adversary_bound 0.5"
    return f"{bound}, or a lower --max_lr or --weight_power"


def runaway_warning(history: list[dict[str, Any]], config: Config) -> str | None:
    """Advice, at the first epoch whose loss is `GROWTH` times that of the first weighted epoch."""
    epochs = [record for record in history if record["epoch"] >= config.weight_from_epoch]

    def grown(record: dict[str, Any]) -> list[tuple[str, float]]:
        first = {part: epochs[0]["train"].get(f"{part}_loss", 0) for part in ("text", "rating")}
        growth = {part: record["train"][f"{part}_loss"] / loss for part, loss in first.items() if loss > 0}
        return [(part, times) for part, times in growth.items() if times >= GROWTH]

    if not epochs or not grown(epochs[-1]) or any(map(grown, epochs[:-1])):
        return None
    part, times = grown(epochs[-1])[0]
    return (
        f"The weighted {part} loss is running away: it is {times:,.0f} times that of epoch "
        f"{epochs[0]['epoch']}, so the model is unlikely to learn. Train again with {_cure(config)}"
    )
