"""Predictions of the genes, averaged over several fitted models and widened by recent errors."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.gaussian import diagonal
from skgenenet.gp.moments_expansion import Expansion
from skgenenet.gp.rollout import roll
from skgenenet.state_space.doubt import Doubt
from skgenenet.state_space.filtering import Filtered, Noise, run_filter
from skgenenet.state_space.grid import Grid

# Recent errors lose this factor of their weight at each step. The model's own variance counts as
# so many errors.
_DISCOUNT, _PRIOR_ERRORS = 0.9, 2.0
# One wild value counts as at most so many standard deviations.
_LARGEST_ERROR = 5.0


class Prediction(NamedTuple):
    """The genes' true levels: their (..., gene) mean and (..., gene, gene) covariance."""

    mean: Floats
    cov: Floats


class Member(NamedTuple):
    """A fitted model, the doubt about it, and its weight in the average."""

    gps: Expansion
    noise: Noise
    doubt: Doubt
    weight: float

    def one_step(self, filtered: Filtered, grid: Grid) -> Prediction:
        """Return the filter's predictions, with the doubt about the step to each."""
        cov, later = filtered.prior.cov.copy(), np.flatnonzero(~grid.first)
        if len(later):
            left = filtered.posterior.mean[later - 1], grid.inputs[later - 1]
            diagonal(cov)[later] += self.doubt.variance(*left)
        return self._genes(filtered.prior.mean, cov)

    def forecast(self, mean: Floats, cov: Floats, inputs: Floats) -> Prediction:
        """Carry states forward, with the process noise and the doubt of every step."""

        def added(mean: Floats, inputs: Floats) -> Floats:
            return self.noise.process + self.doubt.variance(mean, inputs)

        steps = (self._genes(*step) for step in roll(self.gps, added, mean, cov, inputs))
        return Prediction(*map(np.stack, zip(*steps, strict=True)))

    def _genes(self, mean: Floats, cov: Floats) -> Prediction:
        sensor = self.noise.sensor
        return Prediction(mean @ sensor.T, sensor @ cov @ sensor.T)


class ModelAverage(NamedTuple):
    """The models that predict about equally well, the best first."""

    members: list[Member]

    @property
    def measurement(self) -> Floats:
        """The variance of a measurement."""
        return np.sum([member.weight * member.noise.measurement for member in self.members], axis=0)

    def one_step(self, grid: Grid) -> Prediction:
        """Predict each point from the earlier ones of its series."""
        predicted = self._one_step(self._filters(grid), grid)
        return self._widened(predicted, self._error_scales(predicted, grid)[0])

    def forecast(self, grid: Grid, inputs: Floats) -> Prediction:
        """Return the (step, series) continuations under (step, series, input) values."""
        filters, ends = self._filters(grid), grid.room == 0
        parts = [
            member.forecast(state.mean[ends], state.cov[ends], inputs)
            for member, (_, state) in zip(self.members, filters, strict=True)
        ]
        scales = self._error_scales(self._one_step(filters, grid), grid)[1]
        return self._widened(self._mixed(parts), scales[ends])

    def _filters(self, grid: Grid) -> list[Filtered]:
        return [run_filter(member.gps, member.noise, grid) for member in self.members]

    def _one_step(self, filters: list[Filtered], grid: Grid) -> Prediction:
        pairs = zip(self.members, filters, strict=True)
        return self._mixed([member.one_step(run, grid) for member, run in pairs])

    def _mixed(self, parts: list[Prediction]) -> Prediction:
        """Return the mean and covariance of the members' mixture."""
        weights = [member.weight for member in self.members]
        means, covs = map(np.array, zip(*parts, strict=True))
        gaps = means - (mean := np.tensordot(weights, means, axes=1))
        spread = covs + gaps[..., None] * gaps[..., None, :]
        return Prediction(mean, np.tensordot(weights, spread, axes=1))

    def _error_scales(self, predicted: Prediction, grid: Grid) -> tuple[Floats, Floats]:
        """Say by what factor each gene's variance has been too small, before and after each point.

        This is West and Harrison's variance discounting. It never narrows an interval, since the
        model may have been fitted to these very points.
        """
        seen = (grid.counts > 0) & ~grid.first[:, None]
        variance = diagonal(predicted.cov) + self.measurement / np.maximum(grid.counts, 1)
        squares = np.minimum((grid.values - predicted.mean) ** 2 / variance, _LARGEST_ERROR**2)
        latest = np.stack([squares * seen, seen], axis=-1)
        earlier = np.zeros_like(latest)
        for at, after in grid.stages:
            earlier[after] = _DISCOUNT * (earlier[at] + latest[at])
        before, after = (
            np.maximum((_PRIOR_ERRORS + sums[..., 0]) / (_PRIOR_ERRORS + sums[..., 1]), 1)
            for sums in (earlier, earlier + latest)
        )
        return before, after

    def _widened(self, predicted: Prediction, scales: Floats) -> Prediction:
        """Scale the variance of a measurement; the excess is doubt about the true level."""
        cov = predicted.cov * np.sqrt(scales[..., None] * scales[..., None, :])
        diagonal(cov)[:] = np.maximum(diagonal(cov), 0) + (scales - 1) * self.measurement
        return Prediction(predicted.mean, cov)
