"""NumPy's threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import scipy.linalg  # noqa: F401, so that SciPy's own BLAS is loaded, and limited too
from threadpoolctl import threadpool_limits


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For many small solves. BLAS threads spin as they wait, which beside a busy server takes minutes."""
    with threadpool_limits(1, "blas"):
        yield
