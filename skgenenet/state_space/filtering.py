"""The filter and the smoother, built on the exact moments.

Each function works on a batch of states, one per row.
"""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Bools, Floats
from skgenenet.base.timeline import Stage, stages
from skgenenet.gaussian import apply, diagonal, symmetric
from skgenenet.gp.moments import Need, Propagated
from skgenenet.gp.moments_expansion import Expansion
from skgenenet.gp.rollout import advance
from skgenenet.state_space.grid import Grid

# `refilter` runs pieces of this many steps side by side.
_PIECE = 16


class Noise(NamedTuple):
    """All that is random in the model, given the GPs.

    The state lists the genes, the hidden variables and, if there are any, the genes' baselines.

    Attributes
    ----------
    process : ndarray of shape (n_states,)
        The variance added to the state at each step.
    measurement : ndarray of shape (n_genes,)
        The variance of a measurement about ``sensor @ state``.
    sensor : ndarray of shape (n_genes, n_states)
    start_mean, start_cov : ndarray
        The distribution of each series' first state.
    """

    process: Floats
    measurement: Floats
    sensor: Floats
    start_mean: Floats
    start_cov: Floats

    @property
    def n_driven(self) -> int:
        """The number of genes and hidden variables, which are the states that the GPs move."""
        return len(self.process) - int(np.count_nonzero(self.sensor) - len(self.sensor))


class Conditioned(NamedTuple):
    """A state given one more measurement, and how the measurement was weighed.

    The innovation is the measurement minus its prediction. It is 0 for a gene without a value,
    as are that gene's parts of the innovation's `precision` and of the `gain`.
    """

    mean: Floats
    cov: Floats
    innovation: Floats
    precision: Floats
    gain: Floats

    @property
    def whitener(self) -> Floats:
        """The upper Cholesky factor of the precision, with its rows of 0 kept."""
        seen = diagonal(self.precision)[:, None] != 0
        return np.linalg.cholesky(self.precision + np.eye(seen.shape[2]) * ~seen).mT * seen


class Filtered(NamedTuple):
    """At each point, the state given the earlier measurements, and given its own too."""

    prior: Propagated
    posterior: Conditioned

    @property
    def onward(self) -> Floats:
        """The slope of the step that leaves each point; 0 at the end of a series."""
        return np.roll(self.prior.slope, -1, axis=0)


class Smoothed(NamedTuple):
    """At each point, the state given all measurements.

    `pull` is the gradient of the log likelihood in the point's predicted mean, and `stiffness`
    is minus its Hessian.
    """

    mean: Floats
    cov: Floats
    pull: Floats
    stiffness: Floats


def predict(
    gps: Expansion, noise: Noise, mean: Floats, cov: Floats, inputs: Floats, need: Need = "cov"
) -> Propagated:
    """Return the exact mean and covariance of the next state, if this one is N(mean, cov)."""
    moved = advance(gps, mean, cov, inputs, need)
    diagonal(moved.cov)[:] += noise.process
    return moved


def condition(
    noise: Noise, mean: Floats, cov: Floats, values: Floats, counts: Floats
) -> Conditioned:
    """Condition N(mean, cov) on `values`, each the mean of `counts` measurements of a gene."""
    seen = counts > 0
    both = seen[:, :, None] & seen[:, None, :]
    cross = noise.sensor @ cov
    spread = (cross @ noise.sensor.T) * both
    diagonal(spread)[:] += noise.measurement / np.maximum(counts, 1)
    precision = np.linalg.inv(spread) * both
    gain = cross.mT @ precision
    innovation = (values - mean @ noise.sensor.T) * seen
    narrowed = symmetric(cov - gain @ cross)
    return Conditioned(mean + apply(gain, innovation), narrowed, innovation, precision, gain)


def log_densities(update: Conditioned) -> Floats:
    """Return each measurement's log density, 0 if missing; a row sums to its joint log density."""
    whitener = update.whitener
    heights = diagonal(whitener) / np.sqrt(2 * np.pi)
    errors = apply(whitener, update.innovation)
    return np.log(np.where(heights > 0, heights, 1)) - errors**2 / 2


def run_filter(gps: Expansion, noise: Noise, grid: Grid, need: Need = "cov") -> Filtered:
    """Filter each series from its start."""
    return _sweep(gps, noise, grid, _empty_prior(noise, grid), grid.first, grid.stages, need)


def refilter(gps: Expansion, noise: Noise, grid: Grid, old: Filtered, means: Floats) -> Filtered:
    """Nearly repeat `run_filter` after a small change of the model, in far fewer steps.

    Long series are cut into pieces that run side by side. Each takes over from the `old`
    covariance before it, and from the updated filtered `means`.
    """
    starts = grid.depth % _PIECE == 0
    prior, cuts = _empty_prior(noise, grid), np.flatnonzero(starts & ~grid.first)
    if cuts.size:
        state = means[cuts - 1], old.posterior.cov[cuts - 1], grid.inputs[cuts - 1]
        prior.mean[cuts], prior.cov[cuts], prior.slope[cuts] = predict(
            gps, noise, *state, "variance"
        )
    return _sweep(gps, noise, grid, prior, starts, stages(starts), "variance")


def run_smoother(filtered: Filtered, noise: Noise, grid: Grid) -> Smoothed:
    """Smooth backwards: Rauch, Tung and Striebel's result, in a form that inverts nothing."""
    (prior, posterior), onward = filtered, filtered.onward
    carry = onward - onward @ posterior.gain @ noise.sensor
    pull = noise.sensor.T @ posterior.precision @ posterior.innovation[..., None]
    stiffness = noise.sensor.T @ posterior.precision @ noise.sensor
    for at, after in reversed(grid.stages):
        back = carry[at].mT
        pull[at] += back @ pull[after]
        stiffness[at] += back @ stiffness[after] @ back.mT
    cov = symmetric(prior.cov - prior.cov @ stiffness @ prior.cov)
    return Smoothed(prior.mean + (prior.cov @ pull)[..., 0], cov, pull[..., 0], stiffness)


def _empty_prior(noise: Noise, grid: Grid) -> Propagated:
    n, n_states = len(grid.first), len(noise.process)
    prior = Propagated(np.zeros((n, n_states)), *np.zeros((2, n, n_states, n_states)))
    prior.mean[grid.first], prior.cov[grid.first] = noise.start_mean, noise.start_cov
    return prior


def _sweep(
    gps: Expansion,
    noise: Noise,
    grid: Grid,
    prior: Propagated,
    starts: Bools,
    steps: list[Stage],
    need: Need,
) -> Filtered:
    """Fill in `prior`, which is given at the `starts`."""

    def update(at: Bools | slice | np.ndarray) -> Conditioned:
        return condition(noise, prior.mean[at], prior.cov[at], grid.values[at], grid.counts[at])

    mean, cov = np.empty_like(prior.mean), np.empty_like(prior.cov)
    mean[starts], cov[starts] = update(starts)[:2]
    for left, at in steps:
        moved = predict(gps, noise, mean[left], cov[left], grid.inputs[left], need)
        prior.mean[at], prior.cov[at], prior.slope[at] = moved
        mean[at], cov[at] = update(at)[:2]
    return Filtered(prior, update(slice(None)))
