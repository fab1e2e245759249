"""How far and how fast a training goes: a bar on a screen, and a line now and then in a file."""

import logging
import time

from tqdm import tqdm

from fairtell.screen import is_watched

logger = logging.getLogger("fairtell")

SECONDS_TO_FIRST_LINE, SECONDS_BETWEEN_LINES = 5.0, 30.0


class Pace:
    """One for a whole training. Its first step compiles, and so is not timed."""

    def __init__(self) -> None:
        self.compiled = self.has_spoken = False
        self.rows, self.seconds = 0, 0.0

    def begin(self, label: str, steps: int, done: int) -> tqdm:
        if not self.compiled:
            logger.info("Compiling the training step, which may take a minute")
        self.label, self.steps, self.clock = label, steps, time.monotonic()
        self.bar = tqdm(None, label, steps, False, initial=done, unit="step", disable=not is_watched())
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
