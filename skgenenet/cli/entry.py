"""Starts the command, and turns whatever stops it into one line and an exit status."""

import gc
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from importlib import import_module
from io import TextIOWrapper
from types import ModuleType

from skgenenet.cli.arguments import build_parser
from skgenenet.cli.console import printable


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with `argv`, by default the process's arguments; return its exit status."""
    argv = sys.argv[1:] if argv is None else argv
    options = build_parser().parse_args(argv, Namespace(argv=argv))
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A gene's name may not fit the terminal.
    # A job scheduler's signal then tidies up as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        job = "ask" if "model" in options else options.command
        getattr(_imported(f"skgenenet.cli.{job}"), job)(options)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    except MemoryError:
        return _fail("out of memory; fewer genes, or a --regulators list, need less")
    except BrokenExecutor:
        return _fail("a worker was killed, perhaps for lack of memory; fewer --jobs need less")
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, ImportError) as error:
        return _fail(str(error))
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _imported(name: str) -> ModuleType:
    """Import without collecting garbage among the libraries' objects: a tenth of the start-up."""
    if name not in sys.modules:
        gc.disable()
        try:
            import_module(name)
            gc.freeze()
        finally:
            gc.enable()
    return sys.modules[name]


def _fail(cause: str, status: int = 1) -> int:
    print(f"skgenenet: error: {printable(cause)}", file=sys.stderr)
    return status
