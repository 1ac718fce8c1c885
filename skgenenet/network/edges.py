"""The table of edges."""

from numbers import Integral, Real

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_scalar

from skgenenet.arrays import Floats, Ints
from skgenenet.dynamics.estimates import EdgeEstimates


def edge_table(
    estimates: EdgeEstimates,
    regulators: pd.Index,
    genes: pd.Index,
    in_prior: sparse.csr_array,
    min_probability: float,
    max_fdr: float | None,
    top: int | None,
) -> pd.DataFrame:
    """List the pairs of different genes that pass every given cut, most probable first."""
    check_scalar(min_probability, "min_probability", Real, min_val=0, max_val=1)
    probability, listed = estimates.probability.ravel(), in_prior.toarray().ravel()
    if top is not None:
        check_scalar(top, "top", Integral, min_val=0)
        # A regulator's pair with itself has probability 0, so it cannot push out a better one.
        if 0 < top < len(probability):
            min_probability = max(min_probability, np.partition(probability, -top)[-top])
    passes = estimates.probability >= min_probability
    own = genes.get_indexer(regulators)
    passes[own >= 0, own[own >= 0]] = False
    chosen = np.flatnonzero(passes)
    chosen = chosen[_descending(probability[chosen])][:top]
    if max_fdr is not None:
        check_scalar(max_fdr, "max_fdr", Real, min_val=0, max_val=1)
        # The excess of expected false edges, in the list up to each edge and among its findings.
        excess = 1 - probability[chosen].astype(float) - max_fdr
        chosen = chosen[(excess.cumsum() <= 0) & ((excess * ~listed[chosen]).cumsum() <= 0)]
    slope = estimates.slope.ravel()[chosen]
    return pd.DataFrame(
        {
            "regulator": regulators.take(chosen // len(genes)),
            "target": genes.take(chosen % len(genes)),
            "probability": probability[chosen],
            "sign": np.where(slope < 0, np.int8(-1), np.int8(1)),
            "slope": slope,
            "nonlinearity": estimates.nonlinearity.ravel()[chosen],
            "prior": listed[chosen],
        },
        copy=False,
    )


def _descending(probability: Floats) -> Ints:
    """Order by probability, then position: one sort of packed keys is faster than an argsort."""
    bits = np.abs(probability).astype(np.float32).view(np.uint32)
    keys = (~bits).astype(np.uint64) << np.uint64(32) | np.arange(len(bits), dtype=np.uint64)
    keys.sort()
    return keys.astype(np.uint32)
