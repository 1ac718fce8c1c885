"""Series that repeat one experiment, and so are replicates whatever their labels."""

import numpy as np
from scipy import stats
from scipy.sparse.csgraph import connected_components

from skgenenet.arrays import Floats, Ints
from skgenenet.study.courses import TimeCourses

MIN_COMMON_TIMES = 5
# Repeats share a time course: their correlation is so many standard errors above 0.
MIN_RESEMBLANCE = 5.0
# Their differences are mostly white noise: over all genes, sums of neighbouring differences vary at
# most this many times more than their changes. What persists is a small share of what is common.
MAX_POOLED_PERSISTENCE, MAX_PERSISTENT_SHARE = 2.5, 0.1
# And no single gene tells them apart, as it would a mutant: by this ratio, or an improbable one.
MAX_PERSISTENCE, LEVEL = 10.0, 0.001


def find_repeats(courses: TimeCourses) -> Ints:
    """Return, for each series of standardised courses, the first series that it repeats."""
    if courses.n_steady:
        steady = courses.series[courses.steady]
        return steady if courses.steady.all() else np.r_[find_repeats(courses.in_time), steady]
    times, column = np.unique(courses.elapsed.round(6), return_inverse=True)
    n_series, longest = len(courses.slices), np.bincount(courses.series).max()
    if n_series == 1 or longest < MIN_COMMON_TIMES or len(times) > 2 * longest:
        return np.arange(n_series)
    levels = np.full((n_series, len(times), len(courses.genes)), np.nan)
    conditions = np.c_[courses.inputs, courses.perturbations.strains]
    inputs = np.full((n_series, len(times), conditions.shape[1]), np.nan)
    levels[courses.series, column], inputs[courses.series, column] = courses.filled, conditions
    profiles = np.nan_to_num(levels - np.nanmean(levels, axis=1, keepdims=True)).reshape(
        n_series, -1
    )
    profiles /= np.linalg.norm(profiles, axis=1, keepdims=True) + 1e-12
    alike = np.triu(
        profiles @ profiles.T > min(MIN_RESEMBLANCE / np.sqrt(profiles.shape[1]), 0.8), 1
    )
    for a, b in np.argwhere(alike):
        alike[a, b] = not (np.abs(inputs[a] - inputs[b]) > 0).any() and _differ_by_noise(
            levels[a], levels[b]
        )
    labels = connected_components(alike, directed=False)[1]
    return np.unique(labels, return_index=True)[1][labels]


def _differ_by_noise(one: Floats, other: Floats) -> bool:
    common = ~np.isnan(one + other)[:, 0]
    if common.sum() < MIN_COMMON_TIMES:
        return False
    one, other = one[common], other[common]
    shared = ((one - one.mean(axis=0)) * (other - other.mean(axis=0))).mean()
    difference = one - other
    sums, changes = (
        ((difference[1:] + sign * difference[:-1]) ** 2).mean(axis=0) for sign in (1, -1)
    )
    freedom = 2 * len(one) / 3
    limit = min(stats.f.isf(LEVEL / len(sums), freedom, freedom), MAX_PERSISTENCE)
    stands_out = (sums > limit * changes) & (sums - changes > 1)
    is_white = sums.mean() <= MAX_POOLED_PERSISTENCE * changes.mean()
    is_small = (sums - changes).mean() / 8 < MAX_PERSISTENT_SHARE * shared
    return bool(is_white and is_small and not stands_out.any())
