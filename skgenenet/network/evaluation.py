"""A network's agreement with edges that the user trusts."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from skgenenet.arrays import Bools, Floats
from skgenenet.base.messages import listing
from skgenenet.knowledge.prior import check_prior
from skgenenet.study.names import GeneNames

N_TOP = 100


def evaluate_edges(
    probability: pd.DataFrame, slope: Floats, in_prior: Bools, reference: Any, names: GeneNames
) -> pd.Series:
    """Score (regulator, target) probabilities; see `ARDNetworkInferrer.evaluate`."""
    edges = check_prior(reference, names).query("probability != 0")
    rows = probability.index.astype(object).get_indexer(edges["regulator"])
    columns = probability.columns.astype(object).get_indexer(edges["target"])
    found = (rows >= 0) & (columns >= 0) & (edges["regulator"] != edges["target"]).to_numpy()
    signs = np.full(probability.shape, np.nan, np.float32)
    signs[rows[found], columns[found]] = edges["sign"][found]
    is_edge = ~np.isnan(signs) & ~in_prior
    if not is_edge.any():
        raise ValueError(
            "No reference edge joins a regulator and a target of the network, outside its prior. "
            f"The reference has {listing(edges['regulator'].unique(), 3)}, and the network has "
            f"{listing(probability.index, 3)}."
        )
    scored = np.outer(is_edge.any(axis=1), is_edge.any(axis=0)) & ~in_prior
    scored &= probability.index.to_numpy(object)[:, None] != probability.columns.to_numpy(object)
    true, stated = is_edge[scored], probability.to_numpy()[scored]
    top, likely = np.argsort(-stated, kind="stable")[: min(N_TOP, true.sum())], stated > 0.5
    agreement = (np.sign(slope[scored]) * signs[scored])[top]
    return pd.Series(
        {
            "aupr": average_precision_score(true, stated),
            "chance": true.mean(),
            "precision": true[top].mean(),
            "expected_precision": stated[top].mean(),
            "right_signs": _mean(agreement[np.abs(agreement) == 1] > 0),
            "precision_above_half": _mean(true[likely]),
            "edges_above_half": likely.sum(),
            "reference_edges": true.sum(),
            "pairs": len(true),
        },
        dtype=float,
    )


def _mean(values: Bools) -> float:
    return float(values.mean()) if len(values) else np.nan
