"""Compilation of the inner loops, with a cache on disk."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from zlib import crc32

import numba
from numba.core.caching import FunctionCache

_SOURCES = sorted(Path(__file__).parents[1].glob("m*/*.py"))  # model/ and mcmc/
_CHECKSUM = crc32(b"".join(path.read_bytes() for path in _SOURCES))
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
}


class _ExpendableCache(FunctionCache):
    """A cache whose faults, such as emptied files or a full disk, cost only a new compilation."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # It reads the index first, which may be beyond repair.
            super().save_overload(sig, data)


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls."""
    # Numba checks only a function's own file for changes, not the files of those that it calls.
    function.__qualname__ += f"_{_CHECKSUM:x}"
    dispatcher: Any = numba.njit(function, **_OPTIONS)
    with suppress(RuntimeError):  # No folder is writable, as in some containers.
        dispatcher._cache = _ExpendableCache(function)  # As `enable_caching` sets its own.
    return dispatcher


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """Let compiled code call a function. Called from Python it stays plain Python."""
    return numba.extending.register_jitable(**_OPTIONS)(function)
