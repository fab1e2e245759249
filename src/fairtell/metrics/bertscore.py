"""BERTScore, by its authors' package. It needs the `bertscore` extra."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from fairtell.errors import FairtellError

RowScorer = Callable[[Sequence[str], Sequence[str]], np.ndarray]  # of references and generated sentences
ROWS_AT_ONCE = 2000  # the package keeps every sentence's vectors until a call ends


def bert_scorer(name: str) -> RowScorer | None:
    """Each row's F in per cent, with no idf weights and no rescaling. None if no model is named."""
    if not name:
        return None
    try:
        from bert_score import BERTScorer
        from bert_score.utils import model2layers
        from transformers import AutoTokenizer
    except ImportError:
        raise FairtellError(
            '--bertscore_model needs the bertscore extra: run pip install ".[bertscore]" in the checkout'
        ) from None
    layers = {Path(known).name: layer for known, layer in model2layers.items()}
    if (layer := model2layers.get(name, layers.get(Path(name).name))) is None:
        raise FairtellError(
            f"BERTScore has no tuned layer for --bertscore_model {name}. Name a model that bert-score "
            "lists, such as roberta-large, or a folder that is called so"
        )
    try:
        scorer = BERTScorer(name, layer)
        if scorer._model.config.model_type == "roberta":
            # From version 5, transformers ignores the package's request for a space before the first word.
            scorer._tokenizer = AutoTokenizer.from_pretrained(name, add_prefix_space=True)
    except (OSError, ValueError) as error:
        raise FairtellError(f"cannot load --bertscore_model {name}: {str(error).splitlines()[0]}") from None

    def score(references: Sequence[str], generated: Sequence[str]) -> np.ndarray:
        # An empty sentence scores 0, as the package means it to. With transformers 5 it fails on one.
        scores, rows = np.zeros(len(generated)), [at for at, line in enumerate(generated) if line.strip()]
        for start in range(0, len(rows), ROWS_AT_ONCE):
            part = rows[start : start + ROWS_AT_ONCE]
            *_, f = scorer.score([generated[at] for at in part], [references[at] for at in part])
            scores[part] = 100 * np.asarray(f)
        return scores

    return score
