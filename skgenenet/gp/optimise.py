"""Maximise likelihood times prior over the logs of positive parameters."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import blas, lapack
from scipy.optimize import minimize

from skgenenet.arrays import Bools, Floats
from skgenenet.gp.priors import Prior

OPTIMIZERS = {"lbfgs": "L-BFGS-B", "cg": "CG"}

_LONGEST_STEP = 2.5
_SHORTEST_FRACTION = 0.01
# A climb gives up on a height that is this many times further than its next step promises.
_PATIENCE = 10
# The share of the slope that is added to the curvature.
_DAMPING = 0.4
# One step may lower the curvature along it to this share.
_FLATTEST = 0.2


class Differentiable(Protocol):
    """A log likelihood, with the methods of `skgenenet.gp.likelihood.Likelihood`."""

    def value(self, values: Floats) -> float:
        """Return the log likelihood."""

    def gradient(self) -> Floats:
        """Return its gradient at the last point."""

    def derivatives(self) -> tuple[Floats, Floats]:
        """Return its gradient, and a root of its information, at the last point."""


class Point(NamedTuple):
    """Parameters, their log posterior, and the likelihood's `derivatives` there."""

    values: Floats
    height: float
    gradient: Floats
    root: Floats


class Climber:
    """Climbs a log posterior, within one budget of iterations. Parameters at 0 stay there."""

    def __init__(self, likelihood: Differentiable, prior: Prior, max_iter: int) -> None:
        self.likelihood, self.prior, self.max_iter = likelihood, prior, max_iter
        self.n_iter = 0

    @property
    def exhausted(self) -> bool:
        """Whether the iterations are used up."""
        return self.n_iter >= self.max_iter

    def height(self, values: Floats) -> float:
        """Return the log posterior, up to a constant."""
        return self.likelihood.value(values) + self.prior.log_density(values)

    def climb(self, values: Floats, tol: float, target: float = -np.inf) -> Point | None:
        """Take damped Newton steps until the next one promises less than `tol`.

        The result is None if the start has no likelihood, or the `target` height is out of reach.
        """
        used = values > 0
        prior = self.prior.select(used)
        values = self.prior.clip(values)
        if not np.isfinite(height := self.height(values)):
            return None
        fraction, last = 1.0, None
        while True:
            point = Point(values, height, *self.likelihood.derivatives())
            theta = np.log(values[used])
            slope, factor = _local_model(point, theta, prior)
            step = _newton_step(slope, factor, last and (theta - last[0], last[1] - slope))
            last = theta, slope
            promise = 0.5 * slope @ step
            if height + _PATIENCE * promise < target:
                return None
            if not promise > tol or self.exhausted:
                return point
            self.n_iter += 1
            step *= min(1.0, _LONGEST_STEP / float(np.abs(step).max()))
            while True:
                values = _values((theta + fraction * step).clip(prior.lower, prior.upper), used)
                if (height := self.height(values)) > point.height:
                    break
                fraction /= 3
                if fraction < _SHORTEST_FRACTION:
                    return point
            fraction = min(1.0, 2 * fraction)

    def finish(self, point: Point, optimizer: str, tol: float) -> Floats:
        """Run SciPy's optimiser from a point, in coordinates in which the curvature is even."""
        if self.exhausted:
            return point.values
        used = point.values > 0
        prior = self.prior.select(used)
        origin = np.log(point.values[used])
        slope, factor = _local_model(point, origin, prior)
        basis = lapack.dtrtri(factor, lower=1)[0].T
        # SciPy's first trial has length 1. In these units, that is a Newton step.
        unit = max(float(np.linalg.norm(slope @ basis)), 1e-3)

        def place(z: Floats) -> Floats:
            return (origin + unit * basis @ z).clip(prior.lower, prior.upper)

        def loss(z: Floats) -> tuple[float, Floats]:
            if not z.any():
                return 0.0, -slope @ basis / unit
            theta = place(z)
            if not np.isfinite(gain := self.height(_values(theta, used)) - point.height):
                return 1e3, np.zeros_like(z)
            ascent, _ = _slope(self.likelihood.gradient(), theta, prior)
            return -gain / unit**2, -ascent @ basis / unit

        options = {
            "maxiter": self.max_iter - self.n_iter,
            "gtol": np.sqrt(2 * tol / len(origin)) / unit,
        }
        start = np.zeros(len(origin))
        result = minimize(loss, start, jac=True, method=OPTIMIZERS[optimizer], options=options)
        self.n_iter += result.nit
        return _values(place(result.x), used) if result.fun < 0 else point.values


def _newton_step(slope: Floats, factor: Floats, secant: tuple[Floats, Floats] | None) -> Floats:
    """Solve for the step, with one BFGS update from the last move and the fall in slope over it.

    The information overstates the curvature along a ridge, where plain steps would crawl.
    """
    if secant is not None and secant[0].any():
        move, fall = secant
        pushed = blas.dtrmv(factor, move, lower=1, trans=1)
        # Powell's damping keeps the curvature positive.
        modelled, seen = pushed @ pushed, move @ fall
        if seen < _FLATTEST * modelled:
            share = (1 - _FLATTEST) * modelled / (modelled - seen)
            fall = share * fall + (1 - share) * blas.dtrmv(factor, pushed, lower=1)
            seen = _FLATTEST * modelled
        along = move @ slope / seen
        step = lapack.dpotrs(factor, slope - along * fall, lower=1)[0]
        return step + (along - fall @ step / seen) * move
    return lapack.dpotrs(factor, slope, lower=1)[0]


def _values(theta: Floats, used: Bools) -> Floats:
    values = np.zeros(len(used))
    values[used] = np.exp(theta)
    return values


def _slope(gradient: Floats, theta: Floats, prior: Prior) -> tuple[Floats, Bools]:
    """Return the log posterior's gradient, 0 where a bound blocks it, and where none does."""
    slope = gradient - prior.precision * (theta - prior.mean)
    free = np.where(slope > 0, prior.upper - theta, theta - prior.lower) > 1e-9
    return slope * free, free


def _local_model(point: Point, theta: Floats, prior: Prior) -> tuple[Floats, Floats]:
    """Return the log posterior's slope, and the Cholesky factor of its damped curvature."""
    slope, free = _slope(point.gradient, theta, prior)
    curvature = blas.dsyrk(1.0, point.root * free, trans=1, lower=1)
    diagonal = curvature.reshape(-1, order="F")[:: len(slope) + 1]
    # The information lacks the curvature that taking logs adds, which is the slope itself.
    diagonal += prior.precision + _DAMPING * np.abs(slope) + 1e-9 * diagonal + 1e-4
    return slope, lapack.dpotrf(curvature, lower=1, overwrite_a=1)[0]
