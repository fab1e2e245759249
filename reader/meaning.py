"""Trains `fairtell.opinions.meaning`: a sentence encoder learns our points, and teaches the small network."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from sklearn.metrics import average_precision_score
from torch import Tensor, nn
from torch.nn import functional

from fairtell.opinions.meaning import SIGNS, Phrase, bag_matrix
from fairtell.opinions.prose import whole
from fairtell.opinions.reviews import POLARITIES, claim_of
from fairtell.opinions.words import WIDTH, lexicon, static_vectors
from reader.examples import Example, Labelled
from reader.network import half_precision, opinions_of, quantised

logger = logging.getLogger("reader")

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SIZE, WORD_WIDTH, HIDDEN, VOCABULARY = 80, 128, 448, 5_000
SHARPNESS = 12.0


class Named(NamedTuple):
    domain: str
    phrase: Phrase
    topic: str
    point: str


def named(labelled: Iterable[Labelled]) -> Iterator[Named]:
    for domain, _, labels in labelled:
        for label in labels:
            feature, opinion = (re.search(mark, label.clause, re.S) for mark in (r"\[(.+)\]", r"\{(.+)\}"))
            if label.point and opinion:
                said = (feature[1].lower() if feature else ""), opinion[1].lower(), "n" in label.flags
                phrase = Phrase(
                    *said, POLARITIES.get(label.flags[0], 0), re.sub(r"[\[\]{}]", "", label.clause)
                )
                yield Named(domain, phrase, label.topic.lower(), label.point.lower())


def read_in(taught: Iterable[Example]) -> Iterator[Phrase]:
    for example in taught:
        passage = whole(" ".join(token.replace("\n", ".") for token in example.tokens))
        for one in opinions_of(example) if len(passage.tokens) == len(example.tokens) else ():
            if not one.general:
                claim = claim_of(0, passage, one, one.features[0] if one.features else None)
                yield Phrase(claim.mention, claim.opinion, claim.negated, claim.polarity, claim.quote)


def of_other_domains(vocabulary: Sequence[str], rng: Random) -> Iterator[Phrase]:
    """Plain phrases over a wide vocabulary, so that the words of an unseen domain stay apart."""
    nouns, adjectives = ([w for w in vocabulary if lexicon().get(w, "").startswith(t)] for t in ("NN", "JJ"))
    verdicts = {1: ["great", "good", "excellent", "nice"], -1: ["poor", "bad", "awful", "terrible"]}
    for noun in nouns:
        yield Phrase(noun)
        for polarity, words in verdicts.items():
            word = rng.choice(words)
            yield Phrase(noun, word, False, polarity, rng.choice([f"{word} {noun}", f"the {noun} is {word}"]))
    for word in adjectives * 3:
        noun, polarity = rng.choice(["", rng.choice(nouns)]), rng.choice([1, 0, -1])
        yield Phrase(noun, word, False, polarity, f"the {noun} is {word}" if noun else f"very {word}")


class Teacher(nn.Module):
    def __init__(self) -> None:
        from transformers import AutoModel, AutoTokenizer

        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(ENCODER)
        self.encoder = AutoModel.from_pretrained(ENCODER, attention_probs_dropout_prob=0.0)
        self.encoder.embeddings.word_embeddings.requires_grad_(False)
        self.heads = nn.Linear(self.encoder.config.hidden_size, 2 * SIZE, bias=False)
        nn.init.orthogonal_(self.heads.weight)

    def forward(self, texts: Sequence[str]) -> Tensor:
        """(N, 2, SIZE): the point and the topic."""
        ids = self.tokenizer(list(texts), truncation=True, max_length=32)["input_ids"]
        order, pooled = np.argsort(list(map(len, ids))), []
        for part in np.array_split(order, -(-len(order) // 40)):  # of like lengths, to skip padding
            batch = self.tokenizer.pad({"input_ids": [ids[at] for at in part]}, return_tensors="pt")
            present = batch["attention_mask"][..., None]
            with half_precision():
                states = self.encoder(**batch).last_hidden_state.float()
            pooled.append((states * present).sum(1) / present.sum(1))
        vectors = self.heads(torch.cat(pooled)[np.argsort(order)])
        return functional.normalize(vectors.unflatten(1, (2, SIZE)), dim=2)

    @torch.inference_mode()
    def of(self, phrases: Sequence[Phrase]) -> np.ndarray:
        self.eval()
        texts = list(map(_spelt_out, phrases))
        return np.concatenate([self(texts[at : at + 4000]).numpy() for at in range(0, len(texts), 4000)])


def _spelt_out(phrase: Phrase) -> str:
    """The clause is added only where it holds more than the feature and the opinion."""
    said = f"{phrase.mention} {'not ' * phrase.negated}{phrase.opinion}".strip()
    adds = any(len(word) > 3 and word not in ("very", "really", "were", "this") for word in phrase.bags[2])
    return f"{('- ', '', '+ ')[phrase.polarity + 1]}{said}{f'; {phrase.quote}' * adds}"


def tuned(examples: list[Named], valid: list[Named], rng: Random, epochs: int = 2) -> Teacher:
    """A phrase should find its own names, and the phrases that share them, among those of its domain."""
    teacher = Teacher()
    rates = [{"params": teacher.encoder.parameters(), "lr": 1e-4}, {"params": teacher.heads.parameters()}]
    optimizer = torch.optim.AdamW(rates, 1e-3, fused=True)
    steps = epochs * -(-len(examples) // 96)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda at: min((at + 1) / 40, 1 - at / steps))
    for _ in range(epochs):
        teacher.train()
        ordered = sorted(rng.sample(examples, len(examples)), key=lambda one: one.domain)
        batches = [ordered[at : at + 96] for at in range(0, len(ordered), 96)]
        for batch in rng.sample(batches, len(batches)):
            phrases, loss = teacher([_spelt_out(one.phrase) for one in batch]), torch.zeros(())
            for head, names in enumerate(([one.point for one in batch], [one.topic for one in batch])):
                distinct = sorted(set(names))
                own = torch.tensor([distinct.index(name) for name in names])
                others = torch.cat([teacher(distinct)[:, head], phrases[:, head]])
                logits = SHARPNESS * phrases[:, head] @ others.T
                itself = functional.pad(torch.eye(len(batch), dtype=torch.bool), (len(distinct), 0))
                same = (own[:, None] == torch.cat([torch.arange(len(distinct)), own])) & ~itself
                chances = logits.masked_fill(itself, -1e4).log_softmax(1)
                loss = loss - ((chances * same).sum(1) / same.sum(1)).mean()
            loss.backward()
            nn.utils.clip_grad_norm_(teacher.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
        report(teacher.of([one.phrase for one in valid]), valid)
    return teacher


def report(vectors: np.ndarray, valid: list[Named]) -> None:
    """Average precision of "the same point", among pairs of one domain and side."""
    points, sides = np.array([one.point for one in valid]), np.array([one.phrase.polarity for one in valid])
    found = {}
    for domain in sorted({one.domain for one in valid}):
        rows = np.flatnonzero([one.domain == domain for one in valid])
        pairs = np.triu(sides[rows, None] == sides[rows], 1)
        alike = vectors[rows, 0] @ vectors[rows, 0].T
        found[domain] = average_precision_score((points[rows, None] == points[rows])[pairs], alike[pairs])
    logger.info(", ".join(f"{domain} {score:.2f}" for domain, score in found.items()))


class Student(nn.Module):
    def __init__(self, vocabulary: list[str]) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.static = nn.Linear(WIDTH, WORD_WIDTH, bias=False)
        self.words = nn.Embedding(len(vocabulary) + 1, WORD_WIDTH, padding_idx=0)
        self.signs = nn.Embedding(SIGNS, HIDDEN)
        self.hidden, self.skip = (nn.Linear(3 * WORD_WIDTH, size, bias=False) for size in (HIDDEN, 2 * SIZE))
        self.output = nn.Linear(HIDDEN, 2 * SIZE, bias=False)
        nn.init.normal_(self.static.weight, std=0.3)
        for table in (self.words, self.signs):
            nn.init.zeros_(table.weight)

    def arrays(self) -> dict[str, np.ndarray]:
        layers = {name: getattr(self, name).weight.T for name in ("static", "hidden", "skip", "output")}
        found = {name: weights.detach().half().numpy() for name, weights in layers.items()}
        found |= {"signs": self.signs.weight.detach().half().numpy(), "vocabulary": np.array(self.vocabulary)}
        return found | quantised("words", self.words.weight)


def distilled(phrases: list[Phrase], targets: np.ndarray, epochs: int = 16) -> dict[str, np.ndarray]:
    matrix, words = bag_matrix(phrases)
    counts = Counter(dict(zip(words, matrix.getnnz(axis=0).tolist(), strict=True)))
    student = Student([word for word, _ in counts.most_common(VOCABULARY)])
    numbers = {word: at for at, word in enumerate(student.vocabulary, 1)}
    static, own = torch.from_numpy(static_vectors(words)), torch.tensor([numbers.get(w, 0) for w in words])
    signs, rng = torch.tensor([phrase.sign for phrase in phrases]), np.random.default_rng(0)
    optimizer = torch.optim.AdamW(student.parameters(), weight_decay=0.02, fused=True)
    steps = -(-len(phrases) // 512)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, epochs * steps, pct_start=0.05)
    for _ in range(epochs):
        for rows in np.array_split(rng.permutation(len(phrases)), steps):
            bags = matrix[(3 * rows[:, None] + np.arange(3)).ravel()]
            used, places = (torch.from_numpy(a).long() for a in np.unique(bags.indices, return_inverse=True))
            kept = own[used] * (torch.rand(len(used)) > 0.15 * (own[used] > 500))
            vectors = student.static(static[used]) + student.words(kept)
            starts, weights = torch.from_numpy(bags.indptr[:-1]).long(), torch.from_numpy(bags.data)
            summed = functional.embedding_bag(places, vectors, starts, mode="sum", per_sample_weights=weights)
            summed = summed.reshape(len(rows), -1)
            outputs = student.output((student.hidden(summed) + student.signs(signs[rows])).relu())
            outputs = (outputs + student.skip(summed)).unflatten(1, (2, SIZE))
            loss = 1 - functional.cosine_similarity(outputs, torch.from_numpy(targets[rows]), 2).mean()
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
    logger.info(f"The student's cosine with its teacher is {1 - loss.item():.3f}")
    return student.arrays()
