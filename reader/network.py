"""The teacher, a tuned encoder, and the student that ships. They share their heads and their training."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from random import Random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fairtell.opinions import tagger
from fairtell.opinions.prose import standard
from fairtell.opinions.tagger import KEY_WIDTH, POINTERS, REACH, Scores, Tagged
from fairtell.opinions.words import WIDTH, static_vectors
from reader.examples import Example, roughened

logger = logging.getLogger("reader")

ENCODER = "distilbert/distilroberta-base"
HIDDEN, QUERY, VOCABULARY = 128, 192, 11_000
Passages = Sequence[list[str]]


def half_precision() -> torch.autocast:
    """Three times as fast on a processor that computes in bfloat16."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


class Tagger(nn.Module):
    """`states` gives (B, T, width) for passages, and the heads read opinions off them."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.tags, self.query = nn.Linear(width, 3), nn.Linear(2 * width, QUERY)
        self.sides, self.flags = nn.Linear(QUERY, len(tagger.SIDES)), nn.Linear(QUERY, len(tagger.FLAGS))
        self.keys, self.asks = (nn.Linear(size, POINTERS * KEY_WIDTH) for size in (width, QUERY))
        self.distance = nn.Linear(QUERY, POINTERS * (2 * REACH + 1))
        nn.init.zeros_(self.asks.weight)

    def states(self, passages: Passages) -> Tensor:
        raise NotImplementedError

    def scored(self, states: Tensor, present: Tensor, *spans: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        """Logits of the sides, the flags and the pointers."""
        rows, starts, ends = (torch.from_numpy(column).long() for column in spans)
        query = self.query(torch.cat([states[rows, starts], states[rows, ends - 1]], 1)).relu()
        keys = self.keys(states).unflatten(2, (POINTERS, KEY_WIDTH))[rows]
        pointers = torch.einsum("ntpk,npk->npt", keys, self.asks(query).unflatten(1, (POINTERS, KEY_WIDTH)))
        apart = torch.from_numpy(tagger.distances(*spans[1:], states.shape[1])).long()
        by_distance = self.distance(query).unflatten(1, (POINTERS, 2 * REACH + 1))
        pointers = pointers + by_distance.gather(2, apart[:, None].expand(-1, POINTERS, -1))
        return self.sides(query), self.flags(query), pointers.masked_fill(~present[rows, None], -1e4)

    def loss(self, batch: list[Example]) -> Tensor:
        """Summed over tokens and opinions."""
        passages = [example.tokens for example in batch]
        with half_precision():
            states, present = self.states(passages).float(), _present(passages)
        length = states.shape[1]
        rows = np.repeat(np.arange(len(batch)), [len(example.spans) for example in batch])
        spans = np.concatenate([example.spans for example in batch]).astype(int)
        sides, flags, pointers = self.scored(states, present, rows, *spans.T)
        tags, true_sides, true_flags, true_pointers = (
            torch.from_numpy(np.concatenate(parts)).float()
            for parts in (
                [example.tags for example in batch],
                [example.sides for example in batch],
                [example.flags for example in batch],
                [np.pad(one.pointers, ((0, 0), (0, 0), (0, length - len(one.tokens)))) for one in batch],
            )
        )
        return (
            _chosen(self.tags(states[present]), tags)
            + _chosen(sides, true_sides)
            + 0.7 * _switched(flags, true_flags)
            + 0.7 * _switched(pointers[:, 0], true_pointers[:, 0])
            + 0.4 * _chosen(pointers[:, 1:], true_pointers[:, 1:])
        )

    @torch.inference_mode()
    def taught(self, passages: Passages, sure: float) -> list[Example]:
        """What it believes of each passage, as targets for another tagger."""
        self.eval()
        found: dict[int, Example] = {}
        for batch in batches([len(tokens) for tokens in passages], 1500):
            some = [passages[at] for at in batch]
            with half_precision():
                states, present = self.states(some).float(), _present(some)
            tags = self.tags(states).softmax(2)
            tags[~present] = torch.eye(3)[tagger.OUTSIDE]
            rows, starts, ends = tagger.opinion_spans(tags.numpy(), sure)
            sides, flags, pointers = self.scored(states, present, rows, starts, ends)
            pointers = torch.cat([pointers[:, :1].sigmoid(), pointers[:, 1:].softmax(2)], 1)
            parts = [part.half().numpy() for part in (tags, sides.softmax(1), flags.sigmoid(), pointers)]
            for row, (at, tokens) in enumerate(zip(batch, some, strict=True)):
                own, length = rows == row, len(tokens)
                spans = np.stack([starts[own], ends[own]], 1).astype(np.int16)
                targets = parts[1][own], parts[2][own], parts[3][own][..., :length].copy()
                found[at] = Example(tokens, parts[0][row, :length].copy(), spans, *targets)
        return [found[at] for at in range(len(passages))]


def opinions_of(example: Example) -> list[Tagged]:
    scores = Scores(example.sides, example.flags, example.pointers)
    return [
        tagger.decoded(example.tokens, (start, end), 1 - example.tags[start:end, 0].min(), scores, at)
        for at, (start, end) in enumerate(example.spans.tolist())
    ]


def _chosen(logits: Tensor, targets: Tensor) -> Tensor:
    return -(targets.nan_to_num() * logits.log_softmax(-1)).sum()


def _switched(logits: Tensor, targets: Tensor) -> Tensor:
    known = ~targets.isnan()
    return functional.binary_cross_entropy_with_logits(logits[known], targets[known], reduction="sum")


def _present(passages: Passages) -> Tensor:
    lengths = torch.tensor([len(tokens) for tokens in passages])
    return torch.arange(int(lengths.max())) < lengths[:, None]


def _padded(rows: Sequence[Sequence[int]], value: int = 0) -> Tensor:
    length = max(map(len, rows))
    return torch.tensor([[*row, *[value] * (length - len(row))] for row in rows])


class Teacher(Tagger):
    def __init__(self) -> None:
        from transformers import AutoModel, AutoTokenizer

        super().__init__(768)
        self.encoder = AutoModel.from_pretrained(ENCODER, attention_probs_dropout_prob=0.0)
        self.encoder.embeddings.word_embeddings.requires_grad_(False)
        tokenizer = AutoTokenizer.from_pretrained(ENCODER)
        self.first, self.last, self.padding = tokenizer.convert_tokens_to_ids(["<s>", "</s>", "<pad>"])

        @cache
        def pieces(token: str) -> list[int]:
            word = standard(token)
            word = (word, word.capitalize(), word)[tagger.shape_of(token)] if word != "i" else "I"
            return tokenizer.encode(" " * (word not in ".,!?;:)\n") + word, add_special_tokens=False)[:4]

        self.pieces = pieces

    def states(self, passages: Passages) -> Tensor:
        pieces = [list(map(self.pieces, tokens)) for tokens in passages]
        ids = _padded([[self.first, *sum(row, []), self.last] for row in pieces], self.padding)  # noqa: RUF017
        firsts = _padded([np.cumsum([1, *map(len, row[:-1])]).tolist() for row in pieces])
        states = self.encoder(ids, ids != self.padding).last_hidden_state
        return functional.dropout(states[torch.arange(len(ids))[:, None], firsts], 0.1, self.training)

    def rates(self) -> list[dict]:
        heads = [weights for name, weights in self.named_parameters() if not name.startswith("encoder.")]
        tuned = [weights for weights in self.encoder.parameters() if weights.requires_grad]
        return [{"params": tuned, "lr": 7e-5}, {"params": heads, "lr": 1e-3}]


class Student(Tagger):
    """`fairtell.opinions.tagger`, to train. `passages` hold every token that it will meet."""

    def __init__(self, passages: Passages) -> None:
        super().__init__(2 * HIDDEN)
        counts = Counter(standard(token) for tokens in passages for token in tokens)
        self.vocabulary = [word for word, _ in counts.most_common(VOCABULARY)]
        self.numbers = {word: at for at, word in enumerate(self.vocabulary, 1)}
        self.known = dict(zip(counts, static_vectors(list(counts)), strict=True))
        self.static = nn.Linear(WIDTH, HIDDEN)
        self.words, self.suffixes, self.shapes = (
            nn.Embedding(rows, HIDDEN) for rows in (VOCABULARY + 1, tagger.SUFFIXES, tagger.SHAPES)
        )
        nn.init.normal_(self.static.weight, std=0.5)
        for table in (self.words, self.suffixes, self.shapes):
            nn.init.normal_(table.weight, std=0.02)
        self.layers = nn.ModuleList(
            nn.LSTM(width, HIDDEN, batch_first=True, bidirectional=True) for width in (HIDDEN, 2 * HIDDEN)
        )

    def states(self, passages: Passages) -> Tensor:
        places: dict[str, int] = {}
        ids = _padded([[places.setdefault(token, len(places)) for token in tokens] for tokens in passages])
        words = list(map(standard, places))
        if new := [word for word in words if word not in self.known]:
            self.known |= zip(new, static_vectors(new), strict=True)
        numbers = torch.tensor([self.numbers.get(word, 0) for word in words])
        if self.training:  # so that it learns to read the words that it has no vector of its own for
            numbers = numbers * (torch.rand(len(words)) > 0.25 * (numbers > 300))
        inputs = (
            self.static(torch.from_numpy(np.stack([self.known[word] for word in words])))
            + self.words(numbers)
            + self.suffixes(torch.tensor(list(map(tagger.suffix_of, words))))
            + self.shapes(torch.tensor(list(map(tagger.shape_of, places))))
        )
        lower = self.layers[0](functional.embedding(ids, functional.dropout(inputs, 0.1, self.training)))[0]
        return lower + self.layers[1](lower)[0]

    def rates(self) -> list[dict]:
        return [{"params": list(self.parameters()), "lr": 3e-3}]

    def arrays(self) -> dict[str, np.ndarray]:
        """In the form that `fairtell.opinions.tagger` reads."""
        found = {"vocabulary": np.array(self.vocabulary)}
        for name, part in self.named_children():
            if isinstance(part, nn.Linear):
                found |= {name: _half(part.weight.T), f"{name}_bias": _half(part.bias)}
            elif isinstance(part, nn.Embedding):
                found |= quantised(name, part.weight)

        def gates(weights: Tensor) -> np.ndarray:
            enter, forget, cell, output = weights.chunk(4)
            return _half(-torch.cat([enter, forget, output, 2 * cell])).T

        for number, layer in enumerate(self.layers):
            for way, (inputs, recurrent, *biases) in zip("fb", layer.all_weights, strict=True):
                name = f"lstm{number}{way}"
                found |= {name: gates(inputs), f"{name}_recurrent": gates(recurrent)}
                found[f"{name}_bias"] = gates(biases[0] + biases[1])
        return found


def _half(weights: Tensor) -> np.ndarray:
    return weights.detach().half().numpy()


def quantised(name: str, table: Tensor) -> dict[str, np.ndarray]:
    scale = table.detach().abs().amax(1, keepdim=True).clamp(min=1e-4) / 63
    return {name: (table.detach() / scale).round().char().numpy(), f"{name}_scale": scale.numpy()}


def batches(lengths: Sequence[int], tokens: int, rng: Random | None = None) -> Iterator[list[int]]:
    """Batches of about so many tokens, each of passages of one length, as in use."""
    order = list(range(len(lengths)))
    if rng:
        rng.shuffle(order)
    batch: list[int] = []
    for at in sorted(order, key=lengths.__getitem__):
        if batch and (lengths[at] != lengths[batch[0]] or len(batch) * (lengths[at] + 2) >= tokens):
            yield batch
            batch = []
        batch.append(at)
    yield batch


def train(model: Tagger, epochs: Sequence[list[Example]], tokens: int, rng: Random) -> Iterator[int]:
    """Yields after each epoch. The rate warms up, and then falls to 0 at the end of the last."""
    optimizer = torch.optim.AdamW(model.rates(), weight_decay=0.01, betas=(0.9, 0.98), fused=True)
    peaks = [group["lr"] for group in optimizer.param_groups]
    total, done = sum(len(example.tokens) for epoch in epochs for example in epoch), 0
    for number, epoch in enumerate(epochs, 1):
        model.train()
        examples = [roughened(example, rng) for example in epoch if example.tokens]
        order = list(batches([len(example.tokens) for example in examples], tokens, rng))
        rng.shuffle(order)
        losses, seen = [], 0
        for batch in order:
            loss = model.loss([examples[at] for at in batch]) / tokens
            loss.backward()
            losses.append(loss.item())
            seen += sum(len(examples[at].tokens) for at in batch)
            if seen >= 0.7 * tokens:  # small batches, of rare lengths, share a step
                done, seen = done + seen, 0
                for group, peak in zip(optimizer.param_groups, peaks, strict=True):
                    group["lr"] = peak * min(done / total / 0.04, 1 - done / total + 0.01)
                nn.utils.clip_grad_norm_(model.parameters(), 1.0)
                optimizer.step()
                optimizer.zero_grad()
        logger.info(f"epoch {number} of {len(epochs)}: loss {np.mean(losses):.4f}")
        yield number
