"""What the tagger learns from: labelled passages, filled frames, and unlabelled reviews."""

import ast
import gzip
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairtell.opinions.prose import STOPS, Passage, passages, prose, whole
from fairtell.opinions.tagger import BEGINS, FLAGS, INSIDE, OUTSIDE, POINTERS, SIDES, Span
from fairtell.opinions.words import english_share, fold, lexicon

HERE = Path(__file__).parent
YARDSTICK = HERE.parent / "benchmarks" / "main_points.json"
# DMASTE's other four domains, and the instruments corpus, are kept for testing.
DMASTE_DOMAINS = ("electronics", "fashion", "home", "beauty")
ITEM_NOUNS = {
    "hotels": ["hotel", "resort", "place", "restaurant", "cafe"],
    "steam": ["game", "app", "film"],
    "clothing": ["dress", "top", "jacket"],
    "icecream": ["flavor", "brand", "ice cream"],
    "ratebeer": ["beer", "wine"],
    "dmaste": ["model", "phone", "kettle", "drill"],
}
NAMES = [
    "Hilton",
    "Marriott",
    "Sony",
    "Zara",
    "Skyrim",
    "Nestle",
    "Plaza",
    "Acme",
    "Bosch",
    "Savoy",
    "Portal",
]
_MARKS = "\ue000\ue001\ue002\ue003"  # stand for [ ] { }, which markup also uses


class Label(NamedTuple):
    """A line in the form of labelling.md."""

    clause: str
    flags: str
    topic: str = ""
    point: str = ""


class Labelled(NamedTuple):
    domain: str
    text: str
    labels: list[Label]


@dataclass
class Example:
    """A passage of T tokens with N opinions. Targets are probabilities, and NaN where they are not known."""

    tokens: list[str]
    tags: np.ndarray  # (T, 3)
    spans: np.ndarray  # (N, 2)
    sides: np.ndarray  # (N, 4)
    flags: np.ndarray  # (N, 3)
    pointers: np.ndarray  # (N, POINTERS, T)


class Marked(NamedTuple):
    """An opinion by the places of its characters. None is unknown."""

    opinion: Span
    features: list[Span] | None
    clause: Span | None
    flags: str


@cache
def corpus(data: Path, name: str) -> pd.DataFrame:
    """The columns `item`, `rating` and `text`, and any `title`. DMASTE's domain stands for its item."""
    if name != "dmaste":
        table = pd.read_csv(data / name / "reviews.csv.gz", dtype=str, keep_default_na=False)
        return table.astype({"rating": float})
    with gzip.open(data / "dmaste" / "unlabelled.txt.gz", "rt", encoding="utf-8") as lines:
        rows = [line.rstrip("\n").split(" #### ", 2) for line in lines]
    table = pd.DataFrame([row if len(row) == 3 else ["", 0, ""] for row in rows])
    return table.set_axis(["item", "rating", "text"], axis=1).astype({"rating": float})


def model_labelled(data: Path) -> list[Labelled]:
    """labels.jsonl holds only places in the corpora, and none of their text."""
    found = []
    for line in (HERE / "labels.jsonl").read_text(encoding="utf-8").splitlines():
        name, row, start, end, opinions = json.loads(line)
        text, labels = corpus(data, name)["text"][row][start:end], []
        for (first, last, *places), *fields in opinions:
            clause = text[first:last]
            for at, _, mark in sorted(zip(places, (1, 0, 1, 0), "{}[]", strict=False), reverse=True):
                clause = f"{clause[: at - first]}{mark}{clause[at - first :]}"
            labels.append(Label(clause, *fields))
        found.append(Labelled(name, text, labels))
    return found


def _lines(name: str) -> list[str]:
    return [line for line in (HERE / "sentences" / name).read_text(encoding="utf-8").splitlines() if line]


