"""Fit one output's covariance parameters by maximum a posteriori."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from skgenenet.arrays import Floats
from skgenenet.gp.covariance import Parameters
from skgenenet.gp.likelihood import Likelihood
from skgenenet.gp.posterior import Posterior


class Fit(NamedTuple):
    """A fitted GP, the iterations that it took, and whether they were enough."""

    posterior: Posterior
    n_iter: int
    converged: bool


def fit_posterior(
    X: Floats,
    y: Floats,
    *,
    start: Parameters | None = None,
    row_noise: Floats | float = 0.0,
    max_iter: int = 200,
    tol: float = 1e-2,
    prune: bool = True,
) -> Fit:
    """Fit the linear + squared-exponential GP to one output, all in the data's own units.

    Parameters
    ----------
    X : ndarray of shape (n, n_inputs)
    y : ndarray of shape (n,)
    start : Parameters, optional
        A warm start, such as an earlier fit's ``posterior.parameters``.
    row_noise : ndarray of shape (n,) or float
        Known noise variances, which add to the fitted one.
    max_iter : int
        The most iterations.
    tol : float
        Stop when the log posterior has less than this to gain.
    prune : bool
        Set to 0 the relevances that the evidence does not miss.
    """
    d = X.shape[1]
    centre, spread, scale = X.mean(axis=0), X.std(axis=0), y.std() or 1.0
    varies = np.ptp(X, axis=0) > 0
    spread[~varies] = 1.0
    units = np.concatenate([[scale**2] * 3, (scale / spread) ** 2, spread**-2])
    likelihood = Likelihood((X - centre) / spread, (y - y.mean()) / scale, row_noise / scale**2)
    median = np.log(np.concatenate([[0.1, 0.5, 0.1], np.full(d, 0.1 / d), np.full(d, 0.5 / d)]))
    free = np.concatenate([[True] * 3, varies, varies])
    theta = median if start is None else np.log(np.maximum(start.pack() / units, 1e-4))

    def objective(theta: Floats) -> tuple[float, Floats]:
        value = likelihood.value(np.exp(theta) * free)
        if not np.isfinite(value):
            return 1e10, np.zeros_like(theta)
        z = (theta - median) / 3
        return 0.5 * z @ z - value, z / 3 - likelihood.gradient()

    bounds = [(-16, 9)] * len(theta)
    options = {"maxiter": max_iter, "gtol": tol}
    result = minimize(objective, theta, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    values = np.exp(result.x) * free
    if prune:
        best = likelihood.value(values)
        for dropped in [[1, *range(3 + d, 3 + 2 * d)], *range(3, 3 + 2 * d)]:
            trial = values.copy()
            trial[dropped] = 0
            if (value := likelihood.value(trial)) > best - 0.5:
                values, best = trial, value
    posterior = Posterior(Parameters.unpack(values * units, centre), X, y, row_noise)
    return Fit(posterior, result.nit, result.status != 1)
