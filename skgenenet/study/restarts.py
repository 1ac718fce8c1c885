"""Where series start afresh, in rows that carry no times.

Each column is taken to be autoregressive, with heavy-tailed steps. A row starts a new series if it
is likelier as a fresh draw from the columns' distributions than as a step from the row before.
"""

from itertools import pairwise

import numpy as np
from scipy import stats

from skgenenet.arrays import Bools, Floats
from skgenenet.base.standardisation import Standardisation, robust_std

MIN_ROWS, MIN_LENGTH = 8, 3
STEP_DEGREES_OF_FREEDOM = 5
# A series starts within its usual spread, or further out.
START_SPREADS = np.array([0.9, 2.0])
# The log odds against any one common length of the series.
REGULAR_COST = 4.0
# Columns are not independent, so at most this many count as separate evidence.
MAX_INDEPENDENT = 15
MIN_COLUMNS_FOR_OFFSETS = 10
MIN_CYCLES, MIN_CYCLE_LENGTH, MIN_CYCLE_COLUMNS, CYCLE_LEVEL = 3, 5, 5, 1e-3


def find_restarts(rows: Floats) -> Bools:
    """Return whether each row starts a series. Series of equal length are favoured."""
    first, values = np.arange(len(rows)) == 0, _standardised(rows)
    if len(rows) < MIN_ROWS or not values.size:
        return first
    for _ in range(2):  # The second pass learns the steps without the jumps.
        # Each restart pays for the choice of its place; a common length is one choice for all.
        cost = 2 * np.log(len(rows) / max(first.sum() - 1, 1))
        evidence = np.r_[0, _log_bayes_factors(values, ~first[1:])]
        options = [(np.maximum(evidence - cost, 0).sum(), evidence > cost)]
        for length in range(MIN_LENGTH, len(rows) // 2 + 1):
            if len(rows) % length == 0:
                phase = np.arange(len(rows)) % length
                regular = phase == 0
                further = (evidence > cost) & (np.minimum(phase, length - phase) >= MIN_LENGTH)
                score = (
                    evidence[regular].clip(-cost).sum()
                    - REGULAR_COST
                    + (evidence - cost)[further].sum()
                )
                options.append((score, regular | further))
        first = max(options, key=lambda option: option[0])[1] | (np.arange(len(rows)) == 0)
        first = _without_short_series(first, values)
    return first if is_ordered(rows, first) else np.arange(len(rows)) == 0


def find_cycles(rows: Floats) -> Bools:
    """Return whether each row starts a series, for series that all start and end at rest.

    They show no jumps, but at regular intervals all genes are back at their typical levels.
    """
    n, values = len(rows), _standardised(rows)
    if not values.size:
        return np.arange(n) == 0
    distance = np.log(((values - np.median(values, axis=0)) ** 2).mean(axis=1) + 1e-9)
    options = [(CYCLE_LEVEL, n)]
    for length in range(MIN_CYCLE_LENGTH, n // MIN_CYCLES + 1):
        if n % length == 0 and values.shape[1] >= MIN_CYCLE_COLUMNS:
            by_phase = distance.reshape(-1, length).T
            if by_phase[0].mean() < distance.mean() - np.log(1.5):
                options.append((stats.f_oneway(*by_phase).pvalue, length))
    return np.arange(n) % min(options)[1] == 0


def is_ordered(rows: Floats, first: Bools) -> bool:
    """Say whether neighbouring rows of a series are clearly more alike than rows two apart."""
    values, usable = _standardised(rows), ~first[1:-1] & ~first[2:]
    if usable.sum() < 3 or not values.size:
        return False
    near = (np.abs(values[1:-1] - values[:-2]) + np.abs(values[2:] - values[1:-1])) / 2
    excess = (np.abs(values[2:] - values[:-2]) - near).mean(axis=1)[usable]
    return bool(excess.mean() > 2.5 * excess.std() / np.sqrt(len(excess)))


def _without_short_series(first: Bools, values: Floats) -> Bools:
    """A jump right after another is a fast first step or, if it goes back, ends a wild sample."""
    first, starts = first.copy(), np.flatnonzero(first)
    for start, following in pairwise([*starts, len(first)]):
        if following - start >= MIN_LENGTH:
            continue
        if following == len(first):
            first[start] = start == 0
            break
        first[following] = False
        back, onward = (np.abs(values[following] - values[row]).sum() for row in (start - 1, start))
        first[start] &= start == 0 or onward < back
    return first


def _standardised(rows: Floats) -> Floats:
    """Standardise the columns that vary, with gaps at 0, and take out what all share in a row."""
    rows = rows[:, ~np.isnan(rows).all(axis=0)]
    scales = Standardisation.of(rows)
    values = np.nan_to_num(scales.apply(rows)[:, scales.varies])
    if values.shape[1] >= MIN_COLUMNS_FOR_OFFSETS:
        common = np.median(values, axis=1) - np.median(values, axis=1).mean()
        values -= np.outer(common, common @ values / (common @ common + 1e-12))
        values /= values.std(axis=0) + 1e-9
    return values


def _log_bayes_factors(values: Floats, continues: Bools) -> Floats:
    """Weigh a fresh start against a step, for each row after the first."""
    before, after = values[:-1], values[1:]
    slope = (before * after)[continues].sum(axis=0) / ((before**2)[continues].sum(axis=0) + 1e-9)
    errors = after - slope.clip(-1, 1) * before
    spread = np.maximum(robust_std(errors[continues]), errors[continues].std(axis=0) / 2) + 1e-3
    step = stats.t.logpdf(errors, STEP_DEGREES_OF_FREEDOM, scale=spread)
    fresh = stats.t.logpdf(after, STEP_DEGREES_OF_FREEDOM, scale=START_SPREADS[:, None, None])
    return (fresh - step).mean(axis=2).max(axis=0) * min(values.shape[1], MAX_INDEPENDENT)
