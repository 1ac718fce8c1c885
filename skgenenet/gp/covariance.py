"""The covariance function: constant + ARD linear + ARD squared exponential + noise."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas

from skgenenet.arrays import Floats

# Far smaller correlations change nothing, and subnormal numbers slow every later product down.
_LOWEST_EXPONENT = -200.0


class Parameters(NamedTuple):
    """The parameters of the covariance function, which this object also evaluates.

    With a = x - centre and b = x' - centre, the covariance of f(x) and f(x') is::

        constant + sum(linear * a * b) + amplitude * exp(-sum(nonlinear * (a - b)**2) / 2)

    Attributes
    ----------
    constant : float
        The variance of the offset.
    linear : ndarray of shape (n_inputs,)
        The linear relevances, which are the variances of the slopes.
    amplitude : float
        The variance of the squared-exponential part.
    nonlinear : ndarray of shape (n_inputs,)
        The nonlinear relevances, which are the inverse squared length scales.
    noise : float
        The variance that an observation adds to f.
    centre : ndarray of shape (n_inputs,)
        The origin of the linear part.
    """

    constant: float
    linear: Floats
    amplitude: float
    nonlinear: Floats
    noise: float
    centre: Floats

    def between(self, X: Floats, Y: Floats) -> Floats:
        """Return the covariance of f at the rows of X with f at the rows of Y."""
        K = self.nonlinear_part(X, Y)
        K += self.linear_part(X, Y)
        K += self.constant
        return K

    def variance(self, X: Floats) -> Floats:
        """Return the variance of f at each row of X."""
        return self.constant + self.amplitude + ((X - self.centre) ** 2) @ self.linear

    def linear_part(self, X: Floats, Y: Floats) -> Floats:
        """Return the linear term between the rows of X and of Y."""
        used = self.linear.nonzero()[0]
        centre = self.centre[used]
        return ((X[:, used] - centre) * self.linear[used]) @ (Y[:, used] - centre).T

    def nonlinear_part(self, X: Floats, Y: Floats) -> Floats:
        """Return the squared-exponential term between the rows of X and of Y."""
        if self.amplitude == 0:
            return np.zeros((len(X), len(Y)))
        E = correlations(X, Y, self.nonlinear)
        E *= self.amplitude
        return E

    def pack(self) -> Floats:
        """Return constant, amplitude, noise, linear and nonlinear as one vector."""
        scalars = [self.constant, self.amplitude, self.noise]
        return np.concatenate([scalars, self.linear, self.nonlinear])

    @classmethod
    def unpack(cls, values: Floats, centre: Floats) -> Parameters:
        """Undo `pack`."""
        constant, amplitude, noise = values[:3].tolist()
        linear, nonlinear = split(values)
        return cls(constant, linear, amplitude, nonlinear, noise, centre)


# Positions in a packed vector. The linear relevances follow, then the nonlinear ones.
CONSTANT, AMPLITUDE, NOISE = range(3)


def split(packed: NDArray[Any]) -> NDArray[Any]:
    """Return a (2, n_inputs) view of a packed vector's linear and nonlinear entries."""
    return packed[3:].reshape(2, -1)


def correlations(X: Floats, Y: Floats, relevance: Floats) -> Floats:
    """Return the squared-exponential correlations between the rows of X and of Y."""
    if not len(Y):
        return np.zeros((len(X), 0))
    used = relevance.nonzero()[0]
    X, Y = X[:, used], Y[:, used]
    # Distances come from a product, which keeps its digits only near the origin.
    origin, root = Y.mean(axis=0), np.sqrt(relevance[used])
    left, _ = exponent_factors((X - origin) * root)
    _, right = exponent_factors((Y - origin) * root)
    return correlate(left, right)


def exponent_factors(Z: Floats) -> tuple[Floats, Floats]:
    """Return L and R such that L[i] @ R[j] is minus half the squared distance of rows i and j."""
    left = np.ones((len(Z), Z.shape[1] + 2))
    left[:, 2:] = Z
    right = left.copy()
    left[:, 0] = right[:, 1] = -0.5 * np.vecdot(Z, Z)
    return left, right


def correlate(left: Floats, right: Floats) -> Floats:
    """Return the squared-exponential correlations of two sets of `exponent_factors`."""
    # NumPy and SciPy each bring a BLAS, whose threads would fight: this is the factorisation's.
    exponent = blas.dgemm(1.0, right.T, left.T, trans_a=1).T
    exponent.clip(_LOWEST_EXPONENT, 0.0, out=exponent)
    return np.exp(exponent, out=exponent)
