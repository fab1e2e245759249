"""Make the reader's weights again: python -m reader DATA WORK

DATA holds the corpora that docs/evidence.md lists. Each step keeps its result in WORK, and is skipped if that
is there already. It takes about 75 minutes on two cores.
"""

import argparse
import logging
import pickle
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import TypeVar

import numpy as np
import torch

from fairtell.opinions.meaning import Phrase, meanings
from reader import examples, meaning, network
from reader.examples import Example, Labelled, encoded, end_to_end
from reader.network import Student, Tagger, Teacher, opinions_of

logger = logging.getLogger("reader")

PACKAGE = Path(__file__).parents[1] / "src" / "fairtell" / "opinions"
UNLABELLED = {  # tokens
    "icecream": 500_000,
    "hotels": 550_000,
    "steam": 800_000,
    "clothing": 300_000,
    "ratebeer": 150_000,
    "dmaste": 800_000,
}
VALIDATES = 16  # one in so many of the model-labelled passages
UNSEEN_DOMAINS = ("cameras", "online courses", "baby gear")  # of the paraphrases, to validate the meanings
PHRASES = 90_000
Result = TypeVar("Result")


class Lessons:
    def __init__(self, data: Path) -> None:
        labelled = examples.model_labelled(data)
        self.train = [one for at, one in enumerate(labelled) if at % VALIDATES]
        self.valid = labelled[::VALIDATES]
        self.clauses, self.rng = examples.paraphrases(), Random(0)
        self.frames = examples.Frames(self.train + self.clauses)

    def own(self, frames: int, clauses: float) -> list[Example]:
        """The labelled passages, each frame so many times, the traps, and that share of the paraphrases."""
        some = self.rng.sample(self.clauses, int(clauses * len(self.clauses)))
        real = _encoded(self.train)
        made = _encoded([*self.frames.filled(frames, self.rng), *examples.traps() * -(-frames // 3)])
        short = [one for one in real if len(one.tokens) < 25 and one.tokens[-1] in ".!"]
        for at in self.rng.sample(range(len(made)), len(made) // 4):  # as they would stand in a review
            if made[at].tokens[-1] in ".!?":
                made[at] = end_to_end(*self.rng.sample([made[at], self.rng.choice(short)], 2))
        return real + made + _encoded(list(examples.strung_together(some, self.rng)))


def _encoded(labelled: list[Labelled]) -> list[Example]:
    return [example for example in map(encoded, labelled) if example.tokens]


def report(model: Tagger, labelled: list[Labelled]) -> None:
    """Opinions count as found if they overlap. The rest is measured on those."""
    gold = _encoded(labelled)
    found = [opinions_of(one) for one in model.taught([example.tokens for example in gold], 0.5)]
    true = list(map(opinions_of, gold))
    pairs = [
        (one, partners[0])
        for ours, theirs in zip(found, true, strict=True)
        for one in ours
        if (partners := [other for other in theirs if _overlap(one.opinion, other.opinion)])
    ]
    figures = {
        "precision": len(pairs) / max(sum(map(len, found)), 1),
        "recall": len({id(other) for _, other in pairs}) / sum(map(len, true)),
        "feature": np.mean([[f[1] for f in a.features] == [f[1] for f in b.features] for a, b in pairs]),
        "alone": np.mean([b.alone for a, b in pairs if a.alone > 0.7] or [0]),
    }
    for name in ("side", "denied", "general", "clause"):
        figures[name] = np.mean([getattr(one, name) == getattr(other, name) for one, other in pairs])
    logger.info(", ".join(f"{name} {value:.3f}" for name, value in figures.items()))


def _overlap(one: tuple[int, int], other: tuple[int, int]) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def teach(data: Path) -> dict[str, torch.Tensor]:
    """The public sets mark opinions in other ways, so they come first, and our own way last."""
    lessons, teacher = Lessons(data), Teacher()
    public = list(examples.public(data))
    epochs = [lessons.rng.sample(public, len(public) // 4), *(lessons.own(1, 0.3) for _ in range(2))]
    for _ in network.train(teacher, epochs, 600, lessons.rng):
        report(teacher, lessons.valid)
    return teacher.state_dict()


def label(data: Path, weights: dict[str, torch.Tensor]) -> list[tuple[str, Example]]:
    teacher = Teacher()
    teacher.load_state_dict(weights)
    names, passages = zip(*examples.unlabelled(data, UNLABELLED, Random(0)), strict=True)
    return list(zip(names, teacher.taught(passages, 0.3), strict=True))


def distil(data: Path, taught: list[Example]) -> dict[str, np.ndarray]:
    lessons = Lessons(data)
    public = list(examples.public(data))
    epochs = [public * (at < 1) + taught + lessons.own(12, 1) for at in range(5)]
    student = Student([example.tokens for example in epochs[0]])
    for _ in network.train(student, epochs, 1500, lessons.rng):
        report(student, lessons.valid)
    return student.arrays()


def named_points(data: Path) -> tuple[list[meaning.Named], list[meaning.Named]]:
    lessons = Lessons(data)
    seen, unseen = (
        [one for one in lessons.clauses if (one.domain in UNSEEN_DOMAINS) == side] for side in (False, True)
    )
    return list(meaning.named(lessons.train + seen)), list(meaning.named(lessons.valid + unseen))


def mean(
    data: Path, weights: dict[str, torch.Tensor], taught: list[Example], vocabulary: list[str]
) -> tuple[list[Phrase], np.ndarray]:
    """Phrases, and what the tuned encoder takes them to mean."""
    train, rng, teacher = named_points(data)[0], Random(0), meaning.Teacher()
    teacher.load_state_dict(weights)
    read = list(dict.fromkeys(meaning.read_in(taught)))
    read = rng.sample(read, min(PHRASES, len(read))) + [one.phrase for one in train]
    bare = [one._replace(quote="") for one in read[::10]]  # as a wish, or another reader's table, gives them
    asked = [Phrase(name) for name in [*(one.mention for one in read), *(one.topic for one in train)] if name]
    phrases = list(dict.fromkeys([*read, *bare, *asked, *meaning.of_other_domains(vocabulary, rng)]))
    return phrases, teacher.of(phrases)


def kept(path: Path, make: Callable[[], Result]) -> Result:
    if not path.exists():
        logger.info(f"Making {path}")
        torch.manual_seed(0)
        path.with_suffix(".partial").write_bytes(pickle.dumps(make()))
        path.with_suffix(".partial").replace(path)
    return pickle.loads(path.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    data, work = vars(parser.parse_args()).values()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logger.setLevel(logging.INFO)
    torch.set_flush_denormal(True)
    work.mkdir(parents=True, exist_ok=True)
    teacher = kept(work / "teacher.pickle", lambda: teach(data))
    taught = [example for _, example in kept(work / "taught.pickle", lambda: label(data, teacher))]
    tagger = kept(work / "tagger.pickle", lambda: distil(data, taught))
    np.savez_compressed(PACKAGE / "tagger.npz", **tagger)
    encoder = kept(
        work / "encoder.pickle", lambda: meaning.tuned(*named_points(data), Random(0)).state_dict()
    )
    meant = kept(work / "meant.pickle", lambda: mean(data, encoder, taught, tagger["vocabulary"].tolist()))
    np.savez_compressed(PACKAGE / "meaning.npz", **meaning.distilled(*meant))
    valid = named_points(data)[1]
    meaning.report(np.stack(meanings([one.phrase for one in valid]), 1), valid)


if __name__ == "__main__":
    main()
