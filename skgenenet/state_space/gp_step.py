"""The GPs' half of learning: Gauss-Newton steps on the prediction errors, then the relevances."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from skgenenet.arrays import Floats
from skgenenet.gaussian import diagonal, inverse_cholesky
from skgenenet.state_space.dynamics import Dynamics
from skgenenet.state_space.tracking import Observer, Track, normal_equations, track

_N_STEPS = 2
_N_TRIALS = 8
_N_FOLDS = 10
# A mode that grows by one part in this many at each step costs about one unit of log likelihood.
_STEEPNESS = 500.0

# Prior variances, on standardised data. In one round each changes by a bounded factor, as the
# states need time to follow.
_MAX_CHANGE = 4.0
_SLOPE_VARIANCE = 1e-4, 4.0
_AMPLITUDE = 1e-8, 10.0
_RATE_VARIANCE = 1e-3, 0.1
# A nonlinear part is pruned once the data determine fewer of its values than this.
_MIN_DETERMINED = 0.3


class Improvement(NamedTuple):
    """The result of `improve`.

    Attributes
    ----------
    dynamics : Dynamics
    means : ndarray of shape (n_points, n_states)
        The first observer's filtered states.
    optimism : float
        The factor by which the first observer's squared errors grow on data left out of the fit.
    damping : float
        Where the next call should start.
    """

    dynamics: Dynamics
    means: Floats
    optimism: float
    damping: float


class _Quadratic(NamedTuple):
    """The cost to second order, each observer's part of it by fold, and the first one's misfit."""

    hessian: Floats
    descent: Floats
    folds: list[tuple[Floats, Floats]]
    misfit: float


def improve(dynamics: Dynamics, observers: Sequence[Observer], damping: float) -> Improvement:
    """Lower the observers' prediction errors under the prior, then fit the prior by evidence."""
    free = dynamics.prior > 0
    cost, paths = _assess(dynamics, observers)
    for _ in range(_N_STEPS):
        local = _expand(dynamics, observers, paths)
        unit = np.median(local.hessian.diagonal()) * np.eye(len(local.descent))
        for _ in range(_N_TRIALS):
            _, step, failed = lapack.dposv(local.hessian + damping * unit, local.descent)
            theta = dynamics.theta.copy()
            theta[free] += step
            trial = replace(dynamics, theta=theta)
            new_cost, new_paths = (np.inf, paths) if failed else _assess(trial, observers)
            if new_cost < cost:
                dynamics, cost, paths = trial, new_cost, new_paths
                damping = max(damping / 4, 1e-9)
                break
            damping = min(damping * 6, 1e3)

    # The share of each parameter that the data, and not its prior, determine.
    inverse_root, determined = inverse_cholesky(local.hessian), np.zeros_like(dynamics.theta)
    determined[free] = 1 - (inverse_root**2).sum(axis=0) / dynamics.prior[free]
    optimism = _optimism(local, inverse_root.T @ (inverse_root @ local.descent))
    dynamics = _reweighted(dynamics, determined.clip(1e-9, 1))
    return Improvement(dynamics, paths[0].mean, optimism, damping)


def _assess(dynamics: Dynamics, observers: Sequence[Observer]) -> tuple[float, list[Track]]:
    """Return the cost. A step that makes the filter diverge costs infinity or NaN."""
    free = dynamics.prior > 0
    with np.errstate(all="ignore"):
        paths = [track(dynamics, observer) for observer in observers]
        errors = [path.errors for path in paths] + [_instability(dynamics)[0]]
        cost = (dynamics.theta[free] ** 2 / dynamics.prior[free]).sum()
        return float(cost + sum(np.vdot(part, part) for part in errors)), paths


