"""Varimax rotation, and the order and signs that make factors reproducible."""

import numpy as np

from skgenenet.arrays import Floats, Ints

MAX_SWEEPS = 200
ANGLE_TOL = 1e-6


def signs(rows: Floats) -> Floats:
    """Return the sign of each row's largest entry; of entries that tie, the first decides."""
    size = np.abs(rows)
    largest = np.argmax(size >= (1 - 1e-6) * size.max(axis=1, keepdims=True), axis=1)
    return np.where(rows[np.arange(len(rows)), largest] < 0, -1.0, 1.0)


def varimax(loadings: Floats, *, normalize: bool = True) -> Floats:
    """Return the orthogonal R for which `loadings @ R` has the most varied squared loadings.

    Parameters
    ----------
    loadings : ndarray of shape (n_features, n_factors)
    normalize : bool
        Kaiser's normalisation: give each variable the same say, whatever its communality.

    Returns
    -------
    ndarray of shape (n_factors, n_factors)
        The rotated factors come in descending order of variance, largest loading positive.
    """
    lengths = np.linalg.norm(loadings, axis=1)
    largest = lengths.max()
    # A variable with no loading has no direction; normalising would only blow up rounding error.
    kept = lengths > 1e-10 * largest
    scaled = loadings[kept] / (lengths[kept, None] if normalize else largest)
    rotation = _best_rotation(scaled.T.copy()) if kept.any() else np.eye(loadings.shape[1])
    rotation = rotation[:, np.argsort(-np.square(loadings @ rotation).sum(axis=0), kind="stable")]
    return rotation * signs((loadings @ rotation).T)


def _best_rotation(factors: Floats) -> Floats:
    """Kaiser's method: turn pairs of rows by their best angle, many disjoint pairs at once.

    Unlike the usual iteration of SVDs, this leaves a symmetric start, where the gradient is 0.
    """
    q, d = factors.shape
    both = np.c_[factors, np.eye(q)]
    rounds = _round_robin(q)
    for _ in range(MAX_SWEEPS):
        largest = 0.0
        for first, second in rounds:
            plane = both[first] + 1j * both[second]
            squares = np.square(plane[:, :d])
            moment = np.einsum("pd,pd->p", squares, squares) - squares.sum(axis=1) ** 2 / d
            # Where every angle is as good as any other, stay.
            angle = np.where(np.abs(moment) > 1e-12, np.angle(moment) / 4, 0.0)
            plane *= np.exp(-1j * angle)[:, None]
            both[first], both[second] = plane.real, plane.imag
            largest = max(largest, np.abs(angle).max(initial=0.0))
        if largest < ANGLE_TOL:
            break
    return both[:, d:].T


def _round_robin(q: int) -> list[Ints]:
    """Split all pairs of q items into rounds in which no item occurs twice."""
    pairs = np.array(np.triu_indices(q, 1))
    return [pairs[:, pairs.sum(axis=0) % q == k] for k in range(q)]
