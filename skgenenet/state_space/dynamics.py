"""The transition function: for each state, a linear + squared-exponential GP of low rank."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.gaussian import apply, diagonal
from skgenenet.gp import inducing
from skgenenet.gp.covariance import correlations
from skgenenet.gp.moments_expansion import Expansion, make_expansion

_JITTER = 1e-6
_DAMPED = 0.95
# Inducing points are chosen among this many states.
_N_CANDIDATES = 200


@dataclass(frozen=True)
class Dynamics:
    """GPs on z = (state, inputs), whose nonlinear parts pass through a few inducing points.

    Attributes
    ----------
    theta : ndarray of shape (n_states, 1 + n_z + n_points + n_z)
        For each state: the offset, the slopes, the whitened values at the inducing points, and
        the inverse length scales.
    prior : ndarray of the same shape
        The variance of each entry's Gaussian prior. Entries with 0 are pruned, and stay 0.
    points : ndarray of shape (n_states, n_points, n_z)
        The inducing points.
    """

    theta: Floats
    prior: Floats
    points: Floats

    @property
    def slopes(self) -> slice:
        """The columns of the slopes."""
        return slice(1, 1 + self.points.shape[2])

    @property
    def values(self) -> slice:
        """The columns of the whitened values."""
        return slice(self.slopes.stop, self.slopes.stop + self.points.shape[1])

    @property
    def rates(self) -> slice:
        """The columns of the inverse length scales."""
        return slice(self.values.stop, None)

    @cached_property
    def relevance(self) -> Floats:
        """The inverse squared length scales."""
        return self.theta[:, self.rates] ** 2

    @cached_property
    def curved(self) -> Ints:
        """The states with a nonlinear part."""
        return np.flatnonzero(self.relevance.any(axis=1))

    @cached_property
    def whitener(self) -> Floats:
        """The inverse Cholesky factor of the correlations between the inducing points."""
        return np.array([inducing.whitener(each, _JITTER) for each in self._correlations])

    @cached_property
    def bump_weights(self) -> Floats:
        """The weight of each inducing point's bump in the posterior mean."""
        return apply(self.whitener.mT, self.theta[:, self.values])

    @cached_property
    def whitener_drag(self) -> Floats:
        """For each inverse length scale, the change of values that moves `bump_weights` as it does.

        It follows from the derivative of a Cholesky factor.
        """
        change = np.moveaxis(self._squared_gaps * self._correlations[..., None], -1, 1)
        change *= self.theta[:, self.rates, None, None]
        change = np.tril(self.whitener[:, None] @ change @ self.whitener.mT[:, None])
        diagonal(change)[:] *= 0.5
        return apply(change.mT, self.theta[:, None, self.values])

    @cached_property
    def _squared_gaps(self) -> Floats:
        return (self.points[:, :, None] - self.points[:, None]) ** 2

    @cached_property
    def _correlations(self) -> Floats:
        return np.exp(-0.5 * apply(self._squared_gaps, self.relevance[:, None]))

    def features(self, z: Floats) -> Floats:
        """Return what the whitened values multiply at the rows of z, for each state."""
        bumps = [correlations(z, *pair) for pair in zip(self.points, self.relevance, strict=True)]
        return np.stack(bumps) @ self.whitener.mT

    def expansion(self) -> Expansion:
        """Return the GPs' posterior means, in the form that the exact moments take."""
        n_states, _, n_z = self.points.shape
        weights = np.c_[self.theta[:, : self.slopes.stop], self.bump_weights]
        no_variance = np.zeros(n_states), np.zeros((n_states, 0, self.values.stop)), np.zeros(0)
        return make_expansion(np.zeros(n_z), self.points, self.relevance, weights, *no_variance)

    def rescaled(self, centre: Floats, scale: Floats) -> Dynamics:
        """Return the same dynamics for (state - centre) / scale."""
        n_states, theta, prior = len(self.theta), self.theta.copy(), self.prior.copy()
        inputs = 0, self.points.shape[2] - n_states
        centre, scale = np.pad(centre, inputs), np.pad(scale, inputs, constant_values=1)
        theta[:, 0] += theta[:, self.slopes] @ centre - centre[:n_states]
        factor = np.ones_like(theta)
        factor[:, self.slopes] = factor[:, self.rates] = scale
        factor[:, : self.values.stop] /= scale[:n_states, None]
        learnt = slice(1, self.values.stop)
        prior[:, learnt] *= factor[:, learnt] ** 2
        return Dynamics(theta * factor, prior, (self.points - centre) / scale)

    def damped(self) -> Dynamics:
        """Return the dynamics with the linear part shrunk until it soon forgets its past."""
        theta = self.theta.copy()
        transition = theta[:, 1 : 1 + len(theta)]
        transition *= _DAMPED / max(np.abs(np.linalg.eigvals(transition)).max(), _DAMPED)
        return replace(self, theta=theta)

    def repointed(self, z: Floats) -> Dynamics:
        """Return nearly the same function at the rows of z, on inducing points chosen anew."""
        n_points = self.points.shape[1]
        moved = replace(self, points=choose_points(z, self.theta[:, self.rates], n_points))
        target = self.features(z) @ self.theta[:, self.values, None]
        new, theta = moved.features(z), self.theta.copy()
        gram = new.mT @ new + _JITTER * np.eye(n_points)
        theta[:, self.values] = np.linalg.solve(gram, new.mT @ target)[..., 0]
        return replace(moved, theta=theta)


def choose_points(z: Floats, rates: Floats, n_points: int) -> Floats:
    """For each row of inverse length scales, pick the rows of z that best explain the others."""
    z = z[np.linspace(0, len(z) - 1, min(len(z), max(_N_CANDIDATES, 2 * n_points))).astype(int)]
    chosen = np.zeros((len(rates), n_points), np.intp)
    for picks, rate in zip(chosen, rates, strict=True):
        if rate.any():
            found = inducing.choose_points(z, rate**2, n_points, _JITTER)
            picks[: len(found)] = found
    return z[chosen]
