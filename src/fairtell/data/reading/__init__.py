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
from fairtell.data.reading.table import Table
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
    header = [str(name).strip() for name in frame.columns]
    # Widened to 64 bits, a 32-bit 4.1 would become 4.099999904632568.
    columns = [
        c.to_numpy().astype(str).astype(float).tolist() if c.dtype == "float32" else c
        for _, c in frame.items()
    ]
    rows = (dict(zip(header, cells, strict=True)) for cells in zip(*columns, strict=True))
    return review_log(Table(Path("the data frame"), header, enumerate(rows, 1), "row"), config)
