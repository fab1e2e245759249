"""Where a fine-tuning stands: its steps, its learning rate and its checks."""

import math
from dataclasses import dataclass, field
from typing import Any

# A step costs three or four of pre-training's, so this share keeps this stage the shorter one.
STEP_SHARE, MOST_STEPS = 0.15, 400
CHECKS = 4
WARM_UP = 0.1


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
