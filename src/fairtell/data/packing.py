"""Batches of one fixed shape that hold almost no padding.

Rows are sorted longest first, so the sentences still running at position t are the first `widths[t]`
rows. Their tokens are laid end to end, position by position. Dealing the sorted examples round the
batches like cards gives every batch the same widths, so one compiled graph serves them all.
"""

import numpy as np

from fairtell.data.catalog import EOS, PAD

Widths = tuple[int, ...]
ABSENT = -1  # fills a batch's last rows


def target_counts(tokens: np.ndarray) -> np.ndarray:
    """Words plus <eos>, for rows of <bos>, words, <eos>, padding."""
    return (tokens == EOS).argmax(axis=1)


def packed_widths(lengths: np.ndarray, batch_size: int) -> Widths:
    """The widths that every batch of `dealt_batches` fits in."""
    steps = -(-len(lengths) // batch_size)
    running = (-(-int((lengths > position).sum()) // steps) for position in range(1, int(lengths.max())))
    return (batch_size, *running)


def dealt_batches(lengths: np.ndarray, batch_size: int, rng: np.random.Generator) -> np.ndarray:
    """(steps, batch_size) example numbers: a shuffle, stratified by length."""
    shuffled = rng.permutation(len(lengths))
    order = shuffled[np.argsort(-lengths[shuffled], kind="stable")]
    return rng.permutation(_filled(order, batch_size).reshape(batch_size, -1).T)


def shuffled_batches(count: int, batch_size: int, rng: np.random.Generator) -> np.ndarray:
    """(steps, batch_size) example numbers: a plain shuffle with a short last batch."""
    return _filled(rng.permutation(count), batch_size).reshape(-1, batch_size)


def _filled(order: np.ndarray, batch_size: int) -> np.ndarray:
    return np.concatenate([order, np.full(-len(order) % batch_size, ABSENT)])


def pack(inputs: np.ndarray, targets: np.ndarray, widths: Widths) -> dict[str, np.ndarray]:
    """Lay out (B, T) inputs and targets as P = sum(widths) slots."""
    positions = len(widths)
    row = np.concatenate([np.arange(width) for width in widths])
    position = np.repeat(np.arange(positions), widths)
    slot = np.zeros((len(inputs), positions), dtype=np.int32)
    slot[row, position] = np.arange(len(row))
    return {
        "row": row.astype(np.int32),  # (P,) each slot's example
        "position": position.astype(np.int32),  # (P,)
        "slot": slot,  # (B, T) the inverse; arbitrary where `mask` is 0
        "inputs": inputs[row, position],  # (P,)
        "targets": targets[row, position],  # (P,)
        "mask": (targets[:, :positions] != PAD).astype(np.float32),  # (B, T)
    }
