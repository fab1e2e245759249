"""The suppress list in force: the model's own, and that of a file which may change at any time."""

import logging
from collections.abc import Collection
from pathlib import Path

from fairtell.config import make_config
from fairtell.errors import FairtellError
from fairtell.evidence.suppression import Suppressed
from fairtell.files import stamps_of
from fairtell.ranking.shop import read_suppressed

logger = logging.getLogger("fairtell")


class SuppressList:
    def __init__(self, stored: list[tuple[str, str]], path: str, known: Collection[str]) -> None:
        self.stored, self.known = stored, known
        self.paths = [Path(path).absolute()] if path else []
        self.stamps = stamps_of(self.paths)
        self.rules = self._read()

    def now(self) -> Suppressed:
        """A file that has gone, or cannot be read, brings nothing back into view."""
        if (stamps := stamps_of(self.paths)) != self.stamps:
            try:
                self.rules = self._read()
            except FairtellError as error:
                logger.warning(f"The suppress list stays as it was: {error}")
            self.stamps = stamps
        return self.rules

    def _read(self) -> Suppressed:
        listed = (read_suppressed(make_config(suppress_path=str(path)), self.known) for path in self.paths)
        return Suppressed(self.stored + next(listed, []))
