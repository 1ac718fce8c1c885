"""How much each gene looks like each regulator's listed targets, not counting its own listing."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.network.scores.profiles import Profiles, chunks, evenly_spaced

SHARPNESS = 2.5
# Noise variances, relative to the kernel's: one follows the closest genes, the other a wide range.
CLOSE_NOISE, BROAD_NOISE = 0.5, 10.0
N_INDUCING = 1000


class Regulons(NamedTuple):
    """Predictions of a prior's edges, each made without the target and its group.

    Attributes
    ----------
    close, broad : ndarray of shape (n_regulators, n_genes)
        How far the share of the regulator's targets among similar genes exceeds that among all.
    examined : ndarray of shape (n_genes,)
        How far a missing edge to this gene counts against the edge, from 0 to 1.
    group : sparse array of shape (n_genes, n_genes)
        Whether two genes are left out together.
    """

    close: Floats
    broad: Floats
    examined: Floats
    group: sparse.csr_array

    @classmethod
    def of(cls, profiles: Profiles, member: sparse.csr_array) -> Regulons:
        """Regress (regulator, gene) membership on the profiles, by a sparse Gaussian process."""
        listed, totals = member.sum(axis=0) > 0, member.sum(axis=1)
        # A prior of many regulons says nothing of the genes that it omits. A list for one regulator
        # has no other negative examples, so their weight follows the concentration of the edges.
        examined = np.where(listed, 1, np.sum((totals / totals.sum()) ** 2) ** 2).astype(np.float32)
        label = _groups(profiles.whitened, listed)
        in_group = sparse.csr_array((np.ones(len(label), np.float32), (label, np.r_[: len(label)])))
        basis, variances = _kernel_basis(profiles.smoothed, listed, examined)
        # The last row is a constant. Centring by a mean that held the target would leak its label.
        labels = sparse.vstack([member, sparse.csr_array(examined[None])], "csc")
        moments = labels @ basis.T
        close, broad = np.empty((2, *member.shape), np.float32)
        result = cls(close, broad, examined, in_group.T @ in_group)
        share = result.shares(member, slice(None))
        groups = [x for x in pd.Series(label).groupby(label).indices.values() if len(x) > 1]
        for excess, noise in (close, CLOSE_NOISE), (broad, BROAD_NOISE):
            predicted = hold_out(labels, moments, basis, 1 / (variances + noise), examined, groups)
            np.subtract(predicted[:-1], share * predicted[-1], out=excess)
        return result

    def shares(self, member: sparse.csr_array, genes: Ints | slice) -> Floats:
        """Return each regulator's share of the examined genes, apart from each gene's group."""
        others = member.sum(axis=1)[:, None] - (member @ self.group[:, genes]).toarray()
        return np.maximum(others / self.examined.sum(), 0, dtype=np.float32)


def hold_out(
    labels: sparse.csc_array,
    moments: Floats,
    basis: Floats,
    variances: Floats,
    weight: Floats,
    groups: list[Ints],
) -> Floats:
    """Return a ridge regression's exact predictions with each gene, or its group, left out.

    The (row, gene) `labels` are multiplied by the genes' `weight`, which is 1 within groups. The
    rows of `basis` are orthogonal under that weight, and have coefficients of these `variances`.
    """
    fitted, hat = (moments * variances) @ basis, np.einsum("f,fg,fg->g", variances, basis, basis)
    by_group, entries = [fitted[:, group] for group in groups], labels.tocoo()
    fitted[entries.coords] -= hat[entries.col] * entries.data
    fitted /= 1 - weight * hat
    for group, before in zip(groups, by_group, strict=True):
        hat = (basis[:, group].T * variances) @ basis[:, group]
        rest = before - labels[:, group] @ hat
        fitted[:, group] = rest @ np.linalg.inv(np.eye(len(group), dtype=hat.dtype) - hat)
    return fitted


def _groups(profiles: Floats, listed: Bools) -> Ints:
    """Join each listed gene with its nearest neighbour if that is listed too, as in an operon.

    They are usually listed together, so predicting one from another would flatter the regulons.
    """
    genes, nearest = np.flatnonzero(listed), np.arange(len(listed))
    for part in chunks(len(genes), len(listed)):
        correlation = profiles[:, genes[part]].T @ profiles
        np.put_along_axis(correlation, genes[part, None], -1, axis=1)
        nearest[genes[part]] = correlation.argmax(axis=1)
    genes = genes[listed[nearest[genes]]]
    links = sparse.csr_array((np.ones(len(genes)), (genes, nearest[genes])), (len(listed),) * 2)
    return connected_components(links, directed=False)[1]


def _kernel_basis(profiles: Floats, listed: Bools, weight: Floats) -> tuple[Floats, Floats]:
    """Return (feature, gene) values whose inner products approximate the kernel (Nyström).

    The features are orthogonal under the genes' `weight`; also returns their squared lengths.
    """
    chosen = evenly_spaced(np.flatnonzero(listed), N_INDUCING)
    chosen = np.r_[chosen, evenly_spaced(np.flatnonzero(~listed), N_INDUCING - len(chosen))]
    kernel = (SHARPNESS * profiles[:, chosen].T) @ profiles - SHARPNESS
    np.exp(kernel, out=kernel)
    # In double precision, as identical profiles make the matrix singular but for the jitter.
    factor = linalg.cholesky(kernel[:, chosen] + 1e-3 * np.eye(len(chosen)), lower=True)
    whitener = linalg.solve_triangular(factor, np.eye(len(chosen)), lower=True).astype(np.float32)
    counted = whitener @ (kernel[:, weight > 1e-3] * np.sqrt(weight[weight > 1e-3]))
    lengths, axes = linalg.eigh(counted @ counted.T, driver="evd")
    return (axes.T @ whitener) @ kernel, lengths.clip(0)
