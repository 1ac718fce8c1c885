"""Time courses as the arrays that the default method reads."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.dynamics.treatment import HiddenTreatment
from skgenenet.study.courses import TimeCourses


class Loads(NamedTuple):
    """When the inputs act, and what else may act differently in each series.

    Attributes
    ----------
    preceding : ndarray of shape (n_inputs,)
        Whether each input acts before a series starts, as a genotype does.
    hidden : HiddenTreatment or None
        It takes the place of the inputs, and keeps its last strength.
    offset : bool
        Whether a constant does.
    persistence : float
        How far the series start at rest, from 0 to 1. So far, their regulators explain their first
        samples, in place of that constant.
    """

    preceding: Bools
    hidden: HiddenTreatment | None
    offset: bool
    persistence: float

    def __call__(self, inputs: Floats, elapsed: Floats) -> Floats:
        """Return the (effect, point) loads, given the (input, point) inputs."""
        if self.hidden is not None:
            inputs = np.interp(elapsed, *self.hidden)[None] * (elapsed > 0)
        offset = 1 - self.persistence * (elapsed[None] == 0)
        return np.vstack([inputs, offset[: int(self.offset)]])


class Design(NamedTuple):
    """What was observed, its weight, and what was held fixed. Points run series by series.

    Attributes
    ----------
    gaps : ndarray of shape (n_points,)
        The time since the point before; 0 where a series starts. A steady state is the end of an
        infinite gap. The steady states come last, and count as one series.
    levels : ndarray of shape (n_points, n_genes)
        The standardised measurements, with missing ones filled in.
    weights : ndarray of shape (n_points, n_genes)
        Their relative precision: 1 for a typical measurement, 0 for one that is missing or that the
        experimenter set.
    fixed : ndarray of shape (1 + n_inputs + n_factors, n_points)
        The regressors in every drive: 1, the inputs on the way to each point, and shared factors.
    loads : ndarray of shape (n_effects, n_points)
        What acts differently in each series: see `Loads`.
    n_factors : int
    persistence : float
        As in `Loads`.
    """

    gaps: Floats
    levels: Floats
    weights: Floats
    fixed: Floats
    loads: Floats
    n_factors: int = 0
    persistence: float = 0.0

    @classmethod
    def of(
        cls,
        courses: TimeCourses,
        loads: Loads | None = None,
        factors: Floats | None = None,
    ) -> Design:
        """Arrange standardised time courses."""
        inputs = np.roll(courses.inputs, 1, axis=0).T * ~courses.first
        preceding = False if loads is None else courses.first * loads.preceding[:, None]
        inputs += courses.inputs.T * (preceding | courses.steady)
        acting = inputs[:0] if loads is None else loads(inputs, courses.elapsed)
        factors = inputs[:0] if factors is None else factors.T
        arrays = (
            np.where(courses.steady, np.inf, courses.gaps),
            courses.filled,
            courses.counts * ~courses.held,
            fixed_regressors(inputs, factors),
            acting,
        )
        gaps, levels, weights, fixed, acting = (np.ascontiguousarray(x, np.float32) for x in arrays)
        return cls(
            gaps, levels, weights, fixed, acting, len(factors), loads.persistence if loads else 0.0
        )

    @property
    def starts(self) -> Ints:
        """The first point of each series."""
        return np.flatnonzero(starts_series(self.gaps))

    @property
    def inputs(self) -> Floats:
        """The (input, point) inputs on the way to each point."""
        return self.fixed[1 : len(self.fixed) - self.n_factors]

    @property
    def n_seen(self) -> Ints:
        """Each gene's number of points with a measurement."""
        return np.count_nonzero(self.weights, axis=0)

    def of_genes(self, genes: Ints) -> Design:
        """Return the design with a column for each of these genes."""
        levels, weights = (table.take(genes, axis=1) for table in (self.levels, self.weights))
        return self._replace(levels=levels, weights=weights)


def starts_series(gaps: Floats) -> Bools:
    """Say of each of a design's gaps whether it leads to the first point of a series."""
    return (gaps == 0) | np.diff(np.isinf(gaps), prepend=False)


def fixed_regressors(inputs: Floats, factors: Floats) -> Floats:
    """Stack what every drive has, from (input, point) and (factor, point) values."""
    return np.vstack([np.ones(inputs.shape[1]), inputs, factors], dtype=np.float32)
