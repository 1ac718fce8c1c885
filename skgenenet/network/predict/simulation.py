"""Forecasts and knockouts, as summaries of the paths that either method simulates."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.series import TimeCourses

# A long run lasts so many typical lifetimes, within these numbers of steps.
LIFETIMES_TO_SETTLE, SETTLING_STEPS = 30, (40, 200)
# Swings count as lasting if they reach this share of a gene's observed spread.
MIN_SWING = 0.1
SETTLED = 3e-4


class Scenario(NamedTuple):
    """What to simulate, in the model's units.

    Attributes
    ----------
    history : TimeCourses
        The one series to continue.
    inputs : ndarray of shape (n_steps, n_inputs)
        What drives each step.
    held : ndarray of shape (n_genes,)
        The level at which each gene is held; NaN where it is free.
    noisy : bool
        Whether paths differ by noise as well as by the doubt about the model.
    seed : int
    """

    history: TimeCourses
    inputs: Floats
    held: Floats
    noisy: bool
    seed: int


class Dynamics(Protocol):
    """An inferred model of how levels change."""

    @property
    def at_once(self) -> bool:
        """Whether regulators act within the same sample."""

    @property
    def decay(self) -> Floats:
        """Each gene's decay rate per time step."""

    @property
    def noise(self) -> Floats:
        """Each gene's measurement variance."""

    def one_step(self, courses: TimeCourses) -> tuple[Floats, Floats]:
        """Return the (point, gene) mean and variance of the true level, given earlier points."""

    def simulate(self, scenario: Scenario) -> Iterator[tuple[Floats, Floats]]:
        """Yield each step's (path, gene) mean, and its variance given the path so far."""


def mirrored_noise(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Draw standard normal rows in opposite pairs, whose sampling errors largely cancel."""
    half = rng.standard_normal((shape[0] // 2, *shape[1:]))
    return np.concatenate([half, -half])


def trajectory(dynamics: Dynamics, scenario: Scenario) -> tuple[Floats, Floats]:
    """Return the (step, gene) mean and variance over all paths."""
    means, variances = np.empty((2, len(scenario.inputs), len(scenario.held)))
    for k, (mean, variance) in enumerate(dynamics.simulate(scenario)):
        means[k], variances[k] = mean.mean(axis=0), mean.var(axis=0) + variance.mean(axis=0)
    return means, variances


def long_run(
    dynamics: Dynamics, start: TimeCourses, inputs: Floats, held: Floats, seed: int
) -> tuple[Floats, Floats, bool]:
    """Let the system settle under constant inputs.

    Returns the (path, gene) mean and variance over time, and whether most paths keep swinging.
    """
    n_steps = int(np.clip(LIFETIMES_TO_SETTLE / np.median(dynamics.decay), *SETTLING_STEPS))
    scenario = Scenario(start, np.tile(inputs, (2 * n_steps, 1)), held, False, seed)
    # A smooth window over the second half averages out a cycle wherever the run cuts it off.
    window = np.r_[np.zeros(n_steps), np.hanning(n_steps) / np.hanning(n_steps).sum()]
    last: Floats = np.zeros(1)
    mean = squares = travelled = drift = last
    for weight, (levels, noise) in zip(window, dynamics.simulate(scenario), strict=True):
        noise, move = np.where(np.isnan(held), noise, 0.0), levels - last
        if np.abs(move).mean(axis=0).max() < SETTLED:
            return levels, noise, False
        if weight:
            mean, squares = mean + weight * levels, squares + weight * levels**2
            travelled, drift = travelled + np.abs(move), drift + move
        last = levels
    swing = np.maximum(squares - mean**2, 0)
    # A drift travels no further than it gets; a cycle does.
    swings = (swing > MIN_SWING**2) & (travelled > 2 * np.abs(drift) + swing**0.5)
    return mean, swing + noise, bool(swings.any(axis=1).mean() > 0.5)
