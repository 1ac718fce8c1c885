"""Compilation of the inner loops, with a cache on disk."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCES = sorted(Path(__file__).parents[1].glob("m*/*.py"))  # model/ and mcmc/
_CHECKSUM = crc32(b"".join(path.read_bytes() for path in _SOURCES))
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
}


def compiled(function: Function) -> Function:
    """Compile a function that Python calls."""
    # Numba checks only a function's own file for changes, not the files of those that it calls.
    function.__qualname__ += f"_{_CHECKSUM:x}"
    dispatcher: Any = numba.njit(function, **_OPTIONS)
    with suppress(RuntimeError):  # No folder is writable, as in some containers.
        dispatcher.enable_caching()
    return dispatcher


def inner(function: Function) -> Function:
    """Let compiled code call a function. Called from Python it stays plain Python."""
    return numba.extending.register_jitable(**_OPTIONS)(function)
