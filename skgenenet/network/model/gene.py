"""A block of units' regression on their terms, and the sampling of all but the terms."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.network.data.design import Design
from skgenenet.network.mcmc.term_step import PRECISION
from skgenenet.network.model.kalman import UNHEARD, Steps, discretise, whiten
from skgenenet.network.model.priors import EFFECT_VARIANCES

# The prior variance of a term's coefficient; the target's variance is 1. Relative to that, the
# standard deviations of the basal level and of an input's typical effect in all series.
TERM_VARIANCE, BASAL_SCALE, INPUT_SCALE = 0.15, 6.0, 0.5
MIN_RIDGE = 1e-3
KINETICS_JUMP = np.array([[0.4], [0.9], [1.2]])
KINETICS_LIMIT = 10.0
# How many of a gene's own series it takes to outweigh the other genes' effect levels.
EFFECT_LOYALTY = 3.0


class State(NamedTuple):
    """Where each unit's chain stands; the units are on the last axis."""

    terms: Ints  # (slot, unit)
    kinetics: Floats  # (3, unit)
    effect_levels: Ints  # (effect, series, unit)
    noise: Floats  # (unit,)
    coefficients: Floats  # (basal level + input + slot, unit)

    @property
    def ridge(self) -> Floats:
        """The noise variance over a coefficient's prior variance."""
        return np.maximum(self.noise / TERM_VARIANCE, MIN_RIDGE).astype(np.float32)

    @property
    def fixed_scales(self) -> Floats:
        """The prior scales of the basal level and of the inputs' effects.

        An effect widens its own prior, as under a Cauchy prior: most are small, but a few are not.
        """
        effects = self.coefficients[1 : -len(self.terms)]
        scales = np.sqrt((INPUT_SCALE**2 + effects**2 / TERM_VARIANCE) / 2)
        return np.vstack([np.full_like(self.coefficients[:1], BASAL_SCALE), scales])

    def repeated(self, times: int) -> "State":
        """Return so many copies of the units, side by side."""
        return State._make(np.tile(part, times) for part in self)


def fixed_regressors(inputs: Floats) -> Floats:
    """Return the (point, regressor) drives that every gene has, for (input, point) inputs."""
    return np.c_[np.ones(inputs.shape[1], inputs.dtype), inputs.T]


