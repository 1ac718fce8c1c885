"""What both reducers ask of their data."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from skgenenet.arrays import Floats
from skgenenet.study.tables import Table, read_table


def read_rows(
    reducer: BaseEstimator, X: Any, *, reset: bool, gaps: bool, check_infinity: bool = True
) -> Table:
    """Validate a reducer's data. A caller that would notice infinities can save the search."""
    if not reset:
        check_is_fitted(reducer)
    table = read_table(
        reducer,
        X,
        reset=reset,
        ensure_all_finite="allow-nan" if check_infinity else False,
        ensure_min_samples=2 if reset else 1,
        ensure_min_features=2 if reset else 1,
    )
    if not gaps and np.isnan(table.values).any():
        raise ValueError(
            f"X holds NaN, which {type(reducer).__name__} cannot use. Fill the gaps first, for "
            "example with ProbabilisticPCA().fit(X).impute(X)."
        )
    return table


def read_codes(codes: Any, n_components: int) -> Floats:
    """Validate the input of `inverse_transform`."""
    codes = check_array(codes, dtype=np.float64)
    if codes.shape[1] != n_components:
        raise ValueError(
            f"X has {codes.shape[1]} columns, but the model has {n_components} components."
        )
    return codes
