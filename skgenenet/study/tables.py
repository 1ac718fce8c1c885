"""Users' tables on their way into an estimator: their values, labels, series, time and weights."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from skgenenet.arrays import Floats
from skgenenet.base.messages import listing
from skgenenet.study.columns import KEYS, LABELS, TIME_UNITS, key_of


@dataclass(frozen=True)
class Table:
    """Validated measurements, and what labelled them.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_columns)
        NaN where missing. Series and time are not among the columns.
    columns : pandas.Index
        For an array, the names seen in training, or else positions.
    index : pandas.Index or None
        The row labels as they were given; None for an array.
    keys : dict
        Each row's `KEYS` and `LABELS`, as far as the table carries them.
    keys_in_columns : tuple of str
        Those of them that came as columns.
    """

    values: Floats
    columns: pd.Index
    index: pd.Index | None
    keys: dict[str, pd.Index]
    keys_in_columns: tuple[str, ...]

    def label(self, values: Floats, columns: Any = None) -> Floats | pd.DataFrame:
        """Label a result as the table was, with series and time columns moved to the index."""
        if self.index is None:
            return values
        columns = self.columns if columns is None else columns
        frame = pd.DataFrame(values, index=self.index, columns=columns, copy=False)
        if set(KEYS) & set(self.keys_in_columns):
            return frame.set_index(list(self.keys.values()))
        labels = [self.keys[name] for name in self.keys_in_columns]
        return frame.set_index(labels, append=True) if labels else frame

    def label_output(self, values: Floats, transformer: Any) -> Floats | pd.DataFrame:
        """Keep series and times that came as columns, which `set_output` alone would lose."""
        if not self.keys_in_columns:
            return values
        return self.label(values, transformer.get_feature_names_out())


def read_table(estimator: BaseEstimator, X: Any, *, reset: bool, **checks: Any) -> Table:
    """Validate an estimator's data, and set its series and time apart.

    Parameters
    ----------
    estimator : estimator
        Records the columns if `reset`, and checks them otherwise.
    X : DataFrame or array-like of shape (n_rows, n_columns)
    reset : bool
        Whether this is the training data.
    **checks
        For scikit-learn's `check_array`. NaN is allowed unless they say otherwise.

    Returns
    -------
    Table
    """
    index, columns = None, None
    keys: dict[str, pd.Index] = {}
    in_columns: tuple[str, ...] = ()
    if not isinstance(X, pd.DataFrame) and any(map(key_of, getattr(X, "columns", ()))):
        X = as_pandas(X)
    if isinstance(X, pd.DataFrame):
        X, keys, in_columns = split_design(X)
        index, columns = X.index, X.columns
        check_numbers(X)
    checks = {"dtype": np.float64, "ensure_all_finite": "allow-nan"} | checks
    values = validate_data(estimator, unmasked(X), reset=reset, **checks)
    columns = match_columns(estimator, columns, values.shape[1], reset)
    return Table(values, columns, index, keys, in_columns)


def match_columns(
    estimator: BaseEstimator, columns: pd.Index | None, n_columns: int, reset: bool
) -> pd.Index:
    """Record or check a table's columns. An array, which has None, gets those of training."""
    if reset:
        estimator._training_columns = columns
    known = estimator._training_columns
    if columns is None:
        return pd.RangeIndex(n_columns) if known is None else known
    if known is not None and not hasattr(estimator, "feature_names_in_"):
        _check_same(columns, known)
    return columns


def unmasked(X: Any) -> Any:
    """Turn a mask into NaN. Validation would drop it, and keep what lies under it."""
    return np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else X


def split_design(
    table: pd.DataFrame, inputs: Sequence[Hashable] = (), has_series: bool = False
) -> tuple[pd.DataFrame, dict[str, pd.Index], tuple[str, ...]]:
    """Return a table's measurements and inputs, and its `keys` and `keys_in_columns`."""
    _check_unique(table.columns)
    key_columns = {name: x for name, x in _key_columns(table).items() if x not in inputs}
    values = table.drop(columns=list(key_columns.values())) if key_columns else table
    keys = _find_keys(table, key_columns, has_series or "series" in key_columns)
    return values, keys, tuple(key_columns)


def named_columns(value: Any, table: pd.DataFrame) -> list[str]:
    """Return the columns that an argument names; none if it holds a label for each row."""
    is_names = isinstance(value, list | tuple) and len(value) != len(table)
    names = [value] if isinstance(value, str) else list(value) if is_names else []
    return names if all(isinstance(x, str) and x in table for x in names) else []


