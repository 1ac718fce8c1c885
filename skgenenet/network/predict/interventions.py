"""Long-run levels with some genes held, in the model's units.

Three things are joined: the dynamics, by their weight; the programmes, by the rest; and the
measured responses to single mutants, which correct what those two get wrong about them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.dynamics.responses import Responses, nearest_inputs
from skgenenet.network.predict.dynamics import NetworkDynamics
from skgenenet.network.predict.long_run import LongRun, long_run, spread_starts
from skgenenet.network.predict.programmes import Programmes
from skgenenet.study.courses import TimeCourses

# Many interventions are run in batches of so many values, and with fewer draws beyond so many.
BATCH_VALUES, TOTAL_VALUES = 200_000, 1_000_000
MIN_DRAWS = 2
# A single one is run with so many draws times genes.
SINGLE_VALUES = 320_000
# A level is new if it lies this share of the observed range beyond that.
NEW_GROUND = 0.12


class Intervention(NamedTuple):
    """The genes at the positions `genes` are held at `levels`; `silenced` ones lose all activity.

    Both may include regulators that are not measured, which are numbered after the genes.
    """

    genes: Ints
    levels: Floats
    silenced: Bools


class Outcome(NamedTuple):
    """What becomes of the genes.

    Attributes
    ----------
    levels, swing : ndarray of shape (n_starts, n_draws, n_genes)
        The mean and variance over time.
    oscillates : bool
    error : ndarray of shape (n_genes,)
        The variance that comes from measuring the mutants.
    precision : ndarray of shape (n_genes,)
        That of a measurement of this very intervention; 0 if there is none.
    doubt : ndarray of shape (n_genes,)
        The variance of the programmes' part.
    """

    levels: Floats
    swing: Floats
    oscillates: bool
    error: Floats
    precision: Floats
    doubt: Floats


@dataclass(frozen=True)
class Simulator:
    """A fitted model under constant inputs.

    Attributes
    ----------
    dynamics : NetworkDynamics
    trust : float
        Their weight.
    programmes : Programmes
    programme_weight : float
        Their weight for a measured regulator. For any other it is 1.
    training : TimeCourses
    names : pandas.Index
        The modelled genes, and then the regulators that are not measured.
    inputs : ndarray of shape (n_inputs,)
    seed : int
    n_starts : int or None
        For each draw; by default as many as is cheap.
    """

    dynamics: NetworkDynamics
    trust: float
    programmes: Programmes
    programme_weight: float
    training: TimeCourses
    names: pd.Index
    inputs: Floats
    seed: int
    n_starts: int | None = None

    @cached_property
    def usual(self) -> Outcome:
        """The outcome with no gene held."""
        (levels,), (swing,), (oscillates,) = self._unperturbed
        normal = self.training.perturbations.strains == 0
        if normal.any() and not normal.all():
            # Dynamics without edges take the mutants for variation about one level.
            measured = self.training.filled[nearest_inputs(self.training, normal, self.inputs)]
            error = measured.mean(axis=0) - levels
            levels = levels + (1 - self.trust) * error
        return Outcome(levels, swing, bool(oscillates), *np.zeros((3, levels.shape[-1])))

    def for_many(self, n_interventions: int) -> Simulator:
        """Return a simulator with as many paths as so many interventions can afford."""
        n_draws = max(TOTAL_VALUES // (n_interventions * len(self.training.genes)), MIN_DRAWS)
        return replace(self, dynamics=self.dynamics.thinned(n_draws), n_starts=1)

    def for_one(self) -> Simulator:
        """Return a simulator with as many paths as one intervention can afford."""
        n_draws = max(SINGLE_VALUES // len(self.training.genes), MIN_DRAWS)
        return replace(self, dynamics=self.dynamics.thinned(n_draws))

    @property
    def n_affordable(self) -> int:
        """The number of interventions that can be run in seconds."""
        if not self.trust:
            return len(self.names)
        return TOTAL_VALUES // (MIN_DRAWS * len(self.training.genes))

    def outcomes(self, interventions: list[Intervention]) -> Iterator[Outcome]:
        """Predict each intervention."""
        size = max(BATCH_VALUES // self._starts.size, 1)
        for start in range(0, len(interventions), size):
            batch = interventions[start : start + size]
            mutants = [self._mutants(one) for one in batch]
            measured = sorted({(gene, strain) for some in mutants for gene, _, strain in some})
            predicted = self._predict(batch + [self._as_measured(*pair) for pair in measured])
            singles = dict(zip(measured, predicted[len(batch) :], strict=True))
            for one, some, outcome in zip(batch, mutants, predicted, strict=False):
                for gene, level, strain in some:
                    outcome = self._corrected(outcome, gene, level, strain, singles[gene, strain])
                yield self._finished(outcome, one)

    def novelty(self, intervention: Intervention, outcome: Outcome) -> Floats:
        """Say, from 0 to 1, how far each regulator goes beyond its levels in the training data."""
        levels = outcome.levels.mean(axis=(0, 1))
        beyond = np.zeros(len(self.names))
        low, high = self._observed_range
        beyond[: len(levels)] = (
            (levels - levels.clip(low, high)) / (NEW_GROUND * (high - low))
        ) ** 2
        unmeasured = intervention.genes[intervention.genes >= len(levels)]
        beyond[unmeasured[~self._single_mutants[unmeasured].any(axis=1)]] = np.inf
        return -np.expm1(-beyond[self._regulators])

    def _predict(self, interventions: list[Intervention]) -> list[Outcome]:
        held = np.full((len(interventions), len(self.names)), np.nan, np.float32)
        for row, one in zip(held, interventions, strict=True):
            row[one.genes] = one.levels
        trust, usual, n_genes = self.trust, self.usual, len(self.training.genes)
        run = self._long_run(held[:, :n_genes]) if trust else None
        outcomes = []
        for k, one in enumerate(interventions):
            shift, doubt = self._programme(one)
            outcome = usual._replace(levels=usual.levels + shift, doubt=doubt)
            if run is not None:
                levels = outcome.levels + trust * (run.mean[k] - self._unperturbed.mean[0])
                oscillates = bool(run.oscillates[k])
                outcome = outcome._replace(levels=levels, swing=run.swing[k], oscillates=oscillates)
            outcomes.append(outcome)
        return outcomes

    def _programme(self, intervention: Intervention) -> tuple[Floats, Floats]:
        """Add up the held regulators' programmes. A level one std from the mean has full effect."""
        total = np.zeros((2, len(self.training.genes)), np.float32)
        for gene, level, is_silenced in zip(*intervention, strict=True):
            weight = self.programme_weight if gene < total.shape[1] else 1
            weight *= 1 if is_silenced else np.clip(-level, -1, 1)
            for row in np.flatnonzero(self._regulators == gene).tolist() if weight else ():
                change, variance = self.programmes(row)
                total += weight * change, weight**2 * variance
        return total[0], total[1]

    def _corrected(
        self, outcome: Outcome, gene: int, level: float, strain: int, single: Outcome
    ) -> Outcome:
        """Move the outcome by what the prediction of this gene's mutant missed."""
        responses, (low, high) = self._responses, self._observed_range
        change, measured = single.levels - self.usual.levels, responses.mean[strain]
        variance, error = change.var(axis=(0, 1)) + single.doubt, responses.error[strain] ** 2
        # Without dynamics for this gene, the spread of the paths says nothing of what they lack.
        in_dynamics = self.trust * (gene in self.programmes.genes)
        weight = np.maximum(
            variance / (variance + error), (1 - in_dynamics) * responses.probability[strain]
        )
        mismatch = 0.0
        if gene < len(measured):
            usual = self.usual.levels[..., gene].mean()
            mismatch = (level - usual) / (measured[gene] + 1e-9) - 1
            weight *= np.clip(1 + mismatch, 0, 1)
        levels = outcome.levels + weight * (measured - change)
        levels = levels.clip(np.minimum(outcome.levels, low), np.maximum(outcome.levels, high))
        precision = 1 / (error + (mismatch * (high - low) / 2) ** 2)
        total_error = outcome.error + weight * error
        return outcome._replace(levels=levels, error=total_error, precision=precision)

    def _finished(self, outcome: Outcome, intervention: Intervention) -> Outcome:
        is_gene = intervention.genes < len(self.training.genes)
        levels = outcome.levels.copy()
        levels[..., intervention.genes[is_gene]] = intervention.levels[is_gene]
        # Single mutants do not show how their effects combine.
        return outcome._replace(levels=levels, precision=outcome.precision * (len(is_gene) == 1))

    def _as_measured(self, gene: int, strain: int) -> Intervention:
        level = -np.inf
        if gene < len(self.training.genes):
            level = self.usual.levels[..., gene].mean() + self._responses.mean[strain, gene]
        return Intervention(np.array([gene]), np.array([level]), np.array([level < -1]))

    def _mutants(self, intervention: Intervention) -> list[tuple[int, float, int]]:
        """List the held genes that have single mutants, their levels, and the closest strains."""
        found = []
        for gene, level in zip(intervention.genes, intervention.levels, strict=True):
            if len(strains := np.flatnonzero(self._single_mutants[gene]).tolist()):
                levels = np.concatenate([self._as_measured(gene, x).levels for x in strains])
                closest = np.abs(levels - level).argmin() if np.isfinite(level) else 0
                found.append((gene, level, strains[closest]))
        return found

    def _long_run(self, held: Floats) -> LongRun:
        return long_run(self.dynamics, self._starts, self.inputs, held, self.seed)

    @cached_property
    def _unperturbed(self) -> LongRun:
        return self._long_run(np.full((1, len(self.training.genes)), np.nan, np.float32))

    @cached_property
    def _starts(self) -> Floats:
        return spread_starts(self.training.filled, self.dynamics.n_draws, self.n_starts)

    @cached_property
    def _regulators(self) -> Ints:
        """Their positions among the `names`."""
        genes = self.programmes.genes
        return np.where(genes >= 0, genes, len(self.training.genes) - 1 + np.cumsum(genes < 0))

    @cached_property
    def _responses(self) -> Responses:
        return Responses.of(self.training, self.inputs)

    @cached_property
    def _single_mutants(self) -> Bools:
        return self._responses.single_mutants(self.training, self.names)

    @cached_property
    def _observed_range(self) -> tuple[Floats, Floats]:
        return self.training.filled.min(axis=0), self.training.filled.max(axis=0)
