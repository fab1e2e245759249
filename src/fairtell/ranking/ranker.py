"""score = log P(the user chooses the item) + log P(likes it | predicted rating) - long_tail · log p̂(item)"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from fairtell.data.catalog import Index, UserIndex
from fairtell.files import packed_arrays, unpacked_arrays
from fairtell.ranking.signals import NAMES, Signals

Rate = Callable[[np.ndarray, np.ndarray], np.ndarray]  # (user ids, item ids) -> predicted ratings
Ids = Sequence[int] | np.ndarray

SHORTLIST = 100
NAMED, LEAST_GAIN = 2, 0.01  # of the user's items, for one answer; in the units of the score
RESCORED_ITEMS, RESCORED_REVIEWS = 10_000, 250_000  # beyond these, scoring again for `because` is too slow
LEAST_LINK = 0.1  # of an item's links to the history: what is named there
_CELLS_AT_ONCE = 1_000_000
_MATRICES, _VECTORS = ("seen", "cosine", "ease"), ("user_level", "quality")
_PARTS = ("data", "indices", "indptr")


@dataclass(frozen=True)
class Names:
    """The catalog's users and items, and after them those that only reviews outside training name."""

    users: list[str]
    items: list[str]

    @cached_property
    def user_ids(self) -> Index:
        return UserIndex(self.users)

    @cached_property
    def item_ids(self) -> Index:
        return Index(self.items)