def _expand(dynamics: Dynamics, observers: Sequence[Observer], paths: list[Track]) -> _Quadratic:
    free = dynamics.prior > 0
    excess, gradient = _instability(dynamics)
    hessian = np.diag(1 / dynamics.prior[free]) + gradient[:, free].T @ gradient[:, free]
    descent = -dynamics.theta[free] / dynamics.prior[free] - excess @ gradient[:, free]
    parts = [
        normal_equations(dynamics, *pair, _N_FOLDS) for pair in zip(observers, paths, strict=True)
    ]
    for gram, pull in parts:
        hessian += gram.sum(axis=0)
        descent += pull.sum(axis=0)
    diagonal(hessian)[:] *= 1 + 1e-11
    return _Quadratic(hessian, descent, parts, float((paths[0].errors ** 2).sum()))


def _instability(dynamics: Dynamics) -> tuple[Floats, Floats]:
    """Return a penalty on each growing mode of the linear part, and its gradient.

    The nonlinear part is bounded, so a stable linear part keeps every forecast bounded.
    """
    states = slice(1, 1 + len(dynamics.theta))
    modes, right = np.linalg.eig(dynamics.theta[:, states])
    growth = _STEEPNESS * (np.abs(modes) - 1)
    near = growth > -10
    gradient = np.zeros((near.sum(), *dynamics.theta.shape))
    if near.any():
        left = np.linalg.pinv(right)[near] * (np.abs(modes[near]) / modes[near])[:, None]
        gradient[..., states] = (left[:, :, None] * right.T[near, None, :]).real
    excess = np.logaddexp(0, growth[near])
    return excess, gradient * _STEEPNESS * -np.expm1(-excess)[:, None, None]


def _optimism(local: _Quadratic, step: Floats) -> float:
    """Cross-validate to second order: return how a fold's errors grow when it is left out.

    Every observer loses the fold, or another would still fit its values. The folds are averaged as
    logs, so that one which holds a rare event does not decide alone.
    """
    grams, pulls = zip(*local.folds, strict=True)
    left = [pull - gram @ step for gram, pull in local.folds]
    misfit = max(local.misfit - (pulls[0] + left[0]).sum(axis=0) @ step, 1e-9)
    extra = []
    for k, (gram, pull) in enumerate(zip(grams[0], left[0], strict=True)):
        if gram.any():
            rest, lost = local.hessian - sum(each[k] for each in grams), sum(x[k] for x in left)
            _, undone, failed = lapack.dposv(rest.T, lost, lower=1, overwrite_a=1)
            extra.append(np.inf if failed else undone @ (2 * pull + gram @ undone))
    growth = 1 + np.clip(np.multiply(extra, len(extra)) / misfit, 0, 1e3)
    return float(np.exp(np.log(growth).sum() / max(len(extra), 1)))


def _reweighted(dynamics: Dynamics, determined: Floats) -> Dynamics:
    """Apply MacKay's update to the prior of each slope, length scale and nonlinear part."""
    squares, old = dynamics.theta**2, dynamics.prior
    slopes, values, rates = dynamics.slopes, dynamics.values, dynamics.rates
    n_values = determined[:, values].sum(axis=1, keepdims=True)
    prior = squares / determined
    prior[:, values] = np.minimum(
        squares[:, values].sum(axis=1, keepdims=True) / np.maximum(n_values, 1e-9),
        old[:, values] * _MAX_CHANGE,
    )
    prior = np.maximum(prior, old / _MAX_CHANGE)
    prior[:, rates] = np.maximum(prior[:, rates], old[:, rates] / np.sqrt(_MAX_CHANGE))
    prior[:, 0] = old[:, 0]
    # Everything decays, so a state's own slope needs no evidence.
    np.fill_diagonal(prior[:, slopes], 1.0)
    prior[:, slopes] = prior[:, slopes].clip(*_SLOPE_VARIANCE)
    prior[:, values] = prior[:, values].clip(*_AMPLITUDE)
    # Smooth is likelier, but the cap gives way to a length scale that the data insist on.
    lowest, cap = _RATE_VARIANCE
    prior[:, rates] = prior[:, rates].clip(lowest, np.maximum(cap, squares[:, rates] / 4))
    prior[n_values[:, 0] < _MIN_DETERMINED, values.start :] = 0
    prior[old == 0] = 0
    return replace(dynamics, theta=dynamics.theta * (prior > 0), prior=prior)
