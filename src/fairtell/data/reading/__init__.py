"""Reviews from any ordinary file, folder or data frame."""

from pathlib import Path

import pandas as pd

from fairtell.config import Config
from fairtell.data.reading.formats import join_tables, open_table, read_table
from fairtell.data.reading.layouts import find_layout, source_files
from fairtell.data.reading.pickles import is_pickle
from fairtell.data.reading.published import read_pickled
from fairtell.data.reading.rows import review_log
from fairtell.data.reading.streams import read_lines
from fairtell.data.reading.table import frame_table
from fairtell.data.reviews import ReviewLog

__all__ = ["read_frame", "read_lines", "read_reviews", "read_table", "source_files"]


def read_reviews(path: Path, config: Config) -> ReviewLog:
    layout = find_layout(path, config)
    if layout.parts:
        return review_log(join_tables(path, layout.parts, config), config)
    if is_pickle(layout.reviews):
        return read_pickled(layout, config)
    return review_log(open_table(layout.reviews, config), config)


def read_frame(frame: pd.DataFrame, config: Config) -> ReviewLog:
    """As `read_reviews` would read the frame from a file. Messages count its rows from 1."""
    return review_log(frame_table(Path("the data frame"), [frame], frame.columns), config)
