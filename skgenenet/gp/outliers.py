"""Fit a GP without the targets that are gross errors."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import ndtri

from skgenenet.arrays import Bools, Floats
from skgenenet.base.standardisation import robust_std
from skgenenet.gp.fitting import GPFit
from skgenenet.gp.posterior import Posterior

# In standard deviations of a row's prediction from the others. While a wild row is in the fit,
# it blurs all predictions, so less makes it a suspect than convicts it.
_SUSPECT, _WILD = 4.0, 6.0
# Such rows must also do harm: be off by so many of the targets' standard deviations, and hold this
# share of all squared errors. The tail of an imperfect fit does neither.
_HARMFUL = (1.0, 1 / 3), (3.0, 0.1)
# Fewer rows than this can be fitted closely by chance, so an error must be larger in proportion.
_FEW_ROWS = 60
_FEWEST_ROWS, _LARGEST_SHARE = 10, 0.25
_MOST_REFITS, _SEVERAL = 6, 3
_FEWEST_NEIGHBOURS = 15


def fit_without_outliers(
    fit: Callable[[Bools], GPFit], X: Floats, y: Floats, row_noise: Floats, used: Bools
) -> tuple[GPFit, Bools]:
    """Return the fit to the `used` rows that are not wild, and those rows.

    Suspects are left out, and come back if the fit to the others predicts them well enough.
    """
    current = whole = fit(used)
    kept, cleared = used, np.zeros(len(y), bool)
    for _ in range(_MOST_REFITS if used.sum() >= _FEWEST_ROWS else 0):
        mean, variance = predict_from_others(current.posterior, X, row_noise, kept)
        wild = used & ~cleared
        wild[used] &= _are_wild(y[used], mean[used], variance[used], kept[used])
        if (wild & kept).any():  # This fit still holds suspects, so it clears no row.
            wild |= used & ~kept
        cleared |= used & ~kept & ~wild
        if (kept == used & ~wild).all():
            break
        kept = used & ~wild if wild.sum() <= _LARGEST_SHARE * used.sum() else used
        current = whole if (kept == used).all() else fit(kept)
    return current, kept


def predict_from_others(
    posterior: Posterior, X: Floats, row_noise: Floats, kept: Bools
) -> tuple[Floats, Floats]:
    """Return each row's mean and variance, with noise, given the other rows that were `kept`."""
    mean, variance = np.empty((2, len(X)))
    mean[kept], variance[kept] = posterior.leave_one_out()
    if not kept.all():
        mean[~kept], variance[~kept] = posterior.predict_variance(X[~kept])
        variance[~kept] += posterior.covariance.noise + row_noise[~kept]
    return mean, variance


def _are_wild(y: Floats, mean: Floats, variance: Floats, kept: Bools) -> Bools:
    extremity, errors = np.abs(y - np.median(y)), y - mean
    if not (spread := float(robust_std(extremity))):  # Rare events, as in sparse counts.
        return np.zeros(len(y), bool)
    errors = np.abs(errors - np.median(errors))
    scores, order = errors / np.sqrt(variance), np.argsort(mean)
    # Noise often grows with the level, so a row is also compared with those predicted alike.
    local, window = np.empty(len(y)), max(_FEWEST_NEIGHBOURS, len(y) // 20)
    local[order] = median_filter(scores[order], min(window, len(y)))
    scale = np.maximum(local, np.median(scores)) / ndtri(0.75)
    far = np.where(kept, scores > _SUSPECT * scale, scores > _WILD * np.maximum(scale, 1))
    # A fit can bend towards wild rows, or drown in many, until their scores look ordinary.
    extreme = kept & (extremity > _SUSPECT * spread)
    far |= extreme & (errors > extremity / 2)
    # An error that is small beside the targets' spread is more often a sharp feature than a fault.
    size = errors / max(y[~far].std(), spread / 2)
    for least_size, least_share in _HARMFUL:
        large = far & (size > max(least_size, _FEW_ROWS / len(y)))
        if (errors[large] ** 2).sum() > least_share * (errors**2).sum():
            # Where several are wild, others may lie close enough to vouch for each other.
            return large | extreme if large.sum() >= _SEVERAL else large
    return np.zeros(len(y), bool)
