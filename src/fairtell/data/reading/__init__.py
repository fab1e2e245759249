"""Reviews from any ordinary file or folder."""

from pathlib import Path

from fairtell.config import Config
from fairtell.data.reading.formats import open_table, read_table
from fairtell.data.reading.rows import review_log
from fairtell.data.reading.streams import read_lines
from fairtell.data.reviews import ReviewLog

__all__ = ["read_lines", "read_reviews", "read_table", "source_files"]


def read_reviews(path: Path, config: Config) -> ReviewLog:
    return review_log(open_table(path, config), config)


def source_files(path: Path, config: Config) -> list[Path]:
    return [path]
