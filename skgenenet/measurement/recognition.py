"""What the values of a table are, when the user does not say."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Bools, Floats
from skgenenet.base.standardisation import nan_quantile, robust_std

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
# So many genes' amounts never lie in a narrow range; and few genes span so many doublings.
MANY_GENES, MAX_DOUBLINGS = 200, 6.0
# Logarithms to base 10 stay below this; amounts that small reach down to a share of the highest.
MAX_LOG10, MAX_LOWEST_SHARE = 6.0, 0.15


class ScaleGuess(NamedTuple):
    """The scale, the reason for it in words, and whether a fold change must ask for it."""

    kind: str
    reason: str
    in_doubt: bool = False


def guess_scale(table: Floats, points: Floats, first: Bools) -> ScaleGuess:
    """Recognise the scale. In doubt it says "log": the values then stay as they are.

    The noise is judged between neighbouring `points`, of which some are the `first` of a series.
    """
    rows = table[:, np.fmax.reduce(table) > np.fmin.reduce(table)]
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
    level, noise = _levels_and_noise(points, first)
    if rows.shape[1] >= MIN_COUNTED_GENES and _has_poisson_noise(level, noise):
        if (values == np.rint(values)).all():
            return ScaleGuess("counts", "they are whole numbers, as noisy as counts are")
        totals = np.nansum(rows, axis=1)
        is_wide = rows.shape[1] >= MIN_ESTIMATED_GENES
        if is_wide and high > MAX_LOGARITHM and low < 1 and totals.std() > 0.05 * totals.mean():
            return ScaleGuess("counts", "they are as noisy as counts, and their totals vary")
    if low > MIN_CT and high <= MAX_LOGARITHM:
        reason = f"they lie between {low:.3g} and {high:.3g}, as Ct values do too"
        return ScaleGuess("log", reason, in_doubt=True)
    if MIN_LOG_INTENSITY < high < MAX_LOG_INTENSITY:
        if low > MIN_LOG_INTENSITY:
            in_doubt = high < MAX_LOG10 or _could_be_amounts(rows, level, noise)
            return ScaleGuess("log", f"they lie between {low:.3g} and {high:.3g}", in_doubt)
        if high > MIN_HIGHEST_LOG and _noise_growth(level, noise, high)[0] < MIN_NOISE_GROWTH:
            reason = "they are small, and their noise does not grow with the level"
            return ScaleGuess("log", reason, _could_be_log10(low, high))
    growth, error = _noise_growth(level, noise, 0) if _could_be_log10(low, high) else (np.inf, 0)
    reason = "none is negative, and they do not look like logarithms or counts"
    return ScaleGuess("linear", reason, in_doubt=not growth - 2 * error > MIN_NOISE_GROWTH)


def _could_be_log10(low: float, high: float) -> bool:
    return MAX_LOWEST_SHARE * high < low and 1 < high < MAX_LOG10


def _could_be_amounts(rows: Floats, level: Floats, noise: Floats) -> bool:
    """Say whether a panel's noise may grow with the level, or its genes move too far for logs."""
    if rows.shape[1] >= MANY_GENES:
        return False
    growth, error = _noise_growth(level, noise, 0)
    spans = np.fmax.reduce(rows) - np.fmin.reduce(rows)
    return bool(growth + error > 2 * MIN_NOISE_GROWTH or np.median(spans) > MAX_DOUBLINGS)


def _levels_and_noise(points: Floats, first: Bools) -> tuple[Floats, Floats]:
    """Return the mean of each two neighbouring points, and their difference over root 2."""
    later = np.flatnonzero(~first) if not first.all() else np.arange(len(first))
    before, after = points[later - 1], points[later]
    return (before + after) / 2, (after - before) / np.sqrt(2)


def _has_poisson_noise(level: Floats, noise: Floats) -> bool:
    """Say whether nearly all genes vary at least as much as a Poisson count of their size."""
    with np.errstate(invalid="ignore"):
        spread = robust_std(np.where(level >= 2, noise / np.sqrt(level), np.nan))
    return bool(nan_quantile(spread, 0.2) > 0.5)


def _noise_growth(level: Floats, noise: Floats, high: float) -> tuple[float, float]:
    """Return the power of the level by which noise grows, and its standard error.

    Given the `high` of a table that may hold log(x + 1), the floor of that is left out.
    """
    usable = (level > (high and max(high / 6, 1))) & (np.abs(noise) > 0)
    if usable.sum() < 10:
        return np.inf, np.inf
    x, y = np.log(level[usable]), np.log(np.abs(noise[usable]))
    growth = np.mean((x - x.mean()) * y) / (x.var() + 1e-12)
    return float(growth), float(np.std(y - growth * x) / np.sqrt(len(x) * x.var() + 1e-12))
