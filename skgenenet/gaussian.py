"""Products of Gaussian densities, with their normalising constants in log space.

These are equations 17 to 22 of Wernisch's "Analysing gene expression data using Gaussian
Processes". Means have shape (..., d) and covariances (..., d, d); leading axes broadcast.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from skgenenet.arrays import Floats

__all__ = ["ScaledGaussian", "log_density", "product", "triple_product"]

Z_95 = 1.96
# Rounding, float32's included, may leave a correlation matrix this far from valid.
_SLACK = 1e-6


class ScaledGaussian(NamedTuple):
    """The function ``exp(log_scale) * N(x; mean, cov)``.

    Attributes
    ----------
    mean : ndarray of shape (..., d)
    cov : ndarray of shape (..., d, d)
    log_scale : ndarray of shape (...)
        The log of the function's integral.
    """

    mean: Floats
    cov: Floats
    log_scale: Floats


def log_density(x: ArrayLike, mean: ArrayLike, cov: ArrayLike) -> Floats:
    """Return log N(x; mean, cov).

    Parameters
    ----------
    x, mean : array-like of shape (..., d)
    cov : array-like of shape (..., d, d)
        Positive definite.

    Returns
    -------
    ndarray of shape (...)
    """
    gap = np.subtract(x, mean, dtype=float)
    factor = _factor(check_covariance(cov, gap.shape[-1], "cov"), "cov")
    return _log_density(gap, factor)


def product(a: ArrayLike, A: ArrayLike, b: ArrayLike, B: ArrayLike) -> ScaledGaussian:
    """Write N(x; a, A) N(x; b, B) as z N(x; d, D), where z = N(a; b, A + B).

    Only A + B is factored, so A or B may be singular.

    Parameters
    ----------
    a, b : array-like of shape (..., d)
        The means.
    A, B : array-like of shape (..., d, d)
        The covariances.

    Returns
    -------
    ScaledGaussian
        d, D and log z.
    """
    gap = np.subtract(b, a, dtype=float)
    A, B = check_covariance(A, gap.shape[-1], "A"), check_covariance(B, gap.shape[-1], "B")
    factor = _factor(A + B, "The sum of the covariances")
    whiten = np.linalg.inv(factor)
    to_b, to_a = ((whiten @ cov).mT @ whiten for cov in (A, B))
    # Unlike A - A (A + B)^-1 A, this sum loses nothing when one covariance dwarfs the other.
    cov = to_a @ A @ to_a.mT + to_b @ B @ to_b.mT
    mean = np.add(a, apply(to_b, gap))
    return ScaledGaussian(mean, nearest_covariance(cov), _log_density(gap, factor))


def triple_product(
    a: ArrayLike, A: ArrayLike, b: ArrayLike, B: ArrayLike, c: ArrayLike, C: ArrayLike
) -> ScaledGaussian:
    """Write N(x; a, A) N(x; b, B) N(x; c, C) as z N(x; h, H).

    Parameters
    ----------
    a, b, c : array-like of shape (..., d)
        The means.
    A, B, C : array-like of shape (..., d, d)
        The covariances.

    Returns
    -------
    ScaledGaussian
        h, H and log z.
    """
    pair = product(a, A, b, B)
    triple = product(pair.mean, pair.cov, c, check_covariance(C, pair.mean.shape[-1], "C"))
    return triple._replace(log_scale=pair.log_scale + triple.log_scale)


def check_covariance(cov: ArrayLike, size: int, name: str) -> Floats:
    """Return covariances of shape (..., size, size), or say what is wrong with them."""
    matrix = np.asarray(cov, dtype=float)
    if matrix.shape[-2:] != (size, size):
        raise ValueError(f"{name} has the wrong shape: {matrix.shape} is not ({size}, {size}).")
    if not np.isfinite(matrix).all():
        raise ValueError(f"{name} holds NaN or infinity.")
    # Judged as correlations, so that a variable in small units cannot hide a fault.
    scale = _outer_scale(diagonal(matrix))
    if (np.abs(matrix - matrix.mT) > _SLACK * scale).any():
        raise ValueError(f"{name} is not symmetric.")
    if (np.linalg.eigvalsh(matrix / scale) < -_SLACK).any():
        raise ValueError(f"{name} is not positive semi-definite: it has a negative eigenvalue.")
    return symmetric(matrix)


def nearest_covariance(cov: Floats) -> Floats:
    """Remove the asymmetry and the negative eigenvalues that rounding leaves, in any units."""
    scale = _outer_scale(diagonal(cov))
    values, vectors = np.linalg.eigh(symmetric(cov) / scale)
    return symmetric(cov - scale * ((vectors * np.minimum(values, 0)[..., None, :]) @ vectors.mT))


def symmetric(matrix: Floats) -> Floats:
    """Return the symmetric part of each matrix."""
    return 0.5 * (matrix + matrix.mT)


def inverse_cholesky(matrix: Floats) -> Floats:
    """Return the inverse of one positive definite matrix's lower Cholesky factor."""
    return lapack.dtrtri(np.linalg.cholesky(matrix), lower=1)[0]


def diagonal(matrix: Floats) -> Floats:
    """Return a writable view of each matrix's diagonal."""
    return np.einsum("...ii->...i", matrix)


def apply(matrix: Floats, vector: Floats) -> Floats:
    """Multiply each vector by its matrix."""
    return (matrix @ vector[..., None])[..., 0]


def _outer_scale(variance: Floats) -> Floats:
    """Return the products of standard deviations; a zero is given a tiny share of the largest."""
    size = np.abs(variance)
    std = np.sqrt(np.where(size > 0, size, 1e-9 * size.max(axis=-1, keepdims=True) + 1e-150))
    return std[..., :, None] * std[..., None, :]


def _factor(cov: Floats, name: str) -> Floats:
    try:
        return np.linalg.cholesky(cov)
    except np.linalg.LinAlgError:
        raise ValueError(f"{name} is singular, so there is no density.") from None


def _log_density(gap: Floats, factor: Floats) -> Floats:
    white = np.linalg.solve(factor, gap[..., None])[..., 0]
    return -(0.5 * white**2 + np.log(diagonal(factor) * np.sqrt(2 * np.pi))).sum(axis=-1)
