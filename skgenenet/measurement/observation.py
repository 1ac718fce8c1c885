"""How much each measurement weighs, judged against its replicates and its neighbours in time.

A value's error is its distance from the line between its neighbours. The error's variance is the
gene's usual one, plus what the gene's nearby steps and its other series suggest, since expression
can change fast. Beyond that, a whole sample may be noisier by a factor, and single values may be
wild. A count's precision follows from its size and its library.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.base.standardisation import nan_quantile, robust_std
from skgenenet.base.timeline import positions
from skgenenet.measurement.scale import Scale
from skgenenet.study.courses import TimeCourses

MIN_POINTS, MIN_GENES_FOR_SAMPLES = 8, 5
# The standardised errors of sound values have at most the tails of this distribution. Wild ones are
# told from them at this false discovery rate, and are never smaller than this.
SOUND_ERRORS, WILD_FDR, MIN_WILD_ERROR = stats.t(10, scale=0.7), 0.02, 4.0
# Once so many values, and such a share, are plainly wild, milder ones are likely to be so too.
MANY_WILD, MANY_WILD_SHARE, MILD_ERROR = 3, 0.001, 2.5
# Sound samples have errors of about 0.55, since the errors' variance is generous. A sample loses
# weight beyond this size, or what chance allows among few genes, and is soon set aside.
USUAL_ERROR, MAX_NOISE_FACTOR = 1.5, 1.3
# A library with less than this weight is set aside.
MIN_SAMPLE_WEIGHT = 0.15
MAX_COUNT_WEIGHT = 3.0


class Weights(NamedTuple):
    """The verdict on each measurement.

    Attributes
    ----------
    precision : ndarray of shape (n_rows, n_genes)
        Relative to the gene's typical measurement.
    shallow, noisy : ndarray of shape (n_rows,)
        The samples that are set aside for too few reads, and for disagreeing with their neighbours.
    wild : ndarray of shape (n_rows, n_genes)
        The single values that are set aside.
    """

    precision: Floats
    shallow: Bools
    noisy: Bools
    wild: Bools

    @classmethod
    def of_pools(cls, n_cells: Ints, n_genes: int) -> Weights:
        """Weigh pools by their numbers of cells."""
        precision = np.minimum(n_cells / np.median(n_cells), MAX_COUNT_WEIGHT)
        nothing = np.zeros((len(n_cells), n_genes), bool)
        return cls(precision[:, None] + nothing, nothing[:, 0], nothing[:, 0], nothing)

    @property
    def set_aside(self) -> Bools:
        """Whether each value is treated as missing."""
        return self.wild | (self.shallow | self.noisy)[:, None]


def weigh(courses: TimeCourses, scale: Scale, depth: Floats | None) -> Weights:
    """Weigh normalised measurements; `depth` holds the relative library sizes of counts."""
    values, n_rows = scale.forward(courses.rows), len(courses.rows)
    precision = np.ones(values.shape) if depth is None else count_precision(courses, depth)
    shallow = nan_quantile(precision, 0.5, axis=1) < MIN_SAMPLE_WEIGHT
    weights = Weights(precision, shallow, np.zeros(n_rows, bool), np.zeros(values.shape, bool))
    if len(courses.time) < MIN_POINTS:
        return weights
    # A mutant's steady state has nothing to be compared with, and is meant to stand out.
    alone = courses.steady & (courses.perturbations.strains > 0)
    exempt = (alone[:, None] | courses.held)[courses.point]
    # Spikes near each other would pass for a gene that moves fast, so at first none is a neighbour.
    ignored = weights.set_aside | _spikes(courses, values)
    # Each pass judges the values against neighbours from which the last pass took the wild ones.
    for _ in range(3):
        errors = standardised_errors(courses, values, ignored) * np.sqrt(precision.clip(0, 1))
        errors[exempt] = np.nan
        factor = np.ones(n_rows)
        if values.shape[1] >= MIN_GENES_FOR_SAMPLES:
            usual = max(USUAL_ERROR, 1 + 3 / np.sqrt(values.shape[1]))
            factor = np.fmax(robust_std(errors, axis=1) / usual, 1)
        noisy = (factor > MAX_NOISE_FACTOR) & ~shallow
        wild = _wild(errors / factor[:, None]) & ~(noisy | shallow)[:, None]
        weights = Weights(precision / factor[:, None] ** 2, shallow, noisy, wild)
        if (weights.set_aside == ignored).all():
            break
        ignored = weights.set_aside
    return weights


def count_precision(courses: TimeCourses, depth: Floats) -> Floats:
    """Return the relative precision of normalised counts, which are negative binomial.

    Their relative variance is 1 / (mean x depth) + dispersion, and all genes share the dispersion.
    """
    mean = np.nanmean(courses.rows, axis=0)
    expected = courses.neighbours().expected[courses.point]
    # An error from the line between two neighbours has 1.5 times a measurement's variance.
    spread = robust_std((courses.rows - expected) / ((courses.rows + expected) / 2 + 1)) ** 2 / 1.5
    dispersion = np.fmax(nan_quantile((spread - 1 / mean)[mean >= np.median(mean)], 0.5), 1e-3)
    variance = 1 / (mean * depth[:, None]) + dispersion
    return np.minimum(np.median(variance, axis=0) / variance, MAX_COUNT_WEIGHT)


def standardised_errors(courses: TimeCourses, values: Floats, ignored: Bools) -> Floats:
    """Return how far each value lies from what the others, but for the `ignored`, suggest."""
    others = courses.with_rows(np.where(ignored, np.nan, values))
    neighbours, point = others.neighbours(), courses.point
    errors = values - neighbours.expected[point]
    usual = np.fmax(robust_std(errors), nan_quantile(np.abs(errors), 0.9) / 1.645)
    variance = (
        usual**2
        + np.fmax(neighbours.step, _in_other_series(others, neighbours.expected))[point] ** 2
    )
    # A stimulus can move a gene through its whole range in the first step, and the last step is
    # often long. So the ends of a series are judged by the range of the gene's other values.
    ends = (courses.first | np.roll(courses.first, -1))[point]
    extremes, is_used = np.sort(others.rows, axis=0), ~np.isnan(others.rows)
    n_used, genes = is_used.sum(axis=0), np.arange(values.shape[1])
    low, high = extremes[1], extremes[n_used - 2, genes]
    errors[ends] = (values - values.clip(low, high))[ends]
    variance[ends] += ((high - low) / 8) ** 2
    with np.errstate(invalid="ignore", divide="ignore"):
        total = (others.values * others.counts)[point] - np.nan_to_num(others.rows)
        n_replicates = others.counts[point] - is_used
        from_replicates = np.where(n_replicates > 0, values - total / n_replicates, np.nan)
    errors = np.where(np.abs(from_replicates) < np.abs(errors), from_replicates, errors)
    return errors / np.sqrt(variance + 1e-4)


def _spikes(courses: TimeCourses, values: Floats) -> Bools:
    """Return the values that lie far outside their gene's range, unlike their neighbours."""
    low, high = (nan_quantile(values, level) for level in (0.1, 0.9))
    errors = values - courses.with_rows(values).neighbours().expected[courses.point]
    outside = values - values.clip(low, high)
    return (np.abs(outside) > high - low) & (errors * outside > 0.8 * outside**2)


