"""Where a training stands, and what it says of that: the schedule, each epoch's figures, and its pace."""

import logging
import time
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
from tqdm import tqdm

from fairtell.config import Config
from fairtell.data.encoding import Examples
from fairtell.screen import step_bar

logger = logging.getLogger("fairtell")

MAX_LR_DECAY = 0.9
WARM_UP = 0.03  # share of the steps, with --lr_anneal
WEIGHTED = ("rating", "text")
LOSSES = {
    "rating_loss": "rating",
    "text_loss": "text",
    "context_loss": "context",
    "treatment_loss": "treatment",
    "max_objective": "adversary",
    "imputation_loss": "imputation",
    "discriminator_loss": "discriminator",
}
SCORES = {
    "perplexity": "perplexity",
    "mae": "MAE",
    "rouge_2_f": "ROUGE-2",
    "bleu_4": "BLEU-4",
    "fmr": "FMR",
    "usr": "USR",
}
GROWTH = 10
STABLE_MAX_LR = 0.001  # as in configs/released_stable.yaml
SECONDS_TO_FIRST_LINE, SECONDS_BETWEEN_LINES = 5.0, 30.0


@dataclass
class Progress:
    lr: float
    max_lr: float
    epoch: int = 1  # the one under way
    step: int = 0  # of it, done
    stale: int = 0  # epochs without gain, in all
    best_loss: dict[str, float] = field(default_factory=dict)  # by part of the model
    best_epoch: dict[str, int] = field(default_factory=dict)
    sums: dict[str, float] = field(default_factory=dict)  # of the steps of the epoch under way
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


def add_step(sums: dict[str, float], report: dict[str, np.ndarray], batch: Examples) -> None:
    """The sums are plain floats, to be saved."""
    present = batch["present"] > 0
    gains: dict[str, Any] = {name: value for name, value in report.items() if value.ndim == 0}
    gains.update(_steps=1, _rows=present.sum(), _tokens=batch["mask"].sum(), _gate=report["gate"].sum())
    for part in WEIGHTED:
        weights = report[f"{part}_weight"][present].astype(float)
        gains |= {f"_{part}_sum": weights.sum(), f"_{part}_squares": (weights**2).sum()}
        gains[f"_{part}_clipped"] = report[f"{part}_clipped"][present].sum()
        sums[f"_{part}_max"] = max(sums.get(f"_{part}_max", 0.0), float(weights.max(initial=0)))
    for name, gain in gains.items():
        sums[name] = sums.get(name, 0.0) + float(gain)


def epoch_figures(sums: dict[str, float], has_gate: bool) -> dict[str, float]:
    """Mean losses, and for each set of weights its effective sample size, maximum and clipped share.

    The effective sample size (Σw)² / Σw² is a share of the rows; the maximum is a multiple of the mean.
    """
    figures = {name: total / sums["_steps"] for name, total in sums.items() if not name.startswith("_")}
    rows = sums["_rows"]
    for part in WEIGHTED:
        total = sums[f"_{part}_sum"]
        figures[f"{part}_weight_ess"] = total**2 / sums[f"_{part}_squares"] / rows
        figures[f"{part}_weight_max"] = sums[f"_{part}_max"] * rows / total
        figures[f"{part}_weight_clipped"] = sums[f"_{part}_clipped"] / rows
    if has_gate:
        figures["gate"] = sums["_gate"] / sums["_tokens"]
    return figures


def describe(record: dict[str, Any], config: Config) -> str:
    train, valid = record["train"], record["valid"]
    losses = [f"{label} {train[key]:.4g}" for key, label in LOSSES.items() if train.get(key)]
    if "gate" in train:
        losses.append(f"mean gate {train['gate']:.2f}")
    lines = [
        f"Epoch {record['epoch']}/{config.epochs} ({record['seconds']:.0f} s)",
        "  train    " + ", ".join(losses),
        "  valid    "
        + ", ".join(f"{label} {valid[key]:.3f}" for key, label in SCORES.items() if key in valid),
    ]
    if config.debias != "none":
        weights = (
            f"{part}: ESS {train[f'{part}_weight_ess']:.0%}, max {train[f'{part}_weight_max']:.1f}x mean, "
            f"{train[f'{part}_weight_clipped']:.0%} clipped"
            for part in WEIGHTED
            if train[f"{part}_loss"]
        )
        lines.append("  weights  " + "; ".join(weights))
    return "\n".join(lines + [f"  sample   {sentence}" for sentence in valid.get("samples", ())])


def _cure(config: Config) -> str:
    if not config.has_adversary:
        return "a lower --lr" if config.debias == "none" else "a lower --weight_power or --lr"
    if config.max_lr > STABLE_MAX_LR:
        return f"--max_lr {STABLE_MAX_LR}, which slows the adversary"
    bound = "a lower --adversary_bound" if config.adversary_bound else "--adversary_bound 0.5"
    return f"{bound}, or a lower --max_lr or --weight_power"


def runaway_warning(history: list[dict[str, Any]], config: Config) -> str | None:
    """Advice, if the last epoch is the first whose loss is `GROWTH` times that of epoch 1."""
    for record, part in product(history, ("text", "rating")):
        first, loss = (one["train"].get(f"{part}_loss", 0) for one in (history[0], record))
        if 0 < GROWTH * first <= loss:
            warning = (
                f"The weighted {part} loss is running away: it is {loss / first:,.0f} times that of epoch 1, "
                f"so the model is unlikely to learn. Train again with {_cure(config)}"
            )
            return warning if record is history[-1] else None
    return None


class Pace:
    """One for a whole training. Its first step compiles, and so is not timed."""

    def __init__(self) -> None:
        self.compiled = self.has_spoken = False
        self.rows, self.seconds = 0, 0.0

    def begin(self, label: str, steps: int, done: int) -> tqdm:
        if not self.compiled:
            logger.info("Compiling the training step, which may take a minute")
        self.label, self.steps, self.clock = label, steps, time.monotonic()
        self.bar = step_bar(label, steps, done)
        return self.bar

    def step(self, number: int, rows: int, loss: float) -> None:
        before, self.clock = self.clock, time.monotonic()
        if self.compiled:
            self.rows, self.seconds = self.rows + rows, self.seconds + self.clock - before
        self.compiled = True
        figures = f"{self.rows / self.seconds:,.0f} rows/s, loss {loss:.4g}" if self.seconds else ""
        self.bar.set_postfix_str(figures, refresh=False)
        self.bar.update()
        first_is_due = not self.has_spoken and (self.seconds >= SECONDS_TO_FIRST_LINE or number == self.steps)
        if figures and (first_is_due or self.seconds >= SECONDS_BETWEEN_LINES):
            if self.bar.disable:
                logger.info(f"{self.label}, step {number:,} of {self.steps:,}: {figures}")
            self.rows, self.seconds, self.has_spoken = 0, 0.0, True
