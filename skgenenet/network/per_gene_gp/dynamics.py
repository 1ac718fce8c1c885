"""Predictions and simulated paths from one GP per gene."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.base.timeline import stages
from skgenenet.gp.posterior import Posterior
from skgenenet.network.predict.dynamics import Step, antithetic_normal, still_held
from skgenenet.study.courses import TimeCourses

N_FORECAST_PATHS = 200


class GeneGP(NamedTuple):
    """A gene's GP, and its inputs' positions among the genes followed by the external inputs."""

    posterior: Posterior
    columns: Ints


@dataclass(frozen=True)
class GPDynamics:
    """Each gene's GP, and its decay rate per time step."""

    genes: list[GeneGP]
    decay: Floats
    n_draws: int = 50
    same_sample = False

    @property
    def noise(self) -> Floats:
        """Each gene's noise variance."""
        return np.array([gene.posterior.covariance.noise for gene in self.genes])

    @property
    def fluctuation(self) -> Floats:
        """The variance about a steady state, which is all counted as noise."""
        return np.zeros(len(self.genes))

    def input_effects(self, training: TimeCourses) -> tuple[Floats, Floats]:
        """Return the (input, gene) change across each input's range, with all else at its mean.

        The standard deviation takes the two ends as independent, so it errs on the large side.
        """
        n_inputs = training.inputs.shape[1]
        if not n_inputs:
            return np.zeros((0, len(self.genes))), np.zeros((0, len(self.genes)))
        levels, switched = np.zeros((n_inputs, len(self.genes))), np.eye(n_inputs, dtype=bool)
        low, high = (
            self._predict(levels, np.where(switched, end, training.inputs.mean(axis=0)))
            for end in (0, 1)
        )
        return high[0] - low[0], np.sqrt(high[1] + low[1])

    def one_step(self, courses: TimeCourses) -> tuple[Floats, Floats]:
        """Return the (point, gene) mean and variance of the true level, given earlier points."""
        levels, later = courses.values, np.flatnonzero(~courses.first)
        means, variances = np.zeros((2, *levels.shape))
        # Gaps are filled by prediction, which has to go in the order of time.
        for left, at in stages(courses.first) if np.isnan(levels).any() else [(later - 1, later)]:
            before = np.where(np.isnan(levels[left]), means[left], levels[left])
            if len(before):
                means[at], variances[at] = self._predict(before, courses.inputs[left])
        return means, variances

    def continue_series(self, history: TimeCourses, inputs: Floats, seed: int) -> Iterator[Step]:
        """Simulate noisy paths from the end of one series, under (step, input) values."""
        last = history.values[-1]
        if np.isnan(last).any():
            last = np.where(np.isnan(last), self.one_step(history)[0][-1], last)
        starts = np.tile(last, (1, N_FORECAST_PATHS, 1))
        return self._run(starts, inputs, still_held(history), np.sqrt(self.noise), seed)

    def relax(self, starts: Floats, inputs: Floats, held: Floats, seed: int) -> Iterator[Step]:
        """Follow (copy, draw, gene) levels without noise, but for (copy, gene) `held` ones."""
        return self._run(starts, inputs, held, np.zeros(len(self.genes)), seed)

    def thinned(self, n_draws: int) -> GPDynamics:
        """Return the same model with about so many draws, which come in opposite pairs."""
        return replace(self, n_draws=min(self.n_draws, n_draws + n_draws % 2))

    def _run(
        self, levels: Floats, inputs: Floats, held: Floats, noise_std: Floats, seed: int
    ) -> Iterator[Step]:
        rng, shape = np.random.default_rng(seed), levels.shape
        # A path keeps its error about each function, as a draw of that function would.
        error = antithetic_normal(shape[1:], rng)
        for values in inputs:
            rows = levels.reshape(-1, shape[2])
            mean, variance = self._predict(rows, np.tile(values, (len(rows), 1))).reshape(2, *shape)
            mean = np.where(np.isnan(held[:, None]), mean + error * variance**0.5, held[:, None])
            yield Step(mean, np.zeros_like(mean))
            levels = mean + noise_std * antithetic_normal(shape[1:], rng)

    def _predict(self, levels: Floats, inputs: Floats) -> Floats:
        table = np.c_[levels, inputs]
        moments = [gene.posterior.predict_variance(table[:, gene.columns]) for gene in self.genes]
        return np.stack(moments, axis=-1)
