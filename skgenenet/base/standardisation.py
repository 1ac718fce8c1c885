"""The centres and spreads of columns that may have gaps."""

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
    def of(cls, columns: Floats) -> Standardisation:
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


def nan_quantile(values: Floats, level: float, axis: int = 0) -> Floats:
    """Return `numpy.nanquantile`, many times faster on wide tables; NaN if there is no value."""
    ordered, n = np.sort(values, axis=axis), (~np.isnan(values)).sum(axis=axis, keepdims=True)
    place = level * np.maximum(n - 1, 0)
    low, high = (
        np.take_along_axis(ordered, at.astype(int), axis) for at in (place, np.ceil(place))
    )
    return (low + place % 1 * (high - low)).squeeze(axis)


def robust_std(errors: Floats, axis: int = 0) -> Floats:
    """Return the standard deviation of Gaussian errors about 0, from their median size."""
    return nan_quantile(np.abs(errors), 0.5, axis) / 0.6745


def principal_components(table: Floats) -> tuple[Floats, Floats]:
    """Return the left singular vectors, strongest first, and how far each stands out.

    That is its variance over the largest that white noise would give, the Marchenko-Pastur edge.
    """
    vectors: Floats
    variances: Floats
    if len(table) <= table.shape[1]:
        variances, vectors = (x[..., ::-1] for x in np.linalg.eigh(table @ table.T))
    else:
        vectors, singular, _ = np.linalg.svd(table, full_matrices=False)
        variances = singular**2
    edge = variances.sum() / len(table) * (1 + np.sqrt(len(table) / table.shape[1])) ** 2
    return vectors, variances / (edge + 1e-300)
