"""Genes' profiles without the factors that move thousands of genes together."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats, Ints

# The share of a gene's variance that is its own: the noise term of probabilistic PCA.
OWN_VARIANCE = 0.2
# A profile is drawn this far towards the others, each weighted by exp(sharpness x correlation).
NEIGHBOUR_WEIGHT, NEIGHBOUR_SHARPNESS = 0.7, 20.0
MAX_NEIGHBOURS = 7000


class Profiles(NamedTuple):
    """What is left of each gene once the shared factors are discounted.

    Attributes
    ----------
    whitened : ndarray of shape (n_components, n_genes)
        Columns have unit length, so their inner products are correlations.
    smoothed : ndarray of shape (n_components, n_genes)
        The same, drawn towards each gene's neighbours to average out measurement noise.
    """

    whitened: Floats
    smoothed: Floats

    @classmethod
    def of(cls, levels: Floats) -> Profiles:
        """Whiten standardised (sample, gene) levels by the covariance between samples."""
        _, singular, axes = np.linalg.svd(levels.astype(np.float32), full_matrices=False)
        gain = singular / np.sqrt(singular**2 / levels.shape[1] + OWN_VARIANCE)
        whitened, genes = unit_columns(gain[:, None] * axes), np.arange(levels.shape[1])
        others, pulled = evenly_spaced(genes, MAX_NEIGHBOURS), np.empty_like(whitened)
        sources = whitened[:, others]
        for part in chunks(len(genes), len(others)):
            weight = np.exp((NEIGHBOUR_SHARPNESS * whitened[:, part].T) @ sources)
            weight[np.isin(genes[part], others), np.isin(others, genes[part])] = 0
            pulled[:, part] = sources @ weight.T / (weight.sum(axis=1) + 1e-30)
        return cls(whitened, unit_columns(whitened + NEIGHBOUR_WEIGHT * pulled))


def unit_columns(table: Floats) -> Floats:
    """Scale each column to length 1; a column of zeros stays as it is."""
    return table / np.maximum(np.linalg.norm(table, axis=0), 1e-12)


def chunks(n_columns: int, n_rows: int) -> Iterator[slice]:
    """Split the columns of a table into pieces of about a million values."""
    width = max(1_000_000 // max(n_rows, 1), 64)
    return (slice(start, start + width) for start in range(0, n_columns, width))


def evenly_spaced(items: Ints, most: int) -> Ints:
    """Return at most so many items, from all over the list."""
    return items[np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]
