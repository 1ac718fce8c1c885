"""The filter's predictions as a function of the GPs, while its gains and covariances are held.

The GPs are fitted to these predictions' errors. A prediction never uses the measurement that it
is compared with, so the fit cannot reward the model for agreeing with its own state estimates.
"""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.base.timeline import stages
from skgenenet.gaussian import apply, diagonal
from skgenenet.gp.moments import expected_bumps, widened
from skgenenet.gp.rollout import with_inputs
from skgenenet.state_space.dynamics import Dynamics
from skgenenet.state_space.filtering import Filtered, Noise
from skgenenet.state_space.grid import Grid

# The sensitivities held at once, so that memory does not grow with the series.
_BLOCK_ENTRIES = 2**22


class Observer(NamedTuple):
    """What is held of a filter.

    Attributes
    ----------
    grid : Grid
    sensor : ndarray of shape (n_genes, n_states)
    start : ndarray of shape (n_points, n_states)
        The predicted means. Only those at the start of a series are used.
    gain : ndarray of shape (n_points, n_states, n_genes)
    whitener : ndarray of shape (n_points, n_genes, n_genes)
        Turns the innovations into independent errors of variance 1.
    cov : ndarray of shape (n_points, n_z, n_z)
        The covariance of the filtered z, which is what the GPs act on.
    """

    grid: Grid
    sensor: Floats
    start: Floats
    gain: Floats
    whitener: Floats
    cov: Floats


class Track(NamedTuple):
    """At each point: the filtered mean, its z, the innovation, that whitened, and `widened`."""

    mean: Floats
    z: Floats
    innovation: Floats
    errors: Floats
    widening: tuple[Floats, Floats]


def hold(filtered: Filtered, noise: Noise, grid: Grid) -> Observer:
    """Keep a filter's gains and covariances."""
    update, driven = filtered.posterior, slice(noise.n_driven)
    _, cov = with_inputs(update.mean[:, driven], update.cov[:, driven, driven], grid.inputs)
    return Observer(grid, noise.sensor, filtered.prior.mean, update.gain, update.whitener, cov)


def track(dynamics: Dynamics, observer: Observer) -> Track:
    """Run the means of the filter."""
    grid, curved, n_driven = observer.grid, dynamics.curved, len(dynamics.theta)
    identity = np.eye(observer.sensor.shape[1])
    # States are (1, n_states) rows here. Filtered, one is ``predicted @ keep + push``.
    keep = (identity - observer.gain @ observer.sensor).mT
    push = apply(observer.gain, grid.values)[:, None]
    to_z = np.eye(len(identity), observer.cov.shape[1])
    to_z[n_driven:] = 0
    z_keep, z_push = keep @ to_z, np.dstack([push[..., :n_driven], grid.inputs[:, None]])
    slopes = dynamics.theta[:, dynamics.slopes].T
    carry = np.dstack([z_keep @ slopes, keep[..., n_driven:]])
    drive = np.dstack([z_push @ slopes + dynamics.theta[:, 0], push[..., n_driven:]])
    metric, log_volume = widening = widened(dynamics.relevance[curved], observer.cov)
    offsets, half, place = dynamics.points[curved] - z_push[:, None], -metric / 2, identity[curved]
    weights = dynamics.bump_weights[curved] * np.exp(-log_volume)[..., None]
    predicted = observer.start[:, None].copy()
    for at, after in grid.stages:
        state = predicted[at]
        moved = state @ carry[at] + drive[at]
        if curved.size:
            offset = offsets[at] - (state @ z_keep[at])[:, None]
            bumps = np.exp(np.vecdot(offset @ half[at], offset))
            moved += (np.vecdot(bumps, weights[at]) @ place)[:, None]
        predicted[after] = moved
    innovation = (grid.values - predicted[:, 0] @ observer.sensor.T) * (grid.counts > 0)
    mean, z = (predicted @ keep + push)[:, 0], (predicted @ z_keep + z_push)[:, 0]
    return Track(mean, z, innovation, apply(observer.whitener, innovation), widening)


def normal_equations(
    dynamics: Dynamics, observer: Observer, path: Track, n_folds: int
) -> tuple[Floats, Floats]:
    """Return J'J and J'e, for the errors e and their Jacobian -J in the unpruned parameters.

    Both are split into `n_folds` stretches of consecutive points.
    """
    grid, driven = observer.grid, slice(len(dynamics.theta))
    output, column = np.nonzero(dynamics.prior)
    n, n_states, n_free = len(grid.first), observer.sensor.shape[1], len(output)
    gram, gradient = np.zeros((n_folds, n_free, n_free)), np.zeros((n_folds, n_free))
    measured = np.cumsum(grid.counts.any(axis=1))
    folds = np.maximum(measured - 1, 0) * n_folds // measured[-1]
    size = max(1, _BLOCK_ENTRIES // (n_states * n_free))
    inherited = np.zeros((n_states, n_free))
    for start in range(0, n, size):
        block = slice(start, start + size)
        first = grid.first[block]
        carry = np.tile(np.eye(n_states), (len(first), 1, 1))
        widening = (part[block] for part in path.widening)
        direct, carry[:, driven, driven] = _partials(dynamics, path.z[block], *widening)
        carry -= carry @ observer.gain[block] @ observer.sensor
        # How each point's predicted state depends on each parameter; the last row is handed on.
        sensitivity = np.zeros((len(first) + 1, n_states, n_free))
        sensitivity[1:, output, np.arange(n_free)] = direct[:, output, column]
        sensitivity[0] = inherited
        sensitivity[:-1][first] = 0
        for at, after in grid.stages if size >= n else stages(first):
            sensitivity[after] += carry[at] @ sensitivity[at]
        inherited = sensitivity[-1] + carry[-1] @ sensitivity[-2]
        jacobian = observer.whitener[block] @ observer.sensor @ sensitivity[:-1]
        for fold in np.unique(folds[block]):
            rows = slice(*np.searchsorted(folds[block], [fold, fold + 1]))
            part = jacobian[rows].reshape(-1, n_free)
            gram[fold] += part.T @ part
            gradient[fold] += path.errors[block][rows].ravel() @ part
    return gram, gradient


def _partials(
    dynamics: Dynamics, z: Floats, metric: Floats, log_volume: Floats
) -> tuple[Floats, Floats]:
    """Return the derivatives of each step's mean in the parameters and in the filtered state."""
    theta, n_states = dynamics.theta, len(dynamics.theta)
    direct = np.zeros((len(z), *theta.shape))
    direct[..., 0], direct[..., dynamics.slopes] = 1, z[:, None]
    slope = np.tile(theta[:, 1 : 1 + n_states], (len(z), 1, 1))
    curved = dynamics.curved
    if curved.size:
        bumps, pull = expected_bumps(dynamics.points[curved] - z[:, None, None], metric, log_volume)
        terms, rates = bumps * dynamics.bump_weights[curved], theta[curved, dynamics.rates]
        slope[:, curved] += apply(pull.mT, terms)[..., :n_states]
        features = bumps.swapaxes(0, 1) @ dynamics.whitener[curved].mT
        reshaped = (diagonal(metric) - rates**2) * terms.sum(axis=-1, keepdims=True)
        reshaped -= apply((pull**2).mT, terms)
        reweighted = (features @ dynamics.whitener_drag[curved].mT).swapaxes(0, 1)
        direct[:, curved, dynamics.values] = features.swapaxes(0, 1)
        direct[:, curved, dynamics.rates] = reshaped / np.where(rates, rates**3, 1) + reweighted
    return direct, slope
