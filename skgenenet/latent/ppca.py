"""Probabilistic PCA as a scikit-learn transformer."""

from math import isqrt
from numbers import Integral, Real
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, assert_all_finite, check_scalar
from sklearn.utils.validation import check_is_fitted

from skgenenet.arrays import Floats, Seed
from skgenenet.base.refit import atomic_fit
from skgenenet.base.threads import blas_threads_for
from skgenenet.exceptions import warn
from skgenenet.latent import em
from skgenenet.latent.dimension import Choice, choose, given_count
from skgenenet.latent.factor_model import (
    Encoder,
    FactorModel,
    fill_gaps,
    log_densities,
    posteriors,
)
from skgenenet.latent.rotation import signs, varimax
from skgenenet.latent.spectrum import Axes, Scatter
from skgenenet.latent.trials import choose_with_gaps
from skgenenet.latent.validation import read_codes, read_rows
from skgenenet.study.tables import Table, mean_by_row

OPTIONS = {
    "solver": ("auto", "eigen", "em"),
    "rotation": (None, "varimax"),
    "kaiser_normalize": (True, False),
}


class ProbabilisticPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """PCA as a generative model, x = mean + W z + noise, for data that may have gaps.

    The factors z are standard normal and the noise has the same variance in every column. NaN
    means missing in every method. The data are centred but, as in `PCA`, not scaled. Columns named
    ``series`` and ``time`` are not variables: they become the index of the results.

    Parameters
    ----------
    n_components : int, float, "scree" or "mle", default="scree"
        The number of factors, less than both the number of rows and of columns. "scree" takes the
        last eigenvalue before the decay turns linear; "mle" takes the number with the highest
        marginal likelihood; a float in (0, 1) takes the fewest that span this share of variance.
    rotation : "varimax" or None, default=None
        Turn the factors so that each loads on few variables. The density stays the same.
    kaiser_normalize : bool, default=True
        Give each variable the same say in the rotation, whatever its communality.
    solver : "auto", "eigen" or "em", default="auto"
        "eigen" is the closed form, for complete data. "auto" uses it where it can, with Lanczos
        iteration for a few components of a large table, and EM if there are gaps.
    max_iter : int, default=1000
        The most EM steps.
    tol : float, default=1e-6
        EM stops when it expects to gain less log likelihood than this per observed value.
    random_state : int, Generator or None, default=None
        Seeds `sample`. The fit is the same on every run without it.

    Attributes
    ----------
    n_components_ : int
    mean_ : ndarray of shape (n_features,)
    components_ : ndarray of shape (n_components, n_features)
        The orthonormal principal axes. They are never rotated.
    explained_variance_, explained_variance_ratio_ : ndarray of shape (n_components,)
        The variance along each axis, with divisor n, and its share of the total.
    noise_variance_ : float
    loadings_ : ndarray of shape (n_features, n_components)
        W, after any rotation. Factors descend in variance; each one's largest loading is positive.
    rotation_matrix_ : ndarray of shape (n_components, n_components)
        The unrotated W times this is `loadings_`.
    communalities_ : ndarray of shape (n_features,)
        The variance of each variable that the factors account for: its squared loadings, summed.
    subspace_variance_share_ : float
        The share of the total variance in the principal subspace, noise included: PCA's figure.
    factor_variance_share_ : float
        The share that the factors generate, tr(W W') over the total. It is the smaller of the two.
    eigenvalues_ : ndarray or None
        The covariance's eigenvalues, if the number of components was read from them.
    suggested_n_components_ : dict or None
        What "scree" and "mle" each read from those eigenvalues.
    log_likelihoods_ : ndarray
        The log likelihood of the training data before each EM step; empty for the closed form.
    n_iter_ : int
        The number of EM steps; 1 for the closed form.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> X[0, 2] = float("nan")  # It was 1.4.
    >>> ppca = ProbabilisticPCA(n_components=2).fit(X)
    >>> print(ppca.impute(X)[0].round(1))
    [5.1 3.5 1.6 0.2]
    """

    def __init__(
        self,
        n_components: int | float | str = "scree",
        *,
        rotation: str | None = None,
        kaiser_normalize: bool = True,
        solver: str = "auto",
        max_iter: int = 1000,
        tol: float = 1e-6,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.rotation = rotation
        self.kaiser_normalize = kaiser_normalize
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @atomic_fit
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Find the maximum-likelihood model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            NaN where missing. Every column needs at least one value.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        self._check_arguments()
        table = read_rows(self, X, reset=True, gaps=True, check_infinity=False)
        count = given_count(self.n_components, *table.values.shape)
        with blas_threads_for(isqrt(table.values.size)):
            scatter = Scatter(table.values)
            if self.solver != "em" and np.isfinite(scatter.mean).all():
                self._fit_closed_form(scatter, count)
                return self
        # EM takes a few rows at a time, so only its width counts.
        with blas_threads_for(self.n_features_in_):
            self._fit_em(table, count)
        return self

    def transform(
        self, X: ArrayLike, return_cov: bool = False
    ) -> Floats | pd.DataFrame | tuple[Floats | pd.DataFrame, Floats]:
        """Return the posterior mean of the factors, given each row's observed values.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            A row without any value gets the prior: mean 0 and unit covariance.
        return_cov : bool, default=False
            Also return the posterior covariances.

        Returns
        -------
        mean : ndarray of shape (n_samples, n_components)
        cov : ndarray of shape (n_samples, n_components, n_components)
            Only if `return_cov`.
        """
        table = read_rows(self, X, reset=False, gaps=True, check_infinity=False)
        n, q, turn = len(table.values), self.n_components_, self.rotation_matrix_
        means = self._encoder.apply(table.values) if self._encoder and not return_cov else None
        if means is not None:
            return table.label_output(means, self)
        assert_all_finite(table.values, allow_nan=True, input_name="X")
        means, covariances = np.empty((n, q)), np.empty((n if return_cov else 0, q, q))
        for posterior in posteriors(self._model, table.values):
            means[posterior.rows] = posterior.means.T @ turn
            if return_cov:
                covariances[posterior.rows] = turn.T @ posterior.covariances() @ turn
        labelled = table.label_output(means, self)
        return (labelled, covariances) if return_cov else labelled

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """Return the best reconstruction from posterior means, which undoes their shrinkage.

        For a complete row this is its projection on the principal subspace, as in `PCA`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components)

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        check_is_fitted(self)
        factors = self._model.factors
        signal = np.einsum("qd,qd->q", factors, factors)
        stretch = 1 + self.noise_variance_ / np.where(signal > 0, signal, np.inf)
        decoder = self.rotation_matrix_.T @ (factors * stretch[:, None])
        rows = read_codes(X, self.n_components_) @ decoder
        rows += self.mean_
        return rows

    def impute(
        self, X: ArrayLike, *, return_std: bool = False, include_noise: bool = True
    ) -> Floats | pd.DataFrame | tuple[Floats | pd.DataFrame, Floats | pd.DataFrame]:
        """Fill each gap with its mean given the rest of its row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            A DataFrame gives DataFrames.
        return_std : bool, default=False
            Also return standard deviations, which are 0 for observed values.
        include_noise : bool, default=True
            Whether they are those of a measurement, or of the noise-free value.

        Returns
        -------
        filled : array of shape (n_samples, n_features)
        std : array of shape (n_samples, n_features)
            Only if `return_std`.
        """
        table = read_rows(self, X, reset=False, gaps=True)
        filled, variances = fill_gaps(self._model, table.values, with_variance=return_std)
        if not return_std:
            return table.label(filled)
        if include_noise:
            variances += self.noise_variance_ * np.isnan(table.values)
        return table.label(filled), table.label(np.sqrt(variances))

    def score_samples(self, X: ArrayLike) -> Floats:
        """Return the log density of each row's observed values; 0 for a row without any."""
        values = read_rows(self, X, reset=False, gaps=True).values
        return log_densities(self._model, values)

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Return the mean of `score_samples`, weighted by `sample_weight` if given."""
        return mean_by_row(self.score_samples(X), sample_weight)

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> Floats:
        """Draw rows from the model, noise included.

        Parameters
        ----------
        n_samples : int, default=1
        random_state : int, Generator or None, default=None
            Takes the place of the estimator's.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        check_is_fitted(self)
        check_scalar(n_samples, "n_samples", Integral, min_val=1)
        rng = np.random.default_rng(self.random_state if random_state is None else random_state)
        rows = rng.normal(self.mean_, np.sqrt(self.noise_variance_), (n_samples, len(self.mean_)))
        rows += rng.standard_normal((n_samples, self.n_components_)) @ self._model.factors
        return rows

    def get_covariance(self) -> Floats:
        """Return the model's covariance, W W' + noise I."""
        check_is_fitted(self)
        covariance = self._model.factors.T @ self._model.factors
        covariance[np.diag_indices_from(covariance)] += self.noise_variance_
        return covariance

    def get_precision(self) -> Floats:
        """Return the inverse of the model's covariance."""
        check_is_fitted(self)
        scaled = self._model.factors / np.sqrt(self.explained_variance_)[:, None]
        return (np.eye(len(self.mean_)) - scaled.T @ scaled) / self.noise_variance_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.solver != "eigen"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "loadings_")

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _check_arguments(self) -> None:
        for name, options in OPTIONS.items():
            if getattr(self, name) not in options:
                raise ValueError(f"{name} must be one of {options}; got {getattr(self, name)!r}.")
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_scalar(self.tol, "tol", Real, min_val=0)

    def _fit_closed_form(self, scatter: Scatter, count: int | None) -> None:
        choice = Choice(count) if count else choose(self.n_components, scatter)
        axes = scatter.axes(choice.n_components, exact=self.solver == "eigen")
        noise = FactorModel.from_axes(axes, scatter.mean).noise
        self._describe(choice, axes, scatter.mean, noise, np.empty(0))

    def _fit_em(self, table: Table, count: int | None) -> None:
        if self.solver == "eigen":
            raise ValueError("X holds NaN or infinity. For gaps, use solver='auto' or 'em'.")
        data = em.Observed(table.values, table.columns.tolist())
        choice = Choice(count) if count else choose_with_gaps(table.values, data, self.n_components)
        fit = em.maximise(data, em.start(data, choice.n_components), self.max_iter, self.tol)
        if not fit.converged:
            warn(
                ConvergenceWarning(
                    f"EM did not converge in {self.max_iter} steps. Raise max_iter, or use fewer "
                    "components: these data may be too sparse to determine so many."
                ),
            )
        likelihoods = data.size * np.array(fit.likelihoods)
        self._describe(choice, fit.model.axes(), fit.model.mean, fit.model.noise, likelihoods)

    def _describe(
        self, choice: Choice, axes: Axes, mean: Floats, noise: float, likelihoods: Floats
    ) -> None:
        """Set the fitted attributes."""
        self.n_components_, self.eigenvalues_, self.suggested_n_components_ = choice
        self.log_likelihoods_, self.n_iter_ = likelihoods, max(len(likelihoods), 1)
        self.mean_, self.noise_variance_ = mean, noise
        self.components_ = axes.directions * signs(axes.directions)[:, None]
        self.explained_variance_ = np.maximum(axes.variances, noise)
        # The model's total equals the data's, but stays above the parts whatever the rounding.
        total = self.explained_variance_.sum() + (len(mean) - self.n_components_) * noise
        self.explained_variance_ratio_ = self.explained_variance_ / total

        # Inference uses the unrotated factors, whose orthogonality keeps it accurate.
        signal = self.explained_variance_ - noise
        self._model = FactorModel(self.components_ * np.sqrt(signal)[:, None], mean, noise)
        unrotated = self._model.factors.T
        self.rotation_matrix_ = (
            varimax(unrotated, normalize=self.kaiser_normalize)
            if self.rotation
            else np.eye(self.n_components_)
        )
        self._encoder = Encoder.of(self._model, self.rotation_matrix_)
        self.loadings_ = unrotated @ self.rotation_matrix_
        self.communalities_ = np.einsum("dq,dq->d", unrotated, unrotated)
        self.subspace_variance_share_ = float(self.explained_variance_.sum() / total)
        self.factor_variance_share_ = float(signal.sum() / total)
