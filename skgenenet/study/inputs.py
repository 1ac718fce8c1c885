"""External inputs, which may be numbers or categories, as columns of numbers."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats
from skgenenet.base.messages import listing


@dataclass(frozen=True)
class InputCoding:
    """A number is one column. Categories get an indicator each, but for the first.

    Attributes
    ----------
    names : pandas.Index
        The user's columns.
    categories : dict
        For each input that has them; the reference comes first.
    """

    names: pd.Index
    categories: dict[Hashable, pd.Index]

    @property
    def columns(self) -> pd.Index:
        """The names of the columns of numbers, such as "light" and "genotype=mutant"."""
        return pd.Index([label for _, label in self._sources()], dtype=object)

    @property
    def owners(self) -> list[Hashable]:
        """The input behind each of `columns`."""
        return [name for name, _ in self._sources()]

    def expand(self, codes: Floats) -> Floats:
        """Turn a column per input, with `category_codes` for categories, into `columns`."""
        parts = [codes[:, :0]]
        for name, column in zip(self.names, codes.T[:, :, None], strict=True):
            is_number = name not in self.categories
            parts.append(
                column if is_number else column == np.arange(1, len(self.categories[name]))
            )
        return np.hstack(parts)

    def read(self, inputs: Any, n_rows: int) -> Floats:
        """Return values that the user gave, by name or by position, as (row, column) numbers."""
        if self.names.empty:
            raise ValueError("inputs were given, but the model was fitted without any.")
        if isinstance(inputs, pd.DataFrame | Mapping):
            if absent := [name for name in self.names if name not in inputs]:
                raise ValueError(f"inputs lacks {absent}.")
            columns = [np.asarray(inputs[name]) for name in self.names]
        else:
            table = np.asarray(inputs, dtype=object)
            columns = list(table.T) if table.ndim == 2 else [table]
        if len(columns) != len(self.names) or any(c.shape not in ((), (n_rows,)) for c in columns):
            raise ValueError(
                f"inputs needs {n_rows} rows and a column for each of {list(self.names)}."
            )
        codes = np.empty((n_rows, len(columns)))
        for k, (name, column) in enumerate(zip(self.names, columns, strict=True)):
            known = self.categories.get(name)
            codes[:, k] = column if known is None else category_codes(name, column.ravel(), known)
        if not np.isfinite(codes).all():
            raise ValueError("inputs must be finite numbers.")
        return self.expand(codes)

    def _sources(self) -> list[tuple[Hashable, Hashable]]:
        sources: list[tuple[Hashable, Hashable]] = []
        for name in self.names:
            if name in self.categories:
                sources += [(name, f"{name}={category}") for category in self.categories[name][1:]]
            else:
                sources.append((name, name))
        return sources


def find_categories(X: Any, inputs: Sequence[Hashable]) -> dict[Hashable, pd.Index]:
    """Return the categories of the inputs that are not numbers.

    The reference is the first of a pandas `Categorical`, and otherwise the commonest.
    """
    found = {}
    for name, column in (
        X.loc[:, X.columns.isin(inputs)].items() if isinstance(X, pd.DataFrame) else ()
    ):
        if isinstance(column.dtype, pd.CategoricalDtype):
            found[name] = column.cat.remove_unused_categories().cat.categories
        elif pd.to_numeric(column, errors="coerce").count() < column.count():
            counts = column.value_counts().sort_index(key=lambda labels: labels.astype(str))
            found[name] = counts.sort_values(ascending=False, kind="stable").index
    return found


def category_codes(name: Hashable, values: Any, categories: pd.Index) -> Floats:
    """Return each value's position among the categories; NaN where it is missing."""
    labels = pd.Index(values, dtype=object)
    codes = np.where(labels.isna(), np.nan, categories.astype(object).get_indexer(labels))
    if (codes < 0).any():
        raise ValueError(
            f"Input {name!r} has no category {labels[codes < 0][0]!r}; the training data had "
            f"{listing(categories)}."
        )
    return codes