def mean_by_row(values: Floats, sample_weight: ArrayLike | None) -> float:
    """Average the values that are not NaN, one or several to a row, each with its row's weight."""
    weights = np.ones(len(values)) if sample_weight is None else np.asarray(sample_weight, float)
    if weights.shape != (len(values),) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(
            f"sample_weight needs one weight per row ({len(values)}), finite and not negative."
        )
    values = values.reshape(len(values), -1)
    count = weights @ (~np.isnan(values)).sum(axis=1)
    if not count:
        raise ValueError(
            "There is nothing to score: every value is missing or has sample_weight 0."
        )
    return float(weights @ np.nansum(values, axis=1) / count)


def take_rows(values: Any, rows: ArrayLike) -> Any:
    """Return these rows, with no copy if they are all, in their order."""
    return values if np.array_equal(rows, np.arange(values.shape[0])) else values[np.asarray(rows)]


def as_labels(labels: Any) -> list[Hashable]:
    """Read None, one label or several as a list."""
    if labels is None:
        return []
    return list(labels) if pd.api.types.is_list_like(labels) else [labels]


def as_pandas(X: Any) -> Any:
    """Return a polars DataFrame as one of pandas, and anything else as it is."""
    if not type(X).__module__.startswith("polars") or not hasattr(X, "columns"):
        return X
    return pd.DataFrame({column.name: column.to_numpy() for column in X.iter_columns()})


def _level_key(name: Hashable) -> str | None:
    """An index level that is named after a unit of time is no gene, so it is the time."""
    return "time" if re.fullmatch(TIME_UNITS, str(name), re.IGNORECASE) else key_of(name)


def _key_columns(table: pd.DataFrame) -> dict[str, Hashable]:
    """Return the labels of the columns that give the series and the time."""
    in_index = set(map(_level_key, table.index.names))
    # Beside an index that has the key, only the exact spelling counts: TIME may be a gene.
    names = {
        label: name
        for label in table.columns.tolist()
        if key_of(label)
        and (name := key_of(label, table[label]))
        and (name not in in_index or label == name)
    }
    if len(set(names.values())) < len(names):
        raise ValueError(f"Several columns give the same part of the design: {list(names)}.")
    return {name: label for label, name in names.items()}


def _find_keys(
    table: pd.DataFrame, key_columns: dict[str, Hashable], has_series: bool
) -> dict[str, pd.Index]:
    """Take each key from its column, else from its named level, else from the index's layout."""
    levels = [table.index.get_level_values(k) for k in range(table.index.nlevels)]
    keys = {name: level for level in levels if (name := _level_key(level.name))}
    others = [level for level in levels if not _level_key(level.name)]
    keys |= {name: pd.Index(table[label]) for name, label in key_columns.items()}
    n_levels = sum(_level_key(level.name) not in LABELS for level in levels)
    if n_levels == 2 and not set(KEYS) & set(key_columns):
        keys |= zip([key for key in KEYS if key not in keys], others, strict=False)
    elif n_levels == 1 and others and "time" not in keys and _holds_times(others[0], has_series):
        keys["time"] = others[0]
    # Beside a column of times, an index whose labels repeat names the series.
    repeating = [level for level in others if level.name is not None and level.has_duplicates]
    if repeating and "time" in key_columns and "series" not in keys:
        keys["series"] = pd.Index([", ".join(map(str, x)) for x in zip(*repeating, strict=True)])
    return {name: keys[name].rename(name) for name in KEYS + LABELS if name in keys}


def _holds_times(index: pd.Index, has_series: bool) -> bool:
    """Row numbers and samples' names are no times; anything else is meant as one."""
    # Times would come again in each series.
    if has_series and index.is_unique and (index.dtype.kind == "O" or index.name is None):
        return index.dtype.kind in "fmM"
    if index.name is not None:
        return True
    return index.dtype.kind in "iufmM" and not index.equals(pd.RangeIndex(len(index)))


def _check_unique(columns: pd.Index) -> None:
    if columns.has_duplicates:
        repeated = columns[columns.duplicated()].unique()
        raise ValueError(f"More than one column is named {listing(map(repr, repeated), 5)}.")


def _check_same(columns: pd.Index, known: pd.Index) -> None:
    """scikit-learn compares only names that are text, but genes are often numbered."""
    for label, expected in zip(columns.tolist(), known.tolist(), strict=True):
        if label != expected:
            raise ValueError(
                f"The columns must be those of fit, in the same order: {label!r} stands in the "
                f"place of {expected!r}."
            )


def check_numbers(table: pd.DataFrame) -> None:
    """Refuse a column that holds anything else."""
    for label, column in table.loc[:, [t.kind not in "biuf" for t in table.dtypes]].items():
        if column.dtype.kind in "mM":
            raise ValueError(f"Column {label!r} holds dates or durations, which are not numbers.")
        text = column[pd.to_numeric(column, errors="coerce").isna() & column.notna()]
        if len(text):
            raise ValueError(f"Column {label!r} holds {text.iloc[0]!r}, which is not a number.")
