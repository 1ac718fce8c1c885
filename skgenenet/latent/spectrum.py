"""The eigenvalues and leading eigenvectors of a complete table's covariance."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from skgenenet.arrays import Floats

# Variances below this share of the total are rounding error.
RESOLUTION = 1e-14
MIN_VARIANCE, MAX_VARIANCE = 1e-200, 1e200

# Tables this small, or this narrow and ten times as long, are always solved exactly.
DENSE_SIZE, DENSE_WIDTH = 500, 1000
KRYLOV_EXTRA = 6


class Axes(NamedTuple):
    """Orthonormal directions (rows), the variance along each, and the variance in all."""

    directions: Floats
    variances: Floats
    total: float


class Scatter:
    """The covariance of complete rows, with divisor n, handled from the table's shorter side.

    It is computed on first use, so a caller can tell from `mean` whether X is finite.
    """

    @np.errstate(over="ignore", invalid="ignore")
    def __init__(self, X: Floats) -> None:
        n = len(X)
        self.mean = self._offset = np.ones(n) @ X / n
        # Centring products instead of X saves a copy, but costs digits where means are large.
        spread = np.abs(X[:: -(-n // 8)] - self.mean).mean(axis=0)
        if (np.abs(self.mean) > 100 * spread).any():
            X = X - self.mean
            self._offset = np.ones(n) @ X / n
        self._X, self._tall, self.shape = X, n >= X.shape[1], X.shape

    @cached_property
    def eigenvalues(self) -> Floats:
        """The min(n - 1, d) eigenvalues that can differ from 0, largest first."""
        return np.maximum(linalg.eigvalsh(self._gram)[::-1][: len(self._X) - 1], 0)

    def column_variances(self) -> Floats:
        """Return the covariance's diagonal."""
        if self._tall:
            return self._gram.diagonal()
        return np.einsum("nd,nd->d", self._X, self._X) / len(self._X) - self._offset**2

    def covariance_times(self, directions: Floats) -> Floats:
        """Return each row times the covariance."""
        if self._tall:
            return directions @ self._gram
        return self._transpose_times(self._times(directions)) / len(self._X)

    def axes(self, count: int, *, exact: bool = False) -> Axes:
        """Return the leading axes; by iteration for a large table, unless `exact`."""
        if not exact and "_gram" not in vars(self) and _iteration_pays(self._X.shape, count):
            return self._krylov_axes(count)
        axes = leading_axes(self._gram, count)
        if self._tall:
            return axes
        # QR, not a division by the singular values, which may be 0.
        spanning = self._transpose_times(axes.directions).T
        return axes._replace(directions=linalg.qr(spanning, mode="economic")[0].T)

    @cached_property
    def _gram(self) -> Floats:
        X = self._X
        with np.errstate(over="ignore", invalid="ignore"):
            if self._tall:
                gram = X.T @ X / len(X) - np.outer(self._offset, self._offset)
            else:
                gram = X @ X.T / len(X)
                gram -= gram.mean(axis=0)
                gram -= gram.mean(axis=1, keepdims=True)
            check_variance(np.trace(gram), self.mean)
        return gram

    def _times(self, directions: Floats) -> Floats:
        return directions @ self._X.T - (directions @ self._offset)[:, None]

    def _transpose_times(self, weights: Floats) -> Floats:
        return weights @ self._X - np.outer(weights.sum(axis=1), self._offset)

    def _krylov_axes(self, count: int) -> Axes:
        """Block Lanczos iteration, which stops once the variances have settled."""
        n, d = self._X.shape
        flat = self._X.ravel(order="K")
        with np.errstate(over="ignore", invalid="ignore"):
            total = check_variance(flat @ flat / n - self._offset @ self._offset, self.mean)
        # A fixed start: the result must not change from run to run.
        scores: Floats = np.random.default_rng(0).standard_normal((count + KRYLOV_EXTRA, n))
        basis, all_scores, before = np.empty((0, d)), np.empty((0, n)), np.zeros(count)
        for steps_left in reversed(range(_krylov_steps(min(n, d), count))):
            block = _orthonormal_to(basis, self._transpose_times(scores))
            scores = self._times(block)
            basis, all_scores = np.r_[basis, block], np.r_[all_scores, scores]
            projected = all_scores @ all_scores.T / n
            if not steps_left:
                break
            variances = np.linalg.eigvalsh(projected)[: -count - 1 : -1]
            if (variances - before <= 1e-8 * variances + RESOLUTION * total).all():
                break
            before = variances
        directions, variances, _ = leading_axes(projected, count)
        return Axes(directions @ basis, variances, total)


def leading_axes(covariance: Floats, count: int) -> Axes:
    """Return the `count` leading axes of a symmetric matrix."""
    size = len(covariance)
    # Picking out eigenvectors pays only for a few.
    subset = (size - count, size - 1) if 5 * count < size else None
    values, vectors = linalg.eigh(
        covariance, subset_by_index=subset, driver="evr" if subset else "evd", check_finite=False
    )
    if len(values) < count:  # LAPACK cannot pick among tied eigenvalues.
        values, vectors = linalg.eigh(covariance, driver="evd", check_finite=False)
    top = slice(-1, -count - 1, -1)
    return Axes(vectors[:, top].T, np.maximum(values[top], 0), float(np.trace(covariance)))


def check_variance(total: float, mean: Floats) -> float:
    """Refuse a total variance that floating point cannot work with."""
    if not total < MAX_VARIANCE:
        raise ValueError("X holds infinity or values too large to square: rescale it.")
    if total < MIN_VARIANCE or np.sqrt(total) < RESOLUTION * np.abs(mean).max():
        raise ValueError("X does not vary: every column is constant, or varies too little to tell.")
    return float(total)


def _krylov_steps(size: int, count: int) -> int:
    """Return as many steps as match the randomised solver of `PCA`, which takes far more."""
    return 5 if 16 * count < size else 4


def _iteration_pays(shape: tuple[int, ...], count: int) -> bool:
    """Compare the solvers' costs per entry of the table; the constants are measured ratios."""
    short, long = sorted(shape)
    if long <= DENSE_SIZE or short <= min(DENSE_WIDTH, long / 10):
        return False
    if short <= 2 * _krylov_steps(short, count) * (count + KRYLOV_EXTRA):
        return False
    return short * (1 + 12 * short / long) > 70 * (count + 10)


def _orthonormal_to(basis: Floats, block: Floats) -> Floats:
    """Orthonormalise rows against a basis; twice, as the block may lie almost within it."""
    for _ in range(2):
        block = block - block @ basis.T @ basis
        factor, failed = lapack.dpotrf(block @ block.T, lower=1)
        # Cholesky's way is several times faster than Householder's, but needs independent rows.
        if failed or factor.diagonal().min() < 1e-5 * np.abs(factor).max():
            block = np.linalg.qr(block.T)[0].T
        else:
            block = lapack.dtrtri(factor, lower=1)[0] @ block
    return block
