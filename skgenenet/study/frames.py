"""The parts of a study, from a DataFrame, an array or a sparse matrix."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array

from skgenenet.arrays import Floats
from skgenenet.study.columns import KEYS, LABELS, holds_row_numbers
from skgenenet.study.design import check_genes, check_spelling, split_restarts
from skgenenet.study.tables import check_numbers, named_columns, split_design, unmasked


class _InMemory(NamedTuple):
    """Questions about a table, which its owner answers by renaming columns."""

    is_told: bool = False
    way_to_replicates: str = "one named 'replicate'"

    def error(self, cause: str, column: Any, row: int | None = None) -> ValueError:
        return ValueError(f"{column} in row {row} (counting from 0): {cause}.")

    def question(self, column: Any) -> ValueError:
        return ValueError(
            f"Samples of the same time differ in the column {column!r}, which looks like no gene. "
            "Name it 'series' if it tells time courses apart, 'subject' if donors, or 'replicate'."
        )


def read_frame(
    X: Any, given: dict[str, Any], inputs: list[Hashable], single_cell: bool, check_columns: bool
) -> tuple:
    """Return the fields of a `Study`. `given` holds parts of the design, or columns' names."""
    is_frame, attrs = isinstance(X, pd.DataFrame), dict(getattr(X, "attrs", {}))
    keys: dict[str, Any] = {}
    if is_frame:
        X, given = _take_named(X, given, inputs)
        X, keys, _ = split_design(X, inputs, has_series="series" in given)
        index, columns = X.index, X.columns
        if "time" not in keys | given and sum(x not in LABELS for x in index.names) > 2:
            raise ValueError(
                "The index has more than two levels: name one 'time' and one 'series'."
            )
    else:
        X = _validated(unmasked(X), single_cell)
        index, columns = None, pd.RangeIndex(X.shape[1])
    is_input = _is_input(columns, inputs)
    if is_frame:
        values = _values_of(X.loc[:, ~is_input] if inputs else X, single_cell)
        external = {name: X[name].array for name in inputs}
    else:
        values = X[:, ~is_input] if inputs else X
        external = {k: X[:, [k]].sum(axis=1) for k in inputs}
    keys |= given
    design = _design(keys, values.shape[0])
    check_spelling(design, _InMemory())
    if is_frame and check_columns and not sparse.issparse(values):
        _check_row_numbers(columns[~is_input][0], values[:, 0])
        check_genes(design, values, columns[~is_input], _InMemory())
    stated = {*KEYS}.intersection(keys)
    if "series" not in keys and not single_cell and not sparse.issparse(values):
        design = split_restarts(design, _InMemory())
    for name, column in external.items():
        design[name] = column
    return values, design, columns, inputs, index, attrs, frozenset(stated)


def one_per_row(values: ArrayLike, name: str, n_rows: int) -> pd.Index:
    """Return labels that must be as many as the rows."""
    if np.shape(values) != (n_rows,):
        raise ValueError(f"{name} needs one value per row ({n_rows}); got {np.shape(values)}.")
    return pd.Index(values)


def require_filled(labels: pd.Series, needed: Any = True) -> None:
    """Refuse a missing label in the rows that need one."""
    for row in np.flatnonzero(labels.isna() & needed)[:1]:
        raise ValueError(f"{labels.name} is missing in row {row} (counting from 0).")


def is_sparse_table(X: Any) -> bool:
    """Say whether this is a DataFrame with sparse columns, as cells are read."""
    return isinstance(X, pd.DataFrame) and any(isinstance(x, pd.SparseDtype) for x in X.dtypes[:1])


def _take_named(
    table: pd.DataFrame, given: dict[str, Any], inputs: list[Hashable]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Replace the names of columns by their labels, and take those columns out."""
    named = {key: x for key, value in given.items() if (x := named_columns(value, table))}
    for key, names in named.items():
        joined = len(names) > 1
        labels = table[names].astype(str).agg(", ".join, axis=1) if joined else table[names[0]]
        given = given | {key: labels}
    used = {name for names in named.values() for name in names}.difference(inputs)
    return table.drop(columns=list(used)) if used else table, given


def _design(keys: dict[str, Any], n_rows: int) -> pd.DataFrame:
    labels = {x: one_per_row(keys[x], x, n_rows) for x in KEYS + LABELS if x in keys}
    time = _times(labels["time"]) if "time" in labels else np.full(n_rows, np.nan)
    design = pd.DataFrame({"series": 1, "time": time} | labels | {"time": time})
    # A steady state needs no series.
    require_filled(design["series"], ~np.isnan(time) if "time" in labels else True)
    return design


def _times(labels: pd.Index) -> Floats:
    if labels.dtype.kind in "mM":
        raise ValueError("Times must be numbers, such as hours since the start, not dates.")
    numbers = pd.to_numeric(labels.astype(object), errors="coerce").to_numpy(float)
    for label in labels[~np.isfinite(numbers) & labels.notna()].tolist()[:1]:
        raise ValueError(f"Times must be finite numbers; got {label!r}.")
    return numbers


def _is_input(columns: pd.Index, inputs: list[Hashable]) -> np.ndarray:
    if absent := [name for name in inputs if name not in columns]:
        raise ValueError(f"inputs names columns that the data lack: {absent}.")
    if inputs and len(inputs) == len(columns):
        raise ValueError("Every column is an input: at least one gene is needed.")
    return columns.isin(inputs)


def _values_of(table: pd.DataFrame, single_cell: bool) -> Any:
    if is_sparse_table(table) and all(isinstance(x, pd.SparseDtype) for x in table.dtypes):
        # Column by column, since `to_coo` needs several times the memory.
        arrays = [column.array for _, column in table.items()]
        starts = np.cumsum([0, *(x.npoints for x in arrays)])
        data = np.concatenate([x.sp_values for x in arrays])
        rows = np.concatenate([x.sp_index.to_int_index().indices for x in arrays])
        starts = starts.astype(sparse.get_index_dtype(maxval=starts[-1]))
        return _validated(sparse.csc_array((data, rows, starts), table.shape), single_cell)
    check_numbers(table)
    # scikit-learn looks at each column's type in turn, which takes a second for a genome.
    is_plain = all(isinstance(x, np.dtype) and x.kind in "iuf" for x in table.dtypes.unique())
    return _validated(table.to_numpy() if is_plain else table, single_cell)


def _validated(X: Any, single_cell: bool) -> Any:
    """Cells are many, and may stay in single precision."""
    if sparse.issparse(X):
        X = sparse.csc_array(X) if X.format == "csc" else sparse.csr_array(X)
    dtype = [np.float64, np.float32] if single_cell or sparse.issparse(X) else np.float64
    return check_array(
        X, accept_sparse=True, dtype=dtype, ensure_all_finite="allow-nan", input_name="X"
    )


def _check_row_numbers(name: Hashable, column: Floats) -> None:
    if holds_row_numbers(name, pd.Series(column)) and (np.diff(column) == 1).mean() > 0.5:
        raise ValueError(f"The column {name!r} numbers the rows, and is no gene: drop it.")
