"""Shared factors: time courses that many genes follow, and that say nothing of who drives them.

When hundreds of genes share a rhythm or a response, each finds some other gene that leads it. So
every gene's drive includes the principal components of the mean time course over all series. A
regulator then earns its edge by what these cannot explain: how series differ, and its own
departures. A pattern that sets whole series apart in most genes, as a batch does, is one more
factor. As in probabilistic PCA, a gene's loading on a factor has a variance in proportion
to what the factor explains, so factors fade where series have little in common.

Where the time courses are given no weight for the edges, the factors are simply the principal
components of all samples, which predict best, and those of the regulators' activities beyond them.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.base.standardisation import principal_components
from skgenenet.dynamics.model.settings import Settings
from skgenenet.study.courses import TimeCourses
from skgenenet.study.perturbations import FREE

MAX_TIMES = 200
MIN_SERIES_FOR_BATCH, MAX_PANEL = 4, 10
# A factor that explains less of a gene's variance than this is not worth its time.
MIN_VARIANCE = 0.01
# A pattern over series must stand out so far from noise, and change so little within them.
MIN_PROMINENCE, MAX_DRIFT = 1.35, 0.4
RIDGE = 0.01


@dataclass(frozen=True)
class SharedFactors:
    """How to follow the factors in new data. Their loadings have a standard normal prior.

    Attributes
    ----------
    readout : ndarray of shape (n_genes, n_factors)
        Estimates the factors from the levels at one point.
    transition : ndarray of shape (n_factors, n_factors)
        Predicts them from that estimate at the point before.
    std : ndarray of shape (n_factors,)
        The error of this prediction.
    variance : ndarray of shape (n_factors,)
        In the training data.
    """

    readout: Floats
    transition: Floats
    std: Floats
    variance: Floats

    @classmethod
    def learn(
        cls, courses: TimeCourses, settings: Settings, activities: Floats | None = None
    ) -> tuple[SharedFactors, Floats]:
        """Return the factors of standardised courses, and their (point, factor) values.

        Any (point, regulator) `activities` count where the factors are those of all samples.
        """
        levels, later = courses.filled, np.flatnonzero(~courses.first)
        if settings.all_factors:
            scores = _sample_factors(levels, settings, activities)
        elif not len(later):
            scores = np.zeros((len(levels), 0))
        else:
            batch = _series_factor(courses.in_time)[:, : int(settings.series_offsets)]
            scores = np.hstack([_time_factors(courses.in_time, settings), batch])
            scores = np.pad(scores, ((0, courses.n_steady), (0, 0)))
        loadings = levels.T @ scores
        readout = loadings @ _ridge(levels @ loadings, scores)
        before = levels[later - 1] @ readout
        transition = _ridge(before, scores[later])
        if transition.size:  # Forecasts must not blow up.
            transition /= max(np.abs(np.linalg.eigvals(transition)).max(), 1)
        std = np.sqrt(((scores[later] - before @ transition) ** 2).sum(axis=0) / max(len(later), 1))
        return cls(readout, transition, std, scores.var(axis=0)), scores

    def paths(self, levels: Floats, normals: Iterator[Floats]) -> Iterator[Floats]:
        """Simulate (copy, factor) values on from the genes' last levels, given standard normals."""
        scores = levels @ self.readout
        for normal in normals:
            scores = scores @ self.transition + self.std * normal
            yield scores


