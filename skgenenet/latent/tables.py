"""Users' tables on their way into a reducer, and their labels on the way out."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from skgenenet.arrays import Floats
from skgenenet.series import _check_columns, _check_unique, _key_name, _unmask


class Table(NamedTuple):
    """Validated values, and the DataFrame that they came from, if any.

    `keyed` says that columns named series or time were moved to the frame's index.
    """

    values: Floats
    frame: pd.DataFrame | None
    keyed: bool

    def column_names(self) -> Sequence[Hashable]:
        """Return the columns' labels, or their positions."""
        return range(self.values.shape[1]) if self.frame is None else self.frame.columns.tolist()

    def label(self, values: Floats) -> Floats | pd.DataFrame:
        """Label an array of the table's own shape as the table was labelled."""
        if self.frame is None:
            return values
        return pd.DataFrame(values, index=self.frame.index, columns=self.frame.columns, copy=False)

    def label_codes(self, codes: Floats, reducer: Any) -> Floats | pd.DataFrame:
        """Keep series and times that came as columns, which `set_output` alone would lose."""
        if self.frame is None or not self.keyed:
            return codes
        return pd.DataFrame(codes, index=self.frame.index, columns=reducer.get_feature_names_out())


def read_table(reducer: BaseEstimator, X: Any, *, reset: bool, gaps: bool) -> Table:
    """Validate a reducer's data. With `gaps` and `reset`, finding infinities is left to the fit."""
    frame, keyed = None, False
    if not reset:
        check_is_fitted(reducer)
    if isinstance(X, pd.DataFrame):
        _check_unique(X.columns)
        X, keyed = _keys_to_index(X)
        _check_columns(X)
        frame = X
    values = validate_data(
        reducer,
        _unmask(X),
        reset=reset,
        dtype=np.float64,
        ensure_all_finite=False if reset and gaps else "allow-nan",
        ensure_min_samples=2 if reset else 1,
        ensure_min_features=2 if reset else 1,
    )
    if not gaps and np.isnan(values).any():
        raise ValueError(
            f"X holds NaN, which {type(reducer).__name__} cannot use. Fill the gaps first, for "
            "example with ProbabilisticPCA().fit(X).impute(X)."
        )
    return Table(values, frame, keyed)


def read_codes(codes: Any, n_components: int) -> Floats:
    """Validate the input of `inverse_transform`."""
    codes = check_array(codes, dtype=np.float64)
    if codes.shape[1] != n_components:
        raise ValueError(
            f"X has {codes.shape[1]} columns, but the model has {n_components} components."
        )
    return codes


def weighted_mean(scores: Floats, sample_weight: Any) -> float:
    """Average the rows' scores."""
    if sample_weight is None:
        return float(scores.mean())
    weights = check_array(sample_weight, ensure_2d=False, input_name="sample_weight")
    if weights.shape != scores.shape or weights.min() < 0 or not weights.any():
        raise ValueError(
            f"sample_weight needs one weight per row ({len(scores)}), none negative and not all 0."
        )
    return float(np.average(scores, weights=weights))


def _keys_to_index(frame: pd.DataFrame) -> tuple[pd.DataFrame, bool]:
    """Make series and time columns the index, and say whether there were any."""
    in_index = [name for name in frame.index.names if _key_name(name)]
    taken = {_key_name(name) for name in in_index}
    # Beside an index that has the key, only the exact spelling counts: TIME may be a gene.
    keys = [
        label
        for label in frame.columns
        if (key := _key_name(label)) and (key not in taken or label == key)
    ]
    if not keys:
        return frame, False
    given = {_key_name(label) for label in keys}
    kept = [frame.index.get_level_values(name) for name in in_index if _key_name(name) not in given]
    return frame.set_index([*kept, *keys]), True
