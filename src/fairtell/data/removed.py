"""The rows that a run was given and must not hold: those removed on request, and those its files withheld.

The lists hold salted hashes. They are kept in the run's data, and so go wherever they go.
"""

import hashlib
import json
import logging
import shutil
from collections import Counter
from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from math import inf, isfinite, nan
from operator import attrgetter
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from fairtell.data import copies
from fairtell.data.copies import DAY, PAIR, Rule, blanks, counterparts, is_unlisted, paired, wordings
from fairtell.data.prepared import Prepared, load_prepared
from fairtell.data.takedowns import Meant, by_id, by_resemblance, with_authors, with_copies
from fairtell.errors import FairtellError
from fairtell.reading import moderation, values
from fairtell.reading.text import excerpt
from fairtell.reading.values import (
    ANONYMOUS,
    NO_USER,
    guest_at,
    is_guest,
    is_stranger,
    may_be_stranger,
    placeholder,
    uncased,
)

logger = logging.getLogger("fairtell")

Mark = tuple[str, ...]  # what a removed review is known by
Kind = TypeVar("Kind", bound="_List")


class Trace(NamedTuple):
    """What tells one review again in another file. None stands for what its own file did not say."""

    place: str  # a hash of the item and the user. All strangers are one user
    signed: bool
    stars: str | None
    time: float | None
    telling: bool  # its text is too long to be written twice
    texts: tuple[str, ...] | None  # hashes of its wordings, or a blank

    @property
    def is_singular(self) -> bool:
        """Whether no other review could leave this trace."""
        return self.telling or (self.signed and any(self.texts or ()))

    def fits_in_time(self, other: "Trace") -> bool:
        """The same words on another day may be a second try."""
        return self.fits(other) and not (self.time and other.time and abs(self.time - other.time) > DAY)

    def fits(self, other: "Trace") -> bool:
        if self.stars and other.stars and self.stars != other.stars:
            return False
        apart = abs(self.time - other.time) if self.time and other.time else nan
        if self.texts and other.texts:
            same = self.texts[0] in other.texts or other.texts[0] in self.texts
            return same and (self.telling or other.telling or not apart > DAY)
        if self.signed:
            return not apart > DAY
        return apart == 0 or (bool(self.stars and other.stars) and not apart > 0)


Traces = dict[int, Trace]  # by their rows' positions
_ALIKE = (
    Rule(tuple),
    Rule(attrgetter("place", "time"), Trace.fits),
    Rule(attrgetter("place"), Trace.fits),
)
_AT_ONE_TIME = (*_ALIKE[:2], Rule(attrgetter("place"), Trace.fits_in_time))


def _in_any_case(marks: Mapping[Mark, float]) -> dict[Mark, float]:
    return {(name, *rest): until for (user, *rest), until in marks.items() for name in (user, uncased(user))}


def _without(traces: Traces, rows: Container[int]) -> Traces:
    return {row: trace for row, trace in traces.items() if row not in rows}


