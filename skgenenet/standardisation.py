"""The map of each column to mean 0 and variance 1."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Bools, Floats


class Standardisation(NamedTuple):
    """Each column's mean and standard deviation.

    Attributes
    ----------
    centre, spread : ndarray of shape (n_columns,)
        The spread of a constant column is 1.
    varies : ndarray of shape (n_columns,)
    """

    centre: Floats
    spread: Floats
    varies: Bools

    @classmethod
    def of(cls, columns: Floats) -> "Standardisation":
        """Measure columns that each hold a value; NaN is a gap. No finite value overflows."""
        low, high = np.fmin.reduce(columns), np.fmax.reduce(columns)
        half_range = high / 2 - low / 2
        # A difference in the last few bits is rounding, not signal.
        varies = half_range > 4 * np.spacing(np.maximum(-low, high) / 2)
        middle, unit = low + half_range, np.where(varies, half_range, 1.0)
        scaled = (columns - middle) / unit
        spread = np.where(varies, unit * np.nanstd(scaled, axis=0), 1.0)
        return cls(middle + unit * np.nanmean(scaled, axis=0), spread, varies)

    def apply(self, columns: Floats) -> Floats:
        """Return standardised columns."""
        return (columns - self.centre) / self.spread
