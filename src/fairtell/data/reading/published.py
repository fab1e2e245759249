"""Pickled reviews as Sentires, NETE, PETER and the USER release publish them, with their splits."""

import dataclasses
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

from fairtell.config import Config
from fairtell.data.reading.layouts import Layout
from fairtell.data.reading.names import Known, chosen_name, excerpt
from fairtell.data.reading.pickles import load_records
from fairtell.data.reading.records import record_table
from fairtell.data.reading.rows import review_log
from fairtell.data.reading.streams import open_text, read_lines
from fairtell.data.reviews import ReviewLog
from fairtell.errors import FairtellError

Review = dict[str, Any]

_SPECIAL_WORDS = ("<bos>", "<eos>", "<pad>", "<unk>")
_ID = r'"?(\d{1,18})(?:\.0)?"?'
# perhaps pandas' row number; user, item, rating, word ids, feature; then `sco`, which nothing uses
_RELEASE_ROW = re.compile(
    rf'(?:\d+\t)?{_ID}\t{_ID}\t([^\t]*)\t"?\[((?:\d{{1,18}}(?:[, ]+|(?=\])))*)\]"?\t{_ID}(?:\t.*)?'
)


def read_pickled(layout: Layout, config: Config) -> ReviewLog:
    path, notes = layout.reviews, []
    reviews = load_records(path, config.max_input_gb)
    release = any(file.suffix == ".csv" for file in layout.splits.values())
    extracted = release or any("template" in review for review in reviews)
    annotated = [
        review for review in reviews if review.get("sentence") and isinstance(review["sentence"], list)
    ]
    if annotated and not extracted and not chosen_name(config, "text"):
        extracted = True
        for review in annotated:  # as in NETE, a review stands for one sentence
            review["template"] = review["sentence"][0]
        notes.append(
            f"the first Sentires annotation of each review is used ({len(annotated):,} of {len(reviews):,} "
            "reviews have one); --text_column text mines the full text instead"
        )
    for row, review in enumerate(reviews):
        reviews[row] = _scalars(review) | (_template(review, path, row) if extracted else {})
    if extracted:
        config = dataclasses.replace(config, text_column="text", feature_column="feature")
    sides: dict[int, set[str]] = {}  # the splits that each row is in
    records = (
        _split_records(layout, reviews, release, sides, config) if layout.splits else enumerate(reviews, 1)
    )
    table = record_table(path, records, "record", Known(config))
    log = review_log(table, config, ["opinion"] if extracted else [])
    if layout.splits and (unused := len(reviews) - len(sides)):
        log.dropped["in no split"] += unused
        first = next(row for row in range(len(reviews)) if row not in sides)
        notes.append(f"rows of {path.name} that are in no split: {unused:,} (first at record {first + 1})")
    if shared := sum(len(splits) > 1 for splits in sides.values()):
        notes.append(f"reviews that the given split puts on two sides, which inflates scores: {shared:,}")
    return dataclasses.replace(log, extracted=extracted, notes=log.notes + notes)


def _scalars(review: Review) -> Review:
    """Without `predicted`: that is another model's guess at the feature, and no attribute."""
    return {
        name: value
        for name, value in review.items()
        if isinstance(name, str) and name != "predicted" and isinstance(value, str | bytes | int | float)
    }


def _template(review: Review, path: Path, row: int) -> Review:
    match review.get("template"):
        case (str(feature), opinion, str(sentence), *_):
            return {
                "text": sentence,
                "feature": feature,
                "opinion": opinion if isinstance(opinion, str) else "",
            }
        case None:
            return {"text": "", "feature": "", "opinion": ""}
    raise FairtellError(
        f"{path}, record {row + 1}: 'template' is not (feature, adjective, sentence, score); "
        "correct it, or save the reviews as CSV with a 'feature' column"
    )


def _split_records(
    layout: Layout, reviews: list[Review], release: bool, sides: dict[int, set[str]], config: Config
) -> Iterator[tuple[int, Review]]:
    """The reviews in the order of the split files, numbered by their place in the pickle."""
    encoded = _release_encoding(reviews, config.vocab_size) if release else {}
    for split, path in layout.splits.items():
        row = None
        for row, changes in (
            _release_rows(path, encoded, sides, config) if release else _index_rows(path, len(reviews))
        ):
            sides.setdefault(row, set()).add(split)
            yield row + 1, reviews[row] | changes | {"split": split}
        if row is None:
            raise FairtellError(f"{path} lists no reviews; copy it again")


def _index_rows(path: Path, count: int) -> Iterator[tuple[int, Review]]:
    for word in " ".join(read_lines(path)).split():
        if not (word.isdecimal() and len(word) < 19 and int(word) < count):
            raise FairtellError(
                f"{path}: '{excerpt(word)}' is not a row of the pickle (0 to {count - 1}); "
                "use the index folders that were made for this pickle"
            )
        yield int(word), {}


def _release_encoding(reviews: list[Review], vocab_size: int) -> dict[tuple[int, ...], list[int]]:
    """The pickle's rows by the numbers that the release writes for them: user, item, words, feature."""
    counts = Counter(word for review in reviews for word in [*review["text"].split(), review["feature"]])
    for word in _SPECIAL_WORDS:
        del counts[word]
    words = [word for word, _ in counts.most_common(vocab_size)] if len(counts) > vocab_size else counts
    ids = {word: index for index, word in enumerate([*_SPECIAL_WORDS, *words])}
    users: dict[str, int] = {}
    items: dict[str, int] = {}
    rows = defaultdict(list)
    for row, review in enumerate(reviews):
        user = users.setdefault(repr(review.get("user")), len(users))
        item = items.setdefault(repr(review.get("item")), len(items))
        sentence = (ids.get(word, ids["<unk>"]) for word in [*review["text"].split(), review["feature"]])
        rows[(user, item, *sentence)].append(row)
    return rows


def _release_rows(
    path: Path, encoded: dict[tuple[int, ...], list[int]], used: Container[int], config: Config
) -> Iterator[tuple[int, Review]]:
    """Each line's row in the pickle, and its rating. Among equal rows, one not in `used` is preferred."""
    lines = enumerate(open_text(path, config.encoding, config.max_input_gb), 1)
    for position, (number, line) in enumerate(pair for pair in lines if pair[1].strip()):
        if not (match := _RELEASE_ROW.fullmatch(line.strip())):
            if position == 0:
                continue  # the header
            raise FairtellError(
                f"{path}, line {number}: expected tab-separated user, item, rating, [word ids], feature, "
                f"found '{excerpt(line.strip())}'; copy the file again"
            )
        key = tuple(map(int, [match[1], match[2], *match[4].replace(",", " ").split(), match[5]]))
        if not (rows := encoded.get(key)):
            raise FairtellError(
                f"{path}, line {number}: its ids match no sentence in the pickle with --vocab_size "
                f"{config.vocab_size}; set the size that the files were made with, and use their own pickle"
            )
        yield next((row for row in rows if row not in used), rows[0]), {"rating": match[3]}
