"""The predictor at uncertain inputs."""

from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_array, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from skgenenet.arrays import Floats
from skgenenet.base.refit import atomic_fit
from skgenenet.base.threads import blas_threads_for
from skgenenet.forecast import MAX_STEPS
from skgenenet.gaussian import check_covariance, diagonal, nearest_covariance
from skgenenet.gp.limits import check_rows
from skgenenet.gp.moments import Need, Propagated, overflow_reported, propagate
from skgenenet.gp.moments_expansion import expand_posteriors, reordered
from skgenenet.gp.regressor import LinearSEGaussianProcessRegressor
from skgenenet.gp.rollout import roll
from skgenenet.gp.scoring import GapAwareRegressorMixin
from skgenenet.study.inputs import InputCoding


class Moments(NamedTuple):
    """The moments of the outputs at a Gaussian input; a batch of inputs adds a first axis.

    Attributes
    ----------
    mean : ndarray of shape (n_outputs,)
    cov : ndarray of shape (n_outputs, n_outputs)
    input_output_cov : ndarray of shape (n_features, n_outputs)
    """

    mean: Floats
    cov: Floats
    input_output_cov: Floats


class Rollout(NamedTuple):
    """The state after each step; a batch of starts adds a first axis.

    Attributes
    ----------
    mean : ndarray of shape (n_steps, n_outputs)
    cov : ndarray of shape (n_steps, n_outputs, n_outputs)
    """

    mean: Floats
    cov: Floats


