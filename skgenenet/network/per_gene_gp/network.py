"""The paper's method for a whole network: a GP per gene, from one time point to the next."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from skgenenet.arrays import Floats, Ints
from skgenenet.gp.posterior import Posterior
from skgenenet.network.data.candidates import Candidates
from skgenenet.network.edges import EdgeEstimates
from skgenenet.network.per_gene_gp.target import TargetFit, fit_target
from skgenenet.network.predict.simulation import Scenario, mirrored_noise
from skgenenet.network.workers import Workers
from skgenenet.series import TimeCourses
from skgenenet.timeline import Timeline

N_PATHS = 200
LEAST_KEPT = 1e-3
UNEVEN = 0.1


class _Gene(NamedTuple):
    posterior: Posterior
    columns: Ints  # its inputs, among the genes followed by the external inputs


@dataclass(frozen=True)
class OneStepDynamics:
    """Each gene's GP, and its decay rate per time step."""

    genes: list[_Gene]
    decay: Floats
    at_once = False

    @property
    def noise(self) -> Floats:
        """Each gene's noise variance."""
        return np.array([gene.posterior.covariance.noise for gene in self.genes])

    def one_step(self, courses: TimeCourses) -> tuple[Floats, Floats]:
        """Return the (point, gene) mean and variance of the true level, given earlier points."""
        timeline, levels = Timeline.of(courses.gaps), courses.values.copy()
        means, variances = np.zeros((2, *levels.shape))
        # Gaps are filled by prediction, which has to go in the order of time.
        in_turn = [timeline.order[stage] for stage in timeline.stages[1:]]
        for at in in_turn if np.isnan(levels).any() else [np.flatnonzero(~courses.first)]:
            before = np.where(np.isnan(levels[at - 1]), means[at - 1], levels[at - 1])
            if len(at):
                means[at], variances[at] = self._predict(before, courses.inputs[at - 1])
        return means, variances

    def simulate(self, scenario: Scenario) -> Iterator[tuple[Floats, Floats]]:
        """Yield each step's (path, gene) mean, and its variance given the path so far."""
        rng, last = np.random.default_rng(scenario.seed), scenario.history.values[-1]
        if np.isnan(last).any():
            last = np.where(np.isnan(last), self.one_step(scenario.history)[0][-1], last)
        levels, noise = np.tile(last, (N_PATHS, 1)), np.sqrt(self.noise)
        # A path keeps its error about each function, as a draw of that function would.
        error = mirrored_noise(levels.shape, rng)
        for inputs in scenario.inputs:
            mean, variance = self._predict(levels, np.tile(inputs, (N_PATHS, 1)))
            mean = np.where(np.isnan(scenario.held), mean + error * variance**0.5, scenario.held)
            yield mean, np.zeros_like(mean)
            levels = mean + noise * mirrored_noise(mean.shape, rng) if scenario.noisy else mean

    def _predict(self, levels: Floats, inputs: Floats) -> Floats:
        table = np.c_[levels, inputs]
        moments = [gene.posterior.predict_variance(table[:, gene.columns]) for gene in self.genes]
        return np.stack(moments, axis=-1)


def fit_one_step(
    courses: TimeCourses,
    candidates: Candidates,
    kernel: Kernel | None,
    workers: Workers,
    rng: np.random.Generator,
) -> tuple[EdgeEstimates, OneStepDynamics, list[str]]:
    """Infer the network from data in the model's units, with notes for the user."""
    later, n_genes = np.flatnonzero(~courses.first), len(courses.genes)
    before = np.c_[courses.filled, courses.inputs][later - 1]
    fits: list = list(enumerate(rng.integers(2**32, size=n_genes).tolist()))
    with workers.session(n_genes) as run:
        run(_fit_gene, fits, (before, courses.values[later], candidates, kernel))
    tables = np.zeros((3, before.shape[1], n_genes), np.float32)
    for target, (fit, columns) in enumerate(fits):
        tables[:, columns, target] = fit.probability, fit.slope, fit.nonlinearity
    kept = np.clip(tables[1].diagonal().astype(float), LEAST_KEPT, 1)
    genes = [_Gene(fit.gp.posteriors_[0], columns) for fit, columns in fits]
    uneven = np.abs(courses.gaps[later] - 1).max() > UNEVEN
    notes = ['The time steps differ, but method="map" treats them all as equal.'] if uneven else []
    dynamics = OneStepDynamics(genes, np.log(1 / kept))
    return EdgeEstimates(*tables[:, candidates.regulators]), dynamics, notes


def _fit_gene(
    task: tuple[int, int],
    before: Floats,
    after: Floats,
    candidates: Candidates,
    kernel: Kernel | None,
) -> tuple[TargetFit, Ints]:
    target, seed = task
    belief = np.zeros(before.shape[1])
    belief[candidates.regulators] = candidates.beliefs(np.array([target]))[0]
    belief[target] = belief[after.shape[1] :] = np.nan
    columns, seen = np.flatnonzero(belief != 0), ~np.isnan(after[:, target])
    # A gene that is measured only where series start shows no change to learn from.
    X, y = (before[seen], after[seen, target]) if seen.any() else (before, 0 * before[:, 0])
    return fit_target(X[:, columns], y, kernel, seed, belief[columns]), columns