@dataclass(frozen=True)
class Regression:
    """The data of a block of units.

    Attributes
    ----------
    design : Design
        With a column of levels per unit.
    values : ndarray of shape (n_points, n_terms + 1)
        Every term at every point.
    """

    design: Design
    values: Floats

    @cached_property
    def n_seen(self) -> Floats:
        """Each unit's number of points with a measurement."""
        return (self.design.relative_noise < UNHEARD / 2).sum(axis=0, dtype=np.float32)

    def whitened(self, state: State, terms: Ints) -> tuple[Floats, Floats]:
        """Return the whitened target, fixed regressors and (term, unit) terms, and the variances.

        The columns have shape (n_units, n_points, n_columns).
        """
        fixed = fixed_regressors(self.design.inputs)
        n_fixed = 1 + fixed.shape[1]
        changes = self.values.take(np.pad(terms, ((n_fixed, 0), (0, 0))), axis=1, mode="wrap")
        changes[:, 1:n_fixed] = fixed[:, :, None] * state.fixed_scales
        steps, target = self._steps(state)
        changes *= (1 - steps.kept)[:, None]
        changes[:, 0] = target
        variances = self._whiten(changes, steps, state)
        return np.ascontiguousarray(changes.transpose(2, 0, 1)), variances

    def resample_kinetics(
        self, state: State, mean: Floats, std: Floats, rng: np.random.Generator
    ) -> State:
        """Take a Metropolis step in the kinetics, then draw the noise and the coefficients."""
        n_units = len(state.noise)
        jump = KINETICS_JUMP * rng.normal(size=(3, n_units)) * rng.uniform(0.4, 1.6, n_units)
        kinetics = np.c_[state.kinetics, (state.kinetics + jump).astype(np.float32)]
        both = state.repeated(2)._replace(kinetics=kinetics)
        columns, variances = self.whitened(both, both.terms)
        # With the target last, the factor's last row holds the fit and the residual's length.
        gram = np.roll(columns.mT @ columns, (-1, -1), axis=(1, 2)).astype(float)
        diagonal = np.einsum("ukk->uk", gram)
        diagonal += PRECISION * (diagonal + 1e-4)
        diagonal[:, :-1] += both.ridge[:, None]
        factor = np.linalg.cholesky(gram)
        logs, n_seen = np.log(np.diagonal(factor, axis1=1, axis2=2)), self.n_seen
        fit = -logs[:, :-1].sum(axis=1) - np.tile(n_seen, 2) * logs[:, -1]
        fit -= 0.5 * (
            np.log(variances).sum(axis=0) + (((kinetics.T - mean) / std) ** 2).sum(axis=1)
        )
        fit[np.abs(kinetics).max(axis=0) > KINETICS_LIMIT] = -np.inf
        moves = rng.exponential(size=n_units) > fit[:n_units] - fit[n_units:]
        kept = np.arange(n_units) + n_units * moves
        factor = factor[kept]
        noise = factor[:, -1, -1] ** 2 / n_seen
        drawn = rng.normal(factor[:, -1, :-1], np.sqrt(noise)[:, None])
        coefficients = np.linalg.solve(factor[:, :-1, :-1].mT, drawn[:, :, None])[:, :, 0].T
        coefficients[: -len(state.terms)] *= state.fixed_scales
        return state._replace(
            kinetics=kinetics[:, kept], noise=noise, coefficients=coefficients.astype(np.float32)
        )

    def resample_effects(
        self, state: State, effect: int, weights: Floats, rng: np.random.Generator
    ) -> State:
        """Draw, for each series, whether one input acts there not at all, weakly or strongly."""
        levels = np.arange(len(EFFECT_VARIANCES))
        trial = state.repeated(len(levels))
        trial.effect_levels[effect] = levels.repeat(len(state.noise))
        surprises, variances = self.residuals(trial)
        cost = self.design.timeline.sum_by_series(surprises**2 + np.log(variances))
        own = state.effect_levels[effect][:, None] == levels[:, None]
        score = np.log(own.sum(axis=0) - own + EFFECT_LOYALTY * weights[:, None])
        score += rng.gumbel(size=own.shape) - 0.5 * cost.reshape(own.shape)
        effect_levels = state.effect_levels.copy()
        effect_levels[effect] = score.argmax(axis=1)
        return state._replace(effect_levels=effect_levels)

    def residuals(self, state: State) -> tuple[Floats, Floats]:
        """Return the (point, unit) surprises in standard deviations, and their variances."""
        fixed, n_slots = fixed_regressors(self.design.inputs), len(state.terms)
        drive = fixed @ state.coefficients[:-n_slots]
        terms = self.values.take(state.terms, axis=1)
        drive += np.einsum("psu,su->pu", terms, state.coefficients[-n_slots:])
        steps, changes = self._steps(state)
        changes -= (1 - steps.kept) * drive
        variances = self._whiten(changes[:, None], steps, state)
        return changes / np.sqrt(state.noise, dtype=np.float32), variances

    def _steps(self, state: State) -> tuple[Steps, Floats]:
        """Return the model's coefficients and the target's changes; the units may be repeated."""
        timeline, copies = self.design.timeline, len(state.noise) // self.design.levels.shape[1]
        levels = np.tile(self.design.levels, copies)
        noise = np.tile(self.design.relative_noise, copies)
        steps = discretise(state.kinetics, timeline.gaps, self.design.loads, noise)
        return steps, levels - steps.kept * levels[timeline.previous]

    def _whiten(self, changes: Floats, steps: Steps, state: State) -> Floats:
        return whiten(changes, steps, EFFECT_VARIANCES[state.effect_levels], self.design.timeline)
