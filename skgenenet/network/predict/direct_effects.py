"""Regulators' activities, and the edges that the dynamics lack, as direct linear effects."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from skgenenet.arrays import Floats, Ints

# The standard error of such a slope, as a share of it.
SLOPE_ERROR = 0.5


@dataclass(frozen=True)
class Activities:
    """The map from standardised levels to each regulator's activity.

    Attributes
    ----------
    genes : ndarray of shape (n_regulators,)
        Each regulator's position among the modelled genes, or -1 if it is not measured.
    with_regulon : ndarray
        The regulators that the prior gives targets. The others' activity is their own level.
    weights : ndarray of shape (len(with_regulon), n_genes)
    """

    genes: Ints
    with_regulon: Ints
    weights: Floats

    def __call__(self, levels: Floats) -> Floats:
        """Return the (sample, regulator) activities."""
        activities = levels[:, self.genes] * (self.genes >= 0)
        activities[:, self.with_regulon] = levels @ self.weights.T
        return activities


@dataclass(frozen=True)
class DirectEffects:
    """What association and regulons add to the dynamics in a knockout.

    Attributes
    ----------
    trust : float
        The weight of the dynamics.
    activities : Activities
    activity_range : ndarray of shape (2, n_regulators)
        In the training data.
    probability, slope : sparse arrays of shape (n_regulators, n_genes)
        The probability of each edge beyond its share from the dynamics, and its slope per unit of
        activity.
    """

    trust: float
    activities: Activities
    activity_range: Floats
    probability: sparse.csr_array
    slope: sparse.csr_array

    def shifts(self, held: Floats, n_paths: int) -> Floats:
        """Return (path, gene) changes for regulators whose activities are `held` (NaN if free).

        An activity stays within its observed range, so -inf silences a regulator.
        """
        rows = np.flatnonzero(~np.isnan(held))
        moves = held[rows].clip(*self.activity_range[:, rows])
        probability, slope = self.probability[rows].toarray(), self.slope[rows].toarray()
        effect = moves[:, None] * slope
        variance = (probability * (1 + SLOPE_ERROR**2 - probability) * effect**2).sum(axis=0)
        normal = special.ndtri((np.arange(n_paths)[:, None] + 0.5) / n_paths)
        return (probability * effect).sum(axis=0) + normal / normal.std() * np.sqrt(variance)
