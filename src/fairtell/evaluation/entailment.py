"""Whether a review entails a sentence, by a pretrained NLI model. It needs the `nli` extra."""

import numpy as np

from fairtell.config import Config
from fairtell.errors import FairtellError
from fairtell.evaluation.judge import SENTENCE, Entailment, content_words

TRIED_PASSAGES = 3


def passages(sentence: str, reviews: list[str]) -> list[str]:
    """The likeliest places to find it: a review's sentence that shares most words, with the one before it."""
    words, found = content_words(sentence), []
    for review in reviews:
        parts = SENTENCE.findall(review)
        for at, part in enumerate(parts):
            if shared := len(words & content_words(part)):
                found.append((-shared, len(part), "".join(parts[max(at - 1, 0) : at + 1]).strip()))
    return [passage for *_, passage in sorted(found)[:TRIED_PASSAGES]]


def entailment(config: Config) -> Entailment | None:
    """For `--nli_rows` drawn sentences, whether the likeliest label, given some passage, is entailment."""
    if not config.nli_model:
        return None
    try:
        from transformers import pipeline
    except ImportError:
        raise FairtellError(
            '--nli_model needs the nli extra: run pip install ".[nli]" in the checkout'
        ) from None
    try:
        classify = pipeline("text-classification", config.nli_model, device="cpu")
    except (OSError, ValueError) as error:
        raise FairtellError(
            f"cannot load --nli_model {config.nli_model}: {str(error).splitlines()[0]}"
        ) from None
    if not any(label.lower() == "entailment" for label in classify.model.config.label2id):
        raise FairtellError(
            f"--nli_model {config.nli_model} has no label 'entailment'. Try facebook/bart-large-mnli"
        )

    def entails(passage: str, sentence: str) -> bool:
        pair = {"text": passage, "text_pair": sentence[:1].upper() + sentence[1:].rstrip(".") + "."}
        return classify([pair], truncation=True)[0]["label"].lower() == "entailment"

    def judged(rows: list[tuple[str, list[str]]]) -> list[bool]:
        drawn = (rows[at] for at in np.random.default_rng(0).permutation(len(rows))[: config.nli_rows])
        return [any(entails(passage, row[0]) for passage in passages(*row)) for row in drawn]

    return judged
