"""The scores from levels in the same sample, for any block of genes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from skgenenet.arrays import Floats, Ints
from skgenenet.network.problem import Problem
from skgenenet.network.scores.association import associate, association_score
from skgenenet.network.scores.profiles import Profiles
from skgenenet.network.scores.regulon import Regulons
from skgenenet.network.scores.signs import follow_activities


@dataclass(frozen=True)
class ExpressionScores:
    """Statistics of each (regulator, gene) pair, none of which has seen that pair's listing.

    Attributes
    ----------
    base_rate : float
        A regulator's share of the genes as targets, if nothing is known of it.
    association : ndarray of shape (n_regulators, n_genes)
    is_symmetric : bool
        Whether a negative association counts as much as a positive one.
    named : ndarray
        The regulators that the prior gives targets. The other fields cover only those.
    member : sparse array of shape (n_named, n_genes)
    regulons : Regulons or None
    activity : ndarray of shape (n_named, n_genes)
    """

    base_rate: float
    association: Floats
    is_symmetric: bool
    named: Ints
    member: sparse.csr_array
    regulons: Regulons | None
    activity: Floats

    @classmethod
    def of(cls, problem: Problem) -> ExpressionScores:
        """Measure them on the training samples."""
        levels, regulators = problem.samples, problem.candidates.positions
        profiles, prior = Profiles.of(levels), problem.candidates.listed
        named, row = np.unique(prior.regulator, return_inverse=True)
        weight, shape = np.nan_to_num(prior.probability, nan=1), (len(named), levels.shape[1])
        member = sparse.csr_array((weight, (row, prior.target)), shape, np.float32)
        own, courses = regulators[named], problem.courses
        is_perturbed = problem.candidates.regulator_names(courses.genes).isin(
            courses.perturbations.genes
        )
        return cls(
            problem.candidates.base_rate,
            associate(profiles, regulators, is_perturbed, problem.cells),
            problem.cells is not None,
            named,
            member,
            Regulons.of(profiles, member) if len(named) else None,
            follow_activities(profiles.whitened, own, prior._replace(regulator=row), weight),
        )

    def __call__(self, genes: Ints, real: sparse.csr_array) -> tuple[Floats, dict[str, Floats]]:
        """Return the (regulator, gene) rates, and the scores by name, for some genes.

        `real` holds each listed edge's probability before its own evidence.
        """
        base, named = self.base_rate, self.named
        association = association_score(
            self.association.take(genes, axis=1), base, self.is_symmetric
        )
        rate, scores = np.full_like(association, base), {"association": association}
        if self.regulons is None:
            return rate, scores
        listed, own = (self.regulons.shares(x, genes) for x in (self.member, real[named]))
        rate[named] += own
        broad, precision = self.regulons.broad.take(genes, axis=1), own / (listed + 1e-9)
        # A regulon shows a regulator better than its mRNA does, and takes over as it grows.
        has_regulon = listed / (listed + base)
        association[named] *= 1 - has_regulon
        of_named = {
            "regulon": np.arcsinh(broad / rate[named]),
            "close targets": 20 * precision * self.regulons.close.take(genes, axis=1),
            "rivals": np.log1p(10 * broad.clip(0).sum(axis=0)),
            "activity": np.log1p(self.activity.take(genes, axis=1) ** 2 / 2),
            "has a regulon": has_regulon,
        }
        for name, values in of_named.items():
            scores[name] = np.zeros_like(rate)
            scores[name][named] = values
        return rate, scores

    def signs(self, genes: Ints) -> Floats:
        """Return (regulator, gene) z-scores that are positive for activation."""
        table = self.association.take(genes, axis=1)
        table[self.named] = self.activity.take(genes, axis=1)
        return table
