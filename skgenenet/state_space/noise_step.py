"""The states' half of learning: the noise variances and the first state, from the smoother."""

import numpy as np
from scipy.linalg import block_diag

from skgenenet.arrays import Floats
from skgenenet.gaussian import apply, diagonal, nearest_covariance
from skgenenet.state_space.filtering import Filtered, Noise, Smoothed
from skgenenet.state_space.grid import Grid

# On standardised data.
_PROCESS_VARIANCE = 1e-7, 4.0
_MEASUREMENT_VARIANCE = 1e-6, 4.0
_MAX_CHANGE = 10.0
# A baseline's variance over a whole series, before it is fitted.
_FIRST_DRIFT = 0.01
# The prior on each process noise is worth this many steps, at this share of the mean squared error.
# Without it, a state whose noise the data barely show would be taken as exactly predictable.
_PRIOR_STEPS, _PRIOR_SHARE = 3.0, 0.3
# The states at large count as this many series when the first state's distribution is estimated.
_TYPICAL_STARTS = 3.0


def refit_noise(
    noise: Noise, filtered: Filtered, smoothed: Smoothed, grid: Grid, optimism: float
) -> Noise:
    """Move each variance towards the maximum of the predictive likelihood.

    The likelihood's gradient in a variance is what the smoother found less what it expected, and
    their ratio is the update: far faster than EM near zero. `optimism` is the factor by which
    errors on new data exceed those on the data that the GPs were fitted to.
    """
    later = ~grid.first
    found, expected = smoothed.pull[later] ** 2, diagonal(smoothed.stiffness)[later]
    squares, n_values = (
        filtered.posterior.innovation[later] ** 2,
        (grid.counts[later] > 0).sum(axis=0),
    )
    errors = squares.sum(axis=0) / np.maximum(n_values, 1)
    typical = _PRIOR_SHARE * np.pad(errors, (0, len(noise.process) - len(errors)), mode="mean")
    variance = noise.process
    prior = _PRIOR_STEPS / variance * (np.arange(len(variance)) < noise.n_driven)
    process = variance * _ratio(
        optimism * found.sum(axis=0) + prior * typical / variance, expected.sum(axis=0) + prior
    )

    update, counts = filtered.posterior, np.maximum(grid.counts, 1)
    kick = filtered.onward @ update.gain
    found = apply(update.precision, update.innovation)
    found -= apply(kick.mT, np.roll(smoothed.pull, -1, axis=0))
    expected = diagonal(update.precision + kick.mT @ np.roll(smoothed.stiffness, -1, axis=0) @ kick)
    variance = noise.measurement
    measurement = variance * _ratio(
        optimism * (found**2 / counts).sum(axis=0) + grid.scatter / variance**2,
        (expected / counts + (counts - 1) / variance).sum(axis=0),
    )
    return noise._replace(
        process=process.clip(*_PROCESS_VARIANCE),
        measurement=measurement.clip(*_MEASUREMENT_VARIANCE),
    )


def refit_start(noise: Noise, smoothed: Smoothed, grid: Grid) -> Noise:
    """Let series start as the training series did, or anywhere that those went."""
    weights = grid.first + _TYPICAL_STARTS / len(grid.first)
    weights /= weights.sum()
    mean = weights @ smoothed.mean
    gaps = smoothed.mean - mean
    cov = (gaps.T * weights) @ gaps + np.tensordot(weights, smoothed.cov, axes=1)
    return noise._replace(start_mean=mean, start_cov=nearest_covariance(cov))


def with_baselines(noise: Noise, grid: Grid) -> Noise:
    """Add to each gene a baseline that walks at random, and that the GPs do not see."""
    n_genes = len(noise.measurement)
    return Noise(
        np.r_[noise.process, np.full(n_genes, _FIRST_DRIFT / (grid.depth.max() + 1))],
        noise.measurement,
        np.c_[noise.sensor, np.eye(n_genes)],
        np.r_[noise.start_mean, np.zeros(n_genes)],
        block_diag(noise.start_cov, _FIRST_DRIFT / 3 * np.eye(n_genes)),
    )


def _ratio(found: Floats, expected: Floats) -> Floats:
    """A variance that the data say nothing about stays as it is."""
    return np.clip((found + 1e-9) / (np.abs(expected) + 1e-9), 1 / _MAX_CHANGE, _MAX_CHANGE)
