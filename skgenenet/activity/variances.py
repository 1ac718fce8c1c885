"""Noise variances from few samples, moderated by empirical Bayes (Smyth 2004)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats

from skgenenet.arrays import Floats

N_BINS, MIN_PER_BIN = 20, 50
# The prior's degrees of freedom, where the data cannot show them, and their limit where they can.
DEFAULT_FREEDOM, MAX_FREEDOM = 4.0, 30.0
# Fewer departures from neighbouring points than this could all be part of a response.
MIN_DEPARTURES = 8
# What one departure is worth, since they overlap and only their median is used.
DEPARTURE_FREEDOM = 0.25
# So many columns are noisier than the prior allows, by up to this factor.
EXCEPTIONAL_SHARE, MAX_EXCESS = 0.01, 1e4
_MEDIAN_SQUARE = stats.chi2.median(1)


class Variances(NamedTuple):
    """Each column's noise variance.

    Attributes
    ----------
    variance : ndarray
    freedom : float
        Its degrees of freedom.
    own : ndarray
        From the column's errors alone.
    own_freedom : float
    exceptional : ndarray or float
        The probability that the column is far noisier than the others, which say nothing of it.
    """

    variance: Floats
    freedom: float
    own: Floats
    own_freedom: float
    exceptional: Floats | float

    @classmethod
    def assumed(cls, variance: Floats) -> Variances:
        """Return variances to which the columns' own errors have added nothing."""
        return cls(variance, DEFAULT_FREEDOM, variance, DEFAULT_FREEDOM, 0.0)

    @classmethod
    def of(cls, errors: Floats, are_independent: bool, covariate: Floats) -> Variances:
        """Shrink the variances of (contrast, column) errors towards their trend in a covariate."""
        if not len(errors):  # A single sample shows no noise, and is compared with nothing.
            return cls.assumed(np.ones(len(covariate)))
        squares = errors**2 + 1e-6 * np.mean(errors**2) + 1e-30
        if are_independent:
            own, freedom = squares.mean(axis=0), float(len(errors))
        elif len(errors) >= MIN_DEPARTURES:
            own = np.median(squares, axis=0) / _MEDIAN_SQUARE
            freedom = DEPARTURE_FREEDOM * len(errors)
        else:
            typical = trend(np.log(squares), covariate, np.median)
            return cls.assumed(np.exp(typical) / stats.f.median(1, DEFAULT_FREEDOM))
        logs = np.log(own) - _mean_log(freedom)
        typical = trend(logs, covariate, np.mean)
        prior_freedom = _freedom_of(np.var(logs - typical) - special.polygamma(1, freedom / 2))
        if len(own) < MIN_PER_BIN:
            prior_freedom = min(prior_freedom, DEFAULT_FREEDOM, len(own) - 1 + 1e-3)
        prior = np.exp(typical + _mean_log(prior_freedom))
        total = freedom + prior_freedom
        exceptional = _exceptional(own / prior, freedom, prior_freedom) if are_independent else 0.0
        return cls(
            (freedom * own + prior_freedom * prior) / total, total, own, freedom, exceptional
        )

    def times(self, factor: Floats) -> Variances:
        """Return the variances of columns whose errors are larger by the root of a factor."""
        return self._replace(variance=self.variance * factor, own=self.own * factor)

    def tail(self, values: Floats) -> Floats:
        """Return the probability that a new error in each column is larger than these."""
        moderated = special.stdtr(self.freedom, -values / np.sqrt(self.variance))
        return moderated + self.exceptional * (self.own_tail(values) - moderated)

    def own_tail(self, values: Floats) -> Floats:
        """Return the same by each column's own errors, as the plain t test does."""
        return special.stdtr(self.own_freedom, -values / np.sqrt(self.own))


def _exceptional(ratio: Floats, freedom: float, prior_freedom: float) -> Floats:
    """Return the probability of being exceptional, from own variances over the prior's."""
    # Densities of the ratio's logarithm. An exceptional variance is log-uniform above the prior's.
    usual = ratio * stats.f.pdf(ratio, freedom, prior_freedom)
    other = special.chdtr(freedom, freedom * ratio) / np.log(MAX_EXCESS)
    return EXCEPTIONAL_SHARE * other / (EXCEPTIONAL_SHARE * other + (1 - EXCEPTIONAL_SHARE) * usual)


def trend(values: Floats, covariate: Floats, average: Callable) -> Floats:
    """Join the averages in bins of the covariate, which runs along the last axis."""
    n_bins = np.clip(len(covariate) // MIN_PER_BIN, 1, N_BINS)
    bins = np.array_split(np.argsort(covariate), n_bins)
    centres = [covariate[x].mean() for x in bins]
    return np.interp(covariate, centres, [average(values[..., x]) for x in bins])


def _mean_log(freedom: float) -> float:
    """Return the mean logarithm of a chi-square over its degrees of freedom."""
    return special.digamma(freedom / 2) - np.log(freedom / 2)


def _freedom_of(log_variance: float) -> float:
    """Return the degrees of freedom at which a chi-square's logarithm has this variance."""
    log_variance = max(log_variance, special.polygamma(1, MAX_FREEDOM / 2))
    return optimize.brentq(lambda x: special.polygamma(1, x / 2) - log_variance, 1e-3, 1e3)