def traps() -> list[Labelled]:
    found: list[Labelled] = []
    for line in (line.replace("\\n", "\n") for line in _lines("traps.txt") if line[0] != "#"):
        if line.startswith("> "):
            found.append(Labelled("traps", line[2:], []))
        else:
            found[-1].labels.append(Label(*line.split(" | ")))
    return found


def paraphrases() -> list[Labelled]:
    found, domain = [], ""
    for line in _lines("points.txt"):
        if line[0] == "#":
            domain = line[1:].strip()
            continue
        side, topic, point, clauses = line.split(" | ")
        for clause in clauses.split(" ; "):
            label = Label(clause.lstrip("!"), f"{side}{'n' * clause.startswith('!')}s", topic, point)
            found.append(Labelled(domain, re.sub(r"[\[\]{}]", "", label.clause), [label]))
    return found


def strung_together(clauses: list[Labelled], rng: Random) -> Iterator[Labelled]:
    """Each clause once, in passages of one to four, as a reviewer of that domain might join them."""
    left = sorted(rng.sample(clauses, len(clauses)), key=lambda one: one.domain)
    while left:
        parts = [left.pop() for _ in range(min(rng.randint(1, 4), len(left)))]
        text = ""
        for part in parts:
            joint = rng.choice([". ", ". ", ". ", "! ", ", ", ", and ", ", but ", "\n"]) if text else ""
            text += joint + (part.text if joint[:1] == "," else part.text[0].upper() + part.text[1:])
        yield Labelled(parts[0].domain, f"{text}.", [label for part in parts for label in part.labels])


class Frames:
    """Fills the frames with the nouns and adjectives of `labelled`."""

    def __init__(self, labelled: Iterable[Labelled]) -> None:
        self.frames = [line.replace("\\n", "\n") for line in _lines("frames.txt") if line[0] != "#"]
        found: dict[str, dict[str, dict[str, list[str]]]] = {}
        for domain, _, labels in labelled:
            for label in labels:
                noun, word = (re.search(mark, label.clause.lower()) for mark in (r"\[(.+)\]", r"\{(.+)\}"))
                if noun and word and label.flags in ("+s", "-s") and self._fits(noun[1], word[1]):
                    sides = found.setdefault(domain, {}).setdefault(noun[1], {"+": [], "-": []})
                    sides[label.flags[0]].append(word[1])
        self.domains = {domain: nouns for domain, nouns in found.items() if len(nouns) > 1}

    @staticmethod
    def _fits(noun: str, word: str) -> bool:
        is_noun = lexicon().get(noun.split()[-1], "").startswith("NN") and noun.count(" ") < 2
        return is_noun and lexicon().get(word) == "JJ" and word not in ("little", "few", "much", "enough")

    def filled(self, times: int, rng: Random) -> Iterator[Labelled]:
        weights = [len(nouns) for nouns in self.domains.values()]
        for frame in self.frames * times:
            (domain,) = rng.choices(list(self.domains), weights)
            slots = {"ITEM": rng.choice(ITEM_NOUNS.get(domain, ["one", "place"])), "NAME": rng.choice(NAMES)}
            for number, (noun, words) in enumerate(rng.sample(list(self.domains[domain].items()), 2), 1):
                slots[f"NOUN{number}"] = noun
                slots[f"IS{number}"] = rng.choice(["is", "was"] if fold(noun) == noun else ["are", "were"])
                slots[f"GOOD{number}"] = rng.choice(
                    words["+"] or ["great", "good", "decent", "lovely", "nice"]
                )
                slots[f"BAD{number}"] = rng.choice(words["-"] or ["bad", "awful", "poor", "terrible"])
            line = re.sub("|".join(slots), lambda slot, slots=slots: slots[slot[0]], frame)
            text, *labels = re.sub(r"\b([Aa]) (?=[\[{]?[aeio])", r"\1n ", line).split(" || ")
            text = re.sub(r"(?:^|(?<=[.!?] ))[a-z]", lambda letter: letter[0].upper(), text)
            yield Labelled(domain, text, [Label(*label.split(" | ")) for label in labels])


