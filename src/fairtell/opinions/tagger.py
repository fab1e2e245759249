"""The tagger, in NumPy: a two-layer BiLSTM marks opinions, and each points to its features and clause.

`reader/network.py` is the same network in PyTorch, which trains it.
"""

import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fairtell.opinions.prose import STOPS, standard
from fairtell.opinions.words import shipped, static_vectors, word_numbers

Span = tuple[int, int]

OUTSIDE, BEGINS, INSIDE = range(3)
SIDES = "+-~0"  # praise, complaint, a trait with no verdict, mere description
FLAGS = "ngs"  # denied, a general verdict, stands alone
POINTERS, KEY_WIDTH, REACH = 3, 40, 12  # to the features, and to the clause's first and last token
SUFFIXES, SHAPES = 1024, 3
SURE = 0.7  # chosen on the tuning half of benchmarks/main_points.json
_TOKENS_AT_ONCE = 8192


class Tagged(NamedTuple):
    """One opinion. Spans count the tokens of its passage."""

    opinion: Span
    features: list[Span]
    clause: Span
    side: str
    denied: bool
    general: bool
    alone: float  # the chance that the clause can be shown as it is
    confidence: float


class Scores(NamedTuple):
    """What the network says of N opinions, as probabilities."""

    sides: np.ndarray  # (N, 4)
    flags: np.ndarray  # (N, 3)
    pointers: np.ndarray  # (N, POINTERS, T)


def suffix_of(word: str) -> int:
    return zlib.crc32(word[-3:].encode(errors="replace")) % SUFFIXES


def shape_of(token: str) -> int:
    return 2 if token.isupper() and len(token) > 1 else int(token[0].isupper())


def distances(starts: np.ndarray, ends: np.ndarray, length: int) -> np.ndarray:
    """(N, T): how far each token is before or after each span, from 0 to 2·REACH."""
    at = np.arange(length)
    offsets = np.minimum(at - starts[:, None], 0) + np.maximum(at - ends[:, None] + 1, 0)
    return offsets.clip(-REACH, REACH) + REACH


