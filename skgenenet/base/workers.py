"""Spreads pieces of work over joblib's back end, with a progress bar on long runs."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from tqdm import tqdm

from skgenenet.base.threads import one_blas_thread

QUIET_SECONDS = 3.0
# Several tasks per worker even out their loads; each carries a copy of the shared arguments.
TASKS_PER_WORKER, MAX_PIECES_PER_TASK = 2, 8


@dataclass(frozen=True)
class Workers:
    """Where work runs, and whether its progress is shown."""

    n_jobs: int | None = None
    progress: bool = False

    @contextmanager
    def session(self, total: int) -> Iterator[Callable[..., None]]:
        """Yield `run(function, pieces, shared, cost)`; the pieces' costs add up to `total`.

        `run` replaces each of the list `pieces` by `function(piece, *shared)`.
        """
        bar = tqdm(
            total=total,
            desc="Inferring",
            bar_format="{l_bar}{bar}| {elapsed}<{remaining}",
            delay=QUIET_SECONDS,
            leave=False,
            disable=not (self.progress and _is_watched()),
        )

        # Tasks are small and changing, so mapping them to disk would only fill it.
        pool, is_open = Parallel(self.n_jobs, max_nbytes=None), False
        on_cluster = type(get_active_backend()[0]).__name__ == "DaskDistributedBackend"

        def run(function: Callable[..., Any], pieces: list, shared: tuple, cost: int = 1) -> None:
            nonlocal is_open
            n_workers = min(effective_n_jobs(self.n_jobs), len(pieces))
            is_shared = n_workers > 1 or on_cluster  # Small problems start no local workers.
            if is_shared and not is_open:
                is_open = bool(stack.enter_context(pool))
            n_tasks = TASKS_PER_WORKER * n_workers if n_workers > 1 else 1
            # Not every back end yields results as they come, so the work goes out in batches.
            size = n_tasks * MAX_PIECES_PER_TASK if n_workers > 1 else 1
            for start in range(0, len(pieces), size):
                stop = min(start + size, len(pieces))
                parts = [slice(k, stop, n_tasks) for k in range(start, min(start + n_tasks, stop))]
                if is_shared:
                    done = pool(delayed(_run_task)(function, pieces[x], shared) for x in parts)
                else:
                    done = [_run_task(function, pieces[parts[0]], shared)]
                for part, results in zip(parts, done, strict=True):
                    pieces[part] = results
                bar.update(cost * (stop - start))

        # Worker threads share this process's BLAS, so its limit is held for the whole session.
        with bar, one_blas_thread(), ExitStack() as stack:
            yield run


def _is_watched() -> bool:
    """Say whether a bar would be redrawn in place, as in a terminal or notebook but not a log."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def _run_task(function: Callable[..., Any], pieces: list, shared: tuple) -> list:
    # The matrices are small, and results must not depend on the number of threads.
    with one_blas_thread():
        return [function(piece, *shared) for piece in pieces]
