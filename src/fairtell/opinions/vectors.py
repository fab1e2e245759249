"""Pretrained static word vectors, from the two files inside the wordllama wheel."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

WIDTH = 256
_LONGEST_WORD = 40


@cache
def _model() -> tuple[Any, np.ndarray]:
    """Importing wordllama itself would try a download, and turn on the root logger."""
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    folder = distribution("wordllama").locate_file("wordllama")
    tokenizer = Tokenizer.from_file(f"{folder}/tokenizers/l2_supercat_tokenizer_config.json")
    return tokenizer, load_file(f"{folder}/weights/l2_supercat_256.safetensors")["embedding.weight"]


def static_vectors(words: Sequence[str]) -> np.ndarray:
    """(words, WIDTH), of unit length: the sum of each word's pieces."""
    tokenizer, table = _model()
    texts = (word[:_LONGEST_WORD].encode(errors="replace").decode() for word in words)
    pieces = [tokenizer.encode(text, add_special_tokens=False).ids for text in texts]
    used, columns = np.unique(np.array([one for ids in pieces for one in ids], int), return_inverse=True)
    counts = (np.ones(len(columns), np.float32), columns, np.cumsum([0, *map(len, pieces)]))
    return unit(csr_matrix(counts, (len(words), len(used))) @ table[used].astype(np.float32))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)


@cache
def shipped(name: str) -> dict[str, np.ndarray]:
    """The weights that `python -m reader` makes. A table stored as int8 has a scale for each row."""
    with files(__package__).joinpath(f"{name}.npz").open("rb") as stream:
        stored = dict(np.load(stream))
    scales = {key: stored.pop(f"{key}_scale") for key in list(stored) if f"{key}_scale" in stored}
    return {
        key: array if array.dtype.kind == "U" else array.astype(np.float32) * scales.get(key, 1)
        for key, array in stored.items()
    }
