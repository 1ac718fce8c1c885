"""The coefficient of determination for targets with gaps."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_array, check_consistent_length


class GapAwareRegressorMixin(RegressorMixin):
    """A regressor whose score skips the targets that are NaN."""

    predict: Any

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R² over each output's measured rows, averaged over the outputs that have two.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        float
        """
        targets = check_array(y, ensure_2d=False, ensure_all_finite="allow-nan", input_name="y")
        if not np.isnan(targets).any():
            return super().score(X, y, sample_weight)
        check_consistent_length(X, targets, sample_weight)
        weights = np.ones(len(targets)) if sample_weight is None else np.asarray(sample_weight)
        columns = (np.reshape(x, (len(targets), -1)).T for x in (targets, self.predict(X)))
        scores = [
            r2_score(truth[seen], predicted[seen], sample_weight=weights[seen])
            for truth, predicted in zip(*columns, strict=True)
            if (seen := ~np.isnan(truth)).sum() > 1
        ]
        return float(np.mean(scores)) if scores else np.nan