def _in_other_series(courses: TimeCourses, expected: Floats) -> Floats:
    """Return the size of error that each gene shows at this stage of several series."""
    sizes, stage = np.nan_to_num(np.abs(courses.values - expected)), positions(courses.first)
    repeated = np.zeros_like(sizes)
    for k in np.flatnonzero(np.bincount(stage) > 1):
        at = stage == k
        repeated[at] = np.sort(sizes[at], axis=0)[-max(2 + (at.sum() > 5), at.sum() // 6)]
    return repeated


def _wild(errors: Floats) -> Bools:
    """Flag the errors that are too large to be sound."""
    n_values = (~np.isnan(errors)).sum()
    sizes = -np.sort(-np.abs(errors[np.abs(errors) > MIN_WILD_ERROR]))
    expected_false = 2 * SOUND_ERRORS.sf(sizes) * n_values
    limit = sizes[expected_false <= WILD_FDR * np.arange(1, len(sizes) + 1)].min(initial=np.inf)
    if _beyond(errors, MIN_WILD_ERROR).sum() >= max(MANY_WILD, MANY_WILD_SHARE * n_values):
        limit = MILD_ERROR
    return _beyond(errors, limit)


def _beyond(errors: Floats, limit: float) -> Bools:
    """Flag errors of this size. Many genes that rise in one sample are a pulse, and are spared."""
    rises = errors >= limit
    n_rises = rises.sum(axis=1)
    elsewhere = (np.minimum(n_rises, 2 * np.median(n_rises) + 2).sum() + 1) / len(errors)
    is_pulse = stats.poisson.sf(n_rises - 1, elsewhere) < 0.05 / len(errors)
    return (rises & ~is_pulse[:, None]) | (errors <= -limit)
