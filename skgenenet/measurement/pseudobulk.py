"""One sample for each subject and condition, so that subjects are the replicates, never cells."""

import numpy as np
import pandas as pd
from scipy import sparse

from skgenenet.arrays import Floats
from skgenenet.measurement.cells import MANY_REPLICATES, MANY_SAMPLES, assign_pools
from skgenenet.measurement.recognition import MAX_LOG_INTENSITY
from skgenenet.study.study import Study

# Rows with this share of zeros, among the genes that are ever detected, are cells.
ZERO_SHARE = 0.6
CELLS_AT_ONCE = 2000
# Fewer cells than this say too little of their subject.
MIN_CELLS = 3


def holds_cells(study: Study) -> bool:
    """Say whether the rows are cells: many and mostly zeros, or many from each subject."""
    if len(study.samples) < MANY_SAMPLES:
        return False
    if "subject" in study.samples:
        keys = list(study.samples.filter(["series", "time", "subject"]))
        if study.samples.groupby(keys, dropna=False).size().median() >= MANY_REPLICATES:
            return True
    seen = some_rows(study) != 0
    return bool(seen.any()) and seen[:, seen.any(axis=0)].mean() < 1 - ZERO_SHARE


def some_rows(study: Study) -> Floats:
    """Return a few hundred rows from all over the study, as a dense array."""
    rows = study.values[:: len(study.samples) // 200 + 1]
    return rows.toarray() if sparse.issparse(rows) else rows


def scale_of_cells(study: Study) -> str:
    """Tell counts, logarithms and other amounts apart."""
    values = np.nan_to_num(some_rows(study))
    if values.min() < 0:
        return "log"
    if (values == values.round()).all():
        return "counts"
    return "log" if values.max() < MAX_LOG_INTENSITY else "linear"


def pool_cells(study: Study, kind: str) -> tuple[Floats, pd.DataFrame, str]:
    """Return the pools' values, their table with `n_cells`, and their scale.

    Counts are added up. Logarithms that are never negative are taken for log(1 + x), and undone.
    """
    samples = study.samples.filter(["series", "time", "perturbed", "cell_type", "batch"])
    for label in study.samples.filter(["subject", "replicate", "batch"]).columns[:1]:
        samples = samples.assign(subject=study.samples[label])
    moment = assign_pools(samples.filter(["series", "time"]))[0]
    samples["time"] = samples["time"].groupby(moment).transform("median")
    is_log1p = kind == "log" and bool(np.nanmin(some_rows(study)) >= 0)
    values, pools = _pooled(study.values, samples, kind, is_log1p)
    kept = (pools["n_cells"] >= min(MIN_CELLS, pools["n_cells"].max())).to_numpy()
    return values[kept], pools[kept].reset_index(drop=True), "linear" if is_log1p else kind


def pool_repeats(values: Floats, samples: pd.DataFrame, kind: str) -> tuple[Floats, pd.DataFrame]:
    """Join a subject's samples of one time, if subjects belong to one series each.

    They would otherwise pass for independent evidence of a difference between the series.
    """
    if "subject" not in samples or samples.groupby("subject")["series"].nunique().max() > 1:
        return values, samples
    is_repeated = samples.duplicated(list(samples.filter(_KEYS))).any()
    # Without two subjects in any series, the repeats are all that shows the noise.
    if not is_repeated or samples.groupby("series")["subject"].nunique().max() < 2:
        return values, samples
    return _pooled(values, samples, kind, False)


_KEYS = ["series", "time", "perturbed", "cell_type", "subject"]


def _pooled(
    values: Floats | sparse.sparray, samples: pd.DataFrame, kind: str, is_log1p: bool
) -> tuple[Floats, pd.DataFrame]:
    groups = samples.groupby(list(samples.filter(_KEYS)), dropna=False, sort=False)
    pool = groups.ngroup().to_numpy()
    member = sparse.csc_array((np.ones(len(pool), values.dtype), (pool, np.arange(len(pool)))))
    if is_log1p:
        values = values.expm1() if isinstance(values, sparse.sparray) else np.expm1(values)
    total, n_cells = member @ values, np.bincount(pool)
    total = np.asarray(total.toarray() if sparse.issparse(total) else total, float)
    pools = samples.iloc[np.unique(pool, return_index=True)[1]].reset_index(drop=True)
    return total / (1 if kind == "counts" else n_cells[:, None]), pools.assign(n_cells=n_cells)
