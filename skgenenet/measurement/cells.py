"""Single cells as a few pools along each series, without ever holding them as a dense array."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from skgenenet.arrays import Floats, Ints
from skgenenet.study.courses import TimeCourses
from skgenenet.study.design import MAX_COLLECTIONS, mixes_cells
from skgenenet.study.study import Study

N_POOLS, MIN_POOLS, MIN_CELLS_PER_POOL = 12, 3, 10
# With fewer genes than this, a cell's total is biology rather than depth.
MIN_GENES_FOR_DEPTH = 200
BLOCK_VALUES = 40_000_000
# What marks cells in a table that was not declared to hold any.
MANY_REPLICATES, MANY_SAMPLES, UNEVEN = 25, 100, 0.4
FAR_LAG, MAX_FADING, SMOOTHNESS = 5, 0.04, (0.1, 0.9)


class Pooling(NamedTuple):
    """How new cells are pooled: see `Cells.typical_total` and `Cells.pools`."""

    typical_total: float | None
    root: bool


class Pools(NamedTuple):
    """Pools of cells.

    Attributes
    ----------
    table : DataFrame
        A row per pool, as `fit` takes samples.
    pool : ndarray of shape (n_cells,)
        Each cell's row.
    signal : Series
        For each gene, the share of its variance between the pools of a series that is no chance.
    is_pseudotime : bool
    """

    table: pd.DataFrame
    pool: Ints
    signal: pd.Series
    is_pseudotime: bool


@dataclass(frozen=True)
class Cells:
    """Single cells.

    Attributes
    ----------
    study : Study
    values : ndarray or sparse array of shape (n_cells, n_genes)
        Those of the study, stored by gene.
    design : DataFrame
        Each cell's `series`, `time`, `perturbed` and inputs.
    depth : ndarray of shape (n_cells,)
        What its values are divided by.
    typical_total : float or None
        The number of reads to which counts are scaled; None for other values.
    is_signed : bool
        Whether any value is negative.
    batch : ndarray of shape (n_cells,)
        Numbered from 0.
    """

    study: Study
    values: Any
    design: pd.DataFrame
    depth: Floats
    typical_total: float | None
    is_signed: bool
    batch: Ints

    @classmethod
    def of(cls, study: Study, typical_total: float | None = None) -> Cells:
        """Take a study's samples for cells. Counts of many genes are normalised for depth."""
        if "time" not in study.stated:
            raise ValueError("Cells need a column `time`: their pseudotime, or time of collection.")
        samples = study.samples
        batch = pd.factorize(samples.get("batch", np.zeros(len(samples))), use_na_sentinel=False)[0]
        design = samples.filter(["series", "time", "perturbed", *study.inputs])
        design = pd.DataFrame({name: np.asarray(x) for name, x in design.items()})
        _check_inputs(design, study.inputs)
        values = study.values.tocsc() if sparse.issparse(study.values) else study.values
        total, is_whole, is_signed = np.zeros(len(design)), True, False
        for block in _blocks(values):
            data = np.nan_to_num(block.data, nan=0, posinf=np.inf, neginf=np.inf)
            if np.isinf(data).any():
                raise ValueError("Input X contains infinity.")
            total += np.bincount(block.indices, data, len(total))
            is_whole = is_whole and bool((data == data.round()).all())
            is_signed = is_signed or bool((data < 0).any())
        if not is_whole or is_signed or values.shape[1] < MIN_GENES_FOR_DEPTH:
            return cls(study, values, design, np.ones(len(design)), None, is_signed, batch)
        typical = typical_total or float(np.median(total[total > 0]))
        return cls(study, values, design, np.maximum(total, 1) / typical, typical, False, batch)

    def blocks(
        self, cells: Ints | slice = slice(None), genes: Ints | None = None
    ) -> Iterator[sparse.csc_array]:
        """Yield the normalised values of some cells, a few genes at a time."""
        for block in _blocks(self.values, genes):
            block.data = (block.data / self.depth[block.indices]).astype(np.float32)
            yield block if isinstance(cells, slice) else block[cells]

    def pools(self, root: bool) -> Pools:
        """Average the cells of each pool: their square roots with `root`, which is then undone."""
        pool, is_pseudotime = assign_pools(self.design)
        members = sparse.csr_array((np.ones(len(pool)), (pool, np.arange(len(pool)))))
        by_pool, sums = self.design.groupby(pool), []
        for block in self.blocks():
            is_missing = np.isnan(block.data)
            data = np.where(is_missing, 0, np.sqrt(block.data) if root else block.data)
            parts = (
                sparse.csc_array((x, block.indices, block.indptr), block.shape)
                for x in (is_missing, data, data * data)
            )
            sums.append([(part.T @ members.T.toarray()).T for part in parts])
        n_missing, total, squares = np.concatenate(sums, axis=2)
        n_cells = np.bincount(pool)[:, None] - n_missing
        with np.errstate(invalid="ignore", divide="ignore"):
            mean = total / n_cells
        design = by_pool.first()
        averaged = [x for x in design.select_dtypes("float") if x not in ("series", "perturbed")]
        design[averaged] = design[averaged].where(
            by_pool[averaged].nunique() < 2, by_pool[averaged].mean()
        )
        genes = self.study.genes.index
        table = pd.DataFrame(mean**2 if root else mean, columns=genes)
        table = pd.concat([table, design], axis=1).set_index(["series", "time"])
        table.attrs = self.study.attrs
        signal = _signal(np.nan_to_num(mean), squares, n_cells, design["series"].factorize()[0])
        return Pools(table, pool, pd.Series(signal, genes), is_pseudotime)


