"""How many threads the linear algebra may use."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  SciPy has its own BLAS, which must be loaded to be found.
from threadpoolctl import ThreadpoolController

_FEWEST_THREADED_ROWS = 600


def one_blas_thread() -> AbstractContextManager[Any]:
    """Return a context that keeps BLAS to one thread."""
    return _thread_pools().limit(limits=1, user_api="blas")


def blas_threads_for(n_rows: int) -> AbstractContextManager[Any]:
    """Return a context that keeps BLAS to one thread where more would only wait for each other."""
    return one_blas_thread() if n_rows < _FEWEST_THREADED_ROWS else nullcontext()


@cache
def _thread_pools() -> ThreadpoolController:
    """Find the BLAS libraries once: that takes longer than a small fit."""
    return ThreadpoolController()
