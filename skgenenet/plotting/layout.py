"""Where the genes of a small network stand."""

from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import shortest_path

from skgenenet.arrays import Bools, Floats

MAX_RING = 12
# A label is about twice as wide as it is high, so it needs more room sideways.
_LABEL_SHAPE = np.array([1.7, 1.0])


def place_genes(linked: Bools) -> Floats:
    """Return a position in [-1, 1]² for each gene, given which pairs are linked."""
    linked = linked | linked.T
    return _ring(linked) if len(linked) <= MAX_RING else _spread(_stress_layout(linked))


def _ring(linked: Bools) -> Floats:
    """Put the genes on a circle, where no edge runs through a third; swap to shorten the edges."""
    angles = 2 * np.pi * np.arange(len(linked)) / len(linked)
    places = np.c_[-np.cos(angles), np.sin(angles)]
    lengths = np.linalg.norm(places[:, None] - places, axis=2)
    seats = np.arange(len(linked))
    best, improved = lengths[linked].sum(), True
    while improved:
        improved = False
        for one, other in combinations(range(len(seats)), 2):
            trial = seats.copy()
            trial[[one, other]] = seats[[other, one]]
            if (total := lengths[np.ix_(trial, trial)][linked].sum()) < best - 1e-9:
                seats, best, improved = trial, total, True
    return places[seats]


def _stress_layout(linked: Bools) -> Floats:
    """Match distances on the page to those in the graph, with separate parts kept close by."""
    import networkx  # Only larger networks wait for this import.

    steps = shortest_path(linked, unweighted=True)
    steps[np.isinf(steps)] = 0.7 * steps[np.isfinite(steps)].max() + 1.5
    distances = {gene: dict(enumerate(row)) for gene, row in enumerate(steps)}
    places = networkx.kamada_kawai_layout(networkx.from_numpy_array(linked), dist=distances)
    return np.array([places[gene] for gene in range(len(linked))])


def _spread(places: Floats) -> Floats:
    """Fill the square, and push apart the genes whose labels would touch."""
    room = 1.3 / np.sqrt(len(places))
    places = 2 * (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9) - 1
    for _ in range(200):
        offsets = (places[:, None] - places) / _LABEL_SHAPE
        distances = np.linalg.norm(offsets, axis=2, keepdims=True) + 1e-9
        push = (offsets / distances * np.maximum(room - distances, 0)).sum(axis=1)
        places = np.clip(places + 0.3 * push * _LABEL_SHAPE, -1, 1)
    return places
