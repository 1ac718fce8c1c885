"""What the values of a table are, when the user does not say."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.base.standardisation import nan_quantile, robust_std
from skgenenet.study.courses import TimeCourses

# No instrument reports logarithms above this; qPCR stops at 40 or 45 cycles.
MAX_LOGARITHM, MAX_LOG_INTENSITY = 45.0, 25.0
# Logarithms of intensities stay above this, and tables that stay below it are relative amounts.
MIN_LOG_INTENSITY = 2.0
# A table of log(x + 1) reaches at least this.
MIN_HIGHEST_LOG = 4.0
MIN_CT = 8.0
# A background that was subtracted leaves negative amounts of at most this relative size.
MAX_BACKGROUND = 0.1
MIN_COUNTED_GENES, MIN_ESTIMATED_GENES = 5, 16
# The power of the level by which noise grows is 0.5 to 1 for amounts, and at most 0 for logarithms.
MIN_NOISE_GROWTH = 0.3


class ScaleGuess(NamedTuple):
    """The scale, the reason for it in words, and whether logarithms could be Ct values instead."""

    kind: str
    reason: str
    could_be_ct: bool = False


def guess_scale(courses: TimeCourses) -> ScaleGuess:
    """Recognise the scale. In doubt it says "log": the values then stay as they are."""
    rows = courses.rows[:, np.fmax.reduce(courses.rows) > np.fmin.reduce(courses.rows)]
    # A failed sample of zeros says nothing of the scale.
    rows = rows[(np.nan_to_num(rows) != 0).any(axis=1)]
    values = rows[~np.isnan(rows)]
    if not values.size:
        return ScaleGuess("linear", "no gene varies")
    low, high = values.min(), values.max()
    if low < 0:
        lows, highs = np.fmin.reduce(rows), np.fmax.reduce(rows)
        if high > MAX_LOGARITHM and lows.clip(None, 0).sum() > -MAX_BACKGROUND * highs.sum():
            return ScaleGuess("linear", "they are too large for logarithms, and barely go below 0")
        return ScaleGuess("log", "some are negative")
    level, noise = _levels_and_noise(courses)
    if rows.shape[1] >= MIN_COUNTED_GENES and _has_poisson_noise(level, noise):
        if (values == np.rint(values)).all():
            return ScaleGuess("counts", "they are whole numbers, as noisy as counts are")
        totals = np.nansum(rows, axis=1)
        is_wide = rows.shape[1] >= MIN_ESTIMATED_GENES
        if is_wide and high > MAX_LOGARITHM and low < 1 and totals.std() > 0.05 * totals.mean():
            return ScaleGuess("counts", "they are as noisy as counts, and their totals vary")
    if low > MIN_CT and high <= MAX_LOGARITHM:
        reason = f"they lie between {low:.3g} and {high:.3g}, as Ct values do too"
        return ScaleGuess("log", reason, could_be_ct=True)
    if MIN_LOG_INTENSITY < high < MAX_LOG_INTENSITY:
        if low > MIN_LOG_INTENSITY:
            return ScaleGuess("log", f"they lie between {low:.3g} and {high:.3g}")
        if high > MIN_HIGHEST_LOG and _noise_growth(level, noise, high) < MIN_NOISE_GROWTH:
            return ScaleGuess("log", "they are small, and their noise does not grow with the level")
    return ScaleGuess("linear", "none is negative, and they do not look like logarithms or counts")


def _levels_and_noise(courses: TimeCourses) -> tuple[Floats, Floats]:
    """Return the mean of each two neighbouring points, and their difference over root 2."""
    later = (
        np.flatnonzero(~courses.first) if not courses.first.all() else np.arange(len(courses.first))
    )
    before, after = courses.values[later - 1], courses.values[later]
    return (before + after) / 2, (after - before) / np.sqrt(2)


def _has_poisson_noise(level: Floats, noise: Floats) -> bool:
    """Say whether nearly all genes vary at least as much as a Poisson count of their size."""
    with np.errstate(invalid="ignore"):
        spread = robust_std(np.where(level >= 2, noise / np.sqrt(level), np.nan))
    return bool(nan_quantile(spread, 0.2) > 0.5)


def _noise_growth(level: Floats, noise: Floats, high: float) -> float:
    """Return the power of the level by which noise grows, above the floor of log(x + 1)."""
    usable = (level > max(high / 6, 1)) & (np.abs(noise) > 0)
    if usable.sum() < 10:
        return np.inf
    x, y = np.log(level[usable]), np.log(np.abs(noise[usable]))
    return float(np.mean((x - x.mean()) * y) / (x.var() + 1e-12))
