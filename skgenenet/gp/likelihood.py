"""The log marginal likelihood of the linear + squared-exponential GP, with its derivatives."""

import numpy as np
from scipy.linalg import blas, lapack

from skgenenet.arrays import Bools, Floats
from skgenenet.gp.covariance import AMPLITUDE, CONSTANT, NOISE, correlate, exponent_factors
from skgenenet.gp.posterior import log_density

_BLOCK = 96


class Likelihood:
    """The likelihood as a function of packed parameters, in two n x n arrays that it reuses.

    Only lower triangles are filled. Call `value` first: the other methods are about its point.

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
        self.X, self.y, self.row_noise = np.asfortranarray(X), y, row_noise
        n, self.n_inputs = X.shape
        self._K = np.zeros((n, n), order="F")
        self._E = np.zeros((n, n), order="F")
        self._diagonal = self._K.reshape(-1, order="F")[:: n + 1]
        self._used = b""

    def _select(self, used: Bools) -> None:
        """Keep the columns in use side by side, so that pruned inputs cost nothing."""
        self._used = used.tobytes()
        linear, nonlinear = map(np.flatnonzero, used[3:].reshape(2, -1))
        ones = np.ones((len(self.y), 1))
        self._linear = np.concatenate([[CONSTANT], 3 + linear])
        self._nonlinear = 3 + self.n_inputs + nonlinear
        self._F = np.asfortranarray(np.hstack([ones, self.X[:, linear]]))
        self._G = np.asfortranarray(np.hstack([ones, self.X[:, nonlinear]]))
        self._Z = self._G[:, 1:]
        self._Z2 = self._Z**2

    def value(self, values: Floats) -> float:
        """Return the log likelihood, or minus infinity where K cannot be factored."""
        used = values > 0
        if used.tobytes() != self._used:
            self._select(used)
        self._values, K, E = values, self._K, self._E
        if values[AMPLITUDE] > 0:
            left, right = exponent_factors(self._Z * np.sqrt(values[self._nonlinear]))
            for first in range(0, len(K), _BLOCK):
                columns = slice(first, first + _BLOCK)
                block = correlate(left[columns], right[first:]).T
                E[first:, columns] = K[first:, columns] = block
        features = self._F * np.sqrt(values[self._linear])
        blas.dsyrk(1.0, features, beta=values[AMPLITUDE], c=K, lower=1, overwrite_c=1)
        self._diagonal += values[NOISE] + self.row_noise
        if lapack.dpotrf(K, lower=1, clean=0, overwrite_a=1)[1]:
            return -np.inf
        self.gamma: Floats = lapack.dpotrs(K, self.y, lower=1)[0]
        return log_density(K, self.y @ self.gamma)

    def gradient(self) -> Floats:
        """Return the gradient with respect to the logs of the parameters.

        Each entry is -tr(W dK) / 2 with W = inv(K) - gamma gamma'.
        """
        values, W, E = self._values, self._K, self._E
        lapack.dpotri(W, lower=1, overwrite_c=1)
        blas.dsyr(-1.0, self.gamma, a=W, lower=1, overwrite_a=1)
        traces = np.zeros(len(values))
        traces[NOISE] = self._diagonal.sum()
        WF = blas.dsymm(1.0, W, self._F, lower=1)
        traces[self._linear] = np.einsum("ij,ij->j", self._F, WF)
        if values[AMPLITUDE] > 0:
            for first in range(0, len(W), _BLOCK):
                block = np.s_[first:, first : first + _BLOCK]
                W[block] *= E[block]
            M = blas.dsymm(1.0, W, self._G, lower=1)
            products = np.einsum("ij,ij->j", self._G, M)
            traces[AMPLITUDE] = products[0]
            traces[self._nonlinear] = values[AMPLITUDE] * (products[1:] - M[:, 0] @ self._Z2)
        return -0.5 * values * traces
