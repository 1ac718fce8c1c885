"""Samples and cells as normalised log2 levels, on which conditions are compared."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from skgenenet.arrays import Bools, Floats
from skgenenet.base.standardisation import nan_quantile
from skgenenet.measurement.cells import MIN_GENES_FOR_DEPTH
from skgenenet.measurement.scale import AMOUNTS

# Added before the logarithm: reads or, for other amounts, a share of the typical gene's level.
PSEUDOCOUNT, PSEUDOCOUNT_SHARE = 4.0, 0.04
# An expressed gene reaches so many pseudocounts in two samples.
MIN_LEVEL = 2.5
# The relative variance of replicates beyond counting noise. It weighs unequal libraries.
DISPERSION = 0.02


@dataclass(frozen=True)
class LogScale:
    """The map from measurements to log2 levels.

    Attributes
    ----------
    kind : {"linear", "log", "counts", "ct"}
    pseudocount : float
    reference : ndarray of shape (n_genes,)
        The mean level of the genes against which samples are normalised; NaN for the others.
    """

    kind: str
    pseudocount: float
    reference: Floats

    @classmethod
    def learn(cls, values: Floats, kind: str) -> LogScale:
        """Find the map for (sample, gene) values."""
        pseudocount, logs = PSEUDOCOUNT, _logarithms(values, kind)
        if kind == "linear":
            levels = np.nan_to_num(values).mean(axis=0)
            pseudocount = (
                PSEUDOCOUNT_SHARE * float(np.median(levels[levels > 0])) if levels.max() > 0 else 1
            )
        usual = logs.mean(axis=0)
        if kind in AMOUNTS:  # The ratios of low counts are coarse.
            usual[usual < np.log2(pseudocount)] = np.nan
        return cls(kind, pseudocount, usual)

    def offsets(self, values: Floats) -> Floats:
        """Return each sample's median log2 ratio to the reference, as DESeq2's size factors do."""
        used = ~np.isnan(self.reference)
        # In a small panel that is not counted, a change of most genes may well be biology.
        if used.sum() < (1 if self.kind == "counts" else MIN_GENES_FOR_DEPTH):
            return np.zeros(len(values))
        ratios = _logarithms(values[:, used], self.kind) - self.reference[used]
        return np.nan_to_num(nan_quantile(ratios, 0.5, axis=1))

    def levels(self, values: Floats, offsets: Floats) -> Floats:
        """Return the normalised log2 levels."""
        if self.kind not in AMOUNTS:
            return _logarithms(values, self.kind) - offsets[:, None]
        return np.log2(np.maximum(values, 0) * 2 ** -offsets[:, None] + self.pseudocount)

    def is_expressed(self, values: Floats) -> Bools:
        """Say of each gene whether it varies, and is measured well enough to tell."""
        floor = MIN_LEVEL * self.pseudocount if self.kind in AMOUNTS else -np.inf
        is_seen = (values >= floor).sum(axis=0) >= min(2, len(values))
        return is_seen & ((np.fmax.reduce(values) > np.fmin.reduce(values)) | (len(values) == 1))

    def sample_variances(self, offsets: Floats) -> Floats:
        """Return the samples' relative noise: a small library has more."""
        if self.kind != "counts" or np.isnan(self.reference).all():
            return np.ones(len(offsets))
        variance = 2 ** -(np.nanmedian(self.reference) + offsets) + DISPERSION
        return variance / np.median(variance)


def cell_levels(values: Any, kind: str, typical_total: float) -> Any:
    """Return a few cells' log2(1 + x), with counts at a typical depth. Sparse ones stay sparse."""
    if kind not in AMOUNTS:
        return values
    cells = sparse.csr_array(values, dtype=np.float32, copy=True)
    np.nan_to_num(cells.data, copy=False)
    if kind == "counts" and cells.shape[1] >= MIN_GENES_FOR_DEPTH:
        cells.data *= np.repeat(typical_total / cells.sum(axis=1).clip(1), np.diff(cells.indptr))
    cells.data += 1
    np.log2(cells.data, out=cells.data)
    return cells


def _logarithms(values: Floats, kind: str) -> Floats:
    if kind in AMOUNTS:
        return np.log2(np.where(values > 0, values, np.nan))
    return -values if kind == "ct" else values