def looks_like_cells(courses: TimeCourses) -> bool:
    """Say whether samples that were not declared to be single cells seem to be."""
    courses = courses.in_time
    if not len(courses.time):
        return False
    replicates, gaps = np.bincount(courses.point), courses.gaps[~courses.first]
    if np.median(replicates) >= MANY_REPLICATES:
        return True
    if len(courses.rows) < MANY_SAMPLES * len(courses.slices) or len(gaps) < MANY_SAMPLES / 2:
        return False
    if any(x.std() > UNEVEN * x.mean() for x in (gaps, replicates)):
        return True
    # Neighbours in pseudotime share a trend, but no more than cells somewhat further apart.
    levels = (courses.filled - courses.filled.mean(axis=0)) / (courses.filled.std(axis=0) + 1e-12)
    near, far = (
        (levels[lag:] * levels[:-lag])[courses.series[lag:] == courses.series[:-lag]].mean()
        for lag in (1, FAR_LAG)
    )
    return bool(abs(near - far) < MAX_FADING and SMOOTHNESS[0] < near < SMOOTHNESS[1])


def _blocks(values: Any, genes: Ints | None = None) -> Iterator[sparse.csc_array]:
    genes = np.arange(values.shape[1]) if genes is None else genes
    width = BLOCK_VALUES // (values.shape[0] * (1 if sparse.issparse(values) else 10))
    width = min(max(width, 1), 1000)
    for start in range(0, len(genes), width):
        block = values[:, genes[start : start + width]]
        yield block if sparse.issparse(block) else sparse.csc_array(block, dtype=float)


def _check_inputs(design: pd.DataFrame, inputs: list) -> None:
    """Refuse to pool cells that were treated differently. Along a pseudotime, inputs may drift."""
    series = design.groupby(list(design.filter(["series", "perturbed"])), dropna=False).ngroup()
    time = design["time"]
    collected = time.where(time.groupby(series).transform("nunique") <= MAX_COLLECTIONS)
    for name in inputs:
        differs = design[name].groupby([series, collected]).nunique() > 1
        if differs.any() or mixes_cells(design[name], series, time):
            raise ValueError(
                f"Cells of the same series and time differ in the input {name!r}, and would be "
                "pooled. Give each condition a series of its own (--series, or series= in Python)."
            )


def assign_pools(design: pd.DataFrame) -> tuple[Ints, bool]:
    """Number the pools; say if any series has a pseudotime. Cells of one time stay together."""
    time, steady = design["time"], design["time"].isna()
    conditions = [
        design[x].where(steady | (x in ("series", "perturbed"))) for x in design if x != "time"
    ]
    groups = time.groupby([*conditions, steady], dropna=False)
    size, is_continuous = groups.transform("size"), groups.transform("nunique") > MAX_COLLECTIONS
    n_pools = np.clip(size // MIN_CELLS_PER_POOL, MIN_POOLS, N_POOLS)
    place = np.floor(groups.rank(method="min") * n_pools / (size + 1)).where(is_continuous, time)
    pool = time.groupby([groups.ngroup(), place], dropna=False).ngroup()
    return pool.to_numpy(), bool(is_continuous.any())


def _signal(mean: Floats, squares: Floats, n_cells: Floats, series: Ints) -> Floats:
    """Return 1 - 2 / F from an analysis of variance within series, or 0 if that is less."""
    same = series[:, None] == series
    overall = same @ (n_cells * mean) / (same @ n_cells + 1e-12)
    between = (n_cells * (mean - overall) ** 2).sum(axis=0) / max(len(mean) - len(set(series)), 1)
    within = (squares - n_cells * mean**2).sum(axis=0) / np.maximum(
        n_cells.sum(axis=0) - len(mean), 1
    )
    return np.clip(1 - 2 * within / (between + 1e-300), 0, 1)
