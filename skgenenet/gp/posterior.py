"""A Gaussian process conditioned on one output's training data."""

from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.linalg import blas, lapack

from skgenenet.arrays import Floats
from skgenenet.gp.covariance import Parameters, correlations

NOT_POSITIVE = (
    "The kernel's covariance of the training rows is not positive definite. "
    "Give it more noise, or use a kernel that is valid for this number of inputs."
)
_BLOCK_ENTRIES = 2**18


class Covariance(Protocol):
    """What a posterior needs of a covariance function."""

    @property
    def noise(self) -> float:
        """The variance that an observation adds to f."""

    def between(self, X: Floats, Y: Floats) -> Floats:
        """Return the covariance of f at the rows of X with f at the rows of Y."""

    def variance(self, X: Floats) -> Floats:
        """Return the variance of f at each row of X."""


class Posterior:
    """The distribution of f given y = mean + f(X) + noise, all in the data's own units.

    Parameters
    ----------
    covariance : Parameters, or another Covariance
        The prior covariance of f, and the noise.
    X : ndarray of shape (n, n_inputs)
    y : ndarray of shape (n,)
    row_noise : ndarray of shape (n,) or float
        Known noise variances, which add to the covariance's own.

    Attributes
    ----------
    mean : float
        The mean of y.
    factor : ndarray of shape (n, n)
        The lower Cholesky factor of K, the covariance of y.
    gamma : ndarray of shape (n,)
        The inverse of K times (y - mean).
    points : ndarray of shape (n, n_inputs)
        The centres of the *bumps*, which are the squared-exponential correlations with each.
    """

    def __init__(
        self, covariance: Covariance, X: Floats, y: Floats, row_noise: Floats | float = 0.0
    ) -> None:
        self.covariance, self.X, self.y, self.row_noise = covariance, X, y, row_noise
        self.mean, self.points = float(y.mean()), X
        K = covariance.between(X, X)
        K.flat[:: len(X) + 1] += covariance.noise + row_noise
        self.factor = cholesky(K)
        self.gamma: Floats = lapack.dpotrs(self.factor, y - self.mean, lower=1)[0]

    @property
    def parameters(self) -> Parameters:
        """The linear + squared-exponential parameters; an error for any other kernel."""
        if not isinstance(self.covariance, Parameters):
            raise ValueError(
                "This needs the closed forms of the linear + squared-exponential kernel, but the "
                "model was fitted with another. Fit it with kernel=None or a LinearSEKernel."
            )
        return self.covariance

    @cached_property
    def coefficients(self) -> Floats:
        """The weights of 1, x - centre and the bumps in the posterior mean of f."""
        return np.r_[self.gamma @ self._linear_images(), self.parameters.amplitude * self.gamma]

    def explained_root(self) -> Floats:
        """Return R such that the data lower the variance of f by |R (1, x - centre, bumps)|^2."""
        cross = np.c_[self._linear_images(), self.parameters.amplitude * np.eye(len(self.X))]
        return blas.dtrsm(1.0, self.factor, cross, lower=1)

    @property
    def log_likelihood(self) -> float:
        """The log marginal likelihood of y."""
        return log_density(self.factor, float((self.y - self.mean) @ self.gamma))

    def predict(self, X: Floats) -> Floats:
        """Return the posterior mean of y at the rows of X."""
        blocks = self._blocks(len(X))
        parts = [self.covariance.between(X[rows], self.X) @ self.gamma for rows in blocks]
        return self.mean + np.concatenate(parts)

    def predict_variance(self, X: Floats) -> tuple[Floats, Floats]:
        """Return the posterior mean, and the variance without noise, at the rows of X."""
        means, variances = [], []
        for rows in self._blocks(len(X)):
            mean, V = self._project(X[rows])
            means.append(mean)
            variances.append(self.covariance.variance(X[rows]) - np.einsum("ij,ij->j", V, V))
        return np.concatenate(means), np.maximum(np.concatenate(variances), 0.0)

    def predict_covariance(self, X: Floats) -> tuple[Floats, Floats]:
        """Return the posterior mean, and the covariance without noise, at the rows of X."""
        mean, V = self._project(X)
        C = self.covariance.between(X, X)
        C -= V.T @ V
        C += C.T
        C *= 0.5
        np.fill_diagonal(C, np.maximum(C.diagonal(), 0.0))
        return mean, C

    def sample(
        self, X: Floats, n_samples: int, rng: np.random.Generator, include_noise: bool
    ) -> Floats:
        """Return an (n_rows, n_samples) array of joint draws at the rows of X."""
        mean, C = self.predict_covariance(X)
        C.flat[:: len(C) + 1] += self.covariance.noise * include_noise
        # Without noise C is all but singular; the pivoted factor stops at its rank.
        factor, pivots, rank, _ = lapack.dpstrf(C.T, lower=1, overwrite_a=1)
        draws = np.empty((len(X), n_samples))
        draws[pivots - 1] = np.tril(factor[:, :rank]) @ rng.standard_normal((rank, n_samples))
        return mean[:, None] + draws

    def leave_one_out(self) -> tuple[Floats, Floats]:
        """Return the mean and variance, with noise, of each y given all the others."""
        root = lapack.dtrtri(self.factor, lower=1)[0]
        variance = 1 / np.einsum("ij,ij->j", root, root)
        return self.y - self.gamma * variance, variance

    def slopes(self, X: Floats) -> Floats:
        """Return the gradient of the posterior mean at each row of X."""
        p = self.covariance
        if not isinstance(p, Parameters):
            return self._central_differences(X)
        (_, linear, heights), centred = self._split_coefficients(), self.points - p.centre
        slopes = np.tile(linear, (len(X), 1))
        for rows in self._blocks(len(X)) if p.amplitude else []:
            weights = correlations(X[rows], self.points, p.nonlinear) * heights
            pull = weights @ centred - weights.sum(axis=1)[:, None] * (X[rows] - p.centre)
            slopes[rows] += p.nonlinear * pull
        return slopes

    def _linear_images(self) -> Floats:
        """Return what (1, x - centre) multiplies in the covariance of x with each training row."""
        p = self.parameters
        return np.c_[np.full(len(self.X), p.constant), (self.X - p.centre) * p.linear]

    def _split_coefficients(self) -> list[Floats]:
        return np.split(self.coefficients, [1, 1 + self.X.shape[1]])

    def _central_differences(self, X: Floats) -> Floats:
        slopes = np.zeros(X.shape)
        steps = 1e-4 * self.X.std(axis=0)
        for j in np.flatnonzero(steps):
            above, below = X.copy(), X.copy()
            above[:, j] += steps[j]
            below[:, j] -= steps[j]
            run = above[:, j] - below[:, j]
            np.divide(self.predict(above) - self.predict(below), run, slopes[:, j], where=run > 0)
        return slopes

    def _project(self, X: Floats) -> tuple[Floats, Floats]:
        """Return the mean at X, and the whitened covariance of the training rows with X."""
        cross = self.covariance.between(X, self.X)
        mean = self.mean + cross @ self.gamma
        return mean, blas.dtrsm(1.0, self.factor, cross.T, lower=1, overwrite_b=1)

    def _blocks(self, n_rows: int) -> list[slice]:
        """Split rows, so that memory does not grow with their number."""
        size = max(256, _BLOCK_ENTRIES // max(len(self.points), self.X.shape[1]))
        return [slice(first, first + size) for first in range(0, n_rows, size)]


def cholesky(K: Floats) -> Floats:
    """Return the lower factor of K, with the least relative jitter that rounding calls for."""
    diagonal = K.diagonal().copy()
    for jitter in (0.0, *10.0 ** np.arange(-14, -5, 2)):
        np.fill_diagonal(K, diagonal * (1 + jitter))
        factor, failed = lapack.dpotrf(K.T, lower=1)
        if not failed and np.isfinite(factor.diagonal()).all():
            return factor
    raise ValueError(NOT_POSITIVE)


def log_density(factor: Floats, quadratic: float) -> float:
    """Return log N(y; 0, K) from K's Cholesky factor and the quadratic form of y."""
    return float(
        -0.5 * (quadratic + len(factor) * np.log(2 * np.pi)) - np.log(factor.diagonal()).sum()
    )
