"""A GP conditioned on many rows through inducing points, by Titsias's variational method.

The constant and linear terms stay exact. The squared-exponential term is projected on its values
at the points, which makes the GP a Bayesian linear regression on a few features.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from scipy.optimize import minimize_scalar

from skgenenet.arrays import Floats
from skgenenet.gp.covariance import Parameters, correlations
from skgenenet.gp.inducing import choose_points, whitener
from skgenenet.gp.posterior import Posterior, cholesky, log_density

JITTER = 1e-10
# Points are added until the variance that they miss is this share of the noise. The parameters,
# whose search takes most of the time, need less care than the predictions.
SEARCH_TOLERANCE, PREDICTION_TOLERANCE = 3e-3, 1e-5
_MOST_JUDGING_ROWS = 5000


def inducing_points(p: Parameters, X: Floats, tolerance: float, n_points: int) -> Floats:
    """Choose rows of X as inducing points: enough to miss at most `tolerance` in variance."""
    if not p.amplitude:
        return X[:0]
    step = -(-len(X) // max(_MOST_JUDGING_ROWS, 2 * n_points))
    X = X[np.argsort((X - p.centre) @ np.sqrt(p.nonlinear), kind="stable")[::step]]
    tolerance = np.clip(tolerance / p.amplitude, 100 * JITTER, SEARCH_TOLERANCE)
    return X[choose_points(X, p.nonlinear, n_points, JITTER, tolerance)]


class Features(NamedTuple):
    """The features of f, whose weights are standard normal a priori.

    They are the constant, the inputs with a linear relevance, and one for each point.
    """

    parameters: Parameters
    points: Floats
    whitener: Floats

    @classmethod
    def of(cls, p: Parameters, points: Floats) -> Features:
        """Return those of these parameters and inducing points."""
        points = points if p.amplitude else points[:0]
        return cls(p, points, whitener(correlations(points, points, p.nonlinear), JITTER))

    @property
    def n_linear(self) -> int:
        """The number of features before those of the points."""
        return 1 + int(np.count_nonzero(self.parameters.linear))

    def at(self, X: Floats, bumps: Floats | None = None) -> tuple[Floats, Floats]:
        """Return the (feature, row) values, and the variance of f that they miss in each row.

        `bumps` are the rows' correlations with the points, if those are known.
        """
        p, used = self.parameters, self.parameters.linear > 0
        values = np.empty((self.n_linear + len(self.points), len(X)), order="F")
        values[0] = np.sqrt(p.constant)
        values[1 : self.n_linear] = ((X[:, used] - p.centre[used]) * np.sqrt(p.linear[used])).T
        if not len(self.points):
            return values, np.zeros(len(X))
        bumps = correlations(X, self.points, p.nonlinear) if bumps is None else bumps
        curved = blas.dtrmm(np.sqrt(p.amplitude), self.whitener, bumps.T, lower=1)
        values[self.n_linear :] = curved
        return values, np.maximum(p.amplitude - np.vecdot(curved.T, curved.T), 0)

    def in_basis(self, weights: Floats) -> Floats:
        """Turn weights of the features into those of 1, x - centre and the points' bumps."""
        p, (linear, curved) = self.parameters, np.split(weights, [self.n_linear], axis=-1)
        variances = np.r_[p.constant, p.linear]
        slopes = np.zeros((*weights.shape[:-1], len(variances)))
        slopes[..., np.r_[True, p.linear > 0]] = linear
        bumps = np.sqrt(p.amplitude) * curved @ self.whitener
        return np.concatenate([slopes * np.sqrt(variances), bumps], axis=-1)


def evidence_bound(
    factor: Floats, weights: Floats, residuals: Floats, noise: Floats, missed: Floats
) -> float:
    """Return the lower bound on the log marginal likelihood.

    `factor` is the Cholesky factor of the weights' posterior precision. The last three arguments
    have a value for each row.
    """
    quadratic = weights @ weights + ((residuals**2 + missed) / noise).sum()
    rows = np.log(2 * np.pi * noise).sum() - len(factor) * np.log(2 * np.pi)
    return log_density(factor, quadratic + rows)


