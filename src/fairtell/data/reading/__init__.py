"""Reviews from any ordinary file or folder."""

from pathlib import Path

import pandas as pd

from fairtell.config import Config
from fairtell.data.reading.formats import open_table, read_table
from fairtell.data.reading.layouts import find_layout, source_files
from fairtell.data.reading.pickles import is_pickle
from fairtell.data.reading.presplit import read_pickled
from fairtell.data.reading.rows import review_log
from fairtell.data.reading.streams import read_lines
from fairtell.data.reading.table import Table
from fairtell.data.reviews import ReviewLog

__all__ = ["read_frame", "read_lines", "read_reviews", "read_table", "source_files"]


def read_reviews(path: Path, config: Config) -> ReviewLog:
    layout = find_layout(path, config)
    if layout.parts:
        parts = [read_table(part, config).assign(split=split) for split, part in layout.parts.items()]
        return read_frame(pd.concat(parts), config)
    if is_pickle(layout.reviews):
        return read_pickled(layout, config)
    return review_log(open_table(layout.reviews, config), config)


def read_frame(frame: pd.DataFrame, config: Config) -> ReviewLog:
    cells = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    return review_log(
        Table(Path("the frame"), list(map(str, frame.columns)), enumerate(cells, 1), "row"), config
    )
