"""The Kalman filter of a gene that relaxes towards its drive, for many genes at once.

Arrays end in an axis of *units*: genes, each in one or more chains or posterior draws.
Between two points a unit's true level moves as

    x = kept * x + (1 - kept) * (drive + sum of load[j] * effect[j]) + process noise,

where each effect is an unknown constant of the series, and it is measured with further noise.
"""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.timeline import Timeline

# The least share of the noise that is in the measuring.
MIN_MEASUREMENT = 1e-3
# The relative noise of a missing value: so large that the value put in its place is not heard.
UNHEARD = 1e10
DECAY, PROCESS, START = range(3)


class Steps(NamedTuple):
    """The (point, unit) coefficients of the model, with variances relative to the unit's noise."""

    kept: Floats
    process: Floats
    measurement: Floats
    loads: Floats  # (effect, point, unit), already times 1 - kept


def discretise(kinetics: Floats, gaps: Floats, loads: Floats, relative_noise: Floats) -> Steps:
    """Integrate the model over each gap.

    Parameters
    ----------
    kinetics : ndarray of shape (3, n_units)
        The log decay rate, the log ratio of process to measurement noise, and the log variance
        by which a series starts away from its drive.
    gaps : ndarray of shape (n_points,)
        The time since the point before; 0 where a series starts.
    loads : ndarray of shape (n_effects, n_points)
        How strongly each effect acts during that time.
    relative_noise : ndarray of shape (n_points, n_units)
        One over the number of replicates.
    """
    decay, ratio, start = np.exp(kinetics)
    first, share = gaps == 0, ratio / (1 + ratio)
    kept = np.exp(-gaps.astype(decay.dtype)[:, None] * decay)
    kept[first] = 0
    process = share * (1 - kept * kept)
    process[first] += start
    measurement = (1 + MIN_MEASUREMENT - share) * relative_noise
    return Steps(kept, process, measurement, loads[:, :, None] * (1 - kept))


class Filter:
    """Turns *changes*, y - kept * (y before) - (1 - kept) * drive, into independent surprises.

    The filter is linear, so several columns of changes can share one pass.

    Parameters
    ----------
    effect_variance : ndarray of shape (n_effects, n_series, n_units)
        The prior variance of each series' effects.
    n_columns : int
        The number of columns.
    """

    def __init__(self, effect_variance: Floats, n_columns: int) -> None:
        n_effects, n_series, n_units = effect_variance.shape
        dtype = effect_variance.dtype
        self._level = np.zeros((n_series, n_units), dtype)
        self._cross = np.zeros_like(effect_variance)
        self._effects = np.eye(n_effects, dtype=dtype)[:, :, None, None] * effect_variance
        self._estimates = np.zeros((n_effects, n_series, n_columns, n_units), dtype)
        self._surprise = np.zeros((n_series, n_columns, n_units), dtype)
        self._doubt = self._level
        self._gains = self._cross

    def advance(self, steps: Steps, stage: slice) -> tuple[Floats, Floats]:
        """Return the expected (series, column, unit) changes, and the true level's variance."""
        kept, measurement, loads = (
            steps.kept[stage],
            steps.measurement[stage],
            steps.loads[:, stage],
        )
        n = len(kept)
        expected = (-kept * self._doubt[:n])[:, None] * self._surprise[:n]
        level = kept * kept * self._level[:n] + steps.process[stage]
        if len(loads):
            effects, cross = self._effects[:, :, :n], self._cross[:, :n] * kept
            self._cross = cross + (effects * loads).sum(axis=1)
            level += (loads * (cross + self._cross)).sum(axis=0)
        variance = level + measurement
        self._doubt = measurement / variance
        self._level = level * self._doubt
        if len(loads):
            self._gains = self._cross / variance
            self._effects = effects - self._gains * self._cross[:, None]
            self._cross *= self._doubt
            for load, estimate in zip(loads, self._estimates, strict=True):
                expected += load[:, None] * estimate[:n]
        return expected, level

    def absorb(self, surprise: Floats) -> None:
        """Learn from how far the changes at the last stage exceeded the expected ones."""
        self._surprise = surprise
        for gain, estimate in zip(self._gains, self._estimates, strict=True):
            estimate[: len(surprise)] += gain[:, None] * surprise


def whiten(changes: Floats, steps: Steps, effect_variance: Floats, timeline: Timeline) -> Floats:
    """Turn (point, column, unit) changes into standardised surprises, in place.

    Returns the (point, unit) variances, whose product is the covariance's determinant.
    """
    kalman, variances = Filter(effect_variance, changes.shape[1]), np.empty_like(steps.kept)
    for stage in timeline.stages:
        expected, variances[stage] = kalman.advance(steps, stage)
        surprise = changes[stage]
        surprise -= expected
        kalman.absorb(surprise)
    variances += steps.measurement
    changes *= (1 / np.sqrt(variances))[:, None]
    return variances
