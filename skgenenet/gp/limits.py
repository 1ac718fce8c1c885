"""The largest problems that a GP takes on."""

MAX_ROWS = 15_000
# A fit of one output holds this many n x n arrays at its peak.
FIT_ARRAYS = 3
# By default a GP is exact up to so many rows, and then has up to so many inducing points.
MAX_AUTO_EXACT, AUTO_INDUCING = 3000, 1000
# Up to so many rows it is exact too, if the points cannot follow the function.
MAX_FALLBACK_EXACT = 6000
MAX_INDUCING = 5000


def check_rows(n_rows: int, n_arrays: int = FIT_ARRAYS) -> None:
    """Refuse work that holds more memory in n x n arrays than the largest fit does."""
    limit = int(MAX_ROWS * (FIT_ARRAYS / n_arrays) ** 0.5)
    if n_rows > limit:
        raise ValueError(
            f"{n_rows:,} rows are too many for an exact GP: the limit is {limit:,}, and these "
            f"would need {8e-9 * n_arrays * n_rows**2:,.1f} GB of memory "
            f"({n_arrays} arrays of {n_rows:,} x {n_rows:,}). Use fewer rows or, to fit the "
            "built-in kernel, inducing points."
        )
