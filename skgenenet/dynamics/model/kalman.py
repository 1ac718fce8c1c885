"""The Kalman filter of a gene, run for many units at once; arrays end in the axis of units.

The state is z = (x, effect_1, ..., effect_E): the true level, and the constant effects of the
present series. With the decay factor f of a step,

    x' = f x + (1 - f) (drive + load . effects) + N(0, q),    y = x + N(0, r / weight).

All variances are relative to the gene's total noise. The covariances do not depend on the data, so
`filter_covariance` runs once, and `filter_mean` then serves any number of columns.
"""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.dynamics.design import starts_series
from skgenenet.dynamics.model.compilation import compiled, inner

# The kinetics: the logs of the decay rate, of the ratio of process to measurement noise, and of the
# variance by which a series starts away from its drive.
DECAY, PROCESS, START = range(3)
MIN_MEASUREMENT_SHARE = 1e-3
ONE = np.float32(1)


class Steps(NamedTuple):
    """The (point, unit) f and q of the step to each point, and each unit's r."""

    decay_factor: Floats
    process: Floats
    measurement: Floats


class Gains(NamedTuple):
    """What the filter knows before it sees any level.

    Attributes
    ----------
    variance : ndarray of shape (n_points, n_units)
        Of x, given the earlier points.
    precision : ndarray of shape (n_points, n_units)
        One over the innovation's variance; 0 where y is missing.
    gain : ndarray of shape (n_points, 1 + n_effects, n_units)
        How far an innovation moves the mean of z.
    covariance : ndarray of shape (1 + n_effects, 1 + n_effects, n_units)
        Of z at the last point, given all points.
    """

    variance: Floats
    precision: Floats
    gain: Floats
    covariance: Floats


def discretise(kinetics: Floats, gaps: Floats) -> Steps:
    """Solve the model's equation exactly over each gap.

    A gap of 0 starts a series, away from its drive. An infinite one ends in a steady state.
    """
    decay, ratio, start = np.exp(kinetics.T, dtype=np.float32, order="C")
    (distinct, which), share = np.unique(gaps, return_inverse=True), ratio / (1 + ratio)
    first = distinct == 0
    # The floor keeps f above 0, which marks a start.
    decay_factor = np.exp(np.maximum(-distinct.astype(np.float32)[:, None] * decay, -30))
    decay_factor[first] = 0
    process = share * (1 - decay_factor * decay_factor)
    process[first] += start
    decay_factor = decay_factor[which]
    decay_factor[starts_series(gaps)] = 0
    return Steps(decay_factor, process[which], 1 / (1 + ratio) + MIN_MEASUREMENT_SHARE)


def filter_covariance(
    steps: Steps, weights: Floats, loads: Floats, effect_variances: Floats
) -> Gains:
    """Run the covariance through all points; `effect_variances` is (unit, series, effect)."""
    (n_points, n_units), n_states = weights.shape, 1 + len(loads)
    gains = Gains(
        np.empty((n_points, n_units), np.float32),
        np.empty((n_points, n_units), np.float32),
        np.empty((n_points, n_states, n_units), np.float32),
        np.zeros((n_states, n_states, n_units), np.float32),
    )
    prior = np.ascontiguousarray(effect_variances.transpose(1, 2, 0), np.float32)
    _filter_covariance(steps, weights, loads, prior, gains)
    return gains


@compiled
def _filter_covariance(
    steps: Steps, weights: Floats, loads: Floats, effect_variances: Floats, gains: Gains
) -> None:
    (f, q, r), (variance, precision, gain, P), series = steps, gains, 0
    for t in range(len(f)):
        if f[t, 0] == 0:
            _restart(P, effect_variances, series)
            series += 1
        _predict(P, f, q, loads, t)
        for u in range(len(r)):
            variance[t, u] = P[0, 0, u]
            precision[t, u] = weights[t, u] / (weights[t, u] * P[0, 0, u] + r[u])
        _condition(P, precision, gain, t)


@inner
def _restart(P: Floats, effect_variances: Floats, series: int) -> None:
    """P <- diag(0, the prior variances of a new series' effects)."""
    for i in range(len(P)):
        for j in range(len(P)):
            for u in range(P.shape[2]):
                P[i, j, u] = effect_variances[series, i - 1, u] if i == j > 0 else 0


@inner
def _predict(P: Floats, f: Floats, q: Floats, loads: Floats, t: int) -> None:
    """P <- A P A' + diag(q, 0), where A is the identity but for its first row, (f, (1-f) load)."""
    for j in range(len(P)):  # Row 0 of A P.
        for u in range(P.shape[2]):
            P[0, j, u] *= f[t, u]
        for e in range(len(loads)):
            load = loads[e, t]
            for u in range(P.shape[2]):
                P[0, j, u] += (ONE - f[t, u]) * load * P[1 + e, j, u]
    for u in range(P.shape[2]):
        P[0, 0, u] = f[t, u] * P[0, 0, u] + q[t, u]
    for e in range(len(loads)):  # Column 0 of A P A'.
        load = loads[e, t]
        for u in range(P.shape[2]):
            P[0, 0, u] += (ONE - f[t, u]) * load * P[0, 1 + e, u]
            P[1 + e, 0, u] = P[0, 1 + e, u]


@inner
def _condition(P: Floats, precision: Floats, gain: Floats, t: int) -> None:
    """K = P[:, 0] precision, and P <- P - K P[0, :]."""
    for i in range(len(P) - 1, -1, -1):  # Row 0 is read by all, so it changes last.
        for u in range(P.shape[2]):
            gain[t, i, u] = P[i, 0, u] * precision[t, u]
        for j in range(len(P)):
            for u in range(P.shape[2]):
                P[i, j, u] -= gain[t, i, u] * P[0, j, u]


@compiled
def filter_mean(changes: Floats, f: Floats, loads: Floats, gain: Floats, state: Floats) -> None:
    """Turn (point, unit) changes into innovations, in place.

    The change of y is y - f (y before), and that of a part of the drive is (1 - f) times its value.
    The filter is linear, so y's innovation under any drive is a difference of such columns.

    The (1 + n_effects, unit) `state` ends as y - E[x], and E[effects], at the last point.
    """
    for t in range(len(changes)):
        if f[t, 0] == 0:
            for i in range(len(state)):
                for u in range(changes.shape[1]):
                    state[i, u] = 0
        for e in range(len(loads)):
            load = loads[e, t]
            for u in range(changes.shape[1]):
                changes[t, u] -= (ONE - f[t, u]) * load * state[1 + e, u]
        for u in range(changes.shape[1]):
            changes[t, u] += f[t, u] * state[0, u]
            state[0, u] = (ONE - gain[t, 0, u]) * changes[t, u]
        for e in range(len(loads)):
            for u in range(changes.shape[1]):
                state[1 + e, u] += gain[t, 1 + e, u] * changes[t, u]
