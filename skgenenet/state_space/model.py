"""The Gaussian process state-space model."""

from collections.abc import Hashable, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from skgenenet.arrays import Floats, Ints, Seed
from skgenenet.base.refit import atomic_fit
from skgenenet.base.threads import blas_threads_for
from skgenenet.exceptions import warn
from skgenenet.forecast import Forecast, forecast_each_series
from skgenenet.gaussian import diagonal
from skgenenet.gp.moments import overflow_reported
from skgenenet.state_space.averaging import Prediction
from skgenenet.state_space.filtering import (
    condition,
    log_densities,
    run_filter,
    run_smoother,
)
from skgenenet.state_space.grid import Grid, find_scales, find_step, lay_out, standardised
from skgenenet.state_space.rotation import hidden_readout
from skgenenet.state_space.selection import learn
from skgenenet.study.courses import TimeCourses, read_courses
from skgenenet.study.tables import mean_by_row, read_table

MAX_VARIABLES = 40
MAX_INDUCING = 100
MAX_POINTS = 100_000
# The size of learning's largest arrays, which lowers the limit on points for many variables.
_MAX_ENTRIES = 150_000_000
_OVERFLOW = "The filter overflows: the data lie far outside the fitted range."


class _Layout(NamedTuple):
    """Standardised data, their grid, and where each row of the user's table lies on it."""

    courses: TimeCourses
    grid: Grid
    rows: Ints


class GPStateSpaceModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Genes and hidden variables under Gaussian process dynamics, measured with noise.

    Each gene and hidden variable is, one step later, a linear + squared-exponential GP of all of
    them and the inputs, plus noise. Values may be missing, and there may be several series.

    Parameters
    ----------
    n_hidden : int, default=1
        The number of hidden variables. `score` can choose it.
    inputs : list of column labels, optional
        The columns that are external inputs; positions for an array.
    n_inducing : int, default=20
        The points through which each nonlinear part passes. With 0 the model is linear.
    n_restarts : int, default=5
        The number of starts beyond the first. Predictions average over those that end well.
    max_iter : int, default=100
        The most rounds of learning from one start.
    tol : float, default=0.005
        A start ends when six rounds raise the log density per value by less than this.
    random_state : int, Generator or None
        Seeds the starts that follow the fixed ones. The default six are all fixed.

    Attributes
    ----------
    time_step_ : float
        The time that one step spans. Gaps between measurements are multiples of it.
    process_noise_, measurement_noise_ : Series
        For each gene, the variance added at each step, and that of a measurement.
    drift_ : Series
        The variance per step of each gene's baseline; 0 unless the data show drift.
    n_iter_ : int
        The rounds that the chosen start took.
    n_features_in_ : int
    feature_names_in_ : ndarray of str

    Examples
    --------
    >>> from skgenenet import GPStateSpaceModel
    >>> from skgenenet.datasets import make_hidden_regulator
    >>> data = make_hidden_regulator(random_state=0).expression.drop(columns="R")
    >>> GPStateSpaceModel(n_hidden=1, n_restarts=0).fit_transform(data).shape
    (240, 1)
    """

    def __init__(
        self,
        n_hidden: int = 1,
        *,
        inputs: Sequence[Hashable] | str | None = None,
        n_inducing: int = 20,
        n_restarts: int = 5,
        max_iter: int = 100,
        tol: float = 0.005,
        random_state: Seed = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.inputs = inputs
        self.n_inducing = n_inducing
        self.n_restarts = n_restarts
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @atomic_fit
    def fit(
        self,
        X: Any,
        y: None = None,
        *,
        series: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Learn the dynamics and the noise.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Genes and inputs; NaN where missing. A DataFrame carries series and time in its index
            or in columns of those names.
        y : None
            Ignored.
        series, time : array-like of shape (n_rows,), optional
            They take precedence over what `X` carries.

        Returns
        -------
        self
        """
        courses = read_courses(self, X, series=series, time=time, inputs=self.inputs, reset=True)
        self._check(courses)
        step, scales = find_step(courses), (find_scales(courses.rows), find_scales(courses.inputs))
        grid, _ = lay_out(standardised(courses, *scales), step, self._max_points)
        with blas_threads_for(MAX_VARIABLES):
            models, n_rounds, converged, states = learn(
                grid,
                n_hidden=self.n_hidden,
                n_inducing=self.n_inducing,
                n_starts=self.n_restarts + 1,
                max_iter=self.max_iter,
                tol=self.tol,
                rng=np.random.default_rng(self.random_state),
            )
        noise = models.members[0].noise
        n_genes, driven = len(courses.genes), slice(noise.n_driven)
        slope = states.prior.slope[~grid.first, driven, driven].mean(axis=0)
        profiles = run_smoother(states, noise, grid).mean[:, driven]
        self._readout = hidden_readout(slope, profiles, n_genes)
        self._models, self._scales = models, scales
        self.time_step_, self.n_iter_, self._n_features_out = step, n_rounds, self.n_hidden
        steps = np.sum([member.weight * member.noise.process for member in models.members], axis=0)
        process, drift = steps[:n_genes], np.resize(steps[noise.n_driven :], n_genes)
        self.process_noise_, self.measurement_noise_, self.drift_ = (
            pd.Series(variance * scales[0].spread ** 2, index=courses.genes)
            for variance in (process, models.measurement, drift)
        )
        if not converged:
            message = f"The fit was still improving after max_iter={self.max_iter} rounds."
            warn(ConvergenceWarning(message))
        return self

    def fit_transform(
        self,
        X: Any,
        y: None = None,
        *,
        series: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Floats:
        """Learn the model and return the smoothed hidden profiles; see `fit` and `transform`."""
        return self.fit(X, series=series, time=time).transform(X, series=series, time=time)

    def transform(
        self,
        X: Any,
        *,
        series: ArrayLike | None = None,
        time: ArrayLike | None = None,
        return_std: bool = False,
    ) -> Any:
        """Estimate the hidden variables at each row, from the whole of its series.

        Their units are arbitrary: on the training data each has mean 0 and variance 1.

        Parameters
        ----------
        X, series, time
            As for `fit`.
        return_std : bool, default=False
            Whether to return the uncertainty too.

        Returns
        -------
        mean : ndarray of shape (n_rows, n_hidden)
        std : ndarray of the same shape
            Only with `return_std`.
        """
        (_, grid, rows), (gps, noise, *_) = self._lay_out(X, series, time), self._models.members[0]
        with overflow_reported(_OVERFLOW):
            smoothed = run_smoother(run_filter(gps, noise, grid), noise, grid)
        (weights, offset), driven = self._readout, slice(noise.n_driven)
        mean = smoothed.mean[rows, driven] @ weights + offset
        table = read_table(self, X, reset=False)
        if not return_std:
            return table.label_output(mean, self)
        variance = (smoothed.cov[rows, driven, driven] @ weights * weights).sum(axis=1)
        return table.label_output(mean, self), np.sqrt(np.maximum(variance, 0))

    def predict(
        self,
        X: Any,
        *,
        series: ArrayLike | None = None,
        time: ArrayLike | None = None,
        return_std: bool = False,
        include_noise: bool = True,
    ) -> Any:
        """Predict each row from the earlier times of its series.

        Parameters
        ----------
        X, series, time
            As for `fit`.
        return_std : bool, default=False
            Whether to return the standard deviation too.
        include_noise : bool, default=True
            Whether it is that of a measurement, or of the true level.

        Returns
        -------
        mean : DataFrame or ndarray of shape (n_rows, n_genes)
            Labelled as `X` is.
        std : the same
            Only with `return_std`.
        """
        courses, predicted = self._one_step(X, series, time)
        mean, std = map(courses.label, self._in_user_units(predicted, include_noise))
        return (mean, std) if return_std else mean

    def score(
        self,
        X: Any,
        y: None = None,
        sample_weight: ArrayLike | None = None,
        *,
        series: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> float:
        """Return the mean log density per measured value, of each row given the earlier times.

        Parameters
        ----------
        X, y, series, time
            As for `fit`.
        sample_weight : array-like of shape (n_rows,), optional
            The weight of each row's values in the mean. Rows of weight 0 still inform the state.

        Returns
        -------
        float
            In the units of `X`; higher is better.
        """
        courses, predicted = self._one_step(X, series, time)
        seen, identity = 1.0 - np.isnan(courses.rows), np.eye(len(courses.genes))
        noise = self._models.members[0].noise
        noise = noise._replace(measurement=self._models.measurement, sensor=identity)
        densities = log_densities(condition(noise, *predicted, np.nan_to_num(courses.rows), seen))
        densities -= np.log(self._scales[0].spread)
        return mean_by_row(np.where(seen, densities, np.nan), sample_weight)

    def forecast(
        self,
        X: Any,
        n_steps: int,
        *,
        inputs: Any = None,
        series: ArrayLike | None = None,
        time: ArrayLike | None = None,
        include_noise: bool = True,
    ) -> Forecast:
        """Continue each series, carrying the state's uncertainty from step to step.

        Parameters
        ----------
        X, series, time
            The history, as for `fit`.
        n_steps : int
            The number of steps, each `time_step_` long.
        inputs : DataFrame, mapping or array-like of shape (n_steps, n_inputs), optional
            Row k holds the inputs at the k-th forecast time. None keeps their last values.
        include_noise : bool, default=True
            Whether the standard deviation is that of a measurement, or of the true level.

        Returns
        -------
        Forecast
            The `mean` and `std`, labelled by time and gene.
        """
        history = self._read(X, series, time)
        grid, _ = lay_out(standardised(history, *self._scales), self.time_step_, self._max_points)
        results: list[Floats] = []

        def simulate(points: slice, drives: Floats) -> tuple[Floats, Floats]:
            # All series advance together, at the first call: they differ only in their last inputs.
            if not results:
                every = np.tile(grid.inputs[grid.room == 0], (n_steps, 1, 1))
                if inputs is not None:
                    every[1:] = self._scales[1].apply(drives[1:, None])
                with blas_threads_for(MAX_VARIABLES), overflow_reported(_OVERFLOW):
                    predicted = self._models.forecast(grid, every)
                results.extend(self._in_user_units(predicted, include_noise))
            number = history.series[points.start]
            return results[0][:, number], results[1][:, number]

        return forecast_each_series(history, n_steps, self.time_step_, inputs, simulate)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the names of the hidden variables.

        Parameters
        ----------
        input_features : array-like of str, optional
            Only checked against the columns seen in `fit`.

        Returns
        -------
        ndarray of str
        """
        n_hidden = len(super().get_feature_names_out(input_features))
        return np.array([f"hidden{k}" for k in range(n_hidden)], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "time_step_")

    @property
    def _n_variables(self) -> int:
        return self.n_features_in_ + self.n_hidden

    @property
    def _max_points(self) -> int:
        per_point = self._n_variables**2 * (self._n_variables + self.n_inducing)
        return min(MAX_POINTS, _MAX_ENTRIES // per_point)

    def _check(self, courses: TimeCourses) -> None:
        check_scalar(self.n_hidden, "n_hidden", Integral, min_val=0)
        check_scalar(self.n_inducing, "n_inducing", Integral, min_val=0, max_val=MAX_INDUCING)
        check_scalar(self.n_restarts, "n_restarts", Integral, min_val=0)
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_scalar(self.tol, "tol", Real, min_val=0)
        courses.require_dynamics()
        if self._n_variables > MAX_VARIABLES:
            raise ValueError(
                f"Genes, inputs and hidden variables number {self._n_variables}; the limit is "
                f"{MAX_VARIABLES}. Choose genes, or reduce them first with ProbabilisticPCA."
            )
        if (empty := courses.genes[~courses.counts.any(axis=0)]).size:
            raise ValueError(f"These genes have no value at all: {list(empty)}.")

    def _read(self, X: Any, series: ArrayLike | None, time: ArrayLike | None) -> TimeCourses:
        check_is_fitted(self)
        return read_courses(self, X, series=series, time=time, inputs=self.inputs, reset=False)

    def _lay_out(self, X: Any, series: ArrayLike | None, time: ArrayLike | None) -> _Layout:
        courses = standardised(self._read(X, series, time), *self._scales)
        grid, at = lay_out(courses, self.time_step_, self._max_points)
        return _Layout(courses, grid, at[courses.point])

    def _one_step(
        self, X: Any, series: ArrayLike | None, time: ArrayLike | None
    ) -> tuple[TimeCourses, Prediction]:
        courses, grid, rows = self._lay_out(X, series, time)
        with blas_threads_for(MAX_VARIABLES), overflow_reported(_OVERFLOW):
            mean, cov = self._models.one_step(grid)
        return courses, Prediction(mean[rows], cov[rows])

    def _in_user_units(self, predicted: Prediction, include_noise: bool) -> tuple[Floats, Floats]:
        centre, scale, _ = self._scales[0]
        std = np.sqrt(diagonal(predicted.cov) + self._models.measurement * include_noise)
        return centre + scale * predicted.mean, scale * std
