"""Predictions and simulated paths from posterior draws of the default method's model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats, Ints
from skgenenet.dynamics.design import Design, Loads, fixed_regressors
from skgenenet.dynamics.model.factors import SharedFactors
from skgenenet.dynamics.model.gene import Drive, GeneFilter, GeneParameters
from skgenenet.dynamics.model.kalman import DECAY, Steps, discretise
from skgenenet.dynamics.model.terms import EMPTY, TermLibrary, advance_protein, protein_levels
from skgenenet.network.predict.dynamics import Step, antithetic_normal, still_held
from skgenenet.study.courses import TimeCourses

N_PATHS, PATH_VALUES = 400, 400_000
# The first guess at the regulators' next levels rests on so many draws.
N_GUESS_DRAWS = 8


class _Filtered(NamedTuple):
    """One draw's pass over some series; `predicted` supposes the regulators' measured paths."""

    drive: Drive
    likelihood: GeneFilter
    noise: Floats
    predicted: Floats
    last_state: Floats


@dataclass(frozen=True)
class AveragedDynamics:
    """The inferred model, as draws that each have their own edges.

    Attributes
    ----------
    draws : GeneParameters
        Unit k is gene k % n_genes of draw k // n_genes.
    effect_variances : ndarray of shape (n_units, 1, n_effects)
        Of the effects in a new series, relative to the noise.
    n_genes : int
    library : TermLibrary
    regulators : ndarray of shape (n_regulators,)
        Their positions among the genes.
    loads : Loads
    factors : SharedFactors
    same_sample : bool
        Whether regulators act within the same sample.
    limits : ndarray of shape (2, n_genes)
        The lowest and highest level to which regulators can drive each gene in the long run.
    """

    draws: GeneParameters
    effect_variances: Floats
    n_genes: int
    library: TermLibrary
    regulators: Ints
    loads: Loads
    factors: SharedFactors
    same_sample: bool
    limits: Floats

    @property
    def n_draws(self) -> int:
        """The number of draws."""
        return len(self.draws.noise) // self.n_genes

    @property
    def decay(self) -> Floats:
        """Each gene's decay rate per time step."""
        return np.exp(self._by_draw(self.draws.kinetics[:, DECAY]).mean(axis=0))

    @property
    def noise(self) -> Floats:
        """Each gene's measurement variance."""
        return self._by_draw(self.draws.noise * self._unit_step.measurement).mean(axis=0)

    @property
    def fluctuation(self) -> Floats:
        """Each true level's variance about its steady state, shared factors included."""
        loadings = self.draws.fixed_coefficients[:, 1 + len(self.loads.preceding) :]
        total = self.draws.noise + loadings**2 @ self.factors.variance
        return np.maximum(self._by_draw(total).mean(axis=0) - self.noise, 0)

    def input_effects(self, training: TimeCourses) -> tuple[Floats, Floats]:
        """Return the (input, gene) mean and standard deviation of each input's direct effect."""
        effects = self.draws.coefficients[:, 1 : 1 + training.inputs.shape[1]]
        by_draw = effects.reshape(self.n_draws, self.n_genes, effects.shape[1]).astype(float)
        return by_draw.mean(axis=0).T, by_draw.std(axis=0).T

    def one_step(self, courses: TimeCourses) -> tuple[Floats, Floats]:
        """Return the (point, gene) mean and variance of the true level, given earlier points."""
        design = self._causal_design(courses)
        levels = design.levels.T[self.regulators]
        measured = self.library.along(self._used_terms, levels, levels, design)
        factors = design.fixed[len(design.fixed) - design.n_factors :]
        factor_errors = np.roll(factors.T, 1, axis=0) @ self.factors.transition - factors.T

        def predict(ends: Floats, std: Floats | float, spacing: int) -> tuple[Floats, Floats]:
            """Average over draws, for regulators that reach `ends` +- `std`."""
            low, high = (
                self.library.along(self._used_terms, levels, x, design)
                for x in (ends - std, ends + std)
            )
            shift, spread = (low + high) / 2 - measured, ((high - low) / 2) ** 2
            total, draws = np.zeros((3, *design.levels.shape)), range(0, self.n_draws, spacing)
            for draw in draws:
                drive, likelihood, noise, predicted, _ = self._filter(draw, design, measured)
                pull, sizes = 1 - likelihood.steps.decay_factor, drive.term_coefficients
                loadings = drive.fixed_coefficients[:, len(design.fixed) - design.n_factors :].T
                mean = predicted + pull * ((sizes @ shift).T + factor_errors @ loadings)
                passed_on = pull**2 * (
                    (sizes.power(2) @ spread).T + self.factors.std**2 @ loadings**2
                )
                total += mean, mean * mean, likelihood.gains.variance * noise + passed_on
            mean, square, variance = total / len(draws)
            return mean, np.maximum(square - mean * mean, 0) + variance

        # Regulators move on during the step too, so they are predicted first.
        unchanged = np.roll(levels, 1, axis=1) * ~courses.first
        guess, variance = predict(unchanged, 0.0, -(-self.n_draws // N_GUESS_DRAWS))
        guess = np.where(courses.held, design.levels, guess)
        ends, std = (x.T[self.regulators] for x in (guess, np.sqrt(variance + self.noise)))
        return predict(ends, std, 1)

    def continue_series(self, history: TimeCourses, inputs: Floats, seed: int) -> Iterator[Step]:
        """Simulate noisy paths from the end of one series, under (step, input) values."""
        rng, design = np.random.default_rng(seed), self._causal_design(history)
        n_copies = 2 * max(1, min(N_PATHS, PATH_VALUES // self.n_genes) // (2 * self.n_draws))
        levels = design.levels.T[self.regulators]
        values = self.library.along(self._used_terms, levels, levels, design)
        states = []
        for draw in range(self.n_draws):
            _, likelihood, noise, _, mean = self._filter(draw, design, values)
            variances, axes = np.linalg.eigh(likelihood.gains.covariance.T * noise[:, None, None])
            normal = antithetic_normal((n_copies, *variances.shape), rng) * variances.clip(0) ** 0.5
            states.append(mean.T + np.vecdot(axes, normal[:, :, None]))
        state = np.concatenate(states, axis=1)
        is_measured = np.tile(design.weights[-1] > 0, self.n_draws)
        measured = np.where(is_measured, np.tile(design.levels[-1], self.n_draws), state[..., 0])
        regulator, delay, _ = self.library.parts(self._paths.plain)
        proteins = protein_levels(levels, design.gaps)[delay, regulator, -1:]
        elapsed = history.elapsed[-1] + 1 + np.arange(len(inputs))
        effects = (state[..., 1:] @ load for load in self.loads(inputs.T, elapsed).T)
        held = still_held(history).repeat(n_copies, axis=0)
        normals = (antithetic_normal((n_copies, design.n_factors), rng) for _ in inputs)
        steps = zip(inputs, self.factors.paths(design.levels[-1], normals), strict=True)
        fixed = (fixed_regressors(np.tile(x[:, None], n_copies), scores.T) for x, scores in steps)
        return self._run(state[..., 0], measured, proteins, fixed, effects, held, rng)

    def relax(self, starts: Floats, inputs: Floats, held: Floats, seed: int) -> Iterator[Step]:
        """Follow (copy, draw, gene) levels without noise, but for (copy, gene) `held` ones."""
        levels = starts.reshape(len(starts), -1).astype(np.float32)
        effects = iter(np.zeros((len(inputs), 1), np.float32))
        # The shared factors stay at their means.
        fixed = fixed_regressors(inputs.T, np.zeros((len(self.factors.std), len(inputs))))
        proteins = _at_sources(levels, self._paths.sources)
        return self._run(levels, levels, proteins, iter(fixed.T[:, :, None]), effects, held, None)

    def thinned(self, n_draws: int) -> AveragedDynamics:
        """Return the same model with at most so many draws."""
        kept = np.linspace(0, self.n_draws, min(n_draws, self.n_draws), endpoint=False).astype(int)
        units = (kept[:, None] * self.n_genes + np.arange(self.n_genes)).ravel()
        draws = GeneParameters._make(part[units] for part in self.draws)
        return replace(self, draws=draws, effect_variances=self.effect_variances[units])

    def _run(
        self,
        levels: Floats,
        measured: Floats,
        proteins: Floats,
        regressors: Iterator[Floats],
        effects: Iterator[Floats],
        held: Floats,
        rng: np.random.Generator | None,
    ) -> Iterator[Step]:
        """Step (copy, unit) true levels on. As in fitting, regulators act by measured levels."""
        (drive, terms, plain, sources), (f, process, measurement) = self._paths, self._unit_step
        held, delays = np.tile(held, self.n_draws), self.library.parts(plain)[1][:, None]
        at_held, n_inputs = np.nonzero(~np.isnan(held)), len(self.loads.preceding)
        variance, shape = process * self.draws.noise, (len(levels), self.n_draws, self.n_genes)
        stds = np.sqrt([variance[0], measurement * self.draws.noise], dtype=np.float32)
        lowest, highest = np.tile(self.limits, self.n_draws)
        evaluate = self.library.evaluator(terms)
        for fixed, effect in zip(regressors, effects, strict=True):
            shock, error = 0.0, 0.0
            if rng is not None:
                shock, error = (std * antithetic_normal(levels.shape, rng) for std in stds)
            before = _at_sources(measured, sources)
            if rng is None:
                # Inputs beyond their observed range may take a gene beyond its own.
                unregulated = (drive.fixed_coefficients @ fixed).T
                low, high = np.minimum(lowest, unregulated), np.maximum(highest, unregulated)
            # Each pass lets the step's own changes travel one edge further.
            for _ in range(2):
                activity = advance_protein(
                    proteins, before, _at_sources(measured, sources), 1.0, delays
                )[1]
                values = evaluate(activity, fixed[1 : 1 + n_inputs])
                goal = drive(fixed, values) + effect
                mean = f * levels + (1 - f) * (
                    np.minimum(np.maximum(goal, low), high) if rng is None else goal
                )
                mean[at_held] = held[at_held]
                measured = mean + (shock + error)
            proteins = advance_protein(
                proteins, before, _at_sources(measured, sources), 1.0, delays
            )[0]
            levels = mean + shock
            yield Step(mean.reshape(shape), variance.reshape(1, *shape[1:]))

    def _filter(self, draw: int, design: Design, values: Floats) -> _Filtered:
        units = slice(draw * self.n_genes, (draw + 1) * self.n_genes)
        parameters = GeneParameters._make(part[units] for part in self.draws)
        rows = self._used_terms.searchsorted(parameters.terms[parameters.terms != EMPTY])
        drive = Drive.of(parameters, rows, len(values))
        variances = self.effect_variances[units].repeat(len(design.starts), axis=1)
        likelihood = GeneFilter.of(design, parameters.kinetics, variances)
        errors, last_state = likelihood.innovations(drive(design.fixed, values))
        return _Filtered(drive, likelihood, parameters.noise, design.levels - errors, last_state)

    def _causal_design(self, courses: TimeCourses) -> Design:
        """Fill each gap with the last value, since interpolation would look ahead."""
        carried = pd.DataFrame(courses.values).groupby(courses.series).ffill().fillna(0)
        levels = np.array(carried, np.float32, order="C")
        design = Design.of(courses, self.loads, levels @ self.factors.readout)
        return design._replace(levels=levels)

    @cached_property
    def _used_terms(self) -> Ints:
        return np.unique(self.draws.terms[self.draws.terms != EMPTY])

    @cached_property
    def _unit_step(self) -> Steps:
        return discretise(self.draws.kinetics, np.ones(1))

    @cached_property
    def _paths(self) -> _PathTerms:
        unit, slot = np.nonzero(self.draws.terms != EMPTY)
        n_terms = len(self._used_terms)
        keys = unit // self.n_genes * n_terms
        keys += self._used_terms.searchsorted(self.draws.terms[unit, slot])
        keys, rows = np.unique(keys, return_inverse=True)
        draw, terms = keys // max(n_terms, 1), self._used_terms[keys % max(n_terms, 1)]
        plain = self.library.plain_terms(terms)
        draw = np.r_[draw, draw[self.library.partner_regulators(terms) >= 0]]
        sources = draw * self.n_genes + self.regulators[self.library.parts(plain)[0]]
        return _PathTerms(Drive.of(self.draws, rows, len(keys)), terms, plain, sources)

    def _by_draw(self, values: Floats) -> Floats:
        return values.reshape(self.n_draws, self.n_genes)


def _at_sources(levels: Floats, sources: Ints) -> Floats:
    """Return (source, copy) levels, laid out so that arithmetic loops over the longer axis."""
    return levels.T[sources] if len(levels) > len(sources) else levels.take(sources, axis=1).T


class _PathTerms(NamedTuple):
    """In a simulation each draw has levels of its own: its terms, and the units that they read.

    `sources` has an entry for each of the terms' `plain` terms.
    """

    drive: Drive
    terms: Ints
    plain: Ints
    sources: Ints
