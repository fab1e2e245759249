"""Pickled reviews, with the splits that NETE, PETER and the USER release keep beside them."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairtell.config import Config
from fairtell.data.reading.layouts import Layout
from fairtell.data.reading.names import excerpt
from fairtell.data.reading.pickles import load_records
from fairtell.data.reading.records import record_table
from fairtell.data.reading.release import ReleaseIds, release_rows
from fairtell.data.reading.rows import review_log
from fairtell.data.reading.streams import read_lines
from fairtell.data.reviews import ReviewLog
from fairtell.errors import FairtellError

Review = dict[str, Any]


def read_pickled(layout: Layout, config: Config) -> ReviewLog:
    path = layout.reviews
    reviews = load_records(path, config.max_input_gb)
    extracted = bool(layout.release_files) or any("template" in review for review in reviews)
    for row, review in enumerate(reviews):
        reviews[row] = _scalars(review) | (_template(review, path, row) if extracted else {})
    if extracted:
        config = dataclasses.replace(config, text_column="text", feature_column="feature")
    sides: dict[int, set[str]] = {}  # the splits that each row is in
    presplit = bool(layout.release_files or layout.index_files)
    records = _split_records(layout, reviews, sides, config) if presplit else enumerate(reviews, 1)
    log = review_log(record_table(path, records, "record", set()), config)
    log.extracted = extracted
    if presplit and (unused := len(reviews) - len(sides)):
        log.dropped["in no split"] += unused
        first = next(row for row in range(len(reviews)) if row not in sides)
        log.notes.append(
            f"rows of {path.name} that are in no split: {unused:,} (first at record {first + 1})"
        )
    if shared := sum(len(splits) > 1 for splits in sides.values()):
        log.notes.append(f"reviews that the given split puts on two sides, which inflates scores: {shared:,}")
    return log


def _scalars(review: Review) -> Review:
    """Without `predicted`: that is another model's guess at the feature, and no attribute."""
    return {
        name: value
        for name, value in review.items()
        if isinstance(name, str) and name != "predicted" and isinstance(value, str | bytes | int | float)
    }


def _template(review: Review, path: Path, row: int) -> Review:
    match review.get("template"):
        case (str(feature), _, str(sentence), *_):
            return {"text": sentence, "feature": feature}
        case None:  # counted later, as a row with empty text
            return {"text": "", "feature": ""}
    raise FairtellError(
        f"{path}, record {row + 1}: 'template' is not (feature, adjective, sentence, score); "
        "correct it, or save the reviews as CSV with a 'feature' column"
    )


def _split_records(
    layout: Layout, reviews: list[Review], sides: dict[int, set[str]], config: Config
) -> Iterator[tuple[int, Review]]:
    """The reviews in the order of the split files, numbered by their place in the pickle."""
    ids = ReleaseIds(reviews, config.vocab_size) if layout.release_files else None
    for split, path in (layout.release_files or layout.index_files).items():
        if ids:
            entries = ((row, {"rating": rating}) for row, rating in release_rows(path, ids, sides, config))
        else:
            entries = ((row, {}) for row in _index_rows(path, len(reviews)))
        row = None
        for row, changes in entries:
            sides.setdefault(row, set()).add(split)
            yield row + 1, reviews[row] | changes | {"split": split}
        if row is None:
            raise FairtellError(f"{path} lists no reviews; copy it again")


def _index_rows(path: Path, count: int) -> Iterator[int]:
    for word in " ".join(read_lines(path)).split():
        if not (word.isdecimal() and len(word) < 19 and int(word) < count):
            raise FairtellError(
                f"{path}: '{excerpt(word)}' is not a row of the pickle (0 to {count - 1}); "
                "use the index folders that were made for this pickle"
            )
        yield int(word)
