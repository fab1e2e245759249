"""Where a fine-tuning stands: its steps, its learning rate and its checks."""

import math
from dataclasses import dataclass, field
from typing import Any

# A step costs about three of pre-training's, so a fifth as many keeps this stage the shorter one.
STEP_SHARE, MOST_STEPS = 0.2, 400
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
        return min(self.checks, key=lambda check: check["criterion"])
