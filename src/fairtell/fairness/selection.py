"""Where a fine-tuning stands, and which of its steps to keep, judged on validation rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fairtell.data.encoding import encode
from fairtell.fairness.attributes import Attribute
from fairtell.fairness.games import FineTuningGame
from fairtell.fairness.measures import ddp, ddp_by_chance, sampling_noise
from fairtell.fairness.rewards import swapped
from fairtell.fairness.trials import Trial, grouping_of, some_rows
from fairtell.models.inference import HeldOut, perplexity

# A step costs three or four of pre-training's, so this share keeps this stage the shorter one.
STEP_SHARE, MOST_STEPS = 0.15, 400
CHECKS = 4
WARM_UP = 0.1
CHECKED_ROWS, CHECKED_SAMPLES = 512, 2
NOISE_IN_FLOORS = 2.5  # a gap by chance is 0.8 standard errors


def default_steps(pretraining_steps: int) -> int:
    return max(min(int(STEP_SHARE * pretraining_steps), MOST_STEPS), 1)


@dataclass
class Tuning:
    steps: int
    step: int = 0  # done
    seconds: float = 0.0
    checks: list[dict[str, Any]] = field(default_factory=list)
    leads: list[list[float]] = field(default_factory=list)  # the sums of `Leads`, as last saved

    @property
    def check_is_due(self) -> bool:
        on_schedule = self.step == self.steps or self.step % math.ceil(self.steps / CHECKS) == 0
        return on_schedule and all(check["step"] != self.step for check in self.checks)

    @property
    def rate_share(self) -> float:
        return min((self.step + 1) / (WARM_UP * self.steps), 1 - self.step / self.steps)

    @property
    def best(self) -> dict[str, Any]:
        """The latest check that none beats by more than noise. The rate falls, so later is steadier."""
        lowest = min(check["criterion"] for check in self.checks)
        return [check for check in self.checks if check["criterion"] <= lowest + check.get("margin", 0)][-1]


class Judge:
    """Every check uses the same rows, swaps and draws, so that two of them differ by the weights alone."""

    def __init__(self, game: FineTuningGame, valid: pd.DataFrame, attributes: Sequence[Attribute]) -> None:
        self.game, self.attributes, self.rows = game, attributes, some_rows(valid, CHECKED_ROWS)
        config, catalog = game.config, game.catalog
        examples = encode(self.rows, catalog, config.seq_max_len)
        self.held_out = HeldOut(game.model, examples, catalog, config)
        rng = np.random.default_rng([config.seed, 9])
        self.draws = rng.random((len(self.rows), CHECKED_SAMPLES, config.seq_max_len), dtype=np.float32)
        self.swapped = swapped(examples["attributes"], [len(one.values) for one in attributes], rng)

    def __call__(self) -> dict[str, Any]:
        game = self.game
        trial = Trial(game.sampler.graph, self.rows, self.draws, game.quality, game.catalog, game.config)
        differences = trial.own.quality - trial.write(np.arange(len(self.rows)), self.swapped).quality
        quality, text = trial.own.quality.mean(1), self.held_out()[1]
        ind_cf = float(np.abs(differences.mean(1)).mean())
        groupings = {one.name: grouping_of(self.rows, one) for one in self.attributes}
        return {
            "text_loss": float(text.mean()) / (game.config.seq_max_len + 1),
            "perplexity": perplexity(text, self.held_out.lengths),
            "ind_cf": ind_cf,
            "ind_cf_above_floor": ind_cf - float(sampling_noise(differences).mean()),
            "ddp": float(np.mean([ddp(quality, grouping).score for grouping in groupings.values()])),
            "ddp_floor": float(np.mean([ddp_by_chance(quality, one)[0] for one in groupings.values()])),
            "lowest_mean_quality": min(
                grouping.mean(quality, group).score
                for grouping in groupings.values()
                for group in grouping.compared
            ),
        }


def margin(check: dict[str, Any], price: float) -> float:
    """About two standard errors of the criterion, whose noise is mostly that of the groups' means."""
    return price * NOISE_IN_FLOORS * check["ddp_floor"]


def criterion(check: dict[str, Any], before: dict[str, Any], price: float) -> float:
    """The text loss, plus `price` times the two gaps and any fall of the worst-off group. Lower is better."""
    fall = max(before["lowest_mean_quality"] - check["lowest_mean_quality"], 0.0)
    return check["text_loss"] + price * (check["ind_cf"] + check["ddp"] + fall)