def _sample_factors(levels: Floats, settings: Settings, activities: Floats | None) -> Floats:
    """Return the principal components that stand out from noise."""
    patterns, prominence = principal_components(levels)
    most = min(settings.max_factors, levels.shape[1] // settings.genes_per_factor)
    scores = _scaled(patterns[:, : min((prominence > 1).sum(), most)], levels, 1.0)
    if activities is None:
        return scores
    rest = activities - activities.mean(axis=0)
    rest = rest - scores @ np.linalg.lstsq(scores, rest)[0]
    n = min(settings.activity_factors, np.linalg.matrix_rank(rest, tol=1e-3))
    return np.hstack([scores, _scaled(principal_components(rest)[0][:, :n], levels, 1.0)])


def _time_factors(courses: TimeCourses, settings: Settings) -> Floats:
    """Return the leading components of the mean over series, by time since their starts."""
    n_genes, times = len(courses.genes), np.unique(courses.elapsed)
    most = min(settings.max_factors, n_genes // settings.genes_per_factor, len(times) // 2)
    if not most:
        return np.zeros((len(courses.time), 0))
    times = np.unique(
        np.quantile(times, np.linspace(0, 1, min(len(times), MAX_TIMES)), method="nearest")
    )
    mean = np.zeros((len(times), n_genes))
    for points in courses.slices:
        mean += _interpolate(times, courses.elapsed[points], courses.filled[points])
    mean -= mean.mean(axis=0)
    patterns = _interpolate(courses.elapsed, times, principal_components(mean)[0][:, :most])
    patterns -= patterns.mean(axis=0)
    # Series that have nothing in common still have a mean, so each pattern is weighted by the
    # squared intraclass correlation of the genes' loadings in the several series.
    loadings = np.array([patterns[points].T @ courses.filled[points] for points in courses.slices])
    ratio = (loadings.sum(axis=0) ** 2).sum(axis=1) / ((loadings**2).sum(axis=(0, 2)) + 1e-12)
    agreement = (ratio - 1).clip(0) / (len(loadings) - 1) if len(loadings) > 1 else 1.0
    return _scaled(patterns, courses.filled, settings.factor_scale * agreement**2)


def _series_factor(courses: TimeCourses) -> Floats:
    """Return the leading pattern of the series' means, if the series differ so throughout."""
    if len(courses.slices) < MIN_SERIES_FOR_BATCH or len(courses.genes) <= MAX_PANEL:
        return np.zeros((len(courses.time), 0))
    means = np.array([courses.filled[points].mean(axis=0) for points in courses.slices])
    # What an input or a mutation can explain is left to it.
    known = np.c_[courses.inputs, courses.perturbations.state != FREE]
    inputs = np.array([np.r_[1, known[points].mean(axis=0)] for points in courses.slices])
    means -= inputs @ np.linalg.lstsq(inputs, means, rcond=1e-6)[0]
    # Every gene counts alike, so that a few that differ greatly are left to their regulators.
    patterns, prominence = principal_components(means / (means.std(axis=0) + 1e-9))
    # A treatment or a random start sets series apart too, but not from first to last.
    overall = patterns[:, 0] @ means
    ends = (patterns[:, 0] @ courses.filled[x] for x in (courses.first, np.roll(courses.first, -1)))
    found = all(abs(end @ overall / (overall @ overall + 1e-12) - 1) < MAX_DRIFT for end in ends)
    return _scaled(
        patterns[courses.series, : int(found and prominence[0] > MIN_PROMINENCE)],
        courses.filled,
        1.0,
    )


def _scaled(patterns: Floats, levels: Floats, scale: Floats | float) -> Floats:
    """Give each pattern the variance that it explains in a typical gene; drop the faint ones."""
    patterns = patterns - patterns.mean(axis=0)
    patterns /= patterns.std(axis=0) + 1e-12
    variances = scale * ((levels.T @ patterns / len(levels)) ** 2).mean(axis=0)
    return (patterns * np.sqrt(variances))[:, variances > MIN_VARIANCE]


def _interpolate(at: Floats, times: Floats, rows: Floats) -> Floats:
    place = np.interp(at, times, np.arange(len(times)))
    low, share = place.astype(int), place[:, None] % 1
    return (1 - share) * rows[low] + share * rows[np.ceil(place).astype(int)]


def _ridge(X: Floats, Y: Floats) -> Floats:
    gram = X.T @ X
    return np.linalg.solve(gram + np.diag(RIDGE * gram.diagonal() + 1e-12), X.T @ Y)