class UncertainInputGPPredictor(MultiOutputMixin, GapAwareRegressorMixin, BaseEstimator):
    """Exact moments of linear + squared-exponential GPs at inputs x ~ N(u, S).

    Parameters
    ----------
    estimator : LinearSEGaussianProcessRegressor, or a list of them, optional
        The GPs; a default one if None. Each is cloned and fitted, unless it is wrapped in a
        `FrozenEstimator`. In a list, each unfitted one takes the next column of y, and frozen ones
        may have different training inputs.
    X_cov : array-like of shape (n_features, n_features), optional
        The covariance of every input at prediction, unless a method is given another.
        Training inputs are taken as exact.

    Attributes
    ----------
    estimators_ : list of LinearSEGaussianProcessRegressor
    n_outputs_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of str

    Examples
    --------
    >>> import numpy as np
    >>> from skgenenet import UncertainInputGPPredictor
    >>> X = np.linspace(-3, 3, 40)[:, None]
    >>> model = UncertainInputGPPredictor().fit(X, np.cos(X[:, 0]))
    >>> model.predict([[0.0]], X_cov=[[0.25]]).round(2)
    array([0.88])
    """

    def __init__(self, estimator: Any = None, *, X_cov: ArrayLike | None = None) -> None:
        self.estimator = estimator
        self.X_cov = X_cov

    @atomic_fit
    def fit(self, X: ArrayLike, y: Any = None, noise_variance: ArrayLike | None = None) -> Self:
        """Fit the GPs that are not frozen.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Not needed if all GPs are frozen.
        noise_variance : float or array-like of shape (n_samples,), optional
            Known noise variances of y, passed on to the GPs.

        Returns
        -------
        self
        """
        validate_data(self, X, y="no_validation")
        if self.X_cov is not None:
            self._read_cov(self.X_cov, "X_cov", self._features)
        self.estimators_ = _fit_each(self.estimator, X, y, noise_variance)
        for gp in self.estimators_:
            self._check_same_features(gp)
        self._posteriors = [posterior for gp in self.estimators_ for posterior in gp.posteriors_]
        self.n_outputs_ = len(self._posteriors)
        if y is not None and (n_columns := np.size(np.asarray(y)[0])) != self.n_outputs_:
            raise ValueError(f"y has {n_columns} columns, but the GPs have {self.n_outputs_}.")
        self._n_rows = max(len(posterior.factor) for posterior in self._posteriors)
        check_rows(self._n_rows, 4 * self.n_outputs_)
        with blas_threads_for(self._n_rows):
            self._gps = expand_posteriors(self._posteriors)
        self._noise = np.array([posterior.parameters.noise for posterior in self._posteriors])
        named = self._features.get_indexer(y.columns) if isinstance(y, pd.DataFrame) else [-1]
        self._states = np.array(named if min(named) >= 0 else range(self.n_outputs_))
        return self

    def predict(
        self,
        X: ArrayLike,
        X_cov: ArrayLike | None = None,
        return_std: bool = False,
        include_noise: bool = True,
    ) -> Any:
        """Return the mean, and optionally the standard deviation, of the outputs at N(X, X_cov).

        With several outputs, each result has a last axis for them.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The inputs' means.
        X_cov : array-like of shape (n_features, n_features) or (n_samples, ...), optional
            One covariance for all rows, or one for each; by default the constructor's.
        return_std : bool, default=False
        include_noise : bool, default=True
            Describe a new observation, with the fitted noise. False describes the function.

        Returns
        -------
        mean : ndarray of shape (n_samples,)
        std : ndarray of shape (n_samples,)
            Only with `return_std`.
        """
        u, S = self._read(X, X_cov, "X_cov")
        if S.any():
            mean, cov, _ = self._propagate(u, S, "variance" if return_std else "mean")
            variance = diagonal(cov)
        elif return_std:
            mean, variance = np.stack([p.predict_variance(u) for p in self._posteriors], axis=-1)
        else:
            mean = np.stack([posterior.predict(u) for posterior in self._posteriors], axis=-1)
        outputs = 0 if self.n_outputs_ == 1 else slice(None)
        if not return_std:
            return mean[:, outputs]
        return mean[:, outputs], np.sqrt(variance + self._noise * include_noise)[:, outputs]

    def predict_moments(
        self, u: Any, S: ArrayLike | None = None, *, include_noise: bool = True
    ) -> Moments:
        """Return the outputs' mean and covariance, and their covariance with x ~ N(u, S).

        Parameters
        ----------
        u : array-like of shape (n_features,) or (n_samples, n_features)
        S : array-like of shape (n_features, n_features) or (n_samples, ...), optional
            By default the constructor's `X_cov`.
        include_noise : bool, default=True
            Describe a new observation, with the fitted noise. False describes the function.

        Returns
        -------
        Moments
        """
        check_is_fitted(self)
        rows, covs = self._read(self._as_table(u, self._features), S, "S")
        mean, cov, slope = self._propagate(rows, covs, "cov")
        moments = mean, cov + np.diag(self._noise * include_noise), covs @ slope.mT
        return Moments(*(part[0] if np.ndim(u) == 1 else part for part in moments))

    def rollout(
        self,
        u: Any,
        S: ArrayLike | None = None,
        n_steps: int = 1,
        *,
        inputs: Any = None,
        include_noise: bool = True,
    ) -> Rollout:
        """Feed the outputs back as the next state, matching a Gaussian to them at each step.

        The state is the columns of X that have the names of y's columns, or else the first
        `n_outputs_` of them. Any other columns are known inputs.

        Parameters
        ----------
        u : array-like of shape (n_outputs,) or (n_starts, n_outputs)
            The mean of the first state.
        S : array-like of shape (n_outputs, n_outputs) or (n_starts, ...), optional
            Its covariance; by default the state's part of the constructor's `X_cov`.
        n_steps : int, default=1
        inputs : DataFrame, mapping or array-like of shape (n_steps, n_inputs), optional
            Row 0 goes with the first state and drives the first step.
        include_noise : bool, default=True
            Whether the fitted noise is added, and so carried on, at each step.

        Returns
        -------
        Rollout
        """
        check_is_fitted(self)
        check_scalar(n_steps, "n_steps", Integral, min_val=1, max_val=MAX_STEPS)
        if self.n_outputs_ > self.n_features_in_:
            raise ValueError("The outputs cannot be the next inputs: there are more of them.")
        others = np.setdiff1d(np.arange(self.n_features_in_), self._states)
        if others.size and inputs is None:
            raise ValueError(f"inputs must give the columns {list(self._features[others])} of X.")
        names = self._features[self._states]
        mean = check_array(self._as_table(u, names), dtype=np.float64, input_name="u")
        if mean.shape[1] != len(names):
            raise ValueError(f"u needs a value for each of the {len(names)} states.")
        if S is None:
            S = self._default_cov()[np.ix_(self._states, self._states)]
        cov = self._read_cov(S, "S", names, len(mean))
        drives = np.empty((n_steps, len(mean), others.size))
        if inputs is not None:
            drives[:] = InputCoding(self._features[others], {}).read(inputs, n_steps)[:, None]
        gps = reordered(self._gps, np.r_[self._states, others])
        with blas_threads_for(self._n_rows):
            steps = roll(gps, lambda *_: self._noise * include_noise, mean, cov, drives)
            path = zip(*steps, strict=True)
        return Rollout(*(np.stack(part, axis=1)[0 if np.ndim(u) == 1 else ...] for part in path))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_states")

    @property
    def _features(self) -> pd.Index:
        return pd.Index(getattr(self, "feature_names_in_", range(self.n_features_in_)))

    def _check_same_features(self, gp: Any) -> None:
        if gp.n_features_in_ != self.n_features_in_:
            raise ValueError(
                f"X has {self.n_features_in_} columns, but a GP has {gp.n_features_in_}."
            )
        names = getattr(gp, "feature_names_in_", None)
        if names is not None and list(names) != list(getattr(self, "feature_names_in_", names)):
            raise ValueError(f"X's columns are not those that a GP was fitted on: {list(names)}.")

    def _as_table(self, u: Any, names: pd.Index) -> Any:
        """Make rows of means; labelled ones are put in order, and bare ones taken in order."""
        if not hasattr(self, "feature_names_in_"):
            return np.atleast_2d(u)
        if isinstance(u, pd.Series | pd.DataFrame):
            return (u.to_frame().T if u.ndim == 1 else u)[names]
        rows = np.atleast_2d(u)
        return pd.DataFrame(rows, columns=names) if rows.shape[1:] == names.shape else rows

    def _default_cov(self) -> Floats:
        zero = np.zeros((self.n_features_in_,) * 2)
        return self._read_cov(zero if self.X_cov is None else self.X_cov, "X_cov", self._features)[
            0
        ]

    def _read(self, X: Any, cov: Any, name: str) -> tuple[Floats, Floats]:
        check_is_fitted(self)
        u = validate_data(self, X, dtype=np.float64, reset=False)
        cov = self._default_cov() if cov is None else cov
        return u, self._read_cov(cov, name, self._features, len(u))

    def _read_cov(self, cov: Any, name: str, names: pd.Index, n_rows: int = 1) -> Floats:
        if isinstance(cov, pd.DataFrame) and set(cov.index) == set(cov.columns) == set(names):
            cov = cov.loc[names, names]
        matrix, shape = check_covariance(cov, len(names), name), (n_rows, len(names), len(names))
        if matrix.shape not in (shape, shape[1:]):
            raise ValueError(
                f"{name} has the wrong shape: {matrix.shape} is not {shape[1:]} or {shape}."
            )
        return np.broadcast_to(nearest_covariance(matrix), shape)

    def _propagate(self, u: Floats, S: Floats, need: Need) -> Propagated:
        message = (
            "The moments overflow: the input lies or spreads too far beyond the training data."
        )
        with blas_threads_for(self._n_rows), overflow_reported(message):
            return propagate(self._gps, u, S, need)


def _fit_each(estimator: Any, X: Any, y: Any, noise_variance: Any) -> list[Any]:
    """Return the fitted regressors, out of their `FrozenEstimator` if they came in one."""
    several = isinstance(estimator, list | tuple)
    given = estimator if several else [estimator]
    if not given:
        raise ValueError("estimator is an empty list.")
    fitted: list[Any] = []
    for wrapped in given:
        frozen = isinstance(wrapped, FrozenEstimator)
        gp = wrapped.estimator if frozen else wrapped
        gp = LinearSEGaussianProcessRegressor() if gp is None else gp
        if not isinstance(gp, LinearSEGaussianProcessRegressor):
            raise TypeError(
                "The closed forms need a LinearSEGaussianProcessRegressor, or one in a "
                f"FrozenEstimator; got {type(gp).__name__}."
            )
        if frozen:
            check_is_fitted(gp)
        else:
            targets, column = y, sum(len(done.posteriors_) for done in fitted)
            if several and y is not None:
                targets = np.asarray(y).reshape(len(y), -1)[:, column : column + 1]
            gp = clone(gp).fit(X, targets, noise_variance=noise_variance)
        fitted.append(gp)
    return fitted
