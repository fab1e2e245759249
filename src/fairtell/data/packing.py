"""Batches of one fixed shape that hold almost no padding.

Rows are sorted longest first, so the sentences still running at position t are the first `widths[t]`
rows. Their tokens are laid end to end, position by position. Dealing the sorted examples round the
batches like cards gives every batch the same widths, so one compiled graph serves them all. A plain
shuffle needs somewhat larger ones.
"""

import numpy as np

from fairtell.data.catalog import EOS, PAD

Widths = tuple[int, ...]
ABSENT = -1  # fills a batch's last rows
MISFIT = 0.01


def target_counts(tokens: np.ndarray) -> np.ndarray:
    """Words plus <eos>, for rows of <bos>, words, <eos>, padding."""
    return (tokens == EOS).argmax(axis=1)


def packed_widths(lengths: np.ndarray, batch_size: int) -> Widths:
    """The widths that every batch of `dealt_batches` fits in."""
    steps = -(-len(lengths) // batch_size)
    running = (-(-int((lengths > position).sum()) // steps) for position in range(1, int(lengths.max())))
    return (batch_size, *running)


def coarse(widths: Widths) -> Widths:
    """At most two widths, for a graph that runs seldom: each new one takes time to compile."""
    narrow = -(-widths[0] // 4)
    return tuple(widths[0] if width > narrow else narrow for width in widths)


def dealt_batches(lengths: np.ndarray, batch_size: int, rng: np.random.Generator) -> np.ndarray:
    """(steps, batch_size) example numbers: a shuffle, stratified by length."""
    shuffled = rng.permutation(len(lengths))
    order = shuffled[np.argsort(-lengths[shuffled], kind="stable")]
    return rng.permutation(_filled(order, batch_size).reshape(batch_size, -1).T)


def shuffled_widths(lengths: np.ndarray, batch_size: int) -> Widths:
    """The widths that all batches of a plain shuffle fit in, but for a chance of `MISFIT` in an epoch."""
    from scipy.stats import hypergeom  # slow to import

    positions, count = np.arange(1, lengths.max()), len(lengths)
    each = MISFIT / -(-count // batch_size) / max(len(positions), 1)
    running = (lengths[:, None] > positions).sum(0)
    return (batch_size, *map(int, hypergeom.isf(each, count, running, min(batch_size, count)).clip(1)))


def shuffled_batches(lengths: np.ndarray, widths: Widths, rng: np.random.Generator) -> np.ndarray:
    """(steps, batch_size) example numbers: a plain shuffle with a short last batch, drawn until it fits."""
    longest = (np.arange(widths[0])[:, None] < widths).sum(1)  # that each row has room for
    while True:
        plan = _filled(rng.permutation(len(lengths)), widths[0]).reshape(-1, widths[0])
        held = np.where(plan == ABSENT, 0, lengths[plan])
        order = np.argsort(-held, axis=1, kind="stable")
        if (np.take_along_axis(held, order, 1) <= longest).all():
            return np.take_along_axis(plan, order, 1)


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
