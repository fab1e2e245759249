"""How a person follows a job: whether to draw progress bars, and curves for TensorBoard."""

import os
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from fairtell.errors import FairtellError
from fairtell.files import PRIVATE_FILE

EVENT_FILES = "events.out.tfevents.*.fairtell"


def is_watched() -> bool:
    """A notebook's stream is no terminal, but it redraws a line as one does."""
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")


def step_bar(label: str, steps: int, done: int) -> tqdm:
    return tqdm(desc=label, total=steps, initial=done, unit="step", leave=False, disable=not is_watched())


class Board:
    """An event file in a run's folder. TensorBoard's own writer would make it readable by all."""

    def __init__(self, folder: Path, wanted: bool) -> None:
        self.wanted, self.path = wanted, folder / EVENT_FILES.replace("*", str(time.time_ns()))
        if not wanted:
            return
        try:
            from tensorboard.compat.proto.event_pb2 import Event
            from tensorboard.summary.writer.record_writer import RecordWriter
        except ImportError:
            raise FairtellError(
                '--tensorboard needs the tensorboard extra: run pip install ".[tensorboard]" in the checkout'
            ) from None
        self.event, self.writer = Event, RecordWriter

    def add(self, group: str, figures: Mapping[str, Any], step: int) -> None:
        """Only numbers are written, as sample sentences may repeat a review."""
        if not self.wanted:
            return
        numbers = {f"{group}/{key}": x for key, x in figures.items() if isinstance(x, int | float)}
        values = [{"tag": tag, "simple_value": number} for tag, number in numbers.items()]
        event = self.event(wall_time=time.time(), step=step, summary={"value": values})
        # A full disk or a deleted folder is reported by the checkpoint, which matters.
        with suppress(OSError), open(self.path, "ab", opener=partial(os.open, mode=PRIVATE_FILE)) as stream:
            self.writer(stream).write(event.SerializeToString())
