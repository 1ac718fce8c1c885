"""How many threads the linear algebra may use."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from threading import Lock

import scipy.linalg  # noqa: F401  SciPy has its own BLAS, which must be loaded to be found.
from threadpoolctl import ThreadpoolController

_FEWEST_THREADED_ROWS = 600

_lock, _limit, _n_holders = Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS to one thread.

    The setting belongs to the process, so of several threads the last to leave restores it.
    """
    global _n_holders
    with _lock:
        if not _n_holders:
            _limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _n_holders += 1
    try:
        yield
    finally:
        with _lock:
            _n_holders -= 1
            if not _n_holders:
                _limit.close()


def blas_threads_for(n_rows: int) -> AbstractContextManager[None]:
    """Return a context that keeps BLAS to one thread where more would only wait for each other."""
    return one_blas_thread() if n_rows < _FEWEST_THREADED_ROWS else nullcontext()


@cache
def _thread_pools() -> ThreadpoolController:
    """Find the BLAS libraries once: that takes longer than a small fit."""
    return ThreadpoolController()
