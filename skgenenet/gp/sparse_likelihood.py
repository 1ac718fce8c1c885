"""Titsias's lower bound on the log marginal likelihood, with its derivatives."""

import numpy as np
from scipy.linalg import blas, lapack

from skgenenet.arrays import Floats
from skgenenet.gp.covariance import Parameters, correlations, split
from skgenenet.gp.sparse_posterior import Features, evidence_bound


class SparseLikelihood:
    """The counterpart of `Likelihood` for fixed inducing points.

    With features F, noise variances D and the weights' precision B = I + F D^-1 F', the targets
    have the covariance K = F'F + D. The bound is their log density, less half the variance that the
    features miss, in units of D. `gradient` also leaves the `points_gradient`.
    """

    def __init__(self, X: Floats, y: Floats, row_noise: Floats | float, points: Floats) -> None:
        self.X, self.y, self.points = X, y, points
        self.row_noise = np.broadcast_to(row_noise, len(y))

    def value(self, values: Floats) -> float:
        """Return the bound, or minus infinity where it cannot be computed."""
        p = Parameters.unpack(values, np.zeros(self.X.shape[1]))
        self._values, self._noise = values, p.noise + self.row_noise
        try:
            self._features = features = Features.of(p, self.points)
        except np.linalg.LinAlgError:
            return -np.inf
        self._bumps = correlations(self.X, features.points, p.nonlinear)
        # Everything per row is kept in units of its noise's standard deviation.
        self._F, self._missed = features.at(self.X, self._bumps)
        self._F /= (root := np.sqrt(self._noise))
        self._precision = blas.dsyrk(1.0, self._F, beta=1.0, c=np.eye(len(self._F)), lower=1)
        self._factor, failed = lapack.dpotrf(self._precision, lower=1)
        if failed:
            return -np.inf
        pull = blas.dgemv(1.0, self._F, self.y / root)
        self._weights = lapack.dpotrs(self._factor, pull, lower=1)[0]
        residuals = self.y - root * blas.dgemv(1.0, self._F, self._weights, trans=1)
        self.gamma: Floats = residuals / self._noise
        return evidence_bound(self._factor, self._weights, residuals, self._noise, self._missed)

    def gradient(self) -> Floats:
        """Return the gradient with respect to the logs of the parameters above 0."""
        p, k, noise = self._features.parameters, self._features.n_linear, self._noise
        inverse = lapack.dpotri(self._factor, lower=1)[0]
        solved = blas.dsymm(1.0, inverse, self._F, lower=1)
        by_feature = (self._weights**2 - 1 + inverse.diagonal()) / 2
        leverage = np.vecdot(solved.T, self._F.T)
        by_row = self.gamma**2 - (1 - leverage) / noise + self._missed / noise**2
        gradient = np.zeros(len(self._values))
        amplitude = by_feature[k:].sum() - (self._missed / noise).sum() / 2
        gradient[:3] = by_feature[0], amplitude, p.noise * by_row.sum() / 2
        split(gradient)[0, p.linear > 0] = by_feature[1:k]
        if p.amplitude:
            split(gradient)[1] = self._relevance_gradient(solved[k:], inverse[k:, k:])
        return gradient[self._values > 0]

    def derivatives(self) -> tuple[Floats, Floats]:
        """Return the gradient, and a root of the average information of the features' model."""
        p, k, root = self._features.parameters, self._features.n_linear, np.sqrt(self._noise)
        F, weights = self._F, self._weights
        # Each column is the change of K gamma with one parameter, in units of the noise.
        curved = blas.dgemv(1.0, F, weights * (np.arange(len(F)) >= k), trans=1)
        scalars = np.c_[F[0] * weights[0], curved, p.noise * self.gamma / root]
        parts = [scalars[:, self._values[:3] > 0], F[1:k].T * weights[1:k]]
        parts.append(self._relevance_changes() if p.amplitude else self.X[:, :0])
        changes = np.hstack(parts)
        fitted = lapack.dpotrs(self._factor, blas.dgemm(1.0, F, changes), lower=1)[0]
        left = changes - blas.dgemm(1.0, F, fitted, trans_a=1)
        return self.gradient(), np.asfortranarray(np.r_[left, fitted]) / np.sqrt(2)

    def _relevance_gradient(self, solved: Floats, inverse: Floats) -> Floats:
        """Follow the bound through the rows' and the points' correlations with the points."""
        (p, points, whitener), k = self._features, self._features.n_linear
        weights = self._weights[k:]
        by_bump = (self._F[k:] - solved) / np.sqrt(self._noise)
        by_bump = blas.dger(1.0, weights, self.gamma, a=by_bump, overwrite_a=1)
        by_bump = blas.dtrmm(p.amplitude**0.5, whitener, by_bump, lower=1, trans_a=1, overwrite_b=1)
        by_bump *= self._bumps.T
        inner = np.tril(self._precision[k:, k:] + inverse)
        inner += np.tril(inner, -1).T + np.outer(weights, weights) - 2 * np.eye(len(inner))
        inner = blas.dtrmm(1.0, whitener, inner, lower=1, side=1)
        by_pair = blas.dtrmm(1.0, whitener, inner, lower=1, trans_a=1)
        by_pair *= correlations(points, points, p.nonlinear)
        pull, squares = _weighted_gaps(by_bump, points, self.X, np.ones(len(self.X)))
        push, pair_squares = _weighted_gaps(by_pair, points, points, np.ones(len(points)))
        self.points_gradient = p.nonlinear * (push - pull)
        return p.nonlinear * (pair_squares / 4 - squares / 2).sum(axis=0)

    def _relevance_changes(self) -> Floats:
        (p, points, whitener), k = self._features, self._features.n_linear
        used = p.nonlinear > 0
        X, Z = self.X[:, used], points[:, used]
        heights = p.amplitude**0.5 * self._weights[k:] @ whitener
        among = correlations(points, points, p.nonlinear)
        direct = _weighted_gaps(self._bumps, X, Z, heights)[1] / np.sqrt(self._noise)[:, None]
        at_points = p.amplitude * _weighted_gaps(self._bumps.T, Z, X, self.gamma)[1]
        at_points -= _weighted_gaps(among, Z, Z, heights)[1]
        shifts = np.zeros((len(self._F), len(at_points.T)))
        shifts[k:] = whitener @ at_points / p.amplitude**0.5
        return -p.nonlinear[used] / 2 * (direct + blas.dgemm(1.0, self._F, shifts, trans_a=1))


def _weighted_gaps(table: Floats, A: Floats, B: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the sums over j of table[i, j] weights[j] (A[i] - B[j]), and of its square instead."""
    powers = np.c_[np.ones(len(B)), B, B**2] * weights[:, None]
    is_c = table.flags.c_contiguous
    sums = blas.dgemm(1.0, table.T if is_c else table, powers, trans_a=is_c)
    total, first, second = np.split(sums, [1, 1 + B.shape[1]], axis=1)
    return A * total - first, A**2 * total - 2 * A * first + second
