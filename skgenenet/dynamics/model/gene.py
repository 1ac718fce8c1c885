"""One gene's parameters, its drive and its likelihood: for sampling and prediction alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skgenenet.arrays import Floats, Ints
from skgenenet.dynamics.design import Design
from skgenenet.dynamics.model.compilation import compiled
from skgenenet.dynamics.model.kalman import (
    ONE,
    Gains,
    Steps,
    discretise,
    filter_covariance,
    filter_mean,
)
from skgenenet.dynamics.model.regression import Regression
from skgenenet.dynamics.model.terms import EMPTY, factors_of


class GeneParameters(NamedTuple):
    """The parameters of many units; unit k is gene k % n_genes.

    Attributes
    ----------
    terms : ndarray of shape (n_units, n_slots)
        `EMPTY` where a slot holds none.
    coefficients : ndarray of shape (n_units, n_fixed + n_slots)
        Of the fixed regressors, then of the terms.
    kinetics : ndarray of shape (n_units, 3)
    effect_classes : ndarray of shape (n_units, n_series, n_effects)
        Which of the prior's variances each effect has.
    noise : ndarray of shape (n_units,)
        The total noise variance.
    """

    terms: Ints
    coefficients: Floats
    kinetics: Floats
    effect_classes: Ints
    noise: Floats

    @property
    def fixed_coefficients(self) -> Floats:
        """The basal level, and the effect of each input."""
        return self.coefficients[:, : -self.terms.shape[1]]


class Drive(NamedTuple):
    """The linear map from the values of regressors to each unit's drive."""

    fixed_coefficients: Floats
    term_coefficients: sparse.csr_array

    @classmethod
    def of(cls, parameters: GeneParameters, rows: Ints, n_rows: int) -> Drive:
        """Build the map for a table of values in which the filled slots' terms have `rows`."""
        filled = parameters.terms != EMPTY
        sizes = parameters.coefficients[:, -filled.shape[1] :][filled]
        bounds = np.r_[0, filled.sum(axis=1).cumsum()]
        matrix = sparse.csr_array((sizes, rows, bounds), shape=(len(filled), n_rows))
        return cls(parameters.fixed_coefficients, matrix)

    def __call__(self, fixed: Floats, values: Floats) -> Floats:
        """Return the (point, unit) drives for (regressor, point) and (term, point) values."""
        return (self.term_coefficients @ values + self.fixed_coefficients @ fixed).T


@dataclass(frozen=True)
class GeneFilter:
    """The likelihood of units whose kinetics are given, as a function of their drive.

    Attributes
    ----------
    design : Design
        With a column per unit.
    steps : Steps
    gains : Gains
    """

    design: Design
    steps: Steps
    gains: Gains

    @classmethod
    def of(cls, design: Design, kinetics: Floats, effect_variances: Floats) -> GeneFilter:
        """Run the part of the Kalman filter that needs no drive."""
        steps = discretise(kinetics, design.gaps)
        gains = filter_covariance(steps, design.weights, design.loads, effect_variances)
        return cls(design, steps, gains)

    @cached_property
    def log_variances(self) -> Floats:
        """The (point, unit) log variances of the innovations, over the noise; 0 if missing."""
        return -np.log(self.gains.precision + (self.design.weights == 0))

    def innovations(self, drives: Floats) -> tuple[Floats, Floats]:
        """Return each level less its prediction, and the (state, unit) mean at the last point."""
        f, state = self.steps.decay_factor, np.empty_like(self.gains.gain[0])
        errors = self._changes()
        errors -= (1 - f) * drives
        filter_mean(errors, f, self.design.loads, self.gains.gain, state)
        state[0] = self.design.levels[-1] - state[0]
        return errors, state

    def log_densities(self, errors: Floats, noise: Floats) -> Floats:
        """Return the log density of each innovation, up to a constant; 0 if it is missing."""
        noise = noise.astype(np.float32)
        squares = errors * errors * self.gains.precision / noise
        return -0.5 * (squares + self.log_variances + np.log(noise) * (self.design.weights > 0))

    def regression(self, values: Floats, terms: Ints) -> Regression:
        """Return the regression on (unit, member) `terms`, given the table of `values`."""
        design, changes = self.design, self._changes()
        n_columns = 1 + len(design.fixed) + terms.shape[1]
        columns = np.empty((len(terms), n_columns, len(changes)), np.float32)
        filtered = self.steps.decay_factor, design.loads, self.gains.gain
        scale, state = np.sqrt(self.gains.precision), np.empty_like(self.gains.gain[0])
        _whiten_columns(changes, design.fixed, values, terms, filtered, scale, state, columns)
        return Regression(columns @ columns.mT, self.log_variances.sum(axis=0), design.n_seen)

    def _changes(self) -> Floats:
        changes = self.design.levels.copy()
        changes[1:] -= self.steps.decay_factor[1:] * self.design.levels[:-1]
        return changes


@compiled
def _whiten_columns(
    changes: Floats,
    fixed: Floats,
    values: Floats,
    terms: Ints,
    filtered: tuple[Floats, Floats, Floats],
    scale: Floats,
    state: Floats,
    columns: Floats,
) -> None:
    """Fill the (unit, column, point) `columns`. `changes` starts as the gene's, and is reused."""
    (f, loads, gain), (n_points, n_units) = filtered, changes.shape
    for c in range(columns.shape[1]):
        if 0 < c <= len(fixed):
            for t in range(n_points):
                value = fixed[c - 1, t]
                for u in range(n_units):
                    changes[t, u] = (ONE - f[t, u]) * value
        elif c:
            for u in range(n_units):
                term = terms[u, c - 1 - len(fixed)]
                row, partner = factors_of(term, len(values))
                own, present = values[row], np.float32(term != EMPTY)
                for t in range(n_points):
                    changes[t, u] = present * own[t]
                for t in range(n_points if partner >= 0 else 0):
                    changes[t, u] *= values[partner, t]
            for t in range(n_points):
                for u in range(n_units):
                    changes[t, u] *= ONE - f[t, u]
        filter_mean(changes, f, loads, gain, state)
        for t in range(n_points):
            for u in range(n_units):
                changes[t, u] *= scale[t, u]
        for u in range(n_units):
            for t in range(n_points):
                columns[u, c, t] = changes[t, u]