@dataclass(frozen=True)
class _List:
    KEY: ClassVar[str]  # its entry in the statistics
    salt: str
    hashes: dict[str, float | None]  # of marks. Each holds up to its time, or with None for ever
    traces: list[str] = field(default_factory=list)  # each as a line of JSON
    # Those of the runs that this one replaced. Hashes under another salt cannot join its own.
    earlier: tuple[Any, ...] = ()

    @classmethod
    def of(cls: type[Kind], data: Prepared) -> Kind:
        """The first salt comes from the data, so that one removal, made twice, gives one run."""
        return cls.in_stats(data.stats, "" if cls.KEY in data.stats else data.fingerprint[:32])

    @classmethod
    def in_stats(cls: type[Kind], stats: dict[str, Any], salt: str = "") -> Kind:
        own = cls(**stats.get(cls.KEY) or {"salt": salt, "hashes": {}})
        return replace(own, earlier=tuple(cls(**one) for one in stats.get(f"{cls.KEY}_earlier", ())))

    def kept_in(self, data: Prepared) -> Prepared:
        """`data` itself if it has this list already."""
        own, *earlier = (
            {"salt": one.salt, "hashes": one.hashes, "traces": one.traces} for one in self._all()
        )
        entries = {self.KEY: own} | ({f"{self.KEY}_earlier": earlier} if earlier else {})
        return data if self == self.of(data) else replace(data, stats=data.stats | entries)

    def passed_on(self, data: Prepared) -> Prepared:
        """The `data` of a run that replaces this list's run, with all that either of them lists."""
        if not self:
            return data
        by_salt: dict[str, _List] = {}
        for one in filter(None, (*self.of(data)._all(), *self._all())):
            first = by_salt.get(one.salt, one)
            more = Counter(one.traces) - Counter(first.traces)
            by_salt[one.salt] = type(self)(
                one.salt, one.hashes | first.hashes, [*first.traces, *more.elements()]
            )
        own, *earlier = by_salt.values()
        return replace(own, earlier=tuple(earlier)).kept_in(data)

    def __bool__(self) -> bool:
        return bool(self.hashes or self.traces or self.earlier)

    def lists(self, *mark: str) -> bool:
        return self.until(*mark) > -inf

    def lists_one_spelling(self, user: str, *rest: str) -> bool:
        """As earlier releases did with an email address."""
        return self.lists(user, *rest) and not self.lists(uncased(user), *rest)

    def until(self, *mark: str) -> float:
        return max(one.hashes.get(one._hash(mark), -inf) or inf for one in self._all())

    def _all(self: Kind) -> tuple[Kind, ...]:
        return (self, *self.earlier)

    def _plus(self: Kind, marks: dict[Mark, float], traces: Collection[Trace]) -> Kind:
        hashes = dict(self.hashes)
        for mark, until in marks.items():
            latest = max(until, self.until(*mark))
            hashes[self._hash(mark)] = latest if latest < inf else None
        lines = [*self.traces, *map(json.dumps, traces)]
        return replace(self, hashes=dict(sorted(hashes.items())), traces=lines)

    def _listed(self) -> Traces:
        lines = enumerate(map(json.loads, self.traces))
        return {at: Trace._make((*facts, texts and tuple(texts))) for at, (*facts, texts) in lines}

    @cached_property
    def _places(self) -> set[str]:
        return {trace.place for trace in self._listed().values()}

    def _trace(
        self, user: str, item: str, rating: float | None, time: float | None, text: str | None
    ) -> Trace:
        stranger = placeholder(user)
        place = self._hash((stranger or user, item))
        if not stranger and uncased(user) != user and place not in self._places:  # older lists kept the case
            place = self._hash((uncased(user), item))
        texts = tuple(self._hash((place, words))[:16] for words in wordings(text or "") if words)
        return Trace(
            place,
            signed=not stranger,
            stars=None if rating is None else f"{rating if isfinite(rating) else nan:g}",
            time=time if time and isfinite(time) else None,
            telling=len((text or "").split()) >= (copies.COMMON_WORDS if stranger else copies.OWN_WORDS),
            texts=None if text is None else texts or ("",),
        )

    def _traced(self, rows: pd.DataFrame, wanted: np.ndarray) -> Traces:
        """Those in the mask `wanted`. What none of the `rows` has, their file did not say."""
        said = rows.drop(columns=[*blanks(rows)])[wanted]
        columns = (said.get(name, [None] * len(said)) for name in (*PAIR, "rating", "time", "text"))
        return dict(zip(np.flatnonzero(wanted).tolist(), map(self._trace, *columns), strict=True))

    def _hash(self, mark: Mark) -> str:
        return hashlib.sha256(json.dumps([self.salt, *mark]).encode()).hexdigest()[:32]


def not_in(reviews: pd.DataFrame, kept: pd.DataFrame | None) -> np.ndarray:
    """A review that a run has `kept` stays, however like one that went."""
    if kept is None:
        return np.ones(len(reviews), dtype=bool)
    blank = blanks(reviews, kept)
    return counterparts(reviews.assign(**blank), kept.assign(**blank)) < 0


