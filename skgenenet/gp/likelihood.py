"""The log marginal likelihood of the linear + squared-exponential GP, with its derivatives."""

import numpy as np
from scipy.linalg import blas, lapack

from skgenenet.arrays import Bools, Floats
from skgenenet.gp.covariance import AMPLITUDE, CONSTANT, NOISE, correlate, exponent_factors, split
from skgenenet.gp.posterior import log_density

_BLOCK = 64


class Likelihood:
    """The likelihood as a function of packed parameters, in two n x n arrays that it reuses.

    Call `value`, then at most one of `gradient` and `derivatives`, which use up its factor.
    Derivatives are with respect to the logs of the parameters above 0, and only of those.

    Parameters
    ----------
    X : ndarray of shape (n, n_inputs)
        Inputs, less the centre.
    y : ndarray of shape (n,)
        Targets, less their mean.
    row_noise : ndarray of shape (n,) or float
        Known noise variances.
    """

    def __init__(self, X: Floats, y: Floats, row_noise: Floats | float = 0.0) -> None:
        self.X, self.y, self.row_noise = X, y, row_noise
        n = len(y)
        # Only lower triangles are filled. _K holds K, then its factor, then its inverse.
        self._K = np.zeros((n, n), order="F")
        self._E = np.zeros((n, n), order="F")
        self._diagonal = self._K.reshape(-1, order="F")[:: n + 1]
        self._used = b""

    def _select(self, used: Bools) -> None:
        """Put the columns in use side by side, so that pruned inputs cost nothing."""
        self._used = used.tobytes()
        linear, nonlinear = split(used)
        self._F = _with_ones(self.X[:, linear])
        self._G = _with_ones(self.X[:, nonlinear])
        self._Z = np.ascontiguousarray(self._G[:, 1:])
        self._Z2 = self._Z**2
        self._reported = np.concatenate([used[:3], used[3:][used[3:]]])

    def value(self, values: Floats) -> float:
        """Return the log likelihood, or minus infinity where K cannot be factored."""
        used = values > 0
        if used.tobytes() != self._used:
            self._select(used)
        K, E = self._K, self._E
        linear, nonlinear = split(values)
        self._values, self._amplitude = values, values[AMPLITUDE]
        self._F_variances = np.concatenate([values[: CONSTANT + 1], linear[linear > 0]])
        self._relevances = nonlinear[nonlinear > 0]
        if self._amplitude:
            left, right = exponent_factors(self._Z * np.sqrt(self._relevances))
            for first in range(0, len(K), _BLOCK):
                columns = slice(first, first + _BLOCK)
                E[first:, columns] = K[first:, columns] = correlate(left[columns], right[first:]).T
        features = self._F * np.sqrt(self._F_variances)
        blas.dsyrk(1.0, features, beta=self._amplitude, c=K, lower=1, overwrite_c=1)
        self._diagonal += values[NOISE] + self.row_noise
        if lapack.dpotrf(K, lower=1, clean=0, overwrite_a=1)[1]:
            return -np.inf
        whitened = blas.dtrsv(K, self.y, lower=1)
        self.gamma: Floats = blas.dtrsv(K, whitened, lower=1, trans=1)
        return log_density(K, whitened @ whitened)

    def gradient(self) -> Floats:
        """Return the gradient, whose entries are -tr(W dK) / 2 with W = inv(K) - gamma gamma'."""
        W, E = self._K, self._E
        lapack.dpotri(W, lower=1, overwrite_c=1)
        blas.dsyr(-1.0, self.gamma, a=W, lower=1, overwrite_a=1)
        noise = self._values[NOISE] * self._diagonal.sum()
        # With half the diagonal, x'Wx = 2 x' tril(W) x, which is half the work of a full product.
        self._diagonal *= 0.5
        linear = 2 * self._F_variances * _quadratic_forms(W, self._F)
        amplitude, nonlinear = np.zeros(1), np.zeros(len(self._relevances))
        if self._amplitude:
            for first in range(0, len(W), 4 * _BLOCK):
                block = np.s_[first:, first : first + 4 * _BLOCK]
                W[block] *= E[block]
            forms = 2 * self._amplitude * _quadratic_forms(W, self._G)
            self._diagonal *= 2
            row_sums = blas.dsymv(self._amplitude, W, self._G[:, 0], lower=1)
            amplitude, nonlinear = forms[:1], self._relevances * (forms[1:] - row_sums @ self._Z2)
        traces = np.concatenate([linear[:1], amplitude, [noise], linear[1:], nonlinear])
        return -0.5 * traces[self._reported]

    def derivatives(self) -> tuple[Floats, Floats]:
        """Return the gradient, and the (n, n_used) matrix R whose R'R is the average information.

        That is the mean of the observed and the expected curvature, gamma' dK inv(K) dK gamma / 2.
        Unlike either of them, it takes no further product of two n x n matrices.
        """
        gamma, Z, k = self.gamma[:, None], self._Z, len(self._relevances)
        linear = self._F * (self._F_variances * (self.gamma @ self._F))
        amplitude, nonlinear = np.zeros(gamma.shape), np.zeros(Z.shape)
        if self._amplitude:
            moments = np.concatenate([self._G, self._Z2], axis=1) * gamma
            M = blas.dsymm(self._amplitude, self._E, moments, lower=1)
            amplitude = M[:, :1]
            nonlinear = Z * M[:, 1 : k + 1] - 0.5 * (self._Z2 * amplitude + M[:, k + 1 :])
            nonlinear *= self._relevances
        parts = [linear[:, :1], amplitude, self._values[NOISE] * gamma, linear[:, 1:], nonlinear]
        changes = np.concatenate(parts, axis=1)[:, self._reported]
        root = blas.dtrsm(0.5**0.5, self._K, changes, lower=1, overwrite_b=1)
        return self.gradient(), root


def _with_ones(columns: Floats) -> Floats:
    result = np.ones((len(columns), columns.shape[1] + 1), order="F")
    result[:, 1:] = columns
    return result


def _quadratic_forms(lower: Floats, columns: Floats) -> Floats:
    """Return x' tril(lower) x for each column x."""
    return np.vecdot(columns.T, blas.dtrmm(1.0, lower, columns, lower=1).T)
