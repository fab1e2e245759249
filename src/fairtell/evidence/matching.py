"""Which items' reviewers say what a wish asks for, how many of them, and in which words."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from fairtell.evidence import assurances, wording
from fairtell.evidence.grouping import scale_end
from fairtell.evidence.naming import GENERAL_HEADS, terms_of
from fairtell.evidence.points import FEW_REVIEWERS, Evidence, Point, clearly
from fairtell.evidence.sayings import Sayings
from fairtell.evidence.suppression import Suppressed
from fairtell.evidence.wishes import EXCESS, FREE, NEAR, PLENTY, PRAISE, Part, Want, lacking, words_of
from fairtell.opinions.meaning import Phrase, meanings

# Chosen on the tuning wishes of benchmarks/wishes.yaml.
ALIKE, PRAISES, OPPOSED = 0.76, 0.55, 0.72  # cosines with a quality, with a word of praise, and with a denial
VETOES = 0.85  # the last again, for a wish that one reviewer can overrule
USUAL_SUBJECT = 0.04  # of a quality's uses. "Cheap" is said of the item and its price, seldom of its taxis
COMPLAINT = 0.6  # a quality that is a complaint this often is asked for as one: "noisy"
FEW_USES = 3
CHEAP = "cheap"  # a wish means the price, and reviewers mostly mean shoddy
_PAID_FOR = ("", "price", "rate", "room", "value", "deal")
MOST_OPINIONS = 50_000  # the commonest, which are also matched by meaning
MOST_READ = 20_000  # quotes, for a thing that their claims do not name
WORDED = 12  # rows, among which a sentence and the quotes are chosen
_NONE = np.zeros(0, int)


class Met(NamedTuple):
    """How one part of a wish is met. Items are those of the `Sayings`."""

    part: Part
    strength: np.ndarray  # (items,) 0 where it is not met
    support: np.ndarray  # (items,)
    against: np.ndarray  # (items,)
    rows: np.ndarray  # that support it, rising
    fit: np.ndarray  # (sayings,)


class Matcher:
    def __init__(self, sayings: Sayings, evidence: Evidence) -> None:
        self.sayings, self.item_ids = sayings, {item: at for at, item in enumerate(sayings.items)}
        self.reviewers = np.array([evidence.reviewers.get(item, 0) for item in sayings.items], int)
        self.first_row, self.quote_ends = (
            np.append(0, sizes.cumsum()) for sizes in (sayings.uses, sayings.quote_sizes)
        )
        rows = np.arange(len(sayings.voice), dtype=np.int32)
        shape = len(sayings.uses), len(sayings.item) + 1
        self.rows_of = csr_matrix((rows, sayings.voice, self.first_row), shape)  # (sayings, voices)
        self.rows_of_item = csr_matrix(
            (rows + 1, (sayings.item[sayings.voice], rows)), (len(sayings.items) + 1, len(rows) + 1)
        )
        self.text, self.hidden_rows = sayings.quotes.data, lru_cache(1)(self._hidden)
        whole = {term for noun in sayings.item_nouns for term in terms_of(noun)}
        vague, self.subjects = whole | GENERAL_HEADS, {"": 0}
        self.warnings: dict[str, list[int]] = defaultdict(list)  # the sayings, by their matter
        holding, read, matters = defaultdict(list), [], []
        sides: dict[tuple[str, bool], Counter[int]] = defaultdict(Counter)
        for at, (mention, opinion, negated, polarity) in enumerate(sayings.said):
            text = f"{mention} {opinion}"
            words, denied = words_of(lacking(text, "{thing}" + FREE), negated)
            for word in set(words):
                holding[word].append(at)
            subject = next((term for term in reversed(terms_of(mention)) if term not in vague), "")
            size = len(set(words) - whole) + (denied and bool(EXCESS.search(opinion)))
            read.append((denied, polarity, size, self.subjects.setdefault(subject, len(self.subjects))))
            matters.append(matter := assurances.sensitive(f"{text} {mention}"))
            if matter not in ("", FREE) and assurances.is_warning(text, negated, polarity):
                self.warnings[matter].append(at)
            sides[opinion, negated][polarity] += int(sayings.uses[at])
        self.holding = {word: np.array(found) for word, found in holding.items()}
        denials, self.polarity, self.sizes, self.subject = np.array(read, int).reshape(-1, 4).T
        self.denied, self.sides, self.is_sensitive = denials > 0, dict(sides), np.array(matters, bool)
        # On its usual side, which undoes the reader's slips. The last row stands for any other opinion.
        common = sorted((key for key in sides if sides[key].total() > 1), key=lambda key: -sides[key].total())
        phrases = [Phrase("", *key, sides[key].most_common(1)[0][0]) for key in common[:MOST_OPINIONS]]
        self.vectors = meanings([*phrases, Phrase("")]).point
        self.vectors[-1] = 0
        self.ends = np.array([scale_end(one.opinion) * (-1 if one.negated else 1) for one in phrases] + [0])
        numbers = {(one.opinion, one.negated): at for at, one in enumerate(phrases)}
        self.opinion = np.array([numbers.get((one[1], one[2]), -1) for one in sayings.said], int)
        self.affirmed = np.array([numbers.get((one[1], False), -1) for one in sayings.said], int)

    def met(self, part: Part, suppressed: Suppressed) -> Met:
        is_sensitive = bool(part.matter)
        found = [self._rows(want, is_sensitive) for want in part.wants]
        says, fits, opposes = zip(*found, strict=True)
        rows = says[0] if len(says) == 1 else np.sort(np.concatenate(says), kind="stable")
        rows = rows[~self.hidden_rows(suppressed)[rows]] if suppressed.features else rows
        stance = np.zeros(len(self.sayings.item), np.uint8)
        warnings = [
            at for matter in assurances.disputing(part.matter) for at in self.warnings.get(matter, ())
        ]
        sides = [(2, np.concatenate([*opposes, self.rows_of[np.array(warnings, int)].data])), (1, rows)]
        for side, own in sides[::-1] if is_sensitive else sides:  # who says both counts for the last
            stance[self.sayings.voice[own]] = side
        support, against = (
            np.bincount(self.sayings.item[np.flatnonzero(stance == side)], minlength=len(self.reviewers))
            for side in (1, 2)
        )
        stands = (support > against) & (support >= 1 + (self.reviewers >= FEW_REVIEWERS))
        if is_sensitive:
            stands &= (support >= assurances.WITNESSES) & (against == 0)
        for item in suppressed.features:  # a hidden "quiet" is not met by "no noise" either
            if not any(suppressed.shows(item, " ".join((want.quality, *want.things))) for want in part.wants):
                stands[self.item_ids.get(item, _NONE) if item else slice(None)] = False
        strength = stands * clearly(support, against, self.reviewers)
        return Met(part, strength, support, against, rows, np.max(fits, axis=0))

    def point(self, met: Met, item: str, shows: Callable[[str], bool]) -> Point:
        """What the item's reviewers say of a part that it meets."""
        sayings, at, matter = self.sayings, self.item_ids[item], met.part.matter
        rows = self.rows_of_item[at].indices
        rows = rows[met.rows[np.searchsorted(met.rows, rows).clip(0, len(met.rows) - 1)] == rows]
        fit = (
            met.fit[self._saying_of(rows)] + 0.1 * sayings.alone[rows] + 0.3 * (sayings.quote_sizes[rows] > 0)
        )
        said = [self._said(rows[best], fit[best]) for best in np.argsort(-fit, kind="stable")[:WORDED]]

        def fit_to_show(text: str) -> bool:
            return assurances.sensitive(text) in ("", matter) and shows(text)

        words = wording.worded(said, lambda quote: bool(quote) and fit_to_show(quote), fit_to_show)
        quoted, support = wording.quotes(said, fit_to_show), int(met.support[at])
        clauses = (words.clauses if words else []) or quoted[:1]
        usual = next((one for one in (*clauses, *said) if fit_to_show(wording.plain_phrase(one))), None)
        feature, phrase = (usual.mention or usual.opinion, wording.plain_phrase(usual)) if usual else ("", "")
        return Point(
            *(feature, [feature], 1, support, int(met.against[at]), support, support),
            phrase=words.phrase if words else phrase,
            wordings=[(one.quote, [one.central]) for one in clauses],
            quotes=[one.cited for one in quoted],
        )

    def _rows(self, want: Want, is_sensitive: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows that say so, how well each saying fits, and the rows that say otherwise."""
        # The rarest thing tells the most. The others may stand elsewhere in the clause.
        things = sorted(want.things, key=lambda thing: self.sayings.uses[self._holding([thing])].sum())
        if is_sensitive:
            things.sort(key=lambda thing: not assurances.sensitive(thing))
        among = self._holding(things[:1]) if things else np.arange(len(self.polarity))
        says, fit, opposes = self._stances(want, among, is_sensitive)
        says &= (is_sensitive | ~self.is_sensitive[among]) & ~self.sayings.mute[among]
        uses, subject = self.sayings.uses[among], self.subject[among]
        if not things:
            if want.quality == CHEAP:  # however often the taxis are
                is_usual = np.isin(subject, [self.subjects.get(thing, 0) for thing in _PAID_FOR])
            else:
                of_subject = np.bincount(subject, uses * says)
                is_usual = (subject == 0) | (of_subject[subject] >= USUAL_SUBJECT * of_subject.sum())
            says, opposes = says & is_usual, opposes & is_usual
        elif want.quality in PRAISE:  # nice pool staff do not make a nice pool
            says &= np.isin(subject, [self.subjects.get(thing, 0) for thing in ("", *things)])
        fits = np.zeros(len(self.polarity))
        fits[among] = says * (fit + 0.02 * np.log(uses) - 0.03 * self.sizes[among])
        # Whoever finds that one dish is not vegan may have eaten this one.
        is_any = is_sensitive and want.quality != FREE
        opposed = self._naming(among[opposes], [] if is_any else things[1:])
        rows = self._naming(among[says], things[1:])
        # The reader may cut the "non" off "best non dairy ice cream".
        if want.denied and not want.quality:
            opposed = opposed[~self._quoting(opposed, _lack_of(things[0]))]
        elif lack := next((thing for thing in things if assurances.sensitive(f"no {thing}")), ""):
            rows = rows[~self._quoting(rows, _lack_of(lack))] if not is_sensitive else rows
        return rows, fits, opposed

    def _stances(
        self, want: Want, among: np.ndarray, is_sensitive: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        denied, polarity, opinion = self.denied[among], self.polarity[among], self.opinion[among]
        alike, quality = denied == want.denied, "too " * want.excess + (want.quality or "good")
        side = self._side(quality, want.denied)
        # As it is asked for; denied; and on the other side for itself, as "too much" is for "plenty".
        ways = (want.denied, side), (not want.denied, -side), (want.denied, -side)
        asked = [Phrase("", quality, *way) for way in ways]
        asked.append(Phrase("", want.quality, False, 1))
        cosines = self.vectors @ meanings(asked).point.T
        near, far, overdone, praised = cosines[opinion].T
        if not want.quality and want.denied:  # "no stale nuts" does not say that there are none
            says = alike & (polarity >= 0) & (self.sizes[among] <= len(want.things) + want.excess)
            return says, np.ones(len(among)), ~denied
        if not want.quality:
            return (
                alike & (polarity >= 0),
                0.7 + 0.2 * near,
                denied & (polarity <= 0) if is_sensitive else polarity < 0,
            )
        literal = np.isin(
            among, self._holding(PRAISE if want.quality in PRAISE else _forms(want.quality)), kind="table"
        )
        other_end = self.ends[opinion] == scale_end(quality) * (1 if want.denied else -1)
        like, unlike = (PRAISES, PRAISES) if want.quality in PRAISE else (ALIKE, OPPOSED)
        unlike = VETOES if is_sensitive else unlike
        is_like = (near >= like) & ~other_end & (polarity * side >= (side < 0)) & (not is_sensitive)
        if not want.denied:  # "not see-through" is not "sheer", on whichever side the reader put it
            is_like &= ~denied | (cosines[self.affirmed[among], 0] < ALIKE)
        elif want.quality == CHEAP:  # it has two opposites, and nobody asks for the overpriced
            is_like[:] = False
        elif self._side(want.quality, False) > 0:  # "steps away" is not "not too close"
            is_like &= near > praised
        says = np.where(literal, alike & ((polarity >= 0) | (side < 0)), is_like)
        says &= (polarity < 0) | want.denied | (not want.excess)
        is_contrary = other_end | (far >= np.maximum(unlike, overdone * (want.quality == PLENTY)))
        opposes = np.where(literal, ~(alike & denied), is_contrary) & (polarity * side < 0)
        if is_sensitive:  # "the free breakfast was awful" does not deny that it is free
            opposes = np.where(literal, ~alike, opposes)
        return says, np.where(literal, 1.0, near - 0.1), opposes

    def _side(self, quality: str, denied: bool) -> int:
        """Whether reviewers say it as praise. A wish for "far" or for "noisy" is met by complaints."""
        if quality in (NEAR, CHEAP):
            return -1 if denied else 1
        sides = self.sides.get((quality, denied), Counter())
        if sides.total() >= FEW_USES:
            return -1 if sides[-1] > COMPLAINT * sides.total() else 1
        is_excess = quality.startswith("too ")
        if denied and (is_excess or (quality, False) in self.sides):
            return -self._side(quality, False)
        return -1 if is_excess else 1

    def misspelling(self, part: Part) -> tuple[str, str] | None:
        """A word of the part that no review uses, and the likest that several do."""
        for word in (word for want in part.wants[:1] for word in (want.quality, *want.things)):
            if word and word not in self.holding and not part.matter:
                likest = get_close_matches(word, [one for one in self.holding if one[0] == word[0]], 3, 0.85)
                used = (one for one in likest if self.sayings.uses[self.holding[one]].sum() >= FEW_USES)
                return next(((word, one) for one in used), None)
        return None

    def _holding(self, words: Iterable[str]) -> np.ndarray:
        return np.concatenate([_NONE, *(self.holding.get(word, _NONE) for word in words)])

    def _naming(self, sayings: np.ndarray, things: list[str]) -> np.ndarray:
        """The rows of `sayings` whose claim or clause names all the `things`."""
        rows = self.rows_of[sayings].data
        for thing in things:
            named = np.isin(self._saying_of(rows), self._holding([thing]))
            named[~named] = self._quoting(rows[~named], _stem(thing))
            rows = rows[named]
        return rows

    def _quoting(self, rows: np.ndarray, pattern: str) -> np.ndarray:
        search, found = re.compile(pattern.encode(), re.I).search, np.zeros(len(rows), bool)
        starts, ends = (self.quote_ends[rows[:MOST_READ] + step].tolist() for step in (0, 1))
        found[:MOST_READ] = [
            bool(search(self.text[start:end])) for start, end in zip(starts, ends, strict=True)
        ]
        return found

    def _hidden(self, suppressed: Suppressed) -> np.ndarray:
        """Mask of the rows whose claims name a feature that their item hides."""
        hidden = np.zeros(len(self.sayings.voice), bool)
        for terms, items in suppressed.items_by_feature.items():
            words = words_of(" ".join(terms - {FREE}))[0] or terms
            found = reduce(np.intersect1d, (self._holding([word, word + FREE]) for word in words))
            named = self.rows_of[found[self.is_sensitive[found]] if FREE in terms else found]
            listed = np.isin(
                self.sayings.item[named.indices], [self.item_ids.get(item, -1) for item in items]
            )
            hidden[named.data[listed | ("" in items)]] = True
        return hidden

    def _saying_of(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.first_row, rows, "right") - 1

    def _quote(self, row: int) -> str:
        return str(self.text[self.quote_ends[row] : self.quote_ends[row + 1]], "utf-8")

    def _said(self, row: int, fit: float) -> wording.Said:
        sayings, voice = self.sayings, self.sayings.voice[row]
        mention, opinion, negated, polarity = sayings.said[int(self._saying_of(np.array(row)))]
        mention = "" if mention in sayings.item_nouns else mention
        claim = mention.removesuffix("s"), mention, opinion, negated, polarity, False
        review = float(sayings.rating[voice]), float(sayings.time[voice])
        return wording.Said(
            str(voice), *claim, float(sayings.alone[row]), self._quote(row), *review, float(fit), False
        )


def _stem(thing: str) -> str:
    """A pattern for a term in either number."""
    return rf"\b{re.escape(thing.removesuffix('y'))}(?:y|i?e)?s?\b"


def _lack_of(thing: str) -> str:
    return rf"\b(?:non?|without|like)\W+(?:\w+ )?{_stem(thing)}|{_stem(thing)}\W*free"


def _forms(word: str) -> set[str]:
    stems = {word, word.removesuffix("e"), word + word[-1], word[:-1] + "i" if word[-1] == "y" else word}
    return {word, *(stem + ending for stem in stems for ending in ("er", "est", "ness", "ly"))}
