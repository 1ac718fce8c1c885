"""What follows when a regulator's activity is silenced, where the dynamics cannot say.

Its likely targets fall or rise. So does every gene that varies with its activity among the
unperturbed samples, since a real knockout moves a whole programme. And it shares what these two
missed in the mutants that were measured, such as slower growth.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from skgenenet.arrays import Floats, Ints
from skgenenet.dynamics.responses import Responses
from skgenenet.knowledge.candidates import MIN_REGULON
from skgenenet.study.courses import TimeCourses

# The log2 change of a direct target.
DIRECT_EFFECT = 1.0
# How many standard deviations silence lowers the activity by: that of the targets, and the mRNA.
FROM_TARGETS, FROM_MRNA = 0.5, 0.4
# A mutant is compared at equal times, so the trend that all series share counts only so much.
TREND_WEIGHT = 0.3
# A regulator's reach is its number of prior targets, plus so many.
UNLISTED_TARGETS = 10
# The error of a change: in the gene's standard deviations, and as a share of the change itself.
BASE_ERROR, CHANGE_ERROR = 0.5, 0.7
# And this share of the variance among the measured mutants. Most of that is in a few of them.
MUTANT_ERROR = 0.2


@dataclass(frozen=True)
class Programmes:
    """The changes of the modelled genes, in the model's units.

    Attributes
    ----------
    training : TimeCourses
    regulators : pandas.Index
    edges : sparse array of shape (n_regulators, n_genes)
        Each probability, with the edge's sign.
    n_listed : ndarray of shape (n_regulators,)
        The number of each one's targets in the prior.
    per_doubling : ndarray of shape (n_genes,)
    """

    training: TimeCourses
    regulators: pd.Index
    edges: sparse.csr_array
    n_listed: Ints
    per_doubling: Floats

    def __call__(self, regulator: int) -> tuple[Floats, Floats]:
        """Return each gene's change when this regulator is silenced, and the variance of that."""
        reach, (shared, scatter) = self.n_listed[regulator] + UNLISTED_TARGETS, self._unexplained
        change = self._own_change(regulator) + reach * shared
        probability = np.abs(self.edges[[regulator]].toarray()[0])
        direct = probability * (1 - probability) * (DIRECT_EFFECT * self.per_doubling) ** 2
        return change, BASE_ERROR**2 + (CHANGE_ERROR * change) ** 2 + direct + reach * scatter

    @cached_property
    def genes(self) -> Ints:
        """Each regulator's position among the modelled genes, or -1."""
        return self.training.genes.astype(object).get_indexer(self.regulators)

    def _own_change(self, regulator: int) -> Floats:
        edges, variation = self.edges[[regulator]].toarray()[0], self._variation
        activity = np.zeros(len(variation))
        if self.n_listed[regulator] >= MIN_REGULON:
            activity += FROM_TARGETS * _standardised(variation @ edges)
        if (gene := self.genes[regulator]) >= 0:
            activity += FROM_MRNA * _standardised(variation[:, gene])
        return -DIRECT_EFFECT * edges * self.per_doubling - activity @ variation / len(variation)

    @cached_property
    def _variation(self) -> Floats:
        """The unperturbed (sample, gene) levels about their mean; zeros if there are none."""
        training = self.training
        is_normal = (training.perturbations.strains == 0)[training.point]
        if not is_normal.any():
            return np.zeros((1, len(training.genes)), np.float32)
        levels = training.filled_rows[is_normal].astype(np.float32)
        levels -= levels.mean(axis=0)
        moment = np.where(training.steady, np.nan, training.time)[training.point][is_normal]
        alike = pd.get_dummies(moment, dummy_na=True).to_numpy(np.float32)
        trend = alike @ (alike.T @ levels / alike.sum(axis=0).clip(1)[:, None])
        return levels - (1 - TREND_WEIGHT) * trend

    @cached_property
    def _unexplained(self) -> tuple[Floats | float, Floats | float]:
        """Regress what is missed in single mutants on their reach; give the variance per reach."""
        responses, perturbed = Responses.of(self.training), self.training.perturbations.genes
        single = np.flatnonzero(responses.perturbed.sum(axis=1) == 1)
        if len(single) < 3:
            return 0.0, 0.0
        mutated = perturbed[responses.perturbed[single].argmax(axis=1)]
        rows = self.regulators.get_indexer(mutated)
        reach = np.where(rows >= 0, self.n_listed[rows], 0) + UNLISTED_TARGETS
        missed = responses.mean[single]
        for errors, row in zip(missed, rows, strict=True):
            errors -= self._own_change(row) if row >= 0 else 0
        held = self.training.genes.get_indexer(mutated)
        missed[held >= 0, held[held >= 0]] = 0
        scatter = (missed**2).sum(axis=0) / reach.sum()
        # Along the axes on which unperturbed samples vary, mutants may only be badly matched.
        _, singular, axes = np.linalg.svd(self._variation, full_matrices=False)
        missed -= (missed @ axes.T * (singular**2 / (singular**2 + len(self._variation)))) @ axes
        # The rest counts as far as the other mutants predict each one.
        total, weight = reach @ missed, reach @ reach
        others = (total - reach[:, None] * missed) * (reach / (weight - reach**2))[:, None]
        share = np.clip(np.vdot(others, missed) / (np.vdot(others, others) + 1e-12), 0, 1)
        return share * total / weight, MUTANT_ERROR * scatter


def _standardised(values: Floats) -> Floats:
    return values / (values.std() + 1e-9)