def opinion_spans(tags: np.ndarray, sure: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The passage, start and end of each opinion, from (B, T, 3) probabilities."""
    marked = np.pad(tags[..., OUTSIDE] < 1 - sure, ((0, 0), (1, 1)))
    begins = np.pad(tags[..., BEGINS] > tags[..., INSIDE], ((0, 0), (0, 1)))
    rows, starts = np.nonzero(marked[:, 1:] & (begins | ~marked[:, :-1]))
    return rows, starts, np.nonzero(marked[:, :-1] & (begins | ~marked[:, 1:]))[1]


def decoded(tokens: Sequence[str], opinion: Span, confidence: float, scores: Scores, at: int) -> Tagged:
    start, end = opinion
    linked, first, last = scores.pointers[at]
    first, last = int(first[: start + 1].argmax()), end + int(last[end - 1 :].argmax())
    features: list[Span] = []
    for token in np.flatnonzero(linked > 0.5).tolist():
        between = tokens[token:start] if token < start else tokens[end : token + 1]
        if not between or not tokens[token][0].isalnum() or any(one[0] in STOPS for one in between):
            continue
        if features and features[-1][1] == token:
            features[-1] = (features[-1][0], token + 1)
        else:
            features.append((token, token + 1))
    if features:
        first, last = min(first, features[0][0]), max(last, features[-1][1])
    first = max((token + 1 for token in range(first, start) if tokens[token][0] in STOPS), default=first)
    last = min((token for token in range(end, last) if tokens[token][0] in STOPS), default=last)
    denied, general, alone = scores.flags[at].tolist()
    side = SIDES[int(scores.sides[at].argmax())]
    return Tagged(opinion, features, (first, last), side, denied > 0.5, general > 0.5, alone, confidence)


def tag(passages: Sequence[Sequence[str]], given: Sequence[Span] | None = None) -> list[list[Tagged]]:
    """The opinions in each passage's tokens; or, of each passage, the one that stands at `given`."""
    found: list[list[Tagged]] = [[] for _ in passages]
    numbers: dict[str, int] = {}
    numbered = [[numbers.setdefault(token, len(numbers)) for token in tokens] for tokens in passages]
    inputs = _embedded(list(numbers))
    for batch in _of_one_length(passages):
        states = _encoded(inputs, np.array([numbered[at] for at in batch]).T)
        tags = _softmax(_dense(states, "tags"))
        if given is None:
            rows, starts, ends = opinion_spans(tags, SURE)
        else:
            rows, (starts, ends) = np.arange(len(batch)), np.array([given[at] for at in batch]).T
        scores, marked = _scored(states, rows, starts, ends), 1 - tags[..., OUTSIDE]
        for at, (row, start, end) in enumerate(np.stack([rows, starts, ends], 1).tolist()):
            confidence = float(marked[row, start:end].max())
            found[batch[row]].append(decoded(passages[batch[row]], (start, end), confidence, scores, at))
    return found


def _of_one_length(passages: Sequence[Sequence[str]]) -> Iterator[list[int]]:
    """Batches with no padding, so that a passage's result does not depend on the others."""
    by_length: dict[int, list[int]] = {}
    for at, tokens in enumerate(passages):
        by_length.setdefault(len(tokens), []).append(at)
    by_length.pop(0, None)
    for length, members in by_length.items():
        size = max(1, _TOKENS_AT_ONCE // length)
        yield from (members[start : start + size] for start in range(0, len(members), size))


def _embedded(tokens: list[str]) -> np.ndarray:
    weights, known, words = shipped("tagger"), word_numbers("tagger"), list(map(standard, tokens))
    return (
        _dense(static_vectors(words), "static")
        + weights["words"][[known.get(word, 0) for word in words]]
        + weights["suffixes"][list(map(suffix_of, words))]
        + weights["shapes"][list(map(shape_of, tokens))]
    )


def _encoded(inputs: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """(T, B) rows of `inputs` -> (B, T, 2H)."""
    used, places = np.unique(ids, return_inverse=True)
    first = [_dense(inputs[used], f"lstm0{way}")[places.reshape(ids.shape)] for way in "fb"]
    lower = _both_ways(first, 0)
    upper = _both_ways([_dense(lower, f"lstm1{way}") for way in "fb"], 1)
    return np.ascontiguousarray((lower + upper).transpose(1, 0, 2))


@np.errstate(over="ignore")
def _both_ways(projected: list[np.ndarray], layer: int) -> np.ndarray:
    """NumPy's exp is three times as fast as its tanh, and tanh(x) = 2 / (1 + exp(-2x)) - 1.

    So the input, forget and output gates are stored times -1, and after them the cell's input times -2.
    """
    length, batch, width = *projected[0].shape[:2], projected[0].shape[2] // 4
    states = np.empty((length, batch, 2, width), np.float32)
    for side, (way, steps) in enumerate((("f", range(length)), ("b", range(length - 1, -1, -1)))):
        recurrent = shipped("tagger")[f"lstm{layer}{way}_recurrent"]
        hidden, cell = np.zeros((2, batch, width), np.float32)
        for step in steps:
            gates = hidden @ recurrent
            gates += projected[side][step]
            np.exp(gates, out=gates)
            gates += 1
            enter, forget, output, new = gates.reshape(batch, 4, width).transpose(1, 0, 2)
            cell = cell / forget + (2 / new - 1) / enter
            states[step, :, side] = hidden = (2 / (1 + np.exp(-2 * cell)) - 1) / output
    return states.reshape(length, batch, -1)


def _scored(states: np.ndarray, rows: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Scores:
    count, length = len(rows), states.shape[1]
    query = np.maximum(_dense(np.hstack([states[rows, starts], states[rows, ends - 1]]), "query"), 0)
    keys = _dense(states, "keys").reshape(-1, length, POINTERS, KEY_WIDTH).transpose(0, 2, 1, 3)
    pointers = (keys[rows] @ _dense(query, "asks").reshape(count, POINTERS, KEY_WIDTH, 1))[..., 0]
    by_distance = _dense(query, "distance").reshape(count, POINTERS, 2 * REACH + 1)
    pointers += np.take_along_axis(by_distance, distances(starts, ends, length)[:, None], 2)
    pointers = np.concatenate([_sigmoid(pointers[:, :1]), _softmax(pointers[:, 1:])], 1)
    return Scores(_softmax(_dense(query, "sides")), _sigmoid(_dense(query, "flags")), pointers)


def _dense(inputs: np.ndarray, name: str) -> np.ndarray:
    weights = shipped("tagger")
    outputs = inputs.reshape(-1, inputs.shape[-1]) @ weights[name]
    outputs += weights[f"{name}_bias"]
    return outputs.reshape(*inputs.shape[:-1], outputs.shape[1])


# SciPy's round differently, which would change the fingerprint of data that runs were trained on.
def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 * np.tanh(0.5 * logits) + 0.5


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)
