"""Spreads pieces of work over joblib's back end, with a progress bar on long runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from tqdm import tqdm

from skgenenet.threads import one_blas_thread

QUIET_SECONDS = 3.0
# Several tasks per worker even out their loads; each carries a copy of the shared arguments.
TASKS_PER_WORKER, MAX_PIECES_PER_TASK = 2, 16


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
            disable=not self.progress,
        )

        def run(function: Callable[..., Any], pieces: list, shared: tuple, cost: int = 1) -> None:
            n_workers = min(effective_n_jobs(self.n_jobs), len(pieces)) or 1
            per_task = min(-(-len(pieces) // (TASKS_PER_WORKER * n_workers)), MAX_PIECES_PER_TASK)
            size = per_task if n_workers > 1 else 1
            starts = range(0, len(pieces), size)
            # Tasks are small and changing, so mapping them to disk would only fill it.
            parallel = Parallel(
                self.n_jobs if n_workers > 1 else 1, return_as="generator", max_nbytes=None
            )
            tasks = (delayed(_run_task)(function, pieces[k : k + size], shared) for k in starts)
            for done, k in zip(parallel(tasks), starts, strict=True):
                pieces[k : k + size] = done
                bar.update(cost * len(done))

        # Worker threads share this process's BLAS, so its limit is held for the whole session.
        with bar, one_blas_thread():
            yield run


def _run_task(function: Callable[..., Any], pieces: list, shared: tuple) -> list:
    # The matrices are small, and results must not depend on the number of threads.
    with one_blas_thread():
        return [function(piece, *shared) for piece in pieces]
