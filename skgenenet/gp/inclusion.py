"""The probability that each input is used, from the evidence with it and without it.

That comparison depends on which other inputs are used, so it is averaged over the likeliest sets
of inputs. A best-first search finds them, with no random numbers.
"""

import heapq
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit, logit

from skgenenet.arrays import Bools, Floats

# Measurement noise makes successive errors dependent, so a row counts as half an observation.
_TEMPERATURE = 2.0
_MOST_SETS = 25
# Sets are left out that lie this far below the best in log probability, with one input's prior on
# top: the way from an input to its rival leads through the set that has both.
_WINDOW = 3.0
# Only this many inputs are tried against any set but the best so far.
_SHORTLIST = 16
_NOISE_STEP = 2.0
_NOISE_RANGE = (1e-9, 1e4)
# The weight, in rows, of the prior belief that the covariance has the right overall scale.
_SCALE_WEIGHT = 2.0


class Hypothesis(NamedTuple):
    """A covariance function of a standardised target that can do without any of its inputs.

    Attributes
    ----------
    covariance : callable
        Takes the mask of the inputs in use, and returns the (n, n) covariance without noise.
    noise : float
        A guess at the noise variance.
    start : ndarray of shape (n_inputs,)
        A likely mask.
    charge : float
        Is taken from the log evidence.
    """

    covariance: Callable[[Bools], Floats]
    noise: float
    start: Bools
    charge: float


def inclusion_probabilities(hypotheses: Sequence[Hypothesis], y: Floats, prior: Floats) -> Floats:
    """Return each input's posterior probability of being used.

    Parameters
    ----------
    hypotheses : sequence of Hypothesis
        Averaged over, as the sets of inputs are.
    y : ndarray of shape (n,)
        The standardised target.
    prior : ndarray of shape (n_inputs,)
        Each input's prior probability, below 1.
    """
    odds, candidates = logit(prior), np.flatnonzero(prior)
    known: dict[tuple[int, bytes], float] = {}
    queue: list[tuple[float, int, bytes, float]] = []

    def score(kind: int, used: Bools, noise: float) -> float:
        if (key := (kind, used.tobytes())) not in known:
            evidence, noise = _evidence(hypotheses[kind].covariance(used), y, noise)
            known[key] = (evidence - hypotheses[kind].charge) / _TEMPERATURE + odds[used].sum()
            heapq.heappush(queue, (-known[key], *key, noise))
        return known[key]

    for kind, hypothesis in enumerate(hypotheses):
        score(kind, hypothesis.start & (prior > 0), hypothesis.noise)
    score(0, np.zeros(len(prior), dtype=bool), hypotheses[0].noise)

    window = _WINDOW - odds[candidates].min()
    best, shortlist, n_sets = -np.inf, candidates, 0
    total, weight = np.zeros((2, len(prior)))
    while queue and n_sets < _MOST_SETS and -queue[0][0] > best - window:
        depth, kind, mask, noise = heapq.heappop(queue)
        height, used = -depth, np.frombuffer(mask, dtype=bool)
        tried = candidates if height > best else shortlist
        log_odds = np.empty(len(tried))
        for i, j in enumerate(tried):
            other = used.copy()
            other[j] = not used[j]
            log_odds[i] = (height - score(kind, other, noise)) * (1 if used[j] else -1)
        if height > best:
            total *= np.exp(best - height)
            weight *= np.exp(best - height)
            best, shortlist = height, tried[np.argsort(-log_odds)[:_SHORTLIST]]
        else:
            n_sets += 1
        total[tried] += np.exp(height - best) * expit(log_odds)
        weight[tried] += np.exp(height - best)
    return np.divide(total, weight, out=prior.copy(), where=weight > 0)


def _evidence(K: Floats, y: Floats, noise: float) -> tuple[float, float]:
    """Return the log evidence at the best noise on a ladder through this one, and that noise."""
    height = _log_evidence(K, y, noise)
    for step in (_NOISE_STEP, 1 / _NOISE_STEP):
        start = noise
        while _NOISE_RANGE[0] < noise * step < _NOISE_RANGE[1]:
            other = _log_evidence(K, y, noise * step)
            # An indefinite kernel has no evidence until the noise outweighs that.
            if other <= height and np.isfinite(height):
                break
            height, noise = other, noise * step
        if noise != start:
            break
    return height, noise


def _log_evidence(K: Floats, y: Floats, noise: float) -> float:
    """Return log p(y) up to a constant, with an inverse-gamma overall scale integrated out."""
    noisy = K.copy()
    noisy.flat[:: len(y) + 1] += noise
    factor, failed = lapack.dpotrf(noisy.T, lower=1, clean=0, overwrite_a=1)
    if failed:
        return -np.inf
    z = lapack.dtrtrs(factor, y, lower=1)[0]
    spread = 0.5 * (len(y) + _SCALE_WEIGHT) * np.log(_SCALE_WEIGHT + z @ z)
    return float(-np.log(factor.diagonal()).sum() - spread)
