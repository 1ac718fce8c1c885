"""How genes vary together from cell to cell, by their ranks."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from skgenenet.arrays import Floats, Ints
from skgenenet.measurement.cells import Cells, Pools

# More cells than this change a correlation too little to be worth their time.
MAX_CELLS = 5000
N_METACELLS, N_COMPONENTS = 200, 20
RIDGE = 0.05


class Covariation(NamedTuple):
    """What the cells add to their pools.

    Attributes
    ----------
    correlation : ndarray of shape (n_regulators, n_genes)
        Over all cells.
    partial : ndarray of shape (n_regulators, n_genes)
        Within pools and batches, and given the other regulators.
    metacells : ndarray of shape (n_metacells, n_genes)
        The standardised means of small groups of similar cells.
    signal : ndarray of shape (n_genes,)
    is_pseudotime : bool
        These two as in `Pools`.
    """

    correlation: Floats
    partial: Floats
    metacells: Floats
    signal: Floats
    is_pseudotime: bool

    @classmethod
    def of(cls, cells: Cells, pools: Pools, genes: Ints, regulators: Ints) -> Covariation:
        """Measure it for the columns `genes`, among which `regulators` are positions."""
        distinct = np.flatnonzero(~cells.study.is_copy)
        chosen = np.sort(np.random.default_rng(0).permutation(distinct)[:MAX_CELLS])
        pool, batch = (
            np.unique(x[chosen], return_inverse=True)[1] for x in (pools.pool, cells.batch)
        )
        group = np.unique(pool + len(pool) * batch, return_inverse=True)[1]

        def ranked(block: sparse.csc_array) -> Floats:
            """Batches are compared within pools, so that a batch per time leaves the trend."""
            ranks = _ranks(block)
            if not batch.any():
                return ranks
            return _unit(ranks - _group_means(ranks - _group_means(ranks, pool), batch))

        def within(ranks: Floats) -> Floats:
            return _unit(ranks - _group_means(ranks, group))

        sources = np.hstack([*map(ranked, cells.blocks(chosen, genes[regulators]))])
        residuals, by_metacell = within(sources), _averaging(_metacells(sources))
        parts = [
            (sources.T @ ranks, residuals.T @ within(ranks), by_metacell @ ranks)
            for ranks in map(ranked, cells.blocks(chosen, genes))
        ]
        correlation, in_pools, metacells = map(np.hstack, zip(*parts, strict=True))
        metacells = _unit(metacells - metacells.mean(axis=0)) * np.float32(np.sqrt(len(metacells)))
        signal = pools.signal.to_numpy()[genes]
        return cls(
            correlation, _partial(in_pools, regulators), metacells, signal, pools.is_pseudotime
        )


def _ranks(block: sparse.csc_array) -> Floats:
    """Return centred ranks of length 1. Only the values other than 0 need sorting."""
    ranks, n = np.zeros(block.shape[::-1], np.float32), block.shape[0]
    for row, start, stop in zip(ranks, block.indptr, block.indptr[1:], strict=False):
        data, n_zeros = block.data[start:stop], n - (stop - start)
        ordered = np.sort(data)
        rank = (ordered.searchsorted(data) + ordered.searchsorted(data, "right")) / 2
        n_seen = n - np.isnan(data).sum()
        row[:] = (data < 0).sum() + (n_zeros - n_seen) / 2
        row[block.indices[start:stop]] = (rank + n_zeros * (data > 0) - n_seen / 2) * ~np.isnan(
            data
        )
    return _unit(ranks.T)


def _unit(columns: Floats) -> Floats:
    return columns / (np.linalg.norm(columns, axis=0) + 1e-12)


def _averaging(group: Ints) -> sparse.csr_array:
    weights = (1 / np.bincount(group)[group]).astype(np.float32)
    return sparse.csr_array((weights, (group, np.arange(len(group)))))


def _group_means(values: Floats, group: Ints) -> Floats:
    return (_averaging(group) @ values)[group]


def _metacells(ranks: Floats) -> Ints:
    """Group the cells by their regulators."""
    left, singular, _ = randomized_svd(ranks, min(N_COMPONENTS, *ranks.shape), random_state=0)
    distinct, cell = np.unique((left * singular).round(4), axis=0, return_inverse=True)
    if len(distinct) <= 2 * N_METACELLS:
        return cell
    from sklearn.cluster import KMeans  # Slow to import, and only many cells need it.

    groups = KMeans(N_METACELLS, n_init=1, max_iter=20, random_state=0).fit_predict(distinct)
    return np.unique(groups, return_inverse=True)[1][cell]


def _partial(correlation: Floats, regulators: Ints) -> Floats:
    """Turn (regulator, gene) correlations into partial ones, given the other regulators."""
    precision = np.linalg.inv(
        correlation[:, regulators] + np.float32(RIDGE) * np.eye(len(regulators), dtype=np.float32)
    )
    slopes, own = precision @ correlation, precision.diagonal()[:, None]
    unexplained = np.maximum(1 + RIDGE - np.vecdot(correlation.T, slopes.T), RIDGE)
    slopes /= np.sqrt(slopes**2 + own * unexplained)
    slopes[:, regulators] = -precision / np.sqrt(own * own.T)
    return slopes
