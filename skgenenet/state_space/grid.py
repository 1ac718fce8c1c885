"""Measurements, standardised and laid on the evenly spaced times at which the model steps."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.base.standardisation import Standardisation
from skgenenet.base.timeline import Stage, positions, stages
from skgenenet.study.courses import TimeCourses

# How far, in steps, a time may lie from the grid: enough for 20 minutes written as 0.33 hours.
_TOLERANCE = 0.05
# The shortest gap may be this many steps.
_MAX_DIVISOR = 4
# The grid may have this many times the measured points.
_MAX_SPARSITY = 20


@dataclass(frozen=True)
class Grid:
    """Series laid end to end, with a point at every step.

    Attributes
    ----------
    values, counts : ndarray of shape (n_points, n_genes)
        The mean and the number of the measurements; both are 0 where there is none.
    scatter : ndarray of shape (n_genes,)
        The sum of squares of replicates about their means.
    inputs : ndarray of shape (n_points, n_inputs)
    first : ndarray of shape (n_points,)
        Whether each point starts its series.
    """

    values: Floats
    counts: Floats
    scatter: Floats
    inputs: Floats
    first: Bools

    @cached_property
    def depth(self) -> Ints:
        """The number of steps from each point back to the start of its series."""
        return positions(self.first)

    @cached_property
    def room(self) -> Ints:
        """The number of steps from each point to the end of its series."""
        return positions(np.roll(self.first, -1)[::-1])[::-1]

    @cached_property
    def stages(self) -> list[Stage]:
        """The `stages` of all series."""
        return stages(self.first)


def find_scales(columns: Floats) -> Standardisation:
    """Return the centres and the scales; a constant column is scaled by its size."""
    size = np.nanmax(np.abs(columns), axis=0)
    size[size == 0] = 1
    if (np.abs(np.log10(size)) > 100).any():
        raise ValueError("A column's values are above 1e100 or all below 1e-100. Rescale it.")
    scales = Standardisation.of(columns)
    return scales._replace(spread=np.where(scales.varies, scales.spread, size))


def standardised(
    courses: TimeCourses, genes: Standardisation, inputs: Standardisation
) -> TimeCourses:
    """Apply the `find_scales` of the genes and of the inputs."""
    return replace(courses, rows=genes.apply(courses.rows), inputs=inputs.apply(courses.inputs))


def find_step(courses: TimeCourses) -> float:
    """Return the longest step of which every gap between times is a whole multiple."""
    gaps = courses.gaps[~courses.first]
    shortest = gaps[gaps <= gaps.min() * (1 + 2 * _TOLERANCE)].mean()
    for divisor in range(1, _MAX_DIVISOR + 1):
        n_steps = np.round(gaps * divisor / shortest)
        step = gaps.sum() / n_steps.sum()
        fits = np.abs(gaps / step - n_steps).max() <= _TOLERANCE
        if fits and n_steps.mean() <= _MAX_SPARSITY:
            return float(step)
    raise ValueError(
        f"The model moves in equal steps, but the gaps between times ({gaps.min():g} to "
        f"{gaps.max():g}) are not small multiples of one step. Round the times to a common grid; "
        "times on it that have no measurement are handled as missing."
    )


def lay_out(courses: TimeCourses, step: float, max_points: int) -> tuple[Grid, Ints]:
    """Return the grid of the given step, and where on it each of the courses' points lies."""
    n_steps = np.where(courses.first, 1.0, courses.gaps / step)
    off = np.abs(n_steps - np.maximum(n_steps.round(), 1)) > _TOLERANCE
    if off.any():
        raise ValueError(
            f"The model was fitted with a step of {step:g}, but time {courses.time[off][0]:g} is "
            f"{courses.gaps[off][0]:g} after the one before. Gaps must be multiples of the step."
        )
    if n_steps.sum() > max_points:
        raise ValueError(
            f"The series span {n_steps.sum():,.0f} steps of {step:g}; with this many "
            f"variables the limit is {max_points:,}."
        )
    at = np.cumsum(n_steps.round().astype(np.intp)) - 1
    values, counts = np.zeros((2, at[-1] + 1, len(courses.genes)))
    values[at], counts[at] = np.nan_to_num(courses.values), courses.counts
    scatter = np.nansum((courses.rows - courses.values[courses.point]) ** 2, axis=0)
    inputs = np.repeat(courses.inputs, np.diff(at, append=len(values)), axis=0)
    first = np.zeros(len(values), bool)
    first[at] = courses.first
    return Grid(values, counts, scatter, inputs, first), at
