"""The edges that the report holds, of which a genome has too many to hold all."""

from typing import Any

import numpy as np
import pandas as pd

from skgenenet.arrays import Bools, Floats
from skgenenet.network.fitted import FittedNetwork
from skgenenet.report.encoding import packed

MAX_EDGES = 120_000
# However improbable they are, each gene keeps its likeliest regulators and targets.
REGULATORS_PER_TARGET, TARGETS_PER_REGULATOR = 5, 15


def edge_data(network: FittedNetwork, genes: pd.Index) -> dict[str, Any]:
    """Return the edges, most probable first, and the `floor` above which none is left out."""
    probability = network.probabilities_.to_numpy()
    floor = 0.0
    if probability.size > MAX_EDGES:
        floor = np.partition(probability, -MAX_EDGES, axis=None)[-MAX_EDGES]
    kept = (probability > floor) | _largest(probability, TARGETS_PER_REGULATOR)
    kept |= _largest(probability.T, REGULATORS_PER_TARGET).T
    row, column = np.nonzero(kept & (probability > 0))
    order = np.argsort(-probability[row, column], kind="stable")
    row, column = row[order], column[order]
    return {
        "floor": float(floor),
        "regulator": packed(genes.get_indexer(network.regulators_)[row], "<i4"),
        "target": packed(genes.get_indexer(network.targets_)[column], "<i4"),
        "probability": packed(probability[row, column], "<f4"),
        "inhibits": packed(network.slopes_.to_numpy()[row, column] < 0, "u1"),
        "prior": packed(network.in_prior_.to_numpy()[row, column], "u1"),
    }


def _largest(table: Floats, n: int) -> Bools:
    """Mark the n largest entries of each row."""
    n, marks = min(n, table.shape[1]), np.zeros(table.shape, bool)
    np.put_along_axis(marks, np.argpartition(table, -n, axis=1)[:, -n:], True, axis=1)
    return marks