class Removed(_List):
    """Users and reviews that were removed on request."""

    KEY = "removed"

    def plus(self, users: Collection[str], reviews: pd.DataFrame, pairs: Mapping[Mark, float]) -> "Removed":
        """With `users` for good, the `reviews` that go, and `pairs` of user and item up to their times."""
        marks = _in_any_case({(user,): inf for user in users})
        for user, item, rating, text in _cells(reviews):
            if placeholder(user) and not is_guest(user):  # so that it can be named again
                marks[(user,)] = inf
            # A removed user's own hash covers their reviews, unless another file reads them as a stranger's,
            is_telling = len(text.split()) >= copies.OWN_WORDS
            names = [uncased(user)] * (user not in users) + [ANONYMOUS] * (
                is_telling or may_be_stranger(user)
            )
            for name in {*names, *{values.name_and_address(user)[0]} - {user}}:  # or lacks their address
                marks |= dict.fromkeys(_text_marks(name, item, rating, text), inf)
        # A stranger's id rests on the text, so a file without text gives them another.
        strangers = self._traced(
            reviews.assign(user=ANONYMOUS), reviews["user"].map(may_be_stranger).to_numpy(bool)
        )
        signed = {
            pair: until for pair, until in pairs.items() if is_guest(pair[0]) or not placeholder(pair[0])
        }
        return self._plus(marks | _in_any_case(signed), strangers.values())

    def covers(
        self, reviews: pd.DataFrame, kept: pd.DataFrame | None, members: Mapping[str, str]
    ) -> np.ndarray:
        """Mask of the `reviews` that were removed. One written after its pair's removal is a new one."""
        covered = np.zeros(len(reviews), dtype=bool)
        if not self:
            return covered
        times, others = reviews.reindex(columns=["time"])["time"].tolist(), not_in(reviews, kept)
        as_guest = {user: guest_at(address) for address, user in members.items()}
        for row, (user, item, rating, text) in enumerate(_cells(reviews)):
            # Before there were traces, a stranger's bare rating was listed by this mark.
            place = (ANONYMOUS, item, f"{rating:g}", text) if placeholder(user) else (user, item)
            address = values.name_and_address(user)[1]
            marks = [(user,), (address,), place, *_text_marks(user, item, rating, text)]
            if (lower := uncased(user)) != user:
                marks += [(lower,), (lower, item), *_text_marks(lower, item, rating, text)]
            if guest := user if is_guest(user) else as_guest.get(user):  # who may have become a member
                marks += [(guest,), (guest, item)]
            until = max(self.until(*mark) for mark in marks)
            covered[row] = until > -inf and not times[row] > until
        for one in (one for one in self._all() if one.traces):
            covered[[*paired(one._listed(), one._traced(reviews, others), _ALIKE).values()]] = True
        return covered & others

    def within(self, data: Prepared) -> np.ndarray:
        return self.covers(data.reviews, None, data.members)