class SparsePosterior(Posterior):
    """A `Posterior` through the given inducing `points`. Its memory is linear in the rows."""

    def __init__(
        self,
        covariance: Parameters,
        X: Floats,
        y: Floats,
        row_noise: Floats | float,
        points: Floats,
    ) -> None:
        self.covariance, self.X, self.y, self.row_noise = covariance, X, y, row_noise
        self.mean = float(y.mean())
        floor = 1e-14 * covariance.variance(X).mean()
        self._noise = np.maximum(covariance.noise + np.broadcast_to(row_noise, len(y)), floor)
        self._features = Features.of(covariance, points)
        self.points = self._features.points
        size = self._features.n_linear + len(self.points)
        precision, pull, self._missed = np.eye(size, order="F"), np.zeros(size), np.empty(len(y))
        for rows in self._blocks(len(X)):
            values, self._missed[rows] = self._features.at(X[rows])
            values /= (root := np.sqrt(self._noise[rows]))
            blas.dsyrk(1.0, values, beta=1.0, c=precision, lower=1, overwrite_c=1)
            pull += blas.dgemv(1.0, values, (y[rows] - self.mean) / root)
        self.factor = cholesky(precision.T)
        self._weights = lapack.dpotrs(self.factor, pull, lower=1)[0]
        # The data explain I - inv(precision) of the weights' prior covariance.
        variances, axes = np.linalg.eigh(precision, UPLO="L")
        self._explained = (axes * np.sqrt(1 - 1 / variances.clip(1))).T
        self.coefficients = self._features.in_basis(self._weights)
        self._residuals = y - self.predict(X)

    @property
    def log_likelihood(self) -> float:
        """The lower bound on the log marginal likelihood of y."""
        parts = self._weights, self._residuals, self._noise, self._missed
        return evidence_bound(self.factor, *parts)

    def predict(self, X: Floats) -> Floats:
        """Return the posterior mean of y at the rows of X."""
        p, (offset, slopes, heights) = self.parameters, self._split_coefficients()
        mean = self.mean + offset + (X - p.centre) @ slopes
        for rows in self._blocks(len(X)) if len(heights) else []:
            mean[rows] += correlations(X[rows], self.points, p.nonlinear) @ heights
        return mean

    def leave_one_out(self) -> tuple[Floats, Floats]:
        """Return the mean and variance, with noise, of each y given all the others."""
        leverage = np.empty(len(self.y))
        for rows in self._blocks(len(self.X)):
            values = self._features.at(self.X[rows])[0]
            values = blas.dtrsm(1.0, self.factor, values, lower=1, overwrite_b=1)
            leverage[rows] = np.vecdot(values.T, values.T) / self._noise[rows]
        kept = np.maximum(1 - leverage, 1e-12)
        return self.y - self._residuals / kept, self._noise / kept + self._missed

    def recalibrated(self, least_noise: float) -> SparsePosterior:
        """Return the GP with the noise variance, up to this one, that predicts its rows best.

        The bound counts what too few points miss as noise, and predictions count it once more.
        """
        p = self.parameters
        kept = 1 - (self._explained**2).sum() / len(self.y)  # One less the mean leverage.

        def deviance(log_noise: float) -> float:
            variance = (np.exp(log_noise) + self.row_noise) / kept + self._missed
            return np.sum(np.log(variance) + (self._residuals / kept) ** 2 / variance)

        bounds = np.log([min(max(least_noise, p.noise / 100), p.noise), p.noise])
        noise = float(np.exp(minimize_scalar(deviance, bounds=bounds).x))
        return SparsePosterior(p._replace(noise=noise), self.X, self.y, self.row_noise, self.points)

    def explained_root(self) -> Floats:
        """As `Posterior.explained_root`."""
        return self._features.in_basis(self._explained)

    def _project(self, X: Floats) -> tuple[Floats, Floats]:
        values = self._features.at(X)[0]
        mean = self.mean + blas.dgemv(1.0, values, self._weights, trans=1)
        return mean, blas.dgemm(1.0, self._explained, values)