def encoded(labelled: Labelled) -> Example:
    text, marked, since = prose(labelled.text), [], 0
    for label in labelled.labels:
        clause = prose(label.clause.translate(str.maketrans("[]{}", _MARKS)))
        plain = re.escape(re.sub(f"[{_MARKS}]", "", clause))
        starts = [match.start() for match in re.finditer(rf"(?<![^\W_]){plain}(?![^\W_])", text, re.I)]
        if not starts:  # the cleaning took it out
            continue
        since = next((start for start in starts if start >= since), starts[-1])
        before = [clause[: clause.find(mark)] if mark in clause else None for mark in _MARKS]
        at = [None if part is None else since + len(re.sub(f"[{_MARKS}]", "", part)) for part in before]
        end = since + len(re.sub(f"[{_MARKS}]", "", clause))
        if at[2] is not None and at[3] is not None:
            features = [] if at[0] is None or at[1] is None else [(at[0], at[1])]
            marked.append(Marked((at[2], at[3]), features, (since, end), label.flags))
    return _example(whole(text), marked)


def _example(passage: Passage, marked: list[Marked]) -> Example:
    """Opinions with the same words are one, with several features. Of two that overlap, the first stays."""
    length = len(passage.tokens)
    starts, ends = np.array(passage.spans, int).reshape(-1, 2).T
    tags, rows = np.zeros(length, int), {}

    def tokens(span: Span) -> np.ndarray:
        return np.flatnonzero((ends > span[0]) & (starts < span[1]))

    for one in marked:
        inside = tokens(one.opinion)
        if not len(inside):
            continue
        span = (inside[0], inside[-1] + 1)
        if span not in rows:
            if (tags[inside] != OUTSIDE).any():
                continue
            tags[inside], tags[inside[0]] = INSIDE, BEGINS
            rows[span] = one, [], []
        rows[span][1].extend(token for feature in one.features or () for token in tokens(feature))
        rows[span][2].extend(tokens(one.clause) if one.clause else ())
    sides, flags = np.full((len(rows), len(SIDES)), np.nan), np.full((len(rows), len(FLAGS)), np.nan)
    pointers = np.zeros((len(rows), POINTERS, length))
    for at, (one, features, clause) in enumerate(rows.values()):
        pointers[at, 0, features] = 1
        if one.features is None:
            pointers[at, 0] = np.nan
        if one.flags:
            sides[at] = [side == one.flags[0] for side in SIDES]
        if clause:
            flags[at] = [flag in one.flags for flag in FLAGS]
            pointers[at, 1, min(clause)] = pointers[at, 2, max(clause)] = 1
        else:
            pointers[at, 1:] = np.nan
    targets = (array.astype(np.float16) for array in (sides, flags, pointers))
    return Example(passage.tokens, np.eye(3, dtype=np.float16)[tags], _spans(rows), *targets)


def _spans(spans: Iterable[Span]) -> np.ndarray:
    return np.array(list(spans), np.int16).reshape(-1, 2)


def _joined(words: list[str]) -> tuple[str, list[Span]]:
    """Tokenised text as it was probably written, and where each word then is."""
    text, spans = "", []
    for word in words:
        attached = re.fullmatch(r"[.,!?;:)%]+|['-]\w.*|n't", word) or text.endswith(("(", "$")) or not text
        text += word if attached else f" {word}"
        spans.append((len(text) - len(word), len(text)))
    return text, spans


def triplets(path: Path) -> Iterator[tuple[str, list[Marked]]]:
    """The lines of a DMASTE or ASTE file."""
    for line in path.read_text(encoding="utf-8").splitlines():
        words, labels = line.split("####")[:2]
        text, spans = _joined(words.split())
        marked = []
        for aspect, opinion, side in ast.literal_eval(labels):
            feature, said = ((spans[at[0]][0], spans[at[-1]][1]) for at in (aspect, opinion))
            flags = {"POS": "+", "NEG": "-"}.get(side, "0")
            marked.append(Marked(said, [] if aspect[0] < 0 else [feature], None, flags))
        yield text, marked