class Withheld(_List):
    """The rows that a run's files gave and that it lacks.

    Their users and items are listed, so that they can be removed before they ever come in. Spam, deleted
    reviews and those that were taken down are traced, so that an older file cannot bring them back.
    """

    KEY = "withheld"

    def after(
        self, aside: pd.DataFrame, stored: pd.DataFrame, live: pd.DataFrame, remove: str = "ask"
    ) -> tuple["Withheld", list[int]]:
        """The list after a file with the rows `aside` and `live`, and the `stored` reviews that must go."""
        marked, reasons = self._marked(aside), aside["reason"].tolist()
        known = paired(marked, self._listed(), _ALIKE)
        # A row that could be any of several reviews has taken its one already, or is yet to come in.
        spent = {
            *known,
            *(row for row in marked if reasons[row] == moderation.PENDING and not marked[row].signed),
        }
        acting = _without(marked, {row for row in spent if not marked[row].is_singular})
        held: Traces = {}
        gone: Meant = {}
        same: set[int] = set()  # the rows whose trace is that of a stored review
        if acting and len(stored):  # one that the file also lists as sound stays
            held = self._traced(stored, is_unlisted(stored, counterparts(live, stored)))
            rows, others = with_authors(aside).loc[[*acting]], with_authors(stored).loc[[*held]]
            rows = rows.assign(is_new=~rows.index.isin(known))
            gone, numbered = by_id(rows[rows["reason"] != moderation.UNDONE], others)
            has_id = rows.index.isin(numbered)
            for some, among in ((rows[~has_id], others), (rows[has_id], others[others["id"].isna()])):
                left = {at: held[at] for at in among.index if at not in gone}
                same |= {*(found := _same_again({row: acting[row] for row in some.index}, left)).values()}
                some = some[some["is_new"] & (some["reason"] != moderation.UNDONE)]
                if len(some) and (left := _without(left, found)):
                    some = some.assign(is_matched=some.index.isin([*same, *gone.values()]))
                    found |= by_resemblance(some, among.loc[[*left]], remove)
                gone |= found
            gone = with_copies(gone, others) if gone else gone
        # A bare row that has found its review would also fit its user's next one.
        final = _without(marked, {*known, *same, *(row for row in gone.values() if not marked[row].texts)})
        traces = [held[at] for at, row in gone.items() if reasons[row] != moderation.PENDING]
        traces += [
            final[row] for row in final if reasons[row] not in (*moderation.AWAITING, moderation.UNDONE)
        ]
        signed = aside[~aside["user"].map(placeholder).astype(bool)]
        latest = signed.reindex(columns=[*PAIR, "time"]).groupby(PAIR)["time"].max().fillna(inf)
        names = latest.to_dict() | {(user,): inf for user in signed["user"]}
        return self._plus(_in_any_case(names), traces), stored["review"].iloc[[*gone]].tolist()

    def with_withdrawn(self, reviews: pd.DataFrame) -> "Withheld":
        names: dict[Mark, float] = {(user,): inf for user in reviews["user"]}
        return self._plus(_in_any_case(names), self._traced(reviews, np.ones(len(reviews), bool)).values())

    def bars(self, reviews: pd.DataFrame, kept: pd.DataFrame | None, aside: pd.DataFrame) -> np.ndarray:
        """Mask of the `reviews` that were withdrawn. If their file withholds one too, its twin is another."""
        barred = np.zeros(len(reviews), dtype=bool)
        if not (lists := [one for one in self._all() if one.traces]):
            return barred
        others = not_in(reviews, kept)
        # An older list may have taken a program's blank for one user, whose reviews are now strangers'.
        users, unknown = reviews["user"], reviews["user"].map(is_stranger).astype(bool)
        items = {*reviews["item"][unknown]}
        coded = [users.mask(unknown, c) for c in NO_USER if any(self.has_trace_of(c, item) for item in items)]
        for one, authors in product(lists, (users, *coded)):
            listed, given = one._listed(), one._traced(reviews.assign(user=authors), others)
            elsewhere = _without(listed, {*paired(one._marked(aside), listed, _ALIKE).values()})
            singular = {trace for trace in listed.values() if trace.is_singular}
            barred[[*paired(elsewhere, given, _ALIKE).values()]] = True
            barred[[row for row in given if given[row] in singular]] = True
        return barred

    def settled(
        self, reviews: pd.DataFrame, barred: np.ndarray, reinstate: str, says_published: bool
    ) -> tuple["Withheld", np.ndarray]:
        """The list, and the mask of the `barred` reviews that stay out.

        No file shows that it is the newer one. So where two contradict each other, their owner is asked.
        """
        if not (count := barred.sum()):
            return self, barred
        if reinstate == "true":
            logger.info(f"Reviews that were withdrawn, and come back: {count:,}")
            own, *earlier = (one._lifted(one._traced(reviews, barred)) for one in self._all())
            return replace(own, earlier=tuple(earlier)), np.zeros_like(barred)
        if reinstate == "ask" and says_published:
            raise FairtellError(
                f"{count:,} of the reviews are published here, and were withdrawn by another file (the first "
                f"is of '{excerpt(reviews['item'][barred].iloc[0])}'). Give --reinstate true if this one is "
                "the newer, or --reinstate false to leave them out"
            )
        logger.info(
            f"Reviews left out because they were marked as spam or the like: {count:,} "
            "(--reinstate true takes them back)"
        )
        return self, barred

    def may_mean(self, reviews: pd.DataFrame) -> bool:
        """Whether a withheld row has the user and item of one of them, or fits one but for its author."""
        every = np.ones(len(reviews), dtype=bool)
        for one in (one for one in self._all() if one.traces):
            listed = one._listed()
            places = {trace.place for trace in listed.values() if trace.signed}
            if any(trace.place in places for trace in one._traced(reviews, every).values()):
                return True
            if paired(listed, one._traced(reviews.assign(user=ANONYMOUS), every), _ALIKE):
                return True
        return False

    def has_trace_of(self, user: str, item: str) -> bool:
        """Under just this name, which a later release may spell otherwise or take for a stranger's."""
        return any(one._hash((user, item)) in one._places for one in self._all() if one.traces)

    def _lifted(self, back: Traces) -> "Withheld":
        spent = {*paired(back, self._listed(), _ALIKE).values()}
        return replace(self, traces=[line for at, line in enumerate(self.traces) if at not in spent])

    def within(self, data: Prepared) -> np.ndarray:
        return self.bars(data.reviews, None, pd.DataFrame())

    def _marked(self, aside: pd.DataFrame) -> Traces:
        """The rows that their source withholds, as opposed to faulty ones."""
        marked = {}
        for row, cells in enumerate(aside.to_dict("records")):
            if (reason := cells["reason"]) not in moderation.WITHHELD:
                continue
            trace = self._trace(*map(cells.get, (*PAIR, "rating", "time", "text")))
            is_blanked = len(cells.get("text", "").split()) < 3  # a shop may leave only "[deleted]"
            if reason == moderation.UNDONE:  # the order goes, and no review of its item
                trace = trace._replace(stars=trace.stars or "nan", texts=trace.texts or ("",))
            elif is_blanked and reason != moderation.PENDING and (trace.signed or trace.time):
                trace = trace._replace(stars=None if trace.stars == "nan" else trace.stars, texts=None)
            marked[row] = trace
        return marked


