"""Standardise a regression problem, so that starts and priors hold in any units."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Bools, Floats
from skgenenet.base.standardisation import Standardisation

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


class Rows(NamedTuple):
    """Standardised inputs, targets and known noise variances."""

    X: Floats
    y: Floats
    noise: Floats

    def subset(self, n: int) -> Rows:
        """Step evenly through the sorted targets, which gives the same rows in any order."""
        steps = np.linspace(0, len(self.y) - 1, min(n, len(self.y))).astype(int)
        rows = np.lexsort((self.X.sum(axis=1), self.y))[steps]
        return Rows(*(part[rows] for part in self))


def standardise(X: Floats, y: Floats) -> Standardised:
    """Standardise each input and the target."""
    Z, centre, spread, varies = _standardise_columns(X, "X")
    t, mean, scale, y_varies = _standardise_columns(y[:, None], "y")
    # A constant target has only its size to give the units.
    size = scale[0] if y_varies[0] else np.clip(abs(mean[0]) or 1.0, 1e-70, _WIDEST_SPREAD)
    return Standardised(Z, t[:, 0], centre, spread, varies, float(size))


def _standardise_columns(X: Floats, name: str) -> tuple[Floats, Floats, Floats, Bools]:
    """Return the standardised columns, their means and spreads, and whether they vary."""
    scales = centre, spread, varies = Standardisation.of(X)
    if (np.abs(np.log(spread)) > np.log(_WIDEST_SPREAD)).any():
        raise ValueError(
            f"A column of {name} has a range beyond {1 / _WIDEST_SPREAD:g} to "
            f"{_WIDEST_SPREAD:g}, where its variances would overflow. Rescale it."
        )
    return scales.apply(X) * varies, centre, spread, varies
