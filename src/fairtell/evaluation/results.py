"""Where a run's results may be written, and which sentences a report on it may show."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fairtell.data.prepared import Prepared
from fairtell.errors import FairtellError
from fairtell.evidence.discretion import WITHHELD, censor
from fairtell.evidence.suppression import Suppressed
from fairtell.files import read_json
from fairtell.storage.run_folder import shop_in
from fairtell.storage.runs import RECORD, Run


def check_free(folder: Path, run: Run, names: Sequence[str], advice: str) -> None:
    """Earlier results may be replaced, but not those in another run, nor other files of these names."""
    if folder.resolve().is_relative_to(run.folder.resolve()):
        return
    with suppress(FairtellError, KeyError, TypeError):
        if read_json(folder / names[0])["about"]["run"] and not (folder / RECORD).exists():
            return
    for file in filter(Path.exists, (folder / name for name in (RECORD, *names))):
        raise FairtellError(f"{file} is not of this run's scores", advice)


class Censor:
    """A report is made to be shared, so it withholds what the runs or their exports keep from customers."""

    def __init__(self, runs: Sequence[Run], data: Prepared) -> None:
        shops = [shop_in(run.folder, ()) for run in runs]
        self.quotes = all(shop.quotes for shop in shops) and all(run.config.quotes for run in runs)
        self.hidden, self.fit = Suppressed(rule for shop in shops for rule in shop.hidden), censor(data)

    def written(self, item: str, text: str) -> str:
        """A model's own sentence."""
        return text and (self.fit(text) if self.hidden.shows(item, text) else WITHHELD)

    def said(self, item: str, text: str) -> str:
        """A reviewer's sentence."""
        return self.served(item, self.written(item, text))

    def served(self, item: str, text: str) -> str:
        """A clause that has passed the evidence's checks."""
        return text and (text if self.quotes and self.hidden.shows(item, text) else WITHHELD)