def _same_again(acting: Traces, held: Traces) -> Meant:
    gone: Meant = {}
    while found := paired(acting, _without(held, gone), _AT_ONE_TIME):
        gone |= {at: row for row, at in found.items()}
        # One that names only a user and an item stands for all versions of their review.
        acting = {row: acting[row] for row in found if acting[row].signed and not acting[row].texts}
    return gone


class Awaited(Withheld):
    """The rows that awaited approval. They come in when a file says that they have it."""

    KEY = "awaited"

    def noted(self, aside: pd.DataFrame) -> "Awaited":
        marked = self._marked(aside[aside["reason"].isin(moderation.AWAITING)])
        return self._plus({}, _without(marked, paired(marked, self._listed(), _ALIKE)).values())

    def settled(
        self, reviews: pd.DataFrame, barred: np.ndarray, reinstate: str, says_published: bool
    ) -> tuple["Withheld", np.ndarray]:
        if says_published or reinstate == "true" or not barred.any():
            return self, np.zeros_like(barred)
        if reinstate == "ask":
            raise FairtellError(
                f"{barred.sum():,} of the reviews were not yet published in another file, and this one does "
                f"not say (the first is of '{excerpt(reviews['item'][barred].iloc[0])}'). Add their status, "
                "or give --reinstate true if they now are, or --reinstate false to leave them out"
            )
        logger.info(f"Reviews left out because they were not yet published: {barred.sum():,}")
        return self, barred


def _cells(reviews: pd.DataFrame) -> list[tuple]:
    return list(zip(*(reviews[name].tolist() for name in ("user", "item", "rating", "text")), strict=True))


def _text_marks(user: str, item: str, rating: float, text: str) -> list[Mark]:
    """They find a review with a title, another date or another item too."""
    texts = [words for words in wordings(text) if words]
    if name := placeholder(user):  # a stranger's id depends on the file and the release
        telling = [(name, item, "", words) for words in texts if len(words.split()) >= 3]  # under any rating
        return [*((name, item, f"{rating:g}", words) for words in texts), *telling]
    return [(user, item * (len(words.split()) < copies.OWN_WORDS), words) for words in texts]


def clean_cache(root: Path, removed: Removed | Withheld) -> None:
    """Delete the entries that hold something removed, and those that cannot be read to see."""
    for entry in root.glob("prepared-" + "[0-9a-f]" * 24):
        try:
            if not removed.within(load_prepared(entry)).any():
                continue
        except FairtellError:
            pass
        try:
            shutil.rmtree(entry)
        except OSError as error:
            raise FairtellError(
                f"cannot delete {entry}, which may hold removed reviews: {error.strerror}"
            ) from error
        logger.info(f"Deleted {entry} from the cache")