class People(NamedTuple):
    """Those for whom lists are made together."""

    users: np.ndarray  # a visitor is the unknown user
    histories: csr_matrix  # (people, items)
    leanings: np.ndarray | float = 0.0  # (people, items) log-odds, from what the log cannot tell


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

    def people(self, users: Ids, histories: Sequence[Ids] = ()) -> People:
        """Each has the items that they reviewed, and those of their entry in `histories`."""
        ids = np.asarray(users, dtype=np.int64)
        ids = np.where((ids >= 0) & (ids < self.users), ids, self.users)
        seen = self.signals.seen[ids]
        if any(sizes := list(map(len, histories))):
            cells = np.repeat(np.arange(len(ids)), sizes), np.concatenate(list(histories)).astype(int)
            seen = (seen + csr_matrix((np.ones(sum(sizes), np.float32), cells), seen.shape)).sign()
        return People(ids, seen)

    def top(
        self, people: People, k: int, rate: Rate, allowed: np.ndarray | None = None, long_tail: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """(people, at most k) item ids, best first and -1 where they run out, and their scores.

        `allowed` is (people, items), and by default holds all that are not in their histories.
        """
        return next(self._best(people, allowed, k, rate, [long_tail]))

    def lists(self, users: Ids, k: int, rate: Rate, long_tails: Sequence[float] = (0.0,)) -> np.ndarray:
        """(long_tails, users, k) ids as `top` gives them."""
        found = np.full((len(long_tails), len(users), k), -1)
        for rows in batches(len(users), self.items):
            for turn, (ids, _) in enumerate(self._best(self.people(users[rows]), None, k, rate, long_tails)):
                found[turn, rows, : ids.shape[1]] = ids
        return found

    def scores(self, people: People, items: np.ndarray, rate: Rate, long_tail: float = 0.0) -> np.ndarray:
        """(people, items) as in `top`: about how many standard deviations each is above their average one."""
        users = people.users
        choice = self._choice(people.histories) + people.leanings - long_tail * self.signals.log_popularity
        rated = rate(users.repeat(len(items)), np.tile(items, len(users))).reshape(len(users), -1)
        return _standardised(choice[:, items] + self._liking(rated), choice + self._rough_liking(users))

    def because(self, people: People, person: np.ndarray, item: np.ndarray) -> list[list[int]]:
        """For each person and item, those of their own without which it would score lower, the most first.

        The item-by-item matrices nominate them, and the score is then worked out again without each.
        """
        links = people.histories[person].multiply(self._links_to[item]).tocoo()  # (pairs, items)
        order = np.lexsort((links.col, -links.data, links.row))
        pair, own, gain = links.row[order], links.col[order], links.data[order]
        kept = (np.arange(len(pair)) - np.searchsorted(pair, pair) < NAMED) & (gain > 0)
        if self.items > RESCORED_ITEMS or self.signals.seen.nnz > RESCORED_REVIEWS:
            kept &= gain >= LEAST_LINK * np.bincount(pair, np.abs(gain))[pair]
        elif kept.any():
            gain[kept] = self._gains(people, person[pair[kept]], own[kept], item[pair[kept]])
            kept &= gain > LEAST_GAIN
        found: list[list[int]] = [[] for _ in item]
        for at in np.flatnonzero(kept)[np.argsort(-gain[kept], kind="stable")]:
            found[pair[at]].append(int(own[at]))
        return found

    def _gains(self, people: People, person: np.ndarray, own: np.ndarray, item: np.ndarray) -> np.ndarray:
        """What each person's `own` item adds to the score of `item`."""
        left_out = np.append(np.zeros_like(own), own + 1)  # 0 leaves out nothing
        cases, case = np.unique([np.tile(person, 2), left_out], axis=1, return_inverse=True)
        case, items, scores = case.ravel(), np.tile(item, 2), np.zeros(len(left_out))
        for part in batches(cases.shape[1], self.items):
            who, without = cases[:, part]
            histories = people.histories[who].toarray()
            histories[without > 0, without[without > 0] - 1] = 0
            rough = self._choice(csr_matrix(histories)) + self._rough_liking(people.users[who])
            here = (case >= part.start) & (case < part.stop)
            scores[here] = _standardised(rough, rough)[case[here] - part.start, items[here]]
        return scores[: len(own)] - scores[len(own) :]

    @cached_property
    def _links_to(self) -> csr_matrix:
        return (self.signals.cosine + self.signals.ease).T.tocsr()

    def _best(
        self, people: People, allowed: np.ndarray | None, k: int, rate: Rate, long_tails: Sequence[float]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Ids and scores for each of `long_tails`. Biases stand in for `rate` until there is a shortlist."""
        users, allowed = people.users, people.histories.toarray() == 0 if allowed is None else allowed
        choice, rough = self._choice(people.histories) + people.leanings, self._rough_liking(users)
        choices = [choice - long_tail * self.signals.log_popularity for long_tail in long_tails]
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

    def _choice(self, history: csr_matrix) -> np.ndarray:
        """(users, items) log-probabilities, up to a constant per user. With nothing personal, popularity."""
        choice = np.tile(self.signals.log_popularity, (history.shape[0], 1))
        if (linked := self.signals.linked(history)).any():
            blend = np.zeros_like(choice[linked])
            for name, signal in zip(NAMES, self.signals.of(history[linked]), strict=True):
                blend += self.settings["weights"][name] * signal
            choice[linked] = blend
        return choice

    def _liking(self, ratings: np.ndarray) -> np.ndarray:
        odds = self.settings["slope"] * np.asarray(ratings) + self.settings["intercept"]
        return np.minimum(odds, 0) - np.log(1 + np.exp(-np.abs(odds)))

    def _rough_liking(self, users: np.ndarray) -> np.ndarray:
        return self._liking(self.signals.user_level[users, None] + self.signals.quality)

    def to_json(self) -> dict[str, Any]:
        arrays = {name: getattr(self.signals, name) for name in _VECTORS}
        for name in _MATRICES:
            arrays |= {f"{name}_{part}": getattr(getattr(self.signals, name), part) for part in _PARTS}
        content = {"settings": self.settings, "arrays": packed_arrays(arrays)}
        return content | (asdict(self.names) if self.names else {})

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Ranker":
        """Raises ValueError, KeyError or TypeError if `content` is damaged."""
        arrays = unpacked_arrays(content["arrays"])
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
        names = None
        if "users" in content:
            names = Names(list(map(str, content["users"])), list(map(str, content["items"])))
            if seen.shape != (len(names.users) + 1, len(names.items)):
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
    offsets = (users[:, None].astype(np.uint32) + 1) * 0x632BE5AB
    mixed = (np.arange(items, dtype=np.uint32) + offsets) * 0x2C1B3C6D
    mixed = (mixed ^ (mixed >> 15)) * 0x297A2D39
    return mixed * 1e-19
