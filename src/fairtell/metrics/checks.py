"""What every metric asks of its input."""

from collections.abc import Sized

import numpy as np
from numpy.typing import ArrayLike

from fairtell.errors import FairtellError


def check_rows(**columns: Sized | None) -> None:
    """All the columns that are given have the same number of rows, and at least one."""
    counts = {name: len(column) for name, column in columns.items() if column is not None}
    if len(set(counts.values())) > 1:
        found = ", ".join(f"{count} in {name}" for name, count in counts.items())
        raise FairtellError(f"cannot score columns of different lengths ({found}); give one value per row")
    if not any(counts.values()):
        raise FairtellError("there are no rows to score")


def finite(values: ArrayLike, name: str) -> np.ndarray:
    numbers = np.asarray(values, dtype=np.float64).reshape(-1)
    bad = np.flatnonzero(~np.isfinite(numbers))
    if bad.size:
        raise FairtellError(
            f"cannot score {name}: row {bad[0] + 1} is {numbers[bad[0]]}, not a finite number"
        )
    return numbers
