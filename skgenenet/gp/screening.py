"""Quick tests for structure that a smooth fit misses, which suggest where a climb should start.

Gradients are blind to a function far wigglier than the current length scales, and to two inputs
that act only together. So residuals are projected on cosines of each input's ranks, and on
products of two inputs' cosines. Without structure, the projections are close to independent
standard normal numbers.
"""

import numpy as np

from skgenenet.arrays import Floats, Ints

_FEWEST_ROWS = 16
_MOST_WAVES = 64
_PAIR_WAVES = 4
_MOST_PAIRED = 128
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def screen(X: Floats, residuals: Floats) -> tuple[Floats, Floats]:
    """Look for structure in the residuals along each standardised input.

    Returns
    -------
    relevances : ndarray of shape (n_inputs,)
        A nonlinear relevance for each input that shows structure; 0 for the others.
    evidence : ndarray of shape (n_inputs,)
        The log likelihood ratio for structure along each input alone.
    """
    n, d = X.shape
    relevances = np.zeros(d)
    r = residuals - residuals.mean()
    if n < _FEWEST_ROWS or d == 0 or (limit := 2.5 * np.sqrt(r @ r / n)) == 0:
        return relevances, np.zeros(d)
    r = r.clip(-limit, limit)  # A few outliers would pass for structure.
    r /= np.sqrt(r @ r)
    counts = np.arange(1, min(n // 3, _MOST_WAVES) + 1)
    waves = np.sqrt(2) * np.cos(np.pi / n * np.outer(np.arange(n) + 0.5, counts))
    blocks = [X[:, first : first + _MOST_PAIRED] for first in range(0, d, _MOST_PAIRED)]
    projections = np.concatenate([r[_order(block)].T @ waves for block in blocks])
    by_band = _log_ratio((projections**2).cumsum(axis=1), counts)
    evidence = by_band.max(axis=1)
    found = evidence > np.log(d) + 5
    relevances[found] = _relevance(counts[by_band.argmax(axis=1)[found]])

    paired = np.argsort(-evidence, kind="stable")[:_MOST_PAIRED]
    by_band = _pair_evidence(waves[:, :_PAIR_WAVES], _order(X[:, paired]).argsort(axis=0), r)
    if by_band.max() > 2 * np.log(len(paired)) + 2.5:
        band, first, second = np.unravel_index(by_band.argmax(), by_band.shape)
        pair = paired[[first, second]]
        relevances[pair] = np.maximum(relevances[pair], _relevance(counts[band]))
    return relevances, evidence


def _order(X: Floats) -> Ints:
    """Sort each column's rows. Ties are scattered, as the rows' own order may have structure."""
    scattered = np.argsort(np.arange(len(X)) * _GOLDEN_RATIO % 1)
    return scattered[X[scattered].argsort(axis=0, kind="stable")]


def _pair_evidence(waves: Floats, ranks: Ints, r: Floats) -> Floats:
    """Return the (band, input, input) log likelihood ratios for the interactions of two inputs."""
    features = waves.T.astype(np.float32)[:, ranks]
    squares, weights = features**2, r.astype(np.float32)
    totals = np.zeros((len(features), ranks.shape[1], ranks.shape[1]), dtype=np.float32)
    for wave, feature in enumerate(features):
        weighted = feature.T * weights
        power = (weighted @ features) ** 2 / (weighted**2 @ squares + 1e-12)
        totals[wave:] += power.cumsum(axis=0)[wave:]
    bands = np.arange(1, len(features) + 1, dtype=np.float32)
    return _log_ratio(np.triu(totals, 1), bands[:, None, None] ** 2)


def _log_ratio(total: Floats, count: Ints | Floats) -> Floats:
    """Return the log likelihood ratio for a variance above 1, from sums of squares."""
    ratio = np.maximum(total / count, 1.0)
    return 0.5 * count * (ratio - 1 - np.log(ratio))


def _relevance(half_waves: Ints) -> Floats:
    """Return the relevance that suits this many half waves across a standardised input."""
    return (half_waves / 2.5) ** 2
