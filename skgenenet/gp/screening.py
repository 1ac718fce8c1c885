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
    # Ties must not be ranked in the order of the rows, which may have structure of its own.
    shuffled = np.argsort(np.arange(n) * _GOLDEN_RATIO % 1)
    order = shuffled[X[shuffled].argsort(axis=0, kind="stable")]
    counts = np.arange(1, min(n // 3, _MOST_WAVES) + 1)
    waves = np.sqrt(2) * np.cos(np.pi / n * np.outer(np.arange(n) + 0.5, counts))
    by_band = _log_ratio(((r[order].T @ waves) ** 2).cumsum(axis=1), counts)
    evidence = by_band.max(axis=1)
    found = evidence > np.log(d) + 5
    relevances[found] = _relevance(counts[by_band.argmax(axis=1)[found]])

    paired = np.argsort(-evidence, kind="stable")[:_MOST_PAIRED]
    by_band = _pair_evidence(waves[:, :_PAIR_WAVES], order[:, paired].argsort(axis=0), r)
    if by_band.max() > 2 * np.log(len(paired)) + 2.5:
        band, first, second = np.unravel_index(by_band.argmax(), by_band.shape)
        pair = paired[[first, second]]
        relevances[pair] = np.maximum(relevances[pair], _relevance(counts[band]))
    return relevances, evidence


def _pair_evidence(waves: Floats, ranks: Ints, r: Floats) -> Floats:
    """Return the (band, input, input) log likelihood ratios for the interactions of two inputs."""
    features = waves.T.astype(np.float32)[:, ranks]
    weighted = (features * r[:, None].astype(np.float32)).mT[:, None]
    power = np.square(weighted @ features)
    power /= np.square(weighted) @ np.square(features) + np.float32(1e-12)
    bands = np.arange(1, waves.shape[1] + 1)
    totals = np.stack([power[:band, :band].sum(axis=(0, 1)) for band in bands])
    return _log_ratio(np.triu(totals, 1), bands[:, None, None] ** 2)


def _log_ratio(total: Floats, count: Ints) -> Floats:
    """Return the log likelihood ratio for a variance above 1, from sums of squares."""
    ratio = np.maximum(total / count, 1.0)
    return 0.5 * count * (ratio - 1 - np.log(ratio))


def _relevance(half_waves: Ints) -> Floats:
    """Return the relevance that suits this many half waves across a standardised input."""
    return (half_waves / 2.5) ** 2
