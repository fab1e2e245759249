"""Pickled reviews as Sentires, NETE, PETER and the USER release publish them, with their splits.

Only plain data is loaded: nothing that a file names is ever imported or called.
"""

import dataclasses
import io
import pickle
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fairtell.config import Config
from fairtell.errors import FairtellError
from fairtell.reading.cells import Precedent
from fairtell.reading.columns import Known, chosen_name
from fairtell.reading.reviews import ReviewLog, review_log
from fairtell.reading.tables import record_table
from fairtell.reading.text import Text, excerpt, magic, read_bytes, read_lines

Review = dict[str, Any]

_SPECIAL_WORDS = ("<bos>", "<eos>", "<pad>", "<unk>")
_ID = r'"?(\d{1,18})(?:\.0)?"?'
# perhaps pandas' row number; user, item, rating, word ids, feature; then `sco`, which nothing uses
_RELEASE_ROW = re.compile(
    rf'(?:\d+\t)?{_ID}\t{_ID}\t([^\t]*)\t"?\[((?:\d{{1,18}}(?:[, ]+|(?=\])))*)\]"?\t{_ID}(?:\t.*)?'
)


class _NumberType:
    """Stands in for `numpy.dtype`, since ratings taken from an array are pickled as NumPy numbers."""

    def __init__(self, code: str, *_: Any) -> None:
        if not re.fullmatch(r"[biuf][1248]|U\d{1,7}", code):
            raise FairtellError(f"NumPy type {code}")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


def _number(kind: _NumberType, content: bytes) -> Any:
    value = np.frombuffer(content, kind.dtype, count=1)[0]
    return float(str(value)) if kind.dtype.kind == "f" else value.item()  # a 32-bit 4.1 stays 4.1


_STAND_INS: dict[str, Callable[..., Any]] = {
    "builtins.set": set,
    "builtins.frozenset": frozenset,
    "collections.OrderedDict": dict,
    "_codecs.encode": lambda text, _: text.encode("latin-1"),  # how protocol 2 stores bytes
    "numpy.dtype": _NumberType,
    "numpy.core.multiarray.scalar": _number,
    "numpy._core.multiarray.scalar": _number,
}


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        stand_in = _STAND_INS.get(f"{module.replace('__builtin__', 'builtins')}.{name}")
        if stand_in is None:
            raise FairtellError(f"{module}.{name}")
        return lambda *arguments: stand_in(*arguments)  # a pickle can set attributes on what it is handed


def is_pickle(path: Path) -> bool:
    named = path.name.lower().removesuffix(".gz").endswith((".pickle", ".pkl"))
    return named or bool(re.match(rb"\x80[\x02-\x05]", magic(path)))


def _load_records(path: Path, max_gb: float) -> list[dict[Any, Any]]:
    content = io.BytesIO(read_bytes(path, max_gb))
    try:
        records = _PlainUnpickler(content, encoding="utf-8").load()
    except FairtellError as error:
        raise FairtellError(
            f"{path} holds more than plain data ({excerpt(str(error))}), and loading that could run code; "
            "save the reviews as CSV or JSON"
        ) from error
    except Exception as error:  # the pickle module's documentation sets no bound on what damage raises
        raise FairtellError(
            f"{path} is cut short or is no pickle ({excerpt(str(error))}); copy it again"
        ) from error
    if content.read(1) == b"\x80":
        raise FairtellError(f"{path} holds several pickles in a row; save all reviews as one list")
    if not isinstance(records, list | tuple) or not all(isinstance(record, dict) for record in records):
        raise FairtellError(f"{path} is not a list of dicts, one per review; save it so, or as CSV")
    return list(records)


def read_pickled(
    path: Path, splits: dict[str, Path], config: Config, precedent: Precedent | None
) -> ReviewLog:
    reviews, notes = _load_records(path, config.max_input_gb), []
    release = any(file.suffix == ".csv" for file in splits.values())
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
    records = _split_records(splits, reviews, release, sides, config) if splits else enumerate(reviews, 1)
    table = record_table(path, records, "record", Known(config))
    log = review_log(table, config, precedent, ["opinion"] if extracted else [])
    if splits and (unused := len(reviews) - len(sides)):
        log.dropped["in no split"] += unused
        first = next(row for row in range(len(reviews)) if row not in sides)
        notes.append(f"rows of {path.name} that are in no split: {unused:,} (first at record {first + 1})")
    if shared := sum(len(names) > 1 for names in sides.values()):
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
            opinion = opinion if isinstance(opinion, str) else ""
            return {"text": sentence, "feature": feature, "opinion": opinion}
        case None:
            return {"text": "", "feature": "", "opinion": ""}
    raise FairtellError(
        f"{path}, record {row + 1}: 'template' is not (feature, adjective, sentence, score); "
        "correct it, or save the reviews as CSV with a 'feature' column"
    )


def _split_records(
    splits: dict[str, Path], reviews: list[Review], release: bool, sides: dict[int, set[str]], config: Config
) -> Iterator[tuple[int, Review]]:
    """The reviews in the order of the split files, numbered by their place in the pickle."""
    encoded = _release_encoding(reviews, config.vocab_size) if release else {}
    for split, path in splits.items():
        row = None
        listed = _release_rows(path, encoded, sides, config) if release else _index_rows(path, len(reviews))
        for row, changes in listed:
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
    lines = enumerate(Text(path, config.encoding, config.max_input_gb), 1)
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
