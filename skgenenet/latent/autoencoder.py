"""A small autoencoder as a scikit-learn transformer."""

from collections.abc import Sequence
from itertools import pairwise
from math import isqrt
from numbers import Integral, Real
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from skgenenet.arrays import Floats, Seed
from skgenenet.base.refit import atomic_fit
from skgenenet.base.threads import blas_threads_for
from skgenenet.exceptions import warn
from skgenenet.latent import training
from skgenenet.latent.dimension import choose, given_count
from skgenenet.latent.perceptron import Layer, outputs, squared_errors, unpack
from skgenenet.latent.rotation import signs
from skgenenet.latent.spectrum import Axes, Scatter
from skgenenet.latent.validation import read_codes, read_rows
from skgenenet.study.tables import mean_by_row

SOLVERS = ("auto", "lbfgs", "adam")
LBFGS_ITERATIONS = 1000
MAX_WEIGHTS = 20_000_000


class AutoencoderReducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Reduce rows to a few codes in (-1, 1) with a network that learns to reproduce them.

    Every layer but the linear output is tanh. Training starts from PCA. The data are centred but,
    as in `PCA`, columns are not scaled, and they must have no gaps. Columns named ``series`` and
    ``time`` are not variables: they become the index of the codes.

    Parameters
    ----------
    n_components : int, float, "scree" or "mle", default="scree"
        The number of codes, given or read from the data as in `ProbabilisticPCA`.
    hidden_layer_sizes : tuple of int, default=()
        The layers between input and code, mirrored between code and output; none narrower than the
        code. Without any, the network can match PCA but not beat it.
    alpha : float, default=3.0
        The weight decay. It does not depend on the data's unit, and fades as the rows grow many.
    solver : "auto", "lbfgs" or "adam", default="auto"
        "auto" is Adam if there are hidden layers, and L-BFGS otherwise.
    max_iter : int or None, default=None
        The most L-BFGS iterations (1,000 if None), or the epochs over which Adam's step falls to 0
        (if None, 30 to 500: more for fewer rows).
    tol : float, default=1e-6
        L-BFGS stops when an iteration lowers the loss by less.
    learning_rate_init : float, default=0.03
        Adam's largest step.
    early_stopping : bool, default=False
        Set rows aside, and keep the weights that reconstruct them best.
    validation_fraction : float, default=0.1
        The share of rows that early stopping sets aside.
    n_iter_no_change : int, default=50
        Early stopping gives up after this many iterations without a new best.
    random_state : int, Generator or None, default=None
        Seeds the hidden layers' start, the batches and the rows set aside.

    Attributes
    ----------
    n_components_ : int
    coefs_, intercepts_ : list of ndarray
        Each layer's weights, of shape (inputs, outputs), and biases, from input to output. They
        apply to the data as given.
    variance_share_ : float
        The share of the training data's variance that the reconstructions recover.
    loss_curve_ : list of float
        The loss at the start and after each iteration: the mean squared error as a share of the
        variance, plus the weight decay. For Adam, the mean over an epoch's batches.
    validation_scores_ : list of float or None
        With early stopping, `score` on the rows set aside at the same moments.
    n_iter_ : int

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> reducer = AutoencoderReducer(n_components=2).fit(X)
    >>> reducer.transform(X).shape, round(reducer.variance_share_, 2)
    ((150, 2), 0.98)
    """

    def __init__(
        self,
        n_components: int | float | str = "scree",
        *,
        hidden_layer_sizes: Sequence[int] | int = (),
        alpha: float = 3.0,
        solver: str = "auto",
        max_iter: int | None = None,
        tol: float = 1e-6,
        learning_rate_init: float = 0.03,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 50,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.hidden_layer_sizes = hidden_layer_sizes
        self.alpha = alpha
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.learning_rate_init = learning_rate_init
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.random_state = random_state

    @atomic_fit
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Train the network.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : None
            Ignored.

        Returns
        -------
        self
        """
        self._check_arguments()
        values = read_rows(self, X, reset=True, gaps=False).values
        rng = np.random.default_rng(self.random_state)
        train, held = self._split(values, rng)
        scatter = Scatter(train)
        count = given_count(self.n_components, *train.shape)
        count = count or choose(self.n_components, scatter).n_components
        sizes = self._layout(train.shape[1], count)
        axes = scatter.axes(count)

        # One scale for all columns: the same problem, in a unit that suits the optimiser.
        mean, variance = scatter.mean, axes.total / train.shape[1]
        scale = np.sqrt(variance)
        directions = axes.directions * signs(axes.directions)[:, None]
        progress = self._train(
            (train - mean) / scale,
            None if held is None else (held - mean) / scale,
            Axes(directions, axes.variances / variance, train.shape[1]),
            sizes,
            rng,
        )

        first, *middle, last = unpack(progress.kept, sizes)
        first = Layer(first.weights / scale, first.bias - mean @ first.weights / scale)
        last = Layer(last.weights * scale, last.bias * scale + mean)
        self.coefs_, self.intercepts_ = map(list, zip(first, *middle, last, strict=True))
        self.n_components_ = count
        self.loss_curve_, self.n_iter_ = progress.losses, max(len(progress.losses) - 1, 1)
        scores = [-error * variance for error in progress.validation_errors]
        self.validation_scores_ = scores or None
        error = squared_errors(self._layers(), train).mean()
        self.variance_share_ = float(1 - error / variance)
        return self

    def transform(self, X: ArrayLike) -> Floats | pd.DataFrame:
        """Return each row's codes, of shape (n_samples, n_components)."""
        table = read_rows(self, X, reset=False, gaps=False)
        encoder = self._layers()[: len(self.coefs_) // 2]
        return table.label_output(outputs(encoder, table.values, linear_output=False), self)

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """Return the rows that codes stand for, of shape (n_samples, n_features)."""
        check_is_fitted(self)
        decoder = self._layers()[len(self.coefs_) // 2 :]
        return outputs(decoder, read_codes(X, self.n_components_), linear_output=True)

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the mean squared reconstruction error; the network has no density."""
        values = read_rows(self, X, reset=False, gaps=False).values
        return -mean_by_row(squared_errors(self._layers(), values), sample_weight)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_")

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _layers(self) -> list[Layer]:
        return list(map(Layer, self.coefs_, self.intercepts_, strict=True))

    def _check_arguments(self) -> None:
        if self.solver not in SOLVERS:
            raise ValueError(f"solver must be one of {SOLVERS}; got {self.solver!r}.")
        if self.max_iter is not None:
            check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_scalar(self.n_iter_no_change, "n_iter_no_change", Integral, min_val=1)
        for name in ("alpha", "tol"):
            check_scalar(getattr(self, name), name, Real, min_val=0)
        for name in ("learning_rate_init", "validation_fraction"):
            value = getattr(self, name)
            check_scalar(value, name, Real, min_val=0, max_val=1, include_boundaries="neither")

    def _split(self, X: Floats, rng: np.random.Generator) -> tuple[Floats, Floats | None]:
        if not self.early_stopping:
            return X, None
        n_held = int(np.ceil(self.validation_fraction * len(X)))
        if len(X) - n_held < 2:
            raise ValueError(
                f"Early stopping leaves fewer than 2 of the {len(X)} rows to train on."
            )
        order = rng.permutation(len(X))
        return X[order[n_held:]], X[order[:n_held]]

    def _layout(self, n_features: int, n_components: int) -> list[int]:
        """Return the number of units in each layer, from input to output."""
        hidden = np.atleast_1d(self.hidden_layer_sizes).tolist()
        if not all(isinstance(size, int) and size >= n_components for size in hidden):
            raise ValueError(
                f"hidden_layer_sizes must be whole numbers of at least n_components "
                f"({n_components}); got {self.hidden_layer_sizes!r}."
            )
        sizes = [n_features, *hidden, n_components, *hidden[::-1], n_features]
        # The start solves a system as wide as each layer.
        n_weights = max(sum(a * b for a, b in pairwise(sizes)), max(sizes[1:-1]) ** 2)
        if n_weights > MAX_WEIGHTS:
            raise ValueError(
                f"The layers {sizes} are too large: the limit is {MAX_WEIGHTS:,} weights, and "
                f"{int(MAX_WEIGHTS**0.5):,} units in a hidden layer."
            )
        return sizes

    def _train(
        self,
        X: Floats,
        validation: Floats | None,
        axes: Axes,
        sizes: list[int],
        rng: np.random.Generator,
    ) -> training.Progress:
        # What PCA leaves unexplained stands in for the noise: clean data need little decay.
        unexplained = max(float(1 - axes.variances.sum() / axes.total), 0.0)
        decay = training.decay_rates(sizes, self.alpha * unexplained / X.size)
        progress = training.Progress(sizes, validation, self.n_iter_no_change)
        with blas_threads_for(isqrt(len(decay))):
            start = training.pca_start(X, axes, sizes, rng)
            if self.solver == "adam" or (self.solver == "auto" and len(sizes) > 3):
                rate = self.learning_rate_init
                training.adam(start, X, decay, progress, self.max_iter, rate, rng)
                return progress
            max_iter = self.max_iter or LBFGS_ITERATIONS
            if not training.lbfgs(start, X, decay, progress, max_iter, self.tol):
                message = f"L-BFGS did not converge in {max_iter} iterations: raise max_iter."
                warn(ConvergenceWarning(message))
        return progress
