"""Learning from one start, by alternating between the states and the GPs."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Self

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.gaussian import apply, diagonal
from skgenenet.gp.moments import BreakdownError, overflow_reported
from skgenenet.state_space.dynamics import Dynamics
from skgenenet.state_space.filtering import (
    Conditioned,
    Filtered,
    Noise,
    log_densities,
    refilter,
    run_filter,
    run_smoother,
)
from skgenenet.state_space.gp_step import improve
from skgenenet.state_space.grid import Grid
from skgenenet.state_space.noise_step import refit_noise, refit_start
from skgenenet.state_space.tracking import Observer, hold, track

# A run has converged after this many rounds without a gain of `tol`.
_PATIENCE = 6
# The inducing points follow the states once in this many rounds.
_REPOINT_EVERY = 8
# A fold that holds all of a transient can give any optimism, so the noise grows by at most this.
_MAX_OPTIMISM = 4.0


@dataclass(frozen=True)
class Candidate:
    """A model in the course of learning.

    Attributes
    ----------
    dynamics : Dynamics
    noise : Noise
    fit : float
        The one-step log density per training value, at the best overall noise level.
    optimism : float
        The factor by which squared errors grow on data left out of the fit.
    """

    dynamics: Dynamics
    noise: Noise
    fit: float = -np.inf
    optimism: float = 1.0

    @property
    def merit(self) -> float:
        """The one-step log density per value to expect on new data."""
        return self.fit - 0.5 * np.log(self.optimism)


class Run:
    """The rounds of learning from one start, which can be paused and resumed.

    With `free_running`, the errors of simulating each series from its inputs count as well.

    Attributes
    ----------
    best : Candidate
        The latest model that is within `tol` of the best so far.
    """

    def __init__(
        self, start: Candidate, grid: Grid, tol: float, free_running: bool = False
    ) -> None:
        self.best, self.n_rounds, self.converged = replace(start, fit=-np.inf), 0, False
        self._rounds, self._tol = _rounds(start, grid, free_running), tol
        self._record, self._record_round = -np.inf, 0

    def until(self, n_rounds: int) -> Self:
        """Go on until convergence or round `n_rounds`. If the numbers break down, the run ends."""
        if self.converged:
            return self
        self.converged = True
        with suppress(BreakdownError), overflow_reported():
            for model, progress in islice(self._rounds, max(n_rounds - self.n_rounds, 0)):
                self.n_rounds += 1
                if progress > self._record - self._tol:
                    self.best = model
                if progress > self._record + self._tol:
                    self._record, self._record_round = progress, self.n_rounds
                if self.n_rounds >= self._record_round + _PATIENCE:
                    return self
            self.converged = False
        return self


def _rounds(start: Candidate, grid: Grid, free_running: bool) -> Iterator[tuple[Candidate, float]]:
    """Yield each round's model, and how far the run has come."""
    dynamics, noise, optimism, damping = start.dynamics, start.noise, 1.0, 1e-3
    filtered = run_filter(dynamics.expansion(), noise, grid, "variance")
    for number in count(1):
        observers = [hold(filtered, noise, grid)]
        if free_running:
            # Both see the same values, so each has half the weight.
            both = observers[0], _blinded(observers[0], dynamics)
            observers = [each._replace(whitener=each.whitener / np.sqrt(2)) for each in both]
        dynamics, means, latest, damping = improve(dynamics, observers, damping)
        # It sets the noise, which sets the next optimism: averaging keeps that loop calm.
        optimism = latest if number == 1 else float(np.sqrt(optimism * latest))
        filtered = refilter(dynamics.expansion(), noise, grid, filtered, means)
        smoothed = run_smoother(filtered, noise, grid)
        noise = refit_noise(noise, filtered, smoothed, grid, min(optimism, _MAX_OPTIMISM))
        noise = refit_start(noise, smoothed, grid)
        model = Candidate(dynamics, noise, _fit(filtered, grid), optimism)
        # Optimism rises before the fit has caught up, so within a run it counts half.
        progress = (model.fit + model.merit) / 2
        if free_running:
            progress -= np.log(_blind_variance(observers[1], dynamics)).mean() / 2
        yield model, progress
        if number % _REPOINT_EVERY == 0:
            dynamics, noise = _standardised(dynamics, noise, grid, smoothed.mean, smoothed.cov)
            filtered = run_filter(dynamics.expansion(), noise, grid, "variance")


def _fit(filtered: Filtered, grid: Grid) -> float:
    """Leave out the series' first points, to which the first state's distribution is fitted."""
    update = Conditioned(*(part[~grid.first] for part in filtered.posterior))
    n_values = max(int(np.count_nonzero(grid.counts[~grid.first])), 1)
    size = (apply(update.whitener, update.innovation) ** 2).sum() / n_values
    level = max(float(size), 1 / _MAX_OPTIMISM)
    return float(log_densities(update).sum() / n_values + (size - size / level - np.log(level)) / 2)


def _standardised(
    dynamics: Dynamics, noise: Noise, grid: Grid, means: Floats, covs: Floats
) -> tuple[Dynamics, Noise]:
    """Bring the hidden variables back to the scale of the priors, and the points to the states."""
    driven, hidden = slice(noise.n_driven), slice(len(noise.measurement), noise.n_driven)
    centre, scale = np.zeros(means.shape[1]), np.ones(means.shape[1])
    centre[hidden] = means[:, hidden].mean(axis=0)
    unexplained = np.median(np.abs(diagonal(covs)[:, hidden]), axis=0)
    scale[hidden] = np.sqrt(means[:, hidden].var(axis=0) + unexplained + 1e-6)
    z = np.c_[((means - centre) / scale)[:, driven], grid.inputs]
    return dynamics.rescaled(centre[driven], scale[driven]).repointed(z), noise._replace(
        process=noise.process / scale**2,
        start_mean=(noise.start_mean - centre) / scale,
        start_cov=noise.start_cov / np.outer(scale, scale),
    )


def _blinded(observer: Observer, dynamics: Dynamics) -> Observer:
    """Return an observer that sees only each series' first point, weighted by its own errors."""
    blind = observer._replace(gain=observer.gain * observer.grid.first[:, None, None])
    seen = observer.grid.counts > 0
    weights = seen / np.sqrt(_blind_variance(blind, dynamics))
    return blind._replace(whitener=weights[:, None] * np.eye(seen.shape[1]))


def _blind_variance(blind: Observer, dynamics: Dynamics) -> Floats:
    squares = (track(dynamics, blind).innovation ** 2).sum(axis=0)
    return squares / np.count_nonzero(blind.grid.counts, axis=0) + 1e-6
