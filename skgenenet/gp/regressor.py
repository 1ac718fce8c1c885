"""The Gaussian process regressor."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from skgenenet.arrays import Seed
from skgenenet.gp.fitting import fit_posterior
from skgenenet.kernels import LinearSEKernel


class LinearSEGaussianProcessRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Gaussian process regression that finds which inputs matter, and whether linearly."""

    def __init__(
        self,
        kernel: Any = None,
        *,
        prior: Any = "auto",
        optimizer: str | None = "lbfgs",
        n_restarts: int = 0,
        prune: bool = True,
        max_iter: int = 200,
        tol: float = 1e-2,
        random_state: Seed = None,
    ) -> None:
        self.kernel = kernel
        self.prior = prior
        self.optimizer = optimizer
        self.n_restarts = n_restarts
        self.prune = prune
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, noise_variance: ArrayLike | None = None) -> Self:
        """Fit one GP to each column of y."""
        inputs, targets = validate_data(
            self, X, y, dtype=np.float64, copy=True, multi_output=True, y_numeric=True
        )
        columns = np.array(targets, dtype=float).reshape(len(inputs), -1).T
        known = np.zeros(len(inputs)) if noise_variance is None else np.asarray(noise_variance)
        fits = [
            fit_posterior(
                inputs, t, row_noise=known, max_iter=self.max_iter, tol=self.tol, prune=self.prune
            )
            for t in columns
        ]
        self.posteriors_ = [fit.posterior for fit in fits]
        self.n_iter_ = max(fit.n_iter for fit in fits)
        kernels = [LinearSEKernel(*posterior.parameters) for posterior in self.posteriors_]
        self.kernel_ = kernels[0] if len(kernels) == 1 else kernels
        return self

    def predict(
        self,
        X: ArrayLike,
        return_std: bool = False,
        return_cov: bool = False,
        include_noise: bool = True,
    ) -> Any:
        """Predict the mean, and optionally the standard deviation or covariance."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        means, spreads = [], []
        for posterior in self.posteriors_:
            noise = posterior.covariance.noise * include_noise
            if return_cov:
                mean, cov = posterior.predict_covariance(rows)
                spreads.append(cov + noise * np.eye(len(rows)))
            else:
                mean, variance = posterior.predict_variance(rows)
                spreads.append(np.sqrt(variance + noise))
            means.append(mean)
        mean, spread = (a[0] if len(a) == 1 else np.stack(a, axis=-1) for a in (means, spreads))
        return (mean, spread) if return_std or return_cov else mean
