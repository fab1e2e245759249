"""How much each of an item's reviews says of the item as it is now."""

import numpy as np

HALF_LIFE = 3 * 365.25 * 86_400  # seconds
FEWEST = 8  # reviews on each side of a change
LEAST_SHIFT = 0.25  # of the rating scale
LEAST_T = 4.0  # the best of many splits is taken, so the usual 2 would find changes in noise
CAMPAIGN = 30 * 86_400  # angry reviews within so short a time are no sign of a new product


def changed_at(times: np.ndarray, stars: np.ndarray) -> float | None:
    """When the item's ratings, from 0 to 1 or NaN, last moved far and for good. None if they never did."""
    times = np.where(np.isnan(stars), np.nan, times)
    order = np.argsort(times)[: np.isfinite(times).sum()]
    times, stars, count = times[order], stars[order], len(order)
    splits = np.arange(FEWEST, count - FEWEST + 1)
    splits = splits[times[splits] > times[splits - 1]]
    if not len(splits):
        return None
    sums = stars.cumsum()[splits - 1]
    shift = (stars.sum() - sums) / (count - splits) - sums / splits
    explained = shift**2 * splits * (count - splits) / count
    best = explained.argmax()
    left = max(stars.var() * count - explained[best], 1e-9) / (count - 2)
    if explained[best] < LEAST_T**2 * left:
        return None
    at = splits[best]
    later = changed_at(times[at:], stars[at:])
    if later is not None or abs(shift[best]) < LEAST_SHIFT:
        return later
    before, after = np.split(stars * np.sign(shift[best]), [at])
    lasts = _lasts(times[at:], after - before.mean()) and _lasts(times[:at], after.mean() - before)
    return float(times[at]) if lasts else None


def _lasts(times: np.ndarray, moved: np.ndarray) -> bool:
    """Whether one side's ratings still differ from the other's without the month that differs most."""
    ends, sums = np.searchsorted(times, times + CAMPAIGN), np.append(0, moved.cumsum())
    start = (sums[ends] - sums[:-1]).argmax()
    rest = np.delete(moved, slice(start, ends[start]))
    return len(rest) >= FEWEST // 2 and rest.mean() >= LEAST_SHIFT / 2


def weights(times: np.ndarray) -> np.ndarray:
    """1 for the item's latest review. One without a date counts as the middle one does."""
    if not np.isfinite(times).any():
        return np.ones(len(times))
    return 0.5 ** ((np.nanmax(times) - np.nan_to_num(times, nan=np.nanmedian(times))) / HALF_LIFE)
