"""From a study to the samples that the model sees, and from any new data to log2 levels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from skgenenet.arrays import Bools, Floats
from skgenenet.base.messages import count, listing, sample_name
from skgenenet.exceptions import DataWarning
from skgenenet.measurement.log_levels import LogScale, cell_levels
from skgenenet.measurement.pseudobulk import (
    CELLS_AT_ONCE,
    holds_cells,
    pool_cells,
    pool_repeats,
    scale_of_cells,
    some_rows,
)
from skgenenet.measurement.recognition import guess_scale
from skgenenet.measurement.scale import AMOUNTS
from skgenenet.study.frames import require_filled
from skgenenet.study.perturbations import NONE
from skgenenet.study.study import Study

MAX_SAMPLES = 5000
# A library below this share of the median one has failed.
MIN_LIBRARY = 0.01


@dataclass(frozen=True)
class Reading:
    """How the training data were read, and any others are.

    Attributes
    ----------
    kind : {"linear", "log", "counts", "ct"}
        The scale of the user's values.
    scale : LogScale
        Of the samples, or of the pools of cells.
    expressed : ndarray of shape (n_genes,)
    mean : ndarray of shape (n_expressed,)
        The log2 level that stands in for a gap.
    cell_total : float or None
        A typical cell's sum; None if the rows are no cells.
    """

    kind: str
    scale: LogScale
    expressed: Bools
    mean: Floats
    cell_total: float | None

    def sample_levels(self, study: Study) -> Floats:
        """Return the expressed genes' log2 levels in each sample, or in each pool of cells."""
        values = study.values if self.cell_total is None else pool_cells(study, self.kind)[0]
        return self._levels(values)

    def row_levels(self, values: Any) -> Iterator[Any]:
        """Yield the same for each row, a few at a time and without gaps. Cells stay sparse."""
        values = values.tocsr() if sparse.issparse(values) else values
        for start in range(0, values.shape[0], CELLS_AT_ONCE):
            rows = values[start : start + CELLS_AT_ONCE]
            if self.cell_total is None:
                levels = self._levels(rows)
                yield np.where(np.isnan(levels), self.mean, levels)
            else:
                yield cell_levels(rows, self.kind, self.cell_total)[:, self.expressed]

    def _levels(self, values: Any) -> Floats:
        values = values.toarray() if sparse.issparse(values) else values
        return self.scale.levels(values[:, self.expressed], self.scale.offsets(values))


def read_samples(
    study: Study, scale: str, single_cell: bool | None
) -> tuple[Reading, Floats, pd.DataFrame, list[Warning]]:
    """Return the reading, the samples' values on its `scale`, their table, and notes."""
    notes: list[Warning] = []
    cell_total = None
    for name in study.samples.columns.intersection(["series", "subject", "batch", "cell_type"]):
        require_filled(study.samples[name])
    if holds_cells(study) if single_cell is None else single_cell:
        kind = scale_of_cells(study) if scale == "auto" else scale
        values, samples, pooled_kind = pool_cells(study, kind)
        cell_total = float(np.median(np.nansum(some_rows(study), axis=1)))
    else:
        values = study.values.toarray() if sparse.issparse(study.values) else study.values
        pooled_kind = kind = _scale_of_samples(values) if scale == "auto" else scale
        values, samples = pool_repeats(values.astype(float, copy=False), study.samples, kind)
        if len(samples) < len(study.samples):
            notes.append(DataWarning("Samples of one subject and time were pooled into one."))
    if len(samples) > MAX_SAMPLES:
        raise ValueError(
            f"{len(samples):,} samples are too many: the limit is {MAX_SAMPLES:,}. If they are "
            "cells, give single_cell=True (--single-cell)."
        )
    has_failed = np.isnan(values).all(axis=1)
    if pooled_kind in AMOUNTS:
        totals = np.nansum(values, axis=1)
        has_failed |= totals < MIN_LIBRARY * np.median(totals)
    if has_failed.any():
        names = (sample_name(x.series, x.time) for x in samples[has_failed].itertuples())
        what = count(has_failed.sum(), "sample")
        notes.append(DataWarning(f"{what} set aside (nearly empty): {listing(names)}."))
    values, samples = values[~has_failed], samples[~has_failed].reset_index(drop=True)
    log_scale = LogScale.learn(values, pooled_kind)
    expressed, offsets = log_scale.is_expressed(values), log_scale.offsets(values)
    mean = np.nanmean(log_scale.levels(values[:, expressed], offsets), axis=0)
    samples = _with_strains(samples).assign(
        offset=offsets, variance=log_scale.sample_variances(offsets)
    )
    return Reading(kind, log_scale, expressed, mean, cell_total), values, samples, notes


def _scale_of_samples(values: Floats) -> str:
    some = values[:: len(values) // 200 + 1, :: values.shape[1] // 5000 + 1]
    return guess_scale(some, some, np.ones(len(some), bool)).kind


def _with_strains(samples: pd.DataFrame) -> pd.DataFrame:
    """Give mutants that share a series and a time with other samples a series of their own."""
    if "perturbed" not in samples:
        return samples
    strain = samples["perturbed"].fillna("").astype(str).str.strip()
    strain = strain.mask(strain.str.lower().isin(NONE), "")
    if strain.groupby([samples["series"], samples["time"]], dropna=False).nunique().max() < 2:
        return samples
    strain, series = strain.replace("", "control"), samples["series"].astype(str)
    return samples.assign(series=strain if series.nunique() == 1 else series + ", " + strain)
