"""Rhythms of a given period in the activities, and how they differ from the control's."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from skgenenet.activity.design import Contrasts
from skgenenet.activity.experiment import Projection
from skgenenet.activity.layout import Layout
from skgenenet.arrays import Floats

# The peaks that are tried. Each is a trough too, so half a cycle covers all.
_ANGLES = np.linspace(0, np.pi, 4, endpoint=False)
# A cosine fit needs times whose design matrix is at least this well conditioned.
MIN_CONDITION = 0.05


def fit_rhythms(
    layout: Layout, measured: Projection, period: float, test: Callable[[Contrasts], pd.DataFrame]
) -> list[pd.DataFrame]:
    """Return a table for each series whose times show a cycle, indexed by regulators' positions.

    `test` gives the `p_value` and `fdr` that an activity differs from 0 in some contrasts.
    """

    def tested(coefficients: Floats) -> pd.DataFrame:
        return test(Contrasts(np.c_[np.cos(_ANGLES), np.sin(_ANGLES)] @ coefficients, None))

    def in_time(wave: np.ndarray) -> Floats:
        return np.angle(wave) / (2 * np.pi) * period

    tried = ((series, _cosinor(layout, times, period)) for series, times in layout.series())
    fits = {series: x for series, x in tried if x is not None}
    waves = {series: np.array([1, 1j]) @ x @ measured.means for series, x in fits.items()}
    tables = []
    for series, coefficients in fits.items():
        table = tested(coefficients).sort_values(["fdr", "p_value"], kind="stable")
        wave = waves[series][table.index]
        table = table.assign(series=series, amplitude=np.abs(wave), phase=in_time(wave) % period)
        if layout.control in fits and series != layout.control:
            usual = waves[layout.control][table.index]
            table["amplitude_change"] = np.abs(wave) - np.abs(usual)
            table["phase_shift"] = in_time(wave * usual.conj())
            table["difference_fdr"] = tested(coefficients - fits[layout.control])["fdr"]
        tables.append(table)
    return tables


def _cosinor(layout: Layout, times: pd.DataFrame, period: float) -> Floats | None:
    """Return the (2, point) weights that give the cosine's and the sine's coefficients."""
    times = times.dropna(subset="time")
    angle = 2 * np.pi * times["time"].to_numpy() / period
    columns = np.c_[np.cos(angle), np.sin(angle), np.ones(len(angle))]
    if np.linalg.matrix_rank(columns, rtol=MIN_CONDITION) < 3:
        return None
    return np.linalg.pinv(columns)[:2] @ layout.at(times)
