"""Time courses as the arrays that the default method reads."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.network.data.treatment import HiddenTreatment
from skgenenet.series import TimeCourses


class Design(NamedTuple):
    """What was observed, its weight, and what was held fixed. Points run series by series.

    Attributes
    ----------
    gaps : ndarray of shape (n_points,)
        The time since the point before; 0 where a series starts.
    levels : ndarray of shape (n_points, n_genes)
        The standardised measurements, with missing ones filled in.
    weights : ndarray of shape (n_points, n_genes)
        Their relative precision: 1 for a typical measurement, 0 for a missing one.
    fixed : ndarray of shape (1 + n_inputs, n_points)
        The regressors in every gene's drive: 1, and the inputs on the way to each point.
    loads : ndarray of shape (n_effects, n_points)
        What acts differently in each series: the inputs, or else a hidden treatment.
    """

    gaps: Floats
    levels: Floats
    weights: Floats
    fixed: Floats
    loads: Floats

    @classmethod
    def of(cls, courses: TimeCourses, hidden: HiddenTreatment | None) -> "Design":
        """Arrange standardised time courses. No input acts before a series starts."""
        inputs = np.roll(courses.inputs, 1, axis=0).T * ~courses.first
        loads = loads_of(inputs, courses.elapsed, hidden) * ~courses.first
        arrays = courses.gaps, courses.filled, courses.counts, fixed_regressors(inputs), loads
        return cls(*(np.ascontiguousarray(array, np.float32) for array in arrays))

    @property
    def starts(self) -> Ints:
        """The first point of each series."""
        return np.flatnonzero(self.gaps == 0)

    @property
    def n_seen(self) -> Ints:
        """Each gene's number of points with a measurement."""
        return np.count_nonzero(self.weights, axis=0)

    def of_genes(self, genes: Ints) -> "Design":
        """Return the design with a column for each of these genes."""
        levels, weights = (table.take(genes, axis=1) for table in (self.levels, self.weights))
        return self._replace(levels=levels, weights=weights)


def fixed_regressors(inputs: Floats) -> Floats:
    """Return the (regressor, point) values that every drive has, for (input, point) inputs."""
    return np.vstack([np.ones(inputs.shape[1]), inputs])


def loads_of(inputs: Floats, elapsed: Floats, hidden: HiddenTreatment | None) -> Floats:
    """Return the (effect, point) loads. A hidden treatment keeps its last strength."""
    return inputs if hidden is None else np.interp(elapsed, *hidden)[None]
