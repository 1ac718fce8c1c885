"""The Gaussian process regressor."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import check_consistent_length, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from skgenenet.arrays import Bools, Floats, Seed
from skgenenet.base.messages import listing
from skgenenet.base.refit import atomic_fit
from skgenenet.exceptions import DataWarning, warn
from skgenenet.gp.covariance import Parameters
from skgenenet.gp.custom import KernelCovariance, fit_kernel
from skgenenet.gp.evidence import log_marginal_likelihood
from skgenenet.gp.fitting import MAX_ITER, TOL, GPFit, condition, default_parameters, fit_posterior
from skgenenet.gp.limits import (
    AUTO_INDUCING,
    FIT_ARRAYS,
    MAX_AUTO_EXACT,
    MAX_FALLBACK_EXACT,
    MAX_INDUCING,
    check_rows,
)
from skgenenet.gp.optimise import OPTIMIZERS
from skgenenet.gp.outliers import fit_without_outliers, predict_from_others
from skgenenet.gp.priors import PriorSpec
from skgenenet.gp.scoring import GapAwareRegressorMixin
from skgenenet.kernels import LinearSEKernel


class LinearSEGaussianProcessRegressor(MultiOutputMixin, GapAwareRegressorMixin, BaseEstimator):
    """Gaussian process regression that finds which inputs matter, and whether linearly.

    The covariance is constant + ARD linear + ARD squared exponential + noise, and the prior mean
    is the mean of y. The data need no scaling, and every result is in their units. Each output
    has its own parameters.

    Parameters
    ----------
    kernel : Kernel, default=None
        A `LinearSEKernel` gives a further start, bounds and fixed values. Any other scikit-learn
        kernel replaces the covariance, and is fitted as ``scale * kernel + noise``.
    prior : "auto", dict or None, default="auto"
        Lognormal priors on the parameters of standardised data; None switches them off. A dict
        maps any of "constant", "linear", "amplitude", "nonlinear" and "noise" to a
        (median, standard deviation of the log), or to None.
    optimizer : {"lbfgs", "cg"} or None, default="lbfgs"
        L-BFGS-B or conjugate gradient, which runs from the point that Newton steps have reached.
        None uses `kernel` exactly as it is given.
    n_restarts : int, default=0
        Further fits from random starts, of which the best is kept.
    prune : bool, default=True
        Set to 0 the relevances that the evidence does not miss. Not for custom kernels.
    robust : bool, default=True
        Leave out the targets that are gross errors, with a warning that names their rows.
    n_inducing : "auto", int or None, default="auto"
        The most inducing points; fewer are used where they suffice. None is the exact GP. "auto"
        is 1,000, but exact for custom kernels, up to 3,000 rows, and up to 6,000 rows if the points
        cannot follow the function.
    max_iter : int, default=500
        The most iterations from each start.
    tol : float, default=0.01
        Stop when the log posterior has about this much left to gain.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the restarts. A fit without them is deterministic.

    Attributes
    ----------
    kernel_ : Kernel, or a list with one for each output
        The fitted kernel, noise included.
    posteriors_ : list of Posterior
        The fitted GP of each output.
    outliers_ : ndarray of bool, of shape (n_samples,) or (n_samples, n_outputs)
        The targets that were left out as gross errors.
    log_marginal_likelihood_value_ : float
        That of the other targets, summed over the outputs; with inducing points, its lower bound.
    n_iter_ : int
        The iterations that the slowest output took.
    n_features_in_ : int
    feature_names_in_ : ndarray of str

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> gp = LinearSEGaussianProcessRegressor().fit(X, np.sin(2 * X[:, 0]) + X[:, 1])
    >>> gp.nonlinear_relevance_ > 0
    array([ True, False, False])
    """

    def __init__(
        self,
        kernel: Kernel | None = None,
        *,
        prior: PriorSpec = "auto",
        optimizer: str | None = "lbfgs",
        n_restarts: int = 0,
        prune: bool = True,
        robust: bool = True,
        n_inducing: int | str | None = "auto",
        max_iter: int = MAX_ITER,
        tol: float = TOL,
        random_state: Seed = None,
    ) -> None:
        self.kernel: Any = kernel
        self.prior = prior
        self.optimizer = optimizer
        self.n_restarts = n_restarts
        self.prune = prune
        self.robust = robust
        self.n_inducing = n_inducing
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @atomic_fit
    def fit(self, X: ArrayLike, y: ArrayLike, noise_variance: ArrayLike | None = None) -> Self:
        """Fit one GP to each column of y.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            NaN is a gap: that output is fitted to the other rows.
        noise_variance : float, or array-like of shape (n_samples,) or that of y, default=None
            Known noise variances, in the squared units of y. They add to the fitted noise.

        Returns
        -------
        self
        """
        self._check_arguments()
        _refuse_masks(X, y)
        for_X = {"dtype": np.float64, "order": "C", "copy": True}
        for_y = {"dtype": np.float64, "ensure_2d": False, "ensure_all_finite": "allow-nan"}
        rows, targets = validate_data(self, X, y, validate_separately=(for_X, for_y))
        check_consistent_length(rows, targets)
        columns = np.array(np.reshape(targets, (len(rows), -1)).T, order="C")
        if (gaps := np.isnan(columns)).all(axis=1).any():
            raise ValueError(f"Output {gaps.all(axis=1).argmax()} of y is NaN in every row.")
        exact = [n for n in (~gaps).sum(axis=1) if self._count_inducing(n) is None]
        # A custom kernel's gradient has an n x n array for each hyperparameter, and copies.
        gradients = 3 * (self.kernel.n_dims + 2) if self._is_custom and self.optimizer else 0
        check_rows(max(exact, default=0), FIT_ARRAYS + len(exact) - 1 + gradients)
        known = _read_noise(noise_variance, gaps)
        outputs = (self._fit_output(rows, *output) for output in zip(columns, known, strict=True))
        fits, kept = zip(*outputs, strict=True)
        self._rows, self._known_noise, self._kept = rows, known, np.array(kept)
        self.outliers_ = _by_output(list(outliers := ~gaps & ~self._kept))
        _warn_of_outliers(outliers, y)
        if not all(fit.converged for fit in fits):
            message = f"The fit had not converged after max_iter={self.max_iter} iterations."
            warn(ConvergenceWarning(message))
        self.posteriors_ = [fit.posterior for fit in fits]
        self.n_iter_ = max(fit.n_iter for fit in fits)
        self.log_marginal_likelihood_value_ = sum(p.log_likelihood for p in self.posteriors_)
        kernels = [self._as_kernel(posterior.covariance) for posterior in self.posteriors_]
        self.kernel_ = kernels[0] if len(kernels) == 1 else kernels
        return self

    def predict(
        self,
        X: ArrayLike,
        return_std: bool = False,
        return_cov: bool = False,
        include_noise: bool = True,
    ) -> Any:
        """Predict the mean, and optionally the standard deviation or the covariance.

        With several outputs, each result has a last axis for them.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        return_std, return_cov : bool, default=False
            Which to return with the mean; at most one of them.
        include_noise : bool, default=True
            Describe a new observation, with the fitted noise. False describes the function.

        Returns
        -------
        mean : ndarray of shape (n_samples,)
        std : ndarray of shape (n_samples,)
            Only with `return_std`.
        cov : ndarray of shape (n_samples, n_samples)
            Only with `return_cov`.
        """
        if return_std and return_cov:
            raise ValueError("At most one of return_std and return_cov can be requested.")
        rows = self._read_rows(X)
        if not (return_std or return_cov):
            return _by_output([posterior.predict(rows) for posterior in self.posteriors_])
        if return_cov:
            check_rows(len(rows), FIT_ARRAYS + 2 * (len(self.posteriors_) - 1))
        means, spreads = [], []
        for posterior in self.posteriors_:
            noise = posterior.covariance.noise if include_noise else 0.0
            if return_cov:
                mean, spread = posterior.predict_covariance(rows)
                spread.flat[:: len(rows) + 1] += noise
            else:
                mean, variance = posterior.predict_variance(rows)
                spread = np.sqrt(variance + noise)
            means.append(mean)
            spreads.append(spread)
        return _by_output(means), _by_output(spreads)

    def sample_y(
        self,
        X: ArrayLike,
        n_samples: int = 1,
        random_state: Seed = 0,
        include_noise: bool = True,
    ) -> Floats:
        """Draw joint samples from the posterior at the rows of X.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        n_samples : int, default=1
        random_state : int, Generator, RandomState or None, default=0
        include_noise : bool, default=True
            Draw new observations. False draws smooth functions.

        Returns
        -------
        ndarray of shape (n_rows, n_samples) or (n_rows, n_outputs, n_samples)
        """
        check_scalar(n_samples, "n_samples", Integral, min_val=1)
        rows = self._read_rows(X)
        check_rows(len(rows))
        rng = np.random.default_rng(random_state)
        draws = [p.sample(rows, n_samples, rng, include_noise) for p in self.posteriors_]
        return _by_output(draws, axis=1)

    def log_marginal_likelihood(
        self, theta: ArrayLike | None = None, eval_gradient: bool = False
    ) -> Any:
        """Return the log marginal likelihood of the training targets, summed over the outputs.

        Parameters
        ----------
        theta : array-like of shape (n_dims,) or (n_outputs, n_dims), default=None
            Log hyperparameters, as in ``kernel_.theta``. None means the fitted ones.
        eval_gradient : bool, default=False
            Also return the gradient with respect to theta.

        Returns
        -------
        value : float
        gradient : ndarray of shape (n_dims,) or (n_outputs, n_dims)
            Only with `eval_gradient`.
        """
        check_is_fitted(self)
        if theta is None and not eval_gradient:
            return self.log_marginal_likelihood_value_
        kernels = self.kernel_ if isinstance(self.kernel_, list) else [self.kernel_]
        if theta is not None:
            thetas = np.atleast_2d(np.asarray(theta, dtype=float))
            if thetas.shape != (shape := (len(kernels), kernels[0].n_dims)):
                raise ValueError(f"theta needs {shape[1]} values for each of {shape[0]} outputs.")
            kernels = [k.clone_with_theta(row) for k, row in zip(kernels, thetas, strict=True)]
        results = [
            log_marginal_likelihood(kernel, posterior, eval_gradient)
            for kernel, posterior in zip(kernels, self.posteriors_, strict=True)
        ]
        value = sum(value for value, _ in results)
        return (value, _by_output([g for _, g in results], axis=0)) if eval_gradient else value

    def predict_loo(self, return_std: bool = False) -> Any:
        """Predict each training target from all the others, in closed form.

        The hyperparameters, and the prior mean, stay those of the whole fit.

        Parameters
        ----------
        return_std : bool, default=False
            Also return the standard deviation of each observation, all its noise included.

        Returns
        -------
        mean : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        std : ndarray of the same shape
            Only with `return_std`.
        """
        check_is_fitted(self)
        outputs = zip(self.posteriors_, self._known_noise, self._kept, strict=True)
        mean, variance = _by_output(
            [
                np.array(predict_from_others(p, self._rows, known, kept))
                for p, known, kept in outputs
            ]
        )
        return (mean, np.sqrt(variance)) if return_std else mean

    def slopes(self, X: ArrayLike) -> Floats:
        """Return the derivative of the predicted mean with respect to each input.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_features) or (n_samples, n_features, n_outputs)
            Exact for the built-in kernel; central differences for a custom one.
        """
        rows = self._read_rows(X)
        return _by_output([posterior.slopes(rows) for posterior in self.posteriors_])

    @property
    def linear_relevance_(self) -> Floats:
        """Each input's prior slope variance; (n_features,) or (n_outputs, n_features)."""
        return self._parameter("linear")

    @property
    def nonlinear_relevance_(self) -> Floats:
        """Each input's inverse squared length scale; (n_features,) or (n_outputs, n_features)."""
        return self._parameter("nonlinear")

    @property
    def noise_variance_(self) -> Any:
        """The fitted noise variance: a float, or an array with one for each output."""
        check_is_fitted(self)
        return _by_output([posterior.covariance.noise for posterior in self.posteriors_])

    @property
    def feature_importances_(self) -> Floats:
        """Each input's share of the root-mean-square standardised slopes at the training rows.

        The shares are averaged over the outputs. They sum to 1, or are all 0 if no input is used.
        """
        check_is_fitted(self)
        total = np.zeros(self.n_features_in_)
        for posterior in self.posteriors_:
            sizes = np.linalg.norm(posterior.slopes(posterior.X) * posterior.X.std(axis=0), axis=0)
            total += sizes / (sizes.sum() or 1.0)
        return total / (total.sum() or 1.0)

    @property
    def _is_custom(self) -> bool:
        return self.kernel is not None and type(self.kernel) is not LinearSEKernel

    def _check_arguments(self) -> None:
        check_scalar(self.n_restarts, "n_restarts", Integral, min_val=0)
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_scalar(self.prune, "prune", (bool, np.bool_))
        check_scalar(self.tol, "tol", Real, min_val=0)
        check_scalar(self.robust, "robust", (bool, np.bool_))
        if self.n_inducing not in ("auto", None):
            check_scalar(self.n_inducing, "n_inducing", Integral, min_val=1, max_val=MAX_INDUCING)
            if self._is_custom:
                raise ValueError("Inducing points need the built-in kernel.")
        if self.kernel is not None:
            check_scalar(self.kernel, "kernel", Kernel)
        if self.optimizer not in (choices := [*OPTIMIZERS, None]):
            raise ValueError(f"optimizer must be one of {choices}; got {self.optimizer!r}.")

    def _count_inducing(self, n_rows: int) -> int | None:
        if not isinstance(self.n_inducing, str):
            return self.n_inducing
        return None if self._is_custom or n_rows <= MAX_AUTO_EXACT else AUTO_INDUCING

    def _fit_output(self, X: Floats, y: Floats, row_noise: Floats) -> tuple[GPFit, Bools]:
        """Return the fit, and the rows that it rests on."""
        measured = ~np.isnan(y)
        n_inducing = self._count_inducing(measured.sum())

        def fit(kept: Bools) -> GPFit:
            rows = slice(None) if kept.all() else kept
            return self._fit_rows(X[rows], y[rows], row_noise[rows], n_inducing)

        if self.robust and self.optimizer is not None:
            return fit_without_outliers(fit, X, y, row_noise, measured)
        return fit(measured), measured

    def _fit_rows(self, X: Floats, y: Floats, row_noise: Floats, n_inducing: int | None) -> GPFit:
        kernel, d = self.kernel, X.shape[1]
        if self.optimizer is None:
            if self._is_custom:
                fixed: Any = KernelCovariance.of(clone(kernel), X)
            else:
                fixed = default_parameters(X, y) if kernel is None else kernel.parameters(d)
            return GPFit(condition(fixed, X, y, row_noise, n_inducing, X[:0]), 0, True)
        shared = ("prior", "optimizer", "n_restarts", "max_iter", "tol", "random_state")
        options = {name: getattr(self, name) for name in shared}
        options["row_noise"] = row_noise
        if self._is_custom:
            return fit_kernel(X, y, kernel, **options)
        if kernel is not None:
            options |= {"start": kernel.parameters(d), "bounds": kernel.chosen_bounds(d)}
        options["or_exact"] = self.n_inducing == "auto" and len(y) <= MAX_FALLBACK_EXACT
        return fit_posterior(X, y, prune=self.prune, n_inducing=n_inducing, **options)

    def _as_kernel(self, covariance: Any) -> Kernel:
        if not isinstance(covariance, Parameters):
            return covariance.kernel
        given = {} if self.kernel is None else self.kernel.get_params()
        return LinearSEKernel(**given | covariance._asdict())

    def _read_rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        _refuse_masks(X)
        return validate_data(self, X, dtype=np.float64, reset=False)

    def _parameter(self, name: str) -> Floats:
        check_is_fitted(self)
        try:
            return _by_output([getattr(p.parameters, name) for p in self.posteriors_], axis=0)
        except ValueError as error:  # So that hasattr, and with it an estimator's repr, still work.
            raise AttributeError(str(error)) from None


