"""score = log P(the user chooses the item) + log P(likes it | predicted rating) - long_tail · log p̂(item)"""

import base64
import io
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any
from zipfile import BadZipFile

import numpy as np
from scipy.sparse import csr_matrix

from fairtell.data.catalog import Index
from fairtell.errors import FairtellError
from fairtell.ranking.signals import NAMES, Signals

Rate = Callable[[np.ndarray, np.ndarray], np.ndarray]  # (user ids, item ids) -> predicted ratings
Ids = Sequence[int] | np.ndarray

SHORTLIST = 100
NAMED, LEAST_GAIN = 2, 0.01  # of the user's items, for one answer; in the units of the score
_CELLS_AT_ONCE = 1_000_000
_MATRICES, _PARTS, _VECTORS = (
    ("seen", "cosine", "ease"),
    ("data", "indices", "indptr"),
    ("user_level", "quality"),
)


@dataclass(frozen=True)
class Names:
    """The catalog's users and items, and after them those that only reviews outside training name."""

    users: list[str]
    items: list[str]

    @cached_property
    def user_ids(self) -> Index:
        return Index(self.users)

    @cached_property
    def item_ids(self) -> Index:
        return Index(self.items)


@dataclass(eq=False)
class Ranker:
    """Ids are those of `names`, or else the catalog's. Any other user gets well-liked popular items.

    `settings` has the `weights` of the signals, and the `slope` and `intercept` of the logistic
    curve from a predicted rating to the chance that the user likes the item.
    """

    signals: Signals
    settings: dict[str, Any]
    names: Names | None = None

    @property
    def users(self) -> int:
        return self.signals.seen.shape[0] - 1

    @property
    def items(self) -> int:
        return self.signals.seen.shape[1]

    def reviewed(self, user: int) -> np.ndarray:
        return self.signals.seen[self._known([user])].indices

    def top(
        self,
        user: int,
        k: int,
        rate: Rate,
        items: Ids | None = None,
        exclude: Ids = (),
        long_tail: float = 0.0,
    ) -> tuple[np.ndarray, np.ndarray]:
        """At most `k` item ids, best first, and their scores.

        They are drawn from `items`, or else from all that the user has not reviewed. Ids outside the
        catalog are passed over.
        """
        everything = np.arange(self.items)
        allowed = ~np.isin(everything, self.reviewed(user)) if items is None else np.isin(everything, items)
        allowed &= ~np.isin(everything, exclude)
        ids, scores = next(self._best(self._known([user]), allowed[None], k, rate, [long_tail]))
        return ids[ids >= 0], scores[ids >= 0]

    def lists(self, users: Ids, k: int, rate: Rate, long_tails: Sequence[float] = (0.0,)) -> np.ndarray:
        """(long_tails, users, k) ids as `top` gives them, then -1 where the unseen items run out."""
        found = np.full((len(long_tails), len(users), k), -1)
        for rows in batches(len(users), self.items):
            batch = self._known(users[rows])
            unseen = self.signals.seen[batch].toarray() == 0
            for turn, (ids, _) in enumerate(self._best(batch, unseen, k, rate, long_tails)):
                found[turn, rows, : ids.shape[1]] = ids
        return found

    def scores(self, user: int, items: Ids, rate: Rate, long_tail: float = 0.0) -> np.ndarray:
        """The scores of `top`: about how many standard deviations an item is above the user's average one."""
        users, ids = self._known([user]), np.asarray(items, dtype=np.int64)
        if not len(ids):
            return np.zeros(0)
        choice = self._choice(self.signals.seen[users]) - self._discount(long_tail)
        exact = choice[:, ids] + self._liking(rate(users.repeat(len(ids)), ids))
        return _standardised(exact, choice + self._rough_liking(users))[0]

    def because(self, user: int, items: np.ndarray) -> list[list[int]]:
        """For each item, those of the user's own without which it would score lower, the weightiest first.

        The item-by-item matrices nominate them, and the score is then worked out again without each.
        """
        signals, own = self.signals, self.reviewed(user)
        links = (signals.cosine[own][:, items] + signals.ease[own][:, items]).toarray()  # (own, items)
        nearest = np.argsort(-links, axis=0, kind="stable")[:NAMED]
        is_linked = np.take_along_axis(links, nearest, 0) > 0
        if not len(tried := np.unique(nearest[is_linked])):
            return [[] for _ in items]
        histories = np.zeros((1 + len(tried), self.items), np.float32)
        histories[:, own] = 1
        histories[1 + np.arange(len(tried)), own[tried]] = 0
        rough = self._choice(csr_matrix(histories)) + self._rough_liking(self._known([user]))
        scores = _standardised(rough[:, items], rough)
        gains = np.zeros_like(links)
        gains[tried] = scores[0] - scores[1:]
        return [
            [int(own[at]) for at in sorted(places[linked], key=lambda at: -gain[at]) if gain[at] > LEAST_GAIN]
            for places, linked, gain in zip(nearest.T, is_linked.T, gains.T, strict=True)
        ]

    def _best(
        self, users: np.ndarray, allowed: np.ndarray, k: int, rate: Rate, long_tails: Sequence[float]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Ids and scores for each of `long_tails`. Biases stand in for `rate` until there is a shortlist."""
        choice, rough = self._choice(self.signals.seen[users]), self._rough_liking(users)
        choices = [choice - self._discount(long_tail) for long_tail in long_tails]
        lots = _lots(users, self.items)
        size = min(max(SHORTLIST, 2 * k), self.items)
        shortlists = [
            np.argpartition(np.where(allowed, lots - (one + rough), np.inf), size - 1, axis=1)[:, :size]
            for one in choices
        ]
        rows = np.arange(len(users))[:, None]
        asked = np.zeros_like(allowed)
        asked[rows, np.hstack(shortlists)] = True
        row, item = np.nonzero(asked & allowed)
        liking = np.full(allowed.shape, -np.inf)
        if len(row):
            liking[row, item] = self._liking(rate(users[row], item))
        for one, ids in zip(choices, shortlists, strict=True):
            exact = one[rows, ids] + liking[rows, ids]
            order = np.lexsort((lots[rows, ids], -exact))[:, :k]
            best = exact[rows, order]
            yield np.where(best > -np.inf, ids[rows, order], -1), _standardised(best, one + rough)

    def _known(self, users: Ids) -> np.ndarray:
        ids = np.asarray(users, dtype=np.int64)
        return np.where((ids >= 0) & (ids < self.users), ids, self.users)

    def _choice(self, history: csr_matrix) -> np.ndarray:
        """(users, items) log-probabilities, up to a constant per user. With nothing personal, popularity."""
        choice = np.tile(self.signals.log_popularity, (history.shape[0], 1))
        if (linked := self.signals.linked(history)).any():
            blend = np.zeros_like(choice[linked])
            for name, signal in zip(NAMES, self.signals.of(history[linked]), strict=True):
                blend += self.settings["weights"][name] * signal
            choice[linked] = blend
        return choice

    def _discount(self, long_tail: float) -> np.ndarray:
        if not 0 <= long_tail <= 1:
            raise FairtellError(f"long_tail must be between 0 and 1, not {long_tail}")
        return long_tail * self.signals.log_popularity

    def _liking(self, ratings: np.ndarray) -> np.ndarray:
        odds = self.settings["slope"] * np.asarray(ratings) + self.settings["intercept"]
        return np.minimum(odds, 0) - np.log(1 + np.exp(-np.abs(odds)))

    def _rough_liking(self, users: np.ndarray) -> np.ndarray:
        return self._liking(self.signals.user_level[users, None] + self.signals.quality)

    def to_json(self) -> dict[str, Any]:
        arrays = {name: getattr(self.signals, name) for name in _VECTORS}
        for name in _MATRICES:
            arrays |= {f"{name}_{part}": getattr(getattr(self.signals, name), part) for part in _PARTS}
        np.savez_compressed(packed := io.BytesIO(), **arrays)
        content = {"settings": self.settings, "arrays": base64.b64encode(packed.getvalue()).decode()}
        return content | (asdict(self.names) if self.names else {})

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Ranker":
        """Raises ValueError, KeyError or TypeError if `content` is damaged."""
        try:
            arrays = dict(np.load(io.BytesIO(base64.b64decode(content["arrays"]))))
        except (BadZipFile, EOFError, zlib.error) as error:
            raise ValueError(f"the ranker's arrays cannot be read: {error}") from error
        user_level, quality = (arrays[name] for name in _VECTORS)
        seen, cosine, ease = (
            csr_matrix(tuple(arrays[f"{name}_{part}"] for part in _PARTS), shape=(len(rows), len(quality)))
            for name, rows in zip(_MATRICES, (user_level, quality, quality), strict=True)
        )
        for matrix in (seen, cosine, ease):
            matrix.check_format()  # SciPy's products trust the indices
        stored = content["settings"]
        settings: dict[str, Any] = {name: float(stored[name]) for name in ("slope", "intercept")}
        for kind in ("weights", *stored.keys() & {"served_weights"}):
            settings[kind] = {name: float(stored[kind][name]) for name in NAMES}
        names = (
            Names(*(list(map(str, content[side])) for side in ("users", "items")))
            if "users" in content
            else None
        )
        if names and seen.shape != (len(names.users) + 1, len(names.items)):
            raise ValueError("the ranker's names do not fit its arrays")
        return cls(Signals(seen, cosine, ease, user_level, quality), settings, names)


def batches(users: int, items: int) -> Iterator[slice]:
    """Slices of users whose dense scores are small enough to hold at once."""
    step = max(1, _CELLS_AT_ONCE // items)
    return (slice(start, start + step) for start in range(0, users, step))


def _standardised(scores: np.ndarray, among: np.ndarray) -> np.ndarray:
    spread = np.maximum(among.std(axis=1, keepdims=True), 0.01)
    return (scores - among.mean(axis=1, keepdims=True)) / spread


def _lots(users: np.ndarray, items: int) -> np.ndarray:
    """(users, items) tiny fixed amounts that break ties, in another order for each user."""
    mixed = (
        np.arange(items, dtype=np.uint32) + (users[:, None].astype(np.uint32) + 1) * 0x632BE5AB
    ) * 0x2C1B3C6D
    mixed = (mixed ^ (mixed >> 15)) * 0x297A2D39
    return mixed * 1e-19
