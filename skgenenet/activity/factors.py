"""Shared factors: patterns, such as growth, stress or an unnamed batch, in the samples' noise."""

from typing import NamedTuple

import numpy as np

from skgenenet.activity.design import Design
from skgenenet.activity.variances import Variances
from skgenenet.arrays import Floats
from skgenenet.base.standardisation import principal_components

MAX_FACTORS = 10
# Each factor needs so many contrasts that show the noise.
ERRORS_PER_FACTOR = 3
# No gene counts by more than so many of its standard deviations.
MAX_GENE_SCORE = 4.0
# A response may resemble a factor. So only as much is removed as chance would give: so many of the
# factor's standard deviations.
MAX_FACTOR_SCORE = 2.0


class Factors(NamedTuple):
    """The leading principal components of the standardised noise.

    Attributes
    ----------
    gene_std : ndarray of shape (n_genes,)
    axes : ndarray of shape (n_factors, n_genes)
        Orthonormal.
    std : ndarray of shape (n_factors,)
        Of a sample's score on each.
    rest : Variances
        Of the genes' noise without the factors.
    """

    gene_std: Floats
    axes: Floats
    std: Floats
    rest: Variances

    @classmethod
    def of(
        cls, design: Design, errors: Floats, noise: Variances, mean: Floats, n_factors: int | None
    ) -> Factors:
        """Find them in (contrast, gene) errors; by default those that stand out from noise."""
        gene_std = np.sqrt(noise.variance)
        standard = (errors / gene_std).clip(-MAX_GENE_SCORE, MAX_GENE_SCORE)
        if n_factors == 0 or len(errors) < ERRORS_PER_FACTOR:
            return cls(gene_std, standard[:0], np.zeros(0), noise)
        patterns, prominence = principal_components(standard)
        n = min(int((prominence > 1).sum()), MAX_FACTORS) if n_factors is None else n_factors
        n = min(n, len(errors) // ERRORS_PER_FACTOR, len(mean) // ERRORS_PER_FACTOR)
        axes = patterns[:, :n].T @ standard
        length = np.linalg.norm(axes, axis=1) + 1e-12
        if design.has_replicates:
            errors = np.linalg.qr(patterns[:, :n], "complete")[0][:, n:].T @ errors
        else:
            errors = errors - patterns[:, :n] @ axes * gene_std
        rest = Variances.of(errors, design.has_replicates, mean) if n else noise
        return cls(gene_std, axes / length[:, None], length / np.sqrt(len(standard)), rest)

    @property
    def loadings(self) -> Floats:
        """The (factor, gene) log2 changes per unit of score."""
        return self.axes * self.gene_std

    def remove(self, change: Floats, std: Floats) -> Floats:
        """Take the factors out of (contrast, gene) changes that have `std` samples' noise."""
        limit = MAX_GENE_SCORE * std[:, None]
        scores = (change / self.gene_std).clip(-limit, limit) @ self.axes.T
        limit = MAX_FACTOR_SCORE * std[:, None] * self.std
        return change - scores.clip(-limit, limit) @ self.loadings
