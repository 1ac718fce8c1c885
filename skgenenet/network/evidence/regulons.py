"""How much each gene looks like each regulator's listed targets, not counting its own listing."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.network.evidence.profiles import Profiles, chunks, evenly_spaced

SHARPNESS = 2.5
# Noise variances, relative to the kernel's: one suits curated edges, the other a noisy list.
NOISE_LEVELS = 0.5, 10.0
# A regulator's own gene counts as this much of a target, which matters for small regulons.
OWN_GENE_WEIGHT = 0.5
N_INDUCING, JITTER = 1500, 1e-3
GROUP_NEIGHBOURS, MAX_GROUP = 3, 30


class Regulons(NamedTuple):
    """Predictions of a prior's edges, each made without the target and its group.

    Attributes
    ----------
    size : ndarray of shape (n_regulators, n_genes)
        The number of the regulator's other listed targets.
    excess : ndarray of shape (n_noise_levels, n_regulators, n_genes)
        How far the share of its targets among similar genes exceeds that among all.
    examined : ndarray of shape (n_genes,)
        How far a missing edge to this gene counts against the edge, from 0 to 1.
    """

    size: Floats
    excess: Floats
    examined: Floats


def predict_regulons(profiles: Profiles, member: Floats, regulators: Ints) -> Regulons:
    """Regress membership of each regulon on the genes' profiles, by a sparse Gaussian process.

    Parameters
    ----------
    profiles : Profiles
    member : ndarray of shape (n_regulators, n_genes)
        The weight of each listed edge, and 0 elsewhere. Every row has an edge.
    regulators : ndarray of shape (n_regulators,)
        Their positions among the genes, or -1 if not measured.
    """
    listed, totals = np.any(member > 0, axis=0), member.sum(axis=1)
    # A prior of many regulons says nothing of the genes that it omits. A list for one regulator
    # has no other negative examples, so their weight follows the concentration of the edges.
    concentration = np.sum((totals / totals.sum()) ** 2)
    examined = np.where(listed, 1, concentration**2).astype(np.float32)
    groups = _groups(profiles.neighbours, listed)
    size = totals[:, None] - member
    for group in groups:
        size[:, group] = (totals - member[:, group].sum(axis=1))[:, None]
    size = np.maximum(size, 0, out=size)

    basis = _kernel_basis(profiles.smoothed, listed)
    gram, moments = (basis * examined) @ basis.T, member @ basis.T
    moments += OWN_GENE_WEIGHT * (basis[:, regulators] * (regulators >= 0)).T
    excess = np.empty((len(NOISE_LEVELS), *member.shape), np.float32)
    for table, noise in zip(excess, NOISE_LEVELS, strict=True):
        factor = linalg.cholesky(gram + noise * np.eye(len(gram), dtype=gram.dtype), lower=True)
        design = linalg.solve_triangular(factor, basis, lower=True)
        weights = linalg.solve_triangular(factor, moments.T, lower=True).T
        _hold_out(member, weights, design, examined, groups, out=table)
        # Centring by a mean that included the target would leak its label.
        ones, constant = np.ones_like(member[:1]), np.empty_like(member[:1])
        _hold_out(ones, (design @ examined)[None], design, examined, groups, out=constant)
        del design
        table -= size * (constant / examined.sum())
    return Regulons(size, excess, examined)


def _groups(neighbours: Ints, listed: Bools) -> list[Ints]:
    """Join listed genes that are among each other's nearest neighbours, as in an operon.

    They are usually listed together, so predicting one from another would flatter the regulons.
    """
    near = neighbours[:, :GROUP_NEIGHBOURS]
    gene, other = np.repeat(np.arange(len(near)), near.shape[1]), near.ravel()
    both = listed[gene] & listed[other]
    links = sparse.csr_array((np.ones(both.sum()), (gene[both], other[both])), (len(near),) * 2)
    links = links.multiply(links.T).tocsr()
    _, label = connected_components(links, directed=False)
    # Long chains are cut into pieces, in an order that keeps linked genes close.
    order = reverse_cuthill_mckee(links, symmetric_mode=True)
    order = order[np.argsort(label[order], kind="stable")]
    chains = np.split(order, np.cumsum(np.bincount(label))[:-1])
    return [
        group
        for chain in chains
        if len(chain) > 1
        for group in np.array_split(chain, -(-len(chain) // MAX_GROUP))
    ]


def _kernel_basis(profiles: Floats, listed: Bools) -> Floats:
    """Return (feature, gene) values whose inner products approximate the kernel (Nyström)."""
    chosen = evenly_spaced(np.flatnonzero(listed), N_INDUCING)
    chosen = np.r_[chosen, evenly_spaced(np.flatnonzero(~listed), N_INDUCING - len(chosen))]
    kernel = np.exp(SHARPNESS * (profiles[:, chosen].T @ profiles - 1))
    # In double precision, as identical profiles make the matrix singular but for the jitter.
    factor = linalg.cholesky(kernel[:, chosen] + JITTER * np.eye(len(chosen)), lower=True)
    return linalg.solve_triangular(factor.astype(kernel.dtype), kernel, lower=True)


def _hold_out(
    labels: Floats,
    weights: Floats,
    design: Floats,
    examined: Floats,
    groups: list[Ints],
    out: Floats,
) -> None:
    """Write to `out` a ridge regression's exact predictions with each gene's group left out."""
    for part in chunks(len(examined), len(design)):
        leverage = examined[part] * np.sum(design[:, part] ** 2, axis=0)
        fitted = weights @ design[:, part]
        out[:, part] = (fitted - leverage * labels[:, part]) / (1 - leverage)
    for group in groups:
        hat = design[:, group].T @ design[:, group]
        rest = weights @ design[:, group] - labels[:, group] @ hat
        out[:, group] = rest @ np.linalg.inv(np.eye(len(group)) - hat)
