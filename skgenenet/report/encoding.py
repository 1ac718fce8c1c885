"""Arrays and tables in the compact forms that `scripts/data.js` reads."""

from base64 import b64encode
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

# A value is drawn as one of so many steps from its row's lowest to its highest; the next is a gap.
N_STEPS = 254


def packed(values: ArrayLike, dtype: str) -> str:
    """Return the bytes of an array as text."""
    return b64encode(np.asarray(values).astype(dtype).tobytes()).decode()


def packed_rows(table: pd.DataFrame, genes: pd.Index) -> dict[str, Any]:
    """Pack a (sample, gene) table at one byte a value, which is as fine as a plot shows."""
    values = table.to_numpy(float).T
    low, high = (
        np.nan_to_num(end.reduce(values, axis=1, keepdims=True)) for end in (np.fmin, np.fmax)
    )
    step = np.where(high > low, high - low, 1) / N_STEPS
    return {
        "genes": packed(genes.get_indexer(table.columns), "<i4"),
        "low": packed(low, "<f4"),
        "step": packed(step, "<f4"),
        "codes": packed(np.nan_to_num(((values - low) / step).round(), nan=N_STEPS + 1), "u1"),
    }


def numbers(values: ArrayLike) -> list[float | None]:
    """Return numbers with five significant digits, and None for a gap."""
    return [float(f"{x:.5g}") if np.isfinite(x) else None for x in np.ravel(values).tolist()]
