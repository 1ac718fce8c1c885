"""Standardise a regression problem, so that starts and priors hold in any units."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Bools, Floats

# Linear relevances scale with the square of a ratio of two spreads, and must stay finite.
_WIDEST_SPREAD = 1e70


class Standardised(NamedTuple):
    """Inputs and targets with mean 0 and variance 1, and the way back.

    Attributes
    ----------
    X, y : ndarray
        The standardised data. A constant column is 0.
    centre, spread : ndarray of shape (n_inputs,)
        The inputs' means and standard deviations; the spread of a constant one is 1.
    varies : ndarray of shape (n_inputs,)
        Whether each input varies.
    scale : float
        The targets' standard deviation.
    """

    X: Floats
    y: Floats
    centre: Floats
    spread: Floats
    varies: Bools
    scale: float

    @property
    def units(self) -> Floats:
        """The factors that take a packed vector of parameters to the data's units."""
        linear = (self.scale / self.spread) ** 2
        return np.concatenate([[self.scale**2] * 3, linear, self.spread**-2])


def standardise(X: Floats, y: Floats) -> Standardised:
    """Standardise each input and the target."""
    Z, centre, spread, varies = standardise_columns(X, "X")
    t, mean, scale, y_varies = standardise_columns(y[:, None], "y")
    # A constant target has only its size to give the units.
    size = scale[0] if y_varies[0] else np.clip(abs(mean[0]) or 1.0, 1e-70, _WIDEST_SPREAD)
    return Standardised(Z, t[:, 0], centre, spread, varies, float(size))


def standardise_columns(X: Floats, name: str) -> tuple[Floats, Floats, Floats, Bools]:
    """Return the standardised columns, their means and spreads, and whether they vary."""
    low, high = X.min(axis=0), X.max(axis=0)
    half_range = high / 2 - low / 2
    # A difference in the last few bits is rounding, not signal.
    varies = half_range > 4 * np.spacing(np.maximum(-low, high) / 2)
    if (np.abs(np.log(half_range[varies])) > np.log(_WIDEST_SPREAD)).any():
        raise ValueError(
            f"A column of {name} has a range beyond {1 / _WIDEST_SPREAD:g} to "
            f"{_WIDEST_SPREAD:g}, where its variances would overflow. Rescale it."
        )
    Z = X - low
    Z[:, ~varies] = 0
    offset = Z.mean(axis=0)
    Z -= offset
    spread = np.where(varies, np.sqrt(np.vecdot(Z.T, Z.T) / len(Z)), 1.0)
    Z /= spread
    return Z, low + offset, spread, varies