def _warn_of_outliers(outliers: Bools, y: Any) -> None:
    names = y.index if isinstance(y, pd.Series | pd.DataFrame) else pd.RangeIndex(len(outliers.T))
    if len(wild := names[outliers.any(axis=0)]):
        warn(
            DataWarning(
                "The rows with these labels have a target far from what the others predict, "
                "which was left out: "
                f"{listing(wild)}. outliers_ marks them, and robust=False keeps them."
            )
        )


def _by_output(results: list[Any], axis: int = -1) -> Any:
    """Return a single output's result as it is, and stack those of several."""
    return results[0] if len(results) == 1 else np.stack(results, axis=axis)


def _refuse_masks(*arrays: ArrayLike) -> None:
    """Raise an error for masked entries, whose hidden values validation would let through."""
    if any(np.ma.isMaskedArray(array) and np.ma.is_masked(array) for array in arrays):
        raise ValueError("The data have masked entries. Drop those rows, or impute them.")


def _read_noise(noise_variance: ArrayLike | None, gaps: Bools) -> Floats:
    """Return the known noise as an (n_outputs, n_samples) array."""
    shape = gaps.shape
    known = np.array(0.0 if noise_variance is None else noise_variance, dtype=float).T
    if known.shape not in ((), shape[1:], (1, shape[1]), shape):
        raise ValueError(
            f"noise_variance needs one value for each of {shape[1]} rows, or the shape of y; "
            f"it has shape {known.T.shape}."
        )
    known = np.where(gaps & np.isnan(known), 0.0, known)
    if not (np.isfinite(known) & (known >= 0)).all():
        raise ValueError("noise_variance must be finite and not negative.")
    return known
