"""The squared-exponential part of a GP, through its values at a few inducing points.

With E the correlations of some rows with the points, and L L' those among the points, the rows of
E L'^-1 are *features* whose weights are independent and standard normal a priori.
"""

import numpy as np
from scipy.linalg import blas

from skgenenet.arrays import Floats, Ints
from skgenenet.gaussian import inverse_cholesky
from skgenenet.gp.covariance import correlations

# Each round picks at most so many points, from so many candidates.
_N_PICKS, _N_CANDIDATES = 64, 200


def whitener(among_points: Floats, jitter: float) -> Floats:
    """Return the inverse Cholesky factor of the points' correlations."""
    if not len(among_points):
        return among_points
    return inverse_cholesky(among_points + jitter * np.eye(len(among_points)))


def choose_points(
    X: Floats, relevance: Floats, n_points: int, jitter: float, tolerance: float = -np.inf
) -> Ints:
    """Pick, one by one, the rows that best explain the others.

    It stops at `n_points`, or once the mean share of variance left is below the `tolerance`.
    """
    n_points = min(n_points, len(X))
    features, left = np.zeros((len(X), n_points), order="F"), np.ones(len(X))
    chosen: list[int] = []
    while len(chosen) < n_points and left.mean() > tolerance:
        candidates = np.setdiff1d(_draw(left.clip(jitter), _N_CANDIDATES), chosen)
        known = features[:, : len(chosen)]
        residual = correlations(X[candidates], X, relevance).T
        residual = blas.dgemm(-1.0, known, known[candidates], 1.0, residual, 0, 1, overwrite_c=1)
        wanted = min(_N_PICKS, n_points - len(chosen))
        picks = _greedy(residual, candidates, wanted, jitter, left.sum() - tolerance * len(X))
        if not picks:
            break
        new = residual[:, picks] @ whitener(residual[candidates[picks]][:, picks], jitter).T
        features[:, len(chosen) : len(chosen) + len(picks)] = new
        left -= np.vecdot(new, new)
        chosen += candidates[picks].tolist()
    return np.array(chosen, dtype=np.intp)


def _draw(weights: Floats, n: int) -> Ints:
    """Sample rows systematically, in proportion to their weights; or take all of few."""
    if len(weights) <= n:
        return np.arange(len(weights))
    return weights.cumsum().searchsorted((np.arange(n) + 0.5) / n * weights.sum())


def _greedy(residual: Floats, candidates: Ints, n: int, jitter: float, goal: float) -> list[int]:
    """Pick columns of a (row, candidate) covariance, until they explain the `goal` in variance."""
    among, gram = residual[candidates], blas.dgemm(1.0, residual, residual, trans_a=1)
    picks: list[int] = []
    while len(picks) < min(n, len(candidates)) and goal > 0:
        variance = np.abs(among.diagonal()) + jitter
        explained = gram.diagonal() / variance
        explained[picks] = -np.inf
        picks.append(best := int(explained.argmax()))
        goal -= explained[best]
        share = among[best] / variance[best]
        update = np.outer(share, gram[best] - share * gram[best, best] / 2)
        among, gram = among - np.outer(share, among[best]), gram - update - update.T
    return picks
