"""Genes' profiles without the factors that move thousands of genes together."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from skgenenet.arrays import Floats, Ints

# The share of a gene's variance that is its own: the noise term of probabilistic PCA.
OWN_VARIANCE = 0.3
N_NEIGHBOURS, NEIGHBOUR_SHARPNESS, NEIGHBOUR_WEIGHT = 30, 20.0, 0.5
CHUNK_VALUES = 4_000_000


class Profiles(NamedTuple):
    """What is left of each gene once the shared factors are discounted.

    Attributes
    ----------
    whitened : ndarray of shape (n_components, n_genes)
        Columns have unit length, so their inner products are correlations.
    smoothed : ndarray of shape (n_components, n_genes)
        The same, drawn towards each gene's neighbours to average out measurement noise.
    neighbours : ndarray of shape (n_genes, n_neighbours)
        The most correlated other genes, nearest first.
    axes : ndarray of shape (n_components, n_genes)
        The principal axes of the levels.
    gain : ndarray of shape (n_components,)
        The factor by which whitening scales each axis.
    """

    whitened: Floats
    smoothed: Floats
    neighbours: Ints
    axes: Floats
    gain: Floats


def remove_shared_factors(levels: Floats) -> Profiles:
    """Whiten standardised (sample, gene) levels by the covariance between samples."""
    _, singular, axes = np.linalg.svd(levels.astype(np.float32), full_matrices=False)
    gain = 1 / np.sqrt(singular**2 / levels.shape[1] + OWN_VARIANCE)
    whitened = unit_columns((singular * gain)[:, None] * axes)
    neighbours, correlation = _nearest_neighbours(whitened)
    smoothed = whitened
    if neighbours.size:
        n_genes, n_neighbours = neighbours.shape
        weight = NEIGHBOUR_WEIGHT * special.softmax(NEIGHBOUR_SHARPNESS * correlation, axis=1)
        starts = n_neighbours * np.arange(n_genes + 1)
        average = sparse.csr_array((weight.ravel(), neighbours.ravel(), starts), (n_genes, n_genes))
        smoothed = unit_columns(whitened + whitened @ average.T)
    return Profiles(whitened, smoothed, neighbours, axes, gain)


def unit_columns(table: Floats) -> Floats:
    """Scale each column to length 1; a column of zeros stays as it is."""
    return table / np.maximum(np.linalg.norm(table, axis=0), 1e-12)


def chunks(n_columns: int, n_rows: int) -> Iterator[slice]:
    """Split the columns of a table into pieces of bounded size."""
    width = max(CHUNK_VALUES // max(n_rows, 1), 1)
    return (slice(start, start + width) for start in range(0, n_columns, width))


def evenly_spaced(items: Ints, most: int) -> Ints:
    """Return at most so many items, from all over the list."""
    return items[np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]


def _nearest_neighbours(profiles: Floats) -> tuple[Ints, Floats]:
    genes = np.arange(profiles.shape[1])
    count = min(N_NEIGHBOURS, len(genes) - 1)
    neighbours = np.empty((len(genes), count), int)
    correlation = np.empty(neighbours.shape, np.float32)
    for part in chunks(len(genes), len(genes)):
        distance = -profiles[:, part].T @ profiles
        np.put_along_axis(distance, genes[part, None], np.inf, axis=1)
        nearest = np.argpartition(distance, count, axis=1)[:, :count]
        distance = np.take_along_axis(distance, nearest, axis=1)
        neighbours[part] = np.take_along_axis(nearest, np.argsort(distance, axis=1), axis=1)
        correlation[part] = -np.sort(distance, axis=1)
    return neighbours, correlation