def public(data: Path) -> Iterator[Example]:
    """DMASTE's training files, and Snippext's tagged hotel sentences."""
    for domain in DMASTE_DOMAINS:
        for text, marked in triplets(data / "dmaste" / domain / "train.txt"):
            for passage in passages(text):
                yield _example(passage, marked)
    for block in (data / "snippext" / "tagging_train.txt").read_text(encoding="utf-8").strip().split("\n\n"):
        words, tags = zip(*(line.rsplit(" ", 1) for line in block.splitlines()), strict=True)
        text, spans = _joined(list(words))
        letters = "".join({"B-AS": "A", "I-AS": "a", "B-OP": "O", "I-OP": "o"}.get(tag, ".") for tag in tags)
        features, opinions = (
            [(spans[run.start()][0], spans[run.end() - 1][1]) for run in re.finditer(pattern, letters)]
            for pattern in ("Aa*", "Oo*")
        )
        known = features if len(features) < 2 else None
        yield _example(next(passages(text)), [Marked(opinion, known, None, "") for opinion in opinions])


def unlabelled(data: Path, tokens: dict[str, int], rng: Random) -> Iterator[tuple[str, list[str]]]:
    """So many tokens of each corpus. Poor ratings come first more often, as small readers miss complaints."""
    kept_out = {item["item"] for item in json.loads(YARDSTICK.read_text(encoding="utf-8"))}
    for name, left in tokens.items():
        table = corpus(data, name).drop_duplicates("text")
        table = table[
            table["item"].isin(DMASTE_DOMAINS) if name == "dmaste" else ~table["item"].isin(kept_out)
        ]
        texts = table["title"] + "\n" + table["text"] if "title" in table else table["text"]
        order = np.argsort([rng.expovariate(5 if rating <= 3 else 1) for rating in table["rating"]])
        for passage in (passage for text in texts.iloc[order] for passage in passages(prose(text))):
            if english_share(passage.words) > 0.5:
                yield name, passage.tokens
                left -= len(passage.tokens)
            if left <= 0:
                break


def roughened(example: Example, rng: Random) -> Example:
    """Now and then, as a careless writer or an earlier clean-up would have left it."""
    tokens, draw = example.tokens, rng.random()
    if rng.random() < 0.12:
        change = str.lower if rng.random() < 0.85 else str.upper
        example = replace(example, tokens=list(map(change, tokens)))
    if draw > 0.15:
        return example
    marks = [token[0] in STOPS or token == "," for token in tokens]
    kept = ~np.array(marks) if draw < 0.06 else np.arange(len(tokens)) < len(tokens) - marks[-1]
    places = np.concatenate([[0], kept.cumsum()])
    spans = places[example.spans]
    if not kept.any() or (spans[:, 0] == spans[:, 1]).any():
        return example
    tokens = [token for token, keep in zip(example.tokens, kept, strict=True) if keep]
    return replace(
        example, tokens=tokens, tags=example.tags[kept], spans=spans, pointers=example.pointers[..., kept]
    )


def end_to_end(first: Example, second: Example) -> Example:
    before, after = len(first.tokens), len(second.tokens)
    pointers = [np.pad(first.pointers, ((0, 0), (0, 0), (0, after)))]
    pointers.append(np.pad(second.pointers, ((0, 0), (0, 0), (before, 0))))
    return Example(
        first.tokens + second.tokens,
        np.concatenate([first.tags, second.tags]),
        np.concatenate([first.spans, second.spans + before]),
        np.concatenate([first.sides, second.sides]),
        np.concatenate([first.flags, second.flags]),
        np.concatenate(pointers),
    )
