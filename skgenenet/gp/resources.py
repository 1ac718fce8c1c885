"""How much memory, and how many threads, an exact GP may use."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

MAX_ROWS = 15_000
# A fit of one output holds this many n x n arrays at its peak.
FIT_ARRAYS = 3

_FEWEST_THREADED_ROWS = 600


def check_rows(n_rows: int, n_arrays: int = FIT_ARRAYS) -> None:
    """Refuse work that holds more memory in n x n arrays than the largest fit does."""
    limit = int(MAX_ROWS * (FIT_ARRAYS / n_arrays) ** 0.5)
    if n_rows > limit:
        raise ValueError(
            f"{n_rows:,} rows are too many for an exact GP: the limit is {limit:,}, and these "
            f"would need {8e-9 * n_arrays * n_rows**2:,.1f} GB of memory "
            f"({n_arrays} arrays of {n_rows:,} x {n_rows:,}). Use a subset of the rows."
        )


def blas_threads_for(n_rows: int) -> AbstractContextManager[Any]:
    """Return a context that keeps BLAS to one thread where more would only wait for each other."""
    if n_rows >= _FEWEST_THREADED_ROWS:
        return nullcontext()
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    """Find the BLAS libraries once: that takes longer than a small fit."""
    return ThreadpoolController()
