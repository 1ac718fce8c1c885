"""What the benchmark scripts share: timing on one thread, peak memory and Markdown tables."""

import argparse
import importlib
import time
import tracemalloc
from pathlib import Path

import scipy.linalg  # noqa: F401  SciPy has its own BLAS, which must be loaded to be limited.
from threadpoolctl import threadpool_limits


def timed(work, repeats=3, budget=2.0):
    """Return the best seconds of up to `repeats` runs on one thread, and the last result."""
    times = []
    with threadpool_limits(1):
        while len(times) < repeats and sum(times) < budget:
            start = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - start)
    return min(times), result


def peak_bytes(work):
    """Return the most memory that Python and NumPy held at once for `work`."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def peer(name):
    """Import a peer library, or say that it is left out."""
    try:
        return importlib.import_module(name)
    except ImportError:
        print(f"({name} is not installed, so it is left out.)")
        return None


def print_table(title, header, rows):
    """Print a Markdown table, a row at a time as `rows` yields them."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (
            f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else str(cell) for cell in row
        )
        print(f"| {' | '.join(cells)} |", flush=True)


def run(main):
    """Call a script's `main` with the data folder from the command line."""
    parser = argparse.ArgumentParser(description=main.__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="the folder of published data sets")
    main(parser.parse_args().data)
