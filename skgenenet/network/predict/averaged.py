"""Predictions and simulated paths from posterior draws of the default method's model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from skgenenet.arrays import Floats, Ints
from skgenenet.network.data.design import HiddenTreatment, arrange, loads_of
from skgenenet.network.model.gene import EFFECT_LOYALTY, State, fixed_regressors
from skgenenet.network.model.kalman import DECAY, Filter, discretise
from skgenenet.network.model.priors import EFFECT_VARIANCES
from skgenenet.network.model.terms import Responses, advance_protein, curve
from skgenenet.network.predict.simulation import Scenario, mirrored_noise
from skgenenet.series import TimeCourses

N_PATHS, PATH_VALUES = 400, 400_000


@dataclass(frozen=True)
class AveragedDynamics:
    """The inferred model, as draws that each have their own edges.

    Attributes
    ----------
    draws : State
        Its arrays end in (n_draws, n_genes).
    responses : Responses
    regulators : ndarray of shape (n_regulators,)
        Their positions among the genes.
    hidden : HiddenTreatment or None
    at_once : bool
        Whether regulators act within the same sample.
    """

    draws: State
    responses: Responses
    regulators: Ints
    hidden: HiddenTreatment | None
    at_once: bool

    @property
    def decay(self) -> Floats:
        """Each gene's decay rate per time step."""
        return np.exp(self.draws.kinetics[DECAY].mean(axis=0, dtype=float))

    @property
    def noise(self) -> Floats:
        """Each gene's measurement variance."""
        kinetics, nothing = self.draws.kinetics.reshape(3, -1), np.zeros((0, 1))
        share = discretise(kinetics, np.ones(1), nothing, np.ones((1, 1))).measurement
        return (self.draws.noise * share.reshape(self.draws.noise.shape)).mean(axis=0)

    def one_step(self, courses: TimeCourses) -> tuple[Floats, Floats]:
        """Return the (point, gene) mean and variance of the true level, given earlier points."""
        design, noise = arrange(courses, self.hidden, float), self.noise
        timeline, seen = design.timeline, courses.counts > 0
        tracker = _Tracker(self, timeline.n_series, own_levels=False)
        means, variances = np.zeros((2, *design.levels.shape))
        for stage in timeline.stages:
            at = timeline.order[stage]
            where = timeline.gaps[stage], design.inputs[:, stage], design.loads[:, stage]
            tracker.advance(*where, design.relative_noise[stage])
            if stage.start:
                # Regulators move on during the step too, so they are predicted first.
                guess, doubt = tracker.moments(tracker.levels)
                means[at], variances[at] = tracker.moments(guess, np.sqrt(doubt + noise))
            tracker.observe(np.where(seen[at], design.levels[stage], means[at]))
        return means, variances

    def simulate(self, scenario: Scenario) -> Iterator[tuple[Floats, Floats]]:
        """Yield each step's (path, gene) mean, and its variance given the path so far."""
        n_draws, n_genes = self.draws.noise.shape
        n_pairs = max(1, min(N_PATHS, PATH_VALUES // n_genes) // (2 * n_draws))
        n_copies = 2 * n_pairs if scenario.noisy else 1
        rng, history = np.random.default_rng(scenario.seed), scenario.history
        tracker = _Tracker(self, n_copies, own_levels=True)
        past = arrange(history, self.hidden, float)
        for k, seen in enumerate(np.tile(history.counts > 0, n_draws)):
            now = slice(k, k + 1)
            where = past.timeline.gaps[now], past.inputs[:, now], past.loads[:, now]
            tracker.advance(*where, past.relative_noise[now])
            measured = np.tile(past.levels[k], (n_copies, n_draws))
            guess = tracker.mean(np.where(seen, measured, tracker.levels)) if k else 0.0
            tracker.observe(np.where(seen, measured, guess))
        held = np.tile(scenario.held, n_draws)
        for k, inputs in enumerate(scenario.inputs[:, :, None], start=1):
            loads = loads_of(inputs, history.time[-1:] + k, self.hidden)
            tracker.advance(np.ones(1), inputs, loads, np.ones((1, n_genes)))
            jolt = tracker.std * mirrored_noise(tracker.std.shape, rng) if scenario.noisy else 0.0
            mean = tracker.levels
            # Each pass lets the step's own changes travel one edge further.
            for _ in range(2):
                mean = tracker.mean(mean)
                levels = mean = np.where(np.isnan(held), mean + jolt, held)
            tracker.observe(levels)
            yield (levels - jolt).reshape(-1, n_genes), tracker.variance.reshape(-1, n_genes)


class _Tracker:
    """Follows several series under every draw; unit k is gene k % n_genes of draw k // n_genes.

    With `own_levels` each draw has levels of its own, as in a simulation. Otherwise all draws read
    the same (series, gene) levels, and a term that they share is evaluated once.
    """

    def __init__(self, model: AveragedDynamics, n_series: int, own_levels: bool) -> None:
        self.n_draws, self.n_genes = model.draws.noise.shape
        n_units, responses = self.n_draws * self.n_genes, model.responses
        self.state = State._make(part.reshape(*part.shape[:-2], n_units) for part in model.draws)
        self.responses, self.own_levels = responses, own_levels
        slot, unit = np.nonzero(self.state.terms != responses.none)
        draw = unit // self.n_genes * own_levels
        keys, at = np.unique(
            draw * responses.none + self.state.terms[slot, unit], return_inverse=True
        )
        draw, self.terms = np.divmod(keys, responses.none)
        regulator, self.delays, self.kinds = responses.parts(self.terms)
        self.sources = draw * self.n_genes + model.regulators[regulator]
        n_fixed = len(self.state.coefficients) - len(self.state.terms)
        sizes = self.state.coefficients[n_fixed + slot, unit].astype(float)
        self.sizes = sparse.csr_array((sizes, (unit, at)), shape=(n_units, len(keys)))
        self.fixed_sizes = self.state.coefficients[:n_fixed]
        self.kinetics = self.state.kinetics.astype(float)
        self.filter = Filter(np.repeat(_new_series_variance(model.draws), n_series, axis=1), 1)
        self.levels: Floats = np.zeros((n_series, n_units if own_levels else self.n_genes))
        self.proteins: Floats = np.zeros((n_series, len(keys)))
        self.n_series, self.started = n_series, False

    def advance(self, gaps: Floats, inputs: Floats, loads: Floats, relative_noise: Floats) -> None:
        """Move to the next point; a single gap serves all series."""
        n = self.n_series if self.own_levels else len(gaps)
        self.levels, self.proteins = self.levels[:n], self.proteins[:n]
        gaps, loads = np.broadcast_to(gaps, n), np.broadcast_to(loads, (len(loads), n))
        steps = discretise(self.kinetics, gaps, loads, np.tile(relative_noise, self.n_draws))
        steps = steps._replace(measurement=np.broadcast_to(steps.measurement, steps.kept.shape))
        expected, variance = self.filter.advance(steps, slice(None))
        self.variance = variance * self.state.noise
        self.std = np.sqrt((variance + steps.measurement) * self.state.noise)
        self.gaps, self.pull = gaps[:, None], 1 - steps.kept
        self.undriven = expected[:, 0] + steps.kept * self._by_unit(self.levels)
        self.undriven += self.pull * (fixed_regressors(inputs) @ self.fixed_sizes)

    def mean(self, levels: Floats) -> Floats:
        """Return each unit's expected level, if the regulators reach `levels`."""
        return self._mean(self._values(levels)[1])

    def moments(self, levels: Floats, std: Floats | None = None) -> tuple[Floats, Floats]:
        """Return each gene's mean and variance over draws, for regulators at `levels` +- `std`."""
        if std is None:
            mean, variance = self.mean(levels), self.variance
        else:
            low, high = self._values(levels - std)[1], self._values(levels + std)[1]
            mean = self._mean((low + high) / 2)
            passed_on = self.sizes.power(2) @ ((high - low) / 2).T ** 2
            variance = self.variance + self.pull**2 * passed_on.T
        means, variances = np.reshape([mean, variance], (2, -1, self.n_draws, self.n_genes))
        return means.mean(axis=1), means.var(axis=1) + variances.mean(axis=1)

    def observe(self, levels: Floats) -> None:
        """Take in the levels at the present point."""
        if not self.started:
            self.levels, self.proteins, self.started = levels, levels[:, self.sources], True
        self.proteins, values = self._values(levels)
        self.filter.absorb((self._by_unit(levels) - self._mean(values))[:, None])
        self.levels = levels

    def _mean(self, values: Floats) -> Floats:
        return self.undriven + self.pull * (self.sizes @ values.T).T

    def _values(self, levels: Floats) -> tuple[Floats, Floats]:
        before, after = self.levels[:, self.sources], levels[:, self.sources]
        proteins, activity = advance_protein(self.proteins, before, after, self.gaps, self.delays)
        known, terms = self.responses, self.terms
        values = curve((activity - known.low[terms]) / known.span[terms], self.kinds)
        return proteins, (values - known.mean[terms]) / known.std[terms]

    def _by_unit(self, levels: Floats) -> Floats:
        return levels if self.own_levels else np.tile(levels, self.n_draws)


def _new_series_variance(draws: State) -> Floats:
    """Return the (effect, 1, unit) variance of an input's effect in a series not seen before."""
    variances = EFFECT_VARIANCES[draws.effect_levels].astype(float)
    n_effects, n_series, n_draws, n_genes = variances.shape
    common = variances.mean(axis=(1, 2, 3), keepdims=True)
    own = (variances.sum(axis=1, keepdims=True) + EFFECT_LOYALTY * common) / (
        n_series + EFFECT_LOYALTY
    )
    return own.reshape(n_effects, 1, n_draws * n_genes)
