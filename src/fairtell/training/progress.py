"""Where a run stands: the schedule, the best losses so far, and the history."""

from dataclasses import dataclass, field
from typing import Any

from fairtell.config import Config

MAX_LR_DECAY = 0.9
WARM_UP = 0.03  # share of the steps, with --lr_anneal


@dataclass
class Progress:
    lr: float
    max_lr: float
    epoch: int = 1  # the one under way
    step: int = 0  # of it, done
    stale: int = 0  # epochs without gain, in all
    best_loss: dict[str, float] = field(default_factory=dict)  # by part of the model
    best_epoch: dict[str, int] = field(default_factory=dict)
    sums: dict[str, float] = field(default_factory=dict)  # the meter's, for the epoch under way
    history: list[dict[str, Any]] = field(default_factory=list)

    def done(self, config: Config) -> bool:
        return self.epoch > config.epochs or self.stale >= config.endure_times

    def rate(self, config: Config, steps_per_epoch: int) -> float:
        """The learning rate of the next step."""
        if not config.lr_anneal:
            return self.lr
        steps = config.epochs * steps_per_epoch
        taken = (self.epoch - 1) * steps_per_epoch + self.step
        return self.lr * min((taken + 1) / (WARM_UP * steps), 1 - taken / steps)

    def improves(self, part: str, loss: float, epoch: int) -> bool:
        if part in self.best_loss and loss >= self.best_loss[part]:
            return False
        self.best_loss[part], self.best_epoch[part] = loss, epoch
        return True

    def end_epoch(self, gained: bool, config: Config) -> None:
        if not gained:
            self.stale += 1
            self.lr *= config.lr_decay
            self.max_lr *= MAX_LR_DECAY
        self.epoch, self.step, self.sums = self.epoch + 1, 0, {}
