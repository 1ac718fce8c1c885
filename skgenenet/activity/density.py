"""The factor model's density of a sample whose labels are unknown, for choosing among models."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from skgenenet.activity.variances import Variances
from skgenenet.arrays import Floats

N_ITERATIONS = 8


class Density(NamedTuple):
    """Standardised levels are N(0, B' diag(variances) B + noise I), for regulons and factors in B.

    Attributes
    ----------
    mean, std : ndarray of shape (n_genes,)
    basis : sparse array of shape (n_components, n_genes)
    variances : ndarray of shape (n_components,)
    noise : float
    """

    mean: Floats
    std: Floats
    basis: sparse.csr_array
    variances: Floats
    noise: float

    @classmethod
    def of(cls, levels: Floats, loadings: sparse.csr_array) -> Density:
        """Learn the variances from (sample, gene) levels, for (component, gene) loadings."""
        mean = np.nanmean(levels, axis=0)
        centred = np.nan_to_num(levels - mean)
        errors = linalg.helmert(len(levels)) @ centred
        std = np.sqrt(Variances.of(errors, True, mean).variance * (1 + 1 / len(levels)))
        basis = sparse.csr_array(loadings / std)
        basis = sparse.csr_array(basis / np.sqrt(basis.power(2).sum(axis=1) + 1e-30)[:, None])
        model, standard = cls(mean, std, basis, np.ones(basis.shape[0]), 1.0), centred / std
        for _ in range(N_ITERATIONS):  # MacKay's updates, with a unit prior on each variance.
            scores, factor = model._posterior(standard)
            doubt = linalg.cho_solve(factor, np.eye(len(model.variances))).diagonal()
            used = 1 - doubt / model.variances
            variances = ((scores**2).sum(axis=0) + 1) / (len(levels) * used + 1)
            residual = np.mean((standard - scores @ basis) ** 2)
            noise = (residual * len(std) + 1) / (len(std) - used.sum() + 1)
            model = model._replace(variances=variances, noise=noise * (1 + 1 / len(levels)))
        return model

    def log_density(self, levels: Floats) -> Floats:
        """Return each sample's log density per gene. A gap counts as a typical value."""
        standard = np.nan_to_num((levels - self.mean) / self.std)
        scores, (factor, _) = self._posterior(standard)
        squares = np.vecdot(standard, standard - scores @ self.basis) / self.noise
        squares += np.isnan(levels).sum(axis=1)
        log_determinant = 2 * np.log(factor.diagonal()).sum() + np.log(self.variances).sum()
        log_determinant += np.log(2 * np.pi * self.noise * self.std**2).sum()
        return -(squares + log_determinant) / (2 * len(self.std))

    def _posterior(self, standard: Floats) -> tuple[Floats, tuple]:
        """Return the components' posterior means, and the Cholesky factor of their precision."""
        gram = (self.basis @ self.basis.T).toarray()
        factor = linalg.cho_factor(gram / self.noise + np.diag(1 / self.variances))
        return linalg.cho_solve(factor, self.basis @ standard.T / self.noise).T, factor
