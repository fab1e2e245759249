"""The USER release's split files, whose numbers are traced back to rows of its pickle."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from fairtell.config import Config
from fairtell.data.reading import streams
from fairtell.data.reading.names import excerpt
from fairtell.errors import FairtellError

_SPECIAL_WORDS = ("<bos>", "<eos>", "<pad>", "<unk>")
_UNKNOWN = 3
_ID = r'"?(\d{1,18})(?:\.0)?"?'
# perhaps pandas' row number; user, item, rating, word ids, feature; then `sco`, which nothing uses
_ROW = re.compile(
    rf'(?:\d+\t)?{_ID}\t{_ID}\t([^\t]*)\t"?\[((?:\d{{1,18}}(?:[, ]+|(?=\])))*)\]"?\t{_ID}(?:\t.*)?'
)


class ReleaseIds:
    """Users, items and words, numbered as the release numbers them."""

    def __init__(self, reviews: Sequence[dict[str, Any]], vocab_size: int) -> None:
        self._reviews = reviews
        users: dict[Any, int] = {}
        items: dict[Any, int] = {}
        counts: Counter[str] = Counter()
        self._rows: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        for row, review in enumerate(reviews):
            user = users.setdefault(repr(review.get("user")), len(users))
            item = items.setdefault(repr(review.get("item")), len(items))
            self._rows[user, item].append(row)
            counts.update([*review["text"].split(), review["feature"]])
        for word in _SPECIAL_WORDS:
            del counts[word]
        words = [word for word, _ in counts.most_common(vocab_size)] if len(counts) > vocab_size else counts
        self._word_ids = {word: index for index, word in enumerate(chain(_SPECIAL_WORDS, words))}

    def matching_rows(self, user: int, item: int, words: list[int], feature: int) -> list[int]:
        """The pickle's rows that the release would have written as these numbers."""
        return [
            row
            for row in self._rows.get((user, item), [])
            if self._encode([self._reviews[row]["feature"]]) == [feature]
            and self._encode(self._reviews[row]["text"].split()) == words
        ]

    def _encode(self, words: list[str]) -> list[int]:
        return [self._word_ids.get(word, _UNKNOWN) for word in words]


def release_rows(
    path: Path, ids: ReleaseIds, used: Container[int], config: Config
) -> Iterator[tuple[int, str]]:
    """Each line's row in the pickle, and its rating. Among equal rows, one not in `used` is preferred."""
    blocks = streams.text_blocks(path, config.encoding, config.max_input_gb, [])
    lines = (
        (number, line) for number, line in enumerate(streams.split_lines(path, blocks), 1) if line.strip()
    )
    for position, (number, line) in enumerate(lines):
        match = _ROW.fullmatch(line.strip())
        if not match and position == 0:
            continue  # the header
        if not match:
            raise FairtellError(
                f"{path}, line {number}: expected tab-separated user, item, rating, [word ids], feature, "
                f"found '{excerpt(line)}'; copy the file again"
            )
        words = [int(word) for word in match[4].replace(",", " ").split()]
        rows = ids.matching_rows(int(match[1]), int(match[2]), words, int(match[5]))
        if not rows:
            raise FairtellError(
                f"{path}, line {number}: its ids match no sentence in the pickle with --vocab_size "
                f"{config.vocab_size}; set the size that the files were made with, and use their own pickle"
            )
        yield next((row for row in rows if row not in used), rows[0]), match[3]
