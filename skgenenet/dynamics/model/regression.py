"""Bayesian regression of column 0 on some of the other columns, from their Gram matrix.

Let G be that matrix plus, on its diagonal, the ridges: sigma^2 over each coefficient's prior
variance. The coefficients, and a scale-free prior on sigma^2, integrate out to `log_evidence`.
"""

from typing import Any, NamedTuple

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.dynamics.model.compilation import inner

# Products are summed in single precision, so relative differences below this are rounding.
ROUNDING = 1e-5
VARIANCE, COVARIANCE = range(2)


class Regression(NamedTuple):
    """The sufficient statistics of many units' regressions.

    Attributes
    ----------
    gram : ndarray of shape (n_units, n_columns, n_columns)
        Of the standardised innovations of the gene, the fixed regressors, and some terms.
    log_determinant : ndarray of shape (n_units,)
        Of the gene's covariance under a known drive.
    n_seen : ndarray of shape (n_units,)
        The number of points with a measurement.
    """

    gram: Floats
    log_determinant: Floats
    n_seen: Ints

    def of_columns(self, columns: Ints) -> Regression:
        """Keep the given (unit, place) columns; a negative number gives a column of zeros."""
        unit, present = np.arange(len(columns))[:, None, None], columns >= 0
        gram = self.gram[unit, columns[:, :, None], columns[:, None]]
        return self._replace(gram=gram * (present[:, :, None] & present[:, None]))


@inner
def log_evidence(log_determinant: Any, residual: Any, n_seen: Any) -> Any:
    """Return log p(y), up to a constant, from log |covariance of y| and y' covariance^-1 y."""
    return -0.5 * (log_determinant + n_seen * np.log(residual))


@inner
def regress(
    gram: Floats, ridge: Floats, included: Ints, n_included: int, factor: Floats, left: Floats
) -> float:
    """Regress every column on the included ones; return their share of the log determinant.

    This fills `factor` with L^-1 G[included], where L L' = G[included, included], and the rows
    `VARIANCE` and `COVARIANCE` of `left` with what remains of G's diagonal and of its row 0.

    The target's residual is then variance[0]. Column c, if it joined, would get the coefficient
    covariance[c] / variance[c], and multiply the determinant by variance[c] / ridge[c].
    """
    for c in range(len(gram)):
        left[VARIANCE, c], left[COVARIANCE, c] = (1 + ROUNDING) * gram[c, c] + ridge[c], gram[0, c]
    log_determinant = 0.0
    for k in range(n_included):
        column = included[k]
        pivot = left[VARIANCE, column]
        log_determinant += np.log(pivot / ridge[column])
        for c in range(len(gram)):
            factor[k, c] = gram[column, c]
        for earlier in range(k):
            overlap = factor[earlier, column]
            for c in range(len(gram)):
                factor[k, c] -= overlap * factor[earlier, c]
        factor[k, column], scale = pivot, 1 / np.sqrt(pivot)
        with_target = scale * factor[k, 0]
        for c in range(len(gram)):
            factor[k, c] *= scale
            floor = ROUNDING * gram[c, c] + ridge[c]
            left[VARIANCE, c] = max(left[VARIANCE, c] - factor[k, c] * factor[k, c], floor)
            left[COVARIANCE, c] -= with_target * factor[k, c]
    return log_determinant
