"""What either method's fitted model can do, in the model's units."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.study.courses import TimeCourses


class Step(NamedTuple):
    """One step of simulated paths: the (copy, draw, gene) mean, and the variance about it."""

    mean: Floats
    variance: Floats


class NetworkDynamics(Protocol):
    """An inferred model of how levels change, as draws from its posterior."""

    @property
    def same_sample(self) -> bool:
        """Whether regulators act within the same sample."""

    @property
    def n_draws(self) -> int:
        """The number of draws."""

    @property
    def decay(self) -> Floats:
        """Each gene's decay rate per time step."""

    @property
    def noise(self) -> Floats:
        """Each gene's measurement variance."""

    @property
    def fluctuation(self) -> Floats:
        """The variance of each gene's true level about its steady state."""

    def input_effects(self, training: TimeCourses) -> tuple[Floats, Floats]:
        """Return the (input, gene) mean and standard deviation of each input's direct effect."""

    def one_step(self, courses: TimeCourses) -> tuple[Floats, Floats]:
        """Return the (point, gene) mean and variance of the true level, given earlier points."""

    def continue_series(self, history: TimeCourses, inputs: Floats, seed: int) -> Iterator[Step]:
        """Simulate noisy paths from the end of one series, under (step, input) values."""

    def relax(self, starts: Floats, inputs: Floats, held: Floats, seed: int) -> Iterator[Step]:
        """Follow (copy, draw, gene) levels without noise, but for (copy, gene) `held` ones.

        A gene is free where `held` is NaN.
        """

    def thinned(self, n_draws: int) -> NetworkDynamics:
        """Return the same model with about so many draws, and no more than it has."""


def still_held(history: TimeCourses) -> Floats:
    """Return the (1, gene) levels of the genes that are set at the end of a series; else NaN."""
    return np.where(history.held[-1:], history.filled[-1:], np.nan)


def antithetic_normal(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Draw standard normal rows in opposite pairs, whose sampling errors largely cancel."""
    half = rng.standard_normal((shape[0] // 2, *shape[1:]), np.float32)
    return np.concatenate([half, -half])


def forecast_moments(
    dynamics: NetworkDynamics, history: TimeCourses, inputs: Floats, seed: int
) -> tuple[Floats, Floats]:
    """Return the (step, gene) mean and variance of the true level, over all paths."""
    means, variances = np.empty((2, len(inputs), len(history.genes)))
    for k, (mean, variance) in enumerate(dynamics.continue_series(history, inputs, seed)):
        means[k] = mean.mean(axis=(0, 1))
        variances[k] = mean.var(axis=(0, 1)) + variance.mean(axis=(0, 1))
    return means, variances
